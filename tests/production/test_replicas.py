"""Two replicas on one database."""

import time

import pytest

from handful.service.access.keys import list_keys, revoke_key
from handful.service.platform.database import mirror
from tests.deployments import CLASSIFIERS, answers, create, definition, predict
from tests.servers import eventually

URL = f"{CLASSIFIERS}/tickets"
# The promise itself: after this long, every replica has seen a change.
A_SECOND = 1.0


def test_without_any_notice_a_change_or_deletion_is_seen_within_a_second(deployment):
    one, other = deployment.replica(), deployment.replica()
    create(one)
    assert answers(other) == answers(one)

    one.put(URL, json=definition(labels=["rain", "snow"]))
    time.sleep(A_SECOND)
    assert predict(other).json()["version"] == 2
    assert answers(other) == answers(one)

    one.delete(URL)
    time.sleep(A_SECOND)
    assert predict(other).status_code == 404

    create(one, definition(labels=["golf", "tennis"]))  # Version 1 again, of another classifier.
    assert set(answers(other)[0]["scores"]) == {"golf", "tennis"}


def test_a_first_key_and_a_revocation_reach_every_replica_within_a_second(deployment):
    replicas = [deployment.replica(), deployment.replica()]

    def statuses(headers=None):
        time.sleep(A_SECOND)
        return {replica.get(CLASSIFIERS, headers=headers).status_code for replica in replicas}

    assert {replica.get(CLASSIFIERS).status_code for replica in replicas} == {200}
    key = deployment.key()
    assert statuses() == {401}
    assert statuses(key) == {200}
    revoke_key(deployment.database, list_keys(deployment.database)[0].id)
    assert statuses(key) == {401}


def test_a_notice_through_redis_is_enough_without_polling(scaled, redis, monkeypatch):
    monkeypatch.setattr(mirror, "POLL_SECONDS", 3600)
    one, other, _ = scaled.replica(), scaled.replica(), scaled.worker()
    eventually(lambda: redis.client.pubsub_numsub("handful:changes")[0][1] == 2)
    create(one)
    eventually(lambda: predict(other).status_code == 200)
    one.delete(URL)
    eventually(lambda: predict(other).status_code == 404)


def test_weights_are_shared_through_redis_and_leave_with_their_classifier(scaled, redis):
    one, other, _ = scaled.replica(), scaled.replica(), scaled.worker()
    created = create(one)
    expected = answers(one)
    hits = redis.client.info("stats")["keyspace_hits"]
    assert answers(other) == expected
    assert redis.client.info("stats")["keyspace_hits"] == hits + 1
    assert redis.client.keys(f"*{created['id']}*")
    other.delete(URL)
    assert not redis.client.keys(f"*{created['id']}*")


@pytest.mark.parametrize("method", ["leopard", "grad2task", "prototype"])
def test_a_freshly_trained_checkpoint_is_served_by_a_replica_that_does_not_list_it(
    deployment, checkpoint, trained, method
):
    lister = deployment.replica(models={"default": checkpoint, "ours": trained})
    listed = lister.get("/v1/models").json()["items"][1]
    created = create(lister, definition(model="ours", method=method))
    assert (created["status"], created["checkpoint"]) == ("ready", listed["checkpoint"])
    assert answers(deployment.replica()) == answers(lister)
