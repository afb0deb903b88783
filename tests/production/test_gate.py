"""A ruinous edit is served by no replica, whatever happens to its build."""

import signal

from tests.deployments import answers, job_when, predict
from tests.promotions import URL, gated, ok, swapped
from tests.servers import eventually


def test_a_ruinous_edit_is_not_served_across_a_kill_nor_by_a_second_replica(scaled):
    one, other = scaled.replica(), scaled.replica()
    doomed = scaled.command("worker", lease_seconds=2).says("worker ready")
    gated(one)
    before = answers(other)
    slow = swapped(method="leopard", steps=60)
    job = one.put(f"{URL}?wait=0", json=slow).json()["job"]
    job_when(one, job, "running")
    doomed.stop(signal.SIGKILL)

    scaled.worker()
    served = set()

    def built():
        served.update(ok(predict(replica))["version"] for replica in (one, other))
        return (found := ok(one.get(f"/v1/jobs/{job}")))["finished_at"] and found

    finished = eventually(built)
    assert (finished["attempts"], finished["version"]) == (2, 2)
    assert "worse than version 1" in ok(other.get(URL))["waiting"]["reason"]
    assert (served, answers(one), answers(other)) == ({1}, before, before)
