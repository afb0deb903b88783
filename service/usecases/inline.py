"""Classifiers made from a request's own examples: kept in memory for a while, and never stored."""

import hashlib
from collections.abc import Sequence

import anyio
from anyio import to_thread

from handful.core.data.examples import Tagged, canonical_key
from handful.core.options import DEFAULT_MODEL, Options, plan_for
from handful.service.domain import limits
from handful.service.domain.commands import NewExample
from handful.service.ops.settings import Settings
from handful.service.serving.cache import Cache
from handful.service.serving.fairness import in_thread, turns
from handful.service.serving.models import Models
from handful.service.serving.tokenising import tokenise
from handful.service.serving.versions import LoadedVersion


class Inline:
    def __init__(self, models: Models, cache: Cache, settings: Settings) -> None:
        self._models, self._cache, self._settings = models, cache, settings
        self._one_at_a_time = anyio.CapacityLimiter(1)
        self._next_of = turns(1)

    async def classifier(self, tenant: str, examples: Sequence[NewExample]) -> LoadedVersion:
        """By prototypes, since the caller is waiting for predictions."""
        key = await in_thread(self._key, tenant, examples)
        if warm := self._warm(key):
            return warm
        async with self._next_of[tenant]:  # Only one of each tenant's is in the shared queue.
            return await to_thread.run_sync(self._make, key, examples, limiter=self._one_at_a_time)

    def _key(self, tenant: str, examples: Sequence[NewExample]) -> bytes:
        limits.check_examples(examples, Options(), self._settings)
        limits.check_totals(len(examples), len({x.labels for x in examples}), self._settings)
        keys = sorted(canonical_key(Tagged(x.text, x.labels)) for x in examples)
        return hashlib.sha256(b"".join(keys) + b"/" + tenant.encode()).digest()

    def _warm(self, key: bytes) -> LoadedVersion | None:
        loaded: LoadedVersion | None = self._cache.get("inline", key)
        return loaded

    def _make(self, key: bytes, examples: Sequence[NewExample]) -> LoadedVersion:
        if warm := self._warm(key):
            return warm
        model, options = (
            self._models.named(DEFAULT_MODEL).model,
            Options(method="prototype", name_symbols=True),
        )
        tokenise("examples", examples, model, options, self._settings.max_predict_tokens)
        given = [Tagged(x.text, x.labels) for x in examples]
        built = self._models.build(model, plan_for(model, options, {}), given, {}, lambda _: None)
        loaded = LoadedVersion.of(self._models, model, built.classifier, options, version=0)
        self._cache.put("inline", key, loaded)
        return loaded
