import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx

from handful.client.errors import BuildError, InvalidError, RefusedError
from handful.client.replies import Classifier, Example, Job, Prediction, Reply, Report, Suggestion
from handful.client.transport import Transport

Input = str | Mapping[str, str]
"""A text, or a mapping with `text` and `text_pair`."""
NewExample = tuple[str, str] | Mapping[str, Any]
"""(text, label), or a mapping with the API's fields."""
File = str | os.PathLike[str]
Watcher = Callable[[Job], None]
Parsed = TypeVar("Parsed", bound=Reply)

DEFAULT_URL = "http://127.0.0.1:8000"
# Well within the server's default limits on one call.
INPUTS_AT_ONCE, CHARACTERS_AT_ONCE = 256, 200_000
RESULT_FORMATS = {".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class Client:
    """Use it in a `with` block, or call `close`. Threads may share one.

    A change returns once its new version is ready. `timeout` bounds each request, not that wait.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        url = url or os.environ.get("HANDFUL_URL") or DEFAULT_URL
        self._transport = Transport(url, key or os.environ.get("HANDFUL_API_KEY"), timeout, retries)
        self._wait = {"wait": min(60, timeout / 2)}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def create(
        self,
        name: str,
        examples: Iterable[NewExample] | File,
        *,
        replace: bool = False,
        **options: Any,
    ) -> Classifier:
        """From examples, or from a file of them. `options` are the API's, such as `method`."""
        verb, path = ("PUT", _path(name)) if replace else ("POST", "/v1/classifiers")
        if not isinstance(examples, str | os.PathLike):
            return self._change(
                verb, path, json={"name": name, "examples": _examples(examples), **options}
            )
        with Path(examples).open("rb") as file:
            form = {"files": {"file": file}, "data": _form({"name": name, **options})}
            return self._change(verb, path, **form)

    def predict(
        self, name: str, inputs: Input | Iterable[Input], **options: Any
    ) -> list[Prediction]:
        """Any number of inputs, all by one version. `options` are such as `top_k` and `explain`."""
        found: list[Prediction] = []
        for part in _in_parts([inputs] if isinstance(inputs, str | Mapping) else inputs):
            reply = self._json("POST", _path(name, "predict"), json={"inputs": part, **options})
            options = {**options, "version": reply["version"]}
            found += map(Prediction.model_validate, reply["predictions"])
        return found

    def classifiers(self) -> Iterator[Classifier]:
        return self._pages(Classifier, "/v1/classifiers")

    def show(self, name: str) -> Classifier:
        return Classifier(**self._json("GET", _path(name)))

    def update(self, name: str, **changes: Any) -> Classifier:
        """Set thresholds, pin a `version`, or rebuild on another `model`."""
        if "model" in changes:
            return self._change("PATCH", _path(name), json=changes)
        return Classifier(**self._json("PATCH", _path(name), json=changes))

    def delete(self, name: str) -> None:
        self._transport.send("DELETE", _path(name), repeatable=False)

    def examples(self, name: str) -> Iterator[Example]:
        return self._pages(Example, _path(name, "examples"))

    def add_examples(self, name: str, examples: Iterable[NewExample]) -> Classifier:
        # With ids, a repeated request replaces what the first one added.
        body = [{**x, "id": x.get("id", uuid4().hex)} for x in _examples(examples)]
        return self._change("POST", _path(name, "examples"), json={"examples": body})

    def relabel(self, name: str, example_id: str, label: str | Sequence[str]) -> Classifier:
        body = {"label": label} if isinstance(label, str) else {"labels": list(label)}
        return self._change("PATCH", _path(name, "examples", example_id), json=body)

    def remove_example(self, name: str, example_id: str) -> Classifier:
        return self._change("DELETE", _path(name, "examples", example_id), repeatable=False)

    def report(self, name: str) -> Report:
        return Report(**self._json("GET", _path(name, "report")))

    def evaluate(self, name: str, examples: Iterable[NewExample]) -> Report:
        body = {"examples": _examples(examples)}
        return Report(**self._json("POST", _path(name, "evaluate"), json=body))

    def suggest(self, name: str, inputs: Iterable[Input], count: int = 10) -> list[Suggestion]:
        body = {"inputs": list(inputs), "count": count}
        reply = self._json("POST", _path(name, "suggestions"), json=body)
        return list(map(Suggestion.model_validate, reply["suggestions"]))

    def label_file(
        self, name: str, source: File, result: File, *, watch: Watcher | None = None, **options: Any
    ) -> Job:
        """`result`'s suffix chooses xlsx or JSON Lines over CSV. The server's copies are then
        deleted, as they are if the wait is interrupted."""
        _check_writable(result)
        with Path(source).open("rb") as file:
            form: dict[str, Any] = {"files": {"file": file}, "data": _form(options)}
            job = Job(**self._json("POST", _path(name, "batches"), repeatable=False, **form))
        try:
            job = self._finished(job.id, watch)
        except KeyboardInterrupt:
            self._transport.send("DELETE", f"/v1/jobs/{job.id}")
            raise
        kind = RESULT_FORMATS.get(Path(result).suffix.lower(), "csv")
        self._download(f"/v1/jobs/{job.id}/result", result, format=kind)
        self._transport.send("DELETE", f"/v1/jobs/{job.id}")
        return job

    def export(self, name: str, bundle: File, version: int | None = None) -> None:
        """Save a zip archive that predicts without the service."""
        self._download(_path(name, "export"), bundle, **({"version": version} if version else {}))

    def export_examples(self, name: str, file: File) -> None:
        """Save a JSON file from which `create` makes the same classifier."""
        self._download(_path(name, "definition"), file)

    def _json(self, verb: str, path: str, **request: Any) -> Any:
        response = self._transport.send(verb, path, **request)
        try:
            return response.json()
        except ValueError as error:
            detail = "The answer is not JSON. Check that the address is a Handful server's."
            raise RefusedError(detail, response.status_code) from error

    def _change(self, verb: str, path: str, **request: Any) -> Classifier:
        classifier = Classifier(**self._json(verb, path, params=self._wait, **request))
        if classifier.status == "failed":
            raise BuildError(classifier.error)
        if classifier.status == "ready":
            return classifier
        self._finished(classifier.job)
        return self.show(classifier.name)

    def _finished(self, job_id: str, watch: Watcher | None = None) -> Job:
        pause = 0.05
        while True:
            job = Job(**self._json("GET", f"/v1/jobs/{job_id}"))
            if watch:
                watch(job)
            if job.error:
                raise BuildError(job.error)
            if job.status == "succeeded":
                return job
            time.sleep(pause := min(1.5 * pause, 1))

    def _pages(self, kind: type[Parsed], path: str) -> Iterator[Parsed]:
        query: dict[str, Any] = {"limit": 1000}
        while query.get("cursor", "first"):
            page = self._json("GET", path, params=query)
            yield from map(kind.model_validate, page["items"])
            query["cursor"] = page["next_cursor"]

    def _download(self, path: str, target: File, **query: Any) -> None:
        """A broken download leaves any earlier file as it was."""
        _check_writable(target)
        partial = Path(target).with_name(f".{Path(target).name}.{uuid4().hex[:8]}")
        try:
            with (
                closing(self._transport.send("GET", path, stream=True, params=query)) as response,
                partial.open("wb") as file,
            ):
                file.writelines(response.iter_bytes())
            partial.replace(target)
        except httpx.RequestError as error:
            raise self._transport.unreachable(error) from error
        finally:
            partial.unlink(missing_ok=True)


def _check_writable(target: File) -> None:
    Path(target).parent.resolve(strict=True)
    if Path(target).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(target))


def _in_parts(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    part: list[Input] = []
    characters = 0
    for given in inputs:
        size = len(given) if isinstance(given, str) else len(str(given))
        if len(part) == INPUTS_AT_ONCE or (part and characters + size > CHARACTERS_AT_ONCE):
            yield part
            part, characters = [], 0
        part.append(given)
        characters += size
    if part:
        yield part


def _path(*parts: str) -> str:
    # A part that is "." or ".." would otherwise climb the path.
    return "/v1/classifiers/" + "/".join(quote(x, safe="").replace(".", "%2E") for x in parts)


def _examples(examples: Iterable[NewExample]) -> list[dict[str, Any]]:
    return [dict(x) if isinstance(x, Mapping) else {"text": x[0], "label": x[1]} for x in examples]


def _form(fields: Mapping[str, Any]) -> dict[str, Any]:
    if nested := [name for name, value in fields.items() if isinstance(value, Mapping)]:
        raise InvalidError(f"{nested[0]}: it cannot go with a file. Pass the examples themselves.")
    return {name: value for name, value in fields.items() if value is not None}
