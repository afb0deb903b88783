"""A version's probabilities for the drawn texts that neither its build nor the test set covers.

The log's own confidence will not do, since it followed the version and the shares of its moment.
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence

from sqlalchemy import select

from handful.core.data.tokens import Text
from handful.core.trust.comparison import Answer
from handful.core.trust.folds import RESERVE_ONE_IN
from handful.core.trust.trial import Trial
from handful.service.classifiers import Version, record, recorded, regime_of, settings_of
from handful.service.examples import LabelledText
from handful.service.monitoring import log
from handful.service.platform.database import bulk
from handful.service.versions.shares.samples import RandomSamples

Key = str | int
"""A reviewed prediction's id, or that of a checked example which is out of scope."""


def still_drawn(
    drawn: RandomSamples, version: Version, keys: Sequence[Key], trial: Trial
) -> tuple[list[Answer], list[int]]:
    """The truth of each text that was scored, and the rows that count."""
    today, seen = (
        _truth(drawn),
        {key for key, x in zip(keys, trial.seen.tolist(), strict=True) if x},
    )
    # People learn from mistakes above all, so the reviews beside those that it learned from would
    # flatter it. Only later ones are still a random sample.
    learned = seen & drawn.learned if seen else set()
    spent = max((x.place for x in drawn.reviews if x.prediction in learned), default=-1)
    counted: set[Key] = {x.prediction for x in drawn.reviews if x.place > spent}
    # Where only a reserve of the checked examples was tested, those out of scope are thinned alike.
    reserve = (regime := regime_of(version)) and regime.reserve
    counted.update(drawn.marked[:: RESERVE_ONE_IN if reserve else 1])
    counted = counted.intersection(today) - seen
    rows = [row for row, key in enumerate(keys) if key in counted]
    return [today.get(key) for key in keys], rows


def _truth(drawn: RandomSamples) -> dict[Key, Answer]:
    truth: dict[Key, Answer] = dict.fromkeys(drawn.marked)
    truth.update((x.prediction, drawn.answer(x.labels)) for x in drawn.reviews if x.has_text)
    return truth


def unscored(drawn: RandomSamples) -> list[int]:
    """The versions that have a target, serve or may soon, and lack some drawn texts' scores."""
    classifier = drawn.classifier
    numbers = {classifier.serving_version, classifier.latest_version} - {None}
    query = select(Version).filter_by(classifier_id=classifier.id)
    return [
        version.number
        for version in drawn.session.scalars(query.where(Version.number.in_(numbers)))
        if settings_of(classifier, version.settings).target_precision is not None
        and lacking(drawn, version)
    ]


def lacking(drawn: RandomSamples, version: Version | None) -> list[Key]:
    """None stands for a version that is not stored yet."""
    scored = set(((version and recorded(version, "scores")) or {}).get("keys", ()))
    return [key for key in _truth(drawn) if key not in scored]


def texts_of(drawn: RandomSamples, keys: Sequence[Key]) -> list[Text]:
    session, marked = drawn.session, [key for key in keys if isinstance(key, int)]
    logged = log.by_id(session, drawn.classifier, [key for key in keys if isinstance(key, str)])
    stored = select(LabelledText).where(bulk.among(session, LabelledText.id, marked))
    texts: dict[Key, Text] = {x.id: Text(x.text, x.text_pair) for x in session.scalars(stored)}
    texts.update((key, Text(x.text or "", x.text_pair)) for key, x in logged.items())
    return [texts[key] for key in keys]


def add(drawn: RandomSamples, version: Version, keys: Sequence[Key], trial: Trial) -> None:
    """The scores of texts that have left the sample go."""
    if before := read(version):
        keys, trial = [*before[0], *keys], Trial.joined([before[1], trial])
    _keep(drawn, version, keys, trial)


def _keep(drawn: RandomSamples, version: Version, keys: Sequence[Key], trial: Trial) -> None:
    today = _truth(drawn)
    rows = {key: row for row, key in enumerate(keys) if key in today}
    content = b64encode(trial.take(list(rows.values())).to_bytes()).decode()
    record(version, scores={"keys": list(rows), "trial": content})


def drop_undrawn(drawn: RandomSamples) -> None:
    """In every version, those of the texts that have left the sample."""
    own = select(Version).filter_by(classifier_id=drawn.classifier.id)
    for version in drawn.session.scalars(own):
        if scored := read(version):
            _keep(drawn, version, *scored)


def drop_unneeded(drawn: RandomSamples) -> None:
    """They are bulky, and a version that comes to serve again is scored again."""
    classifier = drawn.classifier
    for version in drawn.session.scalars(select(Version).filter_by(classifier_id=classifier.id)):
        needed = version.number in (classifier.serving_version, classifier.latest_version)
        if recorded(version, "scores") and not needed:
            record(version, scores=None)


def read(version: Version) -> tuple[list[Key], Trial] | None:
    stored = recorded(version, "scores")
    return (stored["keys"], Trial.from_bytes(b64decode(stored["trial"]))) if stored else None
