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
from handful.core.data.embedded import Frame
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.heads import embed, new_metric
from handful.core.learning.methods.base import Adapted, FirstStage, Longer, Method
from handful.core.learning.methods.directions import Normalised, Steer, clipped
from handful.core.learning.methods.inner_loop import (
    LEAN,
    cross_entropies,
    encoder_groups,
    generate,
    gradient,
    head_of,
    rate_groups,
)
from handful.core.learning.methods.tuning import Tuning
from handful.core.learning.model import BASE, Model
from handful.core.learning.progress import WITH_GRADIENT, token_count
from handful.core.learning.regime import Regime
from handful.core.learning.run import Run
from handful.core.specs import LeopardSpec
from handful.core.trust.folds import reserved
from handful.core.weights import Weights, new_linear

MAX_STEPS = 200
HARD_BELOW, HARD_FROM_A_CLASS = 0.7, 16
# A class of under ENOUGH examples takes no steps beside one over OUTNUMBERED times its size.
ENOUGH, OUTNUMBERED = 8, 3
# The default becomes `Tuning` from this many examples, or fewer if their classes are uneven.
TUNED_FROM, TUNED_FROM_IF_UNEVEN, TUNED_FROM_A_CLASS = 400, 100, 12
RESERVE_FROM, LEAST_RESERVE = 300, 30


class Leopard(Method):
    name = "leopard"

    def __init__(self, steps: int | None = None, regime: Regime | None = None) -> None:
        self.steps, self._regime = steps, regime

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

    def following(self, regime: Regime) -> "Leopard":
        return type(self)(self.steps if regime.steps is None else regime.steps, regime)

    def longer(self, model: Model, support: Support) -> Longer | None:
        if regime := self._regime:
            reserve = reserved(support) if regime.reserve else []
            return Longer(Tuning(), reserve, droppable=False) if regime.tuned else None
        spec = model.spec.leopard
        if self.steps is not None or spec.form != "residual" or spec.epochs is not None:
            return None
        sizes = [len(support.distinct(rows)) for rows in support.by_class()]
        least = TUNED_FROM_IF_UNEVEN if max(sizes) > OUTNUMBERED * min(sizes) else TUNED_FROM
        if sum(sizes) < max(least, TUNED_FROM_A_CLASS * support.classes):
            return None
        reserve = reserved(support) if sum(sizes) >= RESERVE_FROM else []
        # Tuning would drown a rare tag, which has no label shares to lift it.
        tags = Counter(chain.from_iterable(support.label_sets or [])).values()
        if min(tags, default=ENOUGH) < ENOUGH:
            return None
        labelled = support.label_sets is None or any(support.label_sets[row] for row in reserve)
        if labelled and len(support.distinct(reserve)) >= LEAST_RESERVE:
            return Longer(Tuning(), reserve)
        # Only a reserve can calibrate a tuned multi-label head.
        return None if support.multi_label else Longer(Tuning(), [])

    def work(self, model: Model, support: Support) -> float:
        spec, tokens = model.spec.leopard, token_count(support.texts)
        if longer := self.longer(model, support):
            share = len(longer.reserve) / len(support.texts) or 1
            kept = support.take(range(len(support.texts) - len(longer.reserve)))
            return longer.method.work(model, kept) + share * tokens
        steps = len(self.schedule(spec, support, Run()))
        passes = steps * min(1, spec.batch_size / len(support.texts))
        return WITH_GRADIENT * passes * sum(map(len, support.texts)) + (tokens if steps else 0)

    def steer(self, model: Model) -> Steer:
        return clipped if model.spec.leopard.form == "published" else Normalised(rate_groups(model))

    def adapt(
        self, model: Model, support: Support, run: Run, known: FirstStage | None = None
    ) -> Adapted:
        """The inner loop. Directions are constants, so autograd gives the first-order gradient."""
        spec, groups = model.spec.leopard, rate_groups(model)
        schedule = self.schedule(spec, support, run, known)
        encoder = model.encoder(self.name, run)
        # A schedule in epochs has no fixed number of steps.
        regime = Regime(steps=len(schedule) if spec.epochs is None else self.steps)
        batches: Iterator[Support]
        if spec.form == "published":
            batches = support.batches(max(spec.batch_size, len(support.labels)), run.random)
            source, known = next(batches), None
            batches = chain([source], batches)
        else:
            left_out = self._regime.sitting_out if self._regime else outnumbered(support)
            regime = replace(regime, sitting_out=left_out)
            stepped, source = without(support, left_out), support
            batches = stepped.batches(spec.batch_size, run.random)
            if left_out and len(set(stepped.targets)) < 2:
                schedule = []
        regenerates = spec.regenerate and bool(schedule)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not regenerates):
            reusable = known if model.starts_from_base(self.name) else None
            embedded = reusable.embedded if reusable else embed(source, encoder, model.spec.head)
            start = generate(model, encoder.weights, embedded)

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
        moved = head_of(model, moving, start.frame)
        if not regenerates:
            whole = source is support and not schedule
            features = embedded.features if whole else None
            return Adapted(adapters, moved, features, LEAN if schedule else 0, regime)
        # The steps' own movement of the head is kept, on top of the head generated anew.
        embedded = embed(source, encoder.overlaid(moving), model.spec.head)
        end = generate(model, {**encoder.weights, **moving}, embedded)
        output = Linear(
            end.output.weight + moved.output.weight - start.output.weight,
            end.output.bias + moved.output.bias - start.output.bias,
        )
        features = embedded.features if source is support else None
        return Adapted(adapters, replace(end, output=output), features, LEAN, regime)

    def schedule(
        self, spec: LeopardSpec, support: Support, run: Run, known: FirstStage | None = None
    ) -> list[tuple[int, float]]:
        """Each update's rate set, and a factor on its rates."""
        if self.steps is not None or spec.epochs is None or run.dropout:
            total = default_steps(spec, support, known) if self.steps is None else self.steps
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


def default_steps(spec: LeopardSpec, support: Support, known: FirstStage | None) -> int:
    """Further steps mend a poor start, given examples enough, and spoil a good one."""
    hard = known is not None and known.accuracy is not None and known.accuracy < HARD_BELOW
    enough = len(support.texts) >= HARD_FROM_A_CLASS * support.classes
    return spec.hard_steps if hard and enough and spec.hard_steps else spec.steps


def outnumbered(support: Support) -> tuple[str, ...]:
    """Steps would learn a small class by heart, and its new texts would go to the large ones."""
    if support.multi_label:
        return ()
    counts = Counter(support.targets)
    least = min(ENOUGH, max(counts.values()) / OUTNUMBERED)
    return tuple(support.labels[x] for x in sorted(counts) if counts[x] < least)


def without(support: Support, labels: Collection[str]) -> Support:
    if not labels:
        return support
    named = enumerate(support.labels[x] for x in support.targets)
    return support.take([row for row, label in named if label not in labels])
