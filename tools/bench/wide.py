"""Times each feature through the command line, SQL and the API, at one size and at ten times that."""

import json
import os
import random
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from measuring import Bench, Figures, row
from postgres_server import free_port, new_store, postgres_server

ZONES = ("UTC", "Europe/Berlin", "America/New_York", "Asia/Shanghai", "Australia/Lord_Howe")


def tasks_file(size: int) -> str:
    """A task for each timer, and timers of every kind. The intervals fire at once, which makes some history."""
    pick = random.Random(size)
    lines = ['<calendar name="holidays"><weekdays>sun</weekdays><annual>12-25</annual></calendar>']
    for n in range(size):
        hour, minute = pick.randrange(23), pick.randrange(60)
        when = pick.choice(
            (
                f"<cron>{minute} {hour} {pick.randint(1, 28)} * *</cron>",
                f"<cron>0 {minute} {hour} ? * {pick.randint(1, 7)}#2</cron>",
                f"<daily>{hour}:{minute:02}</daily>",
                f"<repeat-interval>{20 + hour}h{minute}m</repeat-interval>",
                f"<calendar-interval>{1 + hour} weeks</calendar-interval>",
                f'<daily-window every="30m" from="{hour}:00" to="{hour}:45" on="mon-fri"/>',
                f"<fixed-delay>{12 + hour}h</fixed-delay>",
                f'<after task="job{pick.randrange(n)}"/>' if n else "<daily>9:00</daily>",
            )
        )
        options = pick.choice(("", f'name="timer{n}"', 'jitter="5m"', 'calendar="holidays"'))
        lines.append(f'<task name="job{n}" class="noop"><param name="n" value="{n}"/></task>')
        lines.append(f'<timer zone="{pick.choice(ZONES)}" {options}>{when}<task-ref ref="job{n}"/></timer>')
    return "<tasks>\n" + "\n".join(lines) + "\n</tasks>\n"


def crontab(size: int) -> str:
    return "".join(f"# Job {n}\n{n % 60} {n % 24} * * {n % 7} ./job{n}.sh >/dev/null\n" for n in range(size))


def quartz_file(size: int) -> str:
    jobs = "".join(
        f"<job><name>j{n}</name><job-class>a.Job</job-class></job><trigger><cron><name>t{n}</name>"
        f"<job-name>j{n}</job-name><cron-expression>0 {n % 60} {n % 24} * * ?</cron-expression></cron></trigger>\n"
        for n in range(size)
    )
    return f"<job-scheduling-data><schedule>\n{jobs}</schedule></job-scheduling-data>\n"


