"""Part of migration 0006: work out who gave each example and label, and when.

None of it was recorded. Where that leaves doubt, a person gave it, so that no `PUT` removes it.
"""

from typing import Any

import sqlalchemy as sa


def upgrade(connection: sa.Connection) -> None:
    tables = sa.MetaData()
    tables.reflect(connection)
    classifiers, examples = tables.tables["classifiers"], tables.tables["examples"]
    newest = sa.select(sa.func.coalesce(sa.func.max(examples.c.revision), 0))
    newest = newest.where(examples.c.classifier_id == classifiers.c.id)
    connection.execute(classifiers.update().values(example_revision=newest.scalar_subquery()))
    for classifier in connection.execute(sa.select(classifiers).where(classifiers.c.edited)).all():
        _trace(connection, tables, classifier.id)
    connection.execute(
        sa.text(
            "UPDATE examples SET picked = TRUE WHERE source = 'person' AND ("
            "EXISTS (SELECT 1 FROM texts t WHERE t.classifier_id = examples.classifier_id "
            "AND t.digest = examples.digest) OR "
            "EXISTS (SELECT 1 FROM predictions p WHERE p.classifier_id = examples.classifier_id "
            "AND p.id = examples.public_id AND NOT p.drawn))"
        )
    )
    _allow_undo(connection, tables)


def _trace(connection: sa.Connection, tables: sa.MetaData, classifier_id: str) -> None:
    """Of a classifier that was edited since it was defined."""

    def own(name: str, *columns: str) -> list[sa.Row[Any]]:
        query = sa.select(*tables.tables[name].c[columns]).filter_by(classifier_id=classifier_id)
        return sorted(connection.execute(query), key=lambda row: row[0])

    def change(name: str, rows: list[dict[str, Any]]) -> None:
        if rows:
            connection.execute(tables.tables[name].update().filter_by(id=sa.bindparam("key")), rows)

    versions = own("versions", "number", "edited", "labels", "members")
    revisions = {x.id: x.revision for x in own("examples", "id", "revision")}
    defined = next((x for x in reversed(versions) if not x.edited), None)
    members = [member[0] for member in defined.members] if defined else []
    # A definition's examples had revision 1 until they were relabelled, or 0 in the first release.
    first = 0 if any(revisions.get(key) == 0 for key in members) else 1
    given = {key for key in members if revisions.get(key) == first}
    change("examples", [{"key": key, "source": "person"} for key in revisions.keys() - given])
    described = {x["id"]: x["description"] for x in defined.labels} if defined else {}
    labels = []
    for row in own("labels", "id", "description"):
        key, description = row.id, row.description
        lacking = [x for x in versions if all(label["id"] != key for label in x.labels)]
        known = {member[0] for member in lacking[-1].members} if lacking else set()
        later = (revision for example, revision in revisions.items() if example not in known)
        since = min(later, default=max(revisions.values(), default=0) + 1) if lacking else 0
        untouched = key in described and described[key] == description
        labels.append(
            {"key": key, "since": since, "source": "definition" if untouched else "person"}
        )
    change("labels", labels)


def _allow_undo(connection: sa.Connection, tables: sa.MetaData) -> None:
    """Undo removed a stored text's example and its skip, and each still has that one step."""
    labelled = connection.execute(
        sa.text(
            "SELECT classifier_id, digest, max(revision) FROM examples e WHERE source = 'person' "
            "AND EXISTS (SELECT 1 FROM texts t WHERE t.classifier_id = e.classifier_id "
            "AND t.digest = e.digest) GROUP BY classifier_id, digest"
        )
    )
    steps = [
        (owner, digest, {"revision": revision, "answers": [], "labels": {}})
        for owner, digest, revision in labelled
    ]
    skipped = sa.text("SELECT DISTINCT classifier_id, digest FROM texts WHERE skipped")
    steps += [(owner, digest, {}) for owner, digest in connection.execute(skipped)]
    rows = [
        {"classifier_id": owner, "digest": digest, "before": {"skipped": False} | before}
        for owner, digest, before in steps
    ]
    if rows:
        connection.execute(tables.tables["undo_steps"].insert(), rows)
