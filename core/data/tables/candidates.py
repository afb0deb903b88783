"""What a table's first rows say about its columns."""

import re
from collections.abc import Sequence
from typing import Literal

from handful.core.data.tables.cells import LeftOut, is_error, lookup, tidy
from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.hints import is_bookkeeping, name_key, singular
from handful.core.data.tables.labels import is_ticked
from handful.core.data.tables.table import Table
from handful.core.errors import InputError

Kind = Literal["text", "label"]

# Ordinary words that name a tool's own columns, but only in a file that has the key's column.
TOOL_COLUMNS = {
    "responseid": ("status", "progress", "finished"),
    "_input_hash": ("answer", "options", "meta", "config"),
}


class Candidates:
    def __init__(self, table: Table) -> None:
        self.table = table
        flag = next((x for x in table.columns if name_key(x) == "out_of_scope"), "")
        usable = [
            x for x in table.sample if not isinstance(x, LeftOut) and not is_ticked(x.get(flag))
        ]
        self.rows = usable or table.sample
        """The sample, without the rows that are skipped or out of scope."""
        self._values: dict[str, list[str]] = {}

    def values(self, column: str) -> list[str]:
        """Those that are not blank."""
        if column not in self._values:
            cells = (tidy(lookup(row, column)) for row in self.rows)
            self._values[column] = [x for x in cells if x and not is_error(x)]
        return self._values[column]

    def sparse(self, column: str) -> bool:
        return 2 * len(self.values(column)) <= len(self.rows)

    def nested(self, column: str) -> bool:
        """Whether it holds lists or objects, even as CSV spells them."""
        return all(
            re.match(r"""[\[{](["'\[{]|[\]}]$|[\d., ]+\]$)""", x) for x in self.values(column)
        )

    def meaningful(self, columns: Sequence[str]) -> list[str]:
        keys = set(map(name_key, self.table.columns))
        noise = {name for sign, names in TOOL_COLUMNS.items() if sign in keys for name in names}
        if "answer" in columns and {*self.values("answer")} <= {"accept", "reject", "ignore"}:
            noise.add("answer")
        return [x for x in columns if not is_bookkeeping(x) and name_key(x) not in noise]

    def given(self, option: str, names: Sequence[str]) -> list[str]:
        """The columns that the caller names, one at a time or between commas."""
        keys = set(map(name_key, self.table.columns))
        parts = [
            x for name in names for x in ([name] if name_key(name) in keys else name.split(","))
        ]
        return [self._given(option, part) for part in parts if part]

    def recalled(self, names: Sequence[str], among: Sequence[str]) -> list[str]:
        """Those of these columns that have the remembered names, in the names' order."""
        by_key = {name_key(x): x for x in reversed(among)}
        found = (name if name in among else by_key.get(name_key(name)) for name in names)
        return list(dict.fromkeys(filter(None, found)))

    def only(self, kind: Kind, columns: Sequence[str]) -> str | None:
        if len(columns) > 1:
            raise InputError(
                FileCode.column_ambiguous(file=self.table.name, kind=kind, columns=columns)
            )
        return columns[0] if columns else None

    def pass_over(self, columns: Sequence[str], kind: Kind) -> None:
        self.table.notes.append(FileCode.columns_passed_over(columns=columns, kind=kind))

    def _given(self, option: str, name: str) -> str:
        columns = self.table.columns
        if name in columns:
            return name
        if alike := [column for column in columns if name_key(column) == name_key(name)]:
            return alike[0]
        if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(columns):
            return columns[int(name) - 1]
        raise InputError(
            FileCode.column_unknown(
                field=option, file=self.table.name, column=name, columns=columns
            )
        )


def called(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those with the first name, or failing that with any. `text (3)` is a second `text`."""
    keys = {column: singular(name_key(column.partition(" (")[0])) for column in columns}
    best = [column for column, key in keys.items() if key == names[0]]
    return best or [column for column, key in keys.items() if key in names]
