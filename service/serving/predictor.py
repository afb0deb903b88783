"""The steps that predictions share: be admitted, find the version, and encode the texts."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from torch import Tensor

from handful.core.checks import check_fields
from handful.core.classifier.answers import Outputs
from handful.core.data.tokens import MIN_TOKENS, Text, Tokens
from handful.core.options import DEFAULT_MODEL
from handful.service.classifiers import ServingRecord, Target, find_serving, no_version, not_ready
from handful.service.models import Models, tokenise
from handful.service.platform import limits
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.mirror import Mirror, MirroredTable
from handful.service.platform.errors import CallerGoneError, UnavailableError, naming
from handful.service.platform.limits import HasText
from handful.service.platform.metrics import Metrics
from handful.service.platform.quotas import in_thread
from handful.service.platform.settings import Settings
from handful.service.serving.admission import SMALL_CHARACTERS, SMALL_INPUTS, PredictionAdmission
from handful.service.serving.batcher import Batcher, Work
from handful.service.serving.rounds import Rounds
from handful.service.serving.tokenised import Tokenised
from handful.service.serving.versions import LoadedVersion, LoadedVersions

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Abandoned = Callable[[], Awaitable[bool]]

WATCH_SECONDS = 0.5
PROBE_SECONDS = 2
LONE_CALLS = 16


@dataclass(frozen=True, eq=False)
class Encoded:
    """A call's inputs, as one classifier's encoder sees them."""

    loaded: LoadedVersion
    texts: Sequence[tuple[Text, Tokens]]
    outputs: Outputs


class Predictor:
    """Only the event loop may use `admitted`."""

    def __init__(
        self,
        mirror: Mirror,
        versions: LoadedVersions,
        models: Models,
        batcher: Batcher,
        settings: Settings,
        metrics: Metrics,
    ) -> None:
        self._mirror, self._classifiers = mirror, MirroredTable(mirror, find_serving)
        self._versions, self._models, self._batcher = versions, models, batcher
        self._settings, self._metrics = settings, metrics
        self._probed_at = -float("inf")
        self._admission = PredictionAdmission(
            settings.max_queued_predictions, batcher.quiet_tenants
        )

    @property
    def waiting(self) -> int:
        return self._admission.taken

    def admitted(self, tenant: str, inputs: Sequence[HasText]) -> AbstractAsyncContextManager[None]:
        """Counts the call against the quota of those that need the batcher."""
        return self._admission.holding(tenant, inputs)

    async def find(
        self, target: Target, version: int | None
    ) -> tuple[ServingRecord, LoadedVersion]:
        """The given version, or the one that serves."""
        serving = self._classifiers.warm((target.tenant, target.name))
        if (
            serving
            and (number := version or serving.version)
            and number in serving.rules
            and (loaded := self._versions.warm(serving.classifier_id, number))
        ):
            return serving, loaded
        return await in_thread(self._load, target, version)

    async def encode(
        self,
        tenant: str,
        field: str,
        inputs: Sequence[HasText],
        loaded: LoadedVersion,
        abandoned: Abandoned,
        *,
        spans: bool = False,
    ) -> Encoded:
        each = self.encode_each(tenant, field, inputs, {None: loaded}, abandoned, spans=spans)
        return (await each)[0]

    async def encode_each(
        self,
        tenant: str,
        field: str,
        inputs: Sequence[HasText],
        versions: Mapping[str, LoadedVersion] | Mapping[None, LoadedVersion],
        abandoned: Abandoned,
        *,
        spans: bool = False,
    ) -> list[Encoded]:
        """For each version, under the name by which a refusal is to call its classifier. With
        `spans`, the texts' passages can be shown."""

        def checked() -> list[list[Tokens]]:
            limits.check_texts(field, inputs, self._settings)
            budget, tokenised, found = self._settings.max_predict_tokens, Tokenised(), []
            # Each classifier takes its own fields from a record that has them all.
            kinds = {k: y for x in versions.values() for k, y in (x.options.fields or {}).items()}

            def read(x: LoadedVersion) -> list[Tokens]:
                own = x.options.fields and kinds | x.options.fields
                check_fields(field, (y.text for y in inputs), own)
                return tokenise(
                    field, inputs, x.model, x.options, budget, x.classifier, spans=spans
                )

            for name, loaded in versions.items():
                with naming(name):
                    found.append(tokenised.of(loaded, read))
            return found

        rounds = Rounds([*versions.values()], await in_thread_unless_small(checked, inputs))
        for work in rounds:
            if len(work) == 1 and (own := await self._if_alone(work[0], tenant)):
                parts = [own]
            else:
                parts = await self._batched(work, tenant, versions, abandoned)
            await in_thread_unless_small(partial(rounds.add, parts), inputs if rounds.split else ())
        texts, found = [Text(x.text, x.text_pair) for x in inputs], []
        for loaded, tokens, outputs in rounds.results():
            self._metrics.predictions.labels(loaded.classifier.method).inc(len(inputs))
            found.append(Encoded(loaded, list(zip(texts, tokens, strict=True)), outputs))
        return found

    async def _if_alone(self, work: Work, tenant: str) -> Outputs | None:
        """While calls come one at a time, the event loop has nothing better to do than encode."""
        if self._admission.lone_calls < LONE_CALLS:
            return None
        await asyncio.sleep(0)  # So that any requests which came with this one are admitted.
        return self._batcher.run_here(work, tenant) if self._admission.lone_calls else None

    async def _batched(
        self, work: Sequence[Work], tenant: str, names: Iterable[str | None], abandoned: Abandoned
    ) -> list[Outputs]:
        futures, parts = self._batcher.submit_each(work, tenant), []
        try:
            for name, future in zip(names, futures, strict=True):
                with naming(name):
                    parts.append(await _result(future, abandoned))
        finally:
            for future in futures:
                future.cancel()
        return parts

    async def base_features(self, tenant: str, encoded: Encoded, abandoned: Abandoned) -> Tensor:
        """The same texts' features from before adaptation, as stored embeddings are. A text that
        was answered from its passages is stood for by the weightiest."""
        base, shown = self._models.base(encoded.loaded.model), encoded.outputs.passages
        if encoded.loaded.encoder is base and not shown:
            return encoded.outputs.features
        texts = [
            tokens.passages[int(own.weights.argmax())] if own and own.decisive else tokens
            for (_, tokens), own in zip_longest(encoded.texts, shown)
        ]
        return (await _result(self._batcher.submit(base, texts, None, tenant), abandoned)).features

    def works(self) -> bool:
        """Whether the default model turns a text into numbers.

        Anyone may ask, so a success stands for a few seconds.
        """
        if time.monotonic() > self._probed_at + PROBE_SECONDS:
            model = self._models.named(DEFAULT_MODEL).model
            texts = model.backbone.tokenizer([Text("ready")], MIN_TOKENS)
            try:
                features = self._batcher.submit(self._models.base(model), texts).result().features
            except Exception:  # ONNX Runtime's errors share no narrower base.
                logger.exception("the model cannot encode")
                return False
            if not features.isfinite().all():
                return False
            self._probed_at = time.monotonic()
        return True

    def _load(self, target: Target, version: int | None) -> tuple[ServingRecord, LoadedVersion]:
        while True:
            serving = self._classifiers.get((target.tenant, target.name))
            if serving is None:
                raise target.missing()
            if serving.version is None:
                raise not_ready(target.name)
            if version is not None and version not in serving.rules:
                raise no_version(target.name, version)
            if loaded := self._versions.get(serving.classifier_id, version or serving.version):
                return serving, loaded
            # Pruned or deleted since we last heard, so catch up and look again.
            self._mirror.poll()
            if self._classifiers.get((target.tenant, target.name)) == serving:
                raise UnavailableError(ErrorCode.version_lost())


async def _result(submitted: Future[Outputs], abandoned: Abandoned) -> Outputs:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(woken.set)

    if not submitted.done():  # Or it was in one batch with another classifier of the same call.
        submitted.add_done_callback(wake)
    try:
        while not submitted.done():
            timer = loop.call_later(WATCH_SECONDS, woken.set)
            await woken.wait()
            timer.cancel()
            woken.clear()
            if not submitted.done() and await abandoned():
                raise CallerGoneError
        return submitted.result()
    finally:
        submitted.cancel()


async def in_thread_unless_small(work: Callable[[], Result], inputs: Sequence[HasText]) -> Result:
    """Work whose cost grows with the inputs: at once if they are small, else in a thread."""
    sizes = (len(x.text) + len(x.text_pair or "") for x in inputs)
    small = len(inputs) <= SMALL_INPUTS and sum(sizes) <= SMALL_CHARACTERS
    # Admission already bounds these threads, so it need not queue for a shared one.
    return work() if small else await to_thread.run_sync(work, limiter=CapacityLimiter(1))
