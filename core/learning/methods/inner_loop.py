"""What LEOPARD's steps are made of: the generated head, the weights that move, their gradient."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import adapter_weights
from handful.core.backbones.batch import by_length
from handful.core.backbones.encoder import TOKEN_BUDGETS
from handful.core.classifier.parts import Head, Linear, Network
from handful.core.data.embedded import Embedded, Frame
from handful.core.data.support import Support
from handful.core.devices import on_half_the_threads
from handful.core.learning.heads import whitened_layer, with_passages
from handful.core.learning.model import Model
from handful.core.learning.run import Run
from handful.core.weights import Weights, gradients, leaves

HEAD = {"head": ["head.weight", "head.bias"]}
H = {name: [f"{name}.weight", f"{name}.bias"] for name in ("h.0", "h.1")}
# Steps learn a small label's examples by heart, so more of its new texts go to the large ones.
# Calibration takes this much back; see `Adapted.majority_bias`.
MAJORITY_BIAS = 0.2
# About 60 tokens of the default model. With fewer, each half would mostly be reading weights.
LEAST_WORK_TO_HALVE = 10**8


def head_of(model: Model, weights: Weights, frame: Frame | None) -> Head:
    return Head(Linear.of(weights, "head"), frame, _h(model, weights))


def generate(model: Model, weights: Weights, support: Embedded) -> Head:
    """The head whose rows are each class's mean of g."""
    g, h = Network.of(weights, "g"), _h(model, weights)
    if model.spec.leopard.form == "published":
        rows = support.label_means(g(support.features))
        return Head(Linear(rows[:, :-1], rows[:, -1]), None, h)
    frame = support.frame()
    support = with_passages(support.through(frame))
    layer = whitened_layer(
        support.through(lambda x: x + g(x)[:, :-1]), h(support.features), weights
    )
    bias = support.label_means(g(support.features))[:, -1]
    return Head(Linear(layer.weight, layer.bias + bias), frame, h)


def encoder_groups(model: Model) -> dict[str, list[str]]:
    """The encoder's weights that steps move, from layer ν up: its adapters, or all of them."""
    spec, encoder = model.spec.leopard, model.spec.encoder
    adapters = adapter_weights(model.backbone.architecture, encoder, spec.nu)
    if spec.form == "residual":
        return adapters
    blocks = model.backbone.tunable(spec.nu, pooler=encoder.pooling == "pooler")
    return {block: names + adapters.get(block, []) for block, names in blocks.items()}


def rate_groups(model: Model) -> dict[str, list[str]]:
    """Φ, in the groups that share a rate: the rows of `step_rates` [groups, G], bottom to top."""
    return encoder_groups(model) | H | HEAD


def cross_entropies(logits: Tensor, truth: Tensor, *, multi_label: bool) -> Tensor:
    """Logits and truth [b, N] -> each text's loss [b]."""
    if multi_label:
        return F.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(1)
    return F.cross_entropy(logits, truth, reduction="none")


def gradient(
    model: Model,
    moving: Weights,
    head: Callable[[Weights], Head],
    losses: Callable[[Tensor, Tensor], Tensor],
    batch: Support,
    shares: Tensor,
    run: Run,
) -> Weights:
    """Of the batch's loss. `losses` takes logits and truth [b, N], and gives each text's loss [b],
    which counts by its entry in `shares`."""
    free, truth = leaves(moving), batch.truth(shares)
    weights = {name: x.detach() for name, x in model.learned("leopard").items()} | free
    # One chunk of a long text, and a few texts at a time, keep the graph's memory bounded.
    texts = [run.random.choice(text.chunks) if text.rest else text for text in batch.texts]

    @torch.enable_grad()
    def of(rows: list[int]) -> Weights:
        encoder = replace(model.encoder("leopard", run), watch=None).overlaid(weights)
        features = encoder([texts[i] for i in rows])
        return gradients(losses(head(free)(features), truth[rows]) @ shares[rows], free)

    total: Weights = {}
    for rows in by_length(texts, TOKEN_BUDGETS[model.device.type]):
        with torch.enable_grad():
            run.watch(tokens := sum(len(texts[i]) for i in rows))
        if rows[1:] and not run.dropout and _gains_by_halves(model, tokens):
            parts = on_half_the_threads(of, rows[0::4] + rows[3::4], rows[1::4] + rows[2::4])
        else:
            parts = [of(rows)]
        for found in parts:
            total = {name: total[name] + x for name, x in found.items()} if total else found
    return total


def _gains_by_halves(model: Model, tokens: int) -> bool:
    """A step's operators are small, so threads that share each one keep waiting for each other."""
    shape = model.backbone.architecture
    plain_cpu = model.device.type == "cpu" and model.precision == torch.float32
    enough = tokens * shape.layers * shape.width**2 >= LEAST_WORK_TO_HALVE
    return plain_cpu and enough and torch.get_num_threads() % 2 == 0


def _h(model: Model, weights: Weights) -> Network:
    return Network.of(weights, "h", residual=model.spec.leopard.form == "residual")
