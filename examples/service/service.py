#!/usr/bin/env python3
"""A small service that has Detent call it. Start it on each node, with the same addresses on all:

    DETENT_TOKEN=... ./service.py --detent http://127.0.0.1:8080 --port 9001 \\
        http://127.0.0.1:9001 http://127.0.0.1:9002
"""

import argparse
import json
import os
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def register(detent: str, token: str, nodes: list[str]) -> None:
    """Sends the whole set of schedules. Sending the same set again changes nothing."""
    schedules = {
        "tasks": [
            {
                "name": name,
                "retries": 2,
                "http": {"method": "POST", "urls": [f"{node}/{name}" for node in nodes]},
            }
            for name in ("draw-prize", "migrate")
        ],
        "triggers": [
            {"task": "draw-prize", "schedule": "every 10s"},
            {"task": "migrate", "schedule": "every 1s"},
        ],
    }
    request = urllib.request.Request(
        f"{detent}/api/v1/services/shop",
        method="PUT",
        headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        data=json.dumps(schedules).encode(),
    )
    try:
        with urllib.request.urlopen(request, timeout=10) as reply:
            print("registered:", json.load(reply), flush=True)
    except urllib.error.HTTPError as error:
        raise SystemExit(f"Detent refused the schedules: {error.read().decode()}") from error
    except OSError as error:
        raise SystemExit(f"Detent cannot be reached at {detent}: {error}") from error


class Shop(BaseHTTPRequestHandler):
    # A real service keeps these in the database that its nodes share.
    lock = threading.Lock()
    drawn: set[str] = set()
    batches_left = 2

    def do_POST(self) -> None:
        with Shop.lock:
            if self.path == "/draw-prize":
                self.reply(self.draw_prize())
            elif self.path == "/migrate":
                self.reply(self.migrate())
            else:
                self.send_error(404)

    def draw_prize(self) -> dict[str, str]:
        """A retry or a redo comes with the same key, so no prize is drawn twice."""
        key = self.headers["Idempotency-Key"]
        if key in Shop.drawn:
            return {"result": "drawn already"}
        Shop.drawn.add(key)
        return {"result": "drawn", "for": self.headers["Detent-Scheduled-Time"]}

    def migrate(self) -> dict[str, str]:
        """Does one batch for each call, and ends its own trigger with the last."""
        Shop.batches_left -= 1
        return {"result": "more to do" if Shop.batches_left > 0 else "uninstall"}

    def reply(self, answer: dict[str, str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--detent", default="http://127.0.0.1:8080", help="where Detent listens")
    parser.add_argument("--port", type=int, default=9001, help="where this node listens")
    parser.add_argument("nodes", nargs="*", help="the address of every node (default: this one)")
    arguments = parser.parse_args()
    token = os.environ.get("DETENT_TOKEN") or parser.error("set DETENT_TOKEN")

    # Listen before registering, because an interval fires at once.
    with ThreadingHTTPServer(("127.0.0.1", arguments.port), Shop) as server:
        register(arguments.detent, token, arguments.nodes or [f"http://127.0.0.1:{server.server_port}"])
        server.serve_forever()


if __name__ == "__main__":
    main()
