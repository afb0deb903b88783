"""What a classifier's owner should do next, given its report."""

from collections.abc import Iterator, Mapping, Sized

from handful.core.messages import Message
from handful.service.platform.codes import WarningCode
from handful.service.reports.schemas import Report
from handful.service.reports.store import MAX_SHOWN

FEW_EXAMPLES, WIDE_INTERVAL, WEAK_F1, UNEVEN = 5, 0.2, 0.6, 2


def advise(
    report: Report, counts: Mapping[str, int], *, has_shares: bool, picked: bool
) -> Iterator[Message]:
    """`counts` are each label's examples, and `picked` says that some were picked as hard ones."""
    shares = None if report.label_shares == "even" else report.label_shares
    if has_shares and not shares:
        yield WarningCode.figures_assume_even_shares()
    if not any(counts.values()):
        yield WarningCode.untested_without_examples()
        return
    if report.accuracy is None and picked:
        yield WarningCode.untested_with_picked_examples()
        return
    if report.accuracy is None:
        yield WarningCode.untested_with_single_examples()
        return
    if shares and report.plain_accuracy:
        commonest = max(shares, key=shares.__getitem__)
        if report.plain_accuracy.low <= shares[commonest]:
            yield WarningCode.no_better_than_commonest(label=commonest)
    elif not report.multi_label and report.accuracy.low <= 1 / len(counts):
        yield WarningCode.no_better_than_guessing()
    if report.conflicts:
        yield WarningCode.examples_conflict(**_counted(report.conflicts))
    if report.suspects:
        yield WarningCode.examples_suspect(
            **_counted(report.suspects, "example looks", "examples look")
        )
    if untested := [x.name for x in report.labels if not x.tested]:
        yield WarningCode.labels_untested(labels=untested)
    if few := [name for name, n in counts.items() if n < FEW_EXAMPLES and name not in untested]:
        yield WarningCode.labels_few_examples(least=FEW_EXAMPLES, labels=few)
    for pair in report.confusions[:3]:
        if pair.count >= max(2, counts[pair.label] / 5):
            yield WarningCode.labels_confused(
                label=pair.label, predicted=pair.predicted, count=pair.count
            )
    weak = sorted((x.f1, x.name) for x in report.labels if x.f1 is not None and x.f1 < WEAK_F1)
    if weak:
        yield WarningCode.labels_weak(labels=[name for _, name in weak])
    most, least = max(counts.values()), min(counts.values())
    uneven = most >= max(UNEVEN * least, least + FEW_EXAMPLES)
    if uneven and not report.multi_label and not has_shares:
        yield WarningCode.examples_uneven()
    if report.duplicates:
        yield WarningCode.examples_repeated(**_counted(report.duplicates))
    if report.accuracy.high - report.accuracy.low > WIDE_INTERVAL:
        yield WarningCode.accuracy_rough(count=report.tested)


def _counted(
    listed: Sized, one: str = "text appears", several: str = "texts appear"
) -> dict[str, object]:
    count = len(listed)
    words = f"{'At least ' if count >= MAX_SHOWN else ''}{count} {one if count == 1 else several}"
    return {"count": count, "counted": words}
