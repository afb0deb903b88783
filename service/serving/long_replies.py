"""Write a reply with a score for every input and label, without holding all of it."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from pydantic_core import to_json

from handful.service.platform.limits import HasText
from handful.service.platform.quotas import each_in_thread
from handful.service.serving.predictor import in_thread_unless_small

PIECE_BYTES = 2**20


async def list_reply(
    envelope: BaseModel | None, items: Iterable[object], inputs: Sequence[HasText]
) -> Response:
    """The envelope as JSON, with the items in its first list, which is empty.

    A reply of one piece is sent whole. A longer one is written as fast as the caller reads it.
    """
    pieces = _pieces(to_json(envelope or []), items)
    first = await in_thread_unless_small(lambda: next(pieces), inputs)
    if len(first) < PIECE_BYTES:
        return Response(first, media_type="application/json")

    async def every_piece() -> AsyncIterator[bytes]:
        yield first
        async for piece in each_in_thread(pieces):
            yield piece

    return StreamingResponse(every_piece(), media_type="application/json")


def _pieces(envelope: bytes, items: Iterable[object]) -> Iterator[bytes]:
    """Only the last can be shorter than PIECE_BYTES."""
    before, after = envelope.split(b"[]", 1)
    piece = bytearray(before + b"[")
    for number, item in enumerate(items):
        piece += (b"," if number else b"") + to_json(item)
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]" + after)
