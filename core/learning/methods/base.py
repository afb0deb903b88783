"""The interface that the trainer and the service share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from handful.core.backbones.encoder import Encoder
from handful.core.classifier.parts import Adapters, Calibration, Head, rounded
from handful.core.codes import CoreCode
from handful.core.data.embedded import Embedded
from handful.core.data.support import Support
from handful.core.data.tokens import Tokens
from handful.core.errors import InputError
from handful.core.learning.model import Model
from handful.core.learning.progress import token_count
from handful.core.learning.run import Run


@dataclass(frozen=True, eq=False)
class FirstStage:
    """What a build knows of a support set before any adaptation."""

    embedded: Embedded
    calibration: Calibration | None = None
    """Of its head, by cross-validation."""


@dataclass(frozen=True, eq=False)
class Adapted:
    """What a method makes. It gives logits, but has no confidence or scope yet."""

    adapters: Adapters
    head: Head
    features: Tensor | None = None
    """[n, D], the examples' features under these adapters, if the method computed them."""
    majority_bias: float = 0
    """How far it favours large labels: a logit is too high by this times log(label's examples)."""


class Method(ABC):
    """Adapts a model to a support set. Holds no state, so one serves every thread."""

    name: str

    @property
    def adapts(self) -> bool:
        """Whether a classifier's encoder depends on its examples."""
        return True

    @abstractmethod
    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        """This method's part of a checkpoint, before meta-training."""

    @abstractmethod
    def adapt(
        self, model: Model, support: Support, run: Run, known: FirstStage | None = None
    ) -> Adapted:
        """Differentiable with respect to the method's part of the checkpoint."""

    def encoder(self, model: Model, adapters: Adapters, run: Run | None = None) -> Encoder:
        """The encoder as the classifier with these adapters sees it."""
        return model.encoder(self.name, run).overlaid(adapters.tuned)

    def embedder(
        self, model: Model, adapters: Adapters, run: Run
    ) -> Callable[[Sequence[Tokens]], Tensor]:
        """From texts to features, as the finished classifier will see them."""
        if not (run.compile and adapters):
            return self.encoder(model, adapters, run)
        encode = run.compile(rounded(adapters))
        return lambda texts: encode(texts, run.watch)

    def work(self, model: Model, support: Support) -> float:
        """About how many tokens `fit` will encode, where a gradient makes each count double."""
        return token_count(support.texts) if self.adapts else 0

    def with_steps(self, steps: int) -> "Method":
        raise InputError(CoreCode.steps_unsupported(field="steps", method=self.name))

    @torch.no_grad()
    def fit(
        self,
        model: Model,
        support: Support,
        run: Run | None = None,
        known: FirstStage | None = None,
    ) -> Adapted:
        """`adapt` without a gradient, and rounded as it will be stored."""
        adapted = self.adapt(model, support, run or Run(), known)
        return replace(adapted, adapters=rounded(adapted.adapters), head=rounded(adapted.head))
