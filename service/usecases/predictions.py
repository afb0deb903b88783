"""Predict with a stored classifier."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from anyio import to_thread

from handful.core.batch import by_length
from handful.core.encoder import TOKEN_BUDGETS
from handful.core.errors import InputError
from handful.core.tokens import Tokens
from handful.service import limits
from handful.service.errors import OverloadedError
from handful.service.loaded import Loaded, LoadedVersions
from handful.service.metrics import Metrics
from handful.service.replies import Prediction, Predictions
from handful.service.requests import Input, Predict
from handful.service.settings import Settings
from handful.service.storage.classifiers import Target


class CallerGoneError(Exception):
    pass


class Predictor:
    """One thread encodes. Calls give it a batch at a time, so a large one holds no other up.

    Call `close`.
    """

    def __init__(self, versions: LoadedVersions, settings: Settings, metrics: Metrics) -> None:
        self._versions, self._settings, self._metrics = versions, settings, metrics
        self._encoding = ThreadPoolExecutor(1, thread_name_prefix="predictor")
        self.waiting = 0

    def close(self) -> None:
        self._encoding.shutdown(cancel_futures=True)

    async def predict(
        self, target: Target, request: Predict, abandoned: Callable[[], Awaitable[bool]]
    ) -> Predictions:
        if self.waiting >= self._settings.max_queued_predictions:
            raise OverloadedError("Too many predictions are waiting. Try again shortly.")
        self.waiting += 1
        try:
            loaded, texts, choices = await to_thread.run_sync(self._prepare, target, request)
            answers: dict[int, Prediction] = {}
            for rows in by_length(texts, TOKEN_BUDGETS[loaded.model.device.type]):
                if answers and await abandoned():
                    raise CallerGoneError
                batch = [(request.inputs[row], texts[row]) for row in rows]
                work = self._encoding.submit(_answer, loaded, batch, choices, request.top_k)
                answers |= zip(rows, await asyncio.wrap_future(work), strict=True)
        finally:
            self.waiting -= 1
        self._metrics.predictions.labels(loaded.method.name).inc(len(texts))
        ordered = [answers[row] for row in range(len(texts))]
        return Predictions(classifier=target.name, version=loaded.version, predictions=ordered)

    def _prepare(self, target: Target, request: Predict) -> tuple[Loaded, list[Tokens], list[int]]:
        settings, inputs = self._settings, request.inputs
        limits.check_count("inputs", len(inputs), settings.max_inputs, "Split the call.")
        limits.check_texts("inputs", inputs, settings)
        loaded = self._versions.get(target, request.version)
        index = {label: i for i, label in enumerate(loaded.fitted.labels)}
        for row, label in enumerate(request.labels or []):
            if label not in index:
                raise InputError(
                    f"labels[{row}]: version {loaded.version} has no label {label[:60]!r}. "
                    f"GET /v1/classifiers/{target.name}/versions lists its labels."
                )
        budget = settings.max_predict_tokens
        texts = limits.tokenise("inputs", inputs, loaded.model, loaded.options, budget)
        return loaded, texts, sorted({index[label] for label in request.labels or index})


def _answer(
    loaded: Loaded, batch: Sequence[tuple[Input, Tokens]], choices: list[int], top_k: int | None
) -> list[Prediction]:
    with torch.no_grad():
        features = loaded.encoder([tokens for _, tokens in batch])
        logits = loaded.method.score(loaded.model, loaded.fitted.weights, features)
    ranked, order = logits[:, choices].softmax(1).sort(dim=1, descending=True, stable=True)
    labels = [loaded.fitted.labels[choice] for choice in choices]
    return [
        Prediction(
            label=labels[columns[0]],
            confidence=scores[0],
            scores={labels[column]: score for column, score in zip(columns, scores, strict=True)},
            abstain=None if given.text.strip() or (given.text_pair or "").strip() else "empty",
            truncated=tokens.truncated,
        )
        for (given, tokens), scores, columns in zip(
            batch, ranked[:, :top_k].tolist(), order[:, :top_k].tolist(), strict=True
        )
    ]
