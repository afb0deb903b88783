"""Send requests, and repeat those that can safely be repeated."""

import random
import time
from typing import Any

import httpx

from handful.client.errors import UnreachableError, refusal

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
# The request never left, so even one that is not repeatable may be sent again.
UNSENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise UnreachableError(
                f"The server's address must start with http:// or https://: {url}"
            )
        if key and not key.isascii():
            raise refusal(401)("The key holds characters that no key has. Copy it again.", 401)
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        try:
            self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)
        except httpx.InvalidURL as error:
            raise UnreachableError(f"The server's address is not valid: {error}") from error
        self._retries = retries

    def close(self) -> None:
        self._http.close()

    def send(
        self, verb: str, path: str, *, repeatable: bool = True, stream: bool = False, **request: Any
    ) -> httpx.Response:
        """A successful response. A streamed one is the caller's to close."""
        attempt = 0
        while True:
            pause, last = FIRST_PAUSE * 2**attempt, attempt == self._retries
            try:
                built = self._http.build_request(verb, path, **request)
                if (response := self._http.send(built, stream=stream)).is_success:
                    return response
                response.read()
            except httpx.RequestError as error:
                if last or not (repeatable or isinstance(error, UNSENT)):
                    raise self.unreachable(error) from error
            else:
                status, after = response.status_code, response.headers.get("Retry-After", "")
                # These two say that nothing was done; after a 5xx, something may have been.
                undone = status == 429 or (status == 409 and after)
                if last or not (undone or (repeatable and status in (502, 503, 504))):
                    raise refusal(status)(
                        _detail(response), status, response.headers.get("X-Request-ID")
                    )
                pause = max(pause, int(after) if after.isdecimal() else 0)
            time.sleep(min(pause, LONGEST_PAUSE) * random.uniform(1, 1.25))
            attempt += 1

    def unreachable(self, error: Exception) -> UnreachableError:
        place = self._http.base_url.copy_with(userinfo=b"")
        return UnreachableError(
            f"No answer from {place} ({type(error).__name__}). Check that `handful serve` is "
            "running there, or name another address."
        )


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"The server answered {response.status_code} {response.reason_phrase}."
