"""HTTP tasks, as the service that is called sees them."""

import json
import os
import ssl
import subprocess
from datetime import datetime
from urllib.parse import quote

from centre import Case, eventually


class CallCase(Case):
    def run_task(self, http, **options):
        self.centre.call("PUT", "tasks/shop/job", {"http": http, **options})
        return self.centre.outcome(self.centre.call("POST", "tasks/shop/job/fire")["id"])


class Calls(CallCase):
    def setUp(self):
        super().setUp()
        self.centre = self.start()

    def test_the_request_is_as_declared_and_names_its_run(self):
        service = self.endpoint(lambda request: (201, "made"))
        http = {
            "method": "POST",
            "url": service.url + "/prize?a=1",
            "headers": {"X-Team": "red"},
            "body": {"n": 1},
        }
        run = self.run_task(http, params={"who": "a&b =中"})
        self.assertEqual((run["status"], run["message"], run["output"]), ("succeeded", "HTTP 201", "made"))
        [seen] = service.requests
        self.assertEqual((seen.method, seen.path), ("POST", "/prize?a=1&who=a%26b%20%3D%E4%B8%AD"))
        self.assertEqual(json.loads(seen.body), {"n": 1})
        self.assertEqual((seen.headers["X-Team"], seen.headers["Content-Type"]), ("red", "application/json"))
        self.assertEqual(seen.headers["Detent-Run-Id"], str(run["id"]))
        self.assertEqual(
            *map(datetime.fromisoformat, (seen.headers["Detent-Scheduled-Time"], run["scheduled_time"]))
        )

    def test_each_method_is_sent_as_itself(self):
        service = self.endpoint()
        methods = ["GET", "HEAD", "POST", "PUT", "DELETE"]
        for method in methods:
            self.assertEqual(self.run_task({"method": method, "url": service.url})["status"], "succeeded")
        self.assertEqual([seen.method for seen in service.requests], methods)

    def test_a_retry_has_the_same_key(self):
        service = self.endpoint(
            lambda request: (503 if request.headers["Detent-Attempt"] == "1" else 200, "busy")
        )
        first = self.run_task({"url": service.url}, retries=1, backoff="10ms")
        run = self.centre.outcome(first["id"], attempt=2)
        self.assertEqual((run["status"], run["earlier_attempts"][0]["message"]), ("succeeded", "HTTP 503"))
        first_key, second_key = (seen.headers["Idempotency-Key"] for seen in service.requests)
        self.assertEqual(first_key, second_key)
        self.assertNotEqual(first_key, str(run["id"]))

    def test_a_redirect_fails_and_is_not_followed(self):
        service = self.endpoint(lambda request: (302, ""))
        self.assertEqual(self.run_task({"url": service.url})["status"], "failed")
        self.assertEqual(len(service.requests), 1)

    def test_a_long_binary_reply_is_capped_and_marked(self):
        run = self.run_task({"url": self.endpoint(lambda request: (200, b"a\xff" + b"b" * 5_000_000)).url})
        self.assertEqual(run["status"], "succeeded")
        self.assertLessEqual(len(run["output"]), 65536)
        self.assertIn("the reply had 5000002 bytes", run["output"])

    def test_only_a_successful_uninstall_reply_ends_the_trigger(self):
        for status, reply, state in [
            (500, '{"result":"uninstall"}', "active"),
            (200, '{"note":"uninstall"}', "active"),
            (200, '{ "result": "uninstall", "n": 1 }', "uninstalled"),
        ]:
            self.centre.add("shop", "job", url=self.endpoint(lambda request: (status, reply)).url)
            self.centre.outcome(self.centre.call("POST", "triggers/shop/job/fire")["id"])
            self.assertEqual(self.centre.get("triggers/shop/job")["state"], state)

    def test_the_next_url_is_tried_when_nothing_was_sent(self):
        second, third = self.endpoint(), self.endpoint()
        run = self.run_task({"method": "POST", "urls": [self.refusing_url(), second.url, third.url]})
        self.assertRegex(run["message"], "^URL 1: not sent: .*; URL 2: HTTP 200$")
        self.assertEqual((run["status"], len(second.requests), len(third.requests)), ("succeeded", 1, 0))

    def test_no_other_url_is_tried_once_the_request_has_left(self):
        spare = self.endpoint()
        for answer in [None, (500, "broken")]:
            first = self.endpoint(lambda request: answer)
            self.assertEqual(
                self.run_task({"method": "POST", "urls": [first.url, spare.url]})["status"], "failed"
            )
            self.assertEqual((len(first.requests), len(spare.requests)), (1, 0))

    def test_a_kept_connection_that_closes_does_not_repeat_the_request(self):
        reused = lambda request: sum(seen.peer == request.peer for seen in service.requests) > 1
        service = self.endpoint(lambda request: None if reused(request) else (200, ""))
        eventually(lambda: self.run_task({"method": "POST", "url": service.url})["status"] == "failed")
        keys = [seen.headers["Idempotency-Key"] for seen in service.requests]
        self.assertEqual(len(keys), len(set(keys)))

    def test_a_timeout_and_a_cancel_end_the_call(self):
        service, spare = self.held_endpoint(), self.endpoint()
        self.assertEqual(self.run_task({"url": service.url}, timeout="100ms")["status"], "timed_out")
        self.centre.call("PUT", "tasks/shop/job", {"http": {"urls": [service.url + "/second", spare.url]}})
        run = self.centre.call("POST", "tasks/shop/job/fire")["id"]
        eventually(lambda: any(seen.path == "/second" for seen in service.requests))
        self.assertFalse(self.centre.call("POST", f"runs/{run}/cancel")["in_time"])
        self.assertEqual((self.centre.outcome(run)["status"], spare.requests), ("cancelled", []))

    def test_slow_calls_hold_no_thread(self):
        slow = self.held_endpoint()
        self.centre.call("PUT", "tasks/shop/slow", {"url": slow.url, "concurrency": "unlimited"})
        triggers = [
            {"service": "shop", "name": f"t{n}", "task": "slow", "schedule": "in 1ms"} for n in range(200)
        ]
        self.centre.call("POST", "triggers", triggers)
        eventually(lambda: len(slow.requests) == 200)
        self.assertEqual(self.centre.get("status")["busy_threads"], 0)
        self.assertEqual(self.run_task({"url": self.endpoint().url})["status"], "succeeded")
        slow.release.set()
        eventually(lambda: len(self.centre.get("runs?task=slow&status=succeeded&limit=1000")["items"]) == 200)


