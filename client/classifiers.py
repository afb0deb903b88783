"""The client's methods for classifiers, their examples and labels, and predictions."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from .arguments import (
    File,
    Input,
    Label,
    NewExample,
    Table,
    as_form,
    as_options,
    check_writable,
    compact,
    in_parts,
    path_of,
)
from .calls import Calls
from .errors import BuildError, InvalidError
from .frames import as_frame, read_examples, read_inputs, read_verdicts, records
from .replies import (
    Classifier,
    DryRun,
    Example,
    Job,
    Prediction,
    Suggestion,
    all_warnings,
)
from .waiting import Watcher

if TYPE_CHECKING:
    import pandas


class ClassifierCalls(Calls):
    async def create(
        self,
        /,
        name: str,
        examples: Iterable[NewExample] | Table | File = (),
        *,
        replace: bool = False,
        prune: bool = False,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Classifier:
        """From examples, a file of them, or only the names in `labels`. `options` are the API's,
        such as `method` and `texts`. Replacing keeps what people added, unless it prunes."""
        if prune and not replace:
            raise InvalidError("prune: it applies when a classifier is replaced. Set replace too.")
        verb, path = ("PUT", path_of(name)) if replace else ("POST", "/v1/classifiers")
        query = {"prune": True} if prune else {}
        async with self._definition(name, examples, options) as request:
            return await self._change(verb, path, watch, params=query, **request)

    async def dry_run(
        self,
        /,
        name: str,
        examples: Iterable[NewExample] | Table | File = (),
        *,
        prune: bool = False,
        **options: Any,
    ) -> DryRun:
        """What `create` would change with these arguments and `replace`. It changes nothing."""
        query = {"dry_run": True, "prune": prune}
        async with self._definition(name, examples, options) as request:
            return DryRun(**await self._json("PUT", path_of(name), params=query, **request))

    @asynccontextmanager
    async def _definition(
        self, name: str, examples: Iterable[NewExample] | Table | File, options: Mapping[str, Any]
    ) -> AsyncIterator[dict[str, Any]]:
        """A request's body, whose file is open within the block."""
        fields = {"name": name, **await self._offload(as_options, options)}
        if isinstance(examples, str | os.PathLike):
            with await self._open(examples) as file:
                yield {"files": {"file": file}, "data": as_form(fields)}
        else:
            if kinds := options.get("fields"):
                examples = await self._offload(records, examples, kinds, "examples")
            rows = await self._offload(read_examples, examples)
            if any(len(x["labels"]) > 1 for x in rows if "labels" in x):
                fields.setdefault("multi_label", True)
            yield {"json": {"examples": rows, **fields}}

    async def predict(
        self, /, name: str, inputs: Input | Iterable[Input] | Table, **options: Any
    ) -> list[Prediction]:
        """Any number of inputs, all by one version unless the classifier has a teacher. `options`
        are such as `top_k` and `explain`."""
        found: list[Prediction] = []
        options = as_options(options)
        for part in await self._offload(lambda: list(in_parts(compact(read_inputs(inputs))))):
            reply = await self._json(
                "POST", path_of(name, "predict"), json={"inputs": part, **options}
            )
            found += map(Prediction.model_validate, reply["predictions"])
            if not (found and found[0].source):  # Naming a version would pass the teacher by.
                options = {**options, "version": reply["version"]}
        return found

    async def predict_frame(
        self, /, name: str, inputs: Input | Iterable[Input] | Table, **options: Any
    ) -> "pandas.DataFrame":
        """As `predict`, with a row for each input, under the inputs' own index if they have one."""
        await self._offload(as_frame, [])  # Without pandas, fail before the work.
        found = await self.predict(name, inputs, **options)
        return await self._offload(lambda: as_frame([x.model_dump() for x in found], inputs))

    def classifiers(self) -> AsyncIterator[Classifier]:
        return self._pages(Classifier, "/v1/classifiers")

    async def update(
        self, /, name: str, *, watch: Watcher | None = None, **changes: Any
    ) -> Classifier:
        """Set thresholds, `label_shares`, `log`, `teacher`, `promote` or `version`. A change of
        `model`, `method`, `long_text`, `clean`, `ordered` or a scale's `labels` makes a new
        version, which it waits for."""
        changes = as_options(changes)
        if changes.keys() & {
            "model",
            "method",
            "long_text",
            "clean",
            "ordered",
            "labels",
            "question",
            "reader",
        }:
            return await self._change("PATCH", path_of(name), watch, json=changes)
        return Classifier(**await self._json("PATCH", path_of(name), json=changes))

    async def rebuild(
        self,
        name: str,
        *,
        model: str | None = None,
        clean: bool | None = None,
        watch: Watcher | None = None,
    ) -> Classifier:
        """Make a new version of the same examples, on `model` or on what its own means today."""
        model = model or (await self.show(name)).model
        return await self.update(name, watch=watch, model=model, clean=clean)

    async def wait(
        self, name: str, *, reader: bool = False, watch: Watcher | None = None
    ) -> Classifier:
        """For a build that is under way, if there is one. With `reader`, also for the version
        that the reader is helping to teach. If it cannot, the classifier's warnings say why."""
        classifier = await self._built(await self.show(name), watch)
        while reader and classifier.reading:
            with suppress(BuildError):
                await self._finished(classifier.reading, watch)
            classifier = await self._built(await self.show(name), watch)
        return classifier

    async def delete(self, name: str) -> None:
        await self._transport.send("DELETE", path_of(name), repeatable=False)

    def examples(self, /, name: str, **filters: Any) -> AsyncIterator[Example]:
        """`filters` are `label`, `search`, `source` and `author`."""
        return self._pages(Example, path_of(name, "examples"), query=as_form(filters))

    async def add_examples(
        self,
        /,
        name: str,
        examples: Iterable[NewExample] | Table | File,
        *,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Classifier:
        """`options` say how to read a file."""
        path = path_of(name, "examples")
        if isinstance(examples, str | os.PathLike):
            with await self._open(examples) as file:
                form = {"files": {"file": file}, "data": as_form(options)}
                reply = await self._json("POST", path, params={"wait": 0}, repeatable=False, **form)
            # Only this first reply says how the file was read.
            built = await self._built(added := Classifier(**reply), watch)
            return built.model_copy(update=all_warnings(added, built))
        # With ids, a repeated request replaces what the first one added.
        body = await self._offload(
            lambda: [{"id": uuid4().hex, **x} for x in read_examples(examples)]
        )
        return await self._change("POST", path, watch, json={"examples": body, **options})

    async def relabel(
        self,
        name: str,
        example_id: str,
        label: Label | Iterable[Label],
        *,
        watch: Watcher | None = None,
    ) -> Classifier:
        [body] = read_verdicts([{"label": label}], "label")
        return await self._change("PATCH", path_of(name, "examples", example_id), watch, json=body)

    async def remove_example(
        self, name: str, example_id: str, *, watch: Watcher | None = None
    ) -> Classifier:
        return await self._change(
            "DELETE", path_of(name, "examples", example_id), watch, repeatable=False
        )

    async def add_label(
        self,
        name: str,
        label: Label,
        description: str | None = None,
        *,
        watch: Watcher | None = None,
    ) -> Classifier:
        body = {"label": label, "description": description}
        return await self._change("POST", path_of(name, "labels"), watch, json=body)

    async def change_label(
        self,
        name: str,
        label: Label,
        *,
        rename: Label | None = None,
        description: str | None = None,
        watch: Watcher | None = None,
    ) -> Classifier:
        """Renaming it to another label merges the two, and renaming a parent moves its branch. An
        empty `description` removes that."""
        body = as_form({"label": label, "name": rename, "description": description})
        return await self._change(
            "PATCH", path_of(name, "labels"), watch, json=body, repeatable=False
        )

    async def remove_label(
        self, name: str, label: Label, *, watch: Watcher | None = None
    ) -> Classifier:
        """Its examples go with it, except from a multi-label classifier."""
        path, query = path_of(name, "labels"), as_options({"label": label})
        return await self._change("DELETE", path, watch, params=query, repeatable=False)

    async def suggest(
        self,
        /,
        name: str,
        inputs: Iterable[Input] | Table | None = None,
        count: int = 10,
        **options: Any,
    ) -> list[Suggestion]:
        """Without `inputs`, of the stored texts, for which `options` are `label` and `exclude`."""
        body = as_options({"count": count, **options})
        if inputs is not None:
            body["inputs"] = await self._offload(lambda: compact(read_inputs(inputs)))
        reply = await self._json("POST", path_of(name, "suggestions"), json=body)
        return list(map(Suggestion.model_validate, reply["suggestions"]))

    async def label_file(
        self,
        /,
        name: str | Iterable[str],
        source: File,
        result: File,
        *,
        guard: bool = True,
        watch: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """`result`'s suffix chooses xlsx or JSON Lines over CSV. The server's copies are then
        deleted, as they are if the wait is interrupted. Without `guard`, CSV keeps even the cells
        that a spreadsheet would run as formulas. Several names each add columns of their own."""
        await self._offload(check_writable, result)
        return await self._save_result(
            await self._start_batch(name, source, options), result, guard, watch
        )

    async def export(self, name: str, bundle: File, version: int | None = None) -> None:
        """Save a zip archive that predicts without the service."""
        await self._download(
            path_of(name, "export"), bundle, **({"version": version} if version else {})
        )
