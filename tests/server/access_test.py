"""Who may do what."""

import os
import pty
import re
import subprocess

from centre import NEVER, PROGRAM, TOKEN, Case, environment

READER = "reader-token-0123456789"
SHOP = "shop-token-0123456789"
TOKENS = f"\ufeff# name access service token\r\ndashboard READ * {READER}\r\n\r\nshop-nodes\twrite shop {SHOP} # both\r\n"
TASKS = """<tasks service="ops">
  <task name="backup"><command>echo "target=$target"</command></task>
  <task name="hook"><http url="${env:HOOK}"/></task>
  <timer name="nightly"><at>2200-01-01T00:00:00Z</at><param name="target" value="disk"/><task-ref ref="backup"/></timer>
</tasks>"""


class Tokens(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "tokens").write_text(TOKENS)
        self.centre = self.start("--tokens", "tokens", "--node", "one", tasks=TASKS)
        self.run_id = self.centre.outcome(self.centre.call("POST", "tasks/ops/backup/fire")["id"])["id"]
        self.operations = [
            (method.upper(), path.format(service="ops", name="backup", id=self.run_id))
            for path, item in self.centre.get("openapi.json")["paths"].items()
            for method in item
        ]

    def test_only_health_and_the_sign_in_page_are_open(self):
        for method, path in [*self.operations, ("GET", "/nothing"), ("GET", "/console/../openapi.json")]:
            for token in [None, TOKEN[:-1], TOKEN * 2]:
                self.assertEqual(
                    self.centre.request(method, path, token=token).status,
                    200 if path == "/healthz" else 401,
                    path,
                )
        self.assertIn(
            "frame-ancestors 'none'",
            self.centre.request("GET", "/", token=None).headers["Content-Security-Policy"],
        )

    def test_nothing_that_a_browser_adds_by_itself_counts(self):
        reply = self.centre.request(
            "POST", f"pause?token={TOKEN}", token=None, headers={"Cookie": f"token={TOKEN}"}
        )
        self.assertRefused(reply, 401)
        self.assertNotIn("Access-Control-Allow-Origin", self.centre.request("OPTIONS", "pause").headers)

    def test_a_read_only_token_changes_nothing(self):
        for method, path in self.operations:
            changes = method != "GET" and not path.endswith(("check", "simulate", "import"))
            self.assertEqual(self.centre.request(method, path, token=READER).status == 403, changes, path)

    def test_a_service_token_reaches_only_its_service(self):
        request = lambda *arguments: self.centre.request(*arguments, token=SHOP)
        for method, path in self.operations:
            if re.search(r"/ops|/runs/|/nodes/|/metrics", path):
                period = "?from=2020-01-01&to=2020-01-02" if path.endswith(("missing", "backfill")) else ""
                self.assertRefused(request(method, path + period), 403, "only for the service 'shop'")
        self.assertRefused(request("GET", "runs?service=ops"), 403)
        self.assertRefused(
            request("POST", "triggers", {"service": "ops", "task": "backup", "schedule": NEVER}), 403
        )

        whole = {
            "tasks": [{"name": "mail", "class": "noop"}],
            "triggers": [{"task": "mail", "schedule": NEVER}],
        }
        self.assertEqual(request("PUT", "services/shop", whole).status, 200)
        for schedule in ["after * failed", "after ops/backup failed"]:
            self.assertRefused(request("PATCH", "triggers/shop/mail", {"schedule": schedule}), 403)
            self.assertRefused(
                request("POST", "triggers", {"name": "follow", "task": "mail", "schedule": schedule}), 403
            )
        for path in [
            "triggers",
            "tasks",
            "runs",
            "services",
            "timeline?from=2020-01-01&to=2201-01-01",
            "triggers/shop/nightl",
            "runs?task=backu",
        ]:
            self.assertNotRegex(request("GET", path).text, "ops|nightly|backup")
        self.assertEqual(request("POST", "pause").status, 200)
        self.assertEqual([t["name"] for t in self.centre.get("triggers?state=paused")["items"]], ["mail"])

    def test_the_file_is_read_again_when_it_changes(self):
        def rewrite(text, time):
            (self.folder / "tokens").write_text(text)
            os.utime(self.folder / "tokens", (time, time))
            return [self.centre.request("GET", "status", token=token).status for token in (READER, SHOP)]

        self.assertEqual(rewrite(f"shop write {SHOP}\n", 1), [200, 200])
        self.assertEqual(rewrite(f"shop write shop {SHOP}\n", 2), [401, 200])
        self.centre.stop()
        self.assertIn("tokens:1: write four words", self.centre.log())
        self.assertNotIn(SHOP, self.centre.log())

    def test_no_token_affects_what_a_command_does_or_where_a_secret_goes(self):
        url = self.refusing_url()
        nightly = self.centre.get("triggers/ops/nightly")
        for method, path, body in [
            ("POST", "tasks", {"name": "new", "command": "true"}),
            ("PUT", "services/shop", {"tasks": [{"name": "new", "command": "true"}]}),
            ("POST", "tasks", {"name": "new", "url": url + "/${env:HOOK}"}),
            ("POST", "tasks", {"name": "new", "http": {"url": url, "headers": {"A": "${file:tokens}"}}}),
            ("POST", "tasks", {"name": "new", "http": {"url": url, "body": {"a": "${file:tokens}"}}}),
            ("PUT", "tasks/ops/backup", {"class": "noop"}),
            ("PUT", "tasks/ops/hook", {"url": url}),
            ("DELETE", "tasks/ops/backup", None),
            ("POST", "tasks/ops/backup/fire", {"params": {"target": "other"}}),
            ("POST", "triggers/ops/nightly/fire", {"params": {"target": "other"}}),
            ("POST", "triggers", {**nightly, "name": "new"}),
            ("PUT", "triggers/ops/nightly", {**nightly, "params": {}}),
        ]:
            with self.subTest(path=path, body=body):
                self.assertRefused(self.centre.request(method, path, body), 403, "--allow-commands")
        self.centre.call("PUT", "triggers/ops/nightly", {**nightly, "schedule": "at 2201-01-01"})
        run = self.centre.outcome(self.centre.call("POST", "triggers/ops/nightly/fire")["id"])
        self.assertEqual(run["output"].strip(), "target=disk")

    def test_credentials_written_into_a_task_do_not_show(self):
        url = self.refusing_url().replace("//", "//ann:hunter2@") + "/?api_key=hunter2&page=2"
        self.centre.call(
            "PUT",
            "tasks/shop/call",
            {"http": {"url": url, "headers": {"authorization": "hunter2", "Accept": "a/b"}}},
        )
        task = self.centre.get("tasks/shop/call")
        self.assertEqual(task["url"], url.replace("hunter2", "***"))
        self.assertEqual(task["http"]["headers"], {"authorization": "***", "Accept": "a/b"})
        self.centre.outcome(self.centre.call("POST", "tasks/shop/call/fire")["id"])
        for path in ["tasks", "runs", "tasks/shop/call/why"]:
            self.assertNotIn("hunter2", self.centre.request("GET", path).text)
        self.assertRefused(self.centre.request("PUT", "tasks/shop/call", task), 400, "send the real one")


