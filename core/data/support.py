"""The labelled examples that a classifier is made from."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from random import Random

from torch import Tensor

from handful.core.codes import CoreCode
from handful.core.data.examples import AnyExample, canonical, mostly_paired
from handful.core.data.preparing import Preparation
from handful.core.data.reading import LongText, read_texts
from handful.core.data.tokens import Text, Tokenizer, Tokens
from handful.core.errors import InputError

# "0", "LABEL_1", "class b": names that only number the classes.
PLACEHOLDER = re.compile(r"((label|class|category|cat|group|cluster|type) ?)?([\W\d]*|[a-z]\d*)")


@dataclass(frozen=True, eq=False)
class Support:
    labels: tuple[str, ...]
    texts: Sequence[Tokens]
    targets: Sequence[int]
    """Each text's class: its index into `labels`. Multi-label texts are classed by their rarest
    label, only so that batches and folds hold some of each."""
    names: Mapping[int, Tokens]
    """The name and description of each label that has a meaningful one."""
    label_sets: Sequence[Sequence[int]] | None = None
    """When multi-label, each text's indices into `labels`."""
    picked: frozenset[int] = frozenset()
    """The rows that were picked for being hard or easy. They teach, but measure nothing."""
    levels: tuple[int, ...] = ()
    """When the labels are a scale, each one's place on it."""

    @classmethod
    def of(
        cls,
        examples: Sequence[AnyExample],
        tokenizer: Tokenizer,
        max_tokens: int,
        descriptions: Mapping[str, str] | None = None,
        *,
        multi_label: bool = False,
        long_text: LongText = "truncate",
        prepare: Preparation = Preparation(),  # noqa: B008  It is immutable.
        labels: Sequence[str] = (),
    ) -> "Support":
        """Tokenise, in the examples' canonical order. `labels` may have no example."""
        examples = canonical(examples)
        taught = {label for example in examples for label in example.labels}
        labels = tuple(sorted({*taught, *labels}))
        check_labellings({example.labels for example in examples}, labels)
        index = {label: i for i, label in enumerate(labels)}
        label_sets = [sorted({index[label] for label in x.labels}) for x in examples]
        if not multi_label and any(len(members) != 1 for members in label_sets):
            raise InputError(CoreCode.one_label_required(field="examples"))
        wordings = {
            index[label]: wording
            for label in labels
            if (
                wording := label_wording(label, (descriptions or {}).get(label, ""))
                or ("" if label in taught else label)
            )
        }
        targets = _classes(label_sets) if multi_label else [members[0] for members in label_sets]
        # Among pairs a name stands in both segments, or it would say nothing of the second.
        paired = mostly_paired(examples)
        names = [Text(wording, wording if paired else None) for wording in wordings.values()]
        names = [prepare.named(name, tokenizer) for name in names]
        return cls(
            labels,
            read_texts([x.input for x in examples], tokenizer, max_tokens, long_text, prepare),
            targets,
            dict(zip(wordings, tokenizer(names, max_tokens), strict=True)),
            label_sets if multi_label else None,
            frozenset(row for row, x in enumerate(examples) if x.picked),
        )

    @property
    def multi_label(self) -> bool:
        return self.label_sets is not None

    @property
    def classes(self) -> int:
        return len(self.labels) if self.label_sets is None else max(self.targets, default=-1) + 1

    @property
    def untaught(self) -> list[str]:
        """The labels that no example has."""
        taught = set(chain.from_iterable(self.label_sets) if self.label_sets else self.targets)
        return [label for index, label in enumerate(self.labels) if index not in taught]

    def taught(self) -> "Support | None":
        """Without those labels. None if what is left has nothing to tell apart."""
        untaught = set(self.untaught)
        kept = [index for index, label in enumerate(self.labels) if label not in untaught]
        if len(kept) < 2 or len(set(self.targets)) < 2:
            return None
        number = {old: new for new, old in enumerate(kept)}
        return Support(
            tuple(self.labels[index] for index in kept),
            self.texts,
            self.targets if self.multi_label else [number[x] for x in self.targets],
            {number[index]: name for index, name in self.names.items() if index in number},
            self.label_sets and [[number[x] for x in members] for members in self.label_sets],
            self.picked,
            self.levels and tuple(self.levels[index] for index in kept),
        )

    def by_class(self) -> list[list[int]]:
        classes: list[list[int]] = [[] for _ in range(self.classes)]
        for row, target in enumerate(self.targets):
            classes[target].append(row)
        return classes

    def distinct(self, rows: Sequence[int]) -> list[int]:
        """One of these rows for each text among them."""
        return list({tuple(self.texts[row].ids): row for row in rows}.values())

    @property
    def sizes(self) -> list[int]:
        """The different texts of each class."""
        return [len(self.distinct(rows)) for rows in self.by_class()]

    def truth(self, like: Tensor) -> Tensor:
        """[texts, labels]: 1 where the text has the label."""
        sets = self.label_sets or [[target] for target in self.targets]
        rows = [row for row, members in enumerate(sets) for _ in members]
        truth = like.new_zeros(len(sets), len(self.labels))
        truth[rows, list(chain.from_iterable(sets))] = 1
        return truth

    def take(self, rows: Sequence[int]) -> "Support":
        return replace(
            self,
            texts=[self.texts[i] for i in rows],
            targets=[self.targets[i] for i in rows],
            label_sets=self.label_sets and [self.label_sets[i] for i in rows],
            picked=frozenset(new for new, old in enumerate(rows) if old in self.picked),
        )

    def batches(self, size: int, random: Random) -> Iterator["Support"]:
        """Endless batches, each as even over the classes as its size and theirs allow.

        Classes, and examples within a class, take turns, so that all are seen before any is
        seen again.
        """
        classes = [random.sample(rows, len(rows)) for rows in self.by_class() if rows]
        random.shuffle(classes)
        while True:
            rows = list(islice(interleave(classes), size))
            yield self.take(rows)
            used = set(rows)
            classes = [sorted(members, key=used.__contains__) for members in classes]
            turn = size % len(classes)
            classes = classes[turn:] + classes[:turn]


def check_label_count(count: int) -> None:
    if count < 2:
        raise InputError(CoreCode.too_few_labels(field="examples", count=count))


def check_labellings(labellings: Collection[Sequence[str]], labels: Collection[str]) -> None:
    """Whether examples with these labels leave a classifier of `labels` anything to tell apart."""
    check_label_count(len(labels))
    if {frozenset(x) for x in labellings} == {frozenset(labels)}:
        raise InputError(CoreCode.labels_all_same(field="examples"))


def interleave(classes: Sequence[Sequence[int]]) -> Iterator[int]:
    """Cycle through the classes: every first row, then every second row, and so on."""
    return (row for row in chain.from_iterable(zip_longest(*classes)) if row is not None)


def label_wording(label: str, description: str) -> str:
    """What the encoder reads for a label: `cardArrival` as "card Arrival", `LABEL_1` as nothing."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", label).strip()
    name = "" if PLACEHOLDER.fullmatch(name.lower()) else name
    return ": ".join(part for part in (name, description.strip()) if part)


def _classes(label_sets: Sequence[Sequence[int]]) -> list[int]:
    """Number the texts' rarest labels from 0, with texts that have none as one more class."""
    counts = Counter(chain.from_iterable(label_sets))
    rarest = [min(members, key=counts.__getitem__, default=len(counts)) for members in label_sets]
    numbers = {label: number for number, label in enumerate(sorted(set(rarest)))}
    return [numbers[label] for label in rarest]
