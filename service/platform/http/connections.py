"""Close connections that hold a socket or a buffer, and get no further.

uvicorn times only the silence after a reply, and any byte ends that timer for good. It would wait
for ever for a first request, for the end of a request's headers, and for a caller to read.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 2**20
# A caller may well pause in a download, to work on what it has.
READER_PATIENCE = 10


class TimedProtocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, patience: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._patience = patience
        self._awaiting_headers: asyncio.TimerHandle | None = None
        self._awaiting_reader: asyncio.TimerHandle | None = None
        self._header_bytes: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        _cancel(self._awaiting_headers)
        _cancel(self._awaiting_reader)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.transport.close()

    def on_message_begin(self) -> None:
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        _cancel(self._awaiting_headers)
        super().on_headers_complete()
        if self.cycle and self.cycle.transport is self.transport:
            self.cycle.transport = OneWrite(self.transport, self.loop)  # type: ignore[assignment]

    def on_response_complete(self) -> None:
        # This also ends a body that goes on arriving after it was refused.
        if not self.pipeline:
            self._await_headers()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._await_reader()

    def resume_writing(self) -> None:
        _cancel(self._awaiting_reader)
        super().resume_writing()

    def _await_headers(self) -> None:
        self._awaiting_headers = self.loop.call_later(self._patience, self.transport.close)

    def _await_reader(self, unsent_before: int | None = None) -> None:
        if (unsent := self.transport.get_write_buffer_size()) == unsent_before:
            self.transport.abort()  # `close` would wait for the buffer to be sent.
        else:
            seconds = READER_PATIENCE * self._patience
            self._awaiting_reader = self.loop.call_later(seconds, self._await_reader, unsent)


class OneWrite:
    """One reply's transport. It sends the headers with a body that follows at once, which spares
    a packet, and spares the caller waking twice."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: bytes | None = None

    def __getattr__(self, name: str) -> Any:
        self._flush()
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._held is None:
            self._held = data
            self._loop.call_soon(self._flush)
        else:
            held, self._held = self._held, b""
            self._transport.write(held + data)

    def _flush(self) -> None:
        if self._held and not self._transport.is_closing():
            self.write(b"")


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()
