"""Labels that are spelt alike, or that seem to be made of others."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from handful.core.data.examples import spelling_key
from handful.core.data.tables.codes import FileCode
from handful.core.messages import Message

# How a language model wraps its answer. What follows the label must be several words long, since
# `billing (EU)` may be a label of its own.
WORDY = re.compile(
    r"(?is)[\W_]*(?:(?:the |this |its )?(?:\w+ )?(?:category|label|class|intent|topic|sentiment"
    r"|answer|classification|output)(?: (?:of|for) (?:the|this) \w+)?[*_\"]*(?: ?[:=]| -| is:?)"
    r"|(?:the|this|it|i) (?:(?!\w*not\b|never)\w+ ){0,5}(?:classif\w+|categori\w+|label\w*)"
    r"(?: it| this(?: \w+)?)? as:?)?[\s*_`'\"“]*(?P<label>[^\n]+?)[*_`'\"”]*"
    r"(?:(?: \(| [-\u2013\u2014] |, (?:because|since|as) |[.:]\s+|\n+)(?:\S+\s+){3,}\S+"
    r"|\.?[*`'\"”}\]]*)"
)
WORDY_WORDS, WORDY_COUNT, WORDY_CHARACTERS = 4, 2, 400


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
    chosen |= _unwrapped(chosen, {key: group.total() for key, group in groups.items()}, notes)
    return {label: chosen[spelling_key(spelling)] for label, spelling in plain.items()}


def _unwrapped(
    names: dict[str, str], counts: dict[str, int], notes: list[Message]
) -> dict[str, str]:
    """The label that each of a model's wordy answers names. Those in doubt get a warning."""
    merged, doubted = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for key, name in names.items():
        found = WORDY.fullmatch(name) if len(name) < WORDY_CHARACTERS else None
        inner = spelling_key(found["label"]) if found else key
        rare, words = counts[key] <= WORDY_COUNT, re.findall(r"\w+", key)
        explains = found and found.end("label") < len(name) - 3
        if inner != key and inner in names and key != f"{inner}." and (rare or not explains):
            merged[inner].append(key)
        elif rare and len(words) >= WORDY_WORDS:
            runs = {" ".join(words[n : n + size]) for n in range(len(words)) for size in (1, 2, 3)}
            for other in sorted(x for x in runs & names.keys() if counts[x] > counts[key]):
                doubted[other].append(key)
    for code, groups in ((FileCode.labels_merged, merged), (FileCode.labels_wrap_label, doubted)):
        notes += [code(label=names[x], others=[names[y] for y in groups[x]]) for x in groups]
    return {key: names[inner] for inner, keys in merged.items() for key in keys}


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
