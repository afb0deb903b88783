"""A build's first step: its texts, as tokens and as the first stage's features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from handful.core.backbones.encoder import Watch
from handful.core.classifier.parts import Adapters
from handful.core.data.embedded import Embedded
from handful.core.data.examples import AnyExample, canonical, mostly_paired
from handful.core.data.preparing import Preparation
from handful.core.data.support import Support
from handful.core.data.tokens import Text, Tokens
from handful.core.learning import remembered
from handful.core.learning.advice import Guidance
from handful.core.learning.excerpts import Excerpts
from handful.core.learning.heads import usable_names
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.plan import Plan
from handful.core.learning.progress import Progress, Report, token_count
from handful.core.learning.regime import LEAST_TEXTS, Regime, choose_regime
from handful.core.learning.remembered import Texts
from handful.core.learning.run import Compile, Encode, Run
from handful.core.learning.text_fields import telling_fields
from handful.core.learning.unlabelled import SAMPLE, Unlabelled, count_distinct
from handful.core.trust.folds import reserved


@dataclass(frozen=True, eq=False)
class ParentExamples:
    """Those that name only a parent. They are not in the support set."""

    examples: Sequence[AnyExample]
    texts: Texts
    embeddings: Mapping[Text, Tensor]
    """Of the whole examples."""


@dataclass(frozen=True, eq=False)
class Inputs:
    examples: Sequence[AnyExample]
    """Those in scope, in the order of the support set's rows."""
    support: Support
    embedded: Embedded
    """With `support`, what is learned from: for some long examples, only an excerpt."""
    embeddings: Tensor
    """[n, D], of the whole examples."""
    general: Texts
    """Text in general, which the scope is set against."""
    negatives: Texts
    """The examples that are marked out of scope."""
    watch: Watch
    """Reports the build's progress as it is told of each batch."""
    regime: Regime
    prepare: Preparation
    """The plan's, but with only those of a record's text fields that bear on the labels."""
    encode: Callable[[Sequence[Tokens]], Tensor]
    """The first stage's features of parts of the examples."""
    unlabelled: Unlabelled | None = None
    small_talk: Texts | None = None
    """Only where texts are read by their passages."""
    of_parents: ParentExamples | None = None
    compile: Compile | None = None

    def embedder(
        self, model: Model, method: Method, adapters: Adapters
    ) -> Callable[[Sequence[Tokens]], Tensor]:
        """For a few further texts. They can be interrupted, but count as no progress."""
        run = Run(watch=lambda _: self.watch(0), compile=self.compile)
        return method.embedder(model, adapters, run)

    def taught(self, model: Model) -> "Inputs | None":
        """With only the labels that have examples, and no unlabelled text."""
        if (support := self.support.taught()) is None:
            return None
        wide, named = self.embedded, list(usable_names(support, model.spec.head))
        rows = [wide.named.index(self.support.labels.index(support.labels[x])) for x in named]
        embedded = Embedded.split(torch.cat([wide.features, wide.names[rows]]), support, named)
        embedded = replace(embedded, passages=wide.passages)
        return replace(self, support=support, embedded=embedded, unlabelled=None)


