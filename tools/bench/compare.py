#!/usr/bin/env python3
"""Measures Detent beside its peers, in turns, and prints a Markdown table of medians and ratios."""

import argparse
import json
import subprocess
from collections.abc import Callable
from pathlib import Path

from measuring import Bench, row
from on_postgres import compare_on_postgres
from on_sqlite import OnSqlite, draw
from wide import compare_sizes


def measure_http(bench: Bench) -> None:
    for line in subprocess.check_output(bench.programs / "http_bench").splitlines():
        figure = json.loads(line)
        row(figure["figure"], f"{figure['value']:,.1f} {figure['unit']}")


def main() -> None:
    sections: dict[str, Callable[[], object]] = {
        "burst": lambda: sqlite.burst(),
        "lateness": lambda: sqlite.lateness(),
        "sustained": lambda: sqlite.sustained(),
        "million": lambda: sqlite.million(),
        "idle": lambda: sqlite.idle(),
        "files": lambda: sqlite.files(),
        "parts": lambda: sqlite.parts(),
        "postgres": lambda: compare_on_postgres(bench),
        "http": lambda: measure_http(bench),
        "wide": lambda: compare_sizes(bench, options.size, on_postgres=False),
        "wide-postgres": lambda: compare_sizes(bench, options.size, on_postgres=True),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--programs", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=int, default=1000, help="the smaller size of the wide sections")
    parser.add_argument("--chart", type=Path, help="write the burst's figures as an SVG chart")
    options = parser.parse_args()

    bench = Bench(options.programs.resolve(), options.rounds)
    sqlite = OnSqlite(bench.programs, bench.rounds)
    print(f"A sync takes {bench.detent('sync', 1000)()['sync_ms']:.2f} ms on this disk.\n")
    print("| Work | Detent | Beside it | Ratio |\n|---|---|---|---|", flush=True)
    for section in options.only:
        sections[section]()
    if options.chart and sqlite.bars:
        draw(sqlite.bars, options.chart)


if __name__ == "__main__":
    main()
