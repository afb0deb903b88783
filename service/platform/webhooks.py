"""How the operator sets a webhook. No request can name an address or a secret."""

import base64
import hashlib
import os
from typing import Literal, get_args

import httpx
from pydantic import BaseModel, ConfigDict, Field, field_validator

Event = Literal[
    "version.promoted", "version.held", "build.failed", "batch.finished", "alert.raised"
]
SECRET_BYTES = range(24, 65)


class WebhookSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: str
    secret_env: str
    """The environment variable that holds its secret, or several with spaces between them."""
    tenant: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")
    """Without one, it hears of every tenant."""
    events: list[Event] = Field(list(get_args(Event)), min_length=1)
    timeout_seconds: float = Field(15, gt=0, le=300)

    @field_validator("url")
    @classmethod
    def _address(cls, url: str) -> str:
        try:
            parts = httpx.URL(url)
        except httpx.InvalidURL:
            parts = httpx.URL()
        usable = parts.host and not parts.userinfo and (parts.port or 0) < 2**16
        if parts.scheme not in ("http", "https") or not usable:
            raise ValueError("must be an http:// or https:// address that holds no password")
        return url

    @field_validator("secret_env")
    @classmethod
    def _set(cls, name: str) -> str:
        # The message leaves the name out, since a secret may have been given in its place.
        try:
            secrets = _secrets(name)
        except ValueError:
            secrets = []
        if not secrets or any(len(x) not in SECRET_BYTES for x in secrets):
            raise ValueError(
                "must name an environment variable that holds whsec_ and then 24 to 64 bytes in "
                "base64; make one with `echo whsec_$(openssl rand -base64 32)`"
            )
        return name

    @property
    def secrets(self) -> list[bytes]:
        return _secrets(self.secret_env)

    @property
    def key(self) -> str:
        """Stands for it in the database, since its address may hold a token."""
        return hashlib.sha256(f"{self.tenant or ''} {self.url}".encode()).hexdigest()[:16]

    def hears(self, tenant: str, event: Event) -> bool:
        return self.tenant in (None, tenant) and event in self.events


def _secrets(variable: str) -> list[bytes]:
    given = (x.removeprefix("whsec_").rstrip("=") for x in os.environ.get(variable, "").split())
    return [base64.b64decode(x + "=" * (-len(x) % 4), validate=True) for x in given]
