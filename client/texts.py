"""The client's methods for stored texts, topics and counts."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from .arguments import (
    File,
    Input,
    NewText,
    Table,
    as_form,
    as_ids,
    check_writable,
    compact,
    in_parts,
    path_of,
)
from .calls import Calls
from .errors import InvalidError
from .frames import read_inputs, read_texts, read_verdicts
from .replies import Classifier, Counts, Job, StoredText, TextsAdded, TextsRemoved, all_warnings
from .waiting import Watcher

# Within the server's default limits on one body, however its characters are encoded.
TEXTS_AT_ONCE, CHARACTERS_AT_ONCE = 20_000, 2_000_000
VERDICT_FIELDS = ("id", "label", "labels", "out_of_scope", "skip", "undo", "overwrite")


class TextCalls(Calls):
    async def add_texts(
        self,
        /,
        name: str,
        texts: Iterable[NewText] | Table | File,
        *,
        keep_repeats: bool = False,
        watch: Watcher | None = None,
        **options: Any,
    ) -> TextsAdded:
        """Any number of unlabelled texts, or a file of them, which `options` say how to read.
        Rows that are stored already are left out, unless it is to `keep_repeats`."""

        async def send(**request: Any) -> TextsAdded:
            path, query = path_of(name, "texts"), {"wait": 0, "keep_repeats": keep_repeats}
            return TextsAdded(
                **await self._json("POST", path, params=query, repeatable=False, **request)
            )

        if isinstance(texts, str | os.PathLike):
            with await self._open(texts) as file:
                replies = [await send(files={"file": file}, data=as_form(options))]
        else:
            rows = await self._offload(lambda: compact(read_texts(texts)))
            parts = list(in_parts(rows, TEXTS_AT_ONCE, CHARACTERS_AT_ONCE))
            # The server would take a copy of an earlier part's row for one that is stored already.
            if len(parts) > 1 and not keep_repeats:
                if (await self.show(name)).texts:
                    parts = await self._offload(_copies_together, parts)
                else:
                    keep_repeats = True
            replies = [await send(json={"texts": part, **options}) for part in parts]
        if not replies:
            raise InvalidError("texts: there are none. Pass at least one.")
        built = await self._built(replies[-1], watch)
        totals = {key: sum(getattr(x, key) for x in replies) for key in ("added", "repeats")}
        return TextsAdded(**dict(built) | totals | all_warnings(*replies, built))

    async def texts(
        self, /, name: str, *, watch: Watcher | None = None, **filters: Any
    ) -> AsyncIterator[StoredText]:
        """It waits for their predictions. Filter by `label`, `no_label`, `abstain` or `search`."""
        query = {"limit": 1000, **as_form(filters)}
        while query.get("cursor", "first"):
            page = await self._when_predicted(path_of(name, "texts"), query, watch)
            for item in page["items"]:
                yield StoredText.model_validate(item)
            query["cursor"] = page["next_cursor"]

    async def label_texts(
        self,
        name: str,
        verdicts: Iterable[Mapping[str, Any]] | Table,
        *,
        watch: Watcher | None = None,
    ) -> Classifier:
        """Each has an `id`, and one of `label`, `labels`, `out_of_scope`, `skip` and `undo`,
        which goes back one step. With `overwrite` false, an example keeps its labels, and
        only with it true is another person's answer replaced."""
        body = {"texts": await self._offload(read_verdicts, verdicts, "verdicts", *VERDICT_FIELDS)}
        path = path_of(name, "texts", "labels")
        once = {"Idempotency-Key": uuid4().hex}
        return await self._change("POST", path, watch, json=body, headers=once)

    async def remove_texts(
        self,
        /,
        name: str,
        ids: str | Iterable[str] = (),
        *,
        all: bool = False,
        watch: Watcher | None = None,
        **filters: Any,
    ) -> TextsRemoved:
        """By id, or all, or those that `texts` lists with the same `filters`."""
        path, filters = path_of(name, "texts"), as_form(filters)
        if filters.keys() - {"search"}:
            await self._when_predicted(path, {"limit": 1}, watch)
        query = {"id": as_ids(ids, "ids"), "all": all, "wait": 0, **filters}
        reply = TextsRemoved(**await self._json("DELETE", path, params=query, repeatable=False))
        return TextsRemoved(**dict(await self._built(reply, watch)) | {"erased": reply.erased})

    async def download_texts(
        self,
        /,
        name: str,
        result: File,
        *,
        guard: bool = True,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """Save the stored texts with their columns and answers, as `label_file` saves a file."""
        await self._offload(check_writable, result)
        path = path_of(name, "texts", "batches")
        job = Job(**await self._json("POST", path, json=options, repeatable=False))
        return await self._save_result(job, result, guard, watch)

    async def store_passages(
        self, name: str, found_by: str, *, watch: Watcher | None = None
    ) -> TextsAdded:
        """Store the passage behind each label of another classifier's stored texts as a text of
        this one. `counts(name, by=found_by)` then counts them for each of those labels."""
        path, body = path_of(found_by, "texts", "batches"), {"passages": True}
        started = Job(**await self._json("POST", path, json=body, repeatable=False))
        async with self._result_of(started, watch) as job:
            path, named = path_of(name, "texts", "passages"), {"job": job.id}
            reply = TextsAdded(**await self._json("POST", path, params={"wait": 0}, json=named))
        return TextsAdded(**dict(reply) | dict(await self._built(reply, watch)))

    async def counts(
        self, name: str, by: str | Sequence[str] | None = None, *, watch: Watcher | None = None
    ) -> Counts:
        """Each label's share of the stored texts, and of those with each value of columns `by`."""
        return Counts(
            **await self._when_predicted(path_of(name, "counts"), as_form({"by": by}), watch)
        )

    async def count_file(
        self,
        /,
        name: str,
        source: File,
        by: str | Sequence[str] | None = None,
        *,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Counts:
        """As `counts`, for a file that is not stored. Nothing corrects these."""
        async with self._result_of(await self._start_batch(name, source, options), watch) as job:
            path = f"/v1/jobs/{job.id}/counts"
            return Counts(**await self._json("GET", path, params=as_form({"by": by})))

    async def topics(
        self,
        /,
        texts: Iterable[NewText] | Table | File,
        *,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """Group texts, or a file's, with no classifier. The job's `groups` are the result."""
        if not isinstance(texts, str | os.PathLike):
            rows = await self._offload(lambda: compact(read_inputs(texts, "texts")))
            return await self._grouped("/v1/topics", watch, json={"texts": rows, **options})
        with await self._open(texts) as file:
            return await self._grouped(
                "/v1/topics", watch, files={"file": file}, data=as_form(options)
            )

    async def missing_topics(
        self, name: str, count: int | None = None, *, watch: Watcher | None = None
    ) -> Job:
        """As `topics`, for the stored texts that none of a classifier's labels fits."""
        return await self._grouped(path_of(name, "topics"), watch, json={"count": count})

    async def _grouped(self, path: str, watch: Watcher | None, **request: Any) -> Job:
        started = Job(
            **await self._json("POST", path, params={"wait": 0}, repeatable=False, **request)
        )
        async with self._result_of(started, watch) as job:
            return job

    async def _when_predicted(
        self, path: str, query: Mapping[str, Any], watch: Watcher | None
    ) -> Any:
        while (reply := await self._json("GET", path, params={**query, "wait": 0}))["job"]:
            await self._finished(reply["job"], watch)
        return reply


def _copies_together(parts: list[list[Input]]) -> list[list[Input]]:
    """Moves each row to the part that has the first copy of it."""
    first: dict[str, int] = {}
    moved: list[list[Input]] = [[] for _ in parts]
    for number, part in enumerate(parts):
        for row in part:
            fields = row if isinstance(row, Mapping) else {"text": row}
            spelled = " ".join(
                f"{fields.get('fields') or fields['text']} {fields.get('columns') or ''}".split()
            )
            moved[first.setdefault(spelled, number)].append(row)
    return [part for part in moved if part]
