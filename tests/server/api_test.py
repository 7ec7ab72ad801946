"""Every operation, with each request and reply held to the OpenAPI document."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, urlsplit

import jsonschema
from centre import NEVER, SOURCE, Case, environment, eventually

TASKS = """<tasks service="files" zone="UTC">
  <task name="tick" class="noop"/>
  <timer><cron>0 * * * *</cron><task-ref ref="tick"/></timer>
</tasks>"""
DAY = "from=2020-03-01T00:00:00Z&to=2020-03-02T00:00:00Z"


class Documented(Case):
    def setUp(self):
        super().setUp()
        self.centre = self.start("--node", "one", tasks=TASKS)
        self.document = self.centre.get("openapi.json")
        self.succeeded = set()
        self.centre.observe = self.hold_to_document

    def resolved(self, item):
        return jsonschema.RefResolver("", self.document).resolve(item["$ref"])[1] if "$ref" in item else item

    def validate(self, value, holder, media_type):
        schema = self.resolved(holder)["content"][media_type]["schema"]
        jsonschema.Draft202012Validator({**schema, "components": self.document["components"]}).validate(value)

    def hold_to_document(self, method, target, body, reply):
        url = urlsplit(target)
        [path] = [
            path for path in self.document["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", path), url.path)
        ]
        operation = self.document["paths"][path][method.lower()]
        response = operation["responses"].get(str(reply.status)) or operation["responses"]["default"]
        self.validate(
            reply.text if reply.json is None else reply.json, response, reply.headers.get_content_type()
        )
        if reply.status == 200:
            self.succeeded.add((path, method.lower()))
            known = {self.resolved(parameter)["name"] for parameter in operation.get("parameters", [])}
            self.assertLessEqual(set(parse_qs(url.query)), known)
            if isinstance(body, (dict, list)):
                self.validate(body, operation["requestBody"], "application/json")

    def names(self, path):
        return [item["name"] for item in self.centre.get(path)["items"]]


class Tour(Documented):
    def test_every_documented_operation_does_what_it_says(self):
        for part in [self.definitions, self.holds, self.runs, self.files, self.nodes, self.removal]:
            part(self.centre.call, self.centre.get)
        documented = {(path, method) for path, item in self.document["paths"].items() for method in item}
        self.assertEqual(documented - self.succeeded, set())

    def definitions(self, call, get):
        self.assertEqual(
            call("POST", "tasks", {"service": "shop", "name": "mail", "class": "noop"})["added"], 1
        )
        call(
            "PUT",
            "tasks/shop/mail",
            {"class": "log", "retries": 2, "timeout": "90s", "concurrency": "unlimited"},
        )
        task = get("tasks/shop/mail")
        self.assertEqual(
            (task["class"], task["timeout"], task["change"]["who"]), ("log", "1m30s", "token admin")
        )
        self.assertEqual(call("PUT", "tasks/shop/mail", task)["unchanged"], 1)
        self.assertEqual(self.names("tasks?service=shop"), ["mail"])

        call("PUT", "calendars/shop/closed", {"rules": "dates 2150-01-02"})
        self.assertEqual(self.names("calendars"), ["closed"])
        nightly = {
            "task": "mail",
            "schedule": "daily 02:00",
            "zone": "Asia/Shanghai",
            "start": "2150-01-01",
            "calendar": "closed",
        }
        call("PUT", "triggers/shop/nightly", nightly)
        trigger = get("triggers/shop/nightly?count=2&zone=Asia/Shanghai")
        self.assertEqual(trigger["next_times"], ["2150-01-01T02:00:00+08:00", "2150-01-03T02:00:00+08:00"])
        self.assertEqual(call("PUT", "triggers/shop/nightly", trigger)["unchanged"], 1)
        preview = get("next?schedule=daily+03:00&service=shop&trigger=nightly&count=2")
        call("PATCH", "triggers/shop/nightly", {"schedule": "daily 03:00"})
        self.assertEqual(
            get("triggers/shop/nightly?count=2&zone=Asia/Shanghai")["next_times"], preview["times"]
        )
        self.assertEqual(preview["times"][1], "2150-01-03T03:00:00+08:00")
        call("POST", "triggers", [{"service": "shop", "name": "later", "task": "mail", "schedule": NEVER}])
        self.assertEqual(self.names("triggers?task=mail"), ["nightly", "later"])
        call("PUT", "services/app", {"tasks": []})
        self.assertLessEqual({"files", "shop"}, set(self.names("services")))

    def holds(self, call, get):
        for place, held in [
            ("triggers/shop/later/", ["later"]),
            ("tasks/shop/mail/", ["nightly", "later"]),
            ("services/files/", ["tick"]),
            ("", ["tick", "nightly", "later"]),
        ]:
            call("POST", place + "pause?reason=audit")
            self.assertEqual([hold["reason"] for hold in get("holds")["holds"]], ["audit"])
            self.assertEqual(self.names("triggers?state=paused"), held)
            call("POST", place + "resume")
            self.assertEqual(self.names("triggers?state=paused"), [])
        self.assertIn("token admin", str(get("triggers/shop/later/why")["lines"]))
        self.assertIn("mail", get("tasks/shop/mail/why")["subject"])

    def runs(self, call, get):
        run = self.centre.outcome(call("POST", "triggers/shop/later/fire", {"params": {"a": "b"}})["id"])
        self.assertEqual((run["status"], run["trigger_name"], run["node"]), ("succeeded", "later", "one"))
        self.assertRefused(self.centre.request("POST", f"runs/{run['id']}/redo"), 409)
        self.assertEqual(call("POST", "redo-failed?since=2020-01-01")["ids"], [])
        self.assertEqual(call("POST", f"runs/{run['id']}/redo?again=true")["attempt"], 2)
        self.assertEqual(len(self.centre.outcome(run["id"], attempt=2)["earlier_attempts"]), 1)
        self.assertEqual([r["attempt"] for r in get("runs?trigger=later")["items"]], [2, 1])
        self.assertEqual([r["attempt"] for r in get("runs?trigger=later&last_attempt=true")["items"]], [2])
        self.assertRefused(self.centre.request("POST", f"runs/{run['id']}/cancel"), 409)
        lanes = get("timeline?service=shop&from=2020-01-01&to=2150-01-03")["items"]
        self.assertEqual([(len(lane["runs"]), len(lane["times"])) for lane in lanes], [(2, 0), (0, 2)])

        self.assertEqual(call("POST", "triggers/shop/nightly/skip?zone=UTC")["time"], "2149-12-31T19:00:00+00:00")

        call("PUT", "tasks/shop/far", {"class": "noop", "host": "another-node"})
        self.assertTrue(call("POST", f"runs/{call('POST', 'tasks/shop/far/fire')['id']}/cancel")["in_time"])

        self.assertEqual(
            get(f"triggers/files/tick/missing?{DAY}&limit=1"),
            {"count": 24, "times": ["2020-03-01T00:00:00+00:00"]},
        )
        self.centre.outcome(call("POST", f"triggers/files/tick/backfill?{DAY}")["ids"][-1])
        self.assertEqual(
            len(get("runs?status=succeeded&since=2020-03-01T12:00:00Z&until=2021-01-01")["items"]), 12
        )

    def files(self, call, get):
        self.assertEqual(
            call("POST", "check", TASKS), {"service": "files", "tasks": 1, "triggers": 1, "calendars": 0}
        )
        self.assertRefused(self.centre.request("POST", "check", TASKS.replace("0 *", "99 *")), 400, "body:3:")
        errors = self.centre.request("POST", "check", "<tasks>\n<a/>\n<b/>\n</tasks>").json["error"]
        self.assertEqual([line[:7] for line in errors.splitlines()], ["body:2:", "body:3:"])
        day = call(
            "POST", f"simulate?{DAY}&down_from=2020-03-01T01:30:00Z&down_to=2020-03-01T03:30:00Z", TASKS
        )
        decisions = [(item["time"][11:16], item["action"]) for item in day["items"]]
        self.assertEqual(
            decisions[:5],
            [("00:00", "run"), ("01:00", "run"), ("03:30", "skip"), ("03:30", "run"), ("04:00", "run")],
        )
        self.assertEqual((len(decisions), day["complete"]), (24, True))
        century = call("POST", "simulate?from=2020-01-01&to=2120-01-01&limit=3", TASKS)
        self.assertEqual((len(century["items"]), century["complete"]), (3, False))
        self.assertEqual(
            call("POST", "check", call("POST", "import", "5 4 * * * true\n")["xml"])["triggers"], 1
        )

    def nodes(self, call, get):
        for operation, state in [("drain", "draining"), ("resume", "alive")]:
            call("POST", f"nodes/one/{operation}")
            eventually(lambda: [node["state"] for node in get("nodes")["items"]] == [state])
        self.assertRefused(self.centre.request("POST", "nodes/one/dead"), 404, "out of touch")
        self.start("--node", "two").stop()
        call("POST", "nodes/two/dead")
        self.assertEqual((get("/healthz")["status"], get("status")["threads"]), ("ok", 10))
        get("/metrics")
        get("openapi.json")

    def removal(self, call, get):
        self.assertRefused(self.centre.request("DELETE", "calendars/shop/closed"), 409)
        self.assertEqual(call("DELETE", "triggers/shop/nightly")["triggers"], 1)
        self.assertEqual(call("DELETE", "tasks/shop/mail?discard=true")["triggers"], 1)
        call("DELETE", "calendars/shop/closed")
        self.assertEqual(self.names("triggers?state=active") + self.names("calendars"), ["tick"])


class Details(Documented):
    def walk(self, path, cursor):
        page = self.centre.get(path)
        items = page["items"]
        while page["next"] is not None:
            page = self.centre.get(f"{path}&{cursor}={page['next']}")
            items += page["items"]
        return items

    def test_pages_give_each_item_once(self):
        names = [f"job-{n}" for n in range(7)]
        for name in names:
            self.centre.add("shop", name)
        runs = [self.centre.call("POST", f"tasks/shop/{name}/fire")["id"] for name in names]
        for path in ["triggers?search=JOB-&limit=3", "tasks?service=shop&limit=3"]:
            self.assertEqual([item["name"] for item in self.walk(path, "after")], names)
        self.assertEqual([run["id"] for run in self.walk("runs?service=shop&limit=3", "before")], runs[::-1])

    def test_a_long_page_is_whole_and_in_order(self):
        names = [f"job-{n}" for n in range(150)]
        tasks = [{"name": name, "class": "noop"} for name in names]
        triggers = [{"task": name, "schedule": "in 1ms"} for name in names]
        self.centre.observe = lambda *request: None
        self.centre.call("PUT", "services/shop", {"tasks": tasks, "triggers": triggers})
        self.assertEqual(self.names("tasks?service=shop&limit=1000"), names)
        self.assertEqual(self.names("triggers?service=shop&limit=1000"), names)
        ids = lambda query: [run["id"] for run in self.centre.get(f"runs?service=shop&{query}")["items"]]
        eventually(lambda: len(ids("status=succeeded&limit=1000")) == 150)
        rising = ids("after=0&limit=150")
        self.assertEqual((len(set(rising)), ids("limit=149")), (150, rising[:0:-1]))

    def test_any_name_can_be_in_a_path(self):
        name = "夜间 <b>50%+?#"
        self.centre.add("shop", quote(name, safe=""))
        self.assertEqual(self.names("triggers?service=shop"), [name])

    def test_bad_input_is_named_and_changes_nothing(self):
        good = {"service": "files", "name": "new", "task": "tick", "schedule": "every 1h"}
        for method, path, body, status, words in [
            ("GET", "triggers/files/tock", None, 404, "tick"),
            ("GET", "triggers?limt=1", None, 400, "did you mean 'limit'"),
            ("GET", "triggers?limit=0", None, 400, "limit"),
            ("GET", "triggers?after=x", None, 400, "after"),
            ("GET", "triggers?state=asleep", None, 400, "asleep"),
            ("GET", "triggers?search=%zz", None, 400, "%"),
            ("GET", "runs?since=soon", None, 400, "since"),
            ("GET", "runs/999", None, 404, "999"),
            ("GET", "next?schedule=0+0+5+31+2+?", None, 400, "31"),
            ("POST", "triggers", "", 400, "JSON body"),
            ("POST", "triggers", b'{"task": "\xff"}', 400, "not JSON"),
            ("POST", "triggers", "[" * 1_000_000, 400, "nested"),
            ("POST", "triggers", [good, {**good, "priority": "high"}], 400, "[1].priority"),
            ("POST", "triggers", [good, {**good, "name": "other", "schedule": "61 * * * *"}], 400, "61"),
            ("POST", "triggers", {**good, "zoen": "UTC"}, 400, "did you mean 'zone'"),
            ("POST", "triggers", {**good, "name": "tick"}, 409, "tick"),
            ("PUT", "triggers/files/other", good, 400, "name"),
            ("PUT", "tasks/files/other", {"url": "file:///nothing"}, 400, "http"),
            ("PUT", "tasks/files/other", {"class": "noop", "http": {"method": "POST"}}, 400, "http.url"),
            ("PUT", "calendars/files/closed", {}, 400, "rules"),
            ("PUT", "services/shop", {}, 400, "tasks"),
            ("PUT", "services/files", {"tasks": []}, 409, "tasks.xml"),
        ]:
            with self.subTest(path=path, words=words):
                self.assertRefused(self.centre.request(method, path, body), status, words)
        self.assertEqual(self.names("triggers?state=active"), ["tick"])

    def test_nodes_register_at_once_and_state_is_kept(self):
        whole = {
            "tasks": [{"name": name, "class": "noop"} for name in "ab"],
            "triggers": [{"task": name, "schedule": NEVER} for name in "ab"],
        }
        register = lambda _: self.centre.call("PUT", "services/shop", whole)
        with ThreadPoolExecutor(4) as nodes:
            self.assertEqual(sorted(count["added"] for count in nodes.map(register, range(4))), [0, 0, 0, 4])
        self.centre.call("POST", "triggers/shop/a/pause")
        del whole["tasks"][1], whole["triggers"][1]
        self.assertEqual(register(0)["removed"], 2)
        self.assertEqual(
            [t["state"] for t in self.centre.get("triggers?service=shop")["items"]], ["paused", "removed"]
        )

    def test_the_example_service_is_called_and_stays_uninstalled(self):
        def start_node():
            command = [
                sys.executable,
                SOURCE / "examples/service/service.py",
                "--detent",
                self.centre.url,
                "--port",
                "0",
            ]
            node = subprocess.Popen(
                command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            self.addCleanup(node.communicate)
            self.addCleanup(node.kill)
            self.assertIn(b"registered", node.stdout.readline())

        start_node()
        eventually(lambda: self.names("triggers?state=uninstalled") == ["migrate"])
        run = self.centre.get("runs?trigger=draw-prize")["items"][-1]["id"]
        self.assertIn('"drawn"', self.centre.outcome(run)["output"])
        self.centre.call("POST", f"runs/{run}/redo?again=true")
        self.assertIn("drawn already", self.centre.outcome(run, attempt=2)["output"])
        start_node()
        self.assertEqual(self.names("triggers?state=uninstalled"), ["migrate"])


class Manual(Case):
    def blocks(self, page, language):
        return re.findall(f"(?s)```{language}\n(.*?)```", (SOURCE / "docs" / page).read_text())

    def test_the_examples_in_the_docs_work(self):
        centre, service = self.start(DETENT_TOKEN=None), self.endpoint()
        script = "".join(self.blocks("api.md", "sh")).replace("http://127.0.0.1:8080", centre.url)
        script = re.sub(r"http://[\d.]+:9000", service.url, script)
        [xml] = self.blocks("http-jobs.md", "xml")
        replies = subprocess.check_output(
            ["sh", "-ec", script + "api check --data-binary @-"],
            input=xml,
            text=True,
            cwd=self.folder,
            env=environment(),
        )
        self.assertNotIn('"error"', replies)
        self.assertEqual(re.findall(r'"(?:added|tasks)":(\d)', replies), ["1", "1", "2", "1"])
