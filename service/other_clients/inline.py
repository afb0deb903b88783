"""Classifiers made from a request's own examples: kept in memory for a while, and never stored."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import anyio
from anyio import to_thread

from handful.core.data.examples import Tagged, canonical_key
from handful.core.options import DEFAULT_MODEL, Options, plan_for
from handful.service.examples import LabelledExample, check_examples, check_totals
from handful.service.models import Models, tokenise
from handful.service.platform.cache import Cache, tenant_owner
from handful.service.platform.quotas import in_thread, tenant_limiters
from handful.service.platform.settings import Settings
from handful.service.serving import LoadedVersion


class Inline:
    def __init__(self, models: Models, cache: Cache, settings: Settings) -> None:
        self._models, self._cache, self._settings = models, cache, settings
        self._one_at_a_time = anyio.CapacityLimiter(1)
        self._limiters = tenant_limiters(1)

    async def classifier(self, tenant: str, examples: Sequence[LabelledExample]) -> LoadedVersion:
        """By prototypes, since the caller is waiting for predictions."""
        key = await in_thread(self._key, examples)
        if warm := self._warm(tenant, key):
            return warm
        async with self._limiters[tenant]:  # Only one of each tenant's is in the shared queue.
            return await to_thread.run_sync(
                self._make, tenant, key, examples, limiter=self._one_at_a_time
            )

    def _key(self, examples: Sequence[LabelledExample]) -> bytes:
        check_examples(examples, Options(), self._settings)
        check_totals(len(examples), len({x.labels for x in examples}), self._settings)
        keys = sorted(canonical_key(Tagged(x.text, x.labels)) for x in examples)
        return hashlib.sha256(b"".join(keys)).digest()

    def _warm(self, tenant: str, key: bytes) -> LoadedVersion | None:
        loaded: LoadedVersion | None = self._cache.get(tenant_owner(tenant), key)
        return loaded

    def _make(self, tenant: str, key: bytes, examples: Sequence[LabelledExample]) -> LoadedVersion:
        if warm := self._warm(tenant, key):
            return warm
        model, options = (
            self._models.named(DEFAULT_MODEL).model,
            Options(method="prototype"),
        )
        tokenise("examples", examples, model, options, self._settings.max_predict_tokens)
        given = [Tagged(x.text, x.labels) for x in examples]
        plan = replace(plan_for(model, options, {}), hierarchy=False)  # Cohere's labels are flat.
        built = self._models.build(model, plan, given, {}, lambda _: None)
        loaded = LoadedVersion.of(self._models, model, built.classifier, options, version=0)
        self._cache.put(tenant_owner(tenant), key, loaded)
        return loaded
