"""Make `Client`'s plain methods from the coroutines, with no event loop and no thread.

mypy follows a method that has `**options` through these only if it starts with `self, /`.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def run(coroutine: Coroutine[Any, Any, Result]) -> Result:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    coroutine.close()
    raise TypeError("`Client` cannot await. Give it a plain function, or use `AsyncClient`.")


def blocking(
    method: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Any, Arguments], Result]:
    @wraps(method)
    def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return run(method(self._calls, *args, **kwargs))

    return call


def iterating(
    method: Callable[Concatenate[Any, Arguments], AsyncIterator[Result]],
) -> Callable[Concatenate[Any, Arguments], Iterator[Result]]:
    @wraps(method)
    def call(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Iterator[Result]:
        return _each(method(self._calls, *args, **kwargs))

    # For `help` and a notebook's hints.
    signature = inspect.signature(method)
    returned = Iterator[get_args(signature.return_annotation)]  # type: ignore[misc,valid-type]
    vars(call)["__signature__"] = signature.replace(return_annotation=returned)
    return call


def _each(generator: Any) -> Iterator[Any]:
    try:
        while True:
            yield run(anext(generator))
    except StopAsyncIteration:
        return
    finally:
        run(generator.aclose())
