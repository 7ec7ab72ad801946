"""A real `detent run --listen`, and a service for it to call. Both are on loopback ports of their own."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

PROGRAM = os.environ["DETENT_PROGRAM"]
SOURCE = Path(__file__).resolve().parents[2]
TOKEN = "operator-token-0123456789"
PATIENCE = 30
NEVER = "at 2200-01-01T00:00:00Z"


def eventually(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def environment(**changes):
    """None removes a variable."""
    inherited = {k: v for k, v in os.environ.items() if not re.match("(?i)detent_|.*_proxy$", k)}
    return {
        k: v for k, v in {**inherited, "TZ": "UTC", "DETENT_TOKEN": TOKEN, **changes}.items() if v is not None
    }


class Centre:
    def __init__(self, folder, *options, files=None, wrapper=(), **env):
        self.folder = folder
        self.log_file = folder / f"log-{time.monotonic_ns()}"
        command = [*wrapper, PROGRAM, "run", "--db", "tasks.db", "--listen", "0", *options]
        if files:
            command = ["prlimit", f"--nofile={files}", *command]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment(**env), stdout=log, stderr=log
            )
        eventually(lambda: "is running" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", self.log()))[0]
        self.address = ("127.0.0.1", urlsplit(self.url).port)
        self.observe = lambda method, path, body, reply: None

    def log(self):
        return self.log_file.read_text(errors="replace")

    def stop(self):
        if self.process.poll() is not None:
            assert self.process.returncode == 0, self.log()
            return
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()

    def request(self, method, path, body=None, token=TOKEN, headers=None):
        """A path with no leading slash is under /api/v1."""
        path = path if path.startswith("/") else "/api/v1/" + path
        data = body.encode() if isinstance(body, str) else body
        if isinstance(body, (dict, list)):
            data = json.dumps(body).encode()
        connection = http.client.HTTPConnection(*self.address, timeout=PATIENCE)
        connection.request(
            method, path, data, {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        )
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        is_json = text and response.headers["Content-Type"] == "application/json"
        reply = SimpleNamespace(
            status=response.status,
            headers=response.headers,
            text=text,
            json=json.loads(text) if is_json else None,
        )
        self.observe(method, path, body, reply)
        return reply

    def call(self, method, path, body=None, **options):
        reply = self.request(method, path, body, **options)
        assert reply.status == 200, (method, path, reply.status, reply.text)
        return reply.json

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def outcome(self, run, attempt=1):
        def over():
            record = self.get(f"runs/{run}")
            return record["attempt"] >= attempt and record["status"] not in ("queued", "running") and record

        return eventually(over)

    def add(self, service, name, schedule=NEVER, **task):
        """A task, a noop unless told, with a trigger of the same name."""
        self.call("PUT", f"tasks/{service}/{name}", task or {"class": "noop"})
        self.call(
            "POST",
            "triggers",
            {"service": service, "task": self.get(f"tasks/{service}/{name}")["name"], "schedule": schedule},
        )


class Endpoint(ThreadingHTTPServer):
    """Records each request, and answers with the status and body that `answer` gives; for None it hangs up."""

    request_queue_size = 512

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            seen = SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, body=body, peer=self.client_address
            )
            self.server.requests.append(seen)
            answer = self.server.answer(seen)
            self.close_connection = answer is None
            if answer:
                status, text = answer
                data = text if isinstance(text, bytes) else text.encode()
                self.send_response(status)
                self.send_header("Content-Length", len(data))
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else data)

        do_POST = do_PUT = do_DELETE = do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer = answer
        self.requests = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, address):
        """Some tests have the caller hang up."""


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="detent-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def start(self, *options, tasks=None, **env):
        if tasks:
            (self.folder / "tasks.xml").write_text(tasks)
        centre = Centre(self.folder, *options, **env)
        self.addCleanup(centre.stop)
        return centre

    def endpoint(self, answer=lambda request: (200, "fine"), tls=None):
        endpoint = Endpoint(answer, tls)
        self.addCleanup(endpoint.server_close)
        self.addCleanup(endpoint.shutdown)
        return endpoint

    def held_endpoint(self):
        """It answers once its `release` is set, or the test is over."""
        release = threading.Event()
        endpoint = self.endpoint(lambda request: release.wait() and (200, "at last"))
        endpoint.release = release
        self.addCleanup(release.set)
        return endpoint

    def refusing_url(self):
        """A port that the test holds and does not listen on."""
        held = socket.socket()
        self.addCleanup(held.close)
        held.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{held.getsockname()[1]}"

    def assertRefused(self, reply, status, words=""):
        self.assertEqual(reply.status, status, reply.text)
        self.assertIn(words, reply.json["error"])
