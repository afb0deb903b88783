from functools import partial

from fastapi import Request

from handful.core.messages import Message
from handful.service.classifiers import Named, read_upload_for
from handful.service.platform.http.admission import is_upload
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import NO_JSON, Calling, Provided
from handful.service.platform.quotas import TenantQueue, in_thread
from handful.service.suggestions.schemas import Suggest, Suggestions
from handful.service.suggestions.sent import SentSuggester
from handful.service.suggestions.stored import StoredSuggester
from handful.service.uploads import (
    VersionForm,
    beside_hints,
    form_schema,
    notes_of,
    parse_inputs,
    validate,
)

router = new_router("/v1/classifiers/{name}", "quality")

FILE_SAMPLE = 1_000


class SuggestForm(VersionForm):
    """Of a long file, a sample of 1,000 rows is looked at; `index` then counts within it."""

    count: int | None = None


@router.post("/suggestions", openapi_extra=form_schema(SuggestForm))
async def suggest(
    stored: Provided[StoredSuggester],
    sent: Provided[SentSuggester],
    queue: Provided[TenantQueue],
    target: Named,
    caller: Calling,
    request: Request,
    body: Suggest = NO_JSON,
) -> Suggestions:
    """Choose the unlabelled texts most worth labelling: of those sent, or else of those stored."""
    notes: list[Message] = []
    if (sampled := is_upload(request.headers)) or "inputs" in body.model_fields_set:
        caller.require("write")  # It would predict for a key that may not.
    if sampled:
        async with read_upload_for(request, target) as upload:
            form = upload.form(SuggestForm)
            parsed = await in_thread(upload.parse, form, partial(parse_inputs, size=FILE_SAMPLE))
        body, notes = validate(Suggest, parsed["body"] | beside_hints(form)), notes_of(parsed)
    elif "inputs" not in body.model_fields_set:
        return await queue.run(target.tenant, stored.suggest, target, caller, body)
    found = await sent.suggest(target, body, request.is_disconnected, sampled=sampled)
    found.warnings = notes
    return found
