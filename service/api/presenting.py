"""Turn records into replies. A field reaches a caller only if the reply's schema names it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from handful.service.api import replies, requests
from handful.service.domain import records
from handful.service.domain.advice import advise, rebuild_advice
from handful.service.domain.answering import Precision, SharesEvidence
from handful.service.domain.commands import Definition, NewExample
from handful.service.domain.jobs import JobRecord
from handful.service.domain.reports import ReportRecord

Record = TypeVar("Record")
Reply = TypeVar("Reply", bound=BaseModel)

HOW = {
    "held_out_heads": (
        "Each example was hidden in turn from a quick copy of the classifier, which then had to "
        "label it. The overall figures allow for how the real one differs; those of each label are "
        "plain counts."
    ),
    "held_out_examples": (
        "Some examples were set aside while the classifier practised on the rest, and it then had "
        "to label them."
    ),
    "cross_validation": (
        "The classifier was made again several times, each time without some of its examples, "
        "which it then had to label."
    ),
}
UNTESTED = "The classifier is untested: it has no examples, so there are no figures."
EVEN = "Every label counts alike."
UNDER_SHARES = "Each label counts by its share, except in the balanced accuracy."
TAGS = "Each label counts as often as the examples have it."
TAGS_UNDER_SHARES = f"The answers follow the label shares. {TAGS}"
PICKED = "Examples that were picked for being doubtful, likely or wrong are not counted."
EVIDENCE = {
    "checked_texts": "checked text",
    "random_reviews": "random review",
    "test_set": "test row",
    "examples": "example",
}
ASSUMPTION = "Texts that are unlike the examples may do worse."


def page(
    found: records.PageRecord[Record], present: Callable[[Record], Reply]
) -> replies.Page[Reply]:
    return replies.Page(items=list(map(present, found.items)), next_cursor=found.next_cursor)


def classifier(record: records.ClassifierRecord) -> replies.ClassifierReply:
    warnings, target, precision = _warnings(record), record.target_precision, record.precision
    if target is not None and not (precision and precision.supported):
        warnings.append(_unsupported(target, precision))
    return _reply(replies.ClassifierReply, record, **vars(record.options), warnings=warnings)


def version(record: records.VersionRecord) -> replies.VersionReply:
    return _reply(replies.VersionReply, record, **vars(record.options), warnings=_warnings(record))


def job(record: JobRecord) -> replies.JobReply:
    return _reply(replies.JobReply, record)


def model(record: records.ModelRecord) -> replies.ModelReply:
    return _reply(replies.ModelReply, record)


def example(record: records.ExampleRecord) -> replies.ExampleReply:
    return replies.ExampleReply(**_example(record))


def definition(found: Definition) -> requests.StoredDefinition:
    examples = [x.as_sent(found.options.multi_label) for x in found.examples]
    fields = {"name": found.name, "model": found.model, "descriptions": found.descriptions}
    options = {name: getattr(found.options, name) for name in requests.OptionFields.model_fields}
    texts = [
        {"id": x.id, "text": x.text, "text_pair": x.text_pair, "drawn": x.drawn}
        for x in found.texts
    ]
    options |= {"labels": list(found.labels), "texts": texts}
    return requests.StoredDefinition.model_validate(
        fields | options | {"label_shares": found.label_shares, "examples": examples}
    )


def predictions(
    record: records.PredictionsRecord, input_ids: Sequence[str | None]
) -> Iterator[replies.Explained]:
    for row, (found, key) in enumerate(record.predictions):
        # Not validated again: this route's overhead counts.
        explained = replies.Explained.model_construct(
            **vars(found), id=key, input_id=input_ids[row]
        )
        if record.neighbours is not None:
            explained.similar = [
                replies.Similar(**_example(x), similarity=cosine)
                for x, cosine in record.neighbours[row]
            ]
        yield explained


def suggestions(name: str, record: records.SuggestionsRecord) -> replies.Suggestions:
    return _reply(replies.Suggestions, record, classifier=name)


def evaluation(
    name: str, record: records.EvaluationRecord, given: Sequence[NewExample], notes: Sequence[str]
) -> replies.Evaluation:
    mistakes = [
        replies.Mistake(
            index=row, text=given[row].text, truth=list(given[row].labels), prediction=x
        )
        for row, x in record.mistakes.items()
    ]
    cursor = None if record.next_start is None else f"{record.version}.{record.next_start}"
    return _reply(
        replies.Evaluation,
        record,
        **dict(record.quality),
        classifier=name,
        mistakes=mistakes,
        next_cursor=cursor,
        warnings=[*notes, *record.warnings],
    )


def report(name: str, record: ReportRecord) -> replies.Report:
    plain, shared = (TAGS, TAGS_UNDER_SHARES) if record.multi_label else (EVEN, UNDER_SHARES)
    sentences = [
        HOW[record.basis],
        PICKED if record.picked else "",
        shared if record.shares else plain,
    ]
    how = " ".join(filter(None, [*sentences, _evidence(record.shares_evidence), ASSUMPTION]))
    return _reply(
        replies.Report,
        record,
        **dict(record.quality),
        classifier=name,
        label_shares=record.shares or "even",
        how=how if any(record.counts.values()) else UNTESTED,
        duplicates=[list(map(example, group)) for group in record.duplicates],
        conflicts=[list(map(example, group)) for group in record.conflicts],
        suspects=[
            replies.Suspect(**_example(x), predicted=label, confidence=chance)
            for x, label, chance in record.suspects
        ],
        advice=list(advise(record)),
    )


def _reply(kind: type[Reply], record: object, /, **fields: Any) -> Reply:
    """The record's fields by name, and others that the reply adds or words differently."""
    return kind.model_validate(vars(record) | fields, from_attributes=True)


