"""A definition on its way to being stored, from JSON, a table or a saved classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from handful.core.checks import check_fields, check_labels
from handful.core.classifier.shares import LabelShares
from handful.core.classifier.thresholds import PerLabel, check_thresholds
from handful.core.data.scales import placed
from handful.core.errors import InputError
from handful.core.messages import Message
from handful.core.options import Options
from handful.core.reader.questions import Score
from handful.core.saved.folder import Saved
from handful.service.classifiers import BoundQuestion, TeacherSetting
from handful.service.definitions.schemas import THRESHOLDS, Definition
from handful.service.examples import LabelledExample, among_labels, check_examples, check_totals
from handful.service.platform.codes import ErrorCode
from handful.service.platform.limits import check_characters, check_label
from handful.service.platform.settings import Settings
from handful.service.texts import NewText, check_new_texts, without_blanks


@dataclass(frozen=True)
class ParsedDefinition:
    """All that a classifier is made from."""

    name: str | None
    model: str
    options: Options
    examples: Sequence[LabelledExample]
    descriptions: Mapping[str, str]
    notes: Sequence[Message] = ()
    """What was assumed or skipped in its file, if it came from one."""
    label_shares: LabelShares = "auto"
    labels: Sequence[str] = ()
    """Those that need no example. When ordered, all of them from low to high."""
    texts: Sequence[NewText] = ()
    thresholds: Mapping[str, PerLabel | None] = field(default_factory=dict)
    """Those that came with a saved classifier."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that it gives and that need no build. `question` is there only to be removed."""
    saved: Saved | None = None
    """A classifier that was built from all this elsewhere, and is to serve as it is."""
    reads_by_default: bool = False
    """Whether it leaves `long_text` unsaid."""
    read_columns: Mapping[str, Any] | None = None
    """The columns of its file that held the texts, unless `settings` name others."""
    question: BoundQuestion | None = None
    """Without one, the classifier keeps the question that it has."""
    reader: bool = True
    teacher: TeacherSetting | None = None

    @classmethod
    def of(
        cls,
        body: Definition,
        notes: Sequence[Message] = (),
        read_columns: Mapping[str, Any] | None = None,
    ) -> Self:
        texts, blank = without_blanks(body.texts)
        examples, labels, options = [x.parsed() for x in body.examples], body.labels, body.options
        taught = {name for x in examples if x.source != "teacher" for name in x.labels}
        question = None
        if body.question:
            question = BoundQuestion.of(
                body.question, body.question_labels, {*labels, *taught}, adds=True
            )
            own = [x for x in question.labels.values() if x]
            labels = [*labels, *(x for x in own if x not in labels)]
            # A score's levels are a scale, unless the definition has its own idea of one.
            open_to_it = "ordered" not in body.model_fields_set and {*labels, *taught} == {*own}
            if isinstance(body.question, Score) and open_to_it and not body.multi_label:
                labels, options = own, replace(options, ordered=True)
        elif body.question_labels:
            raise InputError(ErrorCode.question_required(field="question_labels"))
        settings = body.settings
        if "question" in body.model_fields_set and not question:
            settings["question"] = None
        if "read_columns" in body.model_fields_set:
            settings["read_columns"] = body.read_columns and body.read_columns.model_dump()
        names = {*labels, *taught}
        examples = [among_labels(x, names) if x.source == "teacher" else x for x in examples]
        if options.ordered and not body.multi_label:
            labels = placed(labels, taught)
        implied = question.descriptions if question else {}
        descriptions = {
            k: x for k, x in (implied | body.descriptions).items() if x or k not in implied
        }
        return cls(
            body.name,
            body.model,
            options,
            examples,
            descriptions,
            [*notes, *blank],
            body.label_shares or "auto",
            labels,
            texts,
            settings=settings,
            reads_by_default="long_text" not in body.model_fields_set,
            read_columns=read_columns,
            question=question,
            reader=body.reader,
            teacher=body.teacher,
        )

    @property
    def scale(self) -> Sequence[str]:
        return self.labels if self.options.ordered else ()


def check_definition(definition: ParsedDefinition, settings: Settings) -> None:
    check_examples(definition.examples, definition.options, settings)
    check_new_texts(definition.texts, settings)
    check_fields("texts", (x.text for x in definition.texts), definition.options.fields)
    if definition.question and definition.options.multi_label:
        raise InputError(ErrorCode.question_multi_label(field="question"))
    for row, name in enumerate(definition.labels):
        check_label(f"labels[{row}]", name, settings)
    labels = {name for x in definition.examples for name in x.labels} | set(definition.labels)
    check_totals(len(definition.examples), len(labels), settings)
    labellings = {x.labels for x in definition.examples if not x.out_of_scope}
    descriptions, shares = definition.descriptions, definition.label_shares
    check_labels(
        labellings, labels, descriptions, shares, stores_texts=True, scale=definition.scale
    )
    for name in THRESHOLDS:
        check_thresholds(name, definition.settings.get(name), labels)
    for label, wording in descriptions.items():
        check_characters(f"descriptions[{label[:60]!r}]", wording, settings.max_text_characters)
