from functools import partial

import pytest

from handful.client import Client
from handful.local import HandfulClassifier

LOADED = {}
"""Apart from the models that other tests have loaded for all the cores."""


@pytest.fixture(autouse=True)
def _as_many_cores_as_the_server(monkeypatch):
    """A batch is dealt among the cores, so their number decides how its features are rounded."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("handful.core.hosting._LOADED", LOADED)


@pytest.fixture
def new(checkpoint):
    return partial(HandfulClassifier, model=checkpoint, device="cpu")


@pytest.fixture
def remote(server):
    with Client(server.url, server.key) as client:
        yield client
