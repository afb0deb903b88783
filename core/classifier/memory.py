"""The answers that a classifier's own examples dictate, so that a correction always holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from handful.core.data.examples import AnyExample
from handful.core.data.non_answers import non_answer_digests
from handful.core.data.paths import within
from handful.core.data.tokens import Text, digest

OUT_OF_SCOPE, NO_LABEL = -1, -2


@dataclass(frozen=True, eq=False)
class Memory:
    """Pairs of a text's digest and an answer, sorted. It holds no text."""

    digests: NDArray[np.int64]
    answers: NDArray[np.int32]
    """A label's index, OUT_OF_SCOPE or NO_LABEL."""

    @classmethod
    def of(cls, examples: Sequence[AnyExample], labels: Sequence[str]) -> "Memory":
        """Of the examples with one text, only the latest count. One that names only a parent
        allows every label beneath it."""
        index = {label: [i] for i, label in enumerate(labels)}
        for parent in {label for x in examples for label in x.labels} - index.keys():
            index[parent] = [i for i, label in enumerate(labels) if within(label, parent)]
        keyed = [(digest(example.input), example) for example in examples]
        latest: dict[int, int] = {}
        for key, example in keyed:
            latest[key] = max(latest.get(key, 0), example.revision)
        pairs = sorted(
            {
                (key, answer)
                for key, x in keyed
                if x.revision == latest[key]
                for answer in [i for label in x.labels for i in index[label]]
                or [OUT_OF_SCOPE if x.out_of_scope else NO_LABEL]
            }
        )
        return cls(
            np.array([key for key, _ in pairs], np.int64),
            np.array([answer for _, answer in pairs], np.int32),
        )

    @property
    def size(self) -> int:
        return self.digests.nbytes + self.answers.nbytes

    @cached_property
    def labels_non_answers(self) -> bool:
        """Whether an example such as "none" has a label. Such texts are then like any other."""
        return bool(np.isin(self.digests[self.answers >= 0], non_answer_digests()).any())

    def recall(self, text: Text) -> set[int]:
        """Empty for a text that is no example's."""
        key = digest(text)
        if (start := self.digests.searchsorted(key)) == len(self.digests) or self.digests[
            start
        ] != key:
            return set()
        return set(self.answers[start : self.digests.searchsorted(key, "right")].tolist())
