"""Find the columns that hold the text."""

import re
from collections.abc import Sequence
from statistics import fmean

from handful.core.data.tables.candidates import Candidates, called
from handful.core.data.tables.cells import SAMPLE, is_code, listed
from handful.core.data.tables.hints import LEAD_NAMES, TEXT_NAMES, name_key
from handful.core.errors import InputError

PROSE_WORDS, PROSE_CHARACTERS = 3, 8
UNSPACED = "\u0e00"
"""From Thai onwards, scripts may put no space between words."""
# A column with no more values than this, all short and much repeated, puts its rows in groups.
MOST_GROUPS = 8
ADDRESS = re.compile(r"\S+@\S+\.\w+|https?://\S+")
PERSON = re.compile(
    r"(customer|user|agent|assignee|author|requester|respondent)(_?name)?|(first|last|full)_?name"
)


def recall_text(among: Candidates, free: Sequence[str]) -> list[str]:
    """The columns that the classifier was taught from, if the table has them."""
    names = among.table.remembered.text
    found = among.recalled(names, free)
    if len(found) < len(names) and all(name_key(x) in LEAD_NAMES for x in found):
        return []  # The body goes by another name here, and a guess joins the subject to it.
    if found and not any(map(among.values, found)):
        raise _empty(among, found[-1])
    return found


def guess_text(
    among: Candidates, free: Sequence[str], reserved: Sequence[str], labelled: bool
) -> list[str]:
    table = among.table
    empty = [x for x in called(free, TEXT_NAMES) if not among.values(x)]
    free = [x for x in among.meaningful(free) if among.values(x)]
    named = called([x for x in free if name_key(x) == "text" or not among.nested(x)], TEXT_NAMES)
    if "issue_key" in map(name_key, table.columns):  # Jira's comments come after the issue.
        named = [x for x in named if name_key(x) == "description"]
    lead = called(free, LEAD_NAMES)[:1]
    prose = [x for x in free if not among.sparse(x) and _is_prose(among, x)]
    full = [x for x in named if not among.sparse(x)]
    if not full and named and prose and not lead:
        among.pass_over(named, "text_column")
    elif body := among.only("text_column", full or named):
        return [body] if name_key(body) == "text" else [*lead, body]
    if empty and not named and (name_key(empty[0]) == "text" or not (prose or lead)):
        raise _empty(among, empty[0])
    if lead and (empty or "issue_key" in map(name_key, table.columns)):
        return lead
    filled = [x for x in table.columns if x not in reserved and among.values(x)]
    if not (worded := prose or [x for x in free if _may_be_text(among, x, labelled)]):
        if not filled:
            raise InputError(f"{table.name} has no texts; its columns are {listed(table.columns)}.")
        raise InputError(
            f"{table.name} has no texts, only numbers, dates, ids or the like in {listed(filled)}. "
            "Add a column of texts, or set text_column."
        )
    return [_longest(among, worded)]


def _empty(among: Candidates, column: str) -> InputError:
    table = among.table
    where = f" in its first {SAMPLE} {table.unit}s" if len(table.sample) == SAMPLE else ""
    return InputError(
        f"{table.name}: the column {column[:40]!r} is empty{where}. Fill it, or set text_column."
    )


def _may_be_text(among: Candidates, column: str, labelled: bool) -> bool:
    """Of a column that is no prose and has no usual name."""
    values, alone = among.values(column), not among.table.columns[1:]
    if alone and values[1:] and not among.table.header_row:
        values = values[1:]  # The first may be a name that was not recognised as one.
    if among.nested(column) and not alone:
        return False
    if all(map(is_code, values)):
        return False
    if labelled or alone:  # Whoever labels or lists names or addresses means to classify them.
        return True
    groups = len(set(values)) <= min(MOST_GROUPS, len(values) / 2)
    short = all(len(x.split()) < PROSE_WORDS and x[0] < UNSPACED for x in values)
    personal = PERSON.fullmatch(name_key(column)) or all(ADDRESS.fullmatch(x[:200]) for x in values)
    return not (personal or (groups and short))


def _is_prose(among: Candidates, column: str) -> bool:
    values = among.values(column)
    if among.nested(column) or all(map(is_code, values)) or len(set(values)) <= len(values) / 2:
        return False
    unspaced = fmean(sum(x >= UNSPACED for x in value[:100]) for value in values)
    return fmean(len(x.split()) for x in values) >= PROSE_WORDS or unspaced >= PROSE_CHARACTERS


def _longest(among: Candidates, columns: Sequence[str]) -> str:
    table = among.table
    words = {x: sum(len(value.split()) for value in among.values(x)) for x in columns}
    if max(words.values()) < 2 * len(table.sample):  # Single words, or a script without spaces.
        words = {x: sum(map(len, among.values(x))) for x in columns}
    close = [x for x in columns if 1.5 * words[x] > max(words.values())]
    # Of two columns alike in length, the one that repeats itself holds the labels.
    distinct = [x for x in close if len(set(among.values(x))) > 0.8 * len(table.sample)]
    return among.only("text_column", distinct or close) or columns[0]
