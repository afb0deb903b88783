"""What callers send about stored texts, topics and counts, and what they are answered."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from handful.core.trust.quality import Estimate
from handful.service.api.fields import ExampleId, GroupCount, Spelled
from handful.service.api.replies import ClassifierReply, Page, Reply, when_set
from handful.service.api.requests import AnyText, Labelling, Request
from handful.service.domain.counts import CountsRecord, Row, Tally


class NewTexts(Request):
    texts: list[AnyText] = Field(min_length=1, fail_fast=True)
    """Each a string, or an object with `text`."""


class Verdict(Labelling):
    """One of `label`, `labels`, `out_of_scope`, `skip` and `undo`."""

    id: Annotated[ExampleId, Spelled]
    skip: bool = False
    """Do not suggest it again."""
    undo: bool = False
    """Put it back as it was before it was last labelled or skipped."""
    overwrite: bool = True
    """If false, a text that is an example already keeps its labels."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        named = (self.label is not None) + (self.labels is not None)
        if named + self.out_of_scope + self.skip + self.undo != 1:
            raise ValueError("give exactly one of label, labels, out_of_scope, skip and undo")
        return self


class Verdicts(Request):
    texts: list[Verdict] = Field(min_length=1, fail_fast=True)


class StoredReply(ClassifierReply):
    added: int
    """With those that replaced a text."""
    repeats: int
    """Those that were left out for being stored already."""


class RemovedReply(ClassifierReply):
    erased: int


class Download(Request):
    scores: bool = False
    """Add a column `score_<label>` for each label."""
    empty_on_abstain: bool = False
    """Give no label where `abstain` is set."""


class FindTopics(Request):
    count: GroupCount | None = None
    """The most groups to make. By default it follows the number of texts, up to 20."""


class TopicsOfTexts(FindTopics, NewTexts):
    model: str = Field("default", max_length=64)
    clean: bool = False
    """Texts are messages: drop markup, quoted replies and signatures before reading them."""


class StoredPrediction(Reply):
    label: str | None
    """Null for a text that `"long_text": "reject"` refuses, whose `abstain` is `too_long`."""
    labels: list[str] | None = when_set()
    confidence: float | None
    abstain: str | None


class Said(Reply):
    labels: list[str]
    out_of_scope: bool


class TextReply(Reply):
    id: str
    text: str
    text_pair: str | None
    columns: dict[str, Any]
    prediction: StoredPrediction | None
    """Null until the job has reached it."""
    example: str | None
    """The id of the example that has this text."""
    labelling: Said | None
    """That example's."""
    skipped: bool


class TextPage(Page[TextReply]):
    total: int
    """On all pages."""
    columns: list[str]
    version: int | None
    job: str | None
    """The job that is still bringing the predictions up to the version that serves."""


class Share(Reply):
    predicted: int
    """The texts that a person has put here, and the rest that the classifier puts here."""
    share: float
    """Their share of the texts that have been predicted."""
    estimate: Estimate | None
    """The true share, and the figure to quote: `share`, corrected as far as the checked texts
    support. Null where none is checked."""

    @staticmethod
    def fields_of(tally: Tally, row: Row) -> dict[str, Any]:
        estimate = tally.estimates.get(row)
        return {"predicted": tally.predicted[row], "share": tally.share(row), "estimate": estimate}


class LabelShare(Share):
    name: str


class Counted(Reply):
    texts: int
    checked: int
    abstained: int
    labels: list[LabelShare]
    no_label: Share
    """The texts that fit no label. They are in no label's count."""

    @staticmethod
    def fields_of(tally: Tally, record: CountsRecord) -> dict[str, Any]:
        labels = [LabelShare(name=x, **Share.fields_of(tally, x)) for x in record.labels]
        return vars(tally) | {"labels": labels, "no_label": Share(**Share.fields_of(tally, None))}


class Segment(Counted):
    value: str
    """Empty for the texts that have none."""


class CountsReply(Counted):
    version: int | None
    job: str | None
    """The job that is still predicting the texts."""
    note: str | None
    segments: list[Segment]
    """One for each value of the column `by`, the largest first."""

    @classmethod
    def of(cls, record: CountsRecord) -> Self:
        segments = sorted(record.counts.segments.items(), key=lambda x: (-x[1].texts, x[0]))
        return cls(
            version=record.version,
            job=record.job,
            note=" ".join(record.notes) or None,
            segments=[Segment(value=x, **cls.fields_of(tally, record)) for x, tally in segments],
            **cls.fields_of(record.counts.whole, record),
        )
