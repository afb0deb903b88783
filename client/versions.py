"""The client's methods for test sets and versions, and their answers."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any

from .arguments import File, NewExample, Table, as_form, path_of
from .calls import Calls
from .errors import ConflictError
from .frames import read_examples
from .replies import (
    Classifier,
    Coded,
    Estimate,
    Example,
    Job,
    Label,
    Mistake,
    Reply,
    Report,
    Warned,
)
from .values import label_name
from .waiting import Watcher

Rows = Iterable[NewExample] | Table | File


class Score(Reply):
    count: int
    accuracy: Estimate
    """Every label counts alike."""
    plain_accuracy: Estimate
    mean_distance: Estimate | None = None


class Version(Reply):
    version: int
    serving: bool
    kept: bool
    author: str | None = None
    held: str | None
    """Why it is not served."""
    coded_held: Coded | None = None
    test: Score | None
    labels: list[Label]
    created_at: datetime


class StoredTestSet(Warned):
    count: int
    overlap: int
    job: str | None


class Paired(Reply):
    a: float
    b: float
    difference: Estimate


class Changed(Reply):
    id: str
    text: str
    text_pair: str | None
    fields: dict[str, Any] | None = None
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

    async def report(self, name: str, *, version: int | None = None) -> Report:
        query = as_form({"version": version})
        return Report(**await self._json("GET", path_of(name, "report"), params=query))

    async def cross_validate(
        self, name: str, *, version: int | None = None, watch: Watcher | None = None
    ) -> Report:
        """Replace the report's figures with a full cross-validation's. It takes five builds."""
        version = version or (await self.show(name)).version
        query = as_form({"version": version})
        job = Job(
            **await self._json("POST", path_of(name, "report"), params=query, repeatable=False)
        )
        await self._finished(job.id, watch)
        return await self.report(name, version=version)

    async def dismiss_suspect(self, name: str, example_id: str, *, undo: bool = False) -> None:
        """Say that an example is labelled rightly, so that reports stop suspecting it."""
        path = path_of(name, "report", "dismissed", example_id)
        await self._transport.send("DELETE" if undo else "PUT", path)

    async def evaluate(
        self, /, name: str, examples: Rows, *, version: int | None = None, **options: Any
    ) -> Report:
        async with self._labelled(examples, {"version": version, **options}) as request:
            return Report(**await self._json("POST", path_of(name, "evaluate"), **request))

    async def mistakes(
        self, /, name: str, examples: Rows, *, version: int | None = None, **options: Any
    ) -> AsyncIterator[Mistake]:
        """All those of which `evaluate` lists the first hundred."""
        query: dict[str, Any] = {"limit": 1000}
        async with self._labelled(examples, {"version": version, **options}) as request:
            while query.get("cursor", "first"):
                page = await self._json("POST", path_of(name, "evaluate"), params=query, **request)
                for item in page["mistakes"]:
                    yield Mistake.model_validate(item)
                query["cursor"] = page["next_cursor"]

    async def store_test_set(
        self, /, name: str, examples: Rows, *, watch: Watcher | None = None, **options: Any
    ) -> StoredTestSet:
        """It replaces the stored one, and returns once every version has been scored."""
        async with self._labelled(examples, options) as request:
            reply = await self._json(
                "PUT", path_of(name, "test-set"), params={"wait": 0}, **request
            )
        if reply["job"]:
            await self._finished(reply["job"], watch)
        return _summary(reply | {"job": None})

    async def test_set(self, name: str) -> StoredTestSet:
        return _summary(await self._json("GET", path_of(name, "test-set"), params={"limit": 1}))

    def test_examples(self, name: str) -> AsyncIterator[Example]:
        return self._pages(Example, path_of(name, "test-set"))

    async def delete_test_set(self, name: str) -> None:
        await self._transport.send("DELETE", path_of(name, "test-set"))

    async def versions(self, name: str) -> list[Version]:
        """Newest first."""
        return [x async for x in self._pages(Version, path_of(name, "versions"))]

    async def keep(self, name: str, version: int, kept: bool = True) -> Version:
        """A kept version is never pruned."""
        path = path_of(name, "versions", label_name(version))
        return Version(**await self._json("PATCH", path, json={"kept": kept}))

    async def promote(self, name: str, version: int | None = None) -> Classifier:
        """Serve this version, or the newest, whatever held it back."""
        return Classifier(
            **await self._json("POST", path_of(name, "promote"), json={"version": version})
        )

    async def compare(
        self, name: str, a: int | None = None, b: int | None = None, *, watch: Watcher | None = None
    ) -> Comparison:
        """By default `b` is the newest, and `a` the one that serves or else the one before `b`."""
        path, query = path_of(name, "comparison"), as_form({"a": a, "b": b, **self._wait})
        try:
            page = await self._json("GET", path, params=query)
        except ConflictError:
            if not (job := (await self.test_set(name)).job):
                raise
            await self._finished(job, watch)
            page = await self._json("GET", path, params=query)
        if cursor := page.pop("next_cursor"):
            rest = self._pages(Changed, path, "changed", query={"cursor": cursor})
            page["changed"] += [x async for x in rest]
        return Comparison(**page)

    @asynccontextmanager
    async def _labelled(
        self, examples: Rows, fields: Mapping[str, Any]
    ) -> AsyncIterator[dict[str, Any]]:
        if isinstance(examples, str | os.PathLike):
            with await self._open(examples) as file:
                yield {"files": {"file": file}, "data": as_form(fields)}
        else:
            rows = await self._offload(read_examples, examples)
            yield {"json": {"examples": rows, **as_form(fields)}}


def _summary(reply: Mapping[str, Any]) -> StoredTestSet:
    return StoredTestSet(
        **{name: reply[name] for name in StoredTestSet.model_fields.keys() & reply}
    )
