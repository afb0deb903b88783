"""Watch a classifier's logged traffic for shifts."""

from datetime import datetime

from sqlalchemy.orm import Session

from handful.core.trust.drift import Shift, shifts
from handful.service.classifiers import ClassifierRow
from handful.service.monitoring import log, traffic
from handful.service.monitoring.entries import time_of
from handful.service.monitoring.schemas import AlertReply, Logged
from handful.service.monitoring.tallies import LENGTHS, Period


def alerts_of(session: Session, classifier: ClassifierRow, by: Period) -> list[AlertReply]:
    recent, earlier = traffic.windows(session, classifier, LENGTHS[by])
    new_version = len({x.version for x in (*recent.seen, *earlier.seen)}) > 1
    alerts = []
    for shift in shifts(recent.seen, earlier.seen):
        examples = log.records(session, classifier, [recent.ids[row] for row in shift.rows])
        alerts.append(alert_of(shift, time_of(recent.ids[-1]), examples, new_version))
    return alerts


def alert_of(
    shift: Shift, since: datetime, examples: list[Logged], new_version: bool
) -> AlertReply:
    change = f"{shift.after or 0:.0%} of recent predictions, against {shift.before or 0:.0%} before"
    message, advice = {
        "label_mix": (
            f"{shift.label!r} is given to {change}.",
            "Review recent predictions. If they are right, the traffic has changed, so update "
            "the label shares. If they are wrong, correct them, or add a label.",
        ),
        "out_of_scope": (
            f"Texts that are out of scope make up {change}.",
            "Group the texts that fit no label. Make a label of any new topic, and add good "
            "texts that were turned away as examples.",
        ),
        "empty": (
            f"Empty inputs make up {change}.",
            "Check the program that sends them. It may have begun to read the wrong field.",
        ),
        "texts": (
            "Recent texts are unlike earlier ones.",
            "Read the examples, which are the most typical of the change. Group the texts that "
            "fit no label, and review some predictions to see whether accuracy has held.",
        ),
    }[shift.kind]
    if new_version and shift.kind in ("label_mix", "out_of_scope"):
        advice += " A new version also began to serve, which may be the cause."
    return AlertReply(
        kind=shift.kind,
        since=since,
        label=shift.label,
        before=shift.before,
        after=shift.after,
        message=message,
        advice=advice,
        examples=examples,
    )
