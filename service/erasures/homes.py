"""Every home of users' texts, and what a search of them all has found."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args

from handful.core.messages import Message
from handful.service.classifiers import Finding, Kind, Search
from handful.service.definitions import DEFINITIONS
from handful.service.erasures.trail import AUDIT_TRAIL
from handful.service.examples import EXAMPLES
from handful.service.files import FILES, PASSAGES
from handful.service.monitoring import log_home
from handful.service.platform.codes import WarningCode
from handful.service.questions import QUESTIONS
from handful.service.teachers import TEACHER_ANSWERS
from handful.service.texts import STORED_TEXTS
from handful.service.topics import TOPICS
from handful.service.versions import TEST_SETS, VERSIONS, retiring

# Each comes after those that its texts may have been copied or learned from.
HOMES = (
    DEFINITIONS,
    AUDIT_TRAIL,
    QUESTIONS,
    log_home(retiring.forget_reviews),
    FILES,
    TEST_SETS,
    STORED_TEXTS,
    PASSAGES,
    EXAMPLES,
    TOPICS,
    TEACHER_ANSWERS,
    VERSIONS,
)


def find_all(search: Search) -> list[Finding]:
    return [finding for home in HOMES for finding in home.find(search)]


def counted(findings: Iterable[Finding]) -> dict[str, int]:
    counts = Counter(dict.fromkeys(get_args(Kind), 0))
    for finding in findings:
        counts[finding.kind] += finding.count
    return dict(counts)


def out_of_reach(search: Search) -> list[Message]:
    warnings = []
    if search.in_definitions:
        warnings.append(WarningCode.erasure_left_definitions(names=sorted(search.in_definitions)))
    if search.unchecked:
        warnings.append(WarningCode.erasure_left_unchecked(names=sorted(search.unchecked)))
    return [*warnings, WarningCode.erasure_left_copies()]
