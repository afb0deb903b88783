"""What a classifier's owner should do next, given its report."""

from collections.abc import Iterable, Iterator, Mapping, Sized

from handful.service.reports.schemas import Report
from handful.service.reports.store import MAX_SHOWN

FEW_EXAMPLES, WIDE_INTERVAL, WEAK_F1, UNEVEN = 5, 0.2, 0.6, 2


def advise(
    report: Report, counts: Mapping[str, int], *, has_shares: bool, picked: bool
) -> Iterator[str]:
    """`counts` are each label's examples, and `picked` says that some were picked as hard ones."""
    shares = None if report.label_shares == "even" else report.label_shares
    if has_shares and not shares:
        yield (
            "The label shares apply to this version's answers, but its figures and the threshold "
            "for target_precision assume even shares. After a rebuild they follow the shares, and "
            "the report gives the plain accuracy under them."
        )
    if not any(counts.values()):
        yield (
            "This classifier is untested. It has no examples, so nothing shows how accurate it "
            "is. Label some suggested texts, or evaluate on a test set."
        )
        return
    if report.accuracy is None and picked:
        yield (
            "The examples were picked for being doubtful, likely or wrong, so they cannot show how "
            "accurate the classifier is. Label texts drawn at random, or evaluate on a test set."
        )
        return
    if report.accuracy is None:
        yield "No label has two different examples, so nothing could be tested. Add more of each."
        return
    if shares and report.plain_accuracy:
        commonest = max(shares, key=shares.__getitem__)
        if report.plain_accuracy.low <= shares[commonest]:
            yield (
                f"The classifier may be no more accurate than always answering {commonest!r}. "
                "Add examples, above all of the other labels."
            )
    elif not report.multi_label and report.accuracy.low <= 1 / len(counts):
        yield (
            "The classifier may be no better than guessing. Add examples, and check that the "
            "label can be told from the text alone."
        )
    if report.conflicts:
        yield (
            f"{_counted(report.conflicts, 'text appears', 'texts appear')} with different labels. "
            "The classifier learns from all of them, so keep the right one."
        )
    if report.suspects:
        suspects = _counted(report.suspects, "example looks", "examples look")
        yield f"{suspects} mislabelled. Relabel what is wrong, and dismiss what is right."
    if untested := [x.name for x in report.labels if not x.tested]:
        yield f"These labels could not be tested: {_quoted(untested)}. Add examples of them."
    if few := [name for name, n in counts.items() if n < FEW_EXAMPLES and name not in untested]:
        yield f"These labels have under {FEW_EXAMPLES} examples: {_quoted(few)}. Add more."
    for pair in report.confusions[:3]:
        if pair.count >= max(2, counts[pair.label] / 5):
            yield (
                f"{pair.label!r} was taken for {pair.predicted!r} {pair.count} times. Add examples "
                "that show the difference, describe both, or merge them."
            )
    weak = sorted((x.f1, x.name) for x in report.labels if x.f1 is not None and x.f1 < WEAK_F1)
    if weak:
        yield f"The weakest labels are {_quoted(name for _, name in weak)}. Work on them first."
    most, least = max(counts.values()), min(counts.values())
    uneven = most >= max(UNEVEN * least, least + FEW_EXAMPLES)
    if uneven and not report.multi_label and not has_shares:
        yield (
            "The examples are uneven, but all labels are taken to be equally common, so rare ones "
            'are given too often. Set label_shares to "examples" if your traffic is like the '
            "examples, or else to each label's share of it. That needs no rebuild."
        )
    if report.duplicates:
        copies = _counted(report.duplicates, "text appears", "texts appear")
        yield f"{copies} more than once. Copies add nothing."
    if report.accuracy.high - report.accuracy.low > WIDE_INTERVAL:
        yield (
            f"With {report.tested} examples tested, the estimate is rough. Label suggested texts, "
            "or evaluate on a test set."
        )


def _counted(listed: Sized, one: str, several: str) -> str:
    count = len(listed)
    return f"{'At least ' if count >= MAX_SHOWN else ''}{count} {one if count == 1 else several}"


def _quoted(names: Iterable[str], shown: int = 5) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:shown]) + (
        f" and {len(quoted) - shown} more" if quoted[shown:] else ""
    )
