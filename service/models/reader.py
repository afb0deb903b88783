"""The reader, which is downloaded and loaded when it is first wanted."""

import hashlib
import logging
import threading
import time
from concurrent.futures import Future
from functools import partial

import torch

from handful.core.errors import BackboneError, DeviceError
from handful.core.reader.reader import DEFAULT_READER, Reader
from handful.core.specs import BackboneSpec
from handful.service.models.downloads import Downloads, watching_downloads
from handful.service.platform.http.schemas import Download
from handful.service.platform.settings import Settings

logger = logging.getLogger(__name__)

RETRY_SECONDS = 60


class ReaderLoader:
    """It loads on a thread of its own, so that whoever waits for it can give up."""

    def __init__(
        self, settings: Settings, downloads: Downloads, device: torch.device, threads: int
    ) -> None:
        given = settings.reader_model or DEFAULT_READER
        self.spec = BackboneSpec(name=given) if isinstance(given, str) else given
        self.allowed = settings.reader != "off"
        self.key = hashlib.sha256(self.spec.model_dump_json().encode()).hexdigest()
        """Stands for the model in what is kept of its work."""
        self.download: Download | None = None
        """While its files are on their way."""
        self._downloads, self._device, self._threads = downloads, device, threads
        self._lock, self._retry_at = threading.Lock(), 0.0
        self._future: Future[Reader] | None = None
        if settings.reader == "preload":
            self.load().result()

    def load(self) -> Future[Reader]:
        """A failure, which is a BackboneError or a DeviceError, stands for a minute."""
        assert self.allowed
        with self._lock:
            future = self._future
            failed = future and future.done() and future.exception()
            if future is None or (failed and time.monotonic() > self._retry_at):
                future = self._future = Future()
                threading.Thread(
                    target=self._load, args=[future], name="reader", daemon=True
                ).start()
            return future

    def _load(self, future: Future[Reader]) -> None:
        try:
            with watching_downloads(partial(setattr, self, "download")):
                self._downloads.wait_for(self.spec)
            future.set_result(Reader.load(self.spec, self._device, self._threads))
        except Exception as error:
            expected = isinstance(error, BackboneError | DeviceError)
            logger.warning("the reader could not be loaded: %s", error, exc_info=not expected)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            future.set_exception(error)
