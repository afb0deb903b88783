"""After an erasure, each process forgets what it has cached of that tenant's."""

from datetime import timedelta

from sqlalchemy import select

from handful.core.learning.remembered import forget_passages
from handful.service.classifiers import ClassifierRow
from handful.service.jobs import Job
from handful.service.platform.cache import Cache, tenant_owner
from handful.service.platform.database.tables import HIDDEN, now
from handful.service.platform.database.transactions import Database, change_counter
from handful.service.serving import LoadedVersions

LOOK_SECONDS = 2.0
CLOCKS_DIFFER = timedelta(minutes=1)


class CacheWatch:
    def __init__(self, database: Database, cache: Cache, versions: LoadedVersions) -> None:
        self._database, self._cache, self._versions = database, cache, versions
        self._since, self._changes, self._seen = now() - CLOCKS_DIFFER, -1, set[str]()

    def look(self) -> None:
        with self._database.read() as session:
            if (changes := change_counter(session)) == self._changes:
                return
            ended = select(Job.id, Job.tenant).filter_by(kind="erasure", status="succeeded")
            erasures = dict(session.execute(ended.where(Job.finished_at > self._since)).all())
            if tenants := {x for key, x in erasures.items() if key not in self._seen}:
                others = select(ClassifierRow.id).where(ClassifierRow.tenant.not_in(tenants))
                # What is left includes the classifiers that have been deleted.
                owners = self._cache.owners() - set(session.scalars(others))
        if tenants:
            for owner in owners:
                if not owner.startswith(HIDDEN):
                    self._versions.forget(owner)
            for tenant in tenants:
                self._cache.forget(tenant_owner(tenant))
            forget_passages()
        self._changes, self._seen = changes, set(erasures)
