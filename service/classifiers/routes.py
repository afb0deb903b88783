from typing import Annotated

from fastapi import Query, Response

from handful.service.classifiers.actions import Classifiers
from handful.service.classifiers.schemas import ClassifierReply
from handful.service.classifiers.target import Named
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Limit, Provided, Tenant
from handful.service.platform.http.fields import NAME_PATTERN
from handful.service.platform.http.schemas import Page

router = new_router("/v1/classifiers", "classifiers")


@router.get("")
def list_classifiers(
    classifiers: Provided[Classifiers],
    tenant: Tenant,
    cursor: Annotated[str | None, Query(pattern=NAME_PATTERN)] = None,
    limit: Limit = 100,
) -> Page[ClassifierReply]:
    return classifiers.page(tenant, cursor, limit)


@router.get("/{name}")
def show_classifier(
    classifiers: Provided[Classifiers], target: Named, response: Response
) -> ClassifierReply:
    classifier = classifiers.show(target)
    response.headers["ETag"] = classifier.etag
    return classifier
