"""The further header rows of Qualtrics and SurveyMonkey."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from handful.core.data.tables.headers import Grid

QUALTRICS = {"startdate", "enddate", "responseid", "recordeddate"}
OPEN_ENDED = "Open-Ended Response"


def further_headers(grid: Grid) -> int:
    """How many rows under the first are not answers."""
    rows = [cells for _, cells in grid[:3]]
    for index in reversed(range(1, len(rows))):
        if any(re.match(r"""\{["']ImportId["']""", cell) for cell in rows[index]):
            return index
    if len(rows) < 2 or rows[0] == rows[1]:
        return 0
    # Qualtrics' workbooks have only the row of questions.
    spelt_out = any(cell.replace(" ", "").lower() in QUALTRICS for cell in rows[1])
    named = any(cell.lower() in (*QUALTRICS, "v1") or re.match(r"Q\d", cell) for cell in rows[0])
    return int((named and spelt_out) or OPEN_ENDED in rows[1])


def spread_questions(grid: Grid) -> Sequence[str]:
    """The header, with a name for each column that only SurveyMonkey's second row names.

    The options of a tick-all question all get the question's name, so they are read together.
    """
    (_, upper), *below = grid
    if not below or OPEN_ENDED not in below[0][1]:
        return upper
    names, question = [], ""
    for column, (name, option) in enumerate(zip_longest(upper, below[0][1], fillvalue="")):
        question = name or question
        answers = {x for _, cells in below[1:] for x in cells[column : column + 1] if x}
        ticks = answers <= {option} and not re.search(r"(?i)\bspecify\b", option)
        names.append(name or (option and (question if ticks else f"{question} - {option}")))
    return names
