"""What a classifier made of a test set, in a form that can follow shares and thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import safetensors.torch
import torch
from torch import Tensor

from handful.core.classifier.answers import Rules, Scores
from handful.core.trust.comparison import Answer

# Only a row's likeliest labels are stored.
LIKELIEST = 64


@dataclass(frozen=True, eq=False)
class Trial:
    chances: Tensor  # [n, k], calibrated, before any shares
    columns: Tensor  # [n, k], their labels
    in_scope: Tensor  # [n]
    seen: Tensor  # [n], whether the row is one of the classifier's own examples

    @classmethod
    def of(cls, parts: Sequence[Scores], seen: Sequence[bool]) -> "Trial":
        every = torch.cat([x.chances for x in parts])
        chances, columns = every.topk(min(LIKELIEST, every.shape[1]))
        in_scope = torch.cat([x.in_scope for x in parts])
        return cls(chances.float(), columns.int(), in_scope.float(), torch.tensor(seen))

    def answers(self, labels: Sequence[str], rules: Rules, multi_label: bool) -> list[Answer]:
        """As `predict` gives them. Low confidence leaves a label standing, as it does there."""
        offsets = torch.tensor(rules.shares.offsets)[self.columns] if rules.shares else 0
        chosen: list[list[int]] = [[] for _ in range(len(self.chances))]
        if multi_label:
            given = (self.chances.logit() + offsets).sigmoid() >= rules.threshold(multi_label)
            rows = given.nonzero()[:, 0].tolist()
            for row, column in zip(rows, self.columns[given].tolist(), strict=True):
                chosen[row].append(column)
        else:
            best = (self.chances.log() + offsets).argmax(1, keepdim=True)
            chosen = self.columns.gather(1, best).tolist()
        return [
            None if scope < rules.min_in_scope else frozenset(labels[x] for x in columns)
            for columns, scope in zip(chosen, self.in_scope.tolist(), strict=True)
        ]

    def to_bytes(self) -> bytes:
        return safetensors.torch.save({name: x.contiguous() for name, x in vars(self).items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Trial":
        return cls(**safetensors.torch.load(content))
