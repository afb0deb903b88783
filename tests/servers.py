"""Throwaway PostgreSQL, Redis and Handful processes, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx
import psutil
import psycopg
import pytest
import redis

BIN = Path(sys.executable).parent
# Generous, since it only bounds how long a broken test hangs.
PATIENCE_SECONDS = 120


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, tolerate=()):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except tolerate:
            pass
        time.sleep(0.02)
    return pytest.fail("The awaited condition never held.")


def program(name, package):
    searched = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not (found := debian[-1] if debian else shutil.which(name, path=searched)):
        pytest.skip(f"{name} is not installed; it comes with {package}")
    return str(found)


class Postgres:
    def __init__(self, user="handful", password="only-for-tests"):
        initdb = program("initdb", "Debian's postgresql")
        self.port, self.user, self.password = free_port(), user, password
        # PostgreSQL refuses to run as root, and could not enter pytest's own folders.
        self.owner = "postgres" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="handful-postgres-"))
        (self._folder / "password").write_text(password)
        if self.owner:
            shutil.chown(self._folder, self.owner)
        options = ("--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync")
        self._run(initdb, "--pgdata=data", f"--username={user}", *options)
        self.start()

    def _run(self, *command, check=True):
        quiet = subprocess.DEVNULL
        subprocess.run(command, cwd=self._folder, user=self.owner, stdout=quiet, check=check)

    def _control(self, *arguments, check=True):
        pg_ctl = program("pg_ctl", "Debian's postgresql")
        self._run(pg_ctl, "--pgdata=data", "--log=log", "--wait", *arguments, check=check)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -c fsync=off"
        self._control("start", f"--options={options}")

    def stop(self):
        self._control("stop", "--mode=fast")

    def _freeze(self):
        """The postmaster first, so that it starts no further process."""
        pid = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        postmaster = psutil.Process(int(pid))
        postmaster.suspend()
        eventually(lambda: postmaster.status() == psutil.STATUS_STOPPED)
        return _signal([postmaster, *postmaster.children()], signal.SIGSTOP)

    @contextmanager
    def paused(self):
        frozen = self._freeze()
        try:
            yield
        finally:
            _signal(frozen, signal.SIGCONT)

    def kill(self):
        killed = _signal(self._freeze(), signal.SIGKILL)
        eventually(lambda: not any(process.is_running() for process in killed))
        (self._folder / "data" / "postmaster.pid").unlink()  # Or pg_ctl warns of it.

    def remove(self):
        self._control("stop", "--mode=immediate", check=False)
        shutil.rmtree(self._folder)

    def new_database(self, name=None, template="template1"):
        name = name or f"test_{uuid4().hex}"
        base = f"postgresql://{self.user}:{quote(self.password, safe='')}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{base}/{name}"


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    return processes


@contextmanager
def pgbouncer(postgres, url):
    """The URL by way of two pooled connections, handed round after each transaction."""
    port, binary = free_port(), program("pgbouncer", "Debian's pgbouncer")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{postgres.user}" "{postgres.password}"')
        (folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_file = users\n"
            "auth_type = scram-sha-256\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        owner, pooled = postgres.owner, url.replace(f":{postgres.port}/", f":{port}/")
        process = subprocess.Popen([binary, "--quiet", "pool.ini"], cwd=folder, user=owner)
        try:
            eventually(lambda: not psycopg.connect(pooled).close(), psycopg.OperationalError)
            yield pooled
        finally:
            process.kill()
            process.wait()


class Redis:
    def __init__(self, *options, password=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, password=password, retry=None)
        self._command = [program("redis-server", "Debian's redis-server"), "--save", "", *options]
        self.start()

    def start(self):
        command = [*self._command, "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self.client.ping, tolerate=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Process:
    """One `handful` command, with its output in a file."""

    def __init__(self, command, environment, folder):
        self._log = folder / f"{uuid4().hex}.log"
        path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | path | environment, cwd=folder, stdout=log, stderr=log
            )
        self.url = f"http://127.0.0.1:{environment.get('HANDFUL_PORT', 0)}"
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE_SECONDS, trust_env=False)

    @property
    def log(self):
        return self._log.read_text()

    def says(self, words):
        def found():
            alive = self.process.poll() is None
            if words in self.log:
                return True
            assert alive, self.log
            return False

        eventually(found)
        return self

    def send(self, number):
        self.process.send_signal(number)

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def children(self):
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return [child for thread in threads for child in (thread / "children").read_text().split()]

    def stop(self, number=signal.SIGKILL):
        """Returns the exit status."""
        self.send(number)
        return self.process.wait(PATIENCE_SECONDS)
