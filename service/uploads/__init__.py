"""Forms with files, which are parsed in a process of their own. It imports no torch."""

from handful.service.uploads.batch_rows import KeptWorkbook, parse_batch
from handful.service.uploads.forms import (
    Upload,
    VersionForm,
    beside_hints,
    form_schema,
    read_upload,
    validate,
)
from handful.service.uploads.parts import Spool, in_parts, pack, unpack
from handful.service.uploads.previews import Preview, parse_preview
from handful.service.uploads.readers import (
    notes_of,
    parse_examples,
    parse_inputs,
    parse_sample,
    parse_texts,
    sample_texts,
)
