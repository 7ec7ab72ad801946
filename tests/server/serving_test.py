"""Health, metrics, and clients that misbehave."""

import contextlib
import re
import socket
import sqlite3
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

from centre import PATIENCE, SOURCE, TOKEN, Case, eventually

SIGNED = f"Authorization: Bearer {TOKEN}\r\n"


class Connecting(Case):
    def setUp(self):
        super().setUp()
        self.centre = self.start()

    def connect(self, text=""):
        connection = socket.create_connection(self.centre.address, PATIENCE)
        self.addCleanup(connection.close)
        connection.sendall(text.encode("latin-1"))
        return connection

    def all_of(self, connection):
        with connection.makefile("rb") as stream:
            return stream.read().decode()


class Clients(Connecting):
    def test_what_cannot_be_read_gets_a_clear_refusal(self):
        post = f"POST /api/v1/tasks HTTP/1.1\r\n{SIGNED}"
        for text, status in [
            ("\x16\x03\x01 not http\r\n\r\n", 400),
            (f"{post}Content-Length: -1\r\n\r\n", 400),
            (f"{post}Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
            (f"GET /{'a' * 100_000} HTTP/1.1\r\n\r\n", 431),
            (f"{post}Content-Length: 10000000000\r\n\r\n", 413),
            (f"{post}Content-Length: 9000000\r\n\r\n{' ' * 9_000_000}", 413),
            (f"{post}Transfer-Encoding: chunked\r\n\r\n" + f"100000\r\n{' ' * 0x100000}\r\n" * 9, 413),
            ("POST /api/v1/tasks HTTP/1.1\r\nContent-Length: 1000\r\n\r\n", 401),
            (f"DELETE /api/v1/runs HTTP/1.0\r\n{SIGNED}\r\n", 405),
            (f"GET /api/v2 HTTP/1.0\r\n{SIGNED}\r\n", 404),
        ]:
            self.assertRegex(
                self.all_of(self.connect(text)), rf'(?s)^HTTP/1.1 {status} .*\{{"error":', text[:80]
            )

    def test_one_connection_carries_many_requests(self):
        body = '{"name": "a", "class": "noop"}'
        connection = self.connect(
            f"POST /api/v1/tasks HTTP/1.1\r\n{SIGNED}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        self.assertIn(b"100 Continue", connection.recv(100))
        connection.sendall(
            f"{body}HEAD /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n".encode()
        )
        replies = self.all_of(connection)
        self.assertEqual(
            (replies.count("200 OK"), replies.count('"added":1'), replies.count('"ok"')), (3, 1, 1)
        )

    def test_slow_and_idle_clients_starve_nobody_and_are_told(self):
        starts = [
            "",
            "GET /healthz HTTP/1.1\r\nHo",
            f"POST /api/v1/tasks HTTP/1.1\r\n{SIGNED}Content-Length: 9\r\n\r\n[",
        ]
        crowd = [self.connect(text) for text in starts * 80]
        self.centre.add("shop", "mail")
        self.assertEqual(
            self.centre.outcome(self.centre.call("POST", "tasks/shop/mail/fire")["id"])["status"], "succeeded"
        )
        self.assertIn("408 Request Timeout", self.all_of(crowd[1]))


def followers(levels, timers):
    """Each task follows the one before by several timers, so the runs multiply."""
    text = '<tasks><task name="t0" class="noop"/><timer><delay>1s</delay><task-ref ref="t0"/></timer>'
    for level in range(1, levels + 1):
        text += f'<task name="t{level}" class="noop" concurrency="unlimited"/>'
        text += f'<timer><after task="t{level - 1}"/><task-ref ref="t{level}"/></timer>' * timers
    return text + "</tasks>"


class CostlyRequests(Connecting):
    SIMULATE = "/api/v1/simulate?from=2027-03-01&to=2027-03-02"
    # The search for each timer's first free time gives up only after 600,000 steps.
    ENDLESS = (
        '<tasks><task name="t" class="noop"/><calendar name="c"><cron>0 * * * * ?</cron></calendar>'
        + "".join(
            f'<timer name="n{n}" calendar="c" start="{2030 + n % 100}-01-{1 + n // 100:02}">'
            '<cron>* * * * *</cron><task-ref ref="t"/></timer>'
            for n in range(2000)
        )
        + "</tasks>"
    )

    def post(self, path, body):
        return self.connect(f"POST {path} HTTP/1.1\r\n{SIGNED}Content-Length: {len(body)}\r\n\r\n{body}")

    def workers(self):
        """The processes that work on files for this server."""
        found = []
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if re.search(rf"\(detent-request\) \w {self.centre.process.pid} ", file.read_text()):
                    found.append(file.parent)
        return found

    def test_a_simulation_ends_at_its_limit_while_followers_multiply(self):
        reply = self.centre.call("POST", self.SIMULATE + "&limit=50", followers(30, 2))
        self.assertEqual((len(reply["items"]), reply["complete"]), (50, False))

    def test_a_file_that_needs_too_much_memory_is_refused(self):
        crontab = "".join(f"V{n}={'x' * 60_000}\n" for n in range(16)) + "@daily true\n" * 250
        self.assertRefused(self.centre.request("POST", "import", crontab), 400, "over 256 MiB")

    def test_work_stops_when_its_client_leaves(self):
        connection = self.post(self.SIMULATE, self.ENDLESS)
        eventually(self.workers)
        connection.shutdown(socket.SHUT_WR)
        self.assertRegex(self.all_of(connection), "(?s)^HTTP/1.1 503 .*its connection was closed")
        self.assertEqual(self.workers(), [])

    def test_a_quick_request_is_answered_though_its_client_has_stopped_sending(self):
        connection = self.connect(f"GET /api/v1/tasks HTTP/1.1\r\n{SIGNED}\r\n")
        connection.shutdown(socket.SHUT_WR)
        self.assertIn("200 OK", self.all_of(connection))

    def test_no_work_holds_up_a_stop(self):
        # Each time of this trigger takes 1,439 steps to find, all inside one read of the store.
        self.centre.call("PUT", "calendars/shop/c", {"rules": "cron 0 1-59 * * * ?\ncron 0 0 1-23 * * ?"})
        self.centre.call("PUT", "tasks/shop/t", {"class": "noop"})
        self.centre.call("PUT", "triggers/shop/t", {"task": "t", "schedule": "* * * * *", "calendar": "c"})
        self.connect(f"GET /api/v1/triggers/shop/t/missing?from=1970-01-01&to=2100-01-01 HTTP/1.1\r\n{SIGNED}\r\n")
        for _ in range(3):
            self.post(self.SIMULATE, self.ENDLESS)
        [worker] = eventually(self.workers)
        self.centre.stop()
        self.assertFalse(worker.exists())

    def test_large_records_make_short_pages(self):
        params = {"text": "x" * 1_000_000}
        self.centre.call("PUT", "tasks/shop/t", {"class": "noop"})
        ids = [self.centre.call("POST", "tasks/shop/t/fire", {"params": params})["id"] for _ in range(11)]
        first = self.centre.get("runs")
        rest = self.centre.get(f"runs?before={first['next']}")
        self.assertEqual((len(first["items"]), rest["next"]), (9, None))
        self.assertEqual([run["id"] for run in first["items"] + rest["items"]], ids[::-1])


class Crowd(Case):
    def test_at_the_limit_an_idle_connection_gives_up_its_place(self):
        centre = self.start(files=256)
        crowd = [self.enterContext(socket.create_connection(centre.address, PATIENCE)) for _ in range(300)]
        self.assertEqual(centre.get("triggers")["items"], [])
        self.assertEqual(crowd[0].recv(1), b"")


class Health(Case):
    def test_health_is_red_while_the_store_is_locked_and_reads_go_on(self):
        centre = self.start("--max-overdue", "300ms")
        centre.add("shop", "tick", "every 100ms")
        store = sqlite3.connect(self.folder / "tasks.db", timeout=PATIENCE, isolation_level=None)
        self.addCleanup(store.close)
        store.execute("begin immediate")
        eventually(lambda: centre.request("GET", "/healthz", token=None).status == 503)
        self.assertEqual(len(centre.get("triggers")["items"]), 1)
        store.execute("rollback")
        eventually(lambda: centre.request("GET", "/healthz", token=None).status == 200)

    def test_metrics_count_runs_and_suit_prometheus_and_the_example_alerts(self):
        centre = self.start()
        centre.add("shop", "good")
        centre.add("shop", "bad", url=self.refusing_url())
        centre.add("shop", "late", f"at {datetime.now(timezone.utc) - timedelta(seconds=70):%FT%TZ}")
        centre.call("POST", "tasks/shop/good/fire")
        centre.call("POST", "tasks/shop/bad/fire")
        text = eventually(
            lambda: "detent_lateness_seconds_count 3" in (text := centre.request("GET", "/metrics").text)
            and text
        )
        for line in [
            'runs_total{status="succeeded"} 2',
            'runs_total{status="failed"} 1',
            'misfires_total{rule="last-fire"} 1',
            'lateness_seconds_bucket{le="60"} 2',
            "store_up 1",
            "pool_threads 10",
        ]:
            self.assertIn(f"\ndetent_{line}\n", text)
        self.assertNotIn("shop", text)

        alerts = SOURCE / "examples/alerts.yml"
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        subprocess.run(["promtool", "check", "rules", alerts], check=True, stdout=subprocess.DEVNULL)
        self.assertLessEqual(
            set(re.findall(r"detent_\w+", alerts.read_text())), set(re.findall(r"detent_\w+", text))
        )
