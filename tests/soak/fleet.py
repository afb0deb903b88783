"""The processes of one deployment, and the faults that each can be given."""

import json
import multiprocessing
import os
import resource
import signal
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import httpx

from handful.service import processes
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from tests.receivers import SECRET, SECRET_ENV, Receiver
from tests.servers import PATIENCE_SECONDS, Postgres, Redis, eventually, free_port

# Importing torch is most of a start, so it is done once, and each process is forked from there.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__])

# A short lease, so that a pause outlasts it. No limit may turn a run of kills into a refusal.
SETTINGS = {"lease_seconds": 2, "max_attempts": 1000, "max_stored_batches": 10_000}


def _run(main, settings, log):
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.environ[SECRET_ENV] = SECRET
    # The list is global, and ours would have the parser's fork server import torch at each start.
    FORKS.set_forkserver_preload(["handful.service.uploads"])
    main(Settings(**settings, threads=1, job_niceness=0, device="cpu"))


class Member:
    """A replica or a worker, which keeps its port and its log when it is started again."""

    def __init__(self, main, settings, log):
        port = free_port()
        ports, self._probe = {"port": port}, "/readyz"
        if main is processes.work:
            ports, self._probe = {"worker_metrics_port": port}, "/metrics"
        self._arguments, self._log = (main, settings | ports, log), log
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
        self.start()

    def start(self):
        self._process = FORKS.Process(target=_run, args=self._arguments)
        self._process.start()

    def stop(self, number=signal.SIGKILL):
        if self._process.is_alive():
            os.kill(self._process.pid, number)
        self._process.join(PATIENCE_SECONDS)
        assert not self._process.is_alive(), f"{self._log.stem} does not stop."

    def is_ready(self):
        assert self._process.is_alive(), f"{self._log.stem} has ended by itself."
        try:
            return self.client.get(self._probe).status_code == 200
        except httpx.TransportError:
            return False

    def errors(self):
        """What Handful's own code has logged as an error."""
        for line in self._log.read_text().splitlines():
            if '"level": "error", "logger": "handful' in line:
                yield f"{self._log.stem}: {json.loads(line)['message']}"

    def killed(self, number=signal.SIGKILL):
        return _between(lambda: self.stop(number), self.start)

    def restarted(self):
        return self.killed(signal.SIGTERM)

    def paused(self):
        return _paused(self._process.pid)

    def unable_to_write(self):
        limit = partial(resource.prlimit, self._process.pid, resource.RLIMIT_FSIZE)
        soft, hard = limit()
        return _between(lambda: limit((0, hard)), lambda: limit((soft, hard)))


def _paused(pid):
    return _between(lambda: os.kill(pid, signal.SIGSTOP), lambda: os.kill(pid, signal.SIGCONT))


@contextmanager
def _between(begin, end=lambda: None):
    begin()
    try:
        yield
    finally:
        end()


class Fleet(ExitStack):
    """`faults` maps a part's name and a fault's to a context in which that fault lasts."""

    def __init__(self, folder, checkpoint):
        super().__init__()
        folder.mkdir()
        self._folder, self._members = folder, []
        self._settings = SETTINGS | {"data_dir": folder, "models": {"default": checkpoint}}
        self.clients, self.receiver = [], self.enter_context(Receiver())
        self._settings["webhooks"] = [self.receiver.spec(timeout_seconds=1)]
        self.faults = {
            "receiver": {
                "refusal": partial(self._answering, lambda: (500, {})),
                "delay": partial(self._answering, lambda: time.sleep(2) or (504, {})),
            }
        }

    def _answering(self, answer):
        answers = partial(setattr, self.receiver, "answer")
        return _between(partial(answers, answer), partial(answers, self.receiver.answer))

    def database(self):
        return closing(Database(Settings(**self._settings | {"webhooks": []})))

    def embedded(self):
        server = self._add("server", processes.serve)
        self.faults["server"]["failing disk"] = server.unable_to_write

    def scaled(self):
        postgres = Postgres()
        self.callback(postgres.remove)
        redis = Redis()
        self.callback(redis.stop)
        self._settings |= {"database_url": postgres.new_database(), "redis_url": redis.url}
        self.faults["PostgreSQL"] = {
            "kill": lambda: _between(postgres.kill, postgres.start),
            "restart": lambda: _between(postgres.stop, postgres.start),
            "pause": postgres.paused,
        }
        self.faults["Redis"] = {
            "kill": lambda: _between(redis.stop, redis.start),
            "flush": lambda: _between(redis.client.flushall),
            "pause": lambda: _paused(redis.process.pid),
        }
        for number in (1, 2):
            self._add(f"replica {number}", processes.serve)
            self._add(f"worker {number}", processes.work)

    def _add(self, name, main):
        member = Member(main, self._settings, self._folder / f"{name}.log")
        self.callback(member.stop)
        self._members.append(member)
        if main is processes.serve:
            self.clients.append(member.client)
        self.faults[name] = {
            "kill": member.killed,
            "restart": member.restarted,
            "pause": member.paused,
        }
        return member

    def await_readiness(self):
        for member in self._members:
            eventually(member.is_ready)

    def errors(self):
        return [error for member in self._members for error in member.errors()]
