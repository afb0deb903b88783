"""What an erasure is asked to erase, and what a dry run answers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from handful.service.classifiers import Kind
from handful.service.platform.http.fields import Filled, Spelled, Stored
from handful.service.platform.http.schemas import Reply, RequestBody, Warned

MAX_IDS, MAX_PHRASE = 1_000, 1_000


class NewErasure(RequestBody):
    """With both `search` and `ids`, it erases what either finds."""

    search: Annotated[Stored, Field(max_length=MAX_PHRASE)] | None = None
    """A phrase of at least four letters or digits, such as a name or an address."""
    ids: list[Annotated[Filled, Spelled]] = Field([], max_length=MAX_IDS, fail_fast=True)
    """Those of examples, stored texts, inputs, predictions or test rows, or values of a column."""
    dry_run: bool = False
    retire_unchecked: bool = False
    """Also retire every version that learned from a text which was removed earlier."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.search is None and not self.ids:
            raise ValueError("give `search`, or some `ids`")
        return self


class ErasureMatch(Reply):
    kind: Kind
    classifier: str | None
    text: str
    """Its beginning."""


class ErasurePreview(Warned):
    """The answer to a dry run. Its warnings say what the erasure cannot reach."""

    erased: dict[str, int]
    """How many it would erase, for each kind of place."""
    retired: dict[str, list[int]]
    """The versions that it would delete, by classifier."""
    matches: list[ErasureMatch]
    """A few of the texts, to check that they are the person's."""
