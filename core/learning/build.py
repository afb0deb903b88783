"""From examples to a calibrated classifier: what the service stores and the trainer evaluates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random

import torch
from torch import Tensor

from handful.core.classifier.memory import Memory
from handful.core.classifier.parts import Classifier, Scope, rounded, tensors_of
from handful.core.data.examples import AnyExample
from handful.core.data.support import Support
from handful.core.data.tokens import Text
from handful.core.errors import CheckpointError
from handful.core.learning.fits import Basis, Fit, forecast_fit, tested_fit
from handful.core.learning.guessed import Taught, does_harm, with_guesses
from handful.core.learning.held_out import HeldOut, hold_out
from handful.core.learning.inputs import Encode, Inputs, encode_in_torch, read_inputs
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.names import HALFWAY
from handful.core.learning.plan import Plan
from handful.core.learning.progress import Report
from handful.core.learning.regime import Regime
from handful.core.learning.run import Run
from handful.core.trust.correction import PART, Correction
from handful.core.trust.quality import Quality
from handful.core.trust.scope import scripts_for
from handful.core.trust.tested import Tested


@dataclass(frozen=True, eq=False)
class Built:
    classifier: Classifier
    examples: Sequence[AnyExample]
    """Those in scope, in the order of the support set's rows."""
    support: Support
    embeddings: Tensor  # [n, D], by the first stage's encoder
    held_out: HeldOut
    """With the examples that were picked, which may be suspects though they measure nothing."""
    fit: Fit
    regime: Regime

    @property
    def chances(self) -> Tensor:
        """[h, N], for `held_out`."""
        return self.held_out.chances

    @property
    def tested(self) -> Tested:
        """What the report rests on."""
        checked = [i for i, row in enumerate(self.fit.rows) if self.examples[row].checked]
        return replace(self.fit.tested, checked=checked)

    @property
    def basis(self) -> Basis:
        return self.fit.basis

    @cached_property
    def quality(self) -> Quality:
        """With no label shares."""
        return self.tested.quality(self.classifier.labels)


@torch.no_grad()
def build(
    model: Model,
    plan: Plan,
    examples: Sequence[AnyExample],
    embeddings: Mapping[Text, Tensor] | None = None,
    *,
    texts: Tensor | None = None,
    encode: Encode | None = None,
    report: Report = lambda _: None,
) -> Built:
    """`embeddings` are any from an earlier build with this model and these token settings.
    `texts` [m, D] are the first stage's features of a random sample of unlabelled texts.
    `encode` gives the first stage's features, for a caller that has a faster way than torch."""
    encode = encode or partial(encode_in_torch, model)
    texts = None if plan.regime and not plan.regime.texts else texts
    inputs = read_inputs(model, plan, examples, embeddings or {}, texts, encode, report)
    held_out, fit, regime = _learn(model, plan, inputs)
    support = inputs.support
    classifier = Classifier(
        plan.method.name,
        support.labels,
        plan.multi_label,
        fit.adapted.adapters,
        fit.adapted.head,
        rounded(fit.calibration),
        rounded(_scope(model, plan, inputs, fit)),
        Memory.of(examples, support.labels),
    )
    features = inputs.embedded.features
    return Built(classifier, inputs.examples, support, features, held_out, fit, regime)


def check_finite(classifier: Classifier) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors_of(classifier)):
        raise CheckpointError("Adaptation diverged. Use fewer steps, or another method.")


def _learn(model: Model, plan: Plan, inputs: Inputs) -> tuple[HeldOut, Fit, Regime]:
    support, given = inputs.support, plan.regime
    held_out = hold_out(model, inputs)
    if not support.untaught and not inputs.unlabelled:
        fit = _fit(model, plan, inputs, held_out)
        return held_out, fit, _regime_of(fit)
    taught, known = None, inputs.taught(model)
    # Names and texts speak in the first stage's features. So few examples would spoil those.
    few = not known or len(known.examples) < HALFWAY * len(known.support.labels)
    # The published LEOPARD's head reads other features altogether.
    foreign = plan.method.name == "leopard" and model.spec.leopard.form == "published"
    regime = Regime(adapts=given.adapts if given else not (few or foreign))
    if not regime.adapts:
        plan = replace(plan, method=METHODS[BASE])
    if known:
        plain = hold_out(model, known)
        fit = _fit(model, plan, known, plain)
        taught = Taught(known, plain.unpicked(support), fit)
        regime = replace(_regime_of(fit), adapts=regime.adapts)
        if not (given or support.untaught) and (
            regime.reserve or (not plan.multi_label and does_harm(held_out, plain))
        ):
            return plain, fit, regime
    correction, fair = _correction(model, plan.method), held_out.unpicked(support)
    fit = with_guesses(model, plan.method, inputs, fair, taught, correction)
    return held_out, fit, replace(regime, texts=inputs.unlabelled is not None)


def _fit(model: Model, plan: Plan, inputs: Inputs, held_out: HeldOut) -> Fit:
    method, run = plan.method, Run(Random(plan.seed), watch=inputs.watch)
    longer = method.longer(model, inputs.support)
    if longer and longer.reserve:
        if fit := tested_fit(model, longer, inputs, held_out, run):
            return fit
        method = method.with_steps(0)
    elif longer:
        method = longer.method
    return forecast_fit(model, method, inputs, held_out, _correction(model, method), run)


def _regime_of(fit: Fit) -> Regime:
    return replace(fit.adapted.regime, reserve=fit.basis == "held_out_examples")


def _scope(model: Model, plan: Plan, inputs: Inputs, fit: Fit) -> Scope:
    edge = fit.closeness.edge(_correction(model, plan.method).scope_margin)
    scripts = scripts_for(model.backbone.tokenizer, inputs.examples)
    number = fit.region.origin.new_tensor
    return Scope(fit.region, number(edge), number(fit.closeness.deviation / 1.5), scripts)


def _correction(model: Model, method: Method) -> Correction:
    return Correction.of(model.parts.get(PART, {}), method.name if method.adapts else BASE)
