"""Sign and send what is due. Each endpoint has its own thread, so a slow one delays no other."""

import base64
import hmac
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from random import uniform

import httpx
from sqlalchemy import delete, update

from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import UnavailableError
from handful.service.platform.http.retries import retry_after
from handful.service.platform.metrics import Metrics
from handful.service.platform.periodic import Periodic
from handful.service.platform.webhooks import WebhookSpec
from handful.service.webhooks import store
from handful.service.webhooks.tables import Delivery

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.5
FIRST_WAIT, LONGEST_WAIT = 5.0, 3_600.0


def signed(delivery: Delivery, secrets: Sequence[bytes]) -> dict[str, str]:
    """The headers of one attempt."""
    timestamp = str(int(time.time()))
    content = f"{delivery.id}.{timestamp}.{delivery.body}".encode()
    signatures = (base64.b64encode(hmac.digest(x, content, "sha256")).decode() for x in secrets)
    return {
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{x}" for x in signatures),
        "content-type": "application/json",
    }


def back_off(attempts: int, asked: float | None) -> timedelta:
    """It doubles with each attempt, and is at least what the endpoint has asked for."""
    own = FIRST_WAIT * 2 ** min(attempts - 1, 20)
    return timedelta(seconds=min(max(own, asked or 0), LONGEST_WAIT) * uniform(1, 1.2))


class Courier:
    """Call `close`. An attempt that is under way is left to its lease, and so is made again."""

    def __init__(
        self, database: Database, webhooks: Sequence[WebhookSpec], metrics: Metrics
    ) -> None:
        self._database, self._outcomes = database, metrics.webhooks
        self._webhooks = {x.key: (place, x) for place, x in enumerate(webhooks)}
        self._threads: dict[str, threading.Thread] = {}
        self._client, self._closed = httpx.Client(limits=httpx.Limits()), False
        self._looking = Periodic("webhooks", LOOK_SECONDS, self._look)

    def close(self) -> None:
        self._closed = True
        self._looking.close()
        self._client.close()

    def _look(self) -> None:
        for key in store.due_endpoints(self._database) & self._webhooks.keys():
            if key not in self._threads or not self._threads[key].is_alive():
                thread = threading.Thread(target=self._drain, args=self._webhooks[key], daemon=True)
                self._threads[key] = thread
                thread.start()

    def _drain(self, place: int, webhook: WebhookSpec) -> None:
        """It stops at a failure, so that an endpoint in trouble gets no burst."""
        with suppress(UnavailableError):
            while not self._closed and (delivery := store.claim(self._database, webhook)):
                if not self._attempt(place, webhook, delivery):
                    return

    def _attempt(self, place: int, webhook: WebhookSpec, delivery: Delivery) -> bool:
        status, asked = self._post(webhook, delivery)
        if isinstance(status, int) and HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
            outcome = "delivered"
        elif self._closed:
            return False
        else:
            spent = delivery.created_at < now() - store.TRIED_FOR
            outcome = "dropped" if spent or status == HTTPStatus.GONE else "failed"
            # By its place in the setting, since its address may hold a token.
            about = {"webhook": place, "id": delivery.id, "attempt": delivery.attempts}
            logger.warning("webhook %s", outcome, extra=about | {"cause": status})
        self._outcomes.labels(outcome).inc()
        with self._database.write(urgent=True) as session:
            if outcome == "failed":
                own = update(Delivery).filter_by(id=delivery.id, attempts=delivery.attempts)
                session.execute(own.values(due_at=now() + back_off(delivery.attempts, asked)))
            else:
                session.execute(delete(Delivery).filter_by(id=delivery.id))
        return outcome == "delivered"

    def _post(self, webhook: WebhookSpec, delivery: Delivery) -> tuple[int | str, float | None]:
        """The status or the error's name, and any wait that is asked for. No body is read."""
        try:
            with self._client.stream(
                "POST",
                webhook.url,
                content=delivery.body,
                headers=signed(delivery, webhook.secrets),
                timeout=webhook.timeout_seconds,
                follow_redirects=False,
            ) as response:
                return response.status_code, retry_after(response.headers)
        except Exception as error:  # A bad host name or a closed client raises no HTTPError.
            return type(error).__name__, None
