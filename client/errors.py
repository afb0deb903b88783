"""Everything that the client raises, beside OSError for your own files.

ClientError
├── UnreachableError      no answer: wrong address, server down, or a timeout
├── BuildError            a build or another job failed or was cancelled
└── RefusedError          the server answered with an error; see `status`
    ├── InvalidError      400, 413, 415, 422
    ├── AuthError         401, 403
    ├── NotFoundError     404
    ├── ConflictError     409, 412
    └── UnavailableError  429 and 5xx, after retries
"""

from collections.abc import Mapping
from typing import Any


class ClientError(Exception):
    """`code` and `params` are the server's, for a program to act on. An error that the client
    finds by itself has no code."""

    def __init__(
        self, *args: object, code: str | None = None, params: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(*args)
        self.code, self.params = code, dict(params or {})


class UnreachableError(ClientError):
    pass


class BuildError(ClientError):
    pass


class RefusedError(ClientError):
    def __init__(
        self, detail: str, status: int = 0, request_id: str | None = None, **coded: Any
    ) -> None:
        super().__init__(detail, **coded)
        self.status, self.request_id = status, request_id


class InvalidError(RefusedError):
    pass


class AuthError(RefusedError):
    pass


class NotFoundError(RefusedError):
    pass


class ConflictError(RefusedError):
    pass


class UnavailableError(RefusedError):
    pass


def refusal(status: int) -> type[RefusedError]:
    if status == 429 or status >= 500:
        return UnavailableError
    return {
        **dict.fromkeys((400, 413, 415, 422), InvalidError),
        **dict.fromkeys((401, 403), AuthError),
        404: NotFoundError,
        **dict.fromkeys((409, 412), ConflictError),
    }.get(status, RefusedError)
