"""A short soak, and proof that its checks can fail."""

import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import delete, func, select, update

from handful.service.classifiers.content_tables import StoredExample
from handful.service.classifiers.tables import ClassifierRow, Version
from handful.service.examples.actions import Examples
from tests.receivers import Receiver
from tests.servers import program
from tests.soak.run import check_erased, check_told
from tests.soak.writer import Writer


def test_a_short_soak(checkpoint):
    program("initdb", "Debian's postgresql")
    program("redis-server", "Debian's redis-server")
    # This seed kills every kind of process, and draws only brief faults.
    command = [sys.executable, "-m", "tests.soak", "--seed=294", "--faults=12"]
    command.append(f"--checkpoint={checkpoint}")
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    for part in ("replica", "worker", "PostgreSQL", "Redis", "server"):
        assert f" {part}: kill\n" in output


@pytest.fixture
def writer(embedded):
    writer = Writer("soak", [embedded.replica()], Random(0), Random(0))
    for _ in range(3):
        writer.step()
    writer.check_all()
    return writer


NEWEST_EXAMPLE = select(func.max(StoredExample.id)).scalar_subquery()


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (delete(StoredExample).filter_by(id=NEWEST_EXAMPLE), "differs from the ledger"),
        (update(ClassifierRow).values(latest_version=None), "lost version"),
        (update(Version).values(labels=[]), "never built"),
    ],
    ids=["example", "version", "build"],
)
def test_a_loss_fails_the_soak(embedded, writer, damage, complaint):
    with embedded.database.change() as session:
        session.execute(damage)
    with pytest.raises(AssertionError, match=complaint):
        writer.check_all()


def test_a_500_fails_the_soak(writer, monkeypatch):
    monkeypatch.setattr(Examples, "page", lambda *_: 1 / 0)
    with pytest.raises(AssertionError, match="answered 500"):
        writer.step()


def test_a_text_that_is_left_or_an_event_that_is_lost_fails_the_soak(embedded, writer, monkeypatch):
    writer.erased = [text for text, _ in writer.entry.examples.values()]
    with pytest.raises(AssertionError, match="Not erased"):
        check_erased(embedded.database, [writer])
    monkeypatch.setattr("tests.soak.writer.PATIENCE_SECONDS", 0.1)
    with Receiver() as receiver, pytest.raises(AssertionError, match="never delivered"):
        check_told(receiver, [writer])
