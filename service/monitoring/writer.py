"""Log predictions behind their replies, so that none waits for the database."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from random import random

from handful.core.classifier.answers import Prediction
from handful.core.trust.drift import sketch
from handful.service.classifiers import LogSetting
from handful.service.monitoring import log
from handful.service.monitoring.entries import Entry, new_ids
from handful.service.monitoring.tables import packed
from handful.service.platform.database.bulk import STEP_ROWS, in_steps
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import UnavailableError
from handful.service.platform.metrics import Metrics
from handful.service.serving import Encoded

logger = logging.getLogger(__name__)

WRITE_SECONDS = 0.25
# What one tenant may have waiting, in characters, of which an entry without its text takes these.
MOST_WAITING, ENTRY_SIZE = 16_000_000, 600


class LogWriter:
    """Call `close`, which writes what is waiting."""

    def __init__(self, database: Database, metrics: Metrics) -> None:
        self._database, self._outcomes = database, metrics.logged
        self._waiting: list[tuple[str, Entry]] = []
        self._sizes = Counter[str]()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._writing = threading.Lock()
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
        label_ids = encoded.loaded.label_ids
        for row, found in enumerate(predictions):
            if random() >= setting.share:
                yield found, None
                continue
            text = encoded.texts[row][0]
            entry = Entry(
                classifier_id,
                ids[row],
                encoded.loaded.version,
                label_ids[found.label],
                None if found.labels is None else packed(label_ids[x] for x in found.labels),
                found.confidence,
                _doubt(found),
                found.abstain,
                sketches[row].tobytes(),
                input_ids[row],
                _storable(text.text) if setting.texts else None,
                _storable(text.text_pair) if setting.texts else None,
            )
            yield found, entry.id if self._add(tenant, entry) else None

    def withdraw(self, erased: Callable[[Entry], bool]) -> int:
        """Take back the waiting entries that are `erased`, and count them.

        It waits for a write that is under way, so each entry is either counted or in the database.
        """
        with self._writing:
            ids = {entry.id for _, entry in self._waiting[:] if erased(entry)}
            self._remove(ids)
        self._outcomes.labels("written").inc(len(ids))  # Nothing was lost.
        return len(ids)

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
            while self._waiting:
                with self._writing:
                    if not self._write():
                        break

    def _write(self) -> bool:
        """Whether more are due at once. Through an outage they wait on."""
        steps = in_steps([entry for _, entry in self._waiting[: STEP_ROWS + 1]], _size)
        if not (batch := next(steps, [])):
            return False
        outcome = "written"
        try:
            with self._database.write() as session:
                log.write(session, batch)
        except UnavailableError:
            return False
        except Exception:
            logger.exception("logged predictions could not be written")
            outcome = "dropped"
        self._outcomes.labels(outcome).inc(len(batch))
        self._remove({entry.id for entry in batch})
        return next(steps, None) is not None

    def _remove(self, ids: Collection[str]) -> None:
        with self._lock:
            for tenant, entry in self._waiting:
                self._sizes[tenant] -= _size(entry) if entry.id in ids else 0
            self._waiting = [x for x in self._waiting if x[1].id not in ids]


def _storable(text: str | None) -> str | None:
    return text and text.replace("\0", "\ufffd")  # PostgreSQL refuses it.


def _size(entry: Entry) -> int:
    return ENTRY_SIZE + len(entry.text or "") + len(entry.text_pair or "")


def _doubt(found: Prediction) -> float:
    """From 0 to 1. It reads only the scores that the caller asked for."""
    if found.labels is None:
        return 1 - found.confidence
    return 1 - min(abs(2 * x - 1) for x in found.scores.values())
