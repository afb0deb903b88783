"""What one fit is given beside its model and examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

import torch
from torch import Tensor

from handful.core.backbones.encoder import Watch
from handful.core.classifier.parts import Adapters
from handful.core.data.tokens import Tokens

Encode = Callable[[Sequence[Tokens], Watch], Tensor]
Compile = Callable[[Adapters], Encode]


@dataclass(frozen=True, eq=False)
class Run:
    random: Random = field(default_factory=lambda: Random(0))
    dropout: bool = False
    """On during meta-training."""
    watch: Watch = lambda _: None
    compile: Compile | None = None
    """Gives the engine that will serve the classifier, where that is not torch's equal."""

    def noise(self, device: torch.device) -> torch.Generator | None:
        """What one encoder's dropout draws from."""
        if not self.dropout:
            return None
        return torch.Generator(device).manual_seed(self.random.getrandbits(63))
