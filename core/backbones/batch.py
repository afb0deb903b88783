"""Pack token sequences end to end, so that only attention ever sees padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor

from handful.core.data.tokens import Tokens


@dataclass(frozen=True, eq=False)
class Batch:
    """B texts of T tokens in all, the longest having L."""

    ids: Tensor  # [T]
    positions: Tensor  # [T], within the token's text
    rows: Tensor  # [T], the token's text
    second: Tensor  # [T], true in a second segment
    slots: Tensor  # [T], the token's place in a padded [B × L]
    starts: Tensor  # [B], each text's first token
    mask: Tensor  # [B, L], false for padding

    @classmethod
    def of(cls, texts: Sequence[Tokens], device: torch.device) -> "Batch":
        lengths = torch.tensor([len(text) for text in texts])
        mask = torch.arange(int(lengths.max())) < lengths[:, None]
        rows, positions = mask.nonzero(as_tuple=True)
        fields = (
            torch.tensor(list(chain.from_iterable(text.ids for text in texts))),
            positions,
            rows,
            positions >= torch.tensor([text.second_start for text in texts])[rows],
            rows * mask.shape[1] + positions,
            lengths.cumsum(0) - lengths,
            mask,
        )
        return cls(*(field.to(device) for field in fields))

    def pad(self, packed: Tensor) -> Tensor:
        """[T, ...] -> [B, L, ...], with zeros for padding."""
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return padded.index_copy_(0, self.slots, packed).view(*self.mask.shape, *packed.shape[1:])

    def pack(self, padded: Tensor) -> Tensor:
        """[B, L, ...] -> [T, ...]."""
        return padded.flatten(0, 1).index_select(0, self.slots)

    def sums(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """[T, H] -> each text's sum over its tokens, and over its second segment's, [B, H] each."""
        zeros = state.new_zeros(len(self.starts), state.shape[1])
        return (
            zeros.index_add(0, self.rows, state),
            zeros.index_add(0, self.rows[self.second], state[self.second]),
        )


def by_length(texts: Sequence[Tokens], token_budget: int) -> Iterator[list[int]]:
    """Indices in groups of similar length, each within the budget when padded."""
    group: list[int] = []
    for index in sorted(range(len(texts)), key=lambda i: len(texts[i])):
        if group and (len(group) + 1) * len(texts[index]) > token_budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def in_order(parts: Sequence[Tensor], groups: Sequence[Sequence[int]]) -> Tensor:
    """Undo `by_length`: join each group's rows, and put them back as the texts stood."""
    if len(parts) == len(parts[0]) == 1:
        return parts[0]
    order = torch.tensor([index for group in groups for index in group]).argsort()
    return torch.cat(list(parts))[order.to(parts[0].device, non_blocking=True)]


def filler(texts: Sequence[Tokens], multiple: int) -> list[Tokens]:
    """Meaningless texts, none the longest, that round the number of tokens up to a multiple."""
    longest = max(map(len, texts))
    whole, rest = divmod(-sum(map(len, texts)) % multiple, longest)
    return [Tokens([0] * length, length, False) for length in [longest] * whole + [rest] if length]
