"""Behind poolers, proxies and TLS, across backups and restores, and without calling home."""

import io
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
from kombu.exceptions import OperationalError
from sqlalchemy import select

from handful.service.classifiers.tables import Version
from handful.service.jobs.delivery import QUEUE, TASK, celery_app
from handful.service.platform.settings import load_settings
from tests.deployments import (
    CLASSIFIERS,
    Deployment,
    answers,
    create,
    definition,
)
from tests.runs import handful
from tests.servers import Redis, eventually, free_port, pgbouncer, program

URL = f"{CLASSIFIERS}/tickets"


def test_serving_and_a_bundle_leave_an_empty_home_empty(tmp_path, checkpoint, monkeypatch):
    (home := tmp_path / "home").mkdir()
    # ONNX Runtime stays quiet by itself where it sees a CI machine.
    for name in [x for x in os.environ if x == "CI" or x.startswith("XDG_") or "TELEMETRY" in x]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    with Deployment(tmp_path, checkpoint) as deployment:
        server = deployment.serve()
        create(server.client)
        assert answers(server.client)
        ZipFile(io.BytesIO(server.client.get(f"{URL}/export").content)).extractall(tmp_path / "b")
        server.stop(15)
    subprocess.run([sys.executable, tmp_path / "b" / "classify.py", "rain"], check=True)
    assert list(home.iterdir()) == []


def test_after_a_restore_redis_does_not_serve_the_discarded_history(tmp_path, checkpoint, redis):
    def renamed(folder, name):
        with Deployment(folder, checkpoint) as deployment:
            change = {"label": "crash", "name": name}
            assert deployment.replica().patch(f"{URL}/labels", json=change).json()["version"] == 2
            return answers(deployment.replica(redis_url=redis.url), inputs="crash w1")[0]["scores"]

    with Deployment(tmp_path / "live", checkpoint) as deployment:
        create(deployment.replica())
    shutil.copytree(tmp_path / "live", tmp_path / "restored")
    assert "first" in renamed(tmp_path / "live", "first")
    assert "second" in renamed(tmp_path / "restored", "second")


def test_a_backup_needs_a_database_and_a_new_file(embedded, tmp_path):
    (copy := tmp_path / "copy.db").touch()
    assert "exists" in handful("backup", copy, "--data-dir", embedded.folder, status=1).stderr
    assert "no database" in handful("backup", "x", "--data-dir", tmp_path / "no", status=1).stderr


def test_an_erased_text_leaves_the_files_once_a_reader_ends_and_no_write_waits(embedded):
    client, secret = embedded.replica(), "rain sesame"
    body = definition()
    create(
        client,
        body | {"examples": [*body["examples"], {"id": "s", "text": secret, "label": "crash"}]},
    )

    def in_files():
        return any(secret.encode() in x.read_bytes() for x in embedded.folder.glob("handful.db*"))

    # In another process, since closing a file drops all of this one's locks on it.
    reading = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN');"
        "print(c.execute('SELECT count(*) FROM examples').fetchone(), flush=True); input()"
    )
    command = [sys.executable, "-c", reading, embedded.folder / "handful.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        assert client.delete(f"{URL}/examples/s").json()["version"] == 2
        assert in_files()
        reader.communicate(b"\n")
    eventually(lambda: not in_files())


def test_a_removed_labels_description_is_erased(deployment):
    client = deployment.replica()
    create(client, definition(descriptions={"crash": "sesame", "refund": "barley"}))
    client.delete(f"{URL}/labels", params={"label": "crash"}).raise_for_status()
    with deployment.database.read() as session:
        stored = str(session.scalars(select(Version.labels)).all())
    assert ("sesame" in stored, "barley" in stored) == (False, True)
    assert "crash" in answers(client, version=1)[0]["scores"]


def test_behind_pgbouncer_in_transaction_mode(tmp_path, checkpoint, postgres):
    with (
        pgbouncer(postgres, postgres.new_database()) as url,
        Deployment(tmp_path, checkpoint, database_url=url) as deployment,
        ThreadPoolExecutor(4) as pool,
    ):
        create(client := deployment.replica())
        assert set(pool.map(lambda _: client.get(URL).status_code, range(150))) == {200}
        with deployment.database.write() as session:
            limit = session.connection().exec_driver_sql("SHOW idle_in_transaction_session_timeout")
            assert limit.scalar() == "30s"


def test_celery_verifies_a_tls_server_and_heeds_only_our_url(tmp_path, monkeypatch):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    openssl = program("openssl", "Debian's openssl")
    subprocess.run([openssl, "req", "-x509", "-nodes", *names, *files], check=True)
    tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server = Redis("--tls-port", str(port), *tls)
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")

    def send(url):
        with celery_app(url).connection_for_write(transport_options={"max_retries": 0}) as broker:
            celery_app(url).send_task(TASK, args=["job"], retry=False, connection=broker)

    try:
        with pytest.raises(OperationalError, match="certificate verify failed"):
            send(f"rediss://127.0.0.1:{port}/0")
        with pytest.raises(OperationalError, match="mismatch"):
            send(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
        send(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}&socket_timeout=2")
        assert server.client.llen(QUEUE) == 1
    finally:
        server.stop()


def test_a_weakened_etag_still_matches(embedded):
    create(client := embedded.replica())
    weak = {"If-Match": f"W/{client.get(URL).headers['ETag']}"}
    statuses = [
        client.patch(URL, json={"min_in_scope": x}, headers=weak).status_code for x in (0, 1)
    ]
    assert statuses == [200, 412]


def test_a_kubernetes_service_link_is_no_port(monkeypatch):
    monkeypatch.setenv("HANDFUL_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8000
