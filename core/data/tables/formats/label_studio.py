"""Label Studio's full JSON. Its JSON-MIN and CSV are tables already."""

from collections.abc import Sequence
from typing import Any

from handful.core.data.tables.cells import LeftOut, Row, Rows, check_width, majority
from handful.core.data.tables.codes import FileCode
from handful.core.errors import InputError

KINDS = ("choices", "taxonomy", "rating")


def flattened(rows: Rows, name: str, labelled: bool, controls: list[str]) -> Rows:
    """A task's data, and a column for each of `controls`. Other rows pass as they are."""
    for number, row in rows:
        if not isinstance(row.get("data"), dict) or "text" in row:
            yield number, row
        elif not labelled:
            yield number, {**row, **row["data"]}
        else:
            try:
                flat = _task(row, controls)
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(FileCode.label_studio_invalid(file=name, item=number)) from error
            check_width(name, len(controls))
            yield number, flat


def _task(task: Row, controls: list[str]) -> Row:
    data = {**task, **task["data"]}
    if (annotations := task.get("annotations", task.get("completions"))) is None:
        return data
    data = {"id": task.get("id"), **task["data"]}
    kept = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
    if not kept:
        return LeftOut(data, FileCode.skipped_unannotated)
    answers = [
        _answer(x.get("result") or []) for x in [x for x in kept if x.get("ground_truth")] or kept
    ]
    controls += [
        x for x in dict.fromkeys(x for answer in answers for x in answer) if x not in controls
    ]
    if not any(answers) and any(x.get("result") for x in kept):
        return LeftOut(data, FileCode.skipped_spans)
    return data | {control: _agreed(control, answers) for control in controls}


def _agreed(control: str, answers: Sequence[Row]) -> Any:
    """An annotator who chose in other controls and left this one alone has no vote in it."""
    return majority([x.get(control) for x in answers if control in x or not x] or [None])


def _answer(results: Sequence[Any]) -> dict[str, Any]:
    answer = {}
    for result in results:
        value = result.get("value") or {}
        # A choice with a start is about one span, and not the whole text.
        if (kind := next((x for x in KINDS if x in value), None)) and "start" not in value:
            chosen = sorted(value[kind]) if isinstance(value[kind], list) else value[kind]
            answer[str(result.get("from_name", "label"))] = {kind: chosen}
    return answer
