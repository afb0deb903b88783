"""A webhook's receiver on loopback, which verifies with the specification's own library."""

import base64
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.servers import eventually

SECRET_ENV = "TEST_WEBHOOK_SECRET"
SECRET = "whsec_" + base64.b64encode(b"only for tests, and long enough").decode()


class Receiver(ThreadingHTTPServer):
    """`answer()` gives each call's status and headers, and may take its time."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.accepted, self.answer = [], {}, lambda: (204, {})
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/hook"

    def spec(self, **more):
        return {"url": self.url, "secret_env": SECRET_ENV, **more}

    def events(self, count=0):
        """The type and data of each that it accepted, oldest first, once there are so many."""
        eventually(lambda: len(self.accepted) >= count)
        events = sorted(self.accepted.copy().values(), key=lambda x: x["timestamp"])
        return [(x["type"], x["data"]) for x in events]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) < length:  # Its sender was killed.
            return
        self.server.calls.append((dict(self.headers), body))
        event = Webhook(SECRET).verify(body, dict(self.headers))
        status, headers = self.server.answer()
        if status < 300:
            self.server.accepted[self.headers["webhook-id"]] = event
        with suppress(OSError):  # The sender may have given up.
            self.send_response(status)
            for header in (headers | {"Content-Length": "0"}).items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *_):
        pass
