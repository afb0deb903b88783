"""The two long-running processes: `handful serve` and `handful worker`."""

import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
import threading
from contextlib import closing
from functools import partial
from ipaddress import ip_address
from types import FrameType
from typing import Any

import uvicorn
from prometheus_client import start_http_server

from handful.core.devices import use_threads
from handful.service.access import any_key
from handful.service.app import create_app
from handful.service.jobs import consume
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import SetupError
from handful.service.platform.http.connections import TimedProtocol
from handful.service.platform.logs import configure_logs
from handful.service.platform.metrics import Metrics
from handful.service.platform.settings import Settings
from handful.service.startup import open_database
from handful.service.wiring import Service, open_service, open_worker

logger = logging.getLogger(__name__)

# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.
MALLOC_OPTIONS = {-1: 128 * 2**20, -3: 32 * 2**20}
# Every torch operation gives up the interpreter's lock. Beside a thread that is parsing a file,
# a prediction would wait Python's usual 5 ms to get it back each time.
SWITCH_SECONDS = 0.0002
# A full collection holds that lock for 100 ms beside a large file or build, so make them rarer.
COLLECTION_THRESHOLDS = 700, 10, 100


class DrainingServer(uvicorn.Server):
    """On a signal: fail readiness, give the balancer time to notice, finish what is in hand."""

    def __init__(self, service: Service) -> None:
        protocol: Any = partial(TimedProtocol, patience=service.settings.body_timeout_seconds)
        config = uvicorn.Config(
            create_app(service),
            http=protocol,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # Nothing reads a caller's address or scheme.
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=service.settings.shutdown_seconds,
        )
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._service.draining.is_set():  # A second Ctrl-C means now.
            self.should_exit, self.force_exit = True, sig == signal.SIGINT
            return
        self._service.draining.set()
        timer = threading.Timer(self._service.settings.drain_seconds, self._stop_listening)
        timer.daemon = True
        timer.start()

    def _stop_listening(self) -> None:
        logger.info("finishing the requests in hand, then stopping")
        self.should_exit = True


def serve(settings: Settings) -> None:
    _reuse_memory()
    configure_logs(settings)
    with (
        open_database(settings) as database,
        closing(_bind(settings, database)) as listener,
        open_service(settings, database) as service,
    ):
        gc.freeze()  # Or every full collection would walk all of torch, and stall a prediction.
        gc.set_threshold(*COLLECTION_THRESHOLDS)
        use_threads(1)  # This thread is the event loop, whose arithmetic is small.
        sys.setswitchinterval(SWITCH_SECONDS)
        server = DrainingServer(service)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        listener.listen(server.config.backlog)
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        about = {"device": str(service.models.device), "database": database.location}
        logger.info("serving on %s", url, extra=about)
        if settings.redis_url:
            logger.info("jobs are left to `handful worker`")
        server.run([listener])


def work(settings: Settings) -> None:
    if settings.redis_url is None:
        raise SetupError(
            "`handful worker` needs HANDFUL_REDIS_URL, and the server's HANDFUL_DATABASE_URL. "
            "Without Redis, `handful serve` runs its own jobs."
        )
    configure_logs(settings)
    _reuse_memory()
    metrics = Metrics()
    with open_database(settings) as database, open_worker(settings, database, metrics) as worker:
        if settings.worker_metrics_port:
            start_http_server(settings.worker_metrics_port, settings.host, metrics.registry)
        logger.info("worker ready", extra={"database": database.location})
        consume(settings.redis_url.get_secret_value(), worker)


def _reuse_memory() -> None:
    """glibc would give each tensor's memory back to the system, and fault it in for the next."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def _bind(settings: Settings, database: Database) -> socket.socket:
    """Take the port before loading the model, so that a mistake is reported at once."""
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda x: x[0] != socket.AF_INET)
        with database.read() as session:
            if not (any_key(session) or settings.no_auth or ip_address(address[0]).is_loopback):
                raise SetupError(
                    f"There are no keys yet, so anyone who can reach {place} could use this "
                    "server. Run `handful keys create --tenant default --scope admin` first, or "
                    "pass --no-auth."
                )
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # On Windows the option would let another process take the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {place}: {error.strerror}. Choose another --host or --port."
        ) from error
    return listener
