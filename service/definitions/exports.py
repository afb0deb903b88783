"""A stored classifier as a definition."""

from sqlalchemy.orm import Session

from handful.service.classifiers import ClassifierRow, Labels, labels_of, question_of
from handful.service.definitions.schemas import StoredDefinition
from handful.service.definitions.settings import settings_set
from handful.service.examples import as_new, embeddings, not_outranked, read_examples
from handful.service.texts import samples, texts_by_id


def definition_of(session: Session, classifier: ClassifierRow) -> StoredDefinition:
    """Of the stored texts, it has only those that a build learns from and those that were drawn.

    Rows go by their texts, so that the order tells nothing of the edits that led to them.
    """
    records, own = (
        not_outranked(read_examples(session, classifier)),
        labels_of(session, classifier.id),
    )
    examples = sorted(as_new(records), key=lambda x: (x.text, x.text_pair or "", x.id))
    key = embeddings.build_key(classifier)
    sample = samples.first(session, classifier.id, key) + samples.drawn(session, classifier.id, key)
    stored = texts_by_id(session, sorted({x.id for x in sample}))
    made = {name for x in records if x.source != "teacher" for name in x.example.labels}
    settings = settings_set(session, classifier)
    # An empty description keeps the question from giving its own.
    asked = question_of(classifier, Labels.read(session, classifier.id))
    implied = asked.descriptions if asked else {}
    made -= set(asked.labels.values() if asked else ())  # Its labels stay without examples.
    content = {
        "name": classifier.name,
        "examples": [x.as_sent(settings["multi_label"]) for x in examples],
        "descriptions": {
            x.name: x.description or "" for x in own if x.description or x.name in implied
        },
        "labels": settings["labels"] or [x.name for x in own if x.declared or x.name not in made],
        "texts": [
            {"id": x.public_id, "text": x.text, "text_pair": x.text_pair, "drawn": x.drawn}
            for x in sorted(stored, key=lambda x: (x.text, x.text_pair or "", x.public_id))
        ],
    }
    return StoredDefinition.model_validate(settings | content)
