"""Labelled rows to add to a classifier or to test it on, from JSON or from a file."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from fastapi import Request

from handful.core.data.tables.hints import Hints
from handful.core.messages import Message
from handful.service.classifiers import Classifiers, Target, read_upload_for
from handful.service.examples.schemas import NewExamples
from handful.service.platform.http.admission import is_upload
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.quotas import in_thread
from handful.service.uploads import Upload, beside_hints, notes_of, parse_examples, validate

Body = TypeVar("Body", bound=NewExamples)


async def labelled_rows(
    request: Request, target: Target, body: Body, kind: type[Body], form: type[Hints]
) -> tuple[Body, Sequence[Message]]:
    """The body, or the one that the form stands for with what was assumed or skipped."""
    if not is_upload(request.headers):
        return body, ()
    classifier = await in_thread(part_of(request, Classifiers).show, target)

    def read(upload: Upload) -> tuple[Body, Sequence[Message]]:
        given = upload.form(form)
        found = upload.parse(given, partial(parse_examples, multi_label=classifier.multi_label))
        return validate(kind, found["body"] | beside_hints(given)), notes_of(found)

    async with read_upload_for(request, target) as upload:
        return await in_thread(read, upload)
