"""The choices that shape a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from handful.core.data.examples import AnyExample
from handful.core.data.preparing import Preparation
from handful.core.data.support import Support
from handful.core.data.tokens import Text, Tokens
from handful.core.learning.methods.base import Method
from handful.core.learning.model import Model
from handful.core.learning.regime import Regime

DEFAULT_MAX_TOKENS = 256


@dataclass(frozen=True)
class Plan:
    """All but the examples that decides a classifier."""

    method: Method
    max_tokens: int
    chunk: bool = False
    multi_label: bool = False
    descriptions: Mapping[str, str] = field(default_factory=dict)
    label_names: bool = True
    seed: int = 0
    prepare: Preparation = field(default_factory=Preparation)
    labels: Sequence[str] = ()
    """Beside the examples' own, so that a label needs none."""
    regime: Regime | None = None
    """A version's own, for its cross-validation. Without one, a build chooses by its sizes."""

    def tokenise(self, model: Model, texts: Sequence[Text]) -> list[Tokens]:
        tokenizer = model.backbone.tokenizer
        return tokenizer(
            [self.prepare(x, tokenizer) for x in texts], self.max_tokens, chunk=self.chunk
        )

    def support(self, model: Model, examples: Sequence[AnyExample]) -> Support:
        support = Support.of(
            examples,
            model.backbone.tokenizer,
            self.max_tokens,
            self.descriptions,
            multi_label=self.multi_label,
            chunk=self.chunk,
            prepare=self.prepare,
            labels=self.labels,
        )
        return support if self.label_names else replace(support, names={})
