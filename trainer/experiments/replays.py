"""Replay a task's test rows as traffic, and count the alerts."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean

from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE
from handful.core.data.examples import AnyExample
from handful.core.trust.drift import Seen, shifts, sketch
from handful.trainer.experiments.bench import Bench
from handful.trainer.splits import Splits

A_PERIOD, QUIET_PERIODS, SHARE = 500, 4, 0.15
LABELS_TRIED, RUNS = 4, 25


def alerts(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """After four steady periods a label that the classifier lacks takes 15% of the traffic, or one
    that it has goes from 15% to 30%. The task needs three labels."""
    random, support = Random(0), next(iter(splits.supports.values()))
    whole = _answers(bench, support, splits.test)
    steady, new, doubled = list[bool](), list[bool](), list[bool]()

    def replay(seen: Sequence[Seen], own: Sequence[bool], before: float, after: float) -> bool:
        count = sum(own)

        def period(share: float) -> list[Seen]:
            weights = [share / count if x else (1 - share) / (len(own) - count) for x in own]
            return random.choices(seen, weights, k=A_PERIOD)

        earlier, raised = period(before), []
        for share in [before] * (QUIET_PERIODS - 1) + [after] * 2:
            raised.append(any(shifts(recent := period(share), earlier)))
            earlier += recent
        steady.extend(raised[:-2])
        return any(raised[-2:])

    present = sorted({label for x in splits.test for label in x.labels})
    for label in random.sample(present, min(LABELS_TRIED, len(present))):
        own = [label in x.labels for x in splits.test]
        lacking = _answers(bench, [x for x in support if label not in x.labels], splits.test)
        new += [replay(lacking, own, 0, SHARE) for _ in range(RUNS)]
        doubled += [replay(whole, own, SHARE, 2 * SHARE) for _ in range(RUNS)]
    found = {"New topic": new, "Doubled share": doubled, "Steady periods": steady}
    return {name: 100 * fmean(raised) for name, raised in found.items()}


def _answers(
    bench: Bench, examples: Sequence[AnyExample], test: Sequence[AnyExample]
) -> list[Seen]:
    classifier = (built := bench.build(examples, named=False)).classifier
    features, chances = bench.judge(built, test)
    away = (classifier.scope(features) < DEFAULT_MIN_IN_SCOPE).tolist()
    rows = zip(chances.argmax(1).tolist(), away, sketch(features.cpu()), strict=True)
    return [Seen(1, [classifier.labels[best]], *rest) for best, *rest in rows]
