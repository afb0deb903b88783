"""Read a table's rows as labelled examples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from handful.core.data.examples import Tagged
from handful.core.data.tables import spellings
from handful.core.data.tables.cells import LeftOut, Row, is_error, lookup, numbered, tidy
from handful.core.data.tables.columns import Columns, choose_columns
from handful.core.data.tables.formats import spacy
from handful.core.data.tables.hints import Hints, name_key
from handful.core.data.tables.labels import Labels, is_ticked, read_labels, tick
from handful.core.data.tables.table import NO_HINTS, Table
from handful.core.errors import InputError

MAX_NOTES = 30
SKIPPED_AN_EXAMPLE = 10
NO_TEXT, NO_LABEL = "having no text", "having no label"
NAME_COLUMNS = ("label_text", "label_name")


@dataclass(frozen=True, eq=False)
class Examples:
    items: Sequence[Tagged]
    numbers: Sequence[int]
    """Each item's place in the file."""
    ids: Sequence[str] | None
    """From a column `id`, if every item has one of its own."""
    multi_label: bool
    columns: Columns
    notes: Sequence[str]
    descriptions: Mapping[str, str]


@dataclass(slots=True)
class _Entry:
    number: int
    item: Tagged
    cells: list[Any]
    """Those that hold its labels."""
    id: str
    label_name: str


def read_examples(
    table: Table,
    hints: Hints = NO_HINTS,
    multi_label: bool | None = None,
    limit: int | None = None,
    max_characters: int | None = None,
) -> Examples:
    """Unless told, a table is multi-label when its labels are lists, or a row has several."""
    told = True if multi_label is None and hints.label_separator else multi_label
    columns = choose_columns(table, hints, labelled=True, multi_label=told)
    skipped: dict[str, list[int]] = defaultdict(list, {NO_TEXT: [], NO_LABEL: []})
    notes: list[str] = []
    entries = list(_entries(table, columns, told, skipped, limit, max_characters, notes))
    places = [table.place(x.number) for x in entries]
    if columns.labels.ticked:
        labels = Labels([tuple(x.cells) for x in entries], listed=False)
    else:
        labels = read_labels([x.cells for x in entries], places, told, hints.label_separator, notes)
    chosen = spellings.commonest((label for row in labels.rows for label in row), notes)
    for entry, row, place in zip(entries, labels.rows, places, strict=True):
        entry.item = replace(entry.item, labels=tuple(sorted({chosen[x] for x in row})))
        if "\0" in "".join((entry.item.text, entry.item.text_pair or "", *row)):
            raise InputError(f"{place} holds a NUL character. Remove it, or set encoding.")
        if told is False and (count := len(entry.item.labels)) > 1:
            raise InputError(f"{place} has {count} labels. Keep one, or set multi_label.")
    several = any(x.item.labels[1:] for x in entries)
    # Prodigy's list of accepted options is there whether or not it may hold several.
    listed = labels.listed and list(columns.labels.names) != ["accept"]
    multi_label = (several or listed) if told is None else told
    bare = [x.number for x in entries if not (x.item.labels or x.item.out_of_scope)]
    if not multi_label:
        skipped[NO_LABEL] = sorted(skipped[NO_LABEL] + bare)
        entries = [x for x in entries if x.item.labels or x.item.out_of_scope]
    elif told is None:
        notes += _multi_label_notes(table.unit, several, bare)
    if multi_label and not several:
        entries = _gathered(entries, notes)
    skips = [f"Skipped for {why}: {numbered(table.unit, x)}." for why, x in skipped.items() if x]
    if not entries:
        raise InputError(f"{table.name} has no row with both a text and a label. {' '.join(skips)}")
    _check_count(table, len(entries), limit)
    notes += spellings.joined(set(chosen.values()), multi_label)
    descriptions = _descriptions(entries, notes)
    ids = [x.id for x in entries]
    usable = all(0 < len(x) <= 200 and "\0" not in x and x.strip(".") for x in ids)
    return Examples(
        [x.item for x in entries],
        [x.number for x in entries],
        ids if usable and len(set(ids)) == len(ids) else None,
        multi_label,
        columns,
        # The guesses about the whole file must not be crowded out by notes on single labels.
        [*[*skips, *notes][: MAX_NOTES - 10], *table.notes][:MAX_NOTES],
        descriptions,
    )


