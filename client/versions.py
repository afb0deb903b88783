"""The client's methods for test sets and versions, and their answers."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from handful.client.arguments import File, NewExample, as_examples, as_form, path_of
from handful.client.calls import Calls
from handful.client.errors import ConflictError
from handful.client.replies import Classifier, Estimate, Example, Label, Mistake, Reply, Report
from handful.client.waiting import Watcher

Rows = Iterable[NewExample] | File


class Score(Reply):
    count: int
    accuracy: Estimate
    """Every label counts alike."""
    plain_accuracy: Estimate


class Version(Reply):
    version: int
    serving: bool
    kept: bool
    held: str | None
    """Why it is not served."""
    test: Score | None
    labels: list[Label]
    created_at: datetime


class StoredTestSet(Reply):
    count: int
    overlap: int
    warnings: list[str]
    job: str | None


class Paired(Reply):
    a: float
    b: float
    difference: Estimate


class Changed(Reply):
    id: str
    text: str
    text_pair: str | None
    truth: list[str]
    a: list[str]
    b: list[str]
    out_of_scope: list[str]
    """Which of `truth`, `a` and `b` say so."""
    outcome: str


class Comparison(Reply):
    a: int
    b: int
    count: int
    left_out: int
    verdict: str
    """Whether `b` is `better` or `worse`, or that it is `unclear`."""
    summary: str
    accuracy: Paired
    plain_accuracy: Paired
    fixed: int
    broken: int
    changed: list[Changed]


class VersionCalls(Calls):
    """Where labelled rows come as a file, `options` say how to read it."""

    def report(self, name: str, *, version: int | None = None) -> Report:
        query = as_form({"version": version})
        return Report(**self._json("GET", path_of(name, "report"), params=query))

    def evaluate(
        self, name: str, examples: Rows, *, version: int | None = None, **options: Any
    ) -> Report:
        with _request(examples, {"version": version, **options}) as request:
            return Report(**self._json("POST", path_of(name, "evaluate"), **request))

    def mistakes(
        self, name: str, examples: Rows, *, version: int | None = None, **options: Any
    ) -> Iterator[Mistake]:
        """All those of which `evaluate` lists the first hundred."""
        query: dict[str, Any] = {"limit": 1000}
        with _request(examples, {"version": version, **options}) as request:
            while query.get("cursor", "first"):
                page = self._json("POST", path_of(name, "evaluate"), params=query, **request)
                yield from map(Mistake.model_validate, page["mistakes"])
                query["cursor"] = page["next_cursor"]

    def store_test_set(
        self, name: str, examples: Rows, *, watch: Watcher | None = None, **options: Any
    ) -> StoredTestSet:
        """It replaces the stored one, and returns once every version has been scored."""
        with _request(examples, options) as request:
            reply = self._json("PUT", path_of(name, "test-set"), params={"wait": 0}, **request)
        if reply["job"]:
            self._finished(reply["job"], watch)
        return _summary(reply | {"job": None})

    def test_set(self, name: str) -> StoredTestSet:
        return _summary(self._json("GET", path_of(name, "test-set"), params={"limit": 1}))

    def test_examples(self, name: str) -> Iterator[Example]:
        return self._pages(Example, path_of(name, "test-set"))

    def delete_test_set(self, name: str) -> None:
        self._transport.send("DELETE", path_of(name, "test-set"))

    def versions(self, name: str) -> list[Version]:
        """Newest first."""
        return list(self._pages(Version, path_of(name, "versions")))

    def keep(self, name: str, version: int, kept: bool = True) -> Version:
        """A kept version is never pruned."""
        path = path_of(name, "versions", str(version))
        return Version(**self._json("PATCH", path, json={"kept": kept}))

    def promote(self, name: str, version: int | None = None) -> Classifier:
        """Serve this version, or the newest, whatever held it back."""
        return Classifier(**self._json("POST", path_of(name, "promote"), json={"version": version}))

    def compare(
        self, name: str, a: int | None = None, b: int | None = None, *, watch: Watcher | None = None
    ) -> Comparison:
        """By default `b` is the newest, and `a` the one that serves or else the one before `b`."""
        path, query = path_of(name, "comparison"), as_form({"a": a, "b": b, **self._wait})
        try:
            page = self._json("GET", path, params=query)
        except ConflictError:
            if not (job := self.test_set(name).job):
                raise
            self._finished(job, watch)
            page = self._json("GET", path, params=query)
        cursor = page.pop("next_cursor")
        rest = self._pages(Changed, path, "changed", query={"cursor": cursor}) if cursor else ()
        return Comparison(**page | {"changed": list(chain(page["changed"], rest))})


@contextmanager
def _request(examples: Rows, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(examples, str | os.PathLike):
        with Path(examples).open("rb") as file:
            yield {"files": {"file": file}, "data": as_form(fields)}
    else:
        yield {"json": {"examples": as_examples(examples), **as_form(fields)}}


def _summary(reply: Mapping[str, Any]) -> StoredTestSet:
    return StoredTestSet(**{name: reply[name] for name in StoredTestSet.model_fields})
