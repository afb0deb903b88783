"""A classifier's examples and labels, and the edits that ask for a new version."""

from handful.service.examples import edits, embeddings, labelled_texts
from handful.service.examples.actions import Examples, Unchanged
from handful.service.examples.checks import check_examples, check_labelling, check_totals
from handful.service.examples.edits import ExampleAnswer, Outline, outlines
from handful.service.examples.homes import EXAMPLES
from handful.service.examples.labelled_texts import EMBEDDING_BYTES, Staged, staging, text_of
from handful.service.examples.parsed import Labelled, LabelledExample, label_counts
from handful.service.examples.reading import labelled_rows
from handful.service.examples.reservations import Reservations, check_passed_over
from handful.service.examples.schemas import ExampleReply, Labelling, NewExample, NewExamples
from handful.service.examples.store import (
    TEXTS,
    ExampleRecord,
    as_new,
    count_examples_and_labels,
    example_fields,
    examples_by_id,
    find_example,
    read_examples,
    show_example,
    spelling_of,
    spellings,
)
from handful.service.examples.tables import LabelledText, SuggestedText
from handful.service.examples.taught import (
    add_any,
    among_labels,
    count_taught,
    label_meant,
    make_room,
    not_outranked,
)
