"""scikit-learn's `y`, from whatever form it comes in and back to that form."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from handful.client.frames import label_name, read_labels
from handful.core.data.tables import lists
from handful.core.saved.manifest import Targets
from handful.local.encoding import Labels
from handful.local.errors import DataError

Array = NDArray[Any]


@dataclass(frozen=True)
class Labelled:
    rows: list[list[Any]]
    """Each text's labels."""
    multi_label: bool
    targets: Targets
    codes: Mapping[str, int] | None = None
    """Each label's number, by name and in order, where scikit-learn has encoded `y`."""


def read_targets(
    y: Any, declared: Sequence[Any], multi_label: bool | None, encoded: Labels | None = None
) -> Labelled:
    """`declared` are labels that need no example, or the names of an indicator's columns."""
    if (matrix := _indicator(y)) is not None:
        labelled = _from_indicator(matrix, getattr(y, "columns", encoded), declared)
    elif encoded:
        labelled = _from_codes(y, encoded, declared, bool(multi_label))
    else:
        labelled = _from_labels(y, declared, bool(multi_label))
    if labelled.multi_label and multi_label is False:
        raise DataError("y gives texts several labels, but multi_label is False. Leave it out.")
    return labelled


def classes_of(targets: Targets, multi_label: bool) -> Array:
    dtype = np.dtype(targets.dtype)
    if multi_label and len(targets.classes) == 2:
        # Scorers take two classes for a binary task, and keep one column of the probabilities.
        # scikit-learn counts classes from this cache of its own where there is one, so the array
        # can stay the two labels while it counts as more.
        dtype = np.dtype(dtype, metadata={"unique": np.arange(3)})
    return np.array(targets.classes, dtype)


def names_of(targets: Targets) -> list[str]:
    return [label_name(label) for label in targets.classes]


def as_given(chosen: NDArray[np.bool_], targets: Targets) -> Array:
    """Several labels a text, [texts, classes], as an indicator matrix or as lists."""
    if targets.indicator:
        return chosen.astype(targets.indicator)
    rows = np.empty(len(chosen), object)
    for number, row in enumerate(chosen):
        rows[number] = [targets.classes[column] for column in np.flatnonzero(row)]
    return rows


def _indicator(y: Any) -> Array | None:
    """As in scikit-learn, rows of 0 and 1 that are all equally long are no lists of labels."""
    try:
        matrix = np.asarray(y.toarray() if sparse.issparse(y) else y)
        if matrix.dtype == object and matrix.ndim:  # Lists in cells, or pandas' nullable types.
            matrix = np.array(matrix.tolist())
    except ValueError:
        return None
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    if matrix.dtype.kind in "biuf" and np.isin(matrix, (0, 1)).all():
        return matrix
    numeric = matrix.dtype.kind in "biuf" and len(getattr(y, "shape", ())) == 2
    if numeric or hasattr(y, "columns"):
        raise DataError(
            "y has several columns, so it must be an indicator matrix of only 0 and 1. "
            "Otherwise give one column, with a label or a list of labels in each row."
        )
    return None


def _from_indicator(matrix: Array, columns: Any, declared: Sequence[Any]) -> Labelled:
    width = matrix.shape[1]
    unnamed = columns is None or list(columns) == list(range(width))
    classes = (list(declared) or list(range(width))) if unnamed else read_labels(list(columns), "y")
    if len({label_name(x) for x in classes}) != width or {*declared} - {*classes}:
        raise DataError(f"y has {width} columns. Give each its own name, in `labels` or in y.")
    rows = [[classes[column] for column in np.flatnonzero(row)] for row in matrix]
    targets = Targets(classes=classes, dtype=_dtype(classes), indicator=matrix.dtype.name)
    return Labelled(rows, True, targets)


def _from_labels(y: Any, declared: Sequence[Any], multi_label: bool) -> Labelled:
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
            DataConversionWarning,
            stacklevel=4,
        )
    cells = read_labels(np.asarray(y) if _only_an_array(y) else y, "y")
    cells = [_unspelt(cell) for cell in cells]
    rows = [cell if isinstance(cell, list) else [cell] for cell in cells]
    found = {label for row in (*rows, declared) for label in row}
    if len({isinstance(label, str) for label in found}) > 1:
        raise DataError("y and labels mix strings and numbers. Convert them all to one type.")
    if any(isinstance(label, float) and not label.is_integer() for label in found):
        raise DataError(
            "Unknown label type: continuous. y holds fractions, as for a regression. "
            "Put them into classes, or convert them to strings."
        )
    given = getattr(y, "dtype", None)
    kept = isinstance(given, np.dtype) and given.kind in "biuf" and not declared
    classes = sorted(found)
    targets = Targets(classes=classes, dtype=str(given) if kept else _dtype(classes))
    return Labelled(rows, multi_label or any(isinstance(cell, list) for cell in cells), targets)


def _unspelt(cell: Any) -> Any:
    """A frame that has been through a CSV file has its lists as strings."""
    found = lists.parse(cell.strip()) if isinstance(cell, str) and "[" in cell else None
    return read_labels([found], "y")[0] if isinstance(found, list) else cell


def _from_codes(y: Any, encoded: Labels, declared: Sequence[Any], multi_label: bool) -> Labelled:
    labelled = _from_labels([encoded[code] for code in np.ravel(y)], declared, multi_label)
    # A fold may lack a label, and a declared label that y never had has no number.
    known = {*labelled.targets.classes}
    return replace(labelled, codes={label_name(x): i for i, x in enumerate(encoded) if x in known})


def _only_an_array(y: Any) -> bool:
    return hasattr(y, "__array__") and not hasattr(y, "__iter__")


def _dtype(classes: Sequence[Any]) -> str:
    return "object" if any(isinstance(x, str) for x in classes) else np.array(classes).dtype.name
