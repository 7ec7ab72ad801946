#!/usr/bin/env python3
"""Measures Detent on a PostgreSQL beside graphile-worker, in turns, and prints rows for compare.py's table.

It drops and makes the schemas detent_bench and graphile_bench. Run `npm install --prefix tools/bench/peers` first.
"""

import argparse
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from compare import BURST, HERE, Comparison, Figures, Measurement, figures_of, row


class Meter:
    """A proxy that counts what is sent to the server, from the first claim on."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.server = (parts.hostname or "127.0.0.1", parts.port or 5432)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.options = f"&host=127.0.0.1&port={self.listener.getsockname()[1]}&sslmode=disable&gssencmode=disable"
        self.has_claimed = False
        self.sent: list[bytes] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            client, server = self.listener.accept()[0], socket.create_connection(self.server)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for way in (self.pass_requests, self.pass_answers):
                threading.Thread(target=way, args=(client, server), daemon=True).start()

    def pass_requests(self, client: socket.socket, server: socket.socket) -> None:
        requests = client.makefile("rb")
        head = requests.read(4)  # The first message has no type.
        with suppress(ConnectionError):
            while head:
                body = requests.read(int.from_bytes(head[-4:], "big") - 4)
                server.sendall(head + body)
                self.has_claimed |= b"detent_live (seq" in body
                if self.has_claimed:
                    self.sent.append(head[:1])
                head = requests.read(5)

    @staticmethod
    def pass_answers(client: socket.socket, server: socket.socket) -> None:
        with suppress(ConnectionError):
            while answer := server.recv(1 << 16):
                client.sendall(answer)

    def per_fire(self, fires: float) -> str:
        # Execute and Query run a statement. The client waits after a Sync, a Query and a CopyDone.
        statements, trips = (sum(kind in kinds for kind in self.sent) / fires for kinds in (b"EQ", b"SQc"))
        return f"{statements:.3g} statements and {trips:.3g} round trips"


class PostgresComparison(Comparison):
    def __init__(self, programs: Path, rounds: int, url: str, fires: int) -> None:
        super().__init__(programs, rounds)
        self.url = url
        self.fires = fires

    def on_new_store(self, *arguments: object, options: str = "") -> Measurement:
        def measure() -> Figures:
            steps = ("DROP SCHEMA IF EXISTS detent_bench CASCADE", "CREATE SCHEMA detent_bench", "CHECKPOINT")
            subprocess.run(["psql", self.url, *(f"-c{step}" for step in steps)], check=True, capture_output=True)
            url = f"{self.url}{'&' if '?' in self.url else '?'}options=-csearch_path%3Ddetent_bench{options}"
            return self.detent(*arguments, "--db", url)()

        return measure

    def burst(self) -> None:
        one, three, theirs = (
            figures["fires_per_s"]
            for figures in self.medians(
                self.on_new_store("burst", self.fires),
                self.on_new_store("burst", self.fires, "--nodes", 3),
                lambda: figures_of("node", HERE / "peers/graphile_bench.mjs", self.url, self.fires),
            )
        )
        row(f"Burst of {self.fires:,} on PostgreSQL", f"{one:,.0f}/s", f"graphile-worker, {theirs:,.0f}/s", one / theirs)
        row("The same on three nodes", f"{three:,.0f}/s", "One node", three / one)

    def lateness(self) -> None:
        for rate in (1000, 10_000):
            (ours,) = self.medians(self.on_new_store("steady", rate, "--seconds", 5))
            words = f"p50 {ours['p50_ms']:.2f} ms, p99 {ours['p99_ms']:.2f} ms, {ours['early']:.0f} early"
            row(f"Lateness at {rate:,} fires/s on PostgreSQL", words)

    def traffic(self) -> None:
        for work, workload, size in (("in a burst", "burst", self.fires), ("at 1,000/s", "steady", 1000)):
            meter = Meter(self.url)
            figures = self.on_new_store(workload, size, "--seconds", 5, options=meter.options)()
            row(f"For each fire {work}", meter.per_fire(figures.get("fires_done", size)))


def main() -> None:
    sections = ("burst", "lateness", "traffic")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as postgresql://detent@127.0.0.1:5432/postgres")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--programs", type=Path, default=HERE.parents[1] / "build/bin")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--fires", type=int, default=BURST, help="in a burst")
    options = parser.parse_args()

    comparison = PostgresComparison(options.programs.resolve(), options.rounds, options.url, options.fires)
    for section in options.only:
        getattr(comparison, section)()


if __name__ == "__main__":
    main()