class Certificates(CallCase):
    def test_a_certificate_must_be_trusted_and_for_the_host(self):
        certificate, key = self.folder / "cert.pem", self.folder / "key.pem"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        subprocess.run(
            [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key],
            check=True,
            capture_output=True,
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        service = self.endpoint(tls=tls)

        self.centre = self.start(SSL_CERT_FILE=None)
        self.assertRegex(self.run_task({"url": service.url})["message"], "not sent: .*certificate")
        self.centre.stop()
        self.centre = self.start(SSL_CERT_FILE=str(certificate))
        self.assertRegex(
            self.run_task({"url": service.url.replace("127.0.0.1", "localhost")})["message"],
            "not sent: .*name",
        )
        self.assertEqual(service.requests, [])
        self.assertEqual(self.run_task({"url": service.url})["status"], "succeeded")


class Secrets(CallCase):
    SECRET = 'hunter2/"&+é'

    def assertNowhere(self, secret):
        self.assertNotIn(secret, self.centre.request("GET", "tasks").text)
        self.centre.stop()
        for file in [self.centre.log_file, *self.folder.glob("tasks.db*")]:
            self.assertNotIn(secret.encode(), file.read_bytes(), file)

    def test_secrets_are_sent_and_kept_out_of_every_record(self):
        (self.folder / "key.txt").write_text("from-the-file\r\n")
        service = self.endpoint(
            lambda r: (500, " ".join([r.path, r.headers["Authorization"], r.body, json.dumps(r.body)]))
        )
        self.centre = self.start("--allow-commands", API_KEY=self.SECRET)
        http = {
            "method": "POST",
            "url": service.url + "/?k=${env:API_KEY}",
            "body": "${env:API_KEY}",
            "headers": {"Authorization": "Bearer ${file:key.txt}"},
        }
        run = self.run_task(http, dir=str(self.folder))
        [seen] = service.requests
        self.assertEqual((seen.path, seen.body), ("/?k=" + quote(self.SECRET, safe=""), self.SECRET))
        self.assertEqual(seen.headers["Authorization"], "Bearer from-the-file")
        self.assertEqual(run["output"], '/?k=*** Bearer *** *** "***"')

        (self.folder / "key.txt").write_text("rotated")
        self.run_task(http, dir=str(self.folder))
        self.assertEqual(service.requests[1].headers["Authorization"], "Bearer rotated")
        self.assertNowhere("hunter2")

    def test_a_secret_across_the_cap_leaves_no_part(self):
        self.centre = self.start("--allow-commands", API_KEY="hunter2" + "x" * 500)
        service = self.endpoint(lambda request: (200, request.body * 200))
        self.assertNotIn("hunter2", self.run_task({"url": service.url, "body": "${env:API_KEY}"})["output"])

    def test_what_cannot_be_sent_says_why_and_sends_nothing(self):
        service, dead = self.endpoint(), self.refusing_url()
        os.mkfifo(self.folder / "pipe")
        (self.folder / "local.txt").write_text("hunter2")
        self.centre = self.start(
            "--allow-commands",
            LINES="hunter2\r\nX-Added: 1",
            HOOK=dead + "/hunter2",
            LOCAL=(self.folder / "local.txt").as_uri(),
        )
        for http, words in [
            ({"url": service.url, "body": "${env:ABSENT}"}, "${env:ABSENT} is not set"),
            ({"url": service.url, "body": "${file:absent}"}, "${file:absent} cannot be read"),
            ({"url": service.url, "body": "${file:pipe}"}, "${file:pipe} cannot be read"),
            ({"url": service.url, "headers": {"X-Key": "${env:LINES}"}}, "'X-Key' holds a line break"),
            ({"url": "${env:LOCAL}"}, "Unsupported protocol"),
            ({"url": "${env:HOOK}"}, "connect"),
        ]:
            run = self.run_task(http, dir=str(self.folder))
            self.assertEqual(run["status"], "failed")
            self.assertIn(words, run["message"])
            self.assertNotIn("127.0.0.1", run["message"])
        self.assertEqual(service.requests, [])
        self.assertNowhere("hunter2")

    def test_a_command_inherits_no_secret_and_no_socket(self):
        service = self.held_endpoint()
        self.centre = self.start("--allow-commands", API_KEY="hunter2")
        self.centre.add("shop", "call", "in 1ms", url=service.url + "/?k=${env:API_KEY}")
        eventually(lambda: service.requests)
        self.centre.add("shop", "look", command="env; ls -l /proc/self/fd")
        output = self.centre.outcome(self.centre.call("POST", "tasks/shop/look/fire")["id"])["output"]
        service.release.set()
        self.assertIn("DETENT_RUN_ID", output)
        self.assertNotRegex(output, "hunter2|operator-token|socket:")
