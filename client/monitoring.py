"""The client's methods for the prediction log, feedback and statistics, and their answers."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from typing import Any

from handful.client.arguments import path_of
from handful.client.calls import Calls
from handful.client.replies import Classifier, Estimate, Reply
from handful.client.waiting import Watcher

FEEDBACK_AT_ONCE = 1_000


class Verdict(Reply):
    labels: list[str]
    out_of_scope: bool
    right: bool
    random: bool


class LoggedPrediction(Reply):
    id: str
    created_at: datetime
    version: int
    input_id: str | None
    text: str | None
    text_pair: str | None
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

    def predictions(self, name: str, **filters: Any) -> Iterator[LoggedPrediction]:
        """The log, newest first."""
        return self._pages(LoggedPrediction, path_of(name, "predictions"), query=_query(filters))

    def erase_predictions(self, name: str, *, all: bool = False, **filters: Any) -> int:
        """Returns how many were erased."""
        query = _query(filters | {"all": all})
        return int(self._json("DELETE", path_of(name, "predictions"), params=query)["erased"])

    def store_logged_texts(
        self, name: str, count: int = 1000, *, watch: Watcher | None = None, **filters: Any
    ) -> Classifier:
        """Copy about so many, drawn at random, to the stored texts."""
        path, query = path_of(name, "predictions", "texts"), _query(filters | {"count": count})
        return self._built(
            Classifier(**self._json("POST", path, params=query | {"wait": 0})), watch
        )

    def review(
        self, name: str, count: int = 20, exclude: Iterable[str] = ()
    ) -> list[LoggedPrediction]:
        """The predictions that most need feedback, and some at random."""
        body = {"count": count, "exclude": list(exclude)}
        reply = self._json("POST", path_of(name, "review"), json=body)
        return list(map(LoggedPrediction.model_validate, reply["items"]))

    def feedback(
        self, name: str, feedback: Iterable[Mapping[str, Any]], *, watch: Watcher | None = None
    ) -> None:
        """Each has a `prediction`, one of `label`, `labels`, `out_of_scope` and `undo`, and
        perhaps `learn`, whose build it waits for."""
        given, job = list(map(dict, feedback)), None
        for start in range(0, len(given), FEEDBACK_AT_ONCE):
            body = {"feedback": given[start : start + FEEDBACK_AT_ONCE]}
            reply = self._json("POST", path_of(name, "feedback"), params={"wait": 0}, json=body)
            job = reply["job"] or job
        if job:
            self._finished(job, watch)

    def stats(self, name: str, by: str = "day", **filters: Any) -> Statistics:
        """By `hour`, `day` or `week`. Its filters are `since`, `until` and `version`."""
        query = _query(filters | {"by": by})
        return Statistics(**self._json("GET", path_of(name, "stats"), params=query))


def _query(filters: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: x for name, x in filters.items() if x is not None}
    return {name: x.isoformat() if isinstance(x, date) else x for name, x in given.items()}
