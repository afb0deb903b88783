"""How near counts come to the true shares. A task's pool stands for the stored texts."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from random import Random
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.learning.counting import estimate_shares
from handful.core.learning.late_labels import Answered
from handful.core.trust.counts import Census
from handful.core.trust.quality import decide, wilson
from handful.trainer.experiments.bench import Bench
from handful.trainer.splits import Splits

CHECKED, TRIALS, SEGMENTS = (5, 20, 100), 10, 4
# The share of the texts whose label decides their segment, so that segments really differ.
SORTED = 0.5


def counted_shares(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Errors in points, and how often the 90% intervals hold the share, overall and by segment."""
    found = defaultdict[str, list[float]](list)
    for count, trial in product(CHECKED, range(TRIALS)):
        for name, values in _trial(bench, splits, count, trial).items():
            for where, rows in (("", values[:1]), (", segments", values[1:])):
                found[f"{count} checked{where}: {name}"].append(float(rows.double().mean()))
    return {name: 100 * fmean(values) for name, values in found.items()}


def _trial(bench: Bench, splits: Splits, count: int, trial: int) -> dict[str, Tensor]:
    """Each is [1 + segments, labels], with all the texts first."""
    random, supports = Random(trial), list(splits.supports.values())
    texts = random.sample(splits.pool, len(splits.pool))
    examples = [*supports[trial % len(supports)], *texts[:count]]
    truth = bench.truth(texts).cpu().double()
    given = decide(bench.judge(bench.build(examples, texts), texts)[1], False).to(truth)
    given[:count] = truth[:count]
    segments = [
        label % SEGMENTS if random.random() < SORTED else random.randrange(SEGMENTS)
        for label in truth.argmax(1).tolist()
    ]
    members = F.one_hot(torch.tensor(segments)).T.to(truth)
    census = _census(members, F.pad(given, (0, 1)), count)
    checked = dict(enumerate(map(Answered, texts[:count])))
    found = estimate_shares(bench.pool(examples, texts), bench.labels, checked, segments, census)
    figures = [[(x.value, x.low, x.high) for x in part[:-1]] for part in found]
    value, low, high = truth.new_tensor(figures).unbind(2)

    parts = F.pad(members, (0, 0, 1, 0), value=1)
    true, raw = (F.normalize(parts, p=1) @ x for x in (truth, given))
    alone = F.normalize(parts[:, :count], p=1) @ truth[:count]
    evidence = 1 / (1 / parts[:, :count].sum(1).clamp(min=1e-6) - 1 / parts.sum(1)).clamp(min=1e-9)
    plain = [
        [wilson(x, n) for x in row]
        for row, n in zip(alone.tolist(), evidence.tolist(), strict=True)
    ]
    return {
        "raw error": (raw - true).abs(),
        "error": (value - true).abs(),
        "held": (low <= true) & (true <= high),
        "width": high - low,
        "width alone": truth.new_tensor([[x.high - x.low for x in row] for row in plain]),
    }


def _census(members: Tensor, given: Tensor, checked: int) -> Census:
    """`members` [S, m] put the texts in segments. The first texts are checked."""
    texts, first = members.sum(1), members[:, :checked]
    return Census(texts, members @ given / texts[:, None], first.sum(1), first @ given[:checked])
