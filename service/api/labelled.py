"""Labelled rows to test a classifier on, from JSON or from a file that is read as examples are."""

from collections.abc import Sequence
from typing import TypeVar

from fastapi import Request
from pydantic import Field

from handful.core.data.tables.hints import Hints
from handful.service.api.admission import is_upload
from handful.service.api.dependencies import service_of
from handful.service.api.fields import MAX_INTEGER
from handful.service.api.requests import NewExamples
from handful.service.api.uploads import ExamplesForm, read_upload
from handful.service.domain.target import Target
from handful.service.serving.fairness import in_thread

Body = TypeVar("Body", bound=NewExamples)


class EvaluateForm(Hints):
    version: int | None = Field(None, ge=1, le=MAX_INTEGER)


async def either(
    request: Request, target: Target, body: Body, kind: type[Body], form: type[Hints]
) -> tuple[Body, Sequence[str]]:
    """The body, or the one that the form stands for with what was assumed or skipped."""
    if not is_upload(request.headers):
        return body, ()
    service = service_of(request)
    options = (await in_thread(service.classifiers.show, target)).options
    async with read_upload(request, service.settings, reader=target) as upload:
        given = upload.form(form).model_dump(exclude_unset=True)
        hints = {name: given.pop(name) for name in given.keys() & Hints.model_fields.keys()}
        reading = ExamplesForm(**hints, multi_label=options.multi_label)
        return await in_thread(upload.labelled, kind, reading, given)
