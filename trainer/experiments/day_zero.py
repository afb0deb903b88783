"""What names and unlabelled texts are worth. A task's pool stands for them, its labels hidden."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

from handful.core.classifier.evidence import UNSEEN
from handful.core.classifier.shares import Shares
from handful.core.data.examples import AnyExample, Tagged
from handful.core.errors import InputError
from handful.core.trust.quality import balanced_means, decide
from handful.trainer.experiments.bench import Bench
from handful.trainer.measures import calibration_error
from handful.trainer.splits import Splits, thinned

LABELLED, AT_ONCE, MORE_LABELLED = 100, 10, 300
HIDDEN_TRIALS, GROUPS_SEEN = 10, 5
# A multi-label text is joined from this many rows, drawn evenly.
ROWS_JOINED = (1, 1, 2, 3)


def names_and_texts(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Balanced accuracy with 0, 2 and 8 examples a label, without the texts and with them."""
    truth = bench.truth(splits.test)
    found = {"Nearest name, bare": balanced_means(bench.nearest_name(splits.test), truth)[0]}
    for shots in (0, 2, 8):
        supports = list(thinned(splits, shots).supports.values())[: None if shots else 1]
        for title, texts in (("", ()), (", texts", splits.pool)):
            chances = [bench.judge(bench.build(x, texts), splits.test)[1] for x in supports]
            found[f"k = {shots}{title}"] = fmean(balanced_means(x, truth)[0] for x in chances)
            if not shots:
                hits = (decide(chances[0], multi_label=False) * truth).sum(1)
                found[f"Calibration error{title}"] = calibration_error(chances[0].amax(1), hits)
    return {name: 100 * value for name, value in found.items()}


def tags_and_texts(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Micro-F1 with 0, 1, 2 and 8 examples a tag, without the texts and with them."""
    splits = _multi_label(splits)
    bench, found = bench.on(splits), {}
    truth = bench.truth(splits.test)

    def micro_f1(examples: Sequence[AnyExample], texts: Sequence[AnyExample]) -> float:
        given = decide(bench.judge(bench.build(examples, texts), splits.test)[1], multi_label=True)
        return float(2 * (given * truth).sum() / (given.sum() + truth.sum()))

    for shots in (0, 1, 2, 8):
        orders = list(splits.supports.values())[: None if shots else 1]
        supports = [_covering(order, shots) for order in orders]
        for title, texts in (("", ()), (", texts", splits.pool)):
            found[f"k = {shots}{title}"] = 100 * fmean(micro_f1(x, texts) for x in supports)
    return found


def guided_labels(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Plain accuracy after labelling what is suggested, or texts at random."""

    def guided(texts: Sequence[AnyExample]) -> float:
        chosen: dict[int, Tagged] = {}
        while len(chosen) < LABELLED:
            examples = list(chosen.values())
            open_rows = [row for row in range(len(texts)) if row not in chosen]
            picks = bench.pool(examples, texts).suggest(
                open_rows, AT_ONCE, _shares(bench, examples)
            )
            reached = max((x.row for x in picks if x.reason == "random"), default=-1)
            for row in [*chosen, *(x.row for x in picks)]:
                checked = row <= reached or (row in chosen and chosen[row].checked)
                chosen[row] = Tagged(texts[row].text, texts[row].labels, checked=checked)
        examples = list(chosen.values())
        return fmean(
            bench.hits(bench.build(examples, texts), splits.test, _shares(bench, examples))
        )

    def at_random(texts: Sequence[AnyExample], count: int) -> float:
        return fmean(bench.hits(bench.build(texts[:count], named=False), splits.test))

    orders = [Random(draw).sample(splits.pool, len(splits.pool)) for draw in splits.supports]
    return {
        f"{LABELLED} guided": 100 * fmean(map(guided, orders)),
        f"{LABELLED} random": 100 * fmean(at_random(x, LABELLED) for x in orders),
        f"{MORE_LABELLED} random": 100 * fmean(at_random(x, MORE_LABELLED) for x in orders),
    }


def hidden_label(bench: Bench, splits: Splits) -> Mapping[str, float]:
    """Whether a label that the classifier lacks is most of one of the first groups of test rows."""
    texts, support, found = splits.test, next(iter(splits.supports.values())), []
    hidden = Random(0).sample(bench.labels, min(HIDDEN_TRIALS, len(bench.labels)))
    for label in hidden:
        pool = bench.pool([x for x in support if label not in x.labels], texts, named=False)
        groups = pool.unplaced([x.text for x in texts])[:GROUPS_SEEN]
        shares = [fmean(label in texts[row].labels for row in group.rows) for group in groups]
        found.append(max(shares, default=0) > 0.5)
    return {"Found": 100 * fmean(found)}


def _multi_label(splits: Splits) -> Splits:
    """A task of joined rows, whose tags are all labels but the commonest. A text may so have none
    or several. Each support set is the whole pool, in an order of its own."""
    counts, random = Counter(x.labels[0] for x in splits.pool), Random(0)
    if len(counts) < 3:
        raise InputError(f"Task {splits.name} has under three labels. Choose tasks with --only.")
    tags = counts.keys() - {counts.most_common(1)[0][0]}

    def joined(rows: Sequence[AnyExample]) -> list[Tagged]:
        groups = [random.sample(rows, random.choice(ROWS_JOINED)) for _ in rows]
        return [
            Tagged(" ".join(x.text for x in own), tuple(sorted(tags & {x.labels[0] for x in own})))
            for own in groups
        ]

    pool, test = joined(splits.pool), joined(splits.test)
    supports = {draw: Random(draw).sample(pool, len(pool)) for draw in splits.supports}
    return replace(splits, supports=supports, test=test, pool=pool, multi_label=True)


def _covering(examples: Sequence[AnyExample], shots: int) -> list[AnyExample]:
    """The first that give every tag `shots` examples, and as many that have no tag."""
    counts, chosen = Counter[str | None](), []
    for example in examples:
        tags: Sequence[str | None] = example.labels or [None]
        if any(counts[tag] < shots for tag in tags):
            counts.update(tags)
            chosen.append(example)
    return chosen


def _shares(bench: Bench, examples: Sequence[Tagged]) -> Shares:
    counts = Counter(label for x in examples if x.checked for label in x.labels)
    weights = [counts[label] + UNSEEN for label in bench.labels]
    return Shares.of(weights, [1] * len(weights), multi_label=False)
