"""HTTP tasks, as the service that is called sees them."""

import json
import os
import shutil
import signal
import subprocess
import time
from datetime import datetime
from urllib.parse import quote

import servers
from centre import Case, eventually
from servers import CANCEL, DATA, HEADERS, INTERNAL_ERROR, REFUSED_STREAM
from servers import frame, go_away, make_certificate, reset, success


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

    def test_a_reply_that_came_during_a_suspension_counts(self):
        service = self.held_endpoint()
        self.centre.call("PUT", "tasks/shop/job", {"http": {"url": service.url}, "timeout": "1s"})
        run = self.centre.call("POST", "tasks/shop/job/fire")["id"]
        eventually(lambda: service.requests)
        self.centre.process.send_signal(signal.SIGSTOP)
        service.release.set()
        time.sleep(1.2)
        self.centre.process.send_signal(signal.SIGCONT)
        self.assertEqual(self.centre.outcome(run)["status"], "succeeded")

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


class Http2(CallCase):
    def setUp(self):
        super().setUp()
        self.certificate = make_certificate(self.folder, "service")
        self.centre = self.start(SSL_CERT_FILE=str(self.certificate.file))

    def burst(self, nginx, count, **http):
        task = {"http": {"method": "POST", "url": nginx.url, **http}, "concurrency": 200}
        self.centre.call("PUT", "tasks/shop/job", task)
        trigger = {"service": "shop", "task": "job", "schedule": "in 1ms"}
        self.centre.call("POST", "triggers", [{**trigger, "name": f"t{n}"} for n in range(count)])
        ended = lambda: self.centre.get("runs?status=succeeded,failed,timed_out&limit=1000")["items"]
        eventually(lambda: len(ended()) == count)
        return ended()

    def assertEachCalledOnce(self, nginx, runs):
        self.assertEqual({run["message"] for run in runs}, {"HTTP 200"})
        self.assertCountEqual(nginx.keys(), [run["idempotency_key"] for run in runs])

    def test_what_nginx_leaves_behind_its_goaway_is_sent_again(self):
        nginx = servers.Nginx(self, self.certificate, "keepalive_requests 20;")
        self.assertEachCalledOnce(nginx, self.burst(nginx, 300))

    def test_what_nginx_refuses_is_sent_again(self):
        # It then refuses a body that overtakes its settings, which may happen on every new connection.
        nginx = servers.Nginx(self, self.certificate, "http2_body_preread_size 1k;")
        runs = self.burst(nginx, 100, body="x")
        self.assertIn("before settings were acknowledged", (self.folder / "nginx.out").read_text())
        given_up = "not sent: the server kept refusing it"
        self.assertEachCalledOnce(nginx, [run for run in runs if run["message"] != given_up])

    def test_a_reply_that_comes_before_the_body_has_left_counts(self):
        nginx = servers.Nginx(self, self.certificate)
        self.assertEachCalledOnce(nginx, self.burst(nginx, 3, body="x" * 100_000))

    def test_what_nginx_drops_is_not_sent_again(self):
        nginx, spare = servers.Nginx(self, self.certificate), self.endpoint()
        runs = [self.run_task({"urls": [nginx.url + path, spare.url]}) for path in ["/", "/drop"]]
        self.assertRegex(runs[1]["message"], "^URL 1: sent, but not completed")
        self.assertEqual((nginx.keys(), spare.requests), ([run["idempotency_key"] for run in runs], []))

    def test_only_a_request_that_is_proved_unprocessed_is_sent_again(self):
        for name, frames, is_proof in [
            ("refused", lambda stream: [reset(stream, REFUSED_STREAM)], True),
            ("after the last stream", lambda stream: [go_away(max(stream - 2, 0))], True),
            ("after the last, and closed", lambda stream: [go_away(max(stream - 2, 0)), None], True),
            ("the last stream", lambda stream: [go_away(stream), None], False),
            ("a first notice", lambda stream: [go_away(2**31 - 1), None], False),
            ("cancelled", lambda stream: [reset(stream, CANCEL)], False),
            ("an error", lambda stream: [reset(stream, INTERNAL_ERROR)], False),
            ("closed", lambda stream: [None], False),
        ]:
            for earlier in [0, 1]:  # On a new connection, and on one that is kept.
                with self.subTest(name, earlier=earlier):
                    answer = lambda s: frames(s) if len(service.streams) == earlier + 1 else [success(s)]
                    service = servers.ScriptedHttp2(self, self.certificate, answer)
                    for _ in range(earlier + 1):
                        run = self.run_task({"method": "POST", "url": service.url, "body": "a"})
                    self.assertRegex(run["message"], "^HTTP 200" if is_proof else "^sent, but not completed")
                    self.assertEqual(len(service.streams), earlier + 1 + is_proof)

    def test_part_of_a_reply_is_no_success(self):
        head = b"\x88\x0f\x0d\x012"  # Status 200, and a length of 2.
        part = lambda s: [frame(HEADERS, s, head, flags=4), frame(DATA, s, b"a"), go_away(0), None]
        service = servers.ScriptedHttp2(self, self.certificate, part)
        self.assertRegex(self.run_task({"url": service.url})["message"], "^sent, but not completed")
        self.assertEqual(len(service.streams), 1)

    def test_a_refusal_proves_nothing_of_the_next_sending(self):
        script = [lambda stream: reset(stream, REFUSED_STREAM), lambda stream: None]
        service = servers.ScriptedHttp2(self, self.certificate, lambda stream: [script.pop(0)(stream)])
        spare = self.endpoint()
        self.assertRegex(self.run_task({"urls": [service.url, spare.url]})["message"], "^URL 1: sent, but not")
        self.assertEqual((len(service.streams), spare.requests), (2, []))

    def test_a_server_that_keeps_refusing_gives_way_to_the_next(self):
        service = servers.ScriptedHttp2(self, self.certificate, lambda stream: [reset(stream, REFUSED_STREAM)])
        run = self.run_task({"urls": [service.url, self.endpoint().url]})
        self.assertEqual(run["message"], "URL 1: not sent: the server kept refusing it; URL 2: HTTP 200")


