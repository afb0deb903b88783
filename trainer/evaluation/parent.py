"""Whether continuing from a checkpoint has bettered it."""

import logging
import math
from collections.abc import Sequence

from scipy import stats

from handful.core.files import write_atomically
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, Model
from handful.trainer.config import TrainConfig
from handful.trainer.corpus import OWN_ROWS
from handful.trainer.evaluation.report import table
from handful.trainer.evaluation.results import Result, paired_difference
from handful.trainer.evaluation.run import Protocol, evaluate
from handful.trainer.monitor import CONSOLE
from handful.trainer.splits import Splits

logger = logging.getLogger(__name__)

SIGNIFICANCE, LEAST_TASKS = 0.05, 3


def compare_with_parent(
    model: Model, parent: Checkpoint, config: TrainConfig, tasks: Sequence[Splits]
) -> None:
    """Score both on the same support sets and test rows, and write and show `comparison.md`."""
    changed = [x for x in ("leopard", BASE, "grad2task") if {x, BASE} & config.stages.keys()]
    spec, parts = parent.read()
    method = next((x for x in changed if x in parts and x in METHODS), None)
    if not (tasks and method):
        logger.warning(
            "With no validation task or no method in common, the parent is not compared."
        )
        return
    before, protocol = model.beside(spec).with_parts(parts), Protocol(config.max_tokens)
    ours, theirs = (
        evaluate(
            x, x.checkpoint(), [method], {config.validation.shots: tasks}, protocol, config.output
        )
        for x in (model, before)
    )
    rows = (
        (
            a.task,
            len(task.test),
            b.accuracy,
            a.accuracy,
            f"{a.accuracy.mean - b.accuracy.mean:+.1f}",
        )
        for task, a, b in zip(tasks, ours, theirs, strict=True)
    )
    scores = table(["Validation task", "Test rows", "Parent", "This run", "Gain"], rows)
    found = verdict(ours, theirs, sum(len(task.test) for task in tasks))
    page = f"# Accuracy of {method}\n\n{scores}\n\n{found}\n"
    write_atomically(config.output / "comparison.md", page.encode())
    CONSOLE.out(page, highlight=False)


def verdict(ours: Sequence[Result], theirs: Sequence[Result], rows: int) -> str:
    """By a paired t-test over tasks, since one task's draws share their test rows."""
    gain = paired_difference(ours, theirs)
    said = f"The gain over the parent is {gain.mean:+.1f} points"
    if any(result.task.endswith(OWN_ROWS) for result in ours):
        return f"{said} on labels that were trained on. A new classifier will gain less."
    if gain.spread is None or len(ours) < LEAST_TASKS:
        return f"{said}. Under {LEAST_TASKS} tasks cannot show whether that holds for others."
    # Small tasks may agree by luck, so the error is at least that of the rows that changed.
    error = max(gain.spread, math.sqrt(100 * abs(gain.mean) / rows))
    clear = abs(gain.mean) > stats.t.isf(SIGNIFICANCE / 2, len(ours) - 1) * error
    finding = "it is better" if gain.mean > 0 else "it is worse, so keep the parent"
    return (
        f"{said}, with a standard error of {error:.1f} over {len(ours)} tasks: "
        f"{finding if clear else 'that may be chance'}."
    )
