"""The client's methods for stored texts, topics and counts."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from handful.client.arguments import File, NewText, as_form, check_writable, in_parts, path_of
from handful.client.calls import Calls
from handful.client.errors import InvalidError
from handful.client.replies import Classifier, Counts, Job, StoredText
from handful.client.waiting import Watcher

# Within the server's default limits on one body, however its characters are encoded.
TEXTS_AT_ONCE, CHARACTERS_AT_ONCE = 20_000, 2_000_000


class TextCalls(Calls):
    def add_texts(
        self,
        name: str,
        texts: Iterable[NewText] | File,
        *,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Classifier:
        """Any number of unlabelled texts, or a file of them, which `options` say how to read."""

        def send(**request: Any) -> Classifier:
            path, now = path_of(name, "texts"), {"wait": 0}
            return Classifier(**self._json("POST", path, params=now, repeatable=False, **request))

        if isinstance(texts, str | os.PathLike):
            with Path(texts).open("rb") as file:
                replies = [send(files={"file": file}, data=as_form(options))]
        else:
            parts = in_parts(texts, TEXTS_AT_ONCE, CHARACTERS_AT_ONCE)
            replies = [send(json={"texts": part, **options}) for part in parts]
        if not replies:
            raise InvalidError("texts: there are none. Pass at least one.")
        built = self._built(replies[-1], watch)
        warnings = dict.fromkeys(x for reply in (*replies, built) for x in reply.warnings)
        return built.model_copy(update={"warnings": list(warnings)})

    def texts(
        self, name: str, *, watch: Watcher | None = None, **filters: Any
    ) -> Iterator[StoredText]:
        """It waits for their predictions. `filters` are `label`, `abstain` and `search`."""
        query = {"limit": 1000, **as_form(filters)}
        while query.get("cursor", "first"):
            page = self._when_predicted(path_of(name, "texts"), query, watch)
            yield from map(StoredText.model_validate, page["items"])
            query["cursor"] = page["next_cursor"]

    def label_texts(
        self, name: str, verdicts: Iterable[Mapping[str, Any]], *, watch: Watcher | None = None
    ) -> Classifier:
        """Each has an `id`, and one of `label`, `labels`, `out_of_scope`, `skip` and `undo`."""
        body = {"texts": list(map(dict, verdicts))}
        return self._change("POST", path_of(name, "texts", "labels"), watch, json=body)

    def remove_texts(
        self,
        name: str,
        ids: str | Iterable[str] = (),
        *,
        all: bool = False,
        watch: Watcher | None = None,
    ) -> Classifier:
        query = {"id": [ids] if isinstance(ids, str) else list(ids), "all": all, "wait": 0}
        reply = self._json("DELETE", path_of(name, "texts"), params=query, repeatable=False)
        return self._built(Classifier(**reply), watch)

    def download_texts(
        self,
        name: str,
        result: File,
        *,
        guard: bool = True,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """Save the stored texts with their columns and answers, as `label_file` saves a file."""
        check_writable(result)
        path = path_of(name, "texts", "batches")
        job = Job(**self._json("POST", path, json=options, repeatable=False))
        return self._save_result(job, result, guard, watch)

    def counts(self, name: str, by: str | None = None, *, watch: Watcher | None = None) -> Counts:
        """Each label's share of the stored texts, and of those with each value of a column."""
        return Counts(**self._when_predicted(path_of(name, "counts"), as_form({"by": by}), watch))

    def count_file(
        self,
        name: str,
        source: File,
        by: str | None = None,
        *,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Counts:
        """As `counts`, for a file that is not stored. Nothing corrects these."""
        with self._result_of(self._start_batch(name, source, options), watch) as job:
            path = f"/v1/jobs/{job.id}/counts"
            return Counts(**self._json("GET", path, params=as_form({"by": by})))

    def topics(
        self, texts: Iterable[NewText] | File, *, watch: Watcher | None = None, **options: Any
    ) -> Job:
        """Group texts, or a file's, with no classifier. The job's `groups` are the result."""
        if not isinstance(texts, str | os.PathLike):
            return self._grouped("/v1/topics", watch, json={"texts": list(texts), **options})
        with Path(texts).open("rb") as file:
            return self._grouped("/v1/topics", watch, files={"file": file}, data=as_form(options))

    def missing_topics(
        self, name: str, count: int | None = None, *, watch: Watcher | None = None
    ) -> Job:
        """As `topics`, for the stored texts that none of a classifier's labels fits."""
        return self._grouped(path_of(name, "topics"), watch, json={"count": count})

    def _grouped(self, path: str, watch: Watcher | None, **request: Any) -> Job:
        started = Job(**self._json("POST", path, params={"wait": 0}, repeatable=False, **request))
        with self._result_of(started, watch) as job:
            return job

    def _when_predicted(self, path: str, query: Mapping[str, Any], watch: Watcher | None) -> Any:
        while (reply := self._json("GET", path, params={**query, "wait": 0}))["job"]:
            self._finished(reply["job"], watch)
        return reply
