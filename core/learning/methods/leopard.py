"""LEOPARD (Bansal, Jha and McCallum 2020): generate a head, then take G steps at learned rates."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import torch
from torch import Tensor

from handful.core.classifier.parts import Adapters, Linear, mapped
from handful.core.codes import CoreCode
from handful.core.data.embedded import Frame
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.heads import embed, new_metric
from handful.core.learning.methods.base import Adapted, FirstStage, Method
from handful.core.learning.methods.directions import Normalised, Steer, clipped
from handful.core.learning.methods.inner_loop import (
    MAJORITY_BIAS,
    cross_entropies,
    encoder_groups,
    generate,
    gradient,
    head_of,
    rate_groups,
)
from handful.core.learning.model import BASE, Model
from handful.core.learning.progress import WITH_GRADIENT, token_count
from handful.core.learning.run import Run
from handful.core.specs import LeopardSpec
from handful.core.weights import Weights, new_linear

MAX_STEPS = 200
# Steps pull a scale's examples apart level by level, which hides what the levels have in common.
# Its last head therefore keeps this much of the one from before the steps.
FIRST_HEAD_KEPT = 0.6


class Leopard(Method):
    name = "leopard"

    def __init__(
        self,
        steps: int | None = None,
        rare_labels: Collection[str] = (),
        batch_size: int | None = None,
    ) -> None:
        """By default the steps and their size are the model's. `rare_labels` give no gradient."""
        self.steps, self._rare_labels, self._batch_size = steps, rare_labels, batch_size

    @property
    def adapts(self) -> bool:
        return self.steps != 0

    def with_steps(self, steps: int) -> "Leopard":
        if not 0 <= steps <= MAX_STEPS:
            raise InputError(
                CoreCode.steps_out_of_range(field="steps", most=MAX_STEPS, given=steps)
            )
        return type(self)(steps)

    def new_weights(self, model: Model, generator: torch.Generator) -> dict[str, Tensor]:
        spec, width = model.spec.leopard, model.feature_width
        weights = {}
        if spec.form == "residual":
            if model.spec.head.metric != "whitened":
                raise InputError(CoreCode.whitening_required())
            weights = {name: model.parts[BASE][name] for name in new_metric(model.spec.head)}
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

    def work(self, model: Model, support: Support) -> float:
        spec, tokens = model.spec.leopard, token_count(support.texts)
        steps = len(self.schedule(spec, support, Run()))
        passes = steps * min(1, (self._batch_size or spec.batch_size) / len(support.texts))
        return WITH_GRADIENT * passes * sum(map(len, support.texts)) + (tokens if steps else 0)

    def steer(self, model: Model) -> Steer:
        return clipped if model.spec.leopard.form == "published" else Normalised(rate_groups(model))

    def adapt(
        self, model: Model, support: Support, run: Run, known: FirstStage | None = None
    ) -> Adapted:
        """The inner loop. Directions are constants, so autograd gives the first-order gradient."""
        spec, groups = model.spec.leopard, rate_groups(model)
        schedule = self.schedule(spec, support, run)
        encoder = model.encoder(self.name, run)
        batches: Iterator[Support]
        if spec.form == "published":
            batches = support.batches(max(spec.batch_size, len(support.labels)), run.random)
            source, known = next(batches), None
            batches = chain([source], batches)
        else:
            source, size = support, self._batch_size or spec.batch_size
            batches = _stepped_on(support, self._rare_labels).batches(size, run.random)
        regenerates = spec.regenerate and bool(schedule)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not regenerates):
            reusable = known if model.starts_from_base(self.name) else None
            embedded = reusable.embedded if reusable else embed(source, encoder, model.spec.head)
            start = first = generate(model, encoder.weights, embedded)
            if embedded.levels and schedule:  # The rates were learned on heads without an order.
                start = generate(model, encoder.weights, replace(embedded, levels=()))

        available = {**encoder.weights, **start.output.named("head")}
        moving = model.place({name: available[name] for name in chain(*groups.values())})
        stepping = replace(run, dropout=run.dropout or spec.epochs is not None)
        rates, steer = encoder.weights["step_rates"], self.steer(model)
        for (rate_set, scale), batch in zip(schedule, batches, strict=False):
            direction = steer(self.gradient(model, start.frame, moving, batch, stepping))
            moving = {
                name: moving[name].addcmul(rate, direction[name], value=-1)
                for names, rate in zip(groups.values(), scale * rates[:, rate_set], strict=True)
                for name in names
            }
        adapters = Adapters({x: moving[x] for x in chain(*encoder_groups(model).values())})
        if not schedule and model.starts_from_base(self.name):
            adapters = Adapters()  # It is then served as a prototype classifier is.
        moved = head_of(model, moving, start.frame)
        if not regenerates:
            whole = source is support and not schedule
            features = embedded.features if whole else None
            return Adapted(adapters, moved, features, MAJORITY_BIAS if schedule else 0)
        # The steps' own movement of the head is kept, on top of the head generated anew.
        embedded = embed(source, self.embedder(model, adapters, run), model.spec.head)
        end = generate(model, {**encoder.weights, **moving}, embedded)
        output = Linear(
            end.output.weight + moved.output.weight - start.output.weight,
            end.output.bias + moved.output.bias - start.output.bias,
        )
        if embedded.levels:
            output = output.towards(first.output, FIRST_HEAD_KEPT)
        features = embedded.features if source is support else None
        return Adapted(adapters, replace(end, output=output), features, MAJORITY_BIAS)

    def schedule(self, spec: LeopardSpec, support: Support, run: Run) -> list[tuple[int, float]]:
        """Each update's rate set, and a factor on its rates."""
        if self.steps is not None or spec.epochs is None or run.dropout:
            total = spec.steps if self.steps is None else self.steps
            return [(spec.steps * t // total, 1.0) for t in range(total)]
        total = spec.epochs * math.ceil(len(support.texts) / spec.batch_size)
        return [
            (spec.steps * t // total, t / (0.1 * total) if t < 0.1 * total else 1 - t / total)
            for t in range(total)
        ]

    def gradient(
        self, model: Model, frame: Frame | None, moving: Weights, batch: Support, run: Run
    ) -> Weights:
        """Of the batch's loss, with every class in it counting alike."""
        # Detached, so that nothing flows through the generator or into the outer loop's graph.
        head, counts = (
            partial(head_of, model, frame=mapped(frame, Tensor.detach)),
            Counter(batch.targets),
        )
        shares = [1 / counts[target] / len(counts) for target in batch.targets]
        weights = torch.tensor(shares, dtype=model.dtype, device=model.device)
        losses = partial(cross_entropies, multi_label=batch.multi_label)
        return gradient(model, moving, head, losses, batch, weights, run)


def _stepped_on(support: Support, rare: Collection[str]) -> Support:
    """Without copies, which would take the others' turns, and without the `rare` labels unless
    there are no others."""
    classes = [x for x in support.by_class() if x]
    common = [x for x in classes if not rare or support.labels[support.targets[x[0]]] not in rare]
    return support.take(sorted(row for x in common or classes for row in support.distinct(x)))
