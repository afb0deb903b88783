from handful.service.platform.callers import Caller
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Calling

router = new_router("/v1", "operations")


@router.get("/caller")
async def show_caller(caller: Calling) -> Caller:
    """Whose key this is, and what it may do. Without keys, `key_id` and `name` are null."""
    return caller
