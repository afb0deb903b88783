"""What Handful asks of a pretrained encoder. T tokens, in an encoder of width H."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from handful.core.backbones.batch import Batch
from handful.core.codes import CoreCode
from handful.core.data.tokens import MIN_TOKENS, Text, Tokenizer, Tokens
from handful.core.errors import BackboneError, InputError
from handful.core.specs import BackboneSpec, Dropout, EncoderSpec
from handful.core.weights import Weights


@dataclass(frozen=True)
class Architecture:
    layers: int
    width: int
    max_tokens: int


def check_max_tokens(given: int, most: int) -> None:
    if not MIN_TOKENS <= given <= most:
        raise InputError(
            CoreCode.max_tokens_out_of_range(
                field="max_tokens", least=MIN_TOKENS, most=most, given=given
            )
        )


class CheckedTokenizer(Tokenizer):
    """With Handful's errors, which the tokenizer that bundles carry cannot import."""

    def __init__(self, file: Path, prefix: str, max_tokens: int) -> None:
        try:
            super().__init__(file, prefix)
        except Exception as error:  # tokenizers raises nothing narrower
            raise BackboneError(CoreCode.tokenizer_unreadable(file=file, reason=error)) from error
        self.max_tokens = max_tokens

    def check(self, max_tokens: int) -> None:
        check_max_tokens(max_tokens, self.max_tokens)

    def __call__(
        self, texts: Sequence[Text], max_tokens: int, *, chunk: bool = False
    ) -> list[Tokens]:
        self.check(max_tokens)
        return super().__call__(texts, max_tokens, chunk=chunk)


@dataclass(frozen=True, eq=False)
class Pass:
    """What one forward pass is given."""

    batch: Batch
    weights: Weights
    precision: torch.dtype
    """Of the matrix products; sums and norms keep the embeddings' type."""
    adapt: Callable[[str, Tensor], Tensor]
    """(an adapter's name, the output of the block before it [T, H]) -> what takes its place."""
    dropout: Dropout
    drop: Callable[[Tensor, float], Tensor]


@dataclass(frozen=True, eq=False)
class Backbone(ABC):
    """Holds no state beyond its weights, so one serves every classifier and thread."""

    spec: BackboneSpec
    """Pinned: it names the revision, fingerprint and prefix that were loaded."""
    architecture: Architecture
    weights: Weights
    tokenizer: CheckedTokenizer
    pools_first_token: bool
    """Whether it was trained to give a text's meaning at [CLS], and not as a mean."""
    recordable: ClassVar[bool] = False
    """Whether `states` never reads from the card, so that a CUDA graph can replay it."""

    @abstractmethod
    def states(self, given: Pass) -> list[Tensor]:
        """The embeddings and each layer's output, [T, H] each."""

    @abstractmethod
    def placed(self, device: torch.device, precision: torch.dtype) -> Weights:
        """The weights as `states` takes them for this precision."""

    @abstractmethod
    def check(self, spec: EncoderSpec) -> None:
        """Raise a BackboneError that gives the reason, if this encoder cannot be built on it."""

    def tunable(self, lowest: int, *, pooler: bool) -> dict[str, list[str]]:
        """Its own weights from layer `lowest` up, and every norm, by block from bottom to top."""
        raise BackboneError(CoreCode.backbone_needs_residual_form(backbone=self.spec.name))

    @abstractmethod
    def norms(self) -> list[str]:
        """The names of its layer norms' weights."""

    @property
    def has_pooler(self) -> bool:
        return False
