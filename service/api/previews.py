"""Show how an uploaded file would be read."""

from collections import Counter
from itertools import islice

from pydantic import Field

from handful.core.data.tables.columns import Columns, choose_columns
from handful.core.data.tables.spellings import lookalikes
from handful.core.data.tables.table import Table, tidy
from handful.core.data.tables.texts import read_texts
from handful.core.errors import InputError
from handful.core.trust.inspection import MAILS_SAMPLED, looks_like_mail
from handful.service.api.fields import NAME_PATTERN
from handful.service.api.replies import LabelCount, Reply
from handful.service.api.uploads import ExamplesForm, Upload

ROWS, CHARACTERS, LOOKALIKES = 8, 300, 10


class PreviewForm(ExamplesForm):
    labelled: bool = Field(True, description="If false, it is read as texts to store.")
    classifier: str | None = Field(
        None, pattern=NAME_PATTERN, description="Read it by the columns that this one remembers."
    )


class Preview(Reply):
    columns: list[str]
    rows: list[list[str]]
    """The first few, with long cells cut."""
    sheets: list[str] = Field(default=[])
    sheet: str | None = None
    """The one that was read."""
    header_row: int | None = None
    texts: int = 0
    """How many would be stored, of a file that is not `labelled`."""
    text_columns: list[str] = Field(default=[])
    pair_column: str | None = None
    """The column of `text_pair`, if one was read."""
    label_column: str | None = None
    """The first of `label_columns`."""
    label_columns: list[str] = Field(default=[])
    descriptions: dict[str, str] = Field(default={})
    """Of numbered labels, from a column of their names."""
    multi_label: bool = False
    examples: int = 0
    labels: list[LabelCount] = Field(default=[])
    looks_like_mail: bool = False
    """Whether `clean` would shorten many of its texts."""
    warnings: list[str]
    error: str | None = None
    """Why no classifier could be made from it as it is."""


def preview(upload: Upload) -> Preview:
    """A table whose columns are in doubt is still shown, so that the caller can choose."""
    form = upload.form(PreviewForm)
    with upload.table(form, labelled=form.labelled) as table:
        rows = [
            [tidy(row.get(column))[:CHARACTERS] for column in table.columns]
            for row in table.sample[:ROWS]
        ]
        shown = Preview(columns=table.columns, rows=rows, warnings=table.notes)
        shown.sheets, shown.sheet = list(table.sheets), table.sheet
        shown.header_row = table.header_row
        try:
            (_add_examples if form.labelled else _add_texts)(shown, upload, table, form)
        except InputError as error:
            shown.error = str(error)
    return shown


def _add_examples(shown: Preview, upload: Upload, table: Table, form: PreviewForm) -> None:
    found = upload.examples(table, form, form.multi_label)
    counts = Counter(label for item in found.items for label in item.labels)
    _add_columns(shown, found.columns)
    shown.label_column, shown.descriptions = shown.label_columns[0], dict(found.descriptions)
    shown.examples, shown.multi_label = len(found.items), found.multi_label
    shown.labels = [LabelCount(name=name, examples=n) for name, n in counts.most_common()]
    shown.looks_like_mail = looks_like_mail([item.text for item in found.items])
    shown.warnings = [*found.notes, *islice(lookalikes(counts), LOOKALIKES)]


def _add_texts(shown: Preview, upload: Upload, table: Table, form: PreviewForm) -> None:
    _add_columns(shown, choose_columns(table, form, labelled=False))
    texts = read_texts(table, form, upload.settings.max_text_characters)
    first = [found.text for found, _ in islice(texts, MAILS_SAMPLED)]
    shown.texts = len(first) + sum(1 for _ in texts)
    shown.looks_like_mail = looks_like_mail(first)
    shown.warnings = list(dict.fromkeys(table.notes))


def _add_columns(shown: Preview, columns: Columns) -> None:
    shown.text_columns, shown.label_columns = list(columns.text), list(columns.labels.names)
    shown.pair_column = columns.pair if columns.pair in shown.columns else None
