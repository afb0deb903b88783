"""The first stage's loss. Encoding is its whole cost, so each episode's features are tried in all
the states that a user's classifier passes through: names alone, a few uneven examples, and more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.data.embedded import Embedded
from handful.core.data.support import Support
from handful.core.learning.heads import prototype_head, spread_of, usable_names
from handful.core.learning.model import BASE, Model
from handful.core.learning.names import named_head
from handful.core.trust.scope import general_texts, region_of
from handful.core.weights import Weights, under
from handful.trainer.config import StageConfig
from handful.trainer.objectives import Trial

# A head from names is kept unsure of itself, so its logits are scaled to this spread for the loss.
NAMES_SPREAD = 2.0
# The difference in closeness by which a good text should beat an off-topic one.
SCOPE_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Encoded:
    """An episode, with its queries after its examples."""

    texts: Support
    embedded: Embedded
    shots: int
    """How many of the rows are examples."""
    off_topic: Tensor


def prototype_loss(
    model: Model, start: Model, trials: Sequence[Trial], config: StageConfig
) -> Tensor:
    tokenizer, encoder = model.backbone.tokenizer, model.encoder(BASE, trials[0][1])
    names = [usable_names(episode.support, model.spec.head) for episode, _ in trials]
    wanted = config.names_alone or config.scope
    parts = [tokenizer(general_texts(paired=False) if wanted else [], tokenizer.max_tokens)]
    for (episode, _), own in zip(trials, names, strict=True):
        parts += [[*episode.support.texts, *episode.queries, *own.values()], [*episode.off_topic]]
    # Heads are made on the CPU, since a card would be waited for at each of their small steps.
    general, *features = encoder(list(chain(*parts))).cpu().split([len(x) for x in parts])
    metric = {name: x.cpu() for name, x in under(model.learned(BASE), "metric.").items()}

    losses, anchored, moved = [], [], []
    for index, (episode, run) in enumerate(trials):
        support, (own, off_topic) = episode.support, features[2 * index : 2 * index + 2]
        texts = replace(
            support,
            texts=[*support.texts, *episode.queries],
            targets=[*support.targets, *episode.answers],
        )
        embedded = Embedded.split(own, texts, list(names[index]))
        encoded = Encoded(texts, embedded, len(support.texts), off_topic)
        losses.append(_with_examples(model, metric, encoded, config, run.random))
        if any(query.paired for query in episode.queries):
            continue
        if config.names_alone and len(embedded.named) == embedded.classes:
            losses.append(config.names_alone * _names_alone(embedded, general))
        if config.scope and len(off_topic):
            losses.append(config.scope * _off_topic(encoded, general))
        if config.anchor:
            anchored.append(episode.queries)
            moved.append(embedded.features[encoded.shots :])
    if anchored:
        # Without this, meta-training forgets what the backbone or the parent knew.
        with torch.no_grad():
            before = start.encoder(BASE)(list(chain(*anchored))).cpu()
        pairs = zip(moved, before.split([len(x) for x in anchored]), strict=True)
        losses += [config.anchor * (now - then).square().sum(1).mean() for now, then in pairs]
    return torch.stack(losses).sum()


def _with_examples(
    model: Model, metric: Weights, episode: Encoded, config: StageConfig, random: Random
) -> Tensor:
    """The query loss, with the same texts dealt several times into examples and queries."""
    classes, losses = episode.texts.by_class(), []
    most = episode.shots // len(classes)
    for split in range(config.splits):
        fewer = split and random.random() < config.fewer_shots
        sizes = [min(most, random.choice((1, 2, 2, most))) if fewer else most for _ in classes]
        examples = [row for rows, k in zip(classes, sizes, strict=True) for row in rows[:k]]
        queries = episode.embedded.take([row for rows in classes for row in rows[max(sizes) :]])
        head = prototype_head(episode.embedded.take(examples), model.spec.head, metric)
        losses.append(F.cross_entropy(head(queries.features), queries.targets))
        classes = [random.sample(rows, len(rows)) for rows in classes]
    return torch.stack(losses).mean()


def _names_alone(episode: Embedded, general: Tensor) -> Tensor:
    """With no example, every text is a query."""
    logits = named_head(episode.take([]), general)(episode.features)
    return F.cross_entropy(NAMES_SPREAD * logits / spread_of(logits), episode.targets)


def _off_topic(episode: Encoded, general: Tensor) -> Tensor:
    """Each query should lie closer to the examples than any other task's text does."""
    region = region_of(episode.embedded.take(range(episode.shots)), general, general[:0])
    good = region.closeness(episode.embedded.features[episode.shots :])
    lead = good[:, None] - region.closeness(episode.off_topic)
    return F.softplus(2 * (1 - lead / SCOPE_MARGIN)).mean()
