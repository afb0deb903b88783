"""Read texts, labels and examples from lists, frames, arrays and data sets. Rows count from 0."""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from datetime import date
from typing import TYPE_CHECKING, Any

from .errors import ClientError, InvalidError
from .tables import (
    FIELDS,
    Columns,
    columns_of,
    fields_of,
    listed,
    rows_of,
    with_roles,
)
from .values import is_several, label_name, native, plain

if TYPE_CHECKING:
    import pandas

__all__ = [
    "as_frame",
    "label_name",
    "read_examples",
    "read_inputs",
    "read_labels",
    "read_texts",
    "read_verdicts",
    "records",
]

Row = dict[str, Any]
INPUT_FIELDS = ("text", "text_pair", "id", "fields")


def records(given: Any, fields: Collection[str], field: str = "rows") -> list[Row]:
    """The rows of a frame, or some mappings, with the columns of these names as their `fields`."""
    if isinstance(given, Mapping) and not any(is_several(native(x)) for x in given.values()):
        given = [given]
    if (columns := columns_of(given, field)) is None:
        rows = [dict(x) if isinstance(x, Mapping) else {"text": x} for x in rows_of(given, field)]
        columns = {}
    elif not columns.keys() & {*fields, "fields"}:
        raise InvalidError(f"{field}: no column is named {listed(fields)}, only {listed(columns)}.")
    else:
        rows = _rows(columns, columns)
    found = []
    for row in rows:
        # A frame may well have further columns. In a mapping, another name is likelier a slip.
        names = [x for x in row if x in fields or not (columns or x in FIELDS)]
        values = {name: row.pop(name) for name in names if "fields" not in row}
        found.append(
            {x: y for x, y in row.items() if x in FIELDS} | ({"fields": values} if values else {})
        )
    return found


def read_inputs(given: Any, field: str = "inputs") -> list[Row]:
    """Each has `text`, and perhaps `text_pair` and `id`. A table's other columns are left out."""
    rows = _unlabelled(given, field, keep_others=False)
    for number, row in enumerate(rows):
        if unknown := [name for name in row if name not in (*FIELDS, "columns", "drawn")]:
            raise InvalidError(
                f"{field}, row {number}: it has {listed(unknown)}. Keep text, text_pair and id."
            )
    return [{name: row[name] for name in INPUT_FIELDS if name in row} for row in rows]


def read_texts(given: Any, field: str = "texts") -> list[Row]:
    """As `read_inputs`, but a table's other columns are kept, under `columns`."""
    rows = _unlabelled(given, field, keep_others=True)
    for row in rows:
        if isinstance(row.get("columns"), Mapping):
            row["columns"] = {name: _cell(x) for name, x in row["columns"].items()}
    return rows


def read_labels(given: Any, field: str = "labels") -> list[Any]:
    """For each row a plain scalar, or a list of them."""
    if (columns := columns_of(given, field)) is None:
        cells = rows_of(given, field)
        if _width(given) == 1:
            cells = [native(row)[0] for row in cells]
    elif len(columns) == 1:
        [cells] = columns.values()
    else:
        raise InvalidError(f"{field}: choose one of the columns {listed(columns)}.")
    labels = [_label(x, f"{field}, row {number}") for number, x in enumerate(cells)]
    _refuse_ticks(labels, field)
    return labels


def read_examples(given: Any, field: str = "examples") -> list[Row]:
    """The API's example objects."""
    if (columns := columns_of(given, field)) is not None:
        rows = _rows(with_roles(columns, field, "text", "label"), FIELDS)
    elif (width := _width(given)) not in (None, 2):
        raise InvalidError(
            f"{field}: the array has {width} columns. Give two, the text and the label, "
            "or a frame that names them."
        )
    else:
        rows = rows_of(given, field)
    examples = [_example(row, f"{field}, row {number}") for number, row in enumerate(rows)]
    _refuse_ticks([x.get("labels") for x in examples], field)
    return [_named(x) for x in examples]


def read_verdicts(given: Any, field: str, *names: str) -> list[Row]:
    """Rows that label something stored. Of a table, only the columns in `names` are read."""
    columns = columns_of(given, field)
    rows = rows_of(given, field) if columns is None else _rows(columns, names)
    return [_named(_labelled(_present(dict(x)), f"{field}, row {n}")) for n, x in enumerate(rows)]


def _named(row: Row) -> Row:
    """With its labels as the API's strings."""
    if "labels" in row:
        return row | {"labels": list(map(label_name, row["labels"]))}
    return row | {"label": label_name(row["label"])} if "label" in row else row


def as_frame(rows: Sequence[Mapping[str, Any]], like: object = None) -> "pandas.DataFrame":
    """Predictions, with a column `score_<label>` for each label, and the index of `like`."""
    try:
        import pandas
    except ImportError as error:
        raise ClientError("A frame needs pandas. Install it: pip install pandas") from error
    always = ("label", "confidence", "in_scope", "abstain", "truncated")
    filled = dict.fromkeys(name for row in rows for name, x in row.items() if x is not None)
    columns = {x: [row.get(x) for row in rows] for x in (*always, *filled) if x != "scores"}
    scores = [row.get("scores") or {} for row in rows]
    for label in sorted({label for row in scores for label in row}, key=str):
        columns[f"score_{label}"] = [row.get(label) for row in scores]
    index = getattr(like, "index", None)
    fits = isinstance(index, pandas.Index) and len(index) == len(rows) and not fields_of(like)
    return pandas.DataFrame(columns, index=index if fits else None)


