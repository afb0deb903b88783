"""Keep versions' shares and thresholds in step with the evidence, in short transactions.

A version's row is large, and SQLite rewrites all of it. So one that must wait is not marked:
it is known by its stamp, which names the evidence and the settings that it last followed.
"""

import time
from collections.abc import Collection

from sqlalchemy import select

from handful.service.classifiers import ESTIMATED, Version, record, recorded, settings_of
from handful.service.jobs import Job
from handful.service.platform.database.tables import new_id
from handful.service.versions import test_sets
from handful.service.versions.shares import precision, sample_scores
from handful.service.versions.shares.estimates import estimate
from handful.service.versions.shares.samples import RandomSamples

SECONDS_AT_ONCE = 0.25
"""That one transaction spends on versions which do not serve. Only large classifiers need more."""


def refresh(drawn: RandomSamples, version: Version) -> None:
    if settings_of(drawn.classifier, version.settings).label_shares in ESTIMATED:
        estimate(drawn, version)
    precision.choose(drawn, version)
    record(version, stamp=_stamp(drawn, version))


def refresh_each(drawn: RandomSamples, versions: Collection[Version]) -> None:
    """The one that serves comes first, and then the newest. Any that would make the transaction
    long are left to the scoring job, as are drawn texts that have yet to be scored."""
    session, classifier = drawn.session, drawn.classifier
    deadline = time.monotonic() + SECONDS_AT_ONCE
    affected = [x for x in versions if _stamp(drawn, x)]
    affected.sort(key=lambda x: (x.number != classifier.serving_version, -x.number))
    for version in affected:
        if version is affected[0] or time.monotonic() < deadline:
            refresh(drawn, version)
            session.flush()
        elif recorded(version, "stamp") in (None, _stamp(drawn, version)):
            record(version, stamp="stale")  # Its stamp would not show that it is waiting.
    left = stale(drawn) or sample_scores.unscored(drawn)
    if left and not test_sets.scoring_job(session, classifier):
        # A worker's sweep finds it. A classifier has one at most, so no tenant's limit applies.
        owner = {"tenant": classifier.tenant, "classifier_id": classifier.id}
        session.add(Job(id=new_id(), kind="test_set", status="queued", **owner))


def catch_up(drawn: RandomSamples) -> None:
    """In the scoring job, and whenever another version comes to serve."""
    refresh_each(drawn, stale(drawn))


def stale(drawn: RandomSamples) -> list[Version]:
    """One that an earlier release stored has no stamp, and stays as it is until a change."""
    own = drawn.session.scalars(select(Version).filter_by(classifier_id=drawn.classifier.id))
    stamps = ((x, recorded(x, "stamp"), _stamp(drawn, x)) for x in own)
    return [version for version, then, now in stamps if then and now and then != now]


def is_current(drawn: RandomSamples, version: Version) -> bool:
    return bool(recorded(version, "stamp") == _stamp(drawn, version))


def _stamp(drawn: RandomSamples, version: Version) -> str | None:
    """None if nothing of the version follows the evidence."""
    settings = settings_of(drawn.classifier, version.settings)
    if settings.target_precision is not None:
        return f"{drawn.digest} {settings.target_precision} {settings.scope_threshold}"
    return drawn.digest if settings.label_shares in ESTIMATED else None
