"""A classifier's examples beside a sample of its unlabelled texts. m texts, N labels, D features.

Everything here reads the first stage's features, so that no text is encoded again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor

from handful.core.classifier.parts import Calibration, Head
from handful.core.classifier.shares import Shares
from handful.core.data.examples import AnyExample
from handful.core.data.tokens import Text
from handful.core.learning.first_stage import first_head
from handful.core.learning.held_out import hold_out
from handful.core.learning.inputs import Inputs, encode_in_torch, read_inputs
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.learning.run import Encode
from handful.core.trust.folds import folds
from handful.core.trust.suggestions import Pick, guide, likely
from handful.core.trust.topics import USUAL_MOST, Group, unplaced

POOL = 5_000
"""The texts that are enough to choose suggestions from, to count and to group."""


@dataclass(frozen=True, eq=False)
class Pool:
    model: Model
    inputs: Inputs
    features: Tensor
    """[m, D], of texts in random order."""

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        model: Model,
        plan: Plan,
        examples: Sequence[AnyExample],
        embeddings: Mapping[Text, Tensor],
        features: Tensor,
        encode: Encode | None = None,
    ) -> "Pool":
        """The arguments are as for `build`, whose `texts` are the first of these features."""
        features, encode = (
            features.to(model.device, model.dtype),
            encode or partial(encode_in_torch, model),
        )
        inputs = read_inputs(model, plan, examples, embeddings, features, encode, lambda _: None)
        return cls(model, inputs, features)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.inputs.support.labels

    def suggest(
        self,
        rows: Sequence[int],
        count: int,
        shares: Shares | None = None,
        label: str | None = None,
    ) -> list[Pick]:
        """Among these rows, in their order. With `label`, only likely examples of it."""
        rows, multi_label = list(rows), self.inputs.support.multi_label
        features, chances = self.features[rows], self._chances(self.head, shares)[rows]
        if label is None:
            counts = self.inputs.embedded.members.sum(0)
            picks = guide(features, chances, counts, count, multi_label)
        else:
            column = self.labels.index(label)
            picks = [Pick(x, "likely", column) for x in likely(features, chances, column, count)]
        return [Pick(rows[pick.row], pick.reason, pick.label) for pick in picks]

    def fold_of(self, text: Text) -> int:
        """The index of a head that did not learn from the text. The last has all examples."""
        return self._held_out_by.get(text, len(self._folds))

    def held_out_logits(self, texts: Sequence[Text], features: Tensor) -> Tensor:
        """[n, D] -> [n, N], each by a head that did not learn from the text."""
        logits, scorers = self.head(features), [self.fold_of(text) for text in texts]
        for fold in set(scorers) - {len(self._folds)}:
            rows = [row for row, scorer in enumerate(scorers) if scorer == fold]
            logits[rows] = self._fold_heads[fold](features[rows])
        return logits

    @cached_property
    def fold_chances(self) -> list[Tensor]:
        """[m, N] from each fold's head, and last from the whole one."""
        counts = (self.inputs.embedded.members.sum(0) + 1).tolist()
        shares = Shares.of(counts, counts, self.inputs.support.multi_label)
        return [self._chances(head, shares) for head in [*self._fold_heads, self.head]]

    def unplaced(self, texts: Sequence[str], count: int | None = None) -> list[Group]:
        """Groups of the texts, one for each row, that no label fits. The clearest come first."""
        logits, examples = self.head(self.features), self.inputs.embedded.features
        return unplaced(self.features, texts, logits, examples)[: count or USUAL_MOST]

    @cached_property
    def head(self) -> Head:
        return first_head(self.model, self.inputs)

    @cached_property
    def _calibration(self) -> Calibration:
        return hold_out(self.model, self.inputs).calibration

    @cached_property
    def _folds(self) -> list[tuple[list[int], list[int]]]:
        return list(folds(self.inputs.support))

    @cached_property
    def _held_out_by(self) -> dict[Text, int]:
        examples = self.inputs.examples
        return {examples[row].input: i for i, (_, held) in enumerate(self._folds) for row in held}

    @cached_property
    def _fold_heads(self) -> list[Head]:
        return [first_head(self.model, self.inputs, x) for x, _ in self._folds]

    def _chances(self, head: Head, shares: Shares | None) -> Tensor:
        scale, shift = self._calibration.scale, self._calibration.shift
        shift = shift + shift.new_tensor(shares.offsets) if shares else shift
        return Calibration(scale, shift)(head(self.features), self.inputs.support.multi_label)
