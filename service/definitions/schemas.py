"""Definitions and changes, as callers send them, and what they are told of the effect."""

from typing import Annotated, Any, Literal, Self

from fastapi import Query
from pydantic import ConfigDict, Field, model_validator

from handful.core.classifier.thresholds import PerLabel
from handful.core.data.reading import LongText
from handful.core.data.tables.table import MAX_COLUMNS
from handful.core.options import MethodName
from handful.core.reader.questions import Question
from handful.core.saved.manifest import PerLabelShare
from handful.service.classifiers import LogSetting, OptionFields, Policy, TeacherSetting
from handful.service.examples import NewExample
from handful.service.platform.http.fields import (
    LabelName,
    LabelShares,
    Name,
    Positive,
    Share,
    Stored,
)
from handful.service.platform.http.schemas import RequestBody
from handful.service.texts import AnyText

THRESHOLDS = ("min_confidence", "min_in_scope", "target_precision")
ColumnName = Annotated[Stored, Field(max_length=10_000)]


class ColumnNames(RequestBody):
    text: list[ColumnName] = Field([], max_length=MAX_COLUMNS, fail_fast=True)
    pair: ColumnName | None = None
    labels: list[ColumnName] = Field([], max_length=MAX_COLUMNS, fail_fast=True)
    levels: bool = False
    """Whether those of `labels` are the levels of a hierarchy."""


class AnswerFields(RequestBody):
    """The settings that need no build. One that is left out stays as it is."""

    min_confidence: PerLabelShare | None = None
    """Abstain below it; when multi-label, give the labels that reach it. Null for the default.
    It may be `{label: value}`, with `*` for the rest."""
    min_in_scope: Share | None = None
    """Abstain below it. Null for the default, 0.5; 0 turns no text away."""
    target_precision: PerLabelShare | None = None
    """Set `min_confidence` for each version so that this share of answers is right. As
    `{label: value}`, with `*` for the rest, it holds for each label alone."""
    promote: Policy | None = None
    """Whether a new version serves at once, waits for a person, or must pass the test set."""
    log: LogSetting | None = None
    """Log predictions from now on. Null stops that, and what was logged expires as before."""
    learn_from_traffic: bool | None = None
    """Store a sample of the logged texts that its question is asked about. It turns the log on."""
    teacher: TeacherSetting | None = None
    """It answers the texts that the classifier is unsure of. Null removes it."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.min_confidence is not None and self.target_precision is not None:
            raise ValueError("target_precision sets min_confidence, so give only one of them")
        return self

    @property
    def thresholds(self) -> dict[str, PerLabel | None]:
        """Those given. None restores the default."""
        return self.model_dump(include=set(THRESHOLDS), exclude_unset=True)

    @property
    def settings(self) -> dict[str, Any]:
        """Those given. A null `promote` or `learn_from_traffic` says nothing."""
        given = self.model_dump(include=self.model_fields_set & AnswerFields.model_fields.keys())
        silent = ("promote", "learn_from_traffic")
        return {name: x for name, x in given.items() if x is not None or name not in silent}


class Definition(AnswerFields, OptionFields):
    examples: list[NewExample] = Field([], fail_fast=True)
    """Required, unless there are `labels`."""
    labels: list[LabelName] = Field([], fail_fast=True)
    """Labels by name, which need no example. When `ordered`, all of them from low to high."""
    texts: list[AnyText] = Field([], fail_fast=True)
    """Unlabelled texts to store and learn from."""
    name: Name | None = None
    model: str = Field("default", max_length=64)
    descriptions: dict[Stored, Stored] = Field({}, fail_fast=True)
    """What each label means. Like the labels' own names, it steers the classifier."""
    label_shares: LabelShares | None = "auto"
    """How common each label is in traffic: by the best evidence, all alike, as among the examples
    or the checked texts, or by weight."""
    question: Question | None = None
    """Any equal question is then answered by this classifier. Its options become labels. Null
    removes it, and without this the classifier keeps its own."""
    question_labels: dict[str, LabelName | None] | None = None
    """The label of each option that is not spelled like it."""
    reader: bool = True
    """Whether the reader helps to teach it, where it has stored texts and few examples."""
    read_columns: ColumnNames | None = None
    """The columns to look for in later files. By default those of this file, or as they are."""

    @model_validator(mode="after")
    def _something_to_learn(self) -> Self:
        if not (self.examples or self.labels or self.question):
            raise ValueError("examples: required, unless `labels` names the labels")
        if (
            self.learn_from_traffic
            and "log" in self.model_fields_set
            and not (self.log and self.log.texts)
        ):
            raise ValueError("learn_from_traffic needs a `log` with texts")
        return self


class NewClassifier(Definition):
    name: Name

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "tickets",
                    "examples": [
                        {"text": "I was charged twice", "label": "billing"},
                        {"text": "The app closes at start", "label": "bug"},
                    ],
                }
            ]
        }
    )


class ClassifierChange(AnswerFields):
    version: Positive | Literal["latest"] | None = None
    """Serve this version until told `latest`. The examples stay as they are."""
    model: str | None = Field(None, max_length=64)
    """Rebuild on the checkpoint that this model name means today."""
    label_shares: LabelShares | None = None
    """How common each label is in traffic. It needs no rebuild. Null for `auto`."""
    method: MethodName | None = None
    """Changing it rebuilds, and drops any `steps`."""
    long_text: LongText | None = None
    """Changing it rebuilds."""
    clean: bool | None = None
    """Whether texts are cleaned as messages. Changing it rebuilds."""
    ordered: bool | None = None
    """Whether the labels are a scale. Changing it rebuilds."""
    labels: list[LabelName] | None = Field(None, fail_fast=True)
    """When `ordered`, all the labels from low to high, with any new ones. Changing it rebuilds."""
    question: Question | None = None
    """Any equal question is then answered by this classifier. Null removes it."""
    question_labels: dict[str, LabelName | None] | None = None
    """The label of each option that is not spelled like it."""
    reader: bool | None = None
    """Whether the reader helps to teach it. Where it has stored texts, changing it rebuilds."""

    @property
    def options(self) -> dict[str, Any]:
        """Those given that a build depends on."""
        return self.model_dump(include=set(OptionFields.model_fields), exclude_none=True)


class StoredDefinition(NewClassifier):
    """As a reply, it also gives the settings that are unset, so that applying it unsets them."""

    examples: list[NewExample]
    ordered: bool
    min_confidence: PerLabelShare | None
    min_in_scope: Share | None
    target_precision: PerLabelShare | None
    promote: Policy
    log: LogSetting | None
    learn_from_traffic: bool
    teacher: TeacherSetting | None
    question: Question | None
    read_columns: ColumnNames | None


Prune = Annotated[
    bool, Query(description="Also remove the examples and labels that no definition gave.")
]
