"""Read a classifier's unlabelled texts. `text_changes.py` adds and removes them."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session

from handful.service.domain.phrases import Phrase
from handful.service.errors import NotFoundError
from handful.service.storage import search
from handful.service.storage.bulk import in_chunks
from handful.service.storage.tables import Classifier
from handful.service.storage.text_tables import SAME_TEXT, StoredText

LABELLED = exists().where(SAME_TEXT).correlate(StoredText)


def own(classifier_id: str) -> ColumnElement[bool]:
    """Its texts, as of the last change that was published. Every query of them needs this."""
    last, generation = (
        select(column).filter_by(id=classifier_id).correlate(None).scalar_subquery()
        for column in (Classifier.last_text, Classifier.text_generation)
    )
    return (
        (StoredText.classifier_id == classifier_id)
        # The 0 keeps the database from choosing the index on ids over one that suits the query.
        & (StoredText.id + 0 <= last)
        & (StoredText.removed_in.is_(None) | (StoredText.removed_in > generation))
    )


def find(session: Session, classifier: Classifier, ids: Collection[str]) -> dict[str, StoredText]:
    """By public id. All must be there."""
    query = select(StoredText).where(own(classifier.id))
    found = {
        text.public_id: text
        for chunk in in_chunks(ids)
        for text in session.scalars(query.where(StoredText.public_id.in_(chunk)))
    }
    if missing := next((key for key in ids if key not in found), None):
        raise NotFoundError(
            f"There is no stored text {missing[:60]!r}. "
            f"GET /v1/classifiers/{classifier.name}/texts lists them."
        )
    return found


def by_id(session: Session, ids: Sequence[int]) -> list[StoredText]:
    """Those that are still there, in this order."""
    found = {
        text.id: text
        for chunk in in_chunks(ids)
        for text in session.scalars(select(StoredText).where(StoredText.id.in_(chunk)))
    }
    return [found[key] for key in ids if key in found]


def with_phrase(session: Session, classifier_id: str, phrase: str) -> Iterator[int]:
    """The ids of those that hold it in their text, pair, id or columns."""
    row = StoredText
    query = select(row.id, row.text, row.text_pair, row.public_id, row.cells)
    return search.keys_with(session, Phrase(phrase), query.where(own(classifier_id)))


def draw(session: Session, classifier_id: str, up_to: int) -> None:
    """Every text up to that rank, labelled or not, or those left out would skew the sample."""
    fresh = update(StoredText).where(own(classifier_id), ~StoredText.drawn)
    session.connection().execute(fresh.where(StoredText.rank <= up_to).values(drawn=True))


def count(session: Session, classifier_id: str) -> int:
    return session.execute(select(Classifier.text_count).filter_by(id=classifier_id)).scalar_one()


def count_checked(session: Session, classifier_id: str) -> int:
    drawn = select(func.count()).select_from(StoredText).filter_by(drawn=True)
    return session.execute(drawn.where(own(classifier_id), LABELLED)).scalar_one()


def added_since_draw(session: Session, classifier_id: str) -> bool:
    """Whether some texts came too late to have been drawn with the others."""
    ranks = session.scalars(select(StoredText.rank).where(own(classifier_id)).filter_by(drawn=True))
    if (reached := max(ranks, default=None)) is None:
        return False
    passed_over = exists().where(own(classifier_id), StoredText.rank < reached, ~StoredText.drawn)
    return bool(session.scalar(select(passed_over)))
