"""Find what is wrong with a set of examples."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from torch import Tensor

from handful.core.data.cleaning import looks_like_mail
from handful.core.data.examples import AnyExample, spelling_key
from handful.core.data.preparing import Preparation
from handful.core.data.support import Support
from handful.core.data.tables.cells import listed
from handful.core.data.tables.spellings import lookalikes
from handful.core.data.tokens import Tokenizer

MAX_WARNINGS = 20
# A held-out example is suspect when its label is this unlikely and another this likely.
UNLIKELY, LIKELY = 0.15, 0.6
WORDS_SAMPLED, WORDS_NEEDED = 2_000, 20
MULTILINGUAL_VOCABULARY = 100_000
COMMON_ENGLISH = frozenset(
    "the of and to is it you my for that this with what how can not was are have i".split()  # noqa: SIM905
)


def repeats(examples: Sequence[AnyExample]) -> list[list[int]]:
    """Groups of rows whose texts differ at most in case and spacing."""
    groups: dict[tuple[str, str], list[int]] = {}
    for row, example in enumerate(examples):
        key = (spelling_key(example.text), spelling_key(example.text_pair or ""))
        groups.setdefault(key, []).append(row)
    return [rows for rows in groups.values() if len(rows) > 1]


def suspects(chances: Tensor, truth: Tensor, multi_label: bool) -> list[tuple[int, int, float]]:
    """(row, the label that it probably should have, its chance), the surest first."""
    other, columns = (chances * (1 - truth)).max(1)
    doubted = other > (1 + LIKELY) / 2 if multi_label else (chances * truth).sum(1) < UNLIKELY
    rows = (doubted & (other > LIKELY)).nonzero()[:, 0].tolist()
    found = [(row, int(columns[row]), float(other[row])) for row in rows]
    return sorted(found, key=lambda suspect: -suspect[2])


def warnings_for(
    examples: Sequence[AnyExample],
    support: Support,
    tokenizer: Tokenizer,
    max_tokens: int,
    prepare: Preparation,
) -> list[str]:
    return list(islice(_warnings(examples, support, tokenizer, max_tokens, prepare), MAX_WARNINGS))


def untaught_warnings(support: Support) -> list[str]:
    if not (untaught := support.untaught):
        return []
    return [
        f"These labels have no example: {listed(untaught)}. Until each has one, no text is "
        "turned away as out of scope, unless it is marked so or cannot be read."
    ]


def _warnings(
    examples: Sequence[AnyExample],
    support: Support,
    tokenizer: Tokenizer,
    max_tokens: int,
    prepare: Preparation,
) -> Iterator[str]:
    if foreign(tokenizer, [example.text for example in examples]):
        yield (
            "The examples are not in a language that this model knows, so accuracy will be poor. "
            'Set "model": "multilingual", which reads about 50 languages.'
        )
    if not prepare.clean and looks_like_mail([example.text for example in examples]):
        yield (
            "The examples look like mail, whose markup, quoted replies and signatures can outweigh "
            'the message. Set "clean": true to read only the message.'
        )
    texts = support.texts
    if cut := sum(text.truncated for text in texts):
        yield (
            f"{cut} of {len(texts)} examples were cut to {max_tokens} tokens. "
            "If their ends matter, raise max_tokens or set long_text to 'chunk'."
        )
    yield from lookalikes(support.labels)


def foreign(tokenizer: Tokenizer, texts: Sequence[str]) -> bool:
    """Whether an English vocabulary plainly fails these texts: they are mostly in another script,
    or their words come apart in many pieces and hardly any is a common English one."""
    english = all(len(pieces) == 1 for pieces in tokenizer.pieces(["because", "through", "which"]))
    if not english or tokenizer.vocabulary_size > MULTILINGUAL_VOCABULARY:
        return False
    found = (word for text in texts for word in re.findall(r"[^\W\d_]+", text[:500].lower()))
    words = list(islice(found, WORDS_SAMPLED))
    letters = "".join(words)
    if 2 * sum(not unicodedata.name(x, "").startswith("LATIN") for x in letters) > len(letters):
        return True
    if len(words) < WORDS_NEEDED:
        return False
    pieces = sum(map(len, tokenizer.pieces(words))) / len(words)
    return pieces > 1.45 and sum(word in COMMON_ENGLISH for word in words) < 0.05 * len(words)
