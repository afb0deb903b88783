"""LEOPARD (Bansal, Jha and McCallum 2020): generate a head, then take G steps at learned rates."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.batch import by_length
from handful.core.encoder import TOKEN_BUDGETS, Encoder
from handful.core.errors import InputError
from handful.core.head import SUPPORT_FEATURES, Embedded, frame, standardise, whitened_head
from handful.core.methods.base import Method
from handful.core.methods.directions import Normalised, Steer, clipped
from handful.core.model import BASE, Model
from handful.core.specs import LeopardSpec
from handful.core.support import Support
from handful.core.weights import Weights, gradients, leaves, linear, new_linear, under

MAX_STEPS = 200
HARD_BELOW = 0.7
# A class of under ENOUGH examples takes no steps beside one over OUTNUMBERED times its size.
ENOUGH, OUTNUMBERED = 8, 3
HEAD = ("head.weight", "head.bias")


class Leopard(Method):
    name = "leopard"

    def __init__(self, steps: int | None = None) -> None:
        self.steps = steps

    @property
    def adapts(self) -> bool:
        return self.steps != 0

    def with_steps(self, steps: int) -> "Leopard":
        if not 0 <= steps <= MAX_STEPS:
            raise InputError(f"steps: must be from 0 to {MAX_STEPS}, not {steps}.")
        return type(self)(steps)

    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        spec, width = model.spec.leopard, model.feature_width
        weights = {}
        if spec.form == "residual":
            if model.spec.head.metric != "whitened":
                raise InputError("LEOPARD's residual form needs the whitened metric.")
            weights = under(model.parts[BASE], "metric.")
        for network, extra in (("g", 1), ("h", 0)):
            weights |= new_linear(f"{network}.0", width, spec.hidden_width, generator)
            if spec.form == "residual":
                last = new_linear(f"{network}.1", spec.hidden_width, width + extra, generator, 0)
            else:
                last = new_linear(
                    f"{network}.1", spec.hidden_width, spec.head_width + extra, generator
                )
            weights |= last
        weights["step_rates"] = torch.full((len(rate_groups(model)), spec.steps), spec.initial_rate)
        return weights

    def score(self, model: Model, weights: Weights, features: Tensor) -> Tensor:
        return linear(weights, "head", _project(model, weights, standardise(weights, features)))

    def build(self, model: Model, support: Support, random: Random) -> Weights:
        return self.adapt(model, support, random, self.steer(model))

    def steer(self, model: Model) -> Steer:
        return clipped if model.spec.leopard.form == "published" else Normalised(group_of)

    def adapt(self, model: Model, support: Support, random: Random, steer: Steer) -> Weights:
        """The inner loop. Directions are constants, so autograd gives the first-order gradient."""
        spec = model.spec.leopard
        schedule = self.schedule(model, support)
        encoder = model.encoder(self.name, random)
        if spec.form == "published":
            batches = support.batches(max(spec.batch_size, len(support.labels)), random)
            source = next(batches)
            batches = chain([source], batches)
        else:
            stepped, source = without_outnumbered(support), support
            batches = stepped.batches(spec.batch_size, random)
            if stepped is not support and len(set(stepped.targets)) < 2:
                schedule = []
        regenerates = spec.regenerate and bool(schedule)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not regenerates):
            known = source.features if model.starts_from_base(self.name) else None
            start = generate(model, encoder, source, known)

        available = {**encoder.weights, **start}
        adapted = model.place({name: available[name] for name in adapted_names(model)})
        stepping = replace(model, dropout=model.dropout or spec.epochs is not None)
        rates, groups = encoder.weights["step_rates"], rate_groups(model)
        for (rate_set, scale), batch in zip(schedule, batches, strict=False):
            direction = steer(self.gradient(stepping, start, adapted, batch, random))
            rate = dict(zip(groups, scale * rates[:, rate_set], strict=True))
            adapted = {
                name: weight - rate[group_of(name)] * direction[name]
                for name, weight in adapted.items()
            }
        if not regenerates:
            # The features that the head was generated from predate any steps.
            stale = {SUPPORT_FEATURES} if schedule else set()
            return {name: x for name, x in (start | adapted).items() if name not in stale}
        # The steps' own movement of the head is kept, on top of the head generated anew.
        end = generate(model, encoder.overlaid(adapted), source)
        return adapted | end | {name: end[name] + adapted[name] - start[name] for name in HEAD}

    def schedule(self, model: Model, support: Support) -> list[tuple[int, float]]:
        """Each update's rate set, and a factor on its rates."""
        spec = model.spec.leopard
        if self.steps is not None or spec.epochs is None or model.dropout:
            total = default_steps(spec, support) if self.steps is None else self.steps
            return [(spec.steps * t // total, 1.0) for t in range(total)]
        total = spec.epochs * math.ceil(len(support.texts) / spec.batch_size)
        return [
            (spec.steps * t // total, t / (0.1 * total) if t < 0.1 * total else 1 - t / total)
            for t in range(total)
        ]

    def gradient(
        self, model: Model, start: Weights, adapted: Weights, batch: Support, random: Random
    ) -> Weights:
        """Of the batch's loss, with every class in it counting alike."""
        free = leaves(adapted)
        # Detached, so that nothing flows through the generator or into the outer loop's graph.
        fixed = {name: x.detach() for name, x in {**model.learned(self.name), **start}.items()}
        weights = fixed | free
        truth, counts = batch.truth(start["head.bias"]), Counter(batch.targets)
        shares = truth.new_tensor([1 / counts[target] / len(counts) for target in batch.targets])
        # One chunk of a long text, and a few texts at a time, keep the graph's memory bounded.
        texts = [random.choice(text.chunks) if text.rest else text for text in batch.texts]
        total = {name: torch.zeros_like(tensor) for name, tensor in free.items()}
        for rows in by_length(texts, TOKEN_BUDGETS[model.device.type]):
            with torch.enable_grad():
                features = self.encoder(model, weights, random)([texts[row] for row in rows])
                losses = _losses(self.score(model, weights, features), truth[rows], batch)
                for name, gradient in gradients(losses @ shares[rows], free).items():
                    total[name] += gradient
        return total


def default_steps(spec: LeopardSpec, support: Support) -> int:
    """Further steps mend a poor start, and spoil a good one."""
    hard = support.held_out_accuracy is not None and support.held_out_accuracy < HARD_BELOW
    return spec.hard_steps if hard and spec.hard_steps else spec.steps


def without_outnumbered(support: Support) -> Support:
    """Steps would learn a small class by heart, and its new texts would go to the large ones."""
    counts = Counter(support.targets)
    least = min(ENOUGH, max(counts.values()) / OUTNUMBERED)
    if support.label_sets is not None or min(counts.values()) >= least:
        return support
    return support.take([row for row, x in enumerate(support.targets) if counts[x] >= least])


def generate(
    model: Model, encoder: Encoder, source: Support, known: Tensor | None = None
) -> dict[str, Tensor]:
    """The head whose rows are each class's mean of g."""
    weights = encoder.weights
    embedded = Embedded.of(source, encoder, model.spec.head, known)
    if model.spec.leopard.form == "published":
        rows = embedded.label_means(_network(weights, "g", embedded.features))
        return {"head.weight": rows[:, :-1], "head.bias": rows[:, -1]}
    head = frame(embedded) | {SUPPORT_FEATURES: embedded.features}
    embedded = embedded.through(partial(standardise, head))
    generated = embedded.through(lambda x: x + _network(weights, "g", x)[:, :-1])
    head |= whitened_head(generated, _project(model, weights, embedded.features), weights)
    bias = embedded.label_means(_network(weights, "g", embedded.features))[:, -1]
    return head | {"head.bias": head["head.bias"] + bias}


def adapted_names(model: Model) -> list[str]:
    """Φ: the head, h, and the encoder from layer ν up (its adapters, in the residual form)."""
    spec = model.spec.leopard

    def is_adapted(name: str) -> bool:
        part, _, rest = name.partition(".")
        high = int(rest.partition(".")[0]) >= spec.nu if part == "layer" else spec.nu == 0
        if spec.form == "residual":
            return ".adapter." in name and high
        if part == "pooler":
            return model.spec.encoder.pooling == "pooler"
        return part in ("layer", "embeddings") and (high or "_norm." in name)

    encoder = sorted(filter(is_adapted, {**model.frozen, **model.parts[BASE]}))
    return [*encoder, "h.0.weight", "h.0.bias", "h.1.weight", "h.1.bias", *HEAD]


def group_of(name: str) -> str:
    parts = name.split(".")
    return ".".join(parts[:2]) if parts[0] in ("layer", "h") else parts[0]


def rate_groups(model: Model) -> list[str]:
    """The rows of `step_rates` [groups, G], bottom to top."""
    layers = [f"layer.{i}" for i in range(model.backbone.architecture.layers)]
    present = set(map(group_of, adapted_names(model)))
    return [x for x in ("embeddings", *layers, "pooler", "h.0", "h.1", "head") if x in present]


def _losses(logits: Tensor, truth: Tensor, batch: Support) -> Tensor:
    if batch.label_sets is None:
        return F.cross_entropy(logits, truth, reduction="none")
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(1)


def _project(model: Model, weights: Weights, features: Tensor) -> Tensor:
    projected = _network(weights, "h", features)
    return features + projected if model.spec.leopard.form == "residual" else projected


def _network(weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return linear(weights, f"{name}.1", linear(weights, f"{name}.0", inputs).tanh())
