"""Batches of a few fixed shapes, so that a GPU meets the same kernels again."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from handful.core.backbones.batch import Batch
from handful.core.data.tokens import MIN_TOKENS, Tokens


class Grid(Batch):
    """B texts, each padded to L, so T is B × L. Padding holds meaningless values."""

    @classmethod
    def read(cls, table: Tensor, max_tokens: int) -> "Grid":
        """From `table_of`'s [B, 2 + L], on its device and without reading anything back."""
        lengths, second_starts, ids = table[:, :1], table[:, 1:2], table[:, 2:]
        slots = torch.arange(ids.numel(), device=table.device)
        positions = (slots % ids.shape[1]).view_as(ids)
        mask = positions < lengths
        return cls(
            ids.flatten(),
            positions.flatten().clamp(max=max_tokens - 1),
            slots // ids.shape[1],
            (mask & (positions >= second_starts)).flatten(),
            slots,
            slots[:: ids.shape[1]],
            mask,
        )

    def pad(self, packed: Tensor) -> Tensor:
        return torch.unflatten(packed, 0, self.mask.shape)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1)

    def sums(self, state: Tensor) -> tuple[Tensor, Tensor]:
        members = torch.stack([self.mask, self.pad(self.second)], 1).to(state.dtype)
        whole, second = (members @ self.pad(state)).unbind(1)
        return whole, second


def table_of(texts: Sequence[Tokens], shape: tuple[int, int]) -> Tensor:
    """[B, 2 + L]: each text's length, second start and ids. Spare rows hold one token."""
    table = np.zeros((shape[0], 2 + shape[1]), np.int64)
    table[:, :2] = 1
    for row, text in zip(table, texts, strict=False):
        row[: 2 + len(text.ids)] = [len(text.ids), text.second_start, *text.ids]
    return torch.from_numpy(table)


def fixed_shape(rows: int, length: int) -> tuple[int, int]:
    """The least powers of two that hold so many texts of this length."""
    return 1 << (rows - 1).bit_length(), 1 << (max(length, MIN_TOKENS) - 1).bit_length()


def by_shape(texts: Sequence[Tokens], token_budget: int, most_rows: int) -> Iterator[list[int]]:
    """Indices in groups of similar length, the longest first, each within the limits in its
    fixed shape."""
    lengths = [len(text.ids) for text in texts]
    order, start = sorted(range(len(texts)), key=lengths.__getitem__, reverse=True), 0
    while start < len(order):
        _, length = fixed_shape(1, lengths[order[start]])
        rows = min(most_rows, max(1, token_budget // length))
        yield order[start : start + rows]
        start += rows
