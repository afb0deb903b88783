"""Tell a PostgreSQL that has stopped answering from one that is busy with a long statement.

A paused server's kernel still acknowledges packets, so no TCP timeout fires, and a limit on each
statement would also stop migrations and large deletions. Instead, whoever has waited a while asks
a trivial question on a new connection, and gives up only if that goes unanswered too.
"""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

Result = TypeVar("Result")

WAIT_SECONDS, ANSWER_SECONDS = 2.0, 3.0


class WatchedConnection(psycopg.Connection[Any]):
    worth_waiting: Callable[[], bool]
    patience: float
    """The seconds of waiting between calls of `worth_waiting`."""

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except ConnectionTimeout:
            self.close()
            raise

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        """psycopg resumes it ten times a second, whether or not the socket is ready."""
        since = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                ready = yield awaited
                if not ready and time.monotonic() > since + self.patience:
                    if not self.worth_waiting():
                        raise ConnectionTimeout("the server does not answer")
                    since = time.monotonic()
                awaited = steps.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result


class SilenceWatch:
    """Opens connections that give up on a silent server, and none while it stays silent."""

    def __init__(self) -> None:
        self._silent, self._asking = False, threading.Lock()

    def connect(self, parameters: dict[str, Any]) -> WatchedConnection:
        # At once, or a queue of requests would each wait out a timeout in turn.
        if self._silent and not self._answers(parameters):
            raise ConnectionTimeout("the server does not answer")
        try:
            return _open(parameters, WAIT_SECONDS, lambda: self._answers(parameters))
        except ConnectionTimeout:
            self._silent = True
            raise

    def _answers(self, parameters: dict[str, Any]) -> bool:
        """One thread asks, and the others go by the last answer."""
        if self._asking.acquire(blocking=False):
            try:
                # A pooler accepts connections by itself, so only a query proves anything.
                with closing(_open(parameters, ANSWER_SECONDS, lambda: False)) as connection:
                    connection.execute("SELECT 1")
                self._silent = False
            except psycopg.Error as error:  # A refusal is an answer.
                self._silent = isinstance(error, ConnectionTimeout)
            finally:
                self._asking.release()
        return not self._silent


def _open(
    parameters: dict[str, Any], patience: float, worth_waiting: Callable[[], bool]
) -> WatchedConnection:
    connection = WatchedConnection.connect(**parameters)
    connection.patience, connection.worth_waiting = patience, worth_waiting
    return connection
