"""Checks against the limits that an operator can set. Each names the field and the remedy."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from handful.core.errors import InputError
from handful.service.platform.codes import ErrorCode
from handful.service.platform.settings import Settings


class HasText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def text_pair(self) -> str | None: ...


def check_count(field: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise InputError(
            ErrorCode.too_many_items(field=field, count=count, limit=limit, remedy=remedy)
        )


def check_characters(field: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        raise InputError(ErrorCode.too_many_characters(field=field, count=len(text), limit=limit))


def check_label(field: str, label: str | None, settings: Settings) -> None:
    if label and (count := len(label)) > (limit := settings.max_label_characters):
        raise InputError(
            ErrorCode.label_too_long(field=field, label=label, count=count, limit=limit)
        )


def check_texts(field: str, items: Sequence[HasText], settings: Settings) -> None:
    for row, item in enumerate(items):
        check_characters(f"{field}[{row}].text", item.text, settings.max_text_characters)
        check_characters(f"{field}[{row}].text_pair", item.text_pair, settings.max_text_characters)


def check_ids(kind: str, ids: Iterable[str | None]) -> None:
    rows: dict[str, int] = {}
    for row, key in enumerate(ids):
        if key is not None and rows.setdefault(key, row) != row:
            raise InputError(
                ErrorCode.id_repeated(field=f"{kind}s[{row}].id", kind=kind, first=rows[key])
            )


def check_text_total(count: int, settings: Settings) -> None:
    if count > settings.max_texts:
        raise InputError(ErrorCode.too_many_texts(field="texts", limit=settings.max_texts))
