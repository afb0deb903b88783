from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from handful.service.platform.database.schema import migrate
from handful.service.platform.database.tables import Table
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import SetupError
from handful.service.platform.settings import Settings
from tests.deployments import Deployment
from tests.servers import Process, free_port


def test_the_migrations_make_exactly_the_tables(deployment):
    with deployment.database.read() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []
        )


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_several_processes_may_migrate_at_once(request, kind, tmp_path, checkpoint):
    url = f"sqlite:///{tmp_path}/handful.db"
    if kind == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    environment = {"HANDFUL_DATABASE_URL": url, "HANDFUL_ADMIN_KEY": "s" * 24}
    started = [Process(["handful", "migrate"], environment, tmp_path) for _ in range(5)]
    assert [x.process.wait() for x in started] == [0] * 5, [x.log for x in started]
    with Deployment(tmp_path, checkpoint, database_url=url) as x, x.database.read() as session:
        assert session.scalar(text("SELECT count(*) FROM keys")) == 1


def test_a_newer_schema_is_refused(deployment):
    with deployment.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="from a newer Handful"):
        migrate(deployment.database)


def test_an_unreachable_database_is_named_without_its_password():
    url = f"postgresql://handful:hunter2@127.0.0.1:{free_port()}/handful"
    database = Database(Settings(database_url=url))
    with closing(database), pytest.raises(SetupError, match="cannot be used") as raised:
        migrate(database)
    assert "hunter2" not in str(raised.value)
