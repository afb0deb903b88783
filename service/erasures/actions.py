"""Start an erasure, or show what it would erase."""

from dataclasses import asdict, dataclass

from handful.service.classifiers import Search
from handful.service.erasures.homes import counted, find_all, out_of_reach
from handful.service.erasures.schemas import ErasureMatch, ErasurePreview, NewErasure
from handful.service.jobs import Deliver, queue
from handful.service.platform.database import audit
from handful.service.platform.database.tables import HIDDEN, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.database.wanted import Wanted
from handful.service.platform.settings import Settings

MATCHES_SHOWN, CHARACTERS_SHOWN = 30, 300


@dataclass(frozen=True)
class Erasures:
    database: Database
    settings: Settings
    deliver: Deliver

    def start(self, tenant: str, new: NewErasure) -> str:
        """Returns the job's id."""
        wanted = asdict(Wanted.of(new.search, new.ids))
        details = {"wanted": wanted, "retire_unchecked": new.retire_unchecked}
        with self.database.write(urgent=True) as session:
            job = queue(session, tenant, self.settings, "erasure", details=details)
            asked = {"by_phrase": new.search is not None, "ids": len(new.ids)}
            audit.record(session, tenant, "erasure.started", job=job.id, **asked)
        self.deliver(job.id)
        return job.id

    def preview(self, tenant: str, new: NewErasure) -> ErasurePreview:
        wanted = Wanted.of(new.search, new.ids)
        search = Search(self.database, tenant, wanted, new.retire_unchecked, now(), lambda: None)
        search.begin()
        findings = find_all(search)
        matches = [
            ErasureMatch(kind=x.kind, classifier=name, text=text[:CHARACTERS_SHOWN])
            for x in findings
            if not ((name := x.classifier.name if x.classifier else None) or "").startswith(HIDDEN)
            for text in filter(None, x.texts)
        ]
        return ErasurePreview(
            erased=counted(findings),
            retired=search.retiring,
            matches=matches[:MATCHES_SHOWN],
            warnings=out_of_reach(search),
        )
