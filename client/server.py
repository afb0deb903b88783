"""The client's methods that concern no one classifier, and their answers."""

from typing import Any

from .arguments import File, as_form
from .calls import Calls
from .errors import UnavailableError, UnreachableError
from .replies import Fallible, Label, Reply, Warned


class Caller(Reply):
    tenant: str
    scope: str
    key_id: str | None
    """None on a server without keys."""
    name: str | None = None


class Model(Reply):
    name: str
    description: str | None = None
    checkpoint: str
    backbone: str
    methods: list[str]
    max_tokens: int
    device: str
    runtime: str


class Preview(Warned, Fallible):
    """Its `error` says why no classifier could be made from the file as it is."""

    columns: list[str]
    rows: list[list[str]]
    text_columns: list[str]
    pair_column: str | None = None
    label_columns: list[str]
    label_levels: bool = False
    multi_label: bool
    examples: int
    labels: list[Label]
    offered_scale: list[str] | None = None
    looks_like_mail: bool = False


class ServerCalls(Calls):
    async def caller(self) -> Caller:
        """Whose key this is, and what it may do."""
        return Caller(**await self._json("GET", "/v1/caller"))

    async def models(self) -> list[Model]:
        return [x async for x in self._pages(Model, "/v1/models")]

    async def preview(self, /, source: File, **options: Any) -> Preview:
        """How `create` would read a file, or `add_texts` with `labelled=False`."""
        with await self._open(source) as file:
            form: dict[str, Any] = {"files": {"file": file}, "data": as_form(options)}
            return Preview(**await self._json("POST", "/v1/previews", **form))

    async def metrics(self) -> str:
        """In Prometheus's text format. It needs the scope `admin`."""
        return (await self._transport.send("GET", "/metrics")).text

    async def is_alive(self) -> bool:
        return await self._answers("/healthz")

    async def is_ready(self) -> bool:
        """Whether its database answers and its model works."""
        return await self._answers("/readyz")

    async def _answers(self, path: str) -> bool:
        try:
            await self._json("GET", path, retries=0)
        except (UnavailableError, UnreachableError):
            return False
        return True
