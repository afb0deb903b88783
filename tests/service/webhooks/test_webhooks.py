"""What webhooks tell of, and how they are signed and delivered."""

import base64
import json
import threading
from datetime import timedelta

import pytest
from sqlalchemy import select, update
from standardwebhooks import Webhook, WebhookVerificationError

from handful.core.errors import InputError
from handful.service.builds import publishing
from handful.service.files import jobs as batches
from handful.service.monitoring import AlertWatch
from handful.service.monitoring.tables import RaisedAlert
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.tables import now
from handful.service.platform.errors import SetupError
from handful.service.platform.metrics import Metrics
from handful.service.platform.settings import Settings, load_settings
from handful.service.webhooks import Courier, announce, drop_orphans, sending, store
from handful.service.webhooks.tables import Delivery
from tests.deployments import create, definition, job_when
from tests.logged import history, logging
from tests.promotions import URL, edit, ok
from tests.receivers import SECRET, SECRET_ENV, Receiver
from tests.servers import eventually

OURS = {"tenant": "default", "classifier": "tickets"}


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv(SECRET_ENV, SECRET)
    monkeypatch.setattr(sending, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(sending, "FIRST_WAIT", 0.02)
    with Receiver() as running:
        yield running


def waiting(deployment):
    with deployment.database.read() as session:
        return session.scalars(select(Delivery)).all()


def post(deployment, *specs, count=1, couriers=1):
    settings = Settings(webhooks=specs)
    with deployment.database.write() as session:
        for number in range(count):
            announce(session, settings, "acme", "version.held", version=number)
    for _ in range(couriers):
        deployment.callback(Courier(deployment.database, settings.webhooks, Metrics()).close)
    return settings


def refuse(*_):
    raise InputError(ErrorCode.example_not_found(id="Jane Doe", classifier="tickets"))


def test_every_change_of_the_version_that_serves_is_told(deployment, receiver):
    client = deployment.replica(webhooks=[receiver.spec()])
    create(client, definition(method="prototype"))
    ok(client.patch(URL, json={"promote": "manual"}))
    edit(client)
    ok(client.post(f"{URL}/promote"))
    ok(client.post(f"{URL}/promote"))  # It serves already.
    ok(client.patch(URL, json={"version": 1, "promote": "always"}))
    edit(client)

    assert receiver.events(5) == [
        ("version.promoted", OURS | {"version": 1, "previous": None}),
        ("version.held", OURS | {"version": 2, "serving": 1, "code": "held_for_a_person"}),
        ("version.promoted", OURS | {"version": 2, "previous": 1}),
        ("version.promoted", OURS | {"version": 1, "previous": 2}),
        ("version.held", OURS | {"version": 3, "serving": 1, "code": "other_version_pinned"}),
    ]
    eventually(lambda: not waiting(deployment))
    assert len(receiver.calls) == 5


def test_files_and_failures_are_told_without_any_text(embedded, receiver, monkeypatch):
    client = embedded.replica(webhooks=[receiver.spec()])
    create(client, definition(method="prototype"))
    file = {"files": {"file": "refund Jane Doe\ncrash w1"}}
    done = job_when(client, client.post(f"{URL}/batches", **file).json()["id"], "succeeded")
    monkeypatch.setattr(batches, "_label", refuse)
    failed = job_when(client, client.post(f"{URL}/batches", **file).json()["id"], "failed")
    # It fails late in the transaction that has written the event of its promotion.
    monkeypatch.setattr(publishing.history, "prune", refuse)
    built = edit(client)

    assert "Jane Doe" in built["error"]
    cause = {"code": "example_not_found"}
    assert receiver.events(4)[1:] == [
        (
            "batch.finished",
            OURS | {"job": done["id"], "status": "succeeded", "rows": 2, "code": None},
        ),
        ("batch.finished", OURS | {"job": failed["id"], "status": "failed", "rows": 0} | cause),
        ("build.failed", OURS | {"job": built["job"]} | cause),
    ]


def test_an_alert_is_told_once_while_nobody_looks(embedded, receiver, monkeypatch):
    monkeypatch.setattr("handful.service.wiring.WATCH_SECONDS", 0.05)
    client, database = embedded.replica(), embedded.database
    owner = logging(client)
    history(database, owner, 600, days_ago=3)
    history(database, owner, 500)
    history(database, owner, 150, abstain="empty")
    settings = Settings(webhooks=[receiver.spec(events=["alert.raised"])])
    embedded.worker(webhooks=settings.webhooks)

    [(event, data)] = receiver.events(1)
    assert (event, data["kind"], data["before"]) == ("alert.raised", "empty", 0)
    assert data.keys() == {*OURS, "kind", "since", "before", "after"}

    def told_after_it_ended(ago):
        with database.write() as session:
            session.execute(update(RaisedAlert).values(ended=ago and now() - ago))
        AlertWatch(database, settings).look()  # As another worker would.
        eventually(lambda: not waiting(embedded))
        return len(receiver.accepted)

    assert [told_after_it_ended(x) for x in (None, timedelta(hours=1), timedelta(1))] == [1, 1, 2]
    client.delete(f"{URL}/predictions", params={"abstain": "empty"})
    AlertWatch(database, settings).look()
    with database.read() as session:
        assert session.scalar(select(RaisedAlert.ended))


def test_an_endpoint_hears_only_its_tenant_and_its_events(embedded, receiver):
    deaf = receiver.spec(tenant="other"), receiver.spec(events=["build.failed"])
    settings = post(embedded, *deaf, receiver.spec(tenant="acme"), couriers=0)
    assert [x.endpoint for x in waiting(embedded)] == [settings.webhooks[2].key]


def test_it_is_repeated_under_one_id_and_follows_no_redirect(embedded, receiver):
    elsewhere = embedded.enter_context(Receiver())
    receiver.answer = iter([(500, {}), (307, {"Location": elsewhere.url}), (200, {})]).__next__
    post(embedded, receiver.spec())

    assert receiver.events(1) == [("version.held", {"tenant": "acme", "version": 0})]
    assert len(receiver.calls) == 3
    assert len({(headers["webhook-id"], body) for headers, body in receiver.calls}) == 1
    assert not elsewhere.calls


def test_it_backs_off_and_waits_as_long_as_it_is_asked_to(embedded, receiver):
    receiver.answer = lambda: (429, {"Retry-After": "600"})
    post(embedded, receiver.spec())
    eventually(lambda: waiting(embedded)[0].due_at > now() + timedelta(seconds=500))
    waits = [sending.back_off(x, None).total_seconds() for x in (1, 4, 10_000)]
    for wait, least in zip(waits, (0.02, 0.16, 3_600), strict=True):
        assert least <= wait <= 1.2 * least


@pytest.mark.parametrize(("status", "days"), [(410, 0), (500, 8)])
def test_it_is_dropped_when_unwanted_or_a_week_old(embedded, receiver, status, days, caplog):
    receiver.answer = lambda: (status, {})
    post(embedded, receiver.spec(), couriers=0)
    with embedded.database.write() as session:
        session.execute(update(Delivery).values(created_at=now() - timedelta(days)))
    post(embedded, receiver.spec(), count=0)
    eventually(lambda: not waiting(embedded))
    assert len(receiver.calls) == 1
    assert "webhook dropped" in caplog.text


def test_the_events_of_a_removed_endpoint_go_after_a_week(embedded, receiver):
    settings = post(embedded, receiver.spec(), couriers=0)
    assert sum(drop_orphans(embedded.database, Settings())) == 0
    with embedded.database.write() as session:
        session.execute(update(Delivery).values(created_at=now() - timedelta(8)))
    assert sum(drop_orphans(embedded.database, settings)) == 0
    assert sum(drop_orphans(embedded.database, Settings())) == 1


def test_processes_share_the_work_and_take_over_from_a_dead_one(deployment, receiver):
    spec = receiver.spec(timeout_seconds=5)
    [webhook] = post(deployment, spec, count=30, couriers=0).webhooks
    abandoned = store.claim(deployment.database, webhook)
    post(deployment, spec, count=0, couriers=3)
    eventually(lambda: len(waiting(deployment)) == 1)
    assert abandoned.id not in receiver.accepted

    with deployment.database.write() as session:  # Its lease runs out.
        session.execute(update(Delivery).values(due_at=now()))
    assert len(receiver.events(30)) == len(receiver.calls) == 30


def test_a_slow_receiver_holds_up_nothing_else(embedded, receiver):
    slow, released = embedded.enter_context(Receiver()), threading.Event()
    slow.answer = lambda: released.wait(100) and (200, {})
    client = embedded.replica(webhooks=[slow.spec(timeout_seconds=100), receiver.spec()])
    create(client, definition(method="prototype"))
    eventually(lambda: slow.calls)

    assert edit(client)["version"] == 2
    assert len(receiver.events(2)) == 2
    assert not slow.accepted
    released.set()
    assert len(slow.events(2)) == 2


def test_each_of_several_secrets_signs_it(embedded, receiver, monkeypatch):
    new, wrong = ("whsec_" + base64.b64encode(x * 32).decode() for x in (b"n", b"w"))
    monkeypatch.setenv(SECRET_ENV, f"{new} {SECRET}")
    post(embedded, receiver.spec())
    receiver.events(1)
    [(headers, body)] = receiver.calls
    assert Webhook(new).verify(body, headers)["type"] == "version.held"
    with pytest.raises(WebhookVerificationError):
        Webhook(wrong).verify(body, headers)


@pytest.mark.parametrize(
    ("change", "secret", "words"),
    [
        ({"url": "ftp://127.0.0.1/hook"}, SECRET, "must be an http:// or https://"),
        ({"url": "http://me:hunter2@127.0.0.1/"}, SECRET, "holds no password"),
        ({"url": "http://127.0.0.1:port/"}, SECRET, "must be an http:// or https://"),
        ({"secret_env": SECRET}, SECRET, "must name an environment variable"),
        ({}, "whsec_c2hvcnQ=", "24 to 64 bytes"),
        ({}, "hunter2!" * 6, "24 to 64 bytes"),
        ({"events": ["version.hold"]}, SECRET, "'version.held'"),
        ({"events": []}, SECRET, "events"),
        ({"tenants": ["acme"]}, SECRET, "tenants"),
        ({}, SECRET, "the same url and tenant"),
    ],
)
def test_a_bad_setting_is_refused_without_showing_a_secret(monkeypatch, change, secret, words):
    spec = {"url": "http://127.0.0.1/hook", "secret_env": SECRET_ENV} | change
    monkeypatch.setenv(SECRET_ENV, secret)
    monkeypatch.setenv("HANDFUL_WEBHOOKS", json.dumps([spec, spec]))
    with pytest.raises(SetupError, match=words) as refusal:
        load_settings()
    assert "webhooks" in str(refusal.value)
    assert not any(x in str(refusal.value) for x in (secret, "hunter2"))
