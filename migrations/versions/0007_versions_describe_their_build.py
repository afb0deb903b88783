"""Each version says how it reads texts and how it learned, so no code asks its format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

CLASSIFIERS = sa.table("classifiers", sa.column("id"), sa.column("options", sa.JSON))
VERSIONS = sa.table(
    "versions",
    *map(sa.column, ("classifier_id", "number", "format")),
    *(sa.column(name, sa.JSON) for name in ("options", "evidence")),
)


def upgrade() -> None:
    connection = op.get_bind()
    for key, options in connection.execute(sa.select(CLASSIFIERS)).all():
        update = CLASSIFIERS.update().filter_by(id=key)
        connection.execute(update.values(options=_cleaning(options) | {"name_symbols": True}))
    for x in connection.execute(sa.select(VERSIONS)).all():
        update = VERSIONS.update().filter_by(classifier_id=x.classifier_id, number=x.number)
        evidence = (x.evidence or {}) | {"regime": _regime(x)}
        options = {"name_symbols": False} | _cleaning(x.options)
        connection.execute(update.values(options=options, evidence=evidence))


def _cleaning(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"first_cleaning": options.get("clean", False)}


def _regime(version: sa.Row[Any]) -> dict[str, Any] | None:
    options, regime = version.options, (version.evidence or {}).get("regime")
    if version.format == 1:  # It never tuned, and read no unlabelled texts.
        return {"adapts": options["method"] != "prototype", "steps": options["steps"]}
    if regime is None:
        return None
    # Schema 0006 counted `prototype` as adapting, and had another name for the rare labels.
    adapts = regime["adapts"] and options["method"] != "prototype"
    rare_labels = regime.pop("sitting_out")
    return {**regime, "adapts": adapts, "rare_labels": rare_labels}
