"""Detent on SQLite, beside Quartz."""

import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from measuring import BURST, PEERS, Bench, Figures, Measurement, figures_of, row

JARS = ("quartz2", "HikariCP", "slf4j-api", "slf4j-simple", "sqlite-jdbc")
MILLION = 1_000_000


def quartz(*arguments: object) -> Measurement:
    jars = ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)
    return lambda: figures_of("java", "-cp", jars, PEERS / "QuartzBench.java", *arguments)


def write_tasks(folder: Path, timers: int, timer: str) -> None:
    lines = (f'<timer name="t{n}" {timer}<task-ref ref="probe"/></timer>\n' for n in range(timers))
    task = '<task name="probe" class="noop" concurrency="unlimited"/>'
    (folder / "tasks.xml").write_text(f"<tasks>{task}\n{''.join(lines)}</tasks>\n")


def draw(bars: dict[str, float], path: Path) -> None:
    shapes = ""
    for index, (label, rate) in enumerate(bars.items()):
        y, width = 44 + 30 * index, 380 * rate / max(bars.values())
        colour = "#2563eb" if label.startswith("Detent") else "#9ca3af"
        shapes += (
            f'<text x="232" y="{y + 15}" text-anchor="end">{label}</text>'
            f'<rect x="240" y="{y}" width="{width:.1f}" height="20" fill="{colour}"/>'
            f'<text x="{246 + width:.1f}" y="{y + 15}">{rate:,.0f}</text>\n'
        )
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{54 + 30 * len(bars)}" '
        'font-family="sans-serif" font-size="13">\n<rect width="100%" height="100%" fill="white"/>'
        f'<text x="12" y="24" font-weight="bold">Fires per second in a burst</text>\n{shapes}</svg>\n'
    )


