"""The labelled examples that a classifier is made from."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from random import Random

from handful.core.errors import InputError
from handful.core.tokens import Text, Tokenizer, Tokens

# "0", "LABEL_1", "class b": names that only number the classes.
PLACEHOLDER = re.compile(r"((label|class|category|cat|group|cluster|type) ?)?([\W\d]*|[a-z]\d*)")


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    label: str
    text_pair: str | None = None

    @property
    def input(self) -> Text:
        return Text(self.text, self.text_pair)


@dataclass(frozen=True, eq=False)
class Support:
    labels: tuple[str, ...]
    texts: Sequence[Tokens]
    targets: Sequence[int]
    """Each text's index into `labels`."""
    names: Mapping[int, Tokens]
    """The name and description of each label that has a meaningful one."""

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        tokenizer: Tokenizer,
        max_tokens: int,
        descriptions: Mapping[str, str] | None = None,
    ) -> "Support":
        """Tokenise, in an order that depends on the examples alone."""
        labels = tuple(sorted({example.label for example in examples}))
        if len(labels) < 2:
            raise InputError(
                f"examples: a classifier needs at least two labels, and these have {len(labels)}. "
                "Add examples of another label, such as 'other'."
            )
        examples = sorted(examples, key=_digest)
        index = {label: i for i, label in enumerate(labels)}
        wordings = {
            index[label]: wording
            for label in labels
            if (wording := label_wording(label, (descriptions or {}).get(label, "")))
        }
        # Among pairs a name stands in both segments, or it would say nothing of the second.
        paired = 2 * sum(bool(example.text_pair) for example in examples) > len(examples)
        names = [Text(wording, wording if paired else None) for wording in wordings.values()]
        return cls(
            labels,
            tokenizer([example.input for example in examples], max_tokens),
            [index[example.label] for example in examples],
            dict(zip(wordings, tokenizer(names, max_tokens), strict=True)),
        )

    def by_class(self) -> list[list[int]]:
        classes: list[list[int]] = [[] for _ in self.labels]
        for row, target in enumerate(self.targets):
            classes[target].append(row)
        return classes

    def take(self, rows: Sequence[int]) -> "Support":
        return replace(
            self, texts=[self.texts[i] for i in rows], targets=[self.targets[i] for i in rows]
        )

    def batches(self, size: int, random: Random) -> Iterator["Support"]:
        """Endless batches, each as even over the classes as its size and theirs allow.

        Classes, and examples within a class, take turns, so that all are seen before any is
        seen again.
        """
        classes = [random.sample(rows, len(rows)) for rows in self.by_class()]
        random.shuffle(classes)
        while True:
            rows = list(islice(interleave(classes), size))
            yield self.take(rows)
            used = set(rows)
            classes = [sorted(members, key=used.__contains__) for members in classes]
            turn = size % len(classes)
            classes = classes[turn:] + classes[:turn]


def interleave(classes: Sequence[Sequence[int]]) -> Iterator[int]:
    """Cycle through the classes: every first row, then every second row, and so on."""
    return (row for row in chain.from_iterable(zip_longest(*classes)) if row is not None)


def label_wording(label: str, description: str) -> str:
    """What the encoder reads for a label: `cardArrival` as "card Arrival", `LABEL_1` as nothing."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", label).strip()
    name = "" if PLACEHOLDER.fullmatch(name.lower()) else name
    return ": ".join(part for part in (name, description.strip()) if part)


def _digest(example: Example) -> bytes:
    key = ascii((example.text, example.text_pair or "", example.label))
    return hashlib.sha256(key.encode()).digest()
