"""Replies that are files."""

from collections.abc import Iterator
from typing import Any

from fastapi.responses import StreamingResponse

from handful.service.platform.quotas import each_in_thread


def downloads(*media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}


def attachment(name: str, content: Iterator[bytes], media_type: str) -> StreamingResponse:
    """`name` is made of a classifier's, so it needs no escaping."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(each_in_thread(content), headers=headers, media_type=media_type)
