from collections.abc import Iterator
from contextlib import contextmanager

from handful.client.errors import InvalidError
from handful.core.errors import InputError


class DataError(InputError, ValueError):
    """Texts, labels or options that cannot be used. scikit-learn expects a ValueError for them."""


@contextmanager
def as_data_errors() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (InputError, InvalidError) as error:
        raise DataError(*error.args) from error
