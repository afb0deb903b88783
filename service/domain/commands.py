"""What use cases are asked to do, whether the request was JSON or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from handful.core.classifier.shares import LabelShares
from handful.core.options import Options
from handful.core.saved.folder import Saved
from handful.service.domain.options import LogSetting, Policy, Source

Cell = str | bool | int | float | None


class HasText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def text_pair(self) -> str | None: ...


@dataclass(frozen=True, kw_only=True, slots=True)
class Labelling:
    labels: tuple[str, ...]
    """Sorted, and without repeats."""
    out_of_scope: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class NewExample(Labelling):
    text: str
    text_pair: str | None = None
    id: str | None = None
    correction: bool = False
    """It counts as later than the examples that come with it."""
    picked: bool = False
    """Its text was picked for being doubtful, likely or wrong."""
    source: Source = "person"
    """A definition's own examples have `definition`, whatever this says."""

    @classmethod
    def of(cls, text: HasText, given: Labelling, **fields: Any) -> "NewExample":
        return cls(
            text=text.text,
            text_pair=text.text_pair,
            labels=given.labels,
            out_of_scope=given.out_of_scope,
            **fields,
        )

    def as_sent(self, multi_label: bool) -> dict[str, Any]:
        """As a request holds it."""
        row: dict[str, Any] = {"id": self.id, "text": self.text, "text_pair": self.text_pair}
        if self.out_of_scope:
            row["out_of_scope"] = True
        else:
            row |= {"labels": list(self.labels)} if multi_label else {"label": self.labels[0]}
        return row | {"correction": self.correction} | ({"picked": True} if self.picked else {})


@dataclass(frozen=True, slots=True)
class NewText:
    text: str
    text_pair: str | None = None
    id: str | None = None
    columns: Mapping[str, Cell] = field(default_factory=dict)
    drawn: bool = False


@dataclass(frozen=True)
class Definition:
    """All that a classifier is made from."""

    name: str | None
    model: str
    options: Options
    examples: Sequence[NewExample]
    descriptions: Mapping[str, str]
    notes: Sequence[str] = ()
    """What was assumed or skipped in its file, if it came from one."""
    label_shares: LabelShares = "auto"
    labels: Sequence[str] = ()
    """Those that need no example."""
    texts: Sequence[NewText] = ()
    thresholds: Mapping[str, float | None] = field(default_factory=dict)
    """Only those to set, as in a change."""
    saved: Saved | None = None
    """A classifier that was built from all this elsewhere, and is to serve as it is."""
    read_columns: Mapping[str, Any] | None = None
    """The columns of its file that held the texts."""


@dataclass(frozen=True)
class ClassifierChange:
    version: int | Literal["latest"] | None
    model: str | None
    thresholds: Mapping[str, float | None]
    """Only those to set, by name. None restores the default."""
    label_shares: LabelShares | None = None
    """None leaves them as they are."""
    clean: bool | None = None
    log: LogSetting | Literal["off"] | None = None
    promote: Policy | None = None


@dataclass(frozen=True)
class LabelChange:
    label: str
    name: str | None
    description: str | None
    """None leaves it as it is, and an empty one removes it."""


@dataclass(frozen=True)
class Predict:
    inputs: Sequence[HasText]
    version: int | None = None
    top_k: int | None = None
    labels: Sequence[str] | None = None
    explain: bool = False
    input_ids: Sequence[str | None] = ()
    """The caller's own, for each input or for none."""
    log: bool = True


@dataclass(frozen=True)
class Suggest:
    inputs: Sequence[HasText]
    version: int | None
    count: int
    sampled: bool = False
    """Drawn from a file. They are not the caller's to shorten, so long ones are truncated."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class SuggestStored:
    version: int | None
    count: int
    label: str | None = None
    exclude: Sequence[str] = ()


@dataclass(frozen=True)
class Evaluate:
    examples: Sequence[NewExample]
    version: int | None
    start: int
    """The first example that may be listed as a mistake."""
    limit: int
