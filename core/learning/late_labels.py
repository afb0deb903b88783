"""Judge the answers that were given before a label existed. n answers, N labels, D features.

Whoever said "no label fits", or chose the nearest label, could not choose one that came later.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.data.examples import AnyExample
from handful.core.learning.names import name_offsets
from handful.core.learning.pool import Pool
from handful.core.trust.suggestions import Pick

# A text is like a label if it is nearer to it than this share of text in general is, and has come
# this part of the way from there to the label's own examples.
GENERAL_QUANTILE, LEAST_PROGRESS = 0.9, 0.6
# A tag is preferred where its logit is this many deviations above its mean.
TAG_DEVIATIONS = 0.75
# The chance that a text has a later label, where neither, one or both of two signs say so: the
# head prefers that label, and the text is like it. A text that was given another label needs both.
WITHOUT_LABEL, WITH_LABEL = (0.0, 0.35, 0.9), (0.0, 0.0, 0.9)
PROBABLE = 0.5
# The systematic error allowed for in those chances: SLACK for a text that has no label or may have
# a later one, and LEAST_SLACK for the rest.
SLACK, LEAST_SLACK = 0.4, 0.05


@dataclass(frozen=True)
class Answered:
    example: AnyExample
    later: Collection[str] = ()
    """The labels that did not exist when it was answered."""


def later_chances(pool: Pool, answers: Sequence[Answered], features: Tensor) -> Tensor:
    """[n, D] -> [n, N]: the chance that each has a later label, and 0 for the other labels."""
    later = _later(pool, answers)
    if not later.any():
        return later
    features = features.to(pool.features)
    signs = _preferred(pool, answers, features).long() + _alike(pool, features)
    table = later.new_tensor([WITH_LABEL if x.example.labels else WITHOUT_LABEL for x in answers])
    chances = later * table.gather(1, signs)
    if pool.inputs.support.multi_label:
        return chances
    return chances * (chances.amax(1) / chances.sum(1).clamp(min=1e-9))[:, None]


def outdated(pool: Pool, answers: Sequence[Answered], features: Tensor) -> list[bool]:
    """Whether each probably has a later label."""
    return (later_chances(pool, answers, features).amax(1) > PROBABLE).tolist()


def offer_again(
    pool: Pool, answers: Mapping[int, Answered], drawn: Collection[int], label: str | None = None
) -> list[Pick]:
    """Those of the pool's rows that a later label may change, or else that probably have `label`.

    They keep the pool's order, so that those of the random sample are answered at random too.
    """
    chances = later_chances(pool, list(answers.values()), pool.features[list(answers)])
    if label is not None:
        column = pool.labels.index(label)
        own = zip(answers, chances[:, column].tolist(), strict=True)
        return [Pick(row, "likely", column) for row, chance in own if chance > PROBABLE]
    picks = []
    for (row, answer), own_chances in zip(answers.items(), chances, strict=True):
        probable = own_chances.max() > PROBABLE
        # One label rules out the others, but a tag says nothing of another tag.
        silent = not answer.example.labels or (pool.inputs.support.multi_label and row in drawn)
        if row in drawn and (probable or silent):
            picks.append(Pick(row, "random"))
        elif probable or silent:
            picks.append(Pick(row, "doubtful"))
    return picks


def truth_today(
    pool: Pool, answers: Sequence[Answered], features: Tensor, labels: Sequence[str]
) -> tuple[Tensor, Tensor]:
    """What each would be answered today, and how far off that may be. Both have a column for each
    of `labels`, and a last for no label."""
    columns = [pool.labels.index(label) for label in labels]
    later = _later(pool, answers)[:, columns]
    chances = later_chances(pool, answers, features)[:, columns]
    said = later.new_tensor([[x in y.example.labels for x in labels] for y in answers])
    said = said.view_as(later)
    none, moved = 1 - said.amax(1, keepdim=True), chances.sum(1, keepdim=True)
    slack = later * torch.where(none + chances > 0, SLACK, LEAST_SLACK)
    losing = torch.cat([said, none], dim=1)
    if pool.inputs.support.multi_label:  # A later label joins the others, and replaces none.
        losing[:, :-1], moved = 0, 1 - (1 - chances).prod(1, keepdim=True)
    truth = torch.cat([said + chances, none], dim=1) - losing * moved
    return truth, F.pad(slack, (0, 1)) + losing * slack.amax(1, keepdim=True)


def _later(pool: Pool, answers: Sequence[Answered]) -> Tensor:
    rows = [[x in y.later and x not in y.example.labels for x in pool.labels] for y in answers]
    return pool.features.new_tensor(rows).view(len(answers), len(pool.labels))


def _preferred(pool: Pool, answers: Sequence[Answered], features: Tensor) -> Tensor:
    """[n, N]"""
    logits = pool.held_out_logits([x.example.input for x in answers], features)
    if not pool.inputs.support.multi_label:
        return logits == logits.amax(1, keepdim=True)
    # The older answers have taught the head that a later tag is rare, so only its order is used.
    usual = torch.cat([logits, pool.head(pool.features)])
    return logits > usual.mean(0) + TAG_DEVIATIONS * usual.std(0, correction=0)


def _alike(pool: Pool, features: Tensor) -> Tensor:
    """[n, N]. A head must prefer some label even for junk, so this asks for likeness as well."""
    embedded, general = pool.inputs.embedded, pool.inputs.general.features
    origin, members = general.mean(0), embedded.members
    offsets = embedded.features - origin
    directions = members.T @ offsets + name_offsets(embedded)
    own, others = (
        F.normalize(x - origin, dim=1) @ F.normalize(directions, dim=1).T
        for x in (features, general)
    )
    # Each example is measured against its label without it.
    rows, labels = members.nonzero().unbind(1)
    cosines = F.cosine_similarity(offsets[rows], directions[labels] - offsets[rows])
    typical = own.new_zeros(len(directions)).index_add(0, labels, cosines)
    typical /= members.sum(0).clamp(min=1)
    return own > others.quantile(GENERAL_QUANTILE, dim=0).maximum(LEAST_PROGRESS * typical)
