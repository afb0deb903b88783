"""Group texts by what they are about. m texts, D features."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.codes import CoreCode
from handful.core.data.non_answers import is_non_answer
from handful.core.data.tokens import Text
from handful.core.errors import InputError

LEAST_TEXTS, USUAL_MOST, MOST_GROUPS = 4, 20, 100
# Groups are found in the leading directions, where the noise of wording is least.
DIRECTIONS = 64
WORDS_SHOWN = 8
# This share of the texts, those that fit worst, is searched for groups of about this size or more.
MISFIT_SHARE, MISFIT_GROUP = 0.25, 8
# Two such groups are one topic if their centres have this cosine. It was chosen on the dev tasks.
SAME_TOPIC = 0.35
NEIGHBOURS, EXAMPLES_COMPARED = 2, 2_000
# Letters alone, two or more. Numbers and ids would crowd the words out.
WORD = regex.compile(r"\b[\p{L}\p{M}]{2,}\b")
# Chinese and Japanese put no space between words. Most of theirs are two Han characters or a run
# of katakana, and hiragana are mostly endings.
HAN, KATAKANA = regex.compile(r"\p{Han}{2}"), regex.compile(r"[\p{Katakana}\u30fc]{2,}")
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc]+")


@dataclass(frozen=True)
class Group:
    rows: list[int]
    """The most typical first."""
    words: list[str]
    """The most distinctive first."""


def usual_count(texts: int) -> int:
    """As many groups as a person can look through."""
    return min(USUAL_MOST, max(2, round(math.sqrt(texts / 6))))


def group(features: Tensor, texts: Sequence[str], count: int | None = None) -> list[Group]:
    """At most `count` groups, the largest first."""
    members = _clusters(_leading(features), count or usual_count(len(texts)))
    members.sort(key=len, reverse=True)
    return list(map(Group, members, distinctive_words(texts, members)))


def unplaced(
    features: Tensor, texts: Sequence[str], logits: Tensor, examples: Tensor
) -> list[Group]:
    """Groups of the texts that fit no label, those that fit worst first.

    Such a text has no logit [m, N] that stands out, and lies nearer to other texts than to the
    examples [n, D].
    """
    points = _leading(features)
    misfit = _standardised(logits.mean(1) - logits.amax(1))
    if len(examples):
        misfit += _standardised(_remoteness(features, examples[:EXAMPLES_COMPARED]))
    rows = misfit.argsort(descending=True)[: max(LEAST_TEXTS, int(MISFIT_SHARE * len(texts)))].cpu()
    # With many labels, one that is missing has few texts, so groups must be small to show it.
    count = min(MOST_GROUPS, 2 * (logits.shape[1] + 1), math.ceil(len(rows) / MISFIT_GROUP))
    seeds = _merged(points, [rows[x].tolist() for x in _clusters(points[rows], count)])
    # Each label's centre is that of the better fitting half of its other texts.
    misfit, best = misfit.cpu(), logits.argmax(1).cpu().index_fill(0, rows, -1)
    given = ((best == label).nonzero()[:, 0] for label in best.unique() if label >= 0)
    known = [x[misfit[x] <= misfit[x].median()].tolist() for x in given]
    # A large topic reaches beyond the worst fitting texts, so each text joins its nearest centre.
    nearest = (points @ _centres(points, seeds + known).T).argmax(1)
    members = [_outwards(points, nearest == x) for x in nearest.unique() if x < len(seeds)]
    # A few texts can fit badly by chance.
    members.sort(key=lambda x: float(misfit[x].sum()) / (len(x) + 3), reverse=True)
    return list(map(Group, members, distinctive_words(texts, members)))


def distinctive_words(texts: Sequence[str], members: Sequence[Sequence[int]]) -> list[list[str]]:
    """Those that many of a group's texts have, and few of the others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: set(_words(text.lower())) - ENGLISH_STOP_WORDS)
    if not any(map(counter.build_analyzer(), texts)):
        return [[] for _ in members]
    present, words = counter.fit_transform(texts), counter.get_feature_names_out()
    everywhere, found = np.asarray(present.mean(0)).ravel(), []
    for rows in members:
        within = np.asarray(present[rows].mean(0)).ravel()
        worth = within * np.log((within + 1e-9) / everywhere) * (within * len(rows) > 1.5)
        best = np.argsort(-worth, kind="stable")[:WORDS_SHOWN]
        found.append([str(words[x]) for x in best if worth[x] > 0])
    return found


def _words(text: str) -> list[str]:
    spaced = WORD.findall(UNSPACED.sub(" ", text))
    return [*spaced, *HAN.findall(text, overlapped=True), *KATAKANA.findall(text)]


def non_answer_group(texts: Sequence[Text]) -> Group:
    """Its words are the commonest of them."""
    rows = [row for row, text in enumerate(texts) if is_non_answer(text)]
    spellings = Counter(texts[row].text.strip().lower() for row in rows)
    return Group(rows, [spelling for spelling, _ in spellings.most_common(WORDS_SHOWN)])


def _clusters(points: Tensor, count: int) -> list[list[int]]:
    """Each one's rows, from its centre outwards. Ward's method keeps small, tight groups whole."""
    from sklearn.cluster import AgglomerativeClustering  # At the top it would slow every start.

    count = min(count, len(points.unique(dim=0)))
    labels = torch.from_numpy(AgglomerativeClustering(count).fit_predict(points.numpy()))
    return [_outwards(points, labels == label) for label in range(count)]


def _outwards(points: Tensor, chosen: Tensor) -> list[int]:
    rows = chosen.nonzero()[:, 0]
    return rows[
        (points[rows] @ points[rows].mean(0)).argsort(descending=True, stable=True)
    ].tolist()


def _centres(points: Tensor, members: Sequence[list[int]]) -> Tensor:
    return F.normalize(torch.stack([points[rows].mean(0) for rows in members]), dim=1)


def _merged(points: Tensor, members: list[list[int]]) -> list[list[int]]:
    while True:
        centres = _centres(points, members)
        if (likeness := (centres @ centres.T).triu(1)).max() < SAME_TOPIC:
            return members
        first, second = divmod(int(likeness.argmax()), len(members))
        members[first] += members.pop(second)


def _leading(features: Tensor) -> Tensor:
    if (distinct := len(features.unique(dim=0))) < LEAST_TEXTS:
        raise InputError(CoreCode.too_few_distinct_texts(least=LEAST_TEXTS, count=distinct))
    centred = features[:, features.any(0)].float().cpu()
    centred = centred - centred.mean(0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIRECTIONS:]
    return F.normalize(centred @ directions, dim=1)


def _remoteness(features: Tensor, examples: Tensor) -> Tensor:
    """[m]: how much nearer each text is to its neighbours than to the nearest examples."""
    own, known = (F.normalize(x - features.mean(0), dim=1) for x in (features, examples))

    def nearness(likeness: Tensor) -> Tensor:
        # The larger set has nearer neighbours by its size alone, so more of them are taken.
        count = NEIGHBOURS * round(likeness.shape[1] / min(len(own), len(known)))
        return likeness.topk(min(count, likeness.shape[1])).values.mean(1)

    return nearness((own @ own.T).fill_diagonal_(0)) - nearness(own @ known.T)


def _standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std().clamp(min=1e-6)
