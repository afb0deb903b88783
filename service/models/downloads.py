"""Download a backbone on a thread of its own, so that whoever needs it can stop waiting."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar

from handful.core.backbones.folders import fetch_files, is_present
from handful.core.specs import BackboneSpec
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import UnavailableError
from handful.service.platform.http.schemas import Download

PATIENCE_SECONDS, LOOK_SECONDS = 60.0, 0.2

Watcher = Callable[[Download | None], None]
"""Is told how far a download is, and None at its end. It may raise to stop waiting."""

_watcher: ContextVar[Watcher | None] = ContextVar("download_watcher", default=None)


class Transfer:
    def __init__(self, spec: BackboneSpec) -> None:
        self.state = Download(backbone=spec.name, done=0, total=None)
        self.future = Future[None]()
        threading.Thread(target=self._run, args=[spec], name="download", daemon=True).start()

    def _run(self, spec: BackboneSpec) -> None:
        try:
            fetch_files(spec, self._note)
        except Exception as error:
            self.future.set_exception(error)
        else:
            self.future.set_result(None)

    def _note(self, done: int, total: int | None) -> None:
        self.state = Download(backbone=self.state.backbone, done=done, total=total)


class Downloads:
    def __init__(self) -> None:
        self._lock, self._transfers = threading.Lock(), dict[BackboneSpec, Transfer]()

    def start(self, spec: BackboneSpec) -> Transfer | None:
        """None if this machine has the files. One that has failed is tried again."""
        with self._lock:
            if (transfer := self._transfers.get(spec)) and not transfer.future.done():
                return transfer
            if is_present(spec):
                return None
            transfer = self._transfers[spec] = Transfer(spec)
            return transfer

    def wait_for(self, spec: BackboneSpec) -> None:
        if (transfer := self.start(spec)) is None:
            return
        watch = _watcher.get() or giving_up_after(PATIENCE_SECONDS)
        while not wait([transfer.future], LOOK_SECONDS).done:
            watch(transfer.state)
        watch(None)
        transfer.future.result()


@contextmanager
def watching_downloads(watcher: Watcher) -> Iterator[None]:
    """For any that the block has to wait for. Without one, it waits as long as a request may."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def giving_up_after(seconds: float) -> Watcher:
    deadline = time.monotonic() + seconds

    def watch(state: Download | None) -> None:
        if state and time.monotonic() > deadline:
            raise UnavailableError(ErrorCode.model_loading(**state.params), 10)

    return watch
