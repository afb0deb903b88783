"""Which version serves. Writers hold the classifier's lock."""

from sqlalchemy.orm import Session

from handful.service.domain import promotion
from handful.service.domain.options import Policy
from handful.service.storage.tables import Classifier, Version
from handful.service.storage.trials import Trials


def choose_policy(session: Session, classifier: Classifier, policy: Policy) -> None:
    if policy == "always":
        classifier.promoted_version = classifier.benchmark_version = None
        if classifier.latest_version:
            session.get_one(Version, (classifier.id, classifier.latest_version)).held = None
    elif classifier.promote == "always":
        # What a rollback turned down has not earned its place.
        classifier.promoted_version = classifier.benchmark_version = classifier.serving_version
    classifier.promote = policy


def promote(classifier: Classifier, version: Version) -> None:
    """A person's choice, which also becomes the standard that later versions must meet."""
    version.held = classifier.pinned_version = None
    if classifier.promote != "always":
        classifier.promoted_version = classifier.benchmark_version = version.number
    elif version.number != classifier.latest_version:
        classifier.pinned_version = version.number


def rivals(classifier: Classifier) -> list[int]:
    """The versions that a new one must not be worse than.

    Small harms would each pass beside the version that serves, but add up beside the benchmark.
    """
    if classifier.promote != "unless_worse" or not classifier.test_set:
        return []
    both = classifier.serving_version, classifier.benchmark_version
    return [number for number in dict.fromkeys(both) if number]


def judge(session: Session, classifier: Classifier, version: Version) -> None:
    """Promote or hold a new version. It and its `rivals` must have been scored."""
    if classifier.promote == "always":
        return
    if classifier.promoted_version is None:  # It is the first.
        classifier.promoted_version = classifier.benchmark_version = version.number
    elif classifier.promote == "manual":
        version.held = promotion.MANUAL
    elif not classifier.test_set:
        version.held = promotion.NO_TEST_SET
    else:
        version.held = _promote_unless_worse(session, classifier, version)


def _promote_unless_worse(session: Session, classifier: Classifier, version: Version) -> str | None:
    """Returns the reason if it does not."""
    trials, benchmark = Trials.read(session, classifier), classifier.benchmark_version
    answers = trials.answers(version)
    if not trials.tests_a_label_of(version):  # It and its rivals might all score nothing.
        return promotion.NO_LABEL_TESTED
    for number in rivals(classifier):
        rival = session.get_one(Version, (classifier.id, number))
        if (found := trials.compare(trials.answers(rival), answers)) is None:
            return promotion.NOTHING_TO_COUNT
        if found.verdict == "worse":
            best = "" if number == classifier.serving_version else ", the best that was promoted,"
            return promotion.summary("It", f"version {number}{best}", found)
        gain = found.accuracy.difference.value + found.plain_accuracy.difference.value
        if number == classifier.benchmark_version and gain >= 0:
            benchmark = version.number
    classifier.promoted_version, classifier.benchmark_version = version.number, benchmark
    return None
