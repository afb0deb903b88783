"""The client's methods for the prediction log, feedback and statistics, and their answers."""

from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime
from typing import Any

from .arguments import Table, as_form, as_ids, path_of
from .calls import Calls
from .frames import read_verdicts
from .replies import Classifier, Estimate, Reply
from .waiting import Watcher

FEEDBACK_AT_ONCE = 1_000
FEEDBACK_FIELDS = (
    "prediction",
    "label",
    "labels",
    "out_of_scope",
    "undo",
    "learn",
    "source",
    "overwrite",
)


class Verdict(Reply):
    labels: list[str]
    out_of_scope: bool
    right: bool
    random: bool
    author: str | None = None


class LoggedPrediction(Reply):
    id: str
    created_at: datetime
    version: int
    input_id: str | None
    text: str | None
    text_pair: str | None
    fields: dict[str, Any] | None = None
    label: str
    labels: list[str] | None = None
    confidence: float
    abstain: str | None
    feedback: Verdict | None
    reason: str | None = None
    """Why it is in the review queue."""


class Figures(Reply):
    predictions: int
    labels: dict[str, int]
    parents: dict[str, int] | None = None
    confidence: float
    abstained: dict[str, int]
    feedback: int
    accuracy: Estimate | None
    random: bool
    """Whether `accuracy` rests on unbiased feedback."""
    random_feedback: int
    random_accuracy: Estimate | None


class PeriodFigures(Figures):
    start: datetime


class VersionFigures(Figures):
    version: int


class Alert(Reply):
    kind: str
    label: str | None
    message: str
    advice: str
    examples: list[LoggedPrediction]


class Statistics(Reply):
    periods: list[PeriodFigures]
    versions: list[VersionFigures]
    alerts: list[Alert]


class MonitoringCalls(Calls):
    """`filters` are the API's, such as `since`, `label` and `feedback`. A time may be a date."""

    def predictions(self, /, name: str, **filters: Any) -> AsyncIterator[LoggedPrediction]:
        """The log, newest first."""
        return self._pages(LoggedPrediction, path_of(name, "predictions"), query=as_form(filters))

    async def erase_predictions(
        self, /, name: str, *, all: bool = False, dry_run: bool = False, **filters: Any
    ) -> int:
        """Returns how many were erased, or with `dry_run` how many would be."""
        query = as_form(filters | {"all": all, "dry_run": dry_run})
        reply = await self._json("DELETE", path_of(name, "predictions"), params=query)
        return int(reply["erased"])

    async def store_logged_texts(
        self, /, name: str, count: int = 1000, *, watch: Watcher | None = None, **filters: Any
    ) -> Classifier:
        """Copy about so many, drawn at random, to the stored texts."""
        path, query = path_of(name, "predictions", "texts"), as_form(filters | {"count": count})
        return await self._built(
            Classifier(**await self._json("POST", path, params=query | {"wait": 0})), watch
        )

    async def review(
        self, name: str, count: int = 20, exclude: Iterable[str] = ()
    ) -> list[LoggedPrediction]:
        """The predictions that most need feedback, and some at random."""
        body = {"count": count, "exclude": as_ids(exclude, "exclude")}
        reply = await self._json("POST", path_of(name, "review"), json=body)
        return list(map(LoggedPrediction.model_validate, reply["items"]))

    async def feedback(
        self,
        name: str,
        feedback: Iterable[Mapping[str, Any]] | Table,
        *,
        watch: Watcher | None = None,
    ) -> None:
        """Each has a `prediction`, one of `label`, `labels`, `out_of_scope` and `undo`, and
        perhaps `learn`, whose build it waits for. `overwrite` replaces another person's."""
        given = await self._offload(read_verdicts, feedback, "feedback", *FEEDBACK_FIELDS)
        job = None
        for start in range(0, len(given), FEEDBACK_AT_ONCE):
            body = {"feedback": given[start : start + FEEDBACK_AT_ONCE]}
            reply = await self._json(
                "POST", path_of(name, "feedback"), params={"wait": 0}, json=body
            )
            job = reply["job"] or job
        if job:
            await self._finished(job, watch)

    async def stats(self, /, name: str, by: str = "day", **filters: Any) -> Statistics:
        """By `hour`, `day` or `week`. Its filters are `since`, `until` and `version`."""
        query = as_form(filters | {"by": by})
        return Statistics(**await self._json("GET", path_of(name, "stats"), params=query))
