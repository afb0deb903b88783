"""Alembic's migrations, run by `handful.service.platform.database.schema.migrate`."""
