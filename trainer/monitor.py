"""A progress bar on the terminal, and curves for TensorBoard."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

logger = logging.getLogger(__name__)

Report = Callable[[int, Mapping[str, float]], None]
"""(updates done, figures by name)."""

LOG_EVERY = 25
CONSOLE = Console(stderr=True)
"""Log through it too, so that lines appear above the bar."""


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=CONSOLE, disable=not CONSOLE.is_terminal)


@contextmanager
def monitor(stage: str, folder: Path, done: int, total: int, *, leads: bool) -> Iterator[Report]:
    if not leads:
        yield lambda updates, figures: None
        return
    from torch.utils.tensorboard import SummaryWriter

    # Purging hides what a killed run reported after its last saved state.
    curves = SummaryWriter(str(folder), purge_step=done + 1 if done else 0, flush_secs=10)
    with curves, progress_bar() as bar:
        row = bar.add_task(stage, total=total, completed=done)
        losses: list[float] = []

        def report(updates: int, figures: Mapping[str, float]) -> None:
            for name, value in figures.items():
                curves.add_scalar(name, value, updates)
            if (accuracy := figures.get("validation/mean")) is not None:
                logger.info("%s %d/%d: validation accuracy %.2f", stage, updates, total, accuracy)
                return
            losses[:] = [*losses[1 - LOG_EVERY :], figures["train/loss"]]
            loss = sum(losses) / len(losses)
            bar.update(row, completed=updates, description=f"{stage}, loss {loss:.3f}")
            if bar.disable and updates % LOG_EVERY == 0:
                logger.info("%s %d/%d: loss %.3f", stage, updates, total, loss)

        yield report
