"""Deliver job ids through Celery. The job itself is a row, so a lost message loses nothing."""

import logging
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from celery import Celery, signals
from redis import ConnectionPool

from handful.service.jobs.worker import Worker
from handful.service.platform.errors import UnavailableError

Deliver = Callable[[str], None]
"""Tells a worker of a job's id, once its row is committed. It never waits and never fails."""

logger = logging.getLogger(__name__)

TASK, QUEUE = "handful.run_job", "handful:jobs"
MAX_UNSENT = 1_000


def celery_app(redis_url: str) -> Celery:
    # Celery would let these, meant for some other program, override what it is told.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    # It would also take the URL's options as strings, and not verify the server unless told to.
    options, url = ConnectionPool.from_url(redis_url).connection_kwargs, urlsplit(redis_url)
    tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
    tls |= {name: value for name, value in options.items() if name.startswith("ssl_")}
    broker = f"redis://{url.netloc}/{options.get('db', 0)}"
    app = Celery("handful", broker=broker, set_as_current=False)
    app.conf.update(
        broker_use_ssl=tls if url.scheme == "rediss" else False,
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # A busy worker takes no further message, which leaves it to an idle one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5},
    )
    return app


class Sender:
    """Sends from a thread of its own, so that no request waits for Redis."""

    def __init__(self, redis_url: str) -> None:
        self._app = celery_app(redis_url)
        self._unsent: queue.Queue[str] = queue.Queue(MAX_UNSENT)
        threading.Thread(target=self._send, name="sender", daemon=True).start()

    def __call__(self, job_id: str) -> None:
        with suppress(queue.Full):
            self._unsent.put_nowait(job_id)

    def _send(self) -> None:
        while True:
            job_id = self._unsent.get()
            try:
                self._app.send_task(TASK, args=[job_id], retry=False)
            except Exception as error:  # Kombu lets some of the Redis client's errors through.
                about = {"job": job_id, "cause": type(error).__name__}
                logger.warning("job not delivered; a worker's sweep will find it", extra=about)


def consume(redis_url: str, worker: Worker) -> None:
    """Tell `worker` of each delivered job, until SIGTERM or SIGINT."""
    app = celery_app(redis_url)

    @app.task(name=TASK)
    def run_job(job_id: str) -> None:
        logger.debug("job delivered", extra={"job": job_id})
        with suppress(UnavailableError):
            worker.work()

    def stop(**_: Any) -> None:
        worker.stop()

    signals.worker_shutting_down.connect(stop, weak=False)
    # A receiver here keeps Celery from replacing our log handlers.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Threads, since CUDA does not survive the default pool's fork.
    app.Worker(
        pool="threads",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
