"""Turn the values of NumPy, pandas and their like into Python's own, without importing them."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from .errors import InvalidError


def native(value: Any) -> Any:
    """An array or a column becomes a list, and whatever marks a missing value becomes None."""
    if type(value) is str:
        return value
    if str(getattr(value, "dtype", "")).startswith("datetime64") and hasattr(value, "tobytes"):
        value = value.astype("datetime64[us]")  # Nanoseconds would come out as integers.
    for method in ("tolist", "to_list", "to_pylist", "as_py"):
        if hasattr(value, method):
            value = getattr(value, method)()
            break
    if isinstance(value, Enum):
        return value.value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return None if isinstance(value, float | Decimal) and math.isnan(value) else value


def is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def label_name(label: Any) -> str:
    """As the server spells it: 2 and 2.0 are both "2", and True is "true"."""
    label = native(label)
    if isinstance(label, str):
        return label
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    if isinstance(label, int | float) and abs(label) != math.inf:
        return json.dumps(label)
    fault = "is missing" if label is None else f"cannot be {label!r:.60}"
    raise InvalidError(f"A label or an id {fault}. Give a string, a number or a boolean.")


def plain(given: Any, field: str = "") -> Any:
    """What JSON can hold. None is kept, since it resets an option, and so NaN is refused."""
    if given is None or type(given) is str:
        return given
    if hasattr(type(given), "columns") or hasattr(type(given), "column_names"):
        raise InvalidError(f"{field}: this is a whole table. Choose one of its columns.")
    value = native(given)
    if value is None or (isinstance(value, float) and math.isinf(value)):
        raise InvalidError(f"{field}: {given} is not a value. Give one, or leave it out.")
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        named = {label_name(key): x for key, x in value.items()}
        return {key: plain(x, f"{field}.{key}" if field else key) for key, x in named.items()}
    if is_several(value):
        return [plain(x, field) for x in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, UUID):
        return str(value)
    raise InvalidError(f"{field}: a {type(value).__name__} cannot be sent. Give a string.")
