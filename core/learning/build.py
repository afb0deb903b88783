"""From examples to a calibrated classifier: what the service stores and the trainer evaluates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.memory import Memory
from handful.core.classifier.parts import Classifier, Focus, Scope, rounded, tensors_of
from handful.core.codes import CoreCode
from handful.core.data.examples import AnyExample
from handful.core.data.support import Support
from handful.core.data.tokens import Text
from handful.core.errors import CheckpointError
from handful.core.learning.branches import with_branches
from handful.core.learning.excerpts import whole_up_to
from handful.core.learning.fields import with_fields
from handful.core.learning.fits import PROBES, Basis, Fit, forecast_fit, tested_fit
from handful.core.learning.held_out import HeldOut, hold_out
from handful.core.learning.inputs import (
    Inputs,
    ParentExamples,
    encode_in_torch,
    read_inputs,
)
from handful.core.learning.joining import Supervised, texts_do_harm, with_names_and_texts
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.learning.progress import Report
from handful.core.learning.regime import Regime
from handful.core.learning.run import Compile, Encode, Run
from handful.core.trust.correction import PART, Correction
from handful.core.trust.folds import reserved
from handful.core.trust.quality import Quality
from handful.core.trust.scope import scripts_for
from handful.core.trust.tested import Tested

# In the relevance of a passage, against its closeness to the examples.
SMALL_TALK_WEIGHT = 0.75


@dataclass(frozen=True, eq=False)
class Built:
    classifier: Classifier
    examples: Sequence[AnyExample]
    """Those in scope, in the order of the support set's rows."""
    support: Support
    embeddings: Tensor  # [n, D], by the first stage's encoder
    held_out: HeldOut
    """Picked examples are included: they measure nothing, but may still be mislabelled."""
    fit: Fit
    regime: Regime
    of_parents: ParentExamples | None = None

    @property
    def chances(self) -> Tensor:
        """[h, N], for `held_out`."""
        return self.held_out.chances

    @property
    def tested(self) -> Tested:
        """What the report rests on."""
        return self.fit.tested.of_people([self.examples[row] for row in self.fit.rows])

    @property
    def basis(self) -> Basis:
        return self.fit.basis

    @cached_property
    def quality(self) -> Quality:
        """With no label shares."""
        return self.tested.quality_of(self.classifier)


@torch.no_grad()
def build(
    model: Model,
    plan: Plan,
    examples: Sequence[AnyExample],
    embeddings: Mapping[Text, Tensor] | None = None,
    *,
    texts: Tensor | None = None,
    encode: Encode | None = None,
    compile: Compile | None = None,
    report: Report = lambda _: None,
) -> Built:
    """`embeddings` are any from an earlier build with this model and these token settings.
    `texts` [m, D] are the first stage's features of a random sample of unlabelled texts.
    `encode` gives the first stage's features, for a caller that has a faster way than torch.
    With `compile`, the head and the scope are fitted to the features that an engine will give."""
    encode, plan = encode or partial(encode_in_torch, model), plan.settled(examples)
    inputs = read_inputs(model, plan, examples, embeddings or {}, texts, encode, report)
    inputs = replace(inputs, compile=compile)
    held_out, fit, regime = _learn(model, plan, inputs)
    support, plan = inputs.support, replace(plan, prepare=inputs.prepare)
    if plan.hierarchy and not plan.multi_label:
        fit = with_branches(model, plan.method, inputs, fit)
    fields, held_out, fit = with_fields(model, plan, inputs, held_out, fit)
    classifier = Classifier(
        plan.method.name,
        support.labels,
        plan.multi_label,
        fit.adapted.adapters,
        fit.adapted.head,
        rounded(fit.calibration),
        rounded(_scope(model, plan, inputs, fit)),
        Memory.of(examples, support.labels),
        rounded(_focus(model, plan, inputs, fit)),
        support.levels,
        plan.hierarchy,
        rounded(fields),
    )
    advised = regime.texts and bool(inputs.unlabelled and inputs.unlabelled.guidance)
    regime = regime.model_copy(update={"reader": advised})
    return Built(
        classifier,
        inputs.examples,
        support,
        inputs.embeddings,
        held_out,
        fit,
        regime,
        inputs.of_parents,
    )


def check_finite(classifier: Classifier) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors_of(classifier)):
        raise CheckpointError(CoreCode.adaptation_diverged())


def _learn(model: Model, plan: Plan, inputs: Inputs) -> tuple[HeldOut, Fit, Regime]:
    held_out = hold_out(model, inputs)
    if not inputs.support.untaught and not inputs.unlabelled:
        return held_out, *_fit(model, plan, inputs, held_out)
    supervised, regime = None, inputs.regime
    if known := inputs.taught(model):
        plain = hold_out(model, known)
        fit, regime = _fit(model, plan, known, plain)
        # A label without examples needs the texts, whatever they do to the others.
        if not (plan.regime or inputs.support.untaught) and texts_do_harm(held_out, plain):
            return plain, fit, regime.model_copy(update={"texts": False})
        supervised = Supervised(known, plain.unpicked(inputs.support), fit)
    method, fair = regime.applied_to(plan.method), held_out.unpicked(inputs.support)
    fit = with_names_and_texts(model, method, inputs, fair, supervised, _correction(model, method))
    return held_out, fit, regime


def _fit(model: Model, plan: Plan, inputs: Inputs, held_out: HeldOut) -> tuple[Fit, Regime]:
    """From the examples alone. The regime changes only if the reserve shows tuning to do harm."""
    regime = inputs.regime
    run = Run(Random(plan.seed), watch=inputs.watch, compile=inputs.compile)
    if regime.reserve and reserved(inputs.support):
        tuning = regime.applied_to(plan.method)
        if fit := tested_fit(model, tuning, inputs, held_out, run, undo_harm=not plan.regime):
            return fit, regime
        regime = Regime(steps=0, texts=regime.texts)
    method = regime.applied_to(plan.method)
    return forecast_fit(model, method, inputs, held_out, _correction(model, method), run), regime


def _scope(model: Model, plan: Plan, inputs: Inputs, fit: Fit) -> Scope:
    edge = fit.closeness.edge(_correction(model, plan.method).scope_margin)
    vague = inputs.of_parents.examples if inputs.of_parents else ()
    scripts = scripts_for(model.backbone.tokenizer, [*inputs.examples, *vague])
    number = fit.region.origin.new_tensor
    return Scope(fit.region, number(edge), number(fit.closeness.deviation / 1.5), scripts)


def _focus(model: Model, plan: Plan, inputs: Inputs, fit: Fit) -> Focus | None:
    if (talk := inputs.small_talk) is None:
        return None
    centre, adapters = talk.features.mean(0), fit.adapted.adapters
    if adapters:
        moved = inputs.embedder(model, plan.method, adapters)(talk.tokens[:PROBES])
        centre = centre + (moved - talk.features[:PROBES]).mean(0)
    direction = SMALL_TALK_WEIGHT * F.normalize(centre - fit.region.origin, dim=0)
    return Focus(direction, whole_up_to(plan, inputs.examples, inputs.support))


def _correction(model: Model, method: Method) -> Correction:
    return Correction.of(model.parts.get(PART, {}), method.name if method.adapts else BASE)
