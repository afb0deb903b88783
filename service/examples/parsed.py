"""Examples on their way to being stored, however they came."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from handful.service.classifiers import Source
from handful.service.platform.limits import HasText


@dataclass(frozen=True, kw_only=True, slots=True)
class Labelled:
    labels: tuple[str, ...]
    """Sorted, and without repeats."""
    out_of_scope: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class LabelledExample(Labelled):
    text: str
    text_pair: str | None = None
    id: str | None = None
    correction: bool = False
    """It counts as later than the examples that come with it."""
    picked: bool = False
    """Its text was picked for being doubtful, likely or wrong."""
    source: Source = "person"
    """A definition's own examples have `definition`, unless this says `teacher`."""

    @classmethod
    def of(cls, text: HasText, given: Labelled, **fields: Any) -> "LabelledExample":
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
        row |= {"source": "teacher"} if self.source == "teacher" else {}
        return row | {"correction": self.correction} | ({"picked": True} if self.picked else {})


def label_counts(given: Iterable[Labelled]) -> dict[str, Any]:
    """How often each label was given, for the audit."""
    counts = Counter(name for x in given for name in x.labels)
    return {"labels": dict(sorted(counts.items()))} if counts else {}
