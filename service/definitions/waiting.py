"""Answer a request that defines a classifier."""

from fastapi import Request, Response

from handful.service.classifiers import STILL_ADAPTING, ClassifierReply, Target, when_built
from handful.service.definitions.actions import Definitions
from handful.service.definitions.checked import Taken
from handful.service.definitions.dry_runs import notes_on
from handful.service.definitions.parsed import ParsedDefinition
from handful.service.models import giving_up_after, watching_downloads
from handful.service.platform.http.dependencies import part_of
from handful.service.platform.quotas import in_thread

DEFINED = STILL_ADAPTING | {201: {"model": ClassifierReply, "description": "Created."}}


async def define(
    request: Request,
    response: Response,
    target: Target,
    definition: ParsedDefinition,
    taken: Taken,
    wait: float,
) -> ClassifierReply:
    # A saved classifier, and texts that must not be too long, are checked against the model.
    with watching_downloads(giving_up_after(wait)):
        defined = await in_thread(part_of(request, Definitions).define, target, definition, taken)
    response.status_code = 201 if defined.new else 200
    reply = await when_built(request, response, defined.record, wait)
    reply.warnings += notes_on(defined.changes, sent=definition.saved is not None)
    return reply