class Proxies(CallCase):
    def fail_over_through_squid(self, tunnels):
        proxy = servers.start_squid(self, tunnels)
        self.centre = self.start(http_proxy=proxy, https_proxy=proxy)
        second, last = self.endpoint(), self.endpoint()
        dead = self.refusing_url()
        for first in [dead, dead.replace("http:", "https:")]:
            run = self.run_task({"method": "POST", "urls": [first, second.url, last.url]})
            self.assertRegex(run["message"], "^URL 1: not sent: .*; URL 2: HTTP 200$")
            self.assertEqual(run["output"], "fine")
        self.assertEqual(len(second.requests), 2)

        for answer in [None, (502, ""), (503, "")]:
            reached = self.endpoint(lambda request: answer)
            self.assertEqual(self.run_task({"method": "POST", "urls": [reached.url, last.url]})["status"], "failed")
            self.assertEqual((len(reached.requests), last.requests), (1, []))

        self.assertEqual(self.run_task({"url": last.url})["status"], "succeeded")
        self.assertIn("squid", last.requests[0].headers["Via"])

    def test_a_proxy_that_opens_tunnels(self):
        self.fail_over_through_squid(tunnels=True)

    def test_a_proxy_that_declines_tunnels(self):
        self.fail_over_through_squid(tunnels=False)

    def test_no_proxy_is_obeyed_and_a_proxy_password_is_not_recorded(self):
        service = self.endpoint()
        proxy = self.refusing_url().replace("http://", "wrong://ann:hunter2@")
        self.centre = self.start(http_proxy=proxy, no_proxy="localhost")
        self.assertEqual(self.run_task({"url": service.url.replace("127.0.0.1", "localhost")})["message"], "HTTP 200")
        message = self.run_task({"url": service.url})["message"]
        self.assertRegex(message, "^not sent")
        self.assertNotIn("hunter2", message)


class Certificates(CallCase):
    def service(self, name):
        certificate = make_certificate(self.folder, name)
        service = self.endpoint(tls=certificate.tls)
        service.certificate = certificate.file
        return service

    def message(self, service):
        return self.run_task({"url": service.url})["message"]

    def test_a_certificate_must_be_trusted_and_for_the_host(self):
        service = self.service("one")
        self.centre = self.start(SSL_CERT_FILE=None, SSL_CERT_DIR=None)
        self.assertRegex(self.message(service), "not sent: .*certificate")
        self.centre.stop()
        self.centre = self.start(SSL_CERT_FILE=str(service.certificate))
        self.assertRegex(
            self.run_task({"url": service.url.replace("127.0.0.1", "localhost")})["message"],
            "not sent: .*name",
        )
        self.assertEqual(service.requests, [])
        self.assertEqual(self.message(service), "HTTP 200")

    def test_the_variables_add_to_the_systems_authorities(self):
        services = system, named, in_folder = [self.service(name) for name in ["system", "named", "in-folder"]]
        (self.folder / "more").mkdir()
        shutil.copy(in_folder.certificate, self.folder / "more/any-name.crt")
        (self.folder / "more/README").write_text("-----BEGIN NOTES-----\n")
        # In a mount namespace of its own, the program has this test's certificate as the system's.
        bundle = subprocess.check_output(["curl-config", "--ca"], text=True).strip()
        unshare = ["unshare", "--map-root-user", "--mount"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
            self.skipTest("user namespaces are not allowed here")
        mount = f'mount --bind {system.certificate} {bundle} && exec "$@"'
        self.centre = self.start(
            wrapper=[*unshare, "sh", "-c", mount, "sh"],
            SSL_CERT_FILE=str(named.certificate),
            SSL_CERT_DIR=f"{self.folder}/absent:{self.folder}/more",
        )
        self.assertEqual([self.message(service) for service in services], ["HTTP 200"] * 3)

    def test_changed_files_apply_to_the_next_call(self):
        one, two = self.service("one"), self.service("two")
        (self.folder / "more").mkdir()
        self.centre = self.start(SSL_CERT_FILE="bundle", SSL_CERT_DIR="more")
        self.assertIn("SSL_CERT_FILE bundle cannot be read: No such file", self.message(one))
        self.assertEqual(self.message(self.endpoint()), "HTTP 200")
        for place in [self.folder / "bundle", self.folder / "more/authority"]:
            for trusted, other in [(one, two), (two, one)]:
                place.write_bytes(b"\xef\xbb\xbf" + trusted.certificate.read_bytes().replace(b"\n", b"\r\n"))
                self.assertRegex(self.message(other), "not sent: .*certificate")
                self.assertEqual(self.message(trusted), "HTTP 200")
            place.write_text("")
        self.assertIn("SSL_CERT_FILE bundle holds no certificate", self.message(two))
        place.write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
        self.assertRegex(self.message(one), "not sent: .*SSL_CERT_DIR hold a damaged one")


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
