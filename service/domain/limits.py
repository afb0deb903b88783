"""Checks against the limits that an operator can set. Each names the field and the remedy."""

from collections.abc import Sequence

from handful.core.classifier.shares import check_shares
from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.domain.commands import Definition, HasText, Labelling, NewExample, NewText
from handful.service.ops.settings import Settings


def check_count(field: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{field}: {count:,} is over the limit of {limit:,}. {remedy}")


def check_characters(field: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        raise InputError(
            f"{field}: {len(text):,} characters is over the limit of {limit:,}. Shorten it."
        )


def check_texts(field: str, items: Sequence[HasText], settings: Settings) -> None:
    for row, item in enumerate(items):
        check_characters(f"{field}[{row}].text", item.text, settings.max_text_characters)
        check_characters(f"{field}[{row}].text_pair", item.text_pair, settings.max_text_characters)


def check_totals(examples: int, labels: int, settings: Settings) -> None:
    check_count("examples", examples, settings.max_examples, "Keep a sample of each label.")
    check_count("labels", labels, settings.max_labels, "Check that the labels are not ids.")
    if labels < 2:
        raise InputError(
            f"examples: a classifier needs at least two labels, and this one would have {labels}. "
            "Name another label, such as 'other', or add examples of one."
        )


def check_labelling(field: str, given: Labelling, options: Options, settings: Settings) -> None:
    """`field` is empty, or ends in a dot."""
    check_count(f"{field}labels", len(given.labels), settings.max_labels, "Use fewer.")
    for name in given.labels:
        check_characters(f"{field}label", name, settings.max_label_characters)
    if not options.multi_label and not given.out_of_scope and len(given.labels) != 1:
        raise InputError(
            f"{field}labels: this classifier takes one label a text. Give one, or create the "
            'classifier with "multi_label": true.'
        )


def check_examples(examples: Sequence[NewExample], options: Options, settings: Settings) -> None:
    check_count("examples", len(examples), settings.max_examples, "Keep a sample of each label.")
    check_texts("examples", examples, settings)
    for row, example in enumerate(examples):
        check_labelling(f"examples[{row}].", example, options, settings)
    _check_ids("example", examples)


def check_definition(definition: Definition, settings: Settings) -> None:
    check_examples(definition.examples, definition.options, settings)
    check_new_texts(definition.texts, settings)
    for row, name in enumerate(definition.labels):
        check_characters(f"labels[{row}]", name, settings.max_label_characters)
    taught = {name for example in definition.examples for name in example.labels}
    labels = taught | set(definition.labels)
    check_totals(len(definition.examples), len(labels), settings)
    labellings = {x.labels for x in definition.examples if not x.out_of_scope}
    if taught == labels and len(labellings) < 2:
        raise InputError("examples: all have the same labels. Add some that lack each label.")
    for label, description in definition.descriptions.items():
        field = f"descriptions[{label[:60]!r}]"
        if label not in labels:
            raise InputError(f"{field}: no example has this label. Add one, or remove it.")
        check_characters(field, description, settings.max_text_characters)
    check_shares(definition.label_shares, labels, texts=True)


def check_new_texts(texts: Sequence[NewText], settings: Settings) -> None:
    check_text_total(len(texts), settings)
    check_texts("texts", texts, settings)
    _check_ids("text", texts)


def check_text_total(count: int, settings: Settings) -> None:
    if count > settings.max_texts:
        raise InputError(
            f"texts: a classifier stores at most {settings.max_texts:,}. Keep a random sample, "
            "and label the whole file with POST /v1/classifiers/{name}/batches."
        )


def _check_ids(kind: str, items: Sequence[NewExample | NewText]) -> None:
    rows: dict[str, int] = {}
    for row, item in enumerate(items):
        if item.id is not None and rows.setdefault(item.id, row) != row:
            raise InputError(
                f"{kind}s[{row}].id: {kind}s[{rows[item.id]}] has the same id. "
                f"Give each {kind} its own."
            )
