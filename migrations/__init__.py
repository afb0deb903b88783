"""Alembic's migrations, run by `handful.service.storage.schema.migrate`."""
