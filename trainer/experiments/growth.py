"""How accuracy answers to the examples: more of them, uneven numbers, or well-chosen ones."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from statistics import fmean

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from handful.core.data.embedded import Frame
from handful.core.data.examples import AnyExample
from handful.core.trust.suggestions import doubt, suggest
from handful.trainer.experiments.bench import Bench, hits
from handful.trainer.splits import Splits

FEW, MANY = 16, 100
SMALL, LARGE = 3, 60
ROUNDS, ROUND_SIZE_A_LABEL = 3, 1


def more_examples(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """The first support set must have MANY examples a label."""
    classes = _by_label(next(iter(splits.supports.values())))
    few, many = ([x for own in classes.values() for x in own[:k]] for k in (FEW, MANY))
    small = list(classes)[::2]
    uneven = [x for name, own in classes.items() for x in own[: SMALL if name in small else LARGE]]
    found = {
        f"{k} a label": bench.hits(bench.build(examples), splits.test)
        for k, examples in ((FEW, few), (MANY, many))
    }
    logits = _logistic_regression(bench.base(many), many, list(classes), bench.base(splits.test))
    found[f"Logistic regression, {MANY}"] = hits(logits, list(classes), splits.test)
    marked = list(zip(bench.hits(bench.build(uneven), splits.test), splits.test, strict=True))
    for size, wanted in ((SMALL, True), (LARGE, False)):
        title = f"{SMALL} against {LARGE}: recall with {size}"
        found[title] = [hit for hit, x in marked if (x.labels[0] in small) == wanted]
    return {name: 100 * fmean(values) for name, values in found.items()}


def suggested_examples(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Label rounds of texts from one half of the test rows, and score the other half."""
    pool, test = splits.test[::2], splits.test[1::2]

    def accuracies(*, guided: bool) -> Iterator[float]:
        for draw, support in splits.supports.items():
            examples, rest, built = list(support), list(pool), bench.build(support)
            for _ in range(ROUNDS):
                count = min(len(rest), ROUND_SIZE_A_LABEL * len(built.classifier.labels))
                rows = Random(draw).sample(range(len(rest)), count)
                if guided and rest:
                    features, chances = bench.judge(built, rest)
                    rows = list(suggest(features, doubt(chances, multi_label=False), count))
                examples += [rest[row] for row in rows]
                rest = [x for row, x in enumerate(rest) if row not in rows]
                built = bench.build(examples) if guided else built
            yield 100 * fmean(bench.hits(built if guided else bench.build(examples), test))

    return {"Suggested": fmean(accuracies(guided=True)), "Random": fmean(accuracies(guided=False))}


def _by_label(examples: Sequence[AnyExample]) -> dict[str, list[AnyExample]]:
    classes: dict[str, list[AnyExample]] = {}
    for example in examples:
        classes.setdefault(example.labels[0], []).append(example)
    return classes


def _logistic_regression(
    features: Tensor, examples: Sequence[AnyExample], labels: list[str], queries: Tensor
) -> Tensor:
    """Chances for the queries. scikit-learn's default penalty, on standardised features."""
    centre = features.mean(0)
    frame = Frame(centre, (features - centre).square().sum(1).mean().sqrt())
    targets = [labels.index(example.labels[0]) for example in examples]
    regression = LogisticRegression(max_iter=200).fit(frame(features).cpu().numpy(), targets)
    return torch.from_numpy(regression.predict_proba(frame(queries).cpu().numpy()))
