"""Erase the files that hold a person, whole, and the passages that were copied from their texts."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import TextIOWrapper
from tempfile import TemporaryFile
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import select

from handful.core.data.examples import spelling_key
from handful.service.classifiers import ClassifierRow, Eraser, Finding, Home, Search, StoredText
from handful.service.files.jobs import announce_end
from handful.service.files.passages import passage_id, passage_prefix, source_of
from handful.service.jobs import OF_STORED_TEXTS, FilePart, Job, WorkbookBlock
from handful.service.texts import TODAYS_NAMES, find_stored
from handful.service.uploads import unpack

NAMING = ("columns", "heading", "warnings", "scored", "quoted", TODAYS_NAMES)
"""The parts of a batch's details that came from its file or its classifiers' labels."""
PARTS_A_READ = 8
# A piece of a workbook's XML overlaps the last, by more than a phrase with its markup.
PIECE, OVERLAP = 2**20, 2**16
# A cell that changes its font midway is stored as several runs.
BETWEEN_RUNS = re.compile(r"</(?:\w+:)?t></(?:\w+:)?r><(?:\w+:)?r>.{0,600}?<(?:\w+:)?t(?: [^>]*)?>")
XML_VALUE = re.compile(r">([^<>]+)<")


def _find_files(search: Search) -> Iterator[Finding]:
    for job in search.jobs(Job.kind == "batch"):
        texts = [row[0] for row in _their_rows(search, job)]
        each = job.details, *job.details.get("classifiers", ())
        named = [job.error, [x.get(name) for x in each for name in NAMING]]
        if texts or search.wanted.within(named) or _in_workbook(search, job):
            owner = next((x for x in search.classifiers if x.id == job.classifier_id), None)
            yield Finding("files", 1, partial(_erase, job), owner, texts[:3])


def _their_rows(search: Search, job: Job) -> Iterator[list[Any]]:
    wanted, names = search.wanted, job.details.get("columns", ())
    parts = select(FilePart.first_row, FilePart.rows, FilePart.answers).filter_by(job_id=job.id)
    for _, packed, answers in search.rows(parts, PARTS_A_READ):
        rows, given = unpack(packed), unpack(answers) if answers else []
        # Answers hold labels' names, and passages as they were cleaned.
        answered = wanted.within([x for y in given for x in y if isinstance(x, str | list)])
        if not (wanted.ids or answered or wanted.within([row[:3] for row in rows])):
            continue
        found = [
            row for row in rows if wanted.found_in(row[0], row[1], None, _cells(names, row[2]))
        ]
        for row in found:
            search.note(row[0], row[1])
            source = source_of(row, bool(job.details.get(OF_STORED_TEXTS)))
            search.traces[job.classifier_id or ""].quoted.add(source)
        yield from found or [[""]] * answered


def _cells(names: Sequence[str], cells: Sequence[Any]) -> dict[str, Any]:
    """A job that is hidden no longer has its columns' names."""
    return {names[x] if x < len(names) else f"\0{x}": cell for x, cell in enumerate(cells)}


def _in_workbook(search: Search, job: Job) -> bool:
    """It is stored as it came, with other sheets, comments and links that no row shows."""
    blocks = select(WorkbookBlock.number, WorkbookBlock.content).filter_by(job_id=job.id)
    with TemporaryFile() as file:
        file.writelines(content for _, content in search.rows(blocks, PARTS_A_READ))
        try:
            return bool(file.tell()) and any(_in_xml(search, x) for x in _pieces(ZipFile(file)))
        except BadZipFile:  # Only some of it is written, or left. Its rows tell what they can.
            return False


def _pieces(archive: ZipFile) -> Iterator[str]:
    for member in archive.infolist():
        with TextIOWrapper(archive.open(member), "utf-8", "ignore") as content:
            piece = ""
            while more := content.read(PIECE):
                yield (piece := piece[-OVERLAP:] + more)


def _in_xml(search: Search, piece: str) -> bool:
    search.interrupt()
    wanted, joined = search.wanted, BETWEEN_RUNS.sub("", piece)
    values = XML_VALUE.findall(joined) if wanted.ids else []
    # Without its brackets the markup is not dropped, which would run one cell into the next.
    return wanted.within(joined.replace("<", "\0")) or any(
        wanted.is_id_in("", html.unescape(x)) for x in values
    )


def _erase(job: Job, eraser: Eraser) -> None:
    eraser.delete_result(job, partial(announce_end, settings=eraser.settings))


def _find_passages(search: Search) -> Iterator[Finding]:
    """Passages may have been taken from passages, so it goes on until it finds no more."""
    with search.database.read() as session:
        stored = select(StoredText.id).where(StoredText.public_id.startswith("passage-")).limit(1)
        holders = [
            x for x in search.classifiers if session.scalar(stored.filter_by(classifier_id=x.id))
        ]
    while found := [
        finding
        for source in search.classifiers
        if search.traces[source.id].quoted
        for holder in holders
        for finding in _copied_from(search, source, holder)
    ]:
        yield from found


def _copied_from(search: Search, source: ClassifierRow, holder: ClassifierRow) -> Iterator[Finding]:
    """A passage's id is a hash of its source and its label, which it has as a column."""
    sources, column = list(search.traces[source.id].quoted), spelling_key(source.name)
    ids: dict[str, set[str]] = {}

    def is_theirs(row: Any) -> bool:
        label = next((str(x) for name, x in row.cells.items() if spelling_key(name) == column), "")
        if label not in ids:
            ids[label] = {passage_id(source.id, x, label) for x in sources}
        return row.public_id in ids[label]

    copied = StoredText.public_id.startswith(passage_prefix(source.id))
    return find_stored(search, holder, is_theirs, copied)


FILES = Home(("jobs", "file_parts", "workbook_blocks"), _find_files)
PASSAGES = Home(("texts",), _find_passages)
