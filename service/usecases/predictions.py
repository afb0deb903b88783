"""Predict with a stored classifier."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import repeat

from handful.core.errors import InputError
from handful.service.domain import limits
from handful.service.domain.commands import Predict
from handful.service.domain.records import PredictionsRecord
from handful.service.domain.target import Target
from handful.service.ops.settings import Settings
from handful.service.serving.answering import each_answer
from handful.service.serving.explanations import Explainer
from handful.service.serving.fairness import in_thread
from handful.service.serving.log_writer import LogWriter
from handful.service.serving.predictor import Abandoned, Predictor
from handful.service.serving.versions import LoadedVersion


@dataclass(frozen=True)
class Predictions:
    predictor: Predictor
    explainer: Explainer
    log: LogWriter
    settings: Settings

    @asynccontextmanager
    async def predict(
        self, target: Target, command: Predict, abandoned: Abandoned
    ) -> AsyncIterator[PredictionsRecord]:
        """The call keeps its place within the block, which is where to read the predictions."""
        inputs = command.inputs
        limits.check_count("inputs", len(inputs), self.settings.max_inputs, "Split the call.")
        async with self.predictor.admitted(target.tenant, inputs):
            yield await self._predict(target, command, abandoned)

    async def _predict(
        self, target: Target, command: Predict, abandoned: Abandoned
    ) -> PredictionsRecord:
        predictor = self.predictor
        serving, loaded = await predictor.find(target, command.version)
        choices = _choices(target, loaded, command.labels)
        rules = replace(serving.rules[loaded.version], choices=choices, top_k=command.top_k)
        if not command.inputs:
            return PredictionsRecord(loaded.version, [])
        encoded = await predictor.encode(target.tenant, "inputs", command.inputs, loaded, abandoned)
        neighbours = None
        if command.explain:
            features = await predictor.base_features(target.tenant, encoded, abandoned)
            neighbours = await in_thread(
                self.explainer.neighbours, serving, loaded.version, features
            )
        answers = each_answer(encoded, rules)
        if serving.log is None or not command.log:
            return PredictionsRecord(loaded.version, zip(answers, repeat(None)), neighbours)
        logged = self.log.logging(
            target.tenant, serving.classifier_id, serving.log, command.input_ids, encoded, answers
        )
        return PredictionsRecord(loaded.version, logged, neighbours)


def _choices(
    target: Target, loaded: LoadedVersion, labels: Sequence[str] | None
) -> list[int] | None:
    if labels is None:
        return None
    index = {label: i for i, label in enumerate(loaded.classifier.labels)}
    for row, label in enumerate(labels):
        if label not in index:
            raise InputError(
                f"labels[{row}]: version {loaded.version} has no label {label[:60]!r}. "
                f"GET /v1/classifiers/{target.name}/versions lists its labels."
            )
    return sorted({index[label] for label in labels})
