"""Versions ready to predict with: from memory, else Redis, else the database."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache
from sqlalchemy import select

from handful.core.encoder import Encoder
from handful.core.fitted import Fitted
from handful.core.methods import METHODS
from handful.core.methods.base import Method
from handful.core.model import Model
from handful.service.directory import Directory
from handful.service.errors import NotFoundError, NotReadyError, UnavailableError
from handful.service.models import Models
from handful.service.requests import Options
from handful.service.shared import Shared
from handful.service.storage.classifiers import Target
from handful.service.storage.database import Database
from handful.service.storage.tables import Version


@dataclass(frozen=True, eq=False)
class Loaded:
    version: int
    options: Options
    model: Model
    method: Method
    fitted: Fitted
    encoder: Encoder

    @property
    def size(self) -> int:
        """The bytes that it does not share with its model."""
        shared = self.model.encoder(self.method.name).weights
        tensors = {**self.encoder.weights, **self.fitted.weights}
        return sum(x.nbytes for name, x in tensors.items() if shared.get(name) is not x)


class LoadedVersions:
    def __init__(
        self, database: Database, directory: Directory, shared: Shared, models: Models, budget: int
    ) -> None:
        self._database, self._directory = database, directory
        self._shared, self._models = shared, models
        self._cache: LRUCache[tuple[str, int], Loaded] = LRUCache(budget, lambda x: x.size)
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        return self._cache.currsize

    def get(self, target: Target, version: int | None) -> Loaded:
        """The given version, or the one that serves."""
        while True:
            serving = self._directory.classifiers.get((target.tenant, target.name))
            if serving is None:
                raise target.missing()
            if serving.version is None:
                raise NotReadyError(
                    f"{target.name!r} has no version yet. GET /v1/classifiers/{target.name} shows "
                    "whether it is still adapting or has failed."
                )
            if version is not None and version not in serving.kept:
                raise NotFoundError(
                    f"version: there is no version {version}. "
                    f"GET /v1/classifiers/{target.name}/versions lists them."
                )
            if loaded := self._get(serving.classifier_id, version or serving.version):
                return loaded
            # Pruned or deleted since we last heard, so catch up and look again.
            self._directory.poll()
            if self._directory.classifiers.get((target.tenant, target.name)) == serving:
                raise UnavailableError("The database has lost a version. Restart this replica.")

    def _get(self, classifier_id: str, number: int) -> Loaded | None:
        with self._lock:
            loaded = self._cache.get((classifier_id, number))
        if loaded is None and (loaded := self._load(classifier_id, number)):
            with self._lock:
                if loaded.size <= self._cache.maxsize:
                    self._cache[classifier_id, number] = loaded
        return loaded

    def _load(self, classifier_id: str, number: int) -> Loaded | None:
        cached = self._shared.weights(classifier_id, number)
        with self._database.read() as session:
            if (version := session.get(Version, (classifier_id, number))) is None:
                return None
            stored = select(Version.weights).filter_by(classifier_id=classifier_id, number=number)
            weights = cached or session.execute(stored).scalar_one()
        if cached is None:
            self._shared.keep_weights(classifier_id, number, weights)
        model = self._models.by_hash(version.checkpoint)
        fitted = Fitted.from_bytes(weights, model.device)
        method = METHODS[fitted.method]
        encoder = method.encoder(model, fitted.weights)
        return Loaded(number, Options(**version.options), model, method, fitted, encoder)
