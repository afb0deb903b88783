"""The classifier that a request names, and the ways in which it may not be there."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Path, Query

from handful.service.platform.codes import ErrorCode
from handful.service.platform.errors import NotFoundError, NotReadyError
from handful.service.platform.http.dependencies import Tenant
from handful.service.platform.http.fields import MAX_INTEGER, NAME_PATTERN


@dataclass(frozen=True)
class Target:
    tenant: str
    name: str
    if_match: frozenset[str] | None = None
    """If given, it may be changed only while its entity tag is one of these. `*` is any."""

    def matches(self, tag: str) -> bool:
        return self.if_match is None or bool(self.if_match & {"*", tag})

    def missing(self) -> NotFoundError:
        return NotFoundError(ErrorCode.classifier_not_found(classifier=self.name))


PathName = Annotated[str, Path(pattern=NAME_PATTERN)]


async def _named(tenant: Tenant, name: PathName) -> Target:
    return Target(tenant, name)


Named = Annotated[Target, Depends(_named)]


async def _changing(named: Named, if_match: Annotated[str | None, Header()] = None) -> Target:
    # A proxy that compresses marks our tags as weak, but each still names one revision.
    given = (tag.strip().removeprefix("W/") for tag in (if_match or "").split(","))
    tags = None if if_match is None else frozenset(given)
    return Target(named.tenant, named.name, tags)


Changing = Annotated[Target, Depends(_changing)]
VersionNumber = Annotated[
    int | None, Query(ge=1, le=MAX_INTEGER, description="By default, the one that serves.")
]


def entity_tag(classifier_id: str, revision: int) -> str:
    return f'"{classifier_id}.{revision}"'


def not_ready(name: str) -> NotReadyError:
    return NotReadyError(ErrorCode.classifier_not_ready(classifier=name))


def no_version(name: str, number: int | None) -> NotFoundError:
    return NotFoundError(
        ErrorCode.version_not_found(field="version", version=number, classifier=name)
    )
