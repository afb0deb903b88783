"""Decide which of a table's columns hold the text and the label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from handful.core.data.tables.candidates import Candidates, called
from handful.core.data.tables.cells import (
    SAMPLE,
    Row,
    is_error,
    is_figure,
    listed,
    lookup,
    spell,
    tidy,
)
from handful.core.data.tables.hints import (
    LABEL_NAMES,
    LEAD_NAMES,
    NO_PAIR,
    PAIR_NAMES,
    TEXT_NAMES,
    Hints,
    name_key,
    singular,
)
from handful.core.data.tables.label_columns import LabelColumns, given_labels, guess_labels
from handful.core.data.tables.table import Table
from handful.core.data.tokens import Text
from handful.core.errors import InputError

PROSE_WORDS, PROSE_CHARACTERS = 3, 8


@dataclass(frozen=True)
class Columns:
    text: Sequence[str]
    pair: str | None
    labels: LabelColumns = field(default_factory=LabelColumns)

    def input(self, row: Row, place: str) -> Text:
        text = "\n".join(filter(None, (cell(row, column, place) for column in self.text)))
        return Text(text, cell(row, self.pair, place) or None if self.pair else None)


def cell(row: Row, column: str, place: str) -> str:
    value = lookup(row, column)
    if isinstance(value, list | dict):
        raise InputError(
            f"{place}: {column[:40]} must be one text or number, not a list or object."
        )
    if is_error(value):
        return ""
    return (tidy(value) and spell(value).strip()).replace("\r\n", "\n").replace("\r", "\n")


def choose_columns(
    table: Table, hints: Hints, *, labelled: bool, multi_label: bool | None = None
) -> Columns:
    """Anything that was guessed goes into the table's notes."""
    if not table.sample:
        raise InputError(f"{table.name} has no rows.")
    among = Candidates(table)
    text = among.given("text_column", hints.text_column)
    unpaired = hints.pair_column == NO_PAIR and NO_PAIR not in table.columns
    asked = [] if unpaired else among.given("pair_column", [hints.pair_column or ""])
    pair = next(iter(asked), None)
    labels = given_labels(among, hints.label_columns)
    free = [x for x in table.columns if x not in (*text, pair, *labels.names)]
    if not (pair or unpaired):
        pair = _guess_pair(table, free)
    free = [x for x in free if x != pair]
    if not text:
        reserved = (
            [*table.annotated, *called(free, LABEL_NAMES)] if labelled and not labels.names else []
        )
        text = _guess_text(among, [x for x in free if x not in reserved], reserved)
    if labelled and not labels.names:
        labels = guess_labels(among, [x for x in free if x not in text], text, multi_label)
    guessed = not hints.text_column and [name_key(x) for x in text] != ["text"]
    usual = [singular(name_key(x)) for x in labels.names] in ([], ["label"])
    if guessed or not (usual or hints.label_columns):
        shown = [x for x in labels.names if among.values(x)] or labels.names
        source = f", and labels from {listed(shown)}" if shown else ""
        options = "text_column and label_column" if shown else "text_column"
        table.notes.append(f"Texts were read from {listed(text)}{source}. Choose with {options}.")
    return Columns(text, pair, labels)


def _guess_pair(table: Table, free: Sequence[str]) -> str | None:
    # Without a premise, a hypothesis may be the text or the label.
    entails = called(table.columns, ["premise"])
    named = called(free, [x for x in PAIR_NAMES if entails or x != "hypothesis"])
    return next(iter(named), "text_pair" if "text_pair" in table.optional else None)


def _guess_text(among: Candidates, free: Sequence[str], reserved: Sequence[str]) -> list[str]:
    table = among.table
    empty = [x for x in called(free, TEXT_NAMES) if not among.values(x)]
    free = [x for x in among.meaningful(free) if among.values(x)]
    named = called([x for x in free if name_key(x) == "text" or not among.nested(x)], TEXT_NAMES)
    if "issue_key" in map(name_key, table.columns):  # Jira's comments come after the issue.
        named = [x for x in named if name_key(x) == "description"]
    lead = called(free, LEAD_NAMES)[:1]
    prose = [x for x in free if not among.sparse(x) and _is_prose(among, x)]
    full = [x for x in named if not among.sparse(x)]
    if not full and named and prose and not lead:
        among.pass_over(named, "text_column")
    elif body := among.only("text_column", full or named):
        return [body] if name_key(body) == "text" else [*lead, body]
    if empty and not named and (name_key(empty[0]) == "text" or not (prose or lead)):
        where = f" in its first {SAMPLE} {table.unit}s" if len(table.sample) == SAMPLE else ""
        raise InputError(
            f"{table.name}: the column {empty[0][:40]!r} is empty{where}. "
            "Fill it, or set text_column."
        )
    if lead and (empty or "issue_key" in map(name_key, table.columns)):
        return lead
    return [
        _longest(
            among,
            prose or free or [x for x in table.columns if x not in reserved and among.values(x)],
        )
    ]


def _is_prose(among: Candidates, column: str) -> bool:
    values = among.values(column)
    if among.nested(column) or all(map(is_figure, values)) or len(set(values)) <= len(values) / 2:
        return False
    unspaced = fmean(sum(x >= "\u0e00" for x in value[:100]) for value in values)
    return fmean(len(x.split()) for x in values) >= PROSE_WORDS or unspaced >= PROSE_CHARACTERS


def _longest(among: Candidates, columns: Sequence[str]) -> str:
    table = among.table
    if not columns:
        raise InputError(f"{table.name} has no texts; its columns are {listed(table.columns)}.")
    worded = [
        x for x in columns if not among.nested(x) and not all(map(is_figure, among.values(x)))
    ]
    if not worded and table.columns[1:]:
        raise InputError(
            f"{table.name} has no texts, only numbers, dates or lists in {listed(columns)}. "
            "Add a column of texts, or set text_column."
        )
    columns = worded or columns
    words = {x: sum(len(value.split()) for value in among.values(x)) for x in columns}
    if max(words.values()) < 2 * len(table.sample):  # Single words, or a script without spaces.
        words = {x: sum(map(len, among.values(x))) for x in columns}
    close = [x for x in columns if 1.5 * words[x] > max(words.values())]
    # Of two columns alike in length, the one that repeats itself holds the labels.
    distinct = [x for x in close if len(set(among.values(x))) > 0.8 * len(table.sample)]
    return among.only("text_column", distinct or close) or columns[0]