def _unlabelled(given: Any, field: str, keep_others: bool) -> list[Row]:
    single = fields_of(given)
    one_text = single is not None and "text" in single and not is_several(native(single["text"]))
    if one_text or (single is not None and isinstance(single.get("fields"), Mapping)):
        rows: list[Any] = [single]
    elif (columns := columns_of(given, field)) is not None:
        columns = with_roles(columns, field, "text")
        rows = _rows(columns, INPUT_FIELDS)
        if keep_others and (others := [name for name in columns if name not in INPUT_FIELDS]):
            rows = [x | {"columns": y} for x, y in zip(rows, _rows(columns, others), strict=True)]
    else:
        rows = [given] if isinstance(given := native(given), str) else rows_of(given, field)
    return [_input(row, f"{field}, row {number}") for number, row in enumerate(rows)]


def _width(array: Any) -> int | None:
    return array.shape[1] if getattr(array, "ndim", None) == 2 else None


def _rows(columns: Columns, names: Collection[str]) -> list[Row]:
    kept = [name for name in columns if name in names]
    count = max(map(len, columns.values()), default=0)
    return [{name: columns[name][number] for name in kept} for number in range(count)]


def _input(row: Any, place: str) -> Row:
    if (fields := fields_of(row)) is None:
        cells = list(row) if is_several(row := native(row)) else [row]
        if len(cells) not in (1, 2):
            raise InvalidError(f"{place}: it has {len(cells)} values. Give a text, or a pair.")
        fields = dict(zip(INPUT_FIELDS, cells, strict=False))
    return _with_text(fields, place)


def _example(row: Any, place: str) -> Row:
    fields = fields_of(row)
    # A named tuple may call its label something else.
    if fields is None or (isinstance(row, tuple) and not fields.keys() & {"label", "labels"}):
        cells = list(row) if is_several(row := native(row)) else [row]
        if len(cells) < 2:
            raise InvalidError(f"{place}: give a text and its label, as in zip(texts, labels).")
        fields = {"text": cells[0], "label": cells[1]}
    fields = _with_text(fields, place)
    # A listed example has one, but whoever sends it is its source now, unless a model gave it.
    if fields.pop("source", None) == "teacher":
        fields["source"] = "teacher"
    for name in ("author", "labelled_at"):
        fields.pop(name, None)
    if not fields.keys() & {"label", "labels"} and not fields.get("out_of_scope"):
        raise _missing(place, "label")
    return _labelled(fields, place)


def _labelled(fields: Row, place: str) -> Row:
    """Whichever name it came under, one label is `label` and a list is `labels`."""
    if len(given := fields.keys() & {"label", "labels"}) > 1:
        raise InvalidError(f"{place}: it has both label and labels. Give only one of them.")
    if not given:
        return fields
    label = _label(fields.pop(given.pop()), place)
    return fields | {"labels" if isinstance(label, list) else "label": label}


def _label(cell: Any, place: str, nested: bool = False) -> Any:
    if is_several(cell := native(cell)) and not nested:
        labels = [_label(x, place, nested=True) for x in cell]
        return sorted(labels, key=str) if isinstance(cell, Set) else labels
    if cell is None:
        raise _missing(place, "label")
    if isinstance(cell, bytes):
        return _decoded(cell, place)
    if not isinstance(cell, str | int | float) or cell in (math.inf, -math.inf):
        raise InvalidError(f"{place}: {cell!r:.60} cannot be a label. Give a string or a number.")
    return cell


def _with_text(fields: Row, place: str) -> Row:
    if isinstance(values := fields.get("fields"), Mapping):
        own = {
            str(name): x if isinstance(x, list | dict) else _cell(x) for name, x in values.items()
        }
        return _present(fields | {"text": None}) | {"fields": own}
    if "text" not in fields:
        raise InvalidError(f"{place}: it has no `text`, only {listed(fields)}. Rename one.")
    if "text" not in (fields := _present(fields)):
        raise _missing(place, "text")
    for name in ("text", "text_pair"):
        if isinstance(text := fields.get(name, ""), bytes):
            fields[name] = _decoded(text, place)
        elif not isinstance(text, str):
            raise InvalidError(
                f"{place}: the {name} is {text!r:.60}, not a string. Check that this is the "
                "right column, and convert it with astype(str) if so."
            )
    return fields


def _present(fields: Row) -> Row:
    return {name: value for name, x in fields.items() if (value := native(x)) is not None}


def _decoded(text: bytes, place: str) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise InvalidError(f"{place}: these bytes are not UTF-8. Decode them first.") from error


def _cell(given: Any) -> Any:
    value = native(given)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return plain(value) if isinstance(value, str | int | date | None) else str(value)


def _missing(place: str, what: str) -> InvalidError:
    return InvalidError(
        f"{place}: the {what} is missing. Fill it in, or leave the row out, as dropna() does."
    )


def _refuse_ticks(labels: Sequence[Any], field: str) -> None:
    """Rows of an indicator matrix would be learnt as the labels 0 and 1."""
    widths = {len(row) if isinstance(row, list) else 0 for row in labels}
    if len(widths) != 1 or (width := widths.pop()) < 2 or (width, len(labels)) == (2, 1):
        return
    if all(x in (0, 1) for row in labels for x in row):
        raise InvalidError(
            f"{field}: the labels are rows of 0 and 1, which name none. Give each row a list of "
            "its labels' names, as MultiLabelBinarizer.inverse_transform does."
        )
