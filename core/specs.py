"""The settings that shape a model. Defaults are the shipped configuration."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class BackboneSpec(Spec):
    name: str = Field(min_length=1)
    """A Hugging Face model id, or a folder."""
    revision: str | None = None
    fingerprint: str | None = None
    """SHA-256 over the backbone's files; loading refuses any other."""
    prefix: str = ""
    """Put before every text. Left out, it is a sentence-transformers model's own prompt."""


class View(Spec):
    """The mean of the layers between two depths: 0 is the embeddings, 1 the last layer."""

    low: float = Field(ge=0, le=1)
    high: float = Field(ge=0, le=1)
    weight: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low must not exceed high")
        return self

    def depths(self, layers: int) -> range:
        return range(round(self.low * layers), round(self.high * layers) + 1)


class Dropout(Spec):
    attention: float = Field(0.0, ge=0, lt=1)
    hidden: float = Field(0.0, ge=0, lt=1)
    output: float = Field(0.0, ge=0, lt=1)


class EncoderSpec(Spec):
    adapter_width: NonNegativeInt = 32
    """0 for no adapters."""
    adapter_start: Literal["identity", "normal"] = "identity"
    pooling: Literal["means", "cls_and_means", "cls", "pooler"] = "means"
    """`means` joins, for each view, the mean over all tokens to that over the second segment.
    `cls_and_means` has [CLS] in place of the first, and is what a backbone that was trained for
    [CLS] gets when this is left out."""
    views: tuple[View, ...] = Field(
        (View(low=1, high=1), View(low=0.33, high=0.75, weight=0.6)), min_length=1
    )
    output_widths: tuple[PositiveInt, ...] = ()
    """Linear layers after pooling, with tanh between them."""
    dropout: Dropout = Dropout()

    @property
    def has_views(self) -> bool:
        return self.pooling in ("means", "cls_and_means")

    @property
    def features_are_learned(self) -> bool:
        """Whether weights lie between pooling and the features."""
        return self.pooling == "pooler" or bool(self.output_widths)


class HeadSpec(Spec):
    metric: Literal["whitened", "euclidean"] = "whitened"
    label_names: bool = True
    """Whether names and descriptions move the prototypes; only the whitened metric can."""


class LeopardSpec(Spec):
    form: Literal["residual", "published"] = "residual"
    """`residual` adapts adapters and starts as the prototype classifier; `published` adapts the
    backbone itself and starts from random g and h."""
    hidden_width: PositiveInt = 16
    head_width: PositiveInt = 256
    """The published form's output of h; the residual form keeps the features' width."""
    steps: PositiveInt = 6
    """G."""
    hard_steps: PositiveInt | None = None
    """It has no effect. Stored checkpoints have the key, and their hashes cover it."""
    batch_size: int = Field(32, ge=2)
    nu: NonNegativeInt = 0
    """The lowest adapted layer."""
    initial_rate: PositiveFloat = 0.6
    regenerate: bool = True
    """Generate the head once more, with the adapted weights."""
    epochs: PositiveInt | None = None
    """On a new task, run this many epochs with warm-up, decay and dropout instead of G steps."""


FeatureKind = Literal["fisher", "sampled_fisher", "absolute"]


class Grad2TaskSpec(Spec):
    form: Literal["factored", "published"] = "factored"
    """`factored` reads the task embedding only and folds into the adapters; `published`
    modulates [CLS], per input."""
    features: FeatureKind = "sampled_fisher"
    centred: bool = Field(False, exclude_if=lambda on: not on)
    """Whether the task network reads how factored features differ from the training tasks' mean.
    It is left out when off, or the hash of a bare backbone's checkpoint would change."""
    rounds: PositiveInt = 1
    embedding_width: PositiveInt = 48
    max_examples: Literal[0] | Annotated[int, Field(ge=4)] = 32
    """The most examples whose gradients are taken. With 0 all are, in chunks."""


class ModelSpec(Spec):
    backbone: BackboneSpec
    encoder: EncoderSpec = EncoderSpec()
    head: HeadSpec = HeadSpec()
    leopard: LeopardSpec = LeopardSpec()
    grad2task: Grad2TaskSpec = Grad2TaskSpec()