class Starting(Case):
    def test_a_token_is_made_once_for_the_owner_and_never_logged(self):
        self.start(DETENT_TOKEN=None).stop()
        file = self.folder / "tasks.db.token"
        token = file.read_text().strip()
        self.assertEqual((file.stat().st_mode & 0o777, len(token)), (0o600, 48))
        centre = self.start(DETENT_TOKEN="")
        self.assertEqual(centre.request("GET", "status", token=token).status, 200)
        self.assertIn("tasks.db.token", centre.log())
        self.assertNotIn(token, centre.log())

    def test_a_terminal_is_shown_the_sign_in_link(self):
        ours, theirs = pty.openpty()
        command = [PROGRAM, "run", "--db", "tasks.db", "--listen", "0"]
        with subprocess.Popen(
            command, cwd=self.folder, env=environment(DETENT_TOKEN=None), stdout=theirs
        ) as process, open(ours) as terminal:
            os.close(theirs)
            link = next(line for line in terminal if "#token=" in line)
            process.terminate()
        self.assertIn("/#token=" + (self.folder / "tasks.db.token").read_text().strip(), link)

    def test_bad_settings_stop_the_start(self):
        taken = self.endpoint().server_port
        (self.folder / "tokens").write_text("# first\nshop write shop short\n")
        for options, status, words in [
            (["--listen", "99999"], 2, "HOST:PORT"),
            (["--listen", str(taken)], 1, "in use"),
            (["--listen", "0", "--tokens", "tokens"], 2, "tokens:2: a token needs 16"),
            (["--allow-commands"], 2, "--listen"),
        ]:
            done = subprocess.run(
                [PROGRAM, "run", "--db", "tasks.db", *options],
                cwd=self.folder,
                env=environment(),
                capture_output=True,
                text=True,
                timeout=30,
            )
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(words, done.stderr)
