"""The documented backup and restore of each database, while writes go on and a job runs."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from handful.service.builds import jobs as building
from tests.deployments import CLASSIFIERS, Deployment, answers, create, definition, job_when
from tests.runs import handful
from tests.servers import eventually, program

EXAMPLES = f"{CLASSIFIERS}/edited/examples"


@contextmanager
def writing(client):
    """Add pairs of examples numbered from 0, and yield the numbers acknowledged so far."""
    acknowledged, done = [], threading.Event()

    def write():
        for number in range(450):
            pair = [{"id": f"{number}{x}", "text": "w1 rain", "label": "rain"} for x in "ab"]
            client.post(f"{EXAMPLES}?wait=0", json={"examples": pair}).raise_for_status()
            acknowledged.append(number)
            if done.wait(0.05):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield acknowledged
        finally:
            done.set()
        writer.result()


def copy(deployment, folder, request):
    """Back up and restore, and return the settings that open the result."""
    if not (url := deployment.settings.get("database_url")):
        handful("backup", folder / "handful.db", "--data-dir", deployment.folder)
        return {}
    assert "pg_dump" in handful("backup", folder / "x", status=1, HANDFUL_DATABASE_URL=url).stderr
    dump, restore = (program(name, "Debian's postgresql") for name in ("pg_dump", "pg_restore"))
    file, empty = folder / "backup.dump", request.getfixturevalue("postgres").new_database()
    subprocess.run([dump, "--format=custom", f"--file={file}", url], check=True)
    subprocess.run(
        [restore, "--single-transaction", "--no-owner", f"--dbname={empty}", file], check=True
    )
    return {"database_url": empty}


def test_a_backup_under_load_restores_one_moment_and_its_jobs_finish(
    deployment, checkpoint, tmp_path, request, monkeypatch
):
    key, client = deployment.key(), deployment.replica(lease_seconds=2)
    client.headers.update(key)
    create(client)
    create(client, definition("edited", method="prototype"))
    expected, copied, build = answers(client), threading.Event(), building.build_version

    def held(models, snapshot, *rest):
        if snapshot.classifier.name == "held":
            eventually(copied.is_set)
        return build(models, snapshot, *rest)

    monkeypatch.setattr(building, "build_version", held)
    job = create(client, definition("held"), 202, wait=0)["job"]
    (folder := tmp_path / "restored").mkdir()
    try:
        job_when(client, job, "running")
        with writing(client) as acknowledged:
            before = len(eventually(lambda: acknowledged))
            settings = copy(deployment, folder, request)
            assert len(acknowledged) > before
    finally:
        copied.set()

    with Deployment(folder, checkpoint, **settings) as restored:
        client = restored.replica()
        client.headers.update(key)
        assert answers(client) == expected
        kept = [x["id"] for x in client.get(f"{EXAMPLES}?label=rain&limit=1000").json()["items"]]
        assert len(kept) >= 2 * before
        assert set(kept) == {f"{n}{x}" for n in range(len(kept) // 2) for x in "ab"}
        assert job_when(client, job, "succeeded")["attempts"] > 1

        added = {"examples": [{"text": "w2 rain", "label": "rain"}]}
        assert client.post(EXAMPLES, json=added).json()["status"] == "ready"
        newest = client.get(f"{CLASSIFIERS}/edited/versions").json()["items"][0]
        assert {x["name"]: x["examples"] for x in newest["labels"]}["rain"] == len(kept) + 1
