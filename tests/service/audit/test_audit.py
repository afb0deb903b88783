from datetime import timedelta

import pytest
from sqlalchemy import update

from handful.service.access.keys import list_keys, revoke_key
from handful.service.definitions import removal
from handful.service.platform.database import audit
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Provided
from handful.service.platform.rules import CHANGES, RULES
from tests.deployments import assert_problem, create, definition
from tests.homes import tables_with
from tests.logged import URL
from tests.teachers import Teacher
from tests.tour import SECRET, dump, follow, keyed, routes_of, tour

# They take a body, and store nothing that a person would call a change.
ONLY_LOOK = {"evaluate", "preview_file", "review", "suggest"}


def entries(client, headers=None, **query):
    reply = client.get("/v1/audit", params={"limit": 1000} | query, headers=headers)
    return reply.raise_for_status().json()["items"]


def told(client, **query):
    return [(x["action"], x["details"]) for x in reversed(entries(client, **query))]


def test_every_changing_route_records_its_change_in_the_same_transaction(
    deployment, reader, monkeypatch
):
    teachers = {"big": deployment.enter_context(Teacher()).spec()}
    client = keyed(deployment, "ana", reader="auto", reader_model=str(reader), teachers=teachers)
    walked = set()

    def refuse(*_, **__):
        raise RuntimeError

    def around(name, send):
        before, known = dump(deployment.database), len(entries(client, origin="request"))
        with monkeypatch.context() as patch:  # Without its entry, the change is not made.
            patch.setattr(audit, "_add", refuse)
            assert send().status_code == 500, name
        assert dump(deployment.database) == before, name
        response = send()
        new = entries(client, origin="request")
        assert new[known:], name
        for entry in new[: len(new) - known]:
            assert "." in entry["action"], f"{name} does not say what it changes"
            assert entry["author"] == "ana"
        assert "audit_entries" not in tables_with(deployment.database, SECRET), name
        walked.add(name)
        return response

    follow(client, tour(client), around)

    writing = {name for name, x in routes_of(client).items() if x.methods - {"GET", "HEAD"}}
    predicting = {name for name, rule in RULES.items() if rule.scopes == ("predict",)}
    assert walked == writing - predicting - ONLY_LOOK
    assert walked == {name for name, rule in RULES.items() if rule.audited}
    automatic = {(x["action"], x["author"]) for x in entries(client, origin="automatic")}
    assert automatic == {
        ("version.built", "ana"),
        ("version.held", "ana"),  # The tour promotes an older version.
        ("teacher.taught", "ana"),
        ("erasure.finished", "ana"),
    }


@pytest.mark.parametrize("transaction", ["change", "write"])
def test_a_new_route_that_says_nothing_still_leaves_an_entry(embedded, monkeypatch, transaction):
    def forgetful(database: Provided[Database], name: str, dry_run: bool = False):
        with getattr(database, "read" if dry_run else transaction)():
            return name

    monkeypatch.setitem(RULES, "forgetful", CHANGES)
    client, router = embedded.replica(), new_router("/v1", "new")
    router.post("/new/{name}")(forgetful)
    client.app.router.routes = [*router.routes, *client.app.router.routes]

    client.post("/v1/new/tickets?dry_run=true").raise_for_status()
    client.post("/v1/new/tickets").raise_for_status()

    assert [(x["action"], x["classifier"]) for x in entries(client)] == [("forgetful", "tickets")]


def test_entries_say_what_changed_and_outlive_the_classifier_without_its_labels(embedded):
    client = embedded.replica()
    create(client, body := definition(method="prototype"))
    client.patch(URL, json={"min_confidence": {"crash": 0.5}, "promote": "manual"})
    client.patch(f"{URL}/labels", json={"label": "crash", "name": "freeze"})
    client.patch(f"{URL}/labels", json={"label": "freeze", "name": "refund"})
    changed = {"promote": {"from": "always", "to": "manual"}}

    assert told(client)[1:] == [
        ("version.built", {"version": 1, "serves": True}),
        ("classifier.changed", changed | {"min_confidence": {"from": None, "to": {"crash": 0.5}}}),
        ("label.renamed", {"label": {"from": "crash", "to": "freeze"}}),
        ("version.held", {"version": 2, "serves": False}),
        ("label.merged", {"label": {"from": "freeze", "to": "refund"}}),
        ("version.held", {"version": 3, "serves": False}),
    ]
    client.delete(URL)
    create(client, body | {"name": "other"} | {"examples": [], "labels": ["rain", "snow"]})

    assert told(client, classifier="tickets", action="classifier") == [
        ("classifier.created", {"added": 12}),
        ("classifier.changed", changed),
        ("classifier.deleted", {"examples": 12, "texts": 0}),
    ]
    assert not tables_with(embedded.database, "crash")


def test_what_fails_rehearses_or_repeats_leaves_no_entry(embedded):
    client, body = embedded.replica(), definition(method="prototype", texts=["rain"])
    create(client, body)
    repeats = [
        ("POST", "/v1/classifiers", body),
        ("PUT", URL, body),
        ("PUT", f"{URL}?prune=true", body),
        ("PATCH", URL, {"promote": "manual"}),
        ("POST", f"{URL}/texts", {"texts": ["rain"]}),
        ("PUT", f"{URL}/test-set", {"examples": body["examples"]}),
        ("PATCH", f"{URL}/versions/1", {"kept": True}),
    ]
    for verb, path, sent in repeats:
        client.request(verb, path, json=sent).raise_for_status()
    before = entries(client)

    for verb, path, sent in repeats:
        client.request(verb, path, json=sent).raise_for_status()
    client.put(f"{URL}?dry_run=true", json=definition(each=2)).raise_for_status()
    client.delete(f"{URL}/predictions?all=true&dry_run=true").raise_for_status()
    assert_problem(client.patch(URL, json={"promote": "always", "min_confidence": {"x": 1}}), 422)
    assert_problem(client.delete(URL, headers={"If-Match": '"old"'}), 412)

    assert entries(client) == before


def test_keys_tenants_filters_pages_and_expiry(deployment):
    ana, auditor = deployment.key(name="ana"), deployment.key(scope="read")
    client = deployment.replica(keep_audit_days=30)
    create(client, definition(method="prototype"), headers=ana)
    create(client, definition(method="prototype"), headers=deployment.key("other"))
    for _ in range(2):
        revoke_key(deployment.database, (key := list_keys(deployment.database)[0]).id)
    client.headers.update(auditor)

    every = entries(client)
    about = {"key": key.id, "name": "ana", "scope": "write"}
    assert told(client, origin="operator")[::2] == [("key.created", about), ("key.revoked", about)]
    assert [(x["action"], x["key_id"]) for x in entries(client, author="ana")] == [
        ("version.built", None),
        ("classifier.created", key.id),
    ]
    assert len(every) == 5
    assert entries(client, since=every[1]["created_at"]) == every[:2]
    assert entries(client, until=every[1]["created_at"]) == every[2:]
    first = client.get("/v1/audit", params={"limit": 3}).json()
    assert first["items"] + entries(client, cursor=first["next_cursor"]) == every

    with deployment.database.write() as session:
        old = update(audit.AuditEntry).where(audit.AuditEntry.id < every[0]["id"])
        session.execute(old.values(created_at=now() - timedelta(days=31)))
    assert entries(client) == every[:1]
    sum(removal.sweep(deployment.database, client.service.settings))
    assert len(dump(deployment.database)["audit_entries"]) == 1
