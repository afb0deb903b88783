"""Stored texts, as callers send them and are shown them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from fastapi import Query
from pydantic import BeforeValidator, Field, model_validator

from handful.core.data.tables.table import MAX_COLUMNS
from handful.core.messages import Message
from handful.service.classifiers import ClassifierReply
from handful.service.examples import Labelled, Labelling
from handful.service.platform.codes import WarningCode
from handful.service.platform.http.fields import Cell, ExampleId, Spelled, Stored, text_as_object
from handful.service.platform.http.records import TextOrFields, WithFields
from handful.service.platform.http.schemas import Page, RequestBody
from handful.service.platform.limits import check_ids, check_text_total, check_texts
from handful.service.platform.settings import Settings
from handful.service.texts.answers import TextPrediction


class NewText(TextOrFields):
    text: Stored
    """A blank one is left out."""
    text_pair: Stored | None = None
    id: Annotated[ExampleId, Spelled] | None = None
    """Your own id. It replaces the stored text that has it."""
    columns: dict[Stored, Cell] = Field({}, max_length=MAX_COLUMNS, fail_fast=True)
    """Anything else that is known of it, to count by."""
    drawn: bool = False
    """It belongs to a random sample of the texts, so once it is labelled it counts as checked."""

    @model_validator(mode="after")
    def _fields_are_columns_too(self) -> Self:
        self.columns = {**self.fields, **self.columns} if self.fields else self.columns
        return self


AnyText = Annotated[NewText, BeforeValidator(text_as_object, json_schema_input_type=str | NewText)]


def check_new_texts(texts: Sequence[NewText], settings: Settings) -> None:
    check_text_total(len(texts), settings)
    check_texts("texts", texts, settings)
    check_ids("text", (x.id for x in texts))


class NewTexts(RequestBody):
    texts: list[AnyText] = Field(min_length=1, fail_fast=True)
    """Each a string, or an object with `text`."""


class Verdict(Labelling):
    """One of `label`, `labels`, `out_of_scope`, `skip` and `undo`."""

    id: Annotated[ExampleId, Spelled]
    skip: bool = False
    """Do not suggest it again."""
    undo: bool = False
    """Put it back as it was before it was last labelled or skipped."""
    overwrite: bool | None = None
    """If false, a text that is an example already keeps its labels. It must be true to replace
    another person's answer."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        named = (self.label is not None) + (self.labels is not None)
        if named + self.out_of_scope + self.skip + self.undo != 1:
            raise ValueError("give exactly one of label, labels, out_of_scope, skip and undo")
        return self

    @property
    def labelling(self) -> Labelled | None:
        return None if self.skip or self.undo else self.parsed()


class Verdicts(RequestBody):
    texts: list[Verdict] = Field(min_length=1, fail_fast=True)


class StoredReply(ClassifierReply):
    added: int
    """With those that replaced a text."""
    repeats: int
    """Those that were left out for being stored already."""


class RemovedReply(ClassifierReply):
    erased: int


class TextReply(WithFields):
    id: str
    text: str
    text_pair: str | None
    columns: dict[str, Any]
    prediction: TextPrediction | None
    """Null until the job has reached it."""
    example: str | None
    """The id of the example that has this text."""
    labelling: Labelled | None
    """That example's."""
    skipped: bool


class TextPage(Page[TextReply]):
    total: int
    """On all pages."""
    columns: list[str]
    version: int | None
    job: str | None
    """The job that is still bringing the predictions up to the version that serves."""


@dataclass(frozen=True)
class TextFilter:
    """Its fields are query parameters."""

    label: Annotated[
        Stored | None, Query(description="Only those that are counted under this.")
    ] = None
    no_label: Annotated[bool, Query(description="Only those that fit no label.")] = False
    abstain: Annotated[
        Literal["true", "false", "out_of_scope", "low_confidence", "too_long", "non_answer"] | None,
        Query(description="Whether, or why, it abstains."),
    ] = None
    search: Annotated[
        Stored | None,
        Query(
            max_length=200,
            description="Only those that hold it in their text, pair, id or columns.",
        ),
    ] = None

    @property
    def needs_predictions(self) -> bool:
        return bool(self.label or self.no_label or self.abstain)


def without_blanks(given: Sequence[NewText]) -> tuple[list[NewText], list[Message]]:
    """With a note of how many were left out."""
    kept = [x for x in given if x.text.strip()]
    blank = len(given) - len(kept)
    return kept, [WarningCode.blank_texts_skipped(count=blank)] if blank else []