def _entries(
    table: Table,
    columns: Columns,
    multi_label: bool | None,
    skipped: dict[str, list[int]],
    limit: int | None,
    longest: int | None,
    notes: list[str],
) -> Iterator[_Entry]:
    judged = "answer" not in (*columns.text, *columns.labels.names)
    names = next((x for x in table.columns if name_key(x) in NAME_COLUMNS), None)
    ids = next((x for x in table.columns if name_key(x) == "id"), None)
    cut, with_labels = [], 0
    for count, (number, row) in enumerate(table.rows, start=1):
        place = table.place(number)
        if limit and count - with_labels > (SKIPPED_AN_EXAMPLE + 1) * limit:
            raise InputError(f"{table.name}: too many rows lack a text or a label. Remove them.")
        reason = (
            row.reason if isinstance(row, LeftOut) else spacy.objection(row) if judged else None
        )
        text, outside = columns.input(row, place), _is_outside(row)
        cells = (
            [] if outside or reason or not text.text else _label_cells(table, columns, row, place)
        )
        if not reason and (
            any(map(is_error, cells))
            or any(is_error(lookup(row, x)) for x in columns.text if not text.text)
        ):
            reason = "holding a spreadsheet's error, such as #N/A"
        if reason or not text.text or not (cells or outside or multi_label is not False):
            skipped[reason or (NO_LABEL if text.text else NO_TEXT)].append(number)
            continue
        with_labels += any(tidy(x) != "[]" for x in cells) or outside or bool(multi_label)
        _check_count(table, with_labels, limit)
        if longest and max(len(text.text), len(text.text_pair or "")) > longest:
            cut.append(number)
        item = Tagged(text.text[:longest], (), text.text_pair and text.text_pair[:longest], outside)
        yield _Entry(
            number, item, cells, *(tidy(lookup(row, x)) if x else "" for x in (ids, names))
        )
    if cut and longest:
        notes.append(cut_note(table.unit, cut, longest))


def cut_note(unit: str, numbers: Sequence[int], longest: int) -> str:
    return f"The text of {numbered(unit, numbers)} was cut to the limit of {longest:,} characters."


def _check_count(table: Table, count: int, limit: int | None) -> None:
    if limit is not None and count > limit:
        raise InputError(
            f"{table.name}: more than {limit:,} examples. Keep a sample of each label."
        )


def _is_outside(row: Row) -> bool:
    return any(name_key(key) == "out_of_scope" and is_ticked(x) for key, x in row.items())


def _label_cells(table: Table, columns: Columns, row: Row, place: str) -> list[Any]:
    """Those that are not blank. For a tick, the label that it stands for."""
    labels = columns.labels
    cells = [lookup(row, column) for column in labels.names]
    if labels.open_ended:
        cells += islice(row.values(), len(table.columns), None)
    if not labels.ticked or any(map(is_error, cells)):
        return [cell for cell in cells if tidy(cell)]
    ticks = [tick(tidy(cell), column) for cell, column in zip(cells, labels.names, strict=True)]
    if None in ticks:
        odd = ticks.index(None)
        raise InputError(
            f"{place}: {tidy(cells[odd])[:40]!r} under {labels.names[odd][:40]!r} is not a "
            "tick such as 1, 0 or x. Mend it, or name the labels' columns with label_column."
        )
    return [label for label, ticked in zip(labels.ticked, ticks, strict=True) if ticked]


def _multi_label_notes(unit: str, several: bool, bare: Sequence[int]) -> Iterator[str]:
    if not several:
        yield (
            "The labels are lists, so the file was read as multi-label, though every "
            f"{'labelled row' if bare else 'row'} has one label. If a text can have only one, "
            "set multi_label=false."
        )
    if bare:
        yield (
            f"As the file is multi-label, {numbered(unit, bare)} "
            f"{'count' if bare[1:] else 'counts'} as having no label, and so against every label. "
            "Remove what is not yet annotated."
        )


def _gathered(entries: Sequence[_Entry], notes: list[str]) -> list[_Entry]:
    """A text that comes once for each of its labels would otherwise contradict itself."""
    first: dict[object, _Entry] = {}
    kept = []
    for entry in entries:
        earlier = first.setdefault(entry.item.input, entry) if entry.item.labels else entry
        if set(entry.item.labels) <= set(earlier.item.labels):
            kept.append(entry)
            continue
        labels = tuple(sorted({*earlier.item.labels, *entry.item.labels}))
        earlier.item = replace(earlier.item, labels=labels)
    if len(kept) < len(entries):
        notes.append("A text that comes in several rows was read once, with all their labels.")
    return kept


def _descriptions(entries: Sequence[_Entry], notes: list[str]) -> dict[str, str]:
    """Hugging Face's data sets number their labels, and name them in a column beside."""
    pairs = {
        (x.item.labels[0], x.label_name)
        for x in entries
        if len(x.item.labels) == 1 and x.label_name
    }
    names = dict(sorted(pairs))
    if not names or not all(label.lstrip("-").isdecimal() for label in names):
        return {}
    if len(names) < len(pairs):
        notes.append("A label has several names beside it. To use the names, set label_column.")
        return {}
    notes.append(
        "The numbers were kept as the labels, and the names beside them (label_text or label_name) "
        "became their descriptions. To have the names as labels, set label_column."
    )
    return names
