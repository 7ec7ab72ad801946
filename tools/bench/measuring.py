"""What the comparisons share: running a measurement, taking medians, and printing a row."""

import json
import signal
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).resolve().parent / "peers"
BURST = 250_000

Figures = dict[str, float]
Measurement = Callable[[], Figures]


def figures_of(*command: object) -> Figures:
    line = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout
    return {name: value for name, value in json.loads(line).items() if not isinstance(value, str)}


def row(work: str, ours: str, theirs: str = "", ratio: float | None = None) -> None:
    print(f"| {work} | {ours} | {theirs} | {'' if ratio is None else f'{ratio:.2f}'} |", flush=True)


@dataclass
class Bench:
    programs: Path
    rounds: int

    def detent(self, *arguments: object) -> Measurement:
        return lambda: figures_of(self.programs / "detent_bench", *arguments)

    def medians(self, *measurements: Measurement) -> list[Figures]:
        """Runs the measurements in turns, so that a machine that drifts does so for all."""
        rounds = [[measure() for measure in measurements] for _ in range(self.rounds)]
        return [{name: statistics.median(run[name] for run in runs) for name in runs[0]} for runs in zip(*rounds)]

    @contextmanager
    def program(self, folder: Path, *options: str) -> Iterator[int]:
        """`detent run` in the folder. Gives its process id."""
        words = [str(self.programs / "detent"), "run", *options]
        with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                yield process.pid
            finally:
                process.send_signal(signal.SIGTERM)
