"""Input past each limit, and awkward input just below it, for a program whose memory and CPU time are capped."""

import contextlib
import os
import resource
import select
import signal
import socket
import sqlite3
import subprocess

from centre import PATIENCE, PROGRAM, Case, environment, eventually

KIB = 1 << 10
MIB = 1 << 20
# Ample for an unoptimised build, and far below what a blow-up takes. The kernel kills a program at the second.
MEMORY = 512 * MIB
CPU_SECONDS = 20


def cap(pid=0):
    resource.prlimit(pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.prlimit(pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def many(count, pattern):
    return "".join(pattern.replace("#", str(number)) for number in range(count))


def tasks(members):
    return f'<tasks><task name="t" class="noop"/>{members}</tasks>'


def task(members):
    return tasks(f'<task name="u">{members}</task>')


def timer(schedule="every 1h", options="", task="t"):
    return f'<timer {options}><schedule>{schedule}</schedule><task-ref ref="{task}"/></timer>'


def post(body, url="http://127.0.0.1:1/"):
    return task(f'<http method="POST" url="{url}"><body>{body}</body></http>')


class Capped(Case):
    def detent(self, *arguments, stdin=subprocess.DEVNULL, **env):
        return subprocess.run(
            [PROGRAM, *arguments],
            cwd=self.folder,
            env=environment(**env),
            stdin=stdin,
            capture_output=True,
            text=True,
            preexec_fn=cap,
            timeout=PATIENCE,
        )

    def file(self, text):
        (self.folder / "input").write_text(text)
        return "input"

    def sparse_file(self, size):
        os.truncate(self.folder / self.file("<tasks>"), size)
        return "input"

    def refuses(self, words, *arguments, **options):
        with self.subTest(words):
            result = self.detent(*arguments, **options)
            self.assertEqual(result.returncode, 2, result.stderr[:1000])
            self.assertIn(words, result.stderr[:1000])
            self.assertLess(len(result.stderr), 64 * KIB)

    def start(self, *options, **keywords):
        """The cap comes once it has started on an empty file, and before it reads `tasks`."""
        text = keywords.pop("tasks", None)
        centre = super().start(*options, tasks="<tasks/>", **keywords)
        cap(centre.process.pid)
        if text:
            (self.folder / self.file(text)).rename(self.folder / "tasks.xml")
            eventually(lambda: "tasks.xml" in centre.log() or centre.process.poll() is not None)
            self.assertIn("reloaded", centre.log())
        return centre


class Files(Capped):
    def test_past_each_limit_of_tasks_xml(self):
        noop = "<class>noop</class>"
        bases = "".join(f'<calendar name="c{i}" base="c{i + 1}"/>' for i in range(40))
        crons = "<cron>0 0 * * *</cron>" * 101
        for words, text in [
            ("32 levels", tasks("<task>" * 1_000_000)),
            ("100 attributes", tasks("<task " + many(200_000, "a#='' ") + "/>")),
            ("10000 different names", tasks(many(200_000, "<?x#?>"))),
            ("100000 elements and attributes", task("<param/>" * 1_000_000)),
            ("2097152 bytes in one value", task("<desc>" + "x" * 3 * MIB + "</desc>")),
            ("8388608 bytes in one tag", tasks("<task " + " " * 9 * MIB + "/>")),
            (
                "65536 bytes in the DOCTYPE",
                "<!DOCTYPE tasks [<!ATTLIST a b (" + many(500_000, "v#|") + "v) 'v'>]>",
            ),
            ("255 bytes", tasks(f'<task name="{"x" * 256}" class="noop"/>')),
            ("command is longer than the limit of 65536", task(f"<command>{'x' * (64 * KIB + 1)}</command>")),
            ("1048576 bytes", task(noop + f'<param name="p" value="{"x" * MIB}"/>')),
            ("body is longer than the limit of 1048576", post("x" * (MIB + 1))),
            ("the limit is 65536", tasks(timer("1," * 40_000 + "1 * * * *"))),
            ("the limit is 256", tasks(timer(options=f'zone="{"A" * 257}"'))),
            ("100 years", tasks(timer("every 36526d"))),
            ("5000 different zones", tasks(many(6000, timer(options='name="a#" zone="&lt;A#AA>5"')))),
            (
                "65536 bytes in one calendar",
                tasks(f'<calendar name="c">{"<annual>1-1</annual>" * 9000}</calendar>'),
            ),
            ("100 cron and monthdays rules", tasks(f'<calendar name="c">{crons}</calendar>')),
            ("32 deep", tasks(bases + '<calendar name="c40"><annual>1-1</annual></calendar>')),
        ]:
            self.refuses(words, "check", self.file(text))
        self.refuses("512 MiB", "check", self.sparse_file(512 * MIB + 1))

    def test_past_each_limit_of_an_import(self):
        for words, text in [
            ("65536", "@daily " + "x" * 64 * KIB + "\n"),
            ("1000 variables", many(1001, "V#=1\n") + "@daily true\n"),
            (
                "256 MiB of imported definitions",
                many(16, "V#=" + "x" * 60_000 + "\n") + "@daily true\n" * 10_000,
            ),
            ("32 levels", "<job-scheduling-data>" + "<schedule>" * 1_000_000),
        ]:
            self.refuses(words, "import", self.file(text))
        self.refuses("128 MiB", "import", self.sparse_file(128 * MIB + 1))

    def test_entities_reach_no_file_or_url_and_do_not_grow(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(listener.close)
        # Nothing writes to it, so a program that opened it would never end.
        os.mkfifo(self.folder / "secret")
        laughs = "<!ENTITY e0 'ha'>" + "".join(f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(12))
        for command, root in [("check", "tasks"), ("import", "job-scheduling-data")]:
            body = f"<{root}>&e12;</{root}>"
            self.refuses("may not declare", command, self.file(f"<!DOCTYPE {root} [{laughs}]>{body}"))
            for source in [self.folder / "secret", f"http://127.0.0.1:{listener.getsockname()[1]}/"]:
                include = f"<include xmlns='http://www.w3.org/2001/XInclude' href='{source}'/>"
                for words, text in [
                    ("may not declare", f"<!DOCTYPE {root} [<!ENTITY e12 SYSTEM '{source}'>]>{body}"),
                    ("may not declare", f"<!DOCTYPE {root} [<!ENTITY % p SYSTEM '{source}'>%p;]>{body}"),
                    ("not defined", f"<!DOCTYPE {root} SYSTEM '{source}'>{body}"),
                ]:
                    self.refuses(words, command, self.file(text))
                self.assertIn(
                    "<include>", self.detent(command, self.file(f"<{root}>{include}</{root}>")).stderr
                )
        self.assertEqual(select.select([listener], [], [], 0)[0], [], "something connected")

    def test_endless_input(self):
        self.refuses("not XML", "run", "/dev/zero")
        self.refuses("128 MiB", "import", "/dev/zero")
        self.refuses("at most 1 MiB", "run", self.file("<tasks/>"), "--listen", "0", "--tokens", "/dev/zero")
        self.refuses("not a readable zone file", "next", "@daily", TZ="/dev/zero")
        for words, start, line in [
            ("white space before", "", " "),
            ("white space outside the root", "<tasks/>", " "),
            ("bytes in one value", "<tasks><task><desc>", "x"),
            ("unknown element", "<tasks>", "<x/>"),
            ("bytes in the file", "<tasks><!--", "x" * 1000),
        ]:
            with subprocess.Popen(
                ["sh", "-c", 'echo "$0"; exec yes "$1"', start, line], stdout=subprocess.PIPE
            ) as source:
                self.refuses(words, "check", "/dev/stdin", stdin=source.stdout)

    def test_a_silent_pipe_does_not_keep_it_from_stopping(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        # Opening one end returns once the program has opened the other.
        with subprocess.Popen([PROGRAM, "run", pipe], env=environment()) as waiting, pipe.open("w"):
            waiting.terminate()
            self.assertEqual(waiting.wait(PATIENCE), -signal.SIGTERM)

        centre = self.start()
        pipe.rename(self.folder / "tasks.xml")
        eventually(lambda: "only a regular file" in centre.log())

    def test_suggestions_among_many_long_names(self):
        known = many(10_000, f'<task name="{"k" * 200}#" class="noop"/>')
        self.refuses(
            "did you mean", "check", self.file(tasks(known + many(99, timer(task="k" * 200 + "x#"))))
        )


class Running(Capped):
    def test_large_definitions_and_long_chains_load(self):
        chain = "".join(
            f'<task name="k{i}" class="noop"/>' + timer(f"after k{i + 1}", task=f"k{i}") for i in range(2000)
        )
        centre = self.start(
            tasks=post("${env:" * 170_000).removesuffix("</tasks>")
            + f'<task name="k2000" class="noop">{many(30_000, "<param name=%r>v</param>" % "p#")}</task>'
            + f'<task name="{"n" * 255}"><command>{"x" * 64 * KIB}</command></task>'
            + timer(options='start="2200-01-01"') * 5000
            + chain
            + "</tasks>"
        )
        self.assertEqual(
            centre.outcome(centre.call("POST", "tasks/default/k2000/fire", {})["id"])["status"], "succeeded"
        )

    def test_more_threads_than_fit(self):
        result = self.detent("run", self.file("<tasks/>"), "--threads", "10000")
        self.assertEqual(result.returncode, 1)
        self.assertIn("cannot start the thread", result.stderr)

    def test_request_bodies(self):
        centre = self.start()
        for status, words, body in [
            (413, "8 MiB", " " * (8 * MIB + 1)),
            (400, "64 deep", "[" * 8 * MIB),
            (400, "250000 objects and arrays", "[" + "{}," * 2_500_000 + "{}]"),
            (400, "no field", {f"k{i}": 1 for i in range(50_000)}),
            (400, "255 bytes", {"name": "x" * MIB, "class": "noop"}),
            (400, "1048576 bytes", {"name": "x", "class": "noop", "params": {"p": "x" * MIB}}),
        ]:
            self.assertRefused(centre.request("POST", "tasks", body), status, words)

    def test_output_and_secrets(self):
        (self.folder / "key").write_text("x" * 64 * KIB)
        (self.folder / "long").write_text("x" * (64 * KIB + 1))
        endpoint = self.endpoint(lambda request: (200, b"y" * 20 * MIB))
        centre = self.start("--allow-commands")

        def outcome(definition):
            centre.call("PUT", "tasks/default/u", definition)
            return centre.outcome(centre.call("POST", "tasks/default/u/fire", {})["id"])

        for definition in [{"command": f"yes | head -c {MEMORY + MIB}"}, {"http": {"url": endpoint.url}}]:
            run = outcome(definition)
            self.assertEqual(run["status"], "succeeded")
            self.assertTrue(60 * KIB < len(run["output"]) <= 64 * KIB)
        os.mkfifo(self.folder / "pipe")
        for words, name, times in [
            ("over 65536", "long", 1),
            ("cannot be read", "pipe", 1),
            ("2097152", "key", 10_000),
        ]:
            body = f"${{file:{self.folder / name}}}" * times
            run = outcome({"http": {"url": endpoint.url, "method": "POST", "body": body}})
            self.assertIn(words, run["message"])

    def test_rows_written_in_sql(self):
        centre = self.start(tasks=tasks(""))
        database = self.enterContext(contextlib.closing(sqlite3.connect(self.folder / "tasks.db", PATIENCE)))
        with database:
            database.execute("INSERT INTO tasks (name, command) VALUES ('long', ?)", ["x" * 2 * MIB])
            database.execute(
                "INSERT INTO tasks (name, class, params) VALUES ('deep', 'noop', ?)", ["[" * 100_000]
            )
            database.execute("INSERT INTO tasks (name, class) VALUES ('next', 'noop')")
            names = [[f"f{i}"] for i in range(3000)]
            database.executemany(
                "INSERT INTO triggers (name, task, schedule) VALUES (?, 'next', 'after t')", names
            )
        self.assertIn("65536 bytes", centre.get("tasks/default/long")["problem"])
        self.assertIn("JSON object", centre.get("tasks/default/deep")["problem"])
        self.assertEqual(centre.get("triggers/default/f2999")["state"], "active")
