"""Predict with a stored classifier."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import repeat, starmap

from handful.core.classifier.answers import Prediction, Rules
from handful.core.data.paths import parents_of
from handful.core.errors import InputError
from handful.service.classifiers import ServingRecord, Target
from handful.service.monitoring import LogWriter
from handful.service.platform import limits
from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import naming
from handful.service.platform.quotas import in_thread
from handful.service.platform.settings import Settings
from handful.service.predictions.explanations import Explainer
from handful.service.predictions.schemas import Asking, Explained, Predict, PredictSeveral, Similar
from handful.service.serving import Abandoned, Encoded, LoadedVersion, Predictor, each_answer
from handful.service.teachers import Cascade, Source

Revise = Callable[[int, Prediction], Prediction]
"""Given an input's place and the classifier's answer, the answer to give and to log."""


@dataclass(frozen=True)
class Predicting:
    predictor: Predictor
    explainer: Explainer
    log: LogWriter
    cascade: Cascade
    settings: Settings

    @asynccontextmanager
    async def predict(
        self, target: Target, asked: Predict, abandoned: Abandoned, revise: Revise | None = None
    ) -> AsyncIterator[tuple[int, Iterable[Explained]]]:
        """The version, and the predictions. They are worked out as they are read, so read them
        within the block, where the call still counts against its quota."""
        limits.check_count("inputs", len(asked.inputs), self.settings.max_inputs, "Split the call.")
        async with AsyncExitStack() as quota:
            await quota.enter_async_context(self.predictor.admitted(target.tenant, asked.inputs))
            yield await self._predict(target, asked, abandoned, revise, quota)

    async def _predict(
        self,
        target: Target,
        asked: Predict,
        abandoned: Abandoned,
        revise: Revise | None,
        quota: AsyncExitStack,
    ) -> tuple[int, Iterable[Explained]]:
        predictor, tenant = self.predictor, target.tenant
        serving, loaded = await predictor.find(target, asked.version)
        choices = _choices(target, loaded, asked.labels)
        rules = replace(serving.rules[loaded.version], choices=choices, top_k=asked.top_k)
        if not asked.inputs:
            return loaded.version, []

        encoded = await predictor.encode(
            tenant, "inputs", asked.inputs, loaded, abandoned, spans=asked.spans
        )
        # Whoever names a version or some labels wants the classifier's own answer.
        routed = asked.labels is None and bool(revise or not asked.version)
        found = await self._explained(
            tenant, serving, encoded, rules, asked, abandoned, quota if routed else None, revise
        )
        return loaded.version, found

    @asynccontextmanager
    async def predict_several(
        self, tenant: str, asked: PredictSeveral, abandoned: Abandoned
    ) -> AsyncIterator[tuple[dict[str, int], Iterable[dict[str, Explained]]]]:
        """As `predict`, by the classifiers' names. If one of them fails, nothing is logged."""
        predictor, inputs, names = self.predictor, asked.inputs, asked.classifiers
        limits.check_count("inputs", len(inputs), self.settings.max_inputs, "Split the call.")
        async with AsyncExitStack() as quota:
            await quota.enter_async_context(predictor.admitted(tenant, inputs))
            serving, loaded, columns = {}, {}, []
            for name in names:
                with naming(name):
                    target, version = Target(tenant, name), asked.versions.get(name)
                    serving[name], loaded[name] = await predictor.find(target, version)
            if inputs:
                each = await predictor.encode_each(
                    tenant, "inputs", inputs, loaded, abandoned, spans=asked.spans
                )
                for (name, own), encoded in zip(serving.items(), each, strict=True):
                    rules = replace(own.rules[encoded.loaded.version], top_k=asked.top_k)
                    with naming(name):
                        routed = None if name in asked.versions else quota
                        found = await self._explained(
                            tenant, own, encoded, rules, asked, abandoned, routed
                        )
                    columns.append(found)
            rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
            yield {name: x.version for name, x in loaded.items()}, rows

    async def _explained(
        self,
        tenant: str,
        serving: ServingRecord,
        encoded: Encoded,
        rules: Rules,
        asked: Asking,
        abandoned: Abandoned,
        quota: AsyncExitStack | None,
        revise: Revise | None = None,
    ) -> Iterable[Explained]:
        """With the call's `quota`, a teacher may be asked. The quota is given back first, so that
        waiting for a slow one holds up no other classifier."""
        predictor, loaded, input_ids = self.predictor, encoded.loaded, [x.id for x in asked.inputs]
        similar: Iterable[list[Similar] | None] = repeat(None)
        if asked.explain:
            features = await predictor.base_features(tenant, encoded, abandoned)
            similar = await in_thread(self.explainer.similar, serving, loaded.version, features)
        answers = each_answer(encoded, rules, passages=asked.passages, evidence=asked.explain)
        answers = starmap(revise, enumerate(answers)) if revise else answers
        routed: Iterable[tuple[Prediction | None, Source | None]]
        routed = repeat((None, "classifier" if serving.teacher else None))
        if serving.teacher and asked.log and quota:
            every: list[Prediction] = []
            await in_thread(every.extend, answers)
            await quota.aclose()
            answers, whose = iter(every), (tenant, serving.classifier_id, serving.teacher)
            routed = await self.cascade.answer(*whose, encoded, every, rules)
        # The log watches the classifier, so it keeps that answer and not a teacher's.
        logged: Iterable[tuple[Prediction, str | None]] = zip(answers, repeat(None))
        if serving.log and asked.log:
            logged = self.log.logging(
                tenant, serving.classifier_id, serving.log, input_ids, encoded, answers
            )
        return (
            Explained(
                **vars(given or own), id=key, input_id=input_id, similar=nearest, source=source
            )
            for (own, key), (given, source), input_id, nearest in zip(
                logged, routed, input_ids, similar, strict=False
            )
        )


def _choices(
    target: Target, loaded: LoadedVersion, labels: Sequence[str] | None
) -> list[int] | None:
    if labels is None:
        return None
    index: dict[str, list[int]] = {}
    for column, label in enumerate(loaded.classifier.labels):
        for name in (label, *(parents_of(label) if loaded.classifier.hierarchy else ())):
            index.setdefault(name, []).append(column)
    for row, label in enumerate(labels):
        if label not in index:
            raise InputError(
                ErrorCode.version_lacks_label(
                    field=f"labels[{row}]",
                    version=loaded.version,
                    label=label,
                    classifier=target.name,
                )
            )
    return sorted({column for label in labels for column in index[label]})
