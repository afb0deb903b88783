"""Record what the right answers to logged predictions were, and perhaps learn from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.data.paths import agree, nodes_of
from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.access import applications
from handful.service.classifiers import (
    BY_PEOPLE,
    ClassifierReply,
    ClassifierRow,
    Labels,
    StoredExample,
    Target,
    Version,
    branches,
    find,
    labels,
    lock,
)
from handful.service.examples import (
    Examples,
    LabelledExample,
    Staged,
    add_any,
    check_labelling,
    edits,
    label_counts,
    read_examples,
    staging,
)
from handful.service.monitoring import log, reviews
from handful.service.monitoring.entries import time_of
from handful.service.monitoring.reviews import FollowEvidence
from handful.service.monitoring.schemas import OneFeedback
from handful.service.monitoring.tables import LoggedPrediction as Row
from handful.service.monitoring.tables import given_ids, packed, unpacked
from handful.service.monitoring.tallies import TallyChanges
from handful.service.platform import limits
from handful.service.platform.callers import Caller
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.tables import now
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import ConflictError, ForbiddenError, NotFoundError
from handful.service.platform.settings import Settings

WRITTEN_WITHIN = timedelta(seconds=30)
"""How long a prediction may take to reach the database, with room for clocks to differ."""


@dataclass(frozen=True)
class Feedbacks:
    database: Database
    examples: Examples
    settings: Settings
    follow_evidence: FollowEvidence

    def unwritten(self, target: Target, ids: Collection[str]) -> bool:
        """Whether any of these predictions is so new that a replica may have yet to write it."""
        if not (young := [x for x in set(ids) if abs(now() - time_of(x)) < WRITTEN_WITHIN]):
            return False
        with self.database.read() as session:
            classifier = find(session, target)
            young = [x for x in young if x > (classifier.log_erased or "")]
            logs = classifier.log_share is not None
            return logs and len(log.by_id(session, classifier, young)) < len(young)

    def give(
        self, target: Target, caller: Caller, given: Sequence[OneFeedback]
    ) -> ClassifierReply | None:
        """All or nothing. Returns the classifier if it has something to learn."""
        limits.check_count("feedback", len(given), self.settings.max_inputs, "Split the call.")
        with self.database.read() as session:
            rows = log.by_id(session, find(session, target), [x.prediction for x in given])
        learned = {x.prediction for x in given if x.learn and not x.undo}
        texts = [Text(x.text, x.text_pair) for x in rows.values() if x.id in learned and x.text]
        with staging(self.database, target.tenant, texts) as staged:

            def record(session: Session, classifier: ClassifierRow) -> None:
                self._record(session, classifier, caller, given, staged)

            if any(x.learn for x in given):
                return self.examples.edit(target, record, erases=True)
            # Random picks may move the shares and thresholds, which replicas must hear of.
            picks = any(x.offered for x in rows.values())
            with (self.database.change if picks else self.database.write)() as session:
                record(session, lock(session, target))
        return None

    def _record(
        self,
        session: Session,
        classifier: ClassifierRow,
        caller: Caller,
        given: Sequence[OneFeedback],
        staged: Staged,
    ) -> None:
        options, before = Options(**classifier.options), Labels.read(session, classifier.id)
        rows = log.by_id(session, classifier, [x.prediction for x in given])
        old_names = _old_names(session, classifier, before, {x.version for x in rows.values()})
        checked, known = [], {*(before.ids if options.ordered else nodes_of(before.ids))}
        # An application only passes on what its users clicked, so anyone may overrule it.
        programs = applications(session, classifier.tenant) if caller.may("label") else set()
        for place, x in enumerate(given):
            field = f"feedback[{place}]"
            if not x.undo:
                check_labelling(f"{field}.", x.parsed(), options, self.settings)
            checked.append(_checked(field, x, rows.get(x.prediction), known, old_names))
            if x.source == "person" and caller.may("label"):
                _check_labels(field, caller, checked[-1], known)
                if (row := rows[x.prediction]).author not in {None, caller.name, *programs}:
                    _check_overruling(field, caller, checked[-1], row, before)
        taught = {x.prediction: x for x in checked if x.source == "teacher"}.values()
        checked = [x for x in checked if x.source != "teacher"]
        names = {name for x in checked for name in x.names}
        parents = (names & known) - before.ids.keys()
        branches.ensure_parents(session, classifier.id, parents)
        labels.ensure(session, classifier, names - parents)
        changes, today = TallyChanges(), Labels.read(session, classifier.id)
        changes.count(rows.values(), -1)
        for x in checked:
            _judge(rows[x.prediction], x, today)
            rows[x.prediction].author = None if x.undo else caller.name
        changes.count(rows.values())
        changes.save(session)
        if last := {x.prediction: x for x in checked if x.learn}.values():
            taken_back = StoredExample.public_id.in_([x.prediction for x in last if x.undo])
            own = [] if caller.may("write") else [StoredExample.author == caller.name]
            edits.remove(session, classifier, taken_back, *own)
            if caller.may("label"):
                _check_examples(session, classifier, caller, [x for x in last if not x.undo])
            new = [_example(rows[x.prediction], x) for x in last if not x.undo]
            edits.add(session, classifier, new, staged)
            if not caller.may("write"):
                labels.declare_unused(session, classifier.id)
        if taught:
            undone = StoredExample.public_id.in_([x.prediction for x in taught if x.undo])
            edits.remove(session, classifier, undone, ~BY_PEOPLE)
            new = [_example(rows[x.prediction], x) for x in taught if not x.undo]
            add_any(session, classifier, new, staged)
        audit.record(
            session,
            classifier,
            "feedback.given",
            label_counts(x.parsed() for x in (*checked, *taught) if not x.undo),
            predictions=len(given),
            learned=sum(x.learn and not x.undo for x in given),
            undone=sum(x.undo for x in given),
        )
        if any(x.offered for x in rows.values()):
            reviews.settle(session, classifier)
            self.follow_evidence(session, classifier)


def _checked(
    field: str,
    given: OneFeedback,
    row: Row | None,
    known: Collection[str],
    old_names: Mapping[tuple[int, str], str],
) -> OneFeedback:
    """With today's names, where it uses those that the prediction's version gave."""
    if row is None:
        raise NotFoundError(
            ErrorCode.prediction_not_found(field=f"{field}.prediction", id=given.prediction)
        )
    if given.source == "teacher" and not given.learn:
        raise InputError(ErrorCode.teacher_must_teach(field=f"{field}.source"))
    if given.learn and not (row.text or "").strip():
        raise InputError(ErrorCode.prediction_lacks_text(field=f"{field}.learn"))
    names = {x if x in known else old_names.get((row.version, x), x) for x in given.names}
    if not given.learn and (unknown := sorted(names.difference(known))):
        raise InputError(ErrorCode.feedback_label_unknown(field=f"{field}.label", label=unknown[0]))
    return given.model_copy(update={"label": None, "labels": list(names)})


def _check_labels(field: str, caller: Caller, given: OneFeedback, known: Collection[str]) -> None:
    if not caller.may("write") and (unknown := [x for x in given.names if x not in known]):
        raise ForbiddenError(ErrorCode.label_forbidden(field=field, label=unknown[0]))


def _check_overruling(
    field: str, caller: Caller, given: OneFeedback, row: Row, today: Labels
) -> None:
    if given.undo and not (caller.may("write") and given.overwrite):
        raise ConflictError(ErrorCode.undo_of_another(field=field, id=row.id, author=row.author))
    theirs = None if row.truth is None else today.names(unpacked(row.truth))
    if not given.overwrite and theirs != (None if given.out_of_scope else given.names):
        raise ConflictError(
            ErrorCode.answered_by_another(field=field, id=row.id, author=row.author)
        )


def _check_examples(
    session: Session, classifier: ClassifierRow, caller: Caller, given: Sequence[OneFeedback]
) -> None:
    """Another may have corrected the example that earlier feedback became."""
    careful = {x.prediction: x for x in given if not x.overwrite}
    others = StoredExample.public_id.in_(careful), StoredExample.author != caller.name, BY_PEOPLE
    for theirs in read_examples(session, classifier, *others):
        ours, example = careful[theirs.public_id], theirs.example
        if (example.out_of_scope, set(example.labels)) != (ours.out_of_scope, set(ours.names)):
            raise ConflictError(
                ErrorCode.answered_by_another(
                    field="feedback", id=ours.prediction, author=theirs.author
                )
            )


def _judge(row: Row, given: OneFeedback, today: Labels) -> None:
    if given.undo:
        row.right = row.truth = None
    elif given.out_of_scope:
        row.right, row.truth = row.abstain == "out_of_scope", None
    else:
        truth = {today.node_ids[name] for name in given.names}
        row.right, row.truth = set(map(today.follow, given_ids(row))) == truth, packed(truth)
        if row.labels is None and len(given.names) == 1:  # Either may stop at a parent.
            row.right = row.right or agree(today.name(row.label_id), given.names[0])


def _example(row: Row, given: OneFeedback) -> LabelledExample:
    """Unless the queue drew it at random, it came up for being doubtful or wrong."""
    text = Text(row.text or "", row.text_pair)
    return LabelledExample.of(
        text, given.parsed(), id=row.id, picked=row.offered is None, source=given.source
    )


def _old_names(
    session: Session, classifier: ClassifierRow, today: Labels, versions: Collection[int]
) -> dict[tuple[int, str], str]:
    """(version, a label's name in it) -> its name now. A caller may know only the first."""
    kept = select(Version).filter_by(classifier_id=classifier.id)
    return {
        (version.number, name): today.name(key)
        for version in session.scalars(kept.where(Version.number.in_(versions)))
        for name, key in version.ids.items()
    }
