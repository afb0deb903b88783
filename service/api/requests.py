"""What callers send. The limits that are settings are checked in `domain/limits.py`."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from handful.core.data.tables.table import MAX_COLUMNS
from handful.core.options import LongText, MethodName
from handful.service.api.fields import (
    Cell,
    Count,
    ExampleId,
    Filled,
    LabelName,
    LabelShares,
    Name,
    Positive,
    Share,
    Spelled,
    Stored,
    SuggestionCount,
)
from handful.service.domain.options import Policy, Source

MAX_FIELDS = 32


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, value: Any) -> Any:
        # Each unknown field would become an error object many times its size.
        if isinstance(value, dict) and len(value) > MAX_FIELDS:
            raise ValueError(f"has {len(value):,} fields; use only {', '.join(cls.model_fields)}")
        return value


class Labelling(Request):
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


class Relabelling(Labelling):
    source: Source = Field("person", exclude=True)
    """`definition` lets the next definition replace it. All of a definition's own have that."""


class NewExample(Relabelling):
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


class NewExamples(Request):
    examples: list[NewExample] = Field(min_length=1, fail_fast=True)


class NewText(Request):
    text: Stored
    """A blank one is left out."""
    text_pair: Stored | None = None
    id: Annotated[ExampleId, Spelled] | None = None
    """Your own id. It replaces the stored text that has it."""
    columns: dict[Stored, Cell] = Field({}, max_length=MAX_COLUMNS, fail_fast=True)
    """Anything else that is known of it, to count by."""
    drawn: bool = False
    """It belongs to a random sample of the texts, so once it is labelled it counts as checked."""


def _as_input(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


AnyText = Annotated[NewText, BeforeValidator(_as_input, json_schema_input_type=str | NewText)]


class OptionFields(Request):
    """How a classifier is built and reads its inputs."""

    method: MethodName = "leopard"
    steps: Count | None = None
    """LEOPARD's steps, at most 200; 0 is the generated head alone. By default, the model's own."""
    max_tokens: Positive | None = None
    """By default 256, or the model's limit if that is lower."""
    long_text: LongText = "truncate"
    """`chunk` reads all of a long text, in parts of `max_tokens`."""
    multi_label: bool = False
    seed: Count = 0
    clean: bool = False
    """Texts are messages: drop markup, quoted replies and signatures before reading them."""


class Definition(OptionFields):
    examples: list[NewExample] = Field([], fail_fast=True)
    """Required, unless there are `labels`."""
    labels: list[LabelName] = Field([], fail_fast=True)
    """Labels by name, which need no example."""
    texts: list[AnyText] = Field([], fail_fast=True)
    """Unlabelled texts to store and learn from."""
    name: Name | None = None
    model: str = Field("default", max_length=64)
    descriptions: dict[Stored, Stored] = Field({}, fail_fast=True)
    """What each label means. Like the labels' own names, it steers the classifier."""
    label_shares: LabelShares | None = "auto"
    """How common each label is in traffic: by the best evidence, all alike, as among the examples
    or the checked texts, or by weight."""

    @model_validator(mode="after")
    def _something_to_learn(self) -> Self:
        if not self.examples and not self.labels:
            raise ValueError("examples: required, unless `labels` names the labels")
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


class Log(Request):
    share: Annotated[float, Field(gt=0, le=1)]
    """Of the predictions, chosen at random."""
    texts: bool = True
    keep_days: Annotated[float, Field(gt=0, le=3_650)] = 30


class ClassifierChange(Request):
    version: Positive | Literal["latest"] | None = None
    """Serve this version until told `latest`. The examples stay as they are."""
    model: str | None = Field(None, max_length=64)
    """Rebuild on the checkpoint that this model name means today."""
    min_confidence: Share | None = None
    """Abstain below it; when multi-label, give the labels that reach it. Null for the default."""
    min_in_scope: Share | None = None
    """Abstain below it. Null for the default, 0.5; 0 turns no text away."""
    target_precision: Share | None = None
    """Set `min_confidence` for each version so that this share of answers is right."""
    label_shares: LabelShares | None = None
    """How common each label is in traffic. It needs no rebuild. Null for `auto`."""
    clean: bool | None = None
    """Whether texts are cleaned as messages. Changing it rebuilds."""
    log: Log | None = None
    """Log predictions from now on. Null stops that, and what was logged expires as before."""
    promote: Policy | None = None
    """Whether a new version serves at once, waits for a person, or must pass the test set."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.min_confidence is not None and self.target_precision is not None:
            raise ValueError("target_precision sets min_confidence, so give only one of them")
        return self


class LabelChange(Request):
    label: LabelName
    name: LabelName | None = None
    """Its new name. If another label has that name, the two are merged."""
    description: Stored | None = None
    """Empty or null removes it."""


class NewLabel(Request):
    label: LabelName
    description: Stored | None = None


class Input(Request):
    text: str
    text_pair: str | None = None
    id: Annotated[ExampleId, Spelled] | None = None
    """Your own id, which the prediction and the log give as `input_id`."""


AnyInput = Annotated[Input, BeforeValidator(_as_input, json_schema_input_type=str | Input)]


class Inputs(Request):
    inputs: list[AnyInput] = Field(fail_fast=True)
    """One input or a list; each a string, or an object with `text` and `text_pair`."""
    version: Positive | None = None

    @field_validator("inputs", mode="before", json_schema_input_type=AnyInput | list[AnyInput])
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | dict) else value


class Predict(Inputs):
    top_k: Positive | None = None
    """Return only this many scores."""
    labels: list[LabelName] | None = Field(None, min_length=1, fail_fast=True)
    """Choose only among these."""
    explain: bool = False
    """Add `similar`, the nearest stored examples."""
    log: bool = True
    """False keeps a trial out of the prediction log. It needs a `write` key."""


class Suggest(Inputs):
    inputs: list[AnyInput] = Field([], fail_fast=True)
    """One input or a list. Leave it out to draw on the stored texts."""
    count: SuggestionCount = 10
    label: LabelName | None = None
    """Of the stored texts, suggest only likely examples of this label."""
    exclude: list[Annotated[ExampleId, Spelled]] = Field([], fail_fast=True)
    """The ids of stored texts that are in hand already."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if "inputs" in self.model_fields_set and (self.label is not None or self.exclude):
            raise ValueError("label and exclude are for stored texts, so leave inputs out")
        return self


class Evaluate(NewExamples):
    version: Positive | None = None


class StoredDefinition(NewClassifier):
    """As a reply, it always has `examples`."""

    examples: list[NewExample]
