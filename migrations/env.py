"""Migrate on the caller's connection, inside the caller's transaction and lock."""

from alembic import context

from handful.service.platform.database.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