@dataclass
class OnSqlite(Bench):
    bars: Figures = field(default_factory=dict)

    def program_burst(self) -> Figures:
        """Until a reader of the database sees the last outcome."""
        due = int(time.time()) + 12
        start = datetime.fromtimestamp(due, timezone.utc).isoformat()
        with tempfile.TemporaryDirectory() as name:
            write_tasks(Path(name), BURST, f'start="{start}"><repeat-interval>1h</repeat-interval>')
            with self.program(Path(name)):
                time.sleep(due - time.time() - 0.5)
                with closing(sqlite3.connect(Path(name) / "tasks.db")) as db:
                    if not db.execute("SELECT 1 FROM detent_nodes").fetchall():
                        raise RuntimeError("loading overran the first fire")
                    done = f"SELECT 1 FROM runs WHERE id = {BURST} AND NOT EXISTS (SELECT 1 FROM detent_live)"
                    while not db.execute(done).fetchall():
                        time.sleep(0.01)
                    seconds = time.time() - due
                    if db.execute("SELECT count(*) FROM runs WHERE status = 'succeeded'").fetchone() != (BURST,):
                        raise RuntimeError("a fire did not succeed")
        return {"fires_per_s": BURST / seconds}

    def burst(self) -> None:
        library, program, cron, slow, raw, memory, durable = (
            figures["fires_per_s"]
            for figures in self.medians(
                self.detent("burst", BURST),
                self.program_burst,
                self.detent("burst-cron", BURST),
                self.detent("burst", BURST, "--sync-delay", "2ms"),
                self.detent("raw-sqlite", BURST),
                quartz("ram", "burst", BURST),
                quartz("sqlite", "burst", 5000),
            )
        )
        in_memory = f"Quartz in memory, {memory:,.0f}/s"
        row("Burst of 250,000, library", f"{library:,.0f}/s", in_memory, library / memory)
        row("Burst, `detent run`", f"{program:,.0f}/s", in_memory, program / memory)
        row("Burst, cron in 20 zones over 1,000 tasks", f"{cron:,.0f}/s", in_memory, cron / memory)
        row("Burst, each sync 2 ms longer", f"{slow:,.0f}/s", "Detent on the fast disk", slow / library)
        row("Burst, library", f"{library:,.0f}/s", f"Quartz on SQLite, {durable:,.0f}/s", library / durable)
        row("Burst, library", f"{library:,.0f}/s", f"SQLite's writes alone, {raw:,.0f}/s", library / raw)
        self.bars = {
            "SQLite's writes alone": raw,
            "Detent, library": library,
            "Detent, program": program,
            "Detent, 2 ms syncs": slow,
            "Quartz in memory (not durable)": memory,
            "Quartz on SQLite": durable,
        }

    def lateness(self) -> None:
        def words(figures: Figures) -> str:
            return f"p50 {figures['p50_ms']:.2f} ms, p99 {figures['p99_ms']:.2f} ms"

        for rate in (1000, 10_000):
            ours, theirs = self.medians(self.detent("steady", rate), quartz("ram", "steady", rate))
            work = f"Lateness at {rate:,} fires/s"
            row(work, f"{words(ours)}, {ours['early']:.0f} early", f"Quartz in memory, {words(theirs)}")

    def sustained(self) -> None:
        ours = self.detent("steady", 50_000, "--seconds", 300)()
        sizes = {
            kind: ", ".join(f"{ours[f'{kind}_mib_{minute}']:.0f}" for minute in range(1, 6))
            for kind in ("memory", "file")
        }
        row(
            "50,000 a second, shuffled, for 5 minutes",
            f"{ours['fires_done']:,.0f} of {ours['fires_due']:,.0f} fires, p99 {ours['p99_ms']:.1f} ms; "
            f"each minute, memory {sizes['memory']} MiB and file {sizes['file']} MiB",
        )

    def million(self) -> None:
        def measure() -> Figures:
            with tempfile.TemporaryDirectory() as name:
                store = ("--db", f"{name}/tasks.db")
                figures = self.detent("batch-add", MILLION, *store)() | self.detent("restart", MILLION, *store)()
                for command in ("list", "why", "pause"):
                    for kind, subject in (("trigger", "t765432"), ("task", "probe")):
                        start = time.perf_counter()
                        words = [str(self.programs / "detent"), command, subject, *store]
                        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
                        figures[f"{command} {kind}"] = (time.perf_counter() - start) * 1000
                return figures

        (ours,) = self.medians(measure)
        theirs = quartz("ram", "schedule", MILLION)()["rss_mb"]
        row("A million delayed jobs, added in one call", f"{ours['adds_per_s']:,.0f}/s")
        row("Their memory", f"{ours['peak_mib']:.0f} MiB", f"Quartz in memory, {theirs:.0f} MiB")
        row("First fire after a restart with them", f"{ours['first_fire_s']:.2f} s")
        for kind in ("trigger", "task"):
            times = ", ".join(f"{ours[f'{command} {kind}']:.0f}" for command in ("list", "why", "pause"))
            row(f"`list`, `why` and `pause` of a {kind} among them", f"{times} ms")

    def idle(self) -> None:
        def cpu_seconds(pid: int) -> float:
            threads = Path(f"/proc/{pid}/task").iterdir()
            return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

        with tempfile.TemporaryDirectory() as name:
            write_tasks(Path(name), 1000, "><cron>0 0 0 1 1 ?</cron>")
            with self.program(Path(name)) as pid:
                time.sleep(3)
                before = cpu_seconds(pid)
                time.sleep(20)
                share = (cpu_seconds(pid) - before) / 20
                pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        memory = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
        row("`detent run` idle with 1,000 triggers", f"{memory:.1f} MiB, {share:.2%} of a core")

    def files(self) -> None:
        (ours,) = self.medians(self.detent("reload", BURST))
        row("First load of 250,000 timers", f"{ours['load_s']:.1f} s")
        row("Reload with one changed", f"{ours['reload_s']:.1f} s; the latest fire {ours['max_ms']:.0f} ms late")

    def parts(self) -> None:
        ours, theirs = (f["adds_per_s"] for f in self.medians(self.detent("adds", 10_000), quartz("sqlite", "schedule", 5000)))
        row("Single durable adds", f"{ours:,.0f}/s", f"Quartz on SQLite, {theirs:,.0f}/s", ours / theirs)
        ours, theirs = (f["new_york_ns"] for f in self.medians(self.detent("cron", MILLION), quartz("ram", "cron", 300_000)))
        row("A cron time in New York", f"{ours:.0f} ns", f"Quartz, {theirs:,.0f} ns", theirs / ours)
        (commands,) = self.medians(self.detent("commands", 3000))
        ours, theirs = commands["fires_per_s"], commands["bare_per_s"]
        row("Command jobs (`true`)", f"{ours:,.0f}/s", f"A `posix_spawn` loop, {theirs:,.0f}/s", ours / theirs)
