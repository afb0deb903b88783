"""Labels that are spelt alike, or that seem to be made of others."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from handful.core.data.examples import spelling_key
from handful.core.data.tables.codes import FileCode
from handful.core.messages import Message


def commonest(labels: Iterable[str], notes: list[Message]) -> dict[str, str]:
    """Each label's commonest spelling."""
    counts = Counter(labels)
    # Spreadsheets write 1 as 1.0, but beside 1.5 it may be a version number.
    fractions = any(re.fullmatch(r"-?\d+\.\d*[1-9]\d*", label) for label in counts)
    groups: dict[str, Counter[str]] = {}
    plain = {}
    for label, count in counts.items():
        whole = None if fractions else re.fullmatch(r"(-?\d+)[.,]0{1,2}", label)
        plain[label] = whole[1] if whole else " ".join(label.split())
        groups.setdefault(spelling_key(plain[label]), Counter())[plain[label]] += count
    chosen = {}
    for key, group in groups.items():
        chosen[key] = max(group, key=lambda x: (group[x], unicodedata.is_normalized("NFKC", x), x))
        if others := [x for x in group if x != chosen[key]]:
            notes.append(FileCode.labels_merged(label=chosen[key], others=others))
    for label, spelling in plain.items():
        if spelling != label and spelling in counts and not spelling.lstrip("-").isdecimal():
            notes.append(FileCode.labels_merged(label=spelling, others=[label]))
    return {label: chosen[spelling_key(spelling)] for label, spelling in plain.items()}


def joined(labels: Collection[str], multi_label: bool) -> Iterator[Message]:
    """A warning about the first label that is made of others."""
    for label in sorted(labels):
        for separator in ("" if multi_label else ";|,\n") + "#/+& ":
            parts = [part.strip() for part in label.split(separator)]
            # Single labels often hold `/+& `, so with those every part must be a label too.
            enough = any if separator in ";|,\n#" else all
            if parts[1:] and all(parts) and enough(part in labels for part in parts):
                if enough is any and not multi_label:
                    yield FileCode.label_may_be_several(label=label)
                else:
                    name = "space" if separator == " " else repr(separator)
                    yield FileCode.label_may_need_separator(label=label, separator=name)
                return


def lookalikes(labels: Iterable[str]) -> Iterator[Message]:
    """Warnings only, since `glass` and `glasses` may well be two labels."""
    seen: dict[str, str] = {}
    for label in sorted(labels, key=lambda x: (len(x), x)):
        if (key := _loose_key(label)) and (first := seen.setdefault(key, label)) != label:
            if spelling_key(first) == spelling_key(label):
                yield FileCode.labels_differ_in_case(label=first, other=label)
            else:
                yield FileCode.labels_alike(label=first, other=label)


def _loose_key(label: str) -> str:
    """A number keeps its sign and point, and `C#` its mark."""
    tokens = re.findall(r"(?<!\w)-?\d+(?:[.,-]\d+)*|[^\W_]+|\S", spelling_key(label))
    kept = [x for x in tokens if x[1:] or x == "#" or not unicodedata.category(x).startswith("P")]
    return "".join(map(_stem, kept)) or spelling_key(label)


def _stem(word: str) -> str:
    """A stem that a word shares with its English plural."""
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"(?<!s)s$", "", word)
    return (
        re.sub(r"(?<=[sxzho])e$", "", re.sub(r"ie$", "y", word)).removesuffix("s")
        if len(word) > 3
        else word
    )
