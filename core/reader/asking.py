"""Answer a question that no classifier has learned. N options, D features.

The reader judges each option. The first stage's head for the options' names adds what the
embedding knows, and shortlists the options where there are many.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from handful.core.classifier.parts import Head
from handful.core.data.support import label_wording
from handful.core.data.tokens import Text, readable
from handful.core.learning.model import Model
from handful.core.learning.pool import Pool
from handful.core.learning.run import Encode
from handful.core.options import Options, plan_for
from handful.core.reader.questions import Question
from handful.core.reader.statements import TEMPLATE, Wording, wording_of_question

SHORTLIST = 16
# A choice's logits are the reader's log-odds and the names' logits, with these weights.
READER_WEIGHT, NAMES_WEIGHT = 0.2, 0.3
# The log-odds of yes are YES_WEIGHT * (the reader's + a shift). It is slower to affirm a whole
# sentence than a label's name.
YES_WEIGHT, NAME_SHIFT, QUESTION_SHIFT = 0.4, 0.5, 4.0
# A statement that says nothing of a text gets about this.
UNRELATED = -6.0
OPTIONS = Options(method="prototype", long_text="truncate")


def can_read(text: str) -> bool:
    """The reader knows English, and guesses at other languages in its script."""
    return bool(text.strip()) and readable(Text(text), {"LATIN"})


def features_of(model: Model, encode: Encode, texts: Sequence[str]) -> Tensor:
    tokens = plan_for(model, OPTIONS, {}).tokenise(model, [Text(x) for x in texts])
    return encode(tokens, lambda _: None).to(model.device, model.dtype)


@dataclass(frozen=True, eq=False)
class Prepared:
    """What a question needs for every text."""

    wording: Wording
    names: Head | None

    @classmethod
    def of(cls, question: Question, model: Model, encode: Encode) -> "Prepared":
        wording = wording_of_question(question)
        phrases = [label_wording(x.name, x.description) for x in question.options]
        if wording.levels or sum(map(bool, phrases)) < 2:
            return cls(wording, None)
        # Labels are sorted, and one that is a number is read by its description alone.
        described = {f"{number:03}": phrase for number, phrase in enumerate(phrases)}
        plan = replace(plan_for(model, OPTIONS, described), labels=list(described))
        nothing = torch.zeros(0, model.feature_width)
        return cls(wording, Pool.of(model, plan, [], {}, nothing, encode).head)

    @property
    def size(self) -> int:
        words = sum(len(x or "") for x in self.wording.statements)
        return words + (self.names.output.weight.nbytes if self.names else 0)

    @torch.no_grad()
    def name_logits(self, features: Tensor) -> Tensor:
        """[B, D] -> [B, N], on the CPU."""
        assert self.names
        return self.names(features).float().cpu()

    def shortlist(self, name_logits: Tensor | None) -> dict[int, str]:
        """The options to read for a text, with their statements."""
        options = {i: x for i, x in enumerate(self.wording.statements) if x}
        if name_logits is None or len(options) <= SHORTLIST:
            return options
        best = sorted(options, key=name_logits.tolist().__getitem__)[-SHORTLIST:]
        return {i: options[i] for i in best}

    def chances(self, read: dict[int, float], name_logits: Tensor | None) -> list[float]:
        """From the reader's log-odds for the options that it read."""
        count, levels = len(self.wording.statements), self.wording.levels
        logits = torch.zeros(count)
        if levels and read:
            [(option, score)] = read.items()
            is_name = str(self.wording.statements[option]).startswith(TEMPLATE[:-3])
            odds = YES_WEIGHT * (score + (NAME_SHIFT if is_name else QUESTION_SHIFT))
            # A binomial over the levels, which for two is the chance of yes itself.
            logits += torch.tensor([x * odds + math.log(math.comb(count - 1, x)) for x in levels])
        elif read:
            unread = min(UNRELATED, *read.values())
            logits += READER_WEIGHT * torch.tensor([read.get(i, unread) for i in range(count)])
        if name_logits is not None:
            logits += NAMES_WEIGHT * name_logits
        return list(logits.double().softmax(0).tolist())