def read_inputs(
    model: Model,
    plan: Plan,
    examples: Sequence[AnyExample],
    embeddings: Mapping[Text, Tensor],
    texts: Tensor | None,
    encode: Encode,
    report: Report,
) -> Inputs:
    examples = canonical(examples)
    wanted = [
        example
        for example in examples
        if not (example.out_of_scope or plan.names_a_parent(example))
    ]
    support = plan.support(model, wanted)
    names = usable_names(support, model.spec.head)
    negatives = plan.tokenise(model, [x.input for x in examples if x.out_of_scope])
    own, known = [*support.texts, *names.values()], [embeddings.get(x.input) for x in wanted]
    missing = [text for text, x in zip(support.texts, known, strict=True) if x is None]
    regime = plan.regime or choose_regime(model, plan.method, support, count_distinct(texts))
    method, taught = regime.applied_to(plan.method), support.taught()
    adapting = _work(model, method, regime, taught) if taught else 0
    watch = Progress(token_count(missing) + adapting, report)

    def unwatched(texts: Sequence[Tokens]) -> Tensor:
        return encode(texts, lambda _: watch(0))

    paired, small_talk = mostly_paired(wanted), None
    general = remembered.general(model, unwatched, paired=paired)
    parts = partial(remembered.passage_features, model, unwatched)
    found = _embed(model, lambda texts: encode(texts, watch), support.texts, known)
    if unstored := [*names.values(), *negatives]:
        found = torch.cat([found, parts(unstored)])
    embedded = Embedded.split(found[: len(own)], support, list(names))
    marked = Texts(negatives, found[len(own) :])
    wholes, vague, of_parents = embedded.features, list(filter(plan.names_a_parent, examples)), None
    if tokens := plan.tokenise(model, [x.input for x in vague]):
        features = _embed(model, unwatched, tokens, [embeddings.get(x.input) for x in vague])
        by_text = dict(zip((x.input for x in vague), features, strict=True))
        of_parents = ParentExamples(vague, Texts(tokens, features), by_text)
    if (
        telling := telling_fields(model, plan, wanted, embedded, parts)
    ) != plan.prepare.text_fields:
        # The unlabelled texts' features are of all their fields, so they no longer compare.
        plan, regime = plan.reading(telling), regime.model_copy(update={"texts": False})
        support = plan.support(model, wanted)
        negatives = plan.tokenise(model, [x.input for x in examples if x.out_of_scope])
        own_features, outside = parts([*support.texts, *negatives]).tensor_split([len(wanted)])
        embedded, marked = replace(embedded, features=own_features), Texts(negatives, outside)
        if of_parents:
            tokens = plan.tokenise(model, [x.input for x in vague])
            of_parents = replace(of_parents, texts=Texts(tokens, parts(tokens)))
    if plan.long_text == "auto" and not paired:
        small_talk = remembered.small_talk(model, unwatched)
        means = general.features.mean(0), small_talk.features.mean(0)
        excerpts = Excerpts(model, plan, wanted, support, embedded, *means, parts)
        support, embedded = excerpts.applied()
    unlabelled = None
    # A recorded regime may ask for texts that have since been erased.
    if regime.texts and texts is not None and count_distinct(texts) >= LEAST_TEXTS:
        advice, inputs = plan.advice, [x.input for x in wanted]
        guidance = Guidance.of(advice, support.labels, inputs, embedded.members) if advice else None
        unlabelled = Unlabelled.of(texts[:SAMPLE].half().to(found), guidance)
    return Inputs(
        wanted,
        support,
        embedded,
        wholes,
        general,
        marked,
        watch,
        regime,
        plan.prepare,
        parts,
        unlabelled,
        small_talk,
        of_parents,
    )


def _work(model: Model, method: Method, regime: Regime, support: Support) -> float:
    """About how many tokens adapting will encode."""
    if not regime.tuned:
        return method.work(model, support)
    # Afterwards the reserve is encoded again, or all the examples if there is no reserve.
    spared = len(reserved(support)) if regime.reserve else 0
    kept = support.take(range(len(support.texts) - spared))
    again = spared / len(support.texts) or 1
    return method.work(model, kept) + again * token_count(support.texts)


def encode_in_torch(model: Model, texts: Sequence[Tokens], watch: Watch) -> Tensor:
    return model.encoder(BASE, Run(watch=watch))(texts)


def _embed(
    model: Model,
    encode: Callable[[Sequence[Tokens]], Tensor],
    texts: Sequence[Tokens],
    known: Sequence[Tensor | None],
) -> Tensor:
    """Rounded to fp16, as stored ones are, so that an edit gives what a fresh start would."""
    if not texts:
        return torch.empty(0, model.feature_width, device=model.device, dtype=model.dtype)
    rows = {row: x.to(model.device) for row, x in enumerate(known) if x is not None}
    if missing := [row for row in range(len(texts)) if row not in rows]:
        rows |= zip(missing, encode([texts[row] for row in missing]), strict=True)
    return torch.stack([rows[row].half() for row in range(len(texts))]).to(model.dtype)
