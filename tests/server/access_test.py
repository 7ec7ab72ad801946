"""Who may do what."""

import os
import pty
import re
import subprocess

from centre import NEVER, PROGRAM, TOKEN, Case, environment, eventually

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

    def test_credentials_are_found_however_they_are_written(self):
        for written, shown in [
            ('{"pin_secret": 998877, "n": 1}', '{"pin_secret": ***, "n": 1}'),
            ('{"tokens": ["hunter2", "x"], "n": [1]}', '{"tokens": [***], "n": [1]}'),
            ("password = 'hunter 2' user = ann", "password = '***' user = ann"),
            ("key= page=2", "key= page=2"),
        ]:
            self.centre.call("PUT", "tasks/shop/job", {"class": "noop", "params": {"text": written}})
            self.assertEqual(self.centre.get("tasks/shop/job")["params"], {"text": shown})
        url = self.endpoint(lambda request: (401, "no such token: hunter2")).url
        self.centre.call("PUT", "tasks/shop/job", {"http": {"url": url, "headers": {"Authorization": "Bearer hunter2"}}})
        run = self.centre.outcome(self.centre.call("POST", "tasks/shop/job/fire")["id"])
        self.assertEqual(run["output"], "no such token: ***")


class Parameters(Case):
    TASKS = """<tasks service="ops">
      <task name="dump">
        <command>echo "$API_KEY $token $DB_PASSWORD $page"; echo "bad $API_KEY $token $secret" >&amp;2; exit 1</command>
        <env name="DB_PASSWORD" value="hunter2-env"/>
        <param name="API_KEY" value="hunter2-task"/>
        <param name="source" value="postgresql://ann:hunter2-url@db/shop?sslmode=require"/>
        <param name="dsn" value="host=db password='hunter2 dsn' user=ann"/>
      </task>
      <task name="call">
        <http method="POST" url="{url}"><body>{{"n": 1, "client_secret" : "hunter2\\"body"}}</body></http>
        <param name="api_key" value="hunter2 &amp;/call"/>
      </task>
      <task name="alert"><command>echo "$DETENT_AFTER_MESSAGE"; exit 1</command></task>
      <task name="last" class="noop"/>
      <timer name="nightly">
        <at>2200-01-01T00:00:00Z</at><task-ref ref="dump"/>
        <param name="token" value="hunter2-timer"/><param name="page" value="second"/>
      </timer>
      <timer><after task="dump" outcome="failed"/><task-ref ref="alert"/></timer>
      <timer><after task="alert" outcome="failed"/><task-ref ref="last"/></timer>
    </tasks>"""

    def setUp(self):
        super().setUp()
        self.service = self.endpoint(lambda request: (404, f"no {request.path} for {request.body}"))
        (self.folder / "tokens").write_text(TOKENS)
        self.centre = self.start(
            "--tokens", "tokens", "--allow-commands", tasks=self.TASKS.format(url=self.service.url)
        )

    def fire(self, path, **params):
        return self.centre.outcome(self.centre.call("POST", f"{path}/fire", {"params": params})["id"])

    def assertNothingShows(self):
        paths = ["tasks", "triggers", "triggers?soonest=true", "runs", "services", "holds"]
        paths += ["timeline?from=2020-01-01&to=2201-01-01"]
        paths += [f"runs/{run['id']}" for run in self.centre.get("runs")["items"]]
        for kind in ["tasks", "triggers"]:
            for item in self.centre.get(kind)["items"]:
                paths += [f"{kind}/ops/{item['name']}{below}" for below in ["", "/why"]]
        for path in paths:
            self.assertNotIn("hunter2", str(self.centre.get(path, token=READER)), path)
        self.assertEqual(self.centre.get("triggers?search=hunter2", token=READER)["items"], [])

    def test_credentials_show_nowhere_and_the_rest_does(self):
        run = self.fire("triggers/ops/nightly", secret="hunter2-run")
        self.assertEqual(run["params"], {"page": "second", "secret": "***", "token": "***"})
        self.assertEqual(run["output"], "*** *** *** second\nbad *** *** ***\n")
        [last] = eventually(lambda: self.centre.get("runs?task=last")["items"])
        self.assertEqual(last["params"]["DETENT_AFTER_MESSAGE"], "exit status 1: exit status 1: bad *** *** ***")
        self.assertEqual(
            self.fire("tasks/ops/call")["output"], 'no /?api_key=*** for {"n": 1, "client_secret" : "***"}'
        )
        self.assertEqual(self.service.requests[0].path, "/?api_key=hunter2%20%26%2Fcall")
        self.assertEqual(
            self.centre.get("tasks/ops/dump")["params"],
            {
                "API_KEY": "***",
                "dsn": "host=db password='***' user=ann",
                "source": "postgresql://ann:***@db/shop?sslmode=require",
            },
        )
        self.centre.call("POST", f"runs/{run['id']}/redo")
        self.centre.outcome(run["id"], attempt=2)
        self.assertNothingShows()

        (self.folder / "tasks.xml").write_text(
            self.TASKS.format(url=self.service.url).replace('"hunter2-task"/>', '"a">hunter2</param>')
        )
        eventually(lambda: self.centre.get("services")["items"][0]["load_error"])
        self.centre.call("DELETE", "tasks/ops/call")
        self.assertNothingShows()

    def test_what_was_read_can_be_sent_back(self):
        trigger, task = self.centre.get("triggers/ops/nightly"), self.centre.get("tasks/ops/call")
        self.assertEqual(self.centre.call("PUT", "triggers/ops/nightly", trigger)["unchanged"], 1)
        self.centre.call("PUT", "tasks/ops/call", {**task, "description": "changed"})
        self.fire("tasks/ops/call")
        [seen] = self.service.requests
        self.assertEqual((seen.path.count("hunter2"), seen.body.count("hunter2")), (1, 1))

        elsewhere = self.refusing_url()
        for method, path, body in [
            ("PUT", "tasks/ops/call", {**task, "url": None, "http": {**task["http"], "urls": [elsewhere]}}),
            ("PUT", "triggers/ops/nightly", {**trigger, "task": "call"}),
            ("POST", "triggers", {**trigger, "name": "copy"}),
            ("POST", "tasks/ops/call/fire", {"params": {"api_key": "***"}}),
        ]:
            self.assertRefused(self.centre.request(method, path, body), 400, "send the real one")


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
            # No name server is asked for it. The service is started again after status 1, and not after 2.
            (["--listen", "not..yet:8080"], 1, "cannot listen on 'not..yet:8080'"),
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
