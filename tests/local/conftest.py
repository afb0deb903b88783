from functools import partial

import pytest

from handful.client import Client
from handful.local import HandfulClassifier


@pytest.fixture
def new(checkpoint):
    return partial(HandfulClassifier, model=checkpoint, device="cpu")


@pytest.fixture
def remote(server):
    with Client(server.url, server.key) as client:
        yield client
