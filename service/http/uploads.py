"""Turn a form with a file of examples into the JSON body that it stands for."""

from itertools import islice
from typing import IO, Any

from anyio import to_thread
from fastapi import Request
from starlette.datastructures import UploadFile

from handful.core.errors import InputError
from handful.core.tables import stream_rows, to_example
from handful.service.limits import check_characters
from handful.service.requests import NAME_PATTERN, Options
from handful.service.settings import Settings

NUMBERS = ("steps", "max_tokens", "seed")
MAX_FIELDS, MAX_FIELD_BYTES = 16, 4096

FORM = {
    "type": "object",
    "required": ["name", "file"],
    "additionalProperties": False,
    "properties": {
        "name": {"type": "string", "pattern": NAME_PATTERN},
        "file": {"type": "string", "format": "binary", "description": "CSV, TSV or JSON Lines"},
        "text_column": {"type": "string", "default": "text"},
        "label_column": {"type": "string", "default": "label"},
        "model": {"type": "string", "default": "default"},
        **Options.model_json_schema()["properties"],
    },
}


async def read_upload(request: Request, settings: Settings) -> dict[str, Any]:
    async with request.form(
        max_files=1, max_fields=MAX_FIELDS, max_part_size=MAX_FIELD_BYTES
    ) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InputError(
                "file: required, as an attached file (with curl, -F file=@examples.csv)."
            )
        fields = {name: value for name, value in form.items() if isinstance(value, str)}
        columns = fields.pop("text_column", "text"), fields.pop("label_column", "label")
        examples = await to_thread.run_sync(_examples, file.file, *columns, settings)
    numbers = {name: int(fields[name]) for name in NUMBERS if fields.get(name, "").isdecimal()}
    return {**fields, **numbers, "examples": examples}


def _examples(file: IO[bytes], text: str, label: str, settings: Settings) -> list[dict[str, Any]]:
    rows = stream_rows(file, "file", settings.max_upload_bytes)
    examples = []
    for place, row in islice(rows, settings.max_examples):
        example = to_example(place, row, text, label)
        check_characters(f"{place}, text", example.text, settings.max_text_characters)
        check_characters(f"{place}, text_pair", example.text_pair, settings.max_text_characters)
        check_characters(f"{place}, label", example.label, settings.max_label_characters)
        examples.append(
            {"text": example.text, "text_pair": example.text_pair, "label": example.label}
        )
    if next(rows, None):
        raise InputError(
            f"file: more than {settings.max_examples:,} examples. Keep a sample of each label."
        )
    if not examples:
        raise InputError("file: it has no rows under its header.")
    return examples
