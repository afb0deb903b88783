from fastapi import Request

from handful.service.platform.callers import Caller
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import needs

router = new_router("/v1", "operations")


@router.get("/caller", openapi_extra=needs("predict"))
async def show_caller(request: Request) -> Caller:
    """Whose key this is, and what it may do. `key_id` is null on a server without keys."""
    caller: Caller = request.scope["caller"]
    return caller
