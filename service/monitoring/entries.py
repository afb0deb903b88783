"""An entry of the prediction log, and its id."""

import os
from datetime import UTC, datetime
from typing import NamedTuple

ID_PATTERN = r"^[0-9a-f]{28}$"
TIME_DIGITS = 12
"""An id is the time in milliseconds and then random digits, so ids sort as the log does."""


def new_ids(count: int, moment: datetime) -> list[str]:
    start, noise = first_id(moment), os.urandom(8 * count).hex()
    return [start + noise[16 * row : 16 * (row + 1)] for row in range(count)]


def first_id(moment: datetime) -> str:
    """It sorts before every id from this moment on."""
    return f"{max(0, int(1000 * moment.timestamp())):0{TIME_DIGITS}x}"


def time_of(prediction: str) -> datetime:
    # A caller's id may name a year that datetime lacks.
    return datetime.fromtimestamp(min(int(prediction[:TIME_DIGITS], 16) / 1000, 2**37), UTC)


class Entry(NamedTuple):
    """A prediction on its way to the log, as its row will be."""

    classifier_id: str
    id: str
    version: int
    label_id: int
    labels: str | None
    confidence: float
    doubt: float
    abstain: str | None
    sketch: bytes
    input_id: str | None
    text: str | None
    text_pair: str | None
    drawn: bool = False
    right: None = None
