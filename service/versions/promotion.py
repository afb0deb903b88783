"""Which version serves, and why another does not. Writers hold the classifier's lock."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.messages import Message
from handful.core.trust.comparison import Comparison, Paired
from handful.service.classifiers import ClassifierRow, Policy, Version
from handful.service.platform.codes import WarningCode
from handful.service.platform.settings import Settings
from handful.service.versions.trials import Trials
from handful.service.webhooks import announce


def summary(subject: str, rival: str, found: Comparison) -> str:
    how = {"better": "better than", "worse": "worse than", "unclear": "not clearly different from"}
    return (
        f"{subject} is {how[found.verdict]} {rival} on {found.count:,} test rows. Accuracy "
        f"{_change(found.plain_accuracy)}, and balanced accuracy {_change(found.accuracy)}."
    )


def _change(figure: Paired) -> str:
    change = figure.difference
    return (
        f"goes from {figure.a:.1%} to {figure.b:.1%} "
        f"(90% interval {100 * change.low:+.1f} to {100 * change.high:+.1f} points)"
    )


@contextmanager
def announcing(session: Session, classifier: ClassifierRow, settings: Settings) -> Iterator[None]:
    """Tell the webhooks if another version serves after the block."""
    previous = classifier.serving_version
    yield
    if (version := classifier.serving_version) not in (previous, None):
        data = {"classifier": classifier.name, "version": version, "previous": previous}
        announce(session, settings, classifier.tenant, "version.promoted", **data)


def choose_policy(session: Session, classifier: ClassifierRow, policy: Policy) -> None:
    if policy == "always":
        classifier.promoted_version = classifier.benchmark_version = None
        if classifier.latest_version:
            session.get_one(Version, (classifier.id, classifier.latest_version)).held = None
    elif classifier.promote == "always":
        # What a rollback turned down has not earned its place.
        classifier.promoted_version = classifier.benchmark_version = classifier.serving_version
    classifier.promote = policy


def promote(classifier: ClassifierRow, version: Version) -> None:
    """A person's choice, which also becomes the standard that later versions must meet."""
    version.held = classifier.pinned_version = None
    if classifier.promote != "always":
        classifier.promoted_version = classifier.benchmark_version = version.number
    elif version.number != classifier.latest_version:
        classifier.pinned_version = version.number


def hand_over(classifier: ClassifierRow, retiring: Collection[int], successor: int | None) -> None:
    """It takes their place as the version that is pinned, promoted or the benchmark."""
    for role in ("pinned_version", "promoted_version", "benchmark_version"):
        if getattr(classifier, role) in retiring:
            setattr(classifier, role, successor)


def rivals(classifier: ClassifierRow) -> list[int]:
    """The versions that a new one must not be worse than.

    Small harms would each pass beside the version that serves, but add up beside the benchmark.
    """
    if classifier.promote != "unless_worse" or not classifier.test_set:
        return []
    both = classifier.serving_version, classifier.benchmark_version
    return [number for number in dict.fromkeys(both) if number]


def judge(session: Session, classifier: ClassifierRow, version: Version) -> None:
    """Promote or hold a new version. It and its `rivals` must have been scored."""
    retiring = select(Version.number).filter_by(classifier_id=classifier.id, retiring=True)
    if classifier.serving_version in (marked := session.scalars(retiring).all()):
        hand_over(classifier, marked, version.number)  # No policy or pin outranks an erasure.
    elif classifier.promote == "always":
        return
    elif classifier.promoted_version is None:  # It is the first.
        classifier.promoted_version = classifier.benchmark_version = version.number
    elif classifier.promote == "manual":
        version.held = WarningCode.held_for_a_person()
    elif not classifier.test_set:
        version.held = WarningCode.held_without_test_set()
    else:
        version.held = _promote_unless_worse(session, classifier, version)


def _promote_unless_worse(
    session: Session, classifier: ClassifierRow, version: Version
) -> Message | None:
    """Returns the reason if it does not."""
    trials, benchmark = Trials.read(session, classifier), classifier.benchmark_version
    answers = trials.answers(version)
    if not trials.tests_a_label_of(version):  # It and its rivals might all score nothing.
        return WarningCode.held_with_labels_untested()
    for number in rivals(classifier):
        rival = session.get_one(Version, (classifier.id, number))
        if (found := trials.compare(trials.answers(rival), answers)) is None:
            return WarningCode.held_for_overlap()
        if found.verdict == "worse":
            best = "" if number == classifier.serving_version else ", the best that was promoted,"
            told = summary("It", f"version {number}{best}", found)
            return WarningCode.held_as_worse(version=number, summary=told)
        gain = found.accuracy.difference.value + found.plain_accuracy.difference.value
        if number == classifier.benchmark_version and gain >= 0:
            benchmark = version.number
    classifier.promoted_version, classifier.benchmark_version = version.number, benchmark
    return None
