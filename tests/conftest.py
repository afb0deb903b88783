import gc
import os
from functools import cache, partial
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from handful.service.jobs.leases import Leases
from handful.service.platform.settings import Settings
from handful.service.startup import open_database
from handful.service.wiring import SCHEDULING

pytest.register_assert_rewrite("tests.deployments", "tests.derivatives", "tests.servers")
pytest.register_assert_rewrite("tests.mixed.checks", "tests.mixed.machine", "tests.mixed.team")

from tests import tiny, tiny_reader  # noqa: E402
from tests.deployments import Deployment  # noqa: E402
from tests.runs import handful, write_config  # noqa: E402
from tests.servers import Postgres, Redis  # noqa: E402
from tests.teachers import Teacher  # noqa: E402

# The encoders here are so small that threads only wait for each other.
torch.set_num_threads(1)
os.environ["TOKENIZERS_PARALLELISM"] = "false"
for name in [name for name in os.environ if name.startswith("HANDFUL_")]:
    if name != "HANDFUL_BACKBONE_DIR":
        del os.environ[name]
# Beside other tests' processes, a job of low priority would hardly run.
os.environ["HANDFUL_JOB_NICENESS"] = "0"
os.environ["HANDFUL_READER"] = "off"  # Tests that want one name the tiny `reader`.
os.environ["HANDFUL_DEVICE"] = "cpu"  # Only the tests marked `cuda` use a card.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("soak", settings.get_profile("seeded"))
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all of torch.


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure, unless the test needs a GPU."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("cuda"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    tiny.write_backbone(folder)
    return folder


@pytest.fixture(scope="session")
def reader():
    return tiny_reader.FOLDER


@pytest.fixture(scope="session")
def tasks(tmp_path_factory):
    return tiny.write_tasks(tmp_path_factory.mktemp("tasks"))


@pytest.fixture(scope="session")
def checkpoint(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    tiny.shaken(tiny.new_model(backbone), size=0.02).checkpoint().save(folder)
    return folder


@pytest.fixture
def tiny_world(tmp_path, monkeypatch):
    """Text in general in the tiny encoder's own words, since it can read no other."""
    file = tmp_path / ".general"
    file.write_text("\n".join(x.text for x in tiny.examples(tiny.KEYWORDS[3:-1], 8)))
    monkeypatch.setattr("handful.core.trust.scope.GENERAL", file)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def migrated(postgres):
    """Makes an empty PostgreSQL database, which is quicker to copy than to migrate."""
    with open_database(Settings(database_url=postgres.new_database("migrated"))):
        return partial(postgres.new_database, template="migrated")


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def deployment(request, tmp_path, checkpoint):
    """On each database, without Redis, so that every replica runs jobs."""
    settings = {}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("migrated")()
    with Deployment(tmp_path, checkpoint, **settings) as running:
        yield running


@pytest.fixture
def embedded(tmp_path, checkpoint):
    with Deployment(tmp_path, checkpoint) as running:
        yield running


@pytest.fixture
def scaled(tmp_path, checkpoint, migrated, redis):
    urls = {"database_url": migrated(), "redis_url": redis.url}
    with Deployment(tmp_path, checkpoint, **urls) as running:
        yield running


@pytest.fixture
def client(deployment):
    return deployment.replica()


@pytest.fixture(scope="session")
def server(tmp_path_factory, checkpoint):
    """A running `handful serve` with a key. Tests share it, so each uses names of its own.
    The tiny checkpoint also goes by `multilingual`, so that nothing is downloaded."""
    models = dict.fromkeys(("default", "multilingual"), str(checkpoint))
    with Deployment(tmp_path_factory.mktemp("server"), checkpoint, models=models) as deployment:
        deployment.settings["teachers"] = {"big": deployment.enter_context(Teacher()).spec()}
        yield _keyed(deployment)


@pytest.fixture(scope="session")
def reading_server(tmp_path_factory, checkpoint, reader):
    """As `server`, with the tiny reader. There, stored texts lead to a second version."""
    settings = {"reader": "auto", "reader_model": str(reader)}
    with Deployment(tmp_path_factory.mktemp("reading"), checkpoint, **settings) as deployment:
        yield _keyed(deployment)


def _keyed(deployment):
    header, process = deployment.key(), deployment.serve()
    process.client.headers.update(header)
    process.key = header["Authorization"].removeprefix("Bearer ")
    process.database = deployment.database
    return process


@pytest.fixture
def stalled(embedded, redis):
    """As `server`, but with no worker until `work()`. `advance` plays one that has come so far."""
    header, process = embedded.key(), embedded.serve(redis_url=redis.url)
    process.client.headers.update(header)
    process.key = header["Authorization"].removeprefix("Bearer ")
    leases = Leases(embedded.database, Settings(**embedded.settings, lease_seconds=600), SCHEDULING)
    claim = cache(leases.claim)
    process.advance = lambda job, *pace: leases.renew(claim(job), pace)
    process.work = embedded.worker
    return process


@pytest.fixture(scope="session")
def trained(backbone, tasks, tmp_path_factory):
    """A checkpoint that `handful train` has just made."""
    folder = tmp_path_factory.mktemp("trained")
    config = write_config(folder, backbone, tasks, calibrate=True)
    return Path(handful("train", config).stdout.strip())
