from typing import Annotated

from fastapi import Query

from handful.service.audit import actions
from handful.service.audit.schemas import AuditQuery, AuditReply
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Provided, Tenant
from handful.service.platform.http.schemas import Page
from handful.service.platform.settings import Settings

router = new_router("/v1", "operations")


@router.get("/audit")
def list_audit(
    database: Provided[Database],
    settings: Provided[Settings],
    tenant: Tenant,
    query: Annotated[AuditQuery, Query()],
) -> Page[AuditReply]:
    """Who changed what, newest first."""
    return actions.page(database, settings, tenant, query)
