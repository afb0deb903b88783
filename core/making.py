"""From examples to a calibrated classifier: what the service stores and the trainer evaluates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from handful.core.examples import AnyExample, canonical, mostly_paired
from handful.core.fitted import Fitted
from handful.core.head import Embedded, head_logits, prototype_head, usable_names
from handful.core.methods.base import Method
from handful.core.model import BASE, Model
from handful.core.support import Support
from handful.core.tokens import Text, Tokens
from handful.core.trust import confidence, scope
from handful.core.trust.correction import Correction, Evidence
from handful.core.trust.folds import folds
from handful.core.trust.quality import Quality, balanced_means, measure
from handful.core.weights import rounded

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

    def tokenise(self, model: Model, texts: Sequence[Text]) -> list[Tokens]:
        return model.backbone.tokenizer(texts, self.max_tokens, chunk=self.chunk)

    def support(self, model: Model, examples: Sequence[AnyExample]) -> Support:
        support = Support.of(
            examples,
            model.backbone.tokenizer,
            self.max_tokens,
            self.descriptions,
            multi_label=self.multi_label,
            chunk=self.chunk,
        )
        return support if self.label_names else replace(support, names={})


@dataclass(frozen=True, eq=False)
class HeldOut:
    """h examples, each as judged by a head that was made without it, before any adaptation."""

    rows: list[int]
    logits: Tensor  # [h, N]
    truth: Tensor  # [h, N]
    closeness: Tensor  # [h]


@dataclass(frozen=True, eq=False)
class Made:
    fitted: Fitted
    examples: Sequence[AnyExample]
    """Those in scope, in the order of the support set's rows."""
    support: Support
    embeddings: Tensor  # [n, D], by the first stage's encoder
    held_out: HeldOut
    evidence: Evidence
    chances: Tensor  # [h, N], the held-out logits calibrated
    quality: Quality


@torch.no_grad()
def make(
    model: Model,
    plan: Plan,
    examples: Sequence[AnyExample],
    embeddings: Mapping[Text, Tensor] | None = None,
) -> Made:
    """`embeddings` are any from an earlier `Made` with this model and these token settings."""
    model, method = replace(model, dropout=False), plan.method
    examples = canonical(examples)
    wanted = [example for example in examples if not example.out_of_scope]
    support = plan.support(model, wanted)
    negatives = plan.tokenise(
        model, [example.input for example in examples if example.out_of_scope]
    )
    general, base_general = _general(model, paired=mostly_paired(wanted))

    known = [(embeddings or {}).get(example.input) for example in wanted]
    own = [*support.texts, *usable_names(support, model.spec.head).values()]
    features, base_negatives = _embed(model, [*own, *negatives], known).tensor_split([len(own)])
    support = replace(support, features=features)
    others, base_others = [*general, *negatives], torch.cat([base_general, base_negatives])
    embedded = Embedded.of(support, model.encoder(BASE), model.spec.head, support.features)
    held_out = _hold_out(model, support, embedded, base_others)

    if held_out.rows and not plan.multi_label:
        accuracy = balanced_means(held_out.logits, held_out.truth)[0]
        support = replace(support, held_out_accuracy=accuracy)
    fitted = method.fit(model, support, plan.seed)
    encoder, like = method.encoder(model, fitted.weights), fitted.weights["head.bias"]
    features = (
        encoder(support.texts) if fitted.support_features is None else fitted.support_features
    )
    adapted = replace(embedded, features=features)
    directions = _directions(adapted, base_others if method.name == BASE else encoder(others))

    head = prototype_head(embedded, model.spec.head, model.learned(BASE))
    logits = head_logits(head, embedded.features), method.score(model, fitted.weights, features)
    sharpness = [float(x.std(1).mean()) + 1e-3 for x in logits]
    mean, deviation = scope.mean_and_deviation(held_out.closeness)
    evidence = Evidence(
        count=len(held_out.rows),
        scale=1 if plan.multi_label else confidence.held_out_scale(held_out.logits, held_out.truth),
        sharpening=sharpness[1] / sharpness[0],
        closeness=mean,
        deviation=deviation,
    )

    correction = Correction.of(model, method.name if method.adapts else BASE)
    if plan.multi_label:
        counts = support.truth(like).sum(0)
        before = after = confidence.tag_calibration(held_out.logits, held_out.truth, counts)
    else:
        before = confidence.scaled(evidence.scale, like)
        after = confidence.scaled(correction.scale(evidence), like)
    edge = scope.scope_edge(evidence, correction, like)
    weights = {**fitted.weights, **rounded(after | directions | edge)}
    chances = confidence.probabilities(before, held_out.logits, plan.multi_label)
    return Made(
        fitted=replace(fitted, weights=weights, support_features=None),
        examples=wanted,
        support=support,
        embeddings=embedded.features,
        held_out=held_out,
        evidence=evidence,
        chances=chances,
        quality=measure(
            support.labels, chances, held_out.truth, plan.multi_label, correction=correction
        ),
    )


def _general(model: Model, *, paired: bool) -> tuple[list[Tokens], Tensor]:
    """Text in general, and its first-stage features."""
    tokenizer = model.backbone.tokenizer
    texts = tokenizer(scope.any_texts(paired=paired), tokenizer.max_tokens)
    if (key := ("general", paired)) not in model.remembered:
        model.remembered[key] = _embed(model, texts, [])
    return texts, model.remembered[key]


def _embed(model: Model, texts: Sequence[Tokens], known: Sequence[Tensor | None]) -> Tensor:
    """Rounded to fp16, as stored ones are, so that an edit gives what a fresh start would."""
    rows = {row: x.to(model.device) for row, x in enumerate(known) if x is not None}
    if missing := [row for row in range(len(texts)) if row not in rows]:
        encode = model.quick_base or model.encoder(BASE)
        rows |= zip(missing, encode([texts[row] for row in missing]), strict=True)
    full = model.frozen["embeddings.words"].dtype
    return torch.stack([rows[row].half() for row in range(len(texts))]).to(full)


def _directions(embedded: Embedded, others: Tensor) -> dict[str, Tensor]:
    count = len(scope.ANY_TEXTS)
    return scope.scope_directions(embedded, others[:count], others[count:])


def _hold_out(model: Model, support: Support, embedded: Embedded, others: Tensor) -> HeldOut:
    truth = support.truth(embedded.features)
    rows, logits, closeness = [], [truth[:0]], [truth[:0, 0]]
    for kept, held in folds(support):
        if model.interrupt:
            model.interrupt()
        rest, features = embedded.take(kept), embedded.features[held]
        head = prototype_head(rest, model.spec.head, model.learned(BASE))
        rows += held
        logits.append(head_logits(head, features))
        closeness.append(scope.closeness(_directions(rest, others), features))
    return HeldOut(rows, torch.cat(logits), truth[rows], torch.cat(closeness))