def _warnings(record: records.BuildRecord) -> list[str]:
    return [*record.warnings, *([rebuild_advice(record.model)] if record.outdated else [])]


def _example(record: records.ExampleRecord) -> dict[str, Any]:
    found = record.example
    texts = {"id": record.public_id, "text": found.text, "text_pair": found.text_pair}
    origin = {"source": record.source, "picked": found.picked or None}
    return texts | origin | _labelling(found.labels, found.out_of_scope, record.multi_label)


def _labelling(labels: Sequence[str], out_of_scope: bool, multi_label: bool) -> dict[str, Any]:
    if out_of_scope:
        return {"out_of_scope": True}
    return {"labels": list(labels)} if multi_label else {"label": labels[0]}


def _evidence(evidence: SharesEvidence) -> str:
    parts = [f"{n:,} {EVIDENCE[kind]}{'s' * (n != 1)}" for kind, n in evidence.counts.items()]
    return f"The shares are estimated from {' and '.join(parts)}." if parts else ""


def _unsupported(target: float, nearest: Precision | None) -> str:
    drawn = nearest and nearest.basis == "random_samples"
    subject = f"The {'texts drawn at random' if drawn else 'examples'}"
    if nearest is None:
        reason = "None has been held out, so no threshold is used. Add examples."
    elif nearest.tested is None:
        reason = (
            "An earlier Handful chose its threshold with hindsight. Store a test set that was "
            "drawn at random from your traffic, or set the target again."
        )
    elif nearest.precision_at_least >= target:
        reason = (
            "They reach it only if the label shares are as assumed. Store a test set that was "
            "drawn at random from your traffic, or say how common each label is."
        )
    else:
        reason = (
            f"They show {nearest.precision_at_least:.0%}. The threshold that comes nearest is "
            f"used, which answers {nearest.answered:.0%} of texts. Add examples, and label more "
            "texts that are drawn at random."
        )
    return f"{subject} cannot support a precision of {target:.0%}. {reason}"
