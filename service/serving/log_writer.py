"""Log predictions behind their replies, so that none waits for the database."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from random import random

from handful.core.classifier.answers import Prediction
from handful.core.trust.drift import sketch
from handful.service.domain.log import new_ids
from handful.service.domain.options import LogSetting
from handful.service.errors import UnavailableError
from handful.service.ops.metrics import Metrics
from handful.service.serving.predictor import Encoded
from handful.service.storage import log
from handful.service.storage.database import Database
from handful.service.storage.log import Entry
from handful.service.storage.tables import now

logger = logging.getLogger(__name__)

WRITE_SECONDS, WRITTEN_AT_ONCE = 0.25, 5_000
# What one tenant may have waiting, in characters, of which an entry without its text takes these.
MOST_WAITING, ENTRY_SIZE = 16_000_000, 600


class LogWriter:
    """Call `close`, which writes what is waiting."""

    def __init__(self, database: Database, metrics: Metrics) -> None:
        self._database, self._outcomes = database, metrics.logged
        self._waiting: list[tuple[str, Entry]] = []
        self._sizes = Counter[str]()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)
        self._thread.start()

    def logging(
        self,
        tenant: str,
        classifier_id: str,
        setting: LogSetting,
        input_ids: Sequence[str | None],
        encoded: Encoded,
        predictions: Iterable[Prediction],
    ) -> Iterator[tuple[Prediction, str | None]]:
        """Each prediction, with its id if it is logged."""
        ids, sketches = new_ids(len(encoded.texts), now()), sketch(encoded.outputs.features)
        for row, found in enumerate(predictions):
            if random() >= setting.share:
                yield found, None
                continue
            text = encoded.texts[row][0]
            entry = Entry(
                classifier_id,
                ids[row],
                encoded.loaded.version,
                found.label,
                log.labels_column(found.labels),
                found.confidence,
                _doubt(found),
                found.abstain,
                sketches[row].tobytes(),
                input_ids[row] if input_ids else None,
                _storable(text.text) if setting.texts else None,
                _storable(text.text_pair) if setting.texts else None,
            )
            yield found, entry.id if self._add(tenant, entry) else None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _add(self, tenant: str, entry: Entry) -> bool:
        with self._lock:
            if fits := self._sizes[tenant] + _size(entry) <= MOST_WAITING:
                self._sizes[tenant] += _size(entry)
                self._waiting.append((tenant, entry))
        if not fits:
            self._outcomes.labels("dropped").inc()
        return fits

    def _run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(WRITE_SECONDS)
            while self._waiting and self._write() == WRITTEN_AT_ONCE:
                pass

    def _write(self) -> int:
        """How many have stopped waiting. Through an outage they wait on."""
        batch, outcome = self._waiting[:WRITTEN_AT_ONCE], "written"
        try:
            with self._database.write() as session:
                log.write(session, [entry for _, entry in batch])
        except UnavailableError:
            return 0
        except Exception:
            logger.exception("logged predictions could not be written")
            outcome = "dropped"
        self._outcomes.labels(outcome).inc(len(batch))
        with self._lock:
            del self._waiting[: len(batch)]
            for tenant, entry in batch:
                self._sizes[tenant] -= _size(entry)
        return len(batch)


def _storable(text: str | None) -> str | None:
    return text and text.replace("\0", "\ufffd")  # PostgreSQL refuses it.


def _size(entry: Entry) -> int:
    return ENTRY_SIZE + len(entry.text or "") + len(entry.text_pair or "")


def _doubt(found: Prediction) -> float:
    """From 0 to 1. It reads only the scores that the caller asked for."""
    if found.labels is None:
        return 1 - found.confidence
    return 1 - min(abs(2 * x - 1) for x in found.scores.values())
