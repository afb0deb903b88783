"""Read a file by the columns that a classifier remembers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from fastapi import Request

from handful.core.data.tables.hints import ReadColumns
from handful.service.classifiers.actions import Classifiers
from handful.service.classifiers.target import Target
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.quotas import in_thread
from handful.service.uploads import Upload, read_upload


@asynccontextmanager
async def read_upload_for(request: Request, target: Target) -> AsyncIterator[Upload]:
    """A file that is to be read by the columns that this classifier was taught from."""
    async with read_upload(request) as upload:
        yield await remembering(request, target, upload)


async def remembering(request: Request, target: Target, upload: Upload) -> Upload:
    found = await in_thread(part_of(request, Classifiers).read_columns, target)
    return replace(upload, remembered=ReadColumns(**found or {}))
