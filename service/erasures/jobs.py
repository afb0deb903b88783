"""The job that erases a person: it searches and erases, waits for the builds, and retires versions.

Its `details` hold whom it looks for, as `wanted`, only until the searching is over. Each step can
be repeated, so a new attempt simply searches again.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Eraser, Finding, Search, Version
from handful.service.definitions import removal
from handful.service.erasures.homes import HOMES, counted, find_all, out_of_reach
from handful.service.jobs import Attempt, Job, Scheduling, finish
from handful.service.platform.codes import WarningCode
from handful.service.platform.database import audit
from handful.service.platform.database.wanted import Wanted
from handful.service.platform.settings import Settings
from handful.service.serving import LoadedVersions
from handful.service.versions import retiring

MOST_PASSES = 3
"""It searches again for what was copied meanwhile, but must end even while new texts arrive."""


def run_erasure(versions: LoadedVersions, attempt: Attempt) -> None:
    eraser, tenant = Eraser(attempt), attempt.claim.tenant
    if "wanted" in attempt.claim.details:
        _search_and_erase(eraser)
    with eraser.database.read() as session:
        own = select(ClassifierRow.id).filter_by(tenant=tenant)
        ids = session.scalars(own).all()
        marked = session.scalars(own.join(Version).where(Version.retiring).distinct()).all()
    awaited = [_retire(eraser, key) for key in marked]
    if job_id := next(filter(None, awaited), None):
        attempt.wait_for(job_id)
    sum(removal.purge_tenant(eraser.database, tenant))
    for key in ids:
        versions.forget(key)
    eraser.database.empty_journal()
    attempt.save(_succeed, change=True)


def _search_and_erase(eraser: Eraser) -> None:
    attempt, database, claim = eraser.attempt, eraser.database, eraser.attempt.claim
    with database.read() as session:
        asked_at = session.get_one(Job, claim.job_id).created_at
    wanted, unchecked = Wanted.of_stored(claim.details["wanted"]), claim.details["retire_unchecked"]
    for number in range(claim.details.get("passes", 0), MOST_PASSES):
        search = Search(database, claim.tenant, wanted, unchecked, asked_at, attempt.interrupt)
        search.begin()
        for home in HOMES:
            home.prepare(search, eraser)
        findings = find_all(search)
        attempt.save(partial(_count, number, search, findings))
        for finding in reversed(findings):
            attempt.interrupt()
            finding.erase(eraser)
        attempt.report((number + 1) / (MOST_PASSES + 1))
        attempt.save(partial(_end_pass, number))
        if not any(x.count for x in findings if x.kind != "versions"):  # Those go later.
            break
    attempt.save(_forget_wanted)


def _count(number: int, search: Search, findings: Sequence[Finding], _: Session, job: Job) -> None:
    """Before anything is erased, and once for each pass, so that a crash changes no count."""
    if job.details.get("counted") != number:
        erased = Counter(counted(findings))
        erased.update(job.details.get("erased", {}))
        warnings = [x.coded() for x in out_of_reach(search)]
        job.details = job.details | {"counted": number, "erased": erased, "warnings": warnings}
    retired = job.details.get("retired", {})
    for name, numbers in search.retiring.items():
        retired = retired | {name: sorted({*retired.get(name, ()), *numbers})}
    _note_retired(job, retired)


def _note_retired(job: Job, retired: dict[str, list[int]]) -> None:
    erased = job.details["erased"] | {"versions": sum(map(len, retired.values()))}
    job.details = job.details | {"retired": retired, "erased": erased}


def _end_pass(number: int, session: Session, job: Job) -> None:
    """The builds that it asked for can start."""
    job.details, job.lost_attempts = job.details | {"passes": number + 1}, 0
    session.execute(update(Job).filter_by(waits_for=job.id).values(waits_for=None))


def _forget_wanted(_: Session, job: Job) -> None:
    job.details = {name: x for name, x in job.details.items() if name != "wanted"}


def _retire(eraser: Eraser, classifier_id: str) -> str | None:
    """One version at each step. Returns the job that must end first, if any."""
    own = select(Version.number).filter_by(classifier_id=classifier_id, retiring=True)
    while True:
        with eraser.changing(classifier_id) as (session, locked):
            if locked is None or not (marked := session.scalars(own).all()):
                return None
            if awaited := retiring.awaited_job(session, locked, marked):
                return awaited
            job = session.get_one(Job, eraser.attempt.claim.job_id)
            if locked.serving_version in marked and session.get_one(Job, locked.job).error:
                warning = WarningCode.erasure_rebuild_failed(classifier=locked.name).coded()
                job.details = job.details | {"warnings": [warning, *job.details["warnings"]]}
            retired = job.details["retired"]
            numbers = sorted({*retired.get(locked.name, ()), *marked})
            _note_retired(job, retired | {locked.name: numbers})
            retiring.delete_oldest(session, locked, marked, eraser.settings)


def _succeed(session: Session, job: Job) -> None:
    finish(job, "succeeded")
    _record_end(session, job, "erasure.finished")


def _failed(session: Session, job: Job, _: Settings) -> None:
    _forget_wanted(session, job)
    _record_end(session, job, "erasure.failed")


def _record_end(session: Session, job: Job, action: str) -> None:
    found = {name: job.details.get(name, {}) for name in ("erased", "retired")}
    audit.record(session, job.tenant, action, job=job.id, **found)


ERASURES = Scheduling(resumes=True, failed=_failed)
