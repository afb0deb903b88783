from dataclasses import replace
from datetime import timedelta

import pytest
import torch
from sqlalchemy import update

from handful.core.trust.trial import Trial
from handful.service.classifiers.tables import Version
from handful.service.platform.database.tables import now
from handful.service.versions import jobs as scoring
from tests.deployments import answers, assert_problem, create, definition
from tests.promotions import URL, edit, gated, ok, rows, ruin, store, swapped, versions


def state(reply):
    """The version that serves, and the one that waits."""
    return reply["version"], reply["waiting"] and reply["waiting"]["version"]


def test_a_ruinous_edit_is_held_and_its_repair_is_served(client):
    gated(client)
    before, held = answers(client), ruin(client)
    assert (held["status"], state(held)) == ("ready", (1, 2))
    assert "worse than version 1" in held["waiting"]["reason"]
    assert versions(client)[2]["held"] == held["waiting"]["reason"]
    assert answers(client) == before != answers(client, version=2)
    assert state(ok(client.patch(URL, json={"version": "latest"}))) == (1, 2)
    assert state(ok(client.put(URL, json=definition(method="prototype")))) == (3, None)


def test_a_person_may_overrule_the_test_set_and_so_sets_the_standard(embedded):
    client = embedded.replica()
    gated(client)
    ruin(client)
    promoted = ok(client.post(f"{URL}/promote"))
    assert (state(promoted), promoted["promote"]) == ((2, None), "unless_worse")
    assert state(edit(client)) == (3, None)
    assert versions(client)[2]["held"] is None


def test_manual_promotion_beside_pins(client):
    gated(client, "manual")
    assert "person" in edit(client)["waiting"]["reason"]
    assert state(edit(client)) == (1, 3)
    assert state(ok(client.post(f"{URL}/promote", json={"version": 2}))) == (2, 3)
    assert state(ok(client.patch(URL, json={"version": 3}))) == (3, None)
    assert state(ok(client.patch(URL, json={"version": "latest"}))) == (2, 3)
    assert_problem(client.post(f"{URL}/promote", json={"version": 9}), 404, "no version 9")
    assert_problem(client.patch(URL, json={"promote": "never"}), 422, "promote")
    assert state(ok(client.patch(URL, json={"promote": "always"}))) == (3, None)
    pinned = ok(client.post(f"{URL}/promote", json={"version": 1}))
    assert (pinned["pinned"], pinned["waiting"]["reason"]) == (True, "Version 1 is pinned.")
    assert not ok(client.post(f"{URL}/promote"))["pinned"]


@pytest.mark.parametrize("policy", ["manual", "unless_worse"])
def test_the_first_version_serves_and_none_after_it_goes_unchecked(embedded, redis, policy):
    client = embedded.replica(redis_url=redis.url)  # It runs no jobs.
    create(client, definition(method="prototype"), 202, wait=0)
    changed = client.patch(URL, json={"promote": policy}).json()
    assert any("no test set" in x for x in changed["warnings"]) == (policy == "unless_worse")
    embedded.worker()
    assert state(ok(client.put(URL, json=definition(method="prototype")))) == (1, None)
    assert state(ruin(client)) == (1, 2)


@pytest.mark.parametrize("change", ["replaced", "erased", "gated"])
def test_a_version_is_judged_by_what_holds_when_it_is_published(embedded, monkeypatch, change):
    client = embedded.replica()
    gated(client, "always" if change == "gated" else "unless_worse")
    store(client, [x | {"label": "snow"} for x in rows()] if change == "replaced" else None)
    score_new, done = scoring.Scorer.score_new, []

    def interfering(*arguments):
        scored = score_new(*arguments)
        if done:
            return scored
        if change == "replaced":
            done.append(client.put(f"{URL}/test-set?wait=0", json={"examples": rows()}))
        elif change == "erased":
            done.append(client.delete(f"{URL}/test-set"))
        else:
            done.append(client.patch(URL, json={"promote": "unless_worse"}))
        return scored

    monkeypatch.setattr(scoring, "QUICK_ROWS", 0)
    monkeypatch.setattr(scoring.Scorer, "score_new", interfering)
    held = ruin(client)
    assert state(held) == (1, 2)
    assert ("no test set" if change == "erased" else "worse") in held["waiting"]["reason"]


def test_an_edit_that_learns_the_test_set_cannot_pass_it(embedded):
    client = embedded.replica()
    gated(client)
    held = ok(client.post(f"{URL}/examples", json={"examples": rows()}))
    assert "could not be checked" in held["waiting"]["reason"]


def test_small_harms_do_not_add_up(embedded, monkeypatch):
    client, of, harmed = embedded.replica(), Trial.of, []
    gated(client)

    def with_two_more_rows_lost(parts, seen):
        harmed.append(trial := of(parts, seen))
        lost = torch.arange(len(seen)) < 2 * len(harmed)
        return replace(trial, in_scope=torch.where(lost, -1, trial.in_scope))

    monkeypatch.setattr(Trial, "of", with_two_more_rows_lost)
    assert state(edit(client)) == (2, None)
    held = edit(client)
    assert state(held) == (2, 3)
    assert "version 1, the best" in held["waiting"]["reason"]


def label_a_run(client, count):
    for number in range(count):
        example = {"text": f"crash w{number}", "label": "crash"}
        ok(client.post(f"{URL}/examples", json={"examples": [example]}))


def pause(deployment):
    with deployment.database.write() as session:
        session.execute(update(Version).values(created_at=now() - timedelta(hours=1)))


def test_a_run_of_edits_leaves_the_version_from_before_it(embedded):
    client = embedded.replica()
    create(client, definition(method="prototype"))
    before = answers(client)
    label_a_run(client, 20)
    assert list(versions(client)) == [*range(21, 11, -1), 1]
    assert answers(client, version=1) == before


def test_history_is_bounded(deployment):
    client = deployment.replica(keep_versions=2, max_kept=1)
    create(client, definition(method="prototype"))
    label_a_run(client, 1)
    assert ok(client.patch(f"{URL}/versions/2", json={"kept": True}))["kept"]
    assert_problem(client.patch(f"{URL}/versions/1", json={"kept": True}), 409, "may keep 1")
    for _ in range(3):
        pause(deployment)
        label_a_run(client, 3)
    assert list(versions(client)) == [11, 10, 8, 5, 2]
    ok(client.patch(f"{URL}/versions/2", json={"kept": False}))
    ok(client.put(f"{URL}?prune=true", json=definition(method="prototype")))
    label_a_run(client, 3)
    assert list(versions(client)) == [15, 14, 12, 8]


@pytest.mark.parametrize("policy", ["always", "manual", "unless_worse"])
def test_the_last_good_version_outlasts_bad_ones(embedded, policy):
    client = embedded.replica(keep_versions=1)
    gated(client, "always")
    edit(client), edit(client)
    ok(client.patch(URL, json={"promote": policy}))
    for seed in range(3):
        ok(client.put(URL, json=swapped(seed=seed)))
    assert list(versions(client)) == [6, 3, 1]


def test_versions_and_models_come_in_pages_as_every_list_does(embedded, checkpoint):
    client = embedded.replica(models=dict.fromkeys(["default", "other"], str(checkpoint)))
    gated(client, "manual")
    edit(client)
    for url in (f"{URL}/versions", "/v1/models"):
        whole, first = ok(client.get(url)), ok(client.get(url, params={"limit": 1}))
        rest = ok(client.get(url, params={"cursor": first["next_cursor"]}))
        assert (first["items"], rest["items"]) == (whole["items"][:1], whole["items"][1:])
