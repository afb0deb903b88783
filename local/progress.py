from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm  # Its plain form works in a notebook without widgets too.

from handful.core.learning.progress import Report

QUIET_SECONDS = 5.0
FORMAT = "Fitting {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(shown: bool) -> Iterator[Report]:
    """It appears only once a fit has proved long."""
    with tqdm(
        total=1, delay=QUIET_SECONDS, disable=not shown, leave=False, miniters=0, bar_format=FORMAT
    ) as bar:
        yield lambda share: bar.update(share - bar.n)
