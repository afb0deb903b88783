"""Tasks as LEOPARD's authors publish them: `NAME_eval.json` and `NAME_train_DRAW_K.json`."""

import json
import logging
import re
from pathlib import Path

from handful.core.data.examples import Example
from handful.core.errors import InputError
from handful.trainer.rows import to_example

logger = logging.getLogger(__name__)

SUPPORT = re.compile(r".+_train_(?P<draw>\d+)_(?P<k>\d+)\.json")
COLUMNS = {"sentence1": "text", "sentence2": "text_pair", "label": "label"}


def is_published(folder: Path) -> bool:
    return any(SUPPORT.fullmatch(path.name) for path in folder.glob("*.json"))


def published_supports(folder: Path, shots: int) -> dict[int, list[Example]]:
    """By draw. One of the authors' files is empty, and its draw is left out."""
    names = (SUPPORT.fullmatch(path.name) for path in folder.glob("*.json"))
    files = {int(x["draw"]): folder / x[0] for x in names if x and int(x["k"]) == shots}
    return {draw: examples for draw, path in files.items() if (examples := _read(path))}


def published_test(folder: Path) -> list[Example]:
    files = sorted(folder.glob("*_eval.json"))
    if len(files) != 1:
        raise InputError(
            f"{folder} needs one test file, NAME_eval.json, and has {len(files)}. Mend that, or "
            "choose other tasks with --only."
        )
    return _read(files[0])


def _read(path: Path) -> list[Example]:
    try:
        rows = json.loads(path.read_bytes().strip() or b"[]")
        renamed = [{ours: row.get(theirs) for theirs, ours in COLUMNS.items()} for row in rows]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a JSON list of objects: {error}") from error
    if not renamed:
        logger.warning("%s is empty.", path)
    return [to_example(f"{path}, item {number}", row) for number, row in enumerate(renamed, 1)]