class Tour:
    """One visit to every feature, in a folder of its own."""

    def __init__(self, bench: Bench, size: int, folder: Path, store: str) -> None:
        self.bench, self.size, self.folder, self.store = bench, size, folder, store
        self.port = free_port()
        self.seconds: Figures = {}

    @contextmanager
    def timing(self, work: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[work] = time.perf_counter() - start

    def run(self, *words: object, text: str = "") -> None:
        command, environment = [str(word) for word in words], os.environ | {"DETENT_DB": self.store}
        done = subprocess.run(command, cwd=self.folder, env=environment, input=text.encode(), capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(command)}: {done.stderr.decode()}")

    def cli(self, line: str, *unlabelled: object) -> None:
        with self.timing(f"`detent {line}`"):
            self.run(self.bench.programs / "detent", *shlex.split(line), *unlabelled)

    def sql(self, work: str, statements: str) -> None:
        """Until the scheduler has taken the edits in, which any request waits for."""
        shell = ("psql", "-v", "ON_ERROR_STOP=1") if "://" in self.store else ("sqlite3", "-cmd", ".timeout 9000")
        with self.timing(f"SQL: {work}"):
            self.run(*shell, self.store, text=f"BEGIN;\n{statements};\nCOMMIT;\n")
            self.request("GET", "nodes")

    def request(self, method: str, path: str, body: object = None) -> Any:
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Bearer {os.environ['DETENT_TOKEN']}"}
        url = path if path[0] == "/" else f"/api/v1/{path}"
        connection.request(method, url, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {text.decode()}")
        return text if path[0] == "/" else json.loads(text)

    def api(self, method: str, path: str, body: object = None) -> None:
        with self.timing(f"`{method} {path}`"):
            self.request(method, path, body)

    def visit(self) -> Figures:
        (self.folder / "tasks.xml").write_text(tasks_file(self.size))
        (self.folder / "crontab").write_text(crontab(self.size))
        (self.folder / "quartz.xml").write_text(quartz_file(self.size))
        self.cli("check")
        self.cli("simulate --from 2027-03-01 --to 2027-03-02")
        self.cli("next @hourly", "--count", self.size)
        self.cli("import crontab")
        self.cli("import quartz.xml")
        with self.bench.program(self.folder, "--db", self.store, "--listen", str(self.port)):
            with self.timing("`detent run`, until it has loaded and started"):
                self.wait_for_scheduler()
            time.sleep(1 + self.size / 10_000)
            self.look()
            self.change()
            self.edit_by_sql()
            self.redo_failures()
        self.cli("copy --to copy.db")
        return self.seconds

    def wait_for_scheduler(self) -> None:
        for _ in range(6000):
            with suppress(ConnectionError):
                if self.request("GET", "nodes")["items"]:
                    return
            time.sleep(0.01)
        raise RuntimeError("the scheduler did not start")

    def look(self) -> None:
        for options in ("", "--all", "--json", "--tasks", "--problems", "--search job77", "--state paused", "job77"):
            self.cli(f"list {options}".strip())
        for line in ("why job77", "runs", "runs --json", "runs job77", "runs --failed", "nodes"):
            self.cli(line)
        for path in ("triggers", "triggers?troubled=true", "triggers?soonest=true", "tasks", "runs", "services"):
            self.api("GET", path)
        for path in ("tasks/default/job77/why", "timeline?from=2020-01-01&to=2200-01-01", "status", "/metrics"):
            self.api("GET", path)
        for view in ("tasks", "triggers", "runs"):
            self.sql(f"read all {view}", f"SELECT * FROM {view}")
        self.sql("one task's runs", "SELECT * FROM runs WHERE task = 'job77'")

    def change(self) -> None:
        self.cli("add extra @hourly --class noop --start 2000-01-01")
        self.cli("add follower 'after job77 failed' --class noop")
        self.cli("fire extra --wait")
        self.cli("backfill extra", "--from", f"{self.size + 24}h ago", "--to", "24h ago")
        self.cli("reschedule extra @daily")
        self.cli("skip extra")
        self.cli("pause extra --until 'in 2h' --reason audit")
        self.cli("remove extra")
        self.cli("calendar set holidays 'weekdays sat'")
        self.cli("pause --all")
        self.cli("resume --all")
        tasks = [{"name": f"call{n}", "url": "http://127.0.0.1:9/"} for n in range(self.size)]
        triggers = [{"task": f"call{n}", "schedule": f"at 2099-01-01T{n % 24:02}:00Z"} for n in range(self.size)]
        self.api("PUT", "services/shop", {"tasks": tasks, "triggers": triggers})
        self.api("POST", "triggers", [one | {"service": "shop", "name": f"more{n}"} for n, one in enumerate(triggers)])
        self.api("POST", "services/shop/pause", {"until": "in 2h", "reason": "audit"})
        self.api("POST", "services/shop/resume")
        self.api("POST", "triggers/shop/more7/skip")
        self.api("DELETE", "tasks/shop/call77?discard=true")

    def redo_failures(self) -> None:
        self.run(self.bench.programs / "detent", "add", "broken", "@hourly", "--start", "2000-01-01", "--command", "false")
        span = ("--from", f"{self.size // 10 + 24}h ago", "--to", "24h ago")
        with suppress(RuntimeError):  # It reports the failures.
            self.run(self.bench.programs / "detent", "backfill", "broken", *span)
        self.cli("backfill broken --failed --dry-run", *span)
        self.cli("runs broken --failed --json")
        self.cli("redo --failed --since 2000-01-01")

    def edit_by_sql(self) -> None:
        def insert(view: str, values: str) -> str:
            return ";\n".join(f"INSERT INTO {view} VALUES ({values.format(n=n, m=n // 2)})" for n in range(1, self.size))

        triggers = "triggers (service, name, task, schedule)"
        self.sql("insert tasks", insert("tasks (service, name, class)", "'ops', 'op{n}', 'noop'"))
        self.sql("insert triggers", insert(triggers, "'ops', 'yearly{n}', 'op{n}', '@yearly'"))
        self.sql("insert `after` triggers", insert(triggers, "'ops', 'after{n}', 'op{n}', 'after op{m}'"))
        self.sql("change all schedules", "UPDATE triggers SET schedule = '@monthly' WHERE name LIKE 'yearly%'")
        self.sql("pause all", "UPDATE triggers SET state = 'paused' WHERE service = 'ops'")
        self.sql("resume all", "UPDATE triggers SET state = 'active' WHERE service = 'ops'")
        self.sql("delete all", "DELETE FROM triggers WHERE service = 'ops'; DELETE FROM tasks WHERE service = 'ops'")


def compare_sizes(bench: Bench, size: int, on_postgres: bool) -> None:
    os.environ["DETENT_TOKEN"] = os.urandom(16).hex()

    def visit(size: int, store: str) -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            return Tour(bench, size, Path(folder), store).visit()

    if on_postgres:
        with postgres_server() as server:
            small, large = (visit(one, new_store(server)) for one in (size, 10 * size))
    else:
        small, large = (visit(one, "tasks.db") for one in (size, 10 * size))
    for work in small:
        ours, beside = (f"{seconds[work] * 1000:,.0f} ms" for seconds in (large, small))
        where = " on PostgreSQL" if on_postgres else ""
        row(f"{work}{where}, {10 * size:,}", ours, f"{size:,}: {beside}", large[work] / small[work])
