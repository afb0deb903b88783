"""Group texts by what they are about. m texts, D features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.errors import InputError

LEAST_TEXTS, MOST_GROUPS = 4, 100
# Groups are found in the leading directions, where the noise of wording is least.
DIRECTIONS = 48
WORDS_SHOWN = 8
# Letters alone, two or more. Numbers and ids would crowd the words out.
WORD = r"\b[^\W\d_]{2,}\b"


@dataclass(frozen=True)
class Group:
    rows: list[int]
    """The most typical first."""
    words: list[str]
    """The most distinctive first."""


def usual_count(texts: int) -> int:
    """As many groups as a person can look through."""
    return min(20, max(2, round(math.sqrt(texts / 6))))


def group(features: Tensor, texts: Sequence[str], count: int | None = None) -> list[Group]:
    """At most `count` groups, the largest first."""
    from sklearn.cluster import KMeans  # It takes a second, which would delay every start.

    if (distinct := len(features.unique(dim=0))) < LEAST_TEXTS:
        raise InputError(f"Topics need {LEAST_TEXTS} different texts, and there are {distinct}.")
    points = _leading(features.float().cpu())
    count = min(count or usual_count(len(points)), distinct)
    means = KMeans(count, n_init=4, random_state=0).fit(points.numpy())
    nearness = (points * torch.from_numpy(means.cluster_centers_[means.labels_])).sum(1)
    ranked = nearness.argsort(descending=True, stable=True).numpy()
    members = [ranked[means.labels_[ranked] == x].tolist() for x in np.unique(means.labels_)]
    members.sort(key=len, reverse=True)
    return list(map(Group, members, distinctive_words(texts, members)))


def distinctive_words(texts: Sequence[str], members: Sequence[Sequence[int]]) -> list[list[str]]:
    """Those that many of a group's texts have, and few of the others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    counter = CountVectorizer(token_pattern=WORD, stop_words=list(ENGLISH_STOP_WORDS), binary=True)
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


def _leading(features: Tensor) -> Tensor:
    centred = features[:, features.any(0)]
    centred = centred - centred.mean(0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIRECTIONS:]
    return F.normalize(centred @ directions, dim=1)
