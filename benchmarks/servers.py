"""Start a server on loopback, call it with as little overhead as may be, and stop it."""

import http.client
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

from handful.core.backbones.folders import find_folder
from handful.core.learning.checkpoint import Checkpoint

START_SECONDS = 600


class Server:
    def __init__(self, process, port, folder):
        self.process, self.port, self.folder = process, port, folder
        self.headers = {"Content-Type": "application/json"}
        self._connections = threading.local()

    def call(self, path, body=None, verb="POST"):
        # A connection left idle is closed by the server, so only a busy one is reused.
        if time.monotonic() - getattr(self._connections, "used_at", -9) > 2:
            self._connections.own = http.client.HTTPConnection("127.0.0.1", self.port, timeout=3600)
        content = None if body is None else json.dumps(body).encode()
        self._connections.own.request(verb, path, content, self.headers)
        response = self._connections.own.getresponse()
        content, self._connections.used_at = response.read(), time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {content[:300]}")
        return json.loads(content or "null")

    def memory(self):
        return psutil.Process(self.process.pid).memory_info().rss


class Handful(Server):
    def create(self, examples, wait=600, **options):
        body = {"name": uuid4().hex, "examples": examples, **options}
        return self.call(f"/v1/classifiers?wait={wait}", body)["name"]

    def predict(self, name, texts):
        return self.call(f"/v1/classifiers/{name}/predict", {"inputs": texts})["predictions"]

    def stored_size(self, name):
        query = "SELECT length(weights) FROM versions JOIN classifiers ON id = classifier_id"
        with closing(self._database()) as database:
            return database.execute(f"{query} WHERE name = ?", [name]).fetchone()[0]

    def copies(self, name, count):
        """Rows copied in the database. The server loads each apart, as it would any other."""
        names = [uuid4().hex for _ in range(count)]
        with closing(self._database()) as database, database:
            [key] = database.execute("SELECT id FROM classifiers WHERE name = ?", [name]).fetchone()
            for table, own in (("classifiers", ("id", "name")), ("versions", ("classifier_id",))):
                columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
                values = ", ".join(":new" if column in own else column for column in columns)
                copy = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {own[0]} = :old"
                database.executemany(copy, [{"new": new, "old": key} for new in names])
        return names

    def _database(self):
        return sqlite3.connect(self.folder / "handful.db", timeout=60)


class Peers(Server):
    def predict(self, _name, texts):
        return self.call("/setfit/predict", {"inputs": texts})["predictions"]


class OpenVino(Server):
    def create(self, examples):
        self.call("/create", {"examples": examples})

    def predict(self, _name, texts):
        return self.call("/predict", {"inputs": texts})["predictions"]


def handful(device, **settings):
    command = [Path(sys.executable).with_name("handful"), "serve", "--data-dir", ".", "--port"]
    environment = {
        f"HANDFUL_{k.upper()}": x
        for k, x in {"device": device, "reader": "off", **settings}.items()
    }
    return _running(Handful, command, environment)


def peers(python, device):
    return _peer(Peers, python, "peers.py", device)


def openvino(python, precision):
    return _peer(OpenVino, python, "openvino_peer.py", precision)


def card_peer(python, device, dtype):
    backbone = Checkpoint.load().read()[0].backbone
    script, folder = Path(__file__).with_name("card_peer.py").resolve(), find_folder(backbone).path
    command = [python.absolute(), script, folder, backbone.prefix, device, dtype]
    return _running(OpenVino, command, {})


def _peer(kind, python, file, setting):
    backbone = Checkpoint.load().read()[0].backbone
    script = Path(__file__).with_name(file).resolve()
    return _running(kind, [python.absolute(), script, backbone.name, backbone.prefix, setting], {})


@contextmanager
def _running(kind, command, environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    inherited = {
        name: x
        for name, x in os.environ.items()
        if not name.endswith("_URL") or not name.startswith("HANDFUL_")
    }
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(
            [*command, str(port)], cwd=folder, env=inherited | environment, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(Path(folder, "log").read_text()[-3000:])
                time.sleep(0.1)
            yield kind(process, port, Path(folder))
        finally:
            process.kill()
            process.wait()


def _listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def together(stack, servers):
    """Start them side by side, since each takes seconds."""
    with ThreadPoolExecutor(len(servers)) as pool:
        return list(pool.map(stack.enter_context, servers))
