import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from handful.client.arguments import (
    File,
    Input,
    NewExample,
    as_examples,
    as_form,
    check_writable,
    in_parts,
    path_of,
)
from handful.client.monitoring import MonitoringCalls
from handful.client.replies import (
    Classifier,
    Example,
    Job,
    Prediction,
    Suggestion,
)
from handful.client.texts import TextCalls
from handful.client.versions import VersionCalls
from handful.client.waiting import Watcher


class Client(TextCalls, MonitoringCalls, VersionCalls):
    """Use it in a `with` block, or call `close`. Threads may share one.

    A change returns once its new version is ready. `timeout` bounds each request, not that wait.
    Its `watch` is shown the job's progress meanwhile.
    """

    def create(
        self,
        name: str,
        examples: Iterable[NewExample] | File = (),
        *,
        replace: bool = False,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Classifier:
        """From examples, a file of them, or only the names in `labels`. `options` are the API's,
        such as `method` and `texts`."""
        verb, path = ("PUT", path_of(name)) if replace else ("POST", "/v1/classifiers")
        if not isinstance(examples, str | os.PathLike):
            return self._change(
                verb, path, watch, json={"name": name, "examples": as_examples(examples), **options}
            )
        with Path(examples).open("rb") as file:
            form = {"files": {"file": file}, "data": as_form({"name": name, **options})}
            return self._change(verb, path, watch, **form)

    def predict(
        self, name: str, inputs: Input | Iterable[Input], **options: Any
    ) -> list[Prediction]:
        """Any number of inputs, all by one version. `options` are such as `top_k` and `explain`."""
        found: list[Prediction] = []
        for part in in_parts([inputs] if isinstance(inputs, str | Mapping) else inputs):
            reply = self._json("POST", path_of(name, "predict"), json={"inputs": part, **options})
            options = {**options, "version": reply["version"]}
            found += map(Prediction.model_validate, reply["predictions"])
        return found

    def classifiers(self) -> Iterator[Classifier]:
        return self._pages(Classifier, "/v1/classifiers")

    def update(self, name: str, *, watch: Watcher | None = None, **changes: Any) -> Classifier:
        """Set thresholds, `label_shares`, `log`, `promote`, `model`, `clean` or `version`."""
        if changes.keys() & {"model", "clean"}:
            return self._change("PATCH", path_of(name), watch, json=changes)
        return Classifier(**self._json("PATCH", path_of(name), json=changes))

    def rebuild(
        self, name: str, *, clean: bool | None = None, watch: Watcher | None = None
    ) -> Classifier:
        """Make a new version of the same examples, on what its `model` means today."""
        return self.update(name, watch=watch, model=self.show(name).model, clean=clean)

    def wait(self, name: str, *, watch: Watcher | None = None) -> Classifier:
        """For a build that is under way, if there is one."""
        return self._built(self.show(name), watch)

    def delete(self, name: str) -> None:
        self._transport.send("DELETE", path_of(name), repeatable=False)

    def examples(self, name: str) -> Iterator[Example]:
        return self._pages(Example, path_of(name, "examples"))

    def add_examples(
        self, name: str, examples: Iterable[NewExample], *, watch: Watcher | None = None
    ) -> Classifier:
        # With ids, a repeated request replaces what the first one added.
        body = [{**x, "id": x.get("id", uuid4().hex)} for x in as_examples(examples)]
        return self._change("POST", path_of(name, "examples"), watch, json={"examples": body})

    def relabel(
        self,
        name: str,
        example_id: str,
        label: str | Sequence[str],
        *,
        watch: Watcher | None = None,
    ) -> Classifier:
        body = {"label": label} if isinstance(label, str) else {"labels": list(label)}
        return self._change("PATCH", path_of(name, "examples", example_id), watch, json=body)

    def remove_example(
        self, name: str, example_id: str, *, watch: Watcher | None = None
    ) -> Classifier:
        return self._change(
            "DELETE", path_of(name, "examples", example_id), watch, repeatable=False
        )

    def add_label(
        self, name: str, label: str, description: str | None = None, *, watch: Watcher | None = None
    ) -> Classifier:
        body = {"label": label, "description": description}
        return self._change("POST", path_of(name, "labels"), watch, json=body)

    def suggest(
        self, name: str, inputs: Iterable[Input] | None = None, count: int = 10, **options: Any
    ) -> list[Suggestion]:
        """Without `inputs`, of the stored texts, for which `options` are `label` and `exclude`."""
        body = {"count": count, **options} | ({} if inputs is None else {"inputs": list(inputs)})
        reply = self._json("POST", path_of(name, "suggestions"), json=body)
        return list(map(Suggestion.model_validate, reply["suggestions"]))

    def label_file(
        self,
        name: str,
        source: File,
        result: File,
        *,
        guard: bool = True,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """`result`'s suffix chooses xlsx or JSON Lines over CSV. The server's copies are then
        deleted, as they are if the wait is interrupted. Without `guard`, CSV keeps even the cells
        that a spreadsheet would run as formulas."""
        check_writable(result)
        return self._save_result(self._start_batch(name, source, options), result, guard, watch)

    def export(self, name: str, bundle: File, version: int | None = None) -> None:
        """Save a zip archive that predicts without the service."""
        self._download(path_of(name, "export"), bundle, **({"version": version} if version else {}))

    def export_examples(self, name: str, file: File) -> None:
        """Save a JSON file from which `create` makes the same classifier."""
        self._download(path_of(name, "definition"), file)
