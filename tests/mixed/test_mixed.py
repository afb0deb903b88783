"""`make soak` runs this long, with the profile `soak`."""

from random import Random
from types import SimpleNamespace

from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from handful.service.monitoring import entries as log
from handful.service.monitoring import routes as monitoring
from handful.service.monitoring import writer as log_writer
from tests.mixed.machine import WRITES
from tests.mixed.team import TeamMachine
from tests.receivers import SECRET, SECRET_ENV, Receiver
from tests.teachers import Teacher
from tests.tour import keyed


def test_features_are_right_together(deployment, monkeypatch):
    for module in (log_writer, monitoring):
        monkeypatch.setattr(module, "WRITE_SECONDS", 0.02)
    monkeypatch.setenv(SECRET_ENV, SECRET)
    teacher, receiver = map(deployment.enter_context, (Teacher(), Receiver()))
    outside = {"teachers": {"big": teacher.spec()}, "webhooks": [receiver.spec()]}
    client = keyed(deployment, keep_versions=2, **outside)
    labeller = deployment.key(scope="label", name="ana")

    sequences, rounds = (40, 3) if settings.get_current_profile_name() == "soak" else (4, 1)

    def start():
        # Predictions' ids decide which of them the review queue draws.
        monkeypatch.setattr(log, "os", SimpleNamespace(urandom=Random(0).randbytes))
        return TeamMachine(deployment, client, teacher, receiver, labeller=labeller)

    run_state_machine_as_test(
        start,
        settings=settings(
            max_examples=sequences,
            stateful_step_count=1 + rounds * len(WRITES),
            phases=[Phase.generate],  # Shrinking would build thousands of versions.
            suppress_health_check=list(HealthCheck),
        ),
    )
