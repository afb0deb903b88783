"""Examples and labels, as callers send them and are shown them."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from handful.service.classifiers import Source
from handful.service.examples.parsed import Labelled, LabelledExample
from handful.service.platform.http.fields import ExampleId, Filled, LabelName, Spelled, Stored
from handful.service.platform.http.records import TextOrFields, WithFields
from handful.service.platform.http.schemas import RequestBody, when_set


class Labelling(RequestBody):
    """One of `label`, `labels` and `"out_of_scope": true`."""

    label: LabelName | None = None
    """A number is read as its string."""
    labels: list[LabelName] | None = Field(None, fail_fast=True)
    """For a multi-label classifier. It may be empty."""
    out_of_scope: bool = False
    """Marks a text that the classifier should turn away."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = (self.label is not None) + (self.labels is not None) + self.out_of_scope
        if ways != 1:
            fault = "give only one of" if ways else "a label is required; give one of"
            raise ValueError(f'{fault} label, labels and "out_of_scope": true')
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label,) if self.label is not None else tuple(sorted(set(self.labels or ())))

    def parsed(self) -> Labelled:
        return Labelled(labels=self.names, out_of_scope=self.out_of_scope)


class Relabelling(Labelling):
    source: Source = Field("person", exclude_if=lambda value: value != "teacher")
    """`definition` lets the next definition replace it, and a definition's own have that. `teacher`
    marks a model's answer, which makes no label and yields to anyone else's."""


class NewExample(Relabelling, TextOrFields):
    text: Filled
    text_pair: Stored | None = None
    """A hypothesis, or the phrase of `text` to classify."""
    id: Annotated[ExampleId, Spelled] | None = None
    """Your own id for the example; one is made up otherwise."""
    correction: bool = Field(False, exclude_if=lambda value: not value)
    """It overrules the request's other examples with the same text, as a later request would."""
    picked: bool = Field(False, exclude_if=lambda value: not value)
    """Its text was picked for being doubtful or wrong, so it teaches but sets no figure. Texts
    that Handful suggested are marked without this."""
    author: SkipJsonSchema[Any] = Field(None, exclude=True)
    """Ignored, like `labelled_at`, so that a listed example can be sent back as it is."""
    labelled_at: SkipJsonSchema[Any] = Field(None, exclude=True)

    @model_validator(mode="after")
    def _has_a_value(self) -> Self:
        if not self.text:
            raise ValueError("all its fields are blank; fill one in or leave the example out")
        return self

    def parsed(self) -> LabelledExample:
        own = {"id": self.id, "correction": self.correction, "picked": self.picked}
        return LabelledExample.of(self, super().parsed(), **own, source=self.source)


class NewExamples(RequestBody):
    examples: list[NewExample] = Field(min_length=1, fail_fast=True)


class LabelChange(RequestBody):
    label: LabelName
    name: LabelName | None = None
    """Its new name. If another label has that name, the two are merged. Any labels beneath
    it move with it."""
    description: Stored | None = None
    """Empty or null removes it."""


class NewLabel(RequestBody):
    label: LabelName
    description: Stored | None = None


class ExampleReply(WithFields):
    id: str
    text: str
    text_pair: str | None
    label: str | None = when_set()
    labels: list[str] | None = when_set()
    out_of_scope: Literal[True] | None = when_set()
    source: Source | None = when_set()
    """Who gave its labels. A row of the test set has none."""
    author: str | None = when_set()
    """The name of the key that gave them."""
    labelled_at: datetime | None = when_set()
    picked: Literal[True] | None = when_set()
