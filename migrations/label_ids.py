"""Part of migration 0006: the log and test sets held labels' names, and now hold their ids."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from handful.core.data.examples import respelled

ROWS_AT_ONCE = 2_000
LABEL = "label:"


def upgrade(connection: sa.Connection) -> None:
    tables = sa.MetaData()
    tables.reflect(connection)
    for classifier in connection.execute(sa.select(tables.tables["classifiers"])).all():
        resolver = Resolver(connection, tables, classifier.id)
        resolver.rewrite_test_set(classifier.test_renames or {})
        resolver.rewrite_log()
        resolver.rewrite_tallies()


class Resolver:
    """Finds the id that a name stood for in one classifier, and keeps every id as a label's or a
    former label's."""

    def __init__(self, connection: sa.Connection, tables: sa.MetaData, classifier_id: str) -> None:
        self._connection, self._tables, self._owner = connection, tables.tables, classifier_id
        live = self._own("labels", "id", "name", "merged")
        self._live = {x.name: x.id for x in live}
        self._former: dict[str, int] = {}
        self._known = set(self._live.values())
        self._versions: dict[int, dict[str, int]] = {
            x.number: {label["name"]: label["id"] for label in x.labels}
            for x in self._own("versions", "number", "labels")
        }
        merged_into = {key: x.id for x in live for key in x.merged or ()}
        for number in sorted(self._versions, reverse=True):
            for name, key in self._versions[number].items():
                self._keep_former(key, name, merged_into.get(key))

    def rewrite_test_set(self, renames: dict[str, str]) -> None:
        rows = self._own("test_rows", "number", "labels")
        # A label that was made again under its old name had undone the rename.
        made = self._live.keys() - renames.values()
        today = {old: new for old, new in renames.items() if old not in made}
        names = {today.get(name, name) for row in rows for name in row.labels or ()}
        spelled = respelled(names, self._live)

        def key(given: str) -> int:
            if given in today and given in self._former:  # Merged, which can be undone.
                return self._former[given]
            name = today.get(given, given)
            return self._by_name(spelled.get(name, name), test_only=True)

        changes = [
            {"key": x.number, "labels": list(map(key, x.labels))}
            for x in rows
            if x.labels is not None
        ]
        self._update("test_rows", changes, number="key")

    def rewrite_log(self) -> None:
        table = self._tables["predictions"]
        query = sa.select(*table.c["id", "version", "label", "labels", "truth", "right"])
        query = query.filter_by(classifier_id=self._owner).order_by(table.c.id).limit(ROWS_AT_ONCE)
        last = ""
        while rows := self._connection.execute(query.where(table.c.id > last)).all():
            changes = [
                {
                    "key": x.id,
                    "label_id": self._predicted(x.version, x.label),
                    "labels": x.labels
                    and _packed(self._predicted(x.version, y) for y in json.loads(x.labels)),
                    "truth": x.truth and _packed(self._said(x, y) for y in json.loads(x.truth)),
                }
                for x in rows
            ]
            self._update("predictions", changes, id="key")
            last = rows[-1].id

    def rewrite_tallies(self) -> None:
        changes = []
        for x in self._own("tallies", "hour", "version", "sums"):
            sums = Counter[str]()
            for name, value in x.sums.items():
                key = name.startswith(LABEL) and self._predicted(x.version, name[len(LABEL) :])
                sums[f"{LABEL}{key}" if key else name] += value
            changes.append({"at": x.hour, "number": x.version, "sums": dict(sums)})
        self._update("tallies", changes, hour="at", version="number")

    def _predicted(self, version: int, name: str) -> int:
        """For a version that was pruned, the nearest one that has the name speaks."""
        if name not in self._versions.setdefault(version, {}):
            knowing = [number for number, ids in self._versions.items() if name in ids]
            nearest = min(knowing, key=lambda number: abs(number - version), default=None)
            self._versions[version][name] = (
                self._versions[nearest][name] if nearest else self._by_name(name)
            )
        return self._versions[version][name]

    def _said(self, row: sa.Row[Any], name: str) -> int:
        """Feedback used the names of its day, which is not recorded."""
        if row.right and row.labels is None:
            return self._predicted(row.version, row.label)
        return self._live.get(name) or self._predicted(row.version, name)

    def _by_name(self, name: str, *, test_only: bool = False) -> int:
        if name not in self._live and name not in self._former:
            labels = self._tables["labels"]
            drawing = labels.insert().values(classifier_id=self._owner, name=name)
            key = self._connection.execute(drawing.returning(labels.c.id)).scalar_one()
            self._connection.execute(labels.delete().where(labels.c.id == key))
            self._keep_former(key, name, None, test_only=test_only)
        elif name in self._former and not test_only:
            self._update(
                "former_labels", [{"key": self._former[name], "test_only": False}], id="key"
            )
        return self._live.get(name) or self._former[name]

    def _keep_former(self, key: int, name: str, into: int | None, test_only: bool = False) -> None:
        """If a newer label has its name, it stands for that one."""
        if key in self._known:
            return
        self._known.add(key)
        namesake = self._live.get(name) or self._former.get(name)
        if not namesake:
            self._former[name] = key
        row = {"id": key, "classifier_id": self._owner, "name": None if namesake else name}
        row |= {"merged_into": namesake or into, "test_only": test_only}
        self._connection.execute(self._tables["former_labels"].insert(), row)

    def _own(self, name: str, *columns: str) -> list[sa.Row[Any]]:
        query = sa.select(*self._tables[name].c[columns]).filter_by(classifier_id=self._owner)
        return list(self._connection.execute(query))

    def _update(self, name: str, rows: list[dict[str, Any]], **keys: str) -> None:
        """`keys` say under which name the rows hold each column that identifies them."""
        if rows:
            changing = self._tables[name].update().filter_by(classifier_id=self._owner)
            bound: dict[str, Any] = {column: sa.bindparam(key) for column, key in keys.items()}
            self._connection.execute(changing.filter_by(**bound), rows)


def _packed(ids: Iterable[int]) -> str:
    return "".join(f" {key}" for key in ids) + " "
