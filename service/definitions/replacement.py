"""What a definition changes in a classifier's examples and labels.

It replaces what an earlier definition gave. What people gave stays and outranks it, unless it is
told to prune. So does what a teacher gave, which outranks nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from sqlalchemy.orm import Session

from handful.core.data.tokens import Text
from handful.core.errors import InputError
from handful.core.options import Options
from handful.service.classifiers import (
    ClassifierRow,
    Label,
    StoredExample,
    branches,
    labels,
    set_scale,
)
from handful.service.definitions.dry_runs import Changes
from handful.service.definitions.parsed import ParsedDefinition
from handful.service.examples import (
    TEXTS,
    ExampleAnswer,
    LabelledExample,
    Outline,
    Staged,
    check_totals,
    edits,
    text_of,
)
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import bulk
from handful.service.platform.database.tables import new_id
from handful.service.platform.settings import Settings
from handful.service.texts import verdicts

RENAMED_SHARE = 0.8


class Wording(NamedTuple):
    """What is said of a label apart from its examples."""

    declared: bool
    description: str | None
    by_person: bool


@dataclass(eq=False)
class Replacement:
    definition: ParsedDefinition
    prune: bool
    stored_labels: Mapping[int, Label]
    renamed: dict[int, str] = field(default_factory=dict)
    added: list[LabelledExample] = field(default_factory=list)
    relabelled: list[tuple[Outline, LabelledExample]] = field(default_factory=list)
    unchanged: list[Outline] = field(default_factory=list)
    removed: list[Outline] = field(default_factory=list)
    kept: list[Outline] = field(default_factory=list)
    """People's and a teacher's, which the definition does not give."""
    overruled: list[LabelledExample] = field(default_factory=list)
    """The definition's, which are not applied, since a person has labelled their text otherwise."""
    covered: list[tuple[Outline, LabelledExample]] = field(default_factory=list)
    """People's examples, each with the definition's that it stands in for."""

    @classmethod
    def plan(
        cls,
        session: Session,
        classifier: ClassifierRow,
        definition: ParsedDefinition,
        staged: Staged,
        known: dict[int, Text],
        *,
        prune: bool,
    ) -> "Replacement":
        """`known` gathers the stored examples' texts, so that a second plan reads only new ones."""
        stored = edits.outlines(session, classifier.id)
        if unread := {x.answer.id for x in stored} - known.keys():
            query = TEXTS.where(bulk.among(session, StoredExample.id, unread))
            known |= {x.id: text_of(x) for x in session.execute(query)}
        plan = cls(definition, prune, {x.id: x for x in labels.labels_of(session, classifier.id)})
        groups = defaultdict[int, tuple[list[Outline], list[LabelledExample]]](lambda: ([], []))
        for old in stored:
            if old.answer.source != "teacher":
                groups[old.digest][0].append(old)
        for new in definition.examples:
            if new.source != "teacher":
                groups[staged.digest(new)][1].append(new)
        plan._find_renames(groups.values())
        for olds, news in groups.values():
            plan._compare(olds, news, known)
        plan._compare_taught([x for x in stored if x.answer.source == "teacher"], staged, known)
        order = {id(x): place for place, x in enumerate(definition.examples)}
        plan.added.sort(key=lambda x: order[id(x)])
        return plan

    @cached_property
    def _ids(self) -> set[str | None]:
        return {x.id for x in self.definition.examples}

    @cached_property
    def names(self) -> set[str]:
        """The definition's labels."""
        given = self.definition
        return {name for x in given.examples for name in x.labels}.union(given.labels)

    def _find_renames(
        self, groups: Collection[tuple[list[Outline], list[LabelledExample]]]
    ) -> None:
        """A label is renamed if most of its texts are given again, and of all that are given again
        exactly those have one new name."""
        before, after = defaultdict[int, set[int]](set), defaultdict[str, set[int]](set)
        again = set()
        for place, (olds, news) in enumerate(groups):
            given = [x.answer for x in olds if x.answer.source == "definition"]
            for key in (key for x in given for key in x.label_ids or ()):
                before[key].add(place)
            if given and news:
                again.add(place)
                for name in (name for x in news for name in x.labels):
                    after[name].add(place)
        names, known = self.names, {x.name for x in self.stored_labels.values()}
        fresh = {frozenset(texts): name for name, texts in after.items() if name not in known}
        for key, texts in before.items():
            moved, gone = frozenset(texts & again), self.stored_labels[key].name not in names
            if gone and moved in fresh and len(moved) >= RENAMED_SHARE * len(texts):
                self.renamed[key] = fresh.pop(moved)

    def _compare(
        self, olds: list[Outline], news: list[LabelledExample], known: Mapping[int, Text]
    ) -> None:
        """The stored and the given examples of one text."""
        by_person = not self.prune and any(x.answer.source == "person" for x in olds)
        pairs, news = self._pair(olds, news, known, same_labels=True)
        paired = {old.answer.id for old, _ in pairs}
        olds = [x for x in olds if x.answer.id not in paired]
        staying = [old for old, _ in pairs]
        staying += [x for x in olds if by_person and x.answer.source == "person"]
        given = [*(new for _, new in pairs), *news]
        if given and all(x.answer.source == "person" for x in staying):
            self.covered += [(old, given[0]) for old in staying[:1]]
        if by_person:
            self.unchanged += [old for old, _ in pairs]
            self.kept += [x for x in olds if x.answer.source == "person"]
            self.removed += [x for x in olds if x.answer.source != "person"]
            self.overruled += news
            return
        moved, news = self._pair(olds, news, known, same_labels=False)
        paired = {old.answer.id for old, _ in moved}
        self.removed += [x for x in olds if x.answer.id not in paired]
        self.added += news
        # Where one text's examples disagree, their revisions say which wins, so all are set anew.
        if len({(x.labels, x.out_of_scope) for x in given}) > 1:
            corrected = any(x.correction for x in given)
            latest = max((old.answer.revision for old, _ in pairs), default=0)
            same_winners = all(
                (old.answer.revision == latest) == (new.correction or not corrected)
                for old, new in pairs
            )
            if moved or news or not same_winners:
                pairs, moved = [], [*pairs, *moved]
        self.unchanged += [old for old, _ in pairs]
        self.relabelled += moved

    def _compare_taught(
        self, olds: Sequence[Outline], staged: Staged, known: Mapping[int, Text]
    ) -> None:
        """A teacher's example stays only if it fits the labels that there will be without it."""
        given = [x for x in self.definition.examples if x.source == "teacher"]
        pairs, news = self._pair(olds, given, known, same_labels=True)
        self.unchanged += [old for old, _ in pairs]
        self.added += news
        paired, again = {old.answer.id for old, _ in pairs}, set(map(staged.digest, given))
        names, multi_label = self._wordings(), self.definition.options.multi_label
        for old in (x for x in olds if x.answer.id not in paired):
            ids = old.answer.label_ids
            fits = ids is None or (
                (multi_label or len(ids) == 1) and all(self._name(key) in names for key in ids)
            )
            stays = fits and not self.prune and old.digest not in again
            (self.kept if stays else self.removed).append(old)

    def _pair(
        self,
        olds: Sequence[Outline],
        news: Sequence[LabelledExample],
        known: Mapping[int, Text],
        *,
        same_labels: bool,
    ) -> tuple[list[tuple[Outline, LabelledExample]], list[LabelledExample]]:
        """The pairs with the very same text and any given id, and the new ones left over."""
        free = defaultdict[object, list[Outline]](list)
        for old in olds:
            ids = old.answer.label_ids
            said = None if ids is None else frozenset(map(self._name, ids))
            # An id that the definition names is for that example alone.
            named = old.public_id if old.public_id in self._ids else None
            free[known[old.answer.id], same_labels and said, named].append(old)
        pairs, left = [], []
        for new in news:
            said = None if new.out_of_scope else frozenset(new.labels)
            if alike := free[text_of(new), same_labels and said, new.id]:
                pairs.append((alike.pop(), new))
            else:
                left.append(new)
        return pairs, left

    def _name(self, key: int) -> str:
        return self.renamed.get(key) or self.stored_labels[key].name

    def _wordings(self) -> dict[str, Wording]:
        """For each label that the classifier will have."""
        given = self.definition
        taught = {
            name for x in (*self.added, *(x for _, x in self.relabelled)) for name in x.labels
        }
        for old in (*self.unchanged, *self.kept):
            taught.update(map(self._name, old.answer.label_ids or ()))
        names, declared = self.names, {*given.labels, *(self.names - taught)}
        found = {
            x: Wording(x in declared, given.descriptions.get(x), False) for x in taught | names
        }
        for key, label in self.stored_labels.items():
            name, theirs = self._name(key), label.source == "person" and not self.prune
            if name not in found and not (theirs and label.declared):
                continue
            if theirs or name not in names:
                description = given.descriptions.get(name, label.description)
                found[name] = Wording(
                    name in declared or (theirs and label.declared), description, theirs
                )
        return found

    def check(self, options: Options, settings: Settings) -> None:
        """What is kept must fit beside the definition. A teacher's oldest examples make room."""
        total = len(self.unchanged) + len(self.relabelled) + len(self.kept) + len(self.added)
        taught = [x for x in self.kept if x.answer.source == "teacher"]
        if yielding := {x.answer.id for x in taught[: max(0, total - settings.max_examples)]}:
            self.removed += [x for x in taught if x.answer.id in yielding]
            self.kept = [x for x in self.kept if x.answer.id not in yielding]
        check_totals(total - len(yielding), len(self._wordings()), settings)
        sizes = (len(x.answer.label_ids) for x in self.kept if x.answer.label_ids is not None)
        if not options.multi_label and (unfit := sum(size != 1 for size in sizes)):
            raise InputError(ErrorCode.examples_need_multi_label(field="multi_label", count=unfit))

    def reorders(self, classifier: ClassifierRow) -> bool:
        """Whether labels that are on its scale already get another order."""
        before = [self._name(key) for key in classifier.scale or () if key in self.stored_labels]
        after = self.definition.scale
        return [x for x in before if x in after] != [x for x in after if x in before]

    def describe(self) -> Changes:
        wordings = self._wordings()
        before = {self._name(key): label for key, label in self.stored_labels.items()}
        return Changes(
            added=len(self.added),
            relabelled=len(self.relabelled),
            removed=len(self.removed),
            unchanged=len(self.unchanged),
            kept=len(self.kept),
            overruled=len(self.overruled),
            labels_added=sorted(wordings.keys() - before.keys()),
            labels_removed=sorted(before.keys() - wordings.keys()),
            labels_renamed={self.stored_labels[key].name: x for key, x in self.renamed.items()},
            labels_described=sorted(
                x
                for x in wordings.keys() & before
                if wordings[x].description != before[x].description
            ),
        )

    def apply(self, session: Session, classifier: ClassifierRow, staged: Staged) -> None:
        wordings = self._wordings()
        renamed = {session.get_one(Label, key): name for key, name in self.renamed.items()}
        branches.rename_all(session, classifier.id, renamed)
        ids = labels.ensure(session, classifier, wordings)
        revision = edits.next_revision(classifier)
        edits.remove_ids(session, classifier, [x.answer.id for x in self.removed])
        # A person's example gives up its id to the definition's, and keeps all else.
        wanted = {x.id for x in self.added}
        displaced = [x for x in self.kept if x.public_id in wanted]
        rows = [{"id": x.answer.id, "public_id": new_id()} for x in displaced]
        bulk.update_all(session, StoredExample, rows)
        answers = [
            ExampleAnswer(
                old.answer.id,
                edits.label_ids_of(new, ids),
                revision + new.correction,
                "definition",
            ).signed()
            for old, new in self.relabelled
        ]
        edits.set_answers(session, answers)
        added = [
            x if x.source == "teacher" else replace(x, source="definition") for x in self.added
        ]
        edits.insert(session, classifier, added, staged, ids, revision)
        if classifier.options["multi_label"] != self.definition.options.multi_label:
            verdicts.forget_steps(session, classifier.id)  # Their labels may no longer fit.
        beneath = {
            old.digest: (old.answer.id, edits.label_ids_of(new, ids)) for old, new in self.covered
        }
        verdicts.put_beneath(session, classifier.id, beneath)
        for label in labels.labels_of(session, classifier.id):
            wording = wordings.get(label.name, Wording(False, None, False))
            label.declared, label.description = wording.declared, wording.description
            label.source = "person" if wording.by_person else "definition"
        session.flush()
        labels.drop_unused(session, classifier.id)
        set_scale(session, classifier, self.definition.scale or None)
