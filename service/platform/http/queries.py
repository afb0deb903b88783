"""Refuse what a route would otherwise ignore, since a filter that is ignored may erase it all."""

from collections.abc import Iterator, Mapping
from typing import get_args, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from handful.core.errors import InputError
from handful.service.platform.codes import ErrorCode

MAX_ECHO = 60


def query_parameters(dependant: Dependant) -> dict[str, bool]:
    """Each that the route takes, and whether it may be repeated."""
    return dict(_parameters(dependant))


def _parameters(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from ((name, _is_list(x.annotation)) for name, x in kind.model_fields.items())
        else:
            yield parameter.alias, _is_list(kind)
    for dependency in dependant.dependencies:
        yield from _parameters(dependency)


def _is_list(kind: object) -> bool:
    return any(get_origin(x) is list for x in (kind, *get_args(kind)))


def check_query(request: Request, known: Mapping[str, bool]) -> None:
    if not request.scope["query_string"]:
        return
    for name in request.query_params:
        if name not in known:
            fault = {"field": name[:MAX_ECHO], "known": ", ".join(known) or "none"}
            raise InputError(ErrorCode.query_parameter_unknown(**fault))
        if not known[name] and len(request.query_params.getlist(name)) > 1:
            raise InputError(ErrorCode.query_parameter_repeated(field=name))
