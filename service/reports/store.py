"""A version's report as it is stored."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from torch import Tensor

from handful.core.data.examples import AnyExample
from handful.core.data.support import Support
from handful.core.saved.manifest import Basis
from handful.core.trust.inspection import repeats, suspects
from handful.core.trust.quality import Quality
from handful.service.examples import ExampleRecord

MAX_SHOWN, MAX_IN_GROUP = 100, 10
# More than are shown, so that others take the place of those that are dismissed.
MAX_SUSPECTS = 2_000


class StoredReport(BaseModel):
    """It holds no text, so removing an example erases it here too."""

    basis: Basis = "held_out_heads"
    quality: Quality
    """With even shares."""
    duplicates: list[list[int]]
    conflicts: list[list[int]]
    suspects: list[tuple[int, str, float]]
    """(example id, the label that it probably should have, its chance)."""

    @classmethod
    def of(
        cls,
        examples: Sequence[AnyExample],
        support: Support,
        held_out: Sequence[int],
        chances: Tensor,
        quality: Quality,
        basis: Basis,
        records: Sequence[ExampleRecord],
    ) -> "StoredReport":
        """`examples` are the support set's rows, and `chances` [h, N] those of `held_out`.
        They give the suspects, and `quality` may rest on other rows."""
        duplicates: list[list[int]] = []
        conflicts: list[list[int]] = []
        for rows in repeats([record.example for record in records]):
            group = [records[row] for row in rows]
            # One of each labelling first, so that a shortened group still shows its conflict.
            kinds = {(x.example.labels, x.example.out_of_scope): x.id for x in group}
            shown = list(dict.fromkeys([*kinds.values(), *(x.id for x in group)]))[:MAX_IN_GROUP]
            (conflicts if len(kinds) > 1 else duplicates).append(sorted(shown))
        ids: dict[AnyExample, int] = {record.example: record.id for record in records}
        truth = support.truth(chances)[list(held_out)]
        doubted = [
            (ids[examples[held_out[row]]], support.labels[label], chance)
            for row, label, chance in suspects(chances, truth, support.label_sets is not None)
        ]
        return cls(
            basis=basis,
            quality=quality,
            duplicates=duplicates[:MAX_SHOWN],
            conflicts=conflicts[:MAX_SHOWN],
            suspects=list({suspect[0]: suspect for suspect in doubted}.values())[:MAX_SUSPECTS],
        )

    def columns(self) -> dict[str, Any]:
        report = self.model_dump(mode="json")
        return {"report": report, "thresholds": report["quality"]["thresholds"]}
