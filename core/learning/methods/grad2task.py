"""Grad2Task (Wang et al. 2021): gradients describe the task, which then modulates the adapters.

A adapters of width r, an encoder of width H, task embeddings of width E.
"""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.backbones.adapters import adapter_names, bottleneck
from handful.core.backbones.batch import Batch
from handful.core.backbones.encoder import Encoder
from handful.core.classifier.parts import Adapters
from handful.core.codes import CoreCode
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.heads import embed, prototype_head
from handful.core.learning.methods.base import Adapted, FirstStage, Method
from handful.core.learning.methods.gradient_features import (
    chunks,
    gradient_features,
    halves,
    sampler,
)
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Run
from handful.core.weights import Weights, linear, new_linear

# A floor on a gradient's size, as a share of the mean, which bounds its logarithm.
FEATURE_FLOOR = 1e-3
CENTRE = "task.centre"


class Grad2Task(Method):
    name = "grad2task"

    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        if not model.spec.encoder.adapter_width:
            raise InputError(CoreCode.adapters_required())
        return self.new_task_network(model, generator) | self.new_modulators(model, generator)

    def new_task_network(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        bound = model.spec.grad2task.embedding_width**-0.5
        network, adapters = _recurrent_network(model), adapter_names(model.backbone.architecture)
        weights = {
            f"task.{name}": torch.empty(x.shape).uniform_(-bound, bound, generator=generator)
            for name, x in network.named_parameters()
        }
        if model.spec.grad2task.centred:
            weights[CENTRE] = torch.zeros(len(adapters), network.input_size)
        return weights

    def new_modulators(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        """Zeros, so that training starts from the first stage's model."""
        wide = model.backbone.architecture.width
        inputs = self.embedding_width(model) + (wide if self.per_input(model) else 0)
        outputs = 2 * (model.spec.encoder.adapter_width + wide)
        weights: dict[str, Tensor] = {}
        for adapter in adapter_names(model.backbone.architecture):
            weights |= new_linear(f"modulate.{adapter}", inputs, outputs, generator, 0)
        return weights

    def embedding_width(self, model: Model) -> int:
        return model.spec.grad2task.embedding_width

    def per_input(self, model: Model) -> bool:
        return model.spec.grad2task.form == "published"

    def adapt(
        self, model: Model, support: Support, run: Run, known: FirstStage | None = None
    ) -> Adapted:
        adapters = Adapters(task_embedding=self.task_embedding(model, support, run))
        embedded = embed(support, self.embedder(model, adapters, run), model.spec.head)
        head = prototype_head(embedded, model.spec.head, model.learned(self.name))
        return Adapted(adapters, head, embedded.features)

    def task_embedding(self, model: Model, support: Support, run: Run) -> Tensor:
        """[A, E]: a row for each adapter."""
        parts = chunks(support, model.spec.grad2task.max_examples, run.random)
        rows = [self.embed(model, self.features(model, part, run)) for part in parts]
        return torch.stack(rows).mean(0)

    def features(self, model: Model, support: Support, run: Run) -> Tensor:
        spec, base = model.spec.grad2task, model.encoder(BASE, run)
        return gradient_features(
            model, base, *halves(support), spec.features, spec.rounds, sampler(run.random)
        )

    def network_input(self, model: Model, features: Tensor) -> Tensor:
        if model.spec.grad2task.form == "factored":
            features = factor(features, model.spec.encoder.adapter_width)
        # What all tasks share would drown what sets one apart.
        centre = model.parts[self.name].get(CENTRE)
        return features if centre is None else features - centre.detach()

    def embed(self, model: Model, features: Tensor) -> Tensor:
        """Gradient features [A, 2rH] -> [A, E], reading the adapters bottom to top."""
        network, learned = _recurrent_network(model), model.learned(self.name)
        features = self.network_input(model, features)
        # On the CPU, since cuDNN's GRU rearranges in place the weights that threads share.
        weights = {name: learned[f"task.{name}"].cpu() for name, _ in network.named_parameters()}
        embedding: Tensor = torch.func.functional_call(network, weights, features.cpu())[0]
        return embedding.to(features.device)

    def encoder(self, model: Model, adapters: Adapters, run: Run | None = None) -> Encoder:
        encoder, names = model.encoder(self.name, run), adapter_names(model.backbone.architecture)
        if adapters.task_embedding is None:
            return encoder
        embeddings = dict(zip(names, adapters.task_embedding, strict=True))
        if self.per_input(model):
            return replace(encoder, adapter=partial(self.modulated_adapter, embeddings))
        return encoder.overlaid(_fold(encoder.weights, embeddings))

    def modulated_positions(self, batch: Batch) -> Tensor:
        return batch.starts

    def modulated_adapter(
        self, embeddings: Weights, weights: Weights, name: str, inputs: Tensor, batch: Batch
    ) -> Tensor:
        """The published adapter: at [CLS], scaled and shifted by the task and its own input."""
        positions = self.modulated_positions(batch)
        own = inputs[positions]
        task = embeddings[name].to(own.dtype).expand(len(own), -1)
        scale_1, shift_1, scale_2, shift_2 = _modulation(weights, name, torch.cat([task, own], 1))
        middle = F.gelu(scale_1 * linear(weights, f"{name}.down", own) + shift_1)
        modulated = scale_2 * linear(weights, f"{name}.up", middle) + shift_2
        return bottleneck(weights, name, inputs, batch).index_copy(0, positions, modulated)


def factor(features: Tensor, narrow: int) -> Tensor:
    """[A, 2rH] -> [A, 2(r + H)]: the logarithms of each matrix's row and column means.

    Dividing by each matrix's mean removes the scale, which varies by orders of magnitude with
    how sure the model happens to be of the probes.
    """
    down, up = features.chunk(2, dim=1)
    margins, tiny = [], torch.finfo(features.dtype).tiny
    for matrices in (down.unflatten(1, (narrow, -1)), up.unflatten(1, (-1, narrow))):
        relative = matrices / matrices.mean((1, 2), keepdim=True).clamp(min=tiny)
        margins += [relative.mean(1), relative.mean(2)]
    logarithms = (torch.cat(margins, dim=1) + FEATURE_FLOOR).log()
    return logarithms - logarithms.mean(1, keepdim=True)


def _modulation(weights: Weights, adapter: str, inputs: Tensor) -> tuple[Tensor, ...]:
    """γ₁ and β₁ [..., r], γ₂ and β₂ [..., H]: the paper's four linear layers, stacked as one."""
    narrow, wide = weights[f"{adapter}.down.weight"].shape
    outputs = linear(weights, f"modulate.{adapter}", inputs)
    scale_1, shift_1, scale_2, shift_2 = outputs.split([narrow, narrow, wide, wide], dim=-1)
    return 1 + scale_1.tanh(), shift_1, 1 + scale_2.tanh(), shift_2


def _fold(weights: Weights, embeddings: Weights) -> dict[str, Tensor]:
    """Plain adapters that compute what the modulated ones would."""
    folded = {}
    for adapter, embedding in embeddings.items():
        scale_1, shift_1, scale_2, shift_2 = _modulation(weights, adapter, embedding)
        for side, scale, shift in (("down", scale_1, shift_1), ("up", scale_2, shift_2)):
            name = f"{adapter}.{side}"
            folded[f"{name}.weight"] = scale[:, None] * weights[f"{name}.weight"]
            folded[f"{name}.bias"] = scale * weights[f"{name}.bias"] + shift
    return folded


def _recurrent_network(model: Model) -> torch.nn.GRU:
    """Only the shape of one: its weights come from the checkpoint at each call."""
    spec, narrow = model.spec.grad2task, model.spec.encoder.adapter_width
    wide = model.backbone.architecture.width
    inputs = 2 * narrow * wide if spec.form == "published" else 2 * (narrow + wide)
    return torch.nn.GRU(inputs, spec.embedding_width, num_layers=2, device="meta")
