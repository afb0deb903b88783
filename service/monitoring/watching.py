"""Look for alerts while nobody asks for them, and tell the webhooks of each new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow
from handful.service.monitoring import log
from handful.service.monitoring.alerts import alerts_of
from handful.service.monitoring.schemas import AlertReply
from handful.service.monitoring.tables import LoggedPrediction, RaisedAlert
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.webhooks import announce

WATCH_SECONDS = 10.0
QUIET_FOR = timedelta(hours=6)
"""An alert that returns sooner is the same one, hovering at its threshold."""


@dataclass(frozen=True)
class AlertWatch:
    database: Database
    settings: Settings
    _newest: dict[str, str | None] = field(default_factory=dict)
    """Each log's newest entry at the last look, so that an idle log is not read again."""

    def look(self) -> None:
        with self.database.read() as session:
            logging = select(ClassifierRow).where(ClassifierRow.log_share.is_not(None))
            classifiers = session.scalars(logging).all()
        for classifier in classifiers:
            if any(x.hears(classifier.tenant, "alert.raised") for x in self.settings.webhooks):
                self._look_at(classifier)

    def _look_at(self, classifier: ClassifierRow) -> None:
        with self.database.read() as session:
            newest = session.scalar(log.newest(classifier, LoggedPrediction.id).limit(1))
            if newest == self._newest.get(classifier.id):
                return
            alerts = alerts_of(session, classifier, "day")
            standing = select(RaisedAlert.kind).filter_by(classifier_id=classifier.id, ended=None)
            changed = set(session.scalars(standing)) != {x.kind for x in alerts}
        if changed:
            with self.database.write() as session:
                locked = session.get(ClassifierRow, classifier.id, with_for_update=True)
                if locked and locked.log_share is not None:
                    self._record(session, locked, alerts)
        self._newest[classifier.id] = newest

    def _record(
        self, session: Session, classifier: ClassifierRow, alerts: Sequence[AlertReply]
    ) -> None:
        own = select(RaisedAlert).filter_by(classifier_id=classifier.id)
        rows = {x.kind: x for x in session.scalars(own)}
        for kind, alert in {x.kind: x for x in reversed(alerts)}.items():
            row = rows.pop(kind, None)
            if row is None or (row.ended and row.ended < now() - QUIET_FOR):
                data = alert.model_dump(mode="json", include={"kind", "since", "before", "after"})
                data["classifier"] = classifier.name
                announce(session, self.settings, classifier.tenant, "alert.raised", **data)
            session.merge(RaisedAlert(classifier_id=classifier.id, kind=kind, ended=None))
        for row in rows.values():
            row.ended = row.ended or now()
