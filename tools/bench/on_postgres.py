"""Detent on PostgreSQL, beside graphile-worker."""

import socket
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from measuring import BURST, PEERS, Bench, Measurement, figures_of, row
from postgres_server import new_store, postgres_server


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


@dataclass
class OnPostgres(Bench):
    url: str

    def on_new_store(self, *arguments: object, options: str = "") -> Measurement:
        return lambda: self.detent(*arguments, "--db", new_store(self.url) + options)()

    def burst(self) -> None:
        one, three, theirs = (
            figures["fires_per_s"]
            for figures in self.medians(
                self.on_new_store("burst", BURST),
                self.on_new_store("burst", BURST, "--nodes", 3),
                lambda: figures_of("node", PEERS / "graphile_bench.ts", self.url, BURST),
            )
        )
        row(f"Burst of {BURST:,} on PostgreSQL", f"{one:,.0f}/s", f"graphile-worker, {theirs:,.0f}/s", one / theirs)
        row("The same on three nodes", f"{three:,.0f}/s", "One node", three / one)

    def lateness(self) -> None:
        for rate in (1000, 10_000):
            (ours,) = self.medians(self.on_new_store("steady", rate, "--seconds", 5))
            words = f"p50 {ours['p50_ms']:.2f} ms, p99 {ours['p99_ms']:.2f} ms, {ours['early']:.0f} early"
            row(f"Lateness at {rate:,} fires/s on PostgreSQL", words)

    def traffic(self) -> None:
        for work, workload, size in (("in a burst", "burst", BURST), ("at 1,000/s", "steady", 1000)):
            meter = Meter(self.url)
            figures = self.on_new_store(workload, size, "--seconds", 5, options=meter.options)()
            row(f"For each fire {work}", meter.per_fire(figures.get("fires_done", size)))


def compare_on_postgres(bench: Bench) -> None:
    subprocess.run(["npm", "install", "--silent", "--omit=dev", "--prefix", PEERS.parents[1]], check=True)
    with postgres_server() as url:
        comparison = OnPostgres(bench.programs, bench.rounds, url)
        comparison.burst()
        comparison.lateness()
        comparison.traffic()
