"""Write an event in the transaction of its cause, and hand it to one sender at a time."""

import json
from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import literal, select, update
from sqlalchemy.orm import Session

from handful.service.platform.database import bulk
from handful.service.platform.database.tables import new_id, now
from handful.service.platform.database.transactions import Database
from handful.service.platform.settings import Settings
from handful.service.platform.webhooks import Event, WebhookSpec
from handful.service.webhooks.tables import Delivery

TRIED_FOR = timedelta(days=7)


def announce(
    session: Session, settings: Settings, tenant: str, event: Event, **data: object
) -> None:
    """`data` must hold no user's text, and so no message but its code."""
    content = {"type": event, "timestamp": now().isoformat(), "data": {"tenant": tenant, **data}}
    body = json.dumps(content, separators=(",", ":"))
    for webhook in settings.webhooks:
        if webhook.hears(tenant, event):
            session.add(Delivery(id=f"msg_{new_id()}", endpoint=webhook.key, body=body))


def due_endpoints(database: Database) -> set[str]:
    with database.read() as session:
        return set(session.scalars(select(Delivery.endpoint).where(Delivery.due_at <= now())))


def claim(database: Database, webhook: WebhookSpec) -> Delivery | None:
    """The one that has been due the longest."""
    due = select(Delivery.id).filter_by(endpoint=webhook.key).where(Delivery.due_at <= now())
    first = due.order_by(Delivery.due_at).limit(1).with_for_update(skip_locked=True)
    # Connecting, sending and the answer may each take the timeout.
    lease = timedelta(seconds=3 * webhook.timeout_seconds + 1)
    with database.write(urgent=True) as session:
        taking = update(Delivery).filter_by(id=session.scalar(first))
        taking = taking.values(attempts=Delivery.attempts + 1, due_at=now() + lease)
        return session.scalar(taking.returning(Delivery))


def drop_orphans(database: Database, settings: Settings) -> Iterator[int]:
    """Those of an endpoint that is no longer set wait as long as any other, in case it returns."""
    unknown = Delivery.endpoint.not_in([x.key for x in settings.webhooks])
    old = Delivery.created_at < now() - TRIED_FOR
    return bulk.delete_in_steps(database, Delivery.id, literal(0), unknown, old)
