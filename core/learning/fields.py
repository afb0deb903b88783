"""Add a record's fields to the classifier of its text. h held-out examples, N labels."""

from dataclasses import replace

import torch
from torch import Tensor

from handful.core.classifier.parts import Calibration, Fields, Head, Linear, Term
from handful.core.data.embedded import Embedded
from handful.core.data.records import passes, values_of
from handful.core.data.tokens import Tokens
from handful.core.learning.fits import Fit
from handful.core.learning.heads import prototype_head
from handful.core.learning.held_out import HeldOut
from handful.core.learning.inputs import Inputs
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.learning.stacking import LEAST_FACTOR, Rows, Stack, checks_for, fit_stack
from handful.core.learning.text_fields import Encode, cross_validated
from handful.core.trust import confidence

# At most so many examples choose the terms. Beyond them, no text field gets a head of its own.
MOST_ROWS, FOLDS = 2_000, 5


def with_fields(
    model: Model, plan: Plan, inputs: Inputs, held: HeldOut, fit: Fit
) -> tuple[Fields | None, HeldOut, Fit]:
    """What the fields add, and the held-out answers with that, each from terms that it did not
    choose."""
    if not plan.fields:
        return None, held, fit
    read = inputs.prepare.text_fields
    if len(held.rows) < FOLDS:
        return Fields(read), held, fit
    records = [values_of(inputs.examples[row].text) or {} for row in held.rows]
    checks = checks_for(plan.fields, records[:: -(-len(records) // MOST_ROWS)])
    passed = torch.tensor([[passes(x.get(n), test, y) for n, test, y in checks] for x in records])
    names, tokens, apart = _apart(model, plan, inputs, len(held.rows))
    logits = held.calibration.scale * held.logits + held.calibration.shift
    own, truth, apart = (x.cpu().double() for x in (logits, held.truth, apart))
    rows = Rows(own, truth, passed.double(), apart, plan.multi_label)

    order = torch.tensor(held.rows).argsort()  # The examples' own order is random.
    stack = fit_stack(rows.take(order[:MOST_ROWS]), checks)
    if not stack.terms and not stack.heads:
        return Fields(read), held, fit
    folds = [
        (order[fold::FOLDS], order[torch.arange(len(order)) % FOLDS != fold][:MOST_ROWS])
        for fold in range(FOLDS)
    ]
    stacks = [(own, fit_stack(rows.take(others), checks)) for own, others in folds]

    def stacked(logits: Tensor) -> Tensor:
        found = logits.cpu().double().clone()
        for own, other in stacks:
            found[own] = other(rows.take(own), found[own])
        return found.to(logits)

    places = {row: place for place, row in enumerate(held.rows)}
    tested, chances = [places[row] for row in fit.rows], fit.tested.chances.clamp(1e-9, 1 - 1e-6)
    mixed = logits.clone()
    mixed[tested] = chances.logit() if plan.multi_label else chances.log()
    ones, factor = confidence.scaled(1, logits[0]), max(float(stack.factors[0]), LEAST_FACTOR)
    fit = replace(
        fit,
        calibration=Calibration(factor * fit.calibration.scale, factor * fit.calibration.shift),
        tested=replace(fit.tested, chances=ones(stacked(mixed)[tested], plan.multi_label)),
    )
    terms = tuple(
        Term(*checks[test], label, yes, no, no + (yes - no) * float(rows.passed[:, test].mean()))
        for (test, label), (yes, no) in zip(stack.terms, stack.weights.tolist(), strict=True)
    )
    encode = inputs.embedder(model, plan.method, fit.adapted.adapters)
    head = _head(model, inputs, stack, tokens, encode) if stack.heads else None
    fields = Fields(read, terms, tuple(names[x] for x in stack.heads), head)
    return fields, replace(held, logits=stacked(logits), calibration=ones), fit


def _apart(
    model: Model, plan: Plan, inputs: Inputs, count: int
) -> tuple[list[str], list[list[Tokens]], Tensor]:
    """The K text fields that may get a head, their tokens, and their held-out logits [h, K, N]."""
    support, names = inputs.support, list(inputs.prepare.text_fields)
    if not names[1:] or support.untaught or len(support.texts) > MOST_ROWS:
        return [], [], torch.zeros(count, 0, len(support.labels))
    texts = [x.input for x in inputs.examples]
    tokens = [plan.reading((name,)).tokenise(model, texts) for name in names]
    each = (Embedded.split(inputs.encode(own), support, []) for own in tokens)
    logits = torch.stack([cross_validated(model, support, x)[1] for x in each], 1)
    return names, tokens, logits - logits.mean(0) if support.multi_label else logits


def _head(
    model: Model, inputs: Inputs, stack: Stack, tokens: list[list[Tokens]], encode: Encode
) -> Linear:
    """The chosen fields' heads, one under another, for the features of the adapted encoder."""
    support, layers = inputs.support, []
    for index, factor in zip(stack.heads, stack.factors[1:].tolist(), strict=True):
        embedded = Embedded.split(encode(tokens[index]), support, [])
        rows, calibrated = cross_validated(model, support, embedded)
        layer = _unframed(prototype_head(embedded, model.spec.head, model.learned(BASE)))
        logits = layer(embedded.features[rows])
        # It is as sure of its own examples as held-out ones showed that it may be.
        scale = factor * float(calibrated.std(1).mean() / logits.std(1).mean().clamp(min=1e-6))
        bias = layer.bias - logits.mean(0) if support.multi_label else layer.bias
        layers.append(Linear(scale * layer.weight, scale * bias))
    return Linear(torch.cat([x.weight for x in layers]), torch.cat([x.bias for x in layers]))


def _unframed(head: Head) -> Linear:
    if head.frame is None:
        return head.output
    weight = head.output.weight / head.frame.spread
    return Linear(weight, head.output.bias - weight @ head.frame.centre)
