"""A mock of Hugging Face's hub on loopback, which holds back half of a model's weights."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers import PATIENCE_SECONDS

PIECE = 10 * 2**20
"""The hub's client counts in pieces of this size."""


class Hub(ThreadingHTTPServer):
    """Every repository on it holds the files of `folder`."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Files)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.go_on, self.broken = threading.Event(), False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.go_on.set()
        self.shutdown()
        self.server_close()


def pad(weights):
    """To two pieces and a little, with the spaces that safetensors allows after its header."""
    content = weights.read_bytes()
    size = int.from_bytes(content[:8], "little")
    header = content[8 : 8 + size] + b" " * 2 * PIECE
    weights.write_bytes(len(header).to_bytes(8, "little") + header + content[8 + size :])


class _Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        file = self.server.folder / self.path.split("/resolve/")[-1].partition("/")[2]
        if self.server.broken or not file.is_file():
            self.send_error(403 if self.server.broken else 404)
            return b""
        self.send_response(200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(content := file.read_bytes()).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[:PIECE])
        if content[PIECE:]:
            self.server.go_on.wait(PATIENCE_SECONDS)
            self.wfile.write(content[PIECE:])

    def log_message(self, *_):
        pass
