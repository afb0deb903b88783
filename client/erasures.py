"""The client's method that erases a person, and its reply."""

from collections.abc import Iterable

from pydantic import Field

from .calls import Calls
from .replies import Job, Reply, Warned
from .waiting import Watcher


class ErasureMatch(Reply):
    kind: str
    classifier: str | None
    text: str


class Erasure(Warned):
    """Its warnings say what it cannot reach."""

    erased: dict[str, int]
    """A count for each kind of place."""
    retired: dict[str, list[int]]
    """The versions that are deleted, by classifier."""
    matches: list[ErasureMatch] = Field([])
    """A few of the texts, in a dry run."""


class ErasureCalls(Calls):
    async def erase(
        self,
        search: str | None = None,
        *,
        ids: str | Iterable[str] = (),
        dry_run: bool = False,
        retire_unchecked: bool = False,
        watch: Watcher | None = None,
    ) -> Erasure:
        """Erase a phrase or some ids from all of the tenant's classifiers and files, for good, and
        wait until what learned from them is rebuilt. Look at a `dry_run` first."""
        body = {"search": search, "ids": [ids] if isinstance(ids, str) else list(ids)}
        options = {"dry_run": dry_run, "retire_unchecked": retire_unchecked}
        request = {"params": {"wait": 0}, "json": body | options, "repeatable": dry_run}
        reply = await self._json("POST", "/v1/erasures", **request)
        if dry_run:
            return Erasure(**reply)
        return Erasure(**dict(await self._finished(Job(**reply).id, watch)))
