"""A file to label, kept in the database in parts so that any worker can take it up anywhere."""

import json
import zlib
from collections.abc import Iterator
from typing import IO, Any

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from handful.core.classifier.shares import Shares
from handful.core.data.tables.results.survey import Room
from handful.service.storage.tables import FilePart, WorkbookBlock

ROWS, CHARACTERS = 256, 2**18
"""A part ends at either."""
BLOCK = 2**18


class KeptWorkbook(BaseModel):
    """An uploaded xlsx file that is stored as it came, beside its rows."""

    room: Room
    header_row: int | None
    blocks: int


class Layout(BaseModel):
    """A batch job's `details`. The defaults stand for the jobs of release 0.1."""

    columns: list[str]
    delimiter: str
    multi_label: bool
    min_confidence: float | None
    min_in_scope: float
    warnings: list[str]
    shares: Shares | None = None
    scored: list[str] = []
    """The labels that get a column of scores."""
    empty_on_abstain: bool = False
    blank_rows: int = 0
    guarded_cells: int | None = None
    """Those of the file, and of the labels given so far."""
    workbook: KeptWorkbook | None = None


def pack(items: list[Any]) -> bytes:
    """A part's rows are [text, text_pair, cells, number], and its answers
    [label, confidence, abstain, *scores].

    A gap in the numbers stands for blank rows. Release 0.1 stored those, and no numbers.
    """
    return zlib.compress(json.dumps(items).encode(), 1)


def unpack(content: bytes) -> list[Any]:
    items: list[Any] = json.loads(zlib.decompress(content))
    return items


def blocks_of(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    file.seek(0)
    for number, content in enumerate(iter(lambda: file.read(BLOCK), b"")):
        yield {"number": number, "content": content}


def erase(session: Session, job_id: str) -> None:
    for table in (FilePart, WorkbookBlock):
        session.execute(delete(table).filter_by(job_id=job_id))
