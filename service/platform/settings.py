"""Every setting. Each is also an environment variable: `port` is HANDFUL_PORT."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from handful.core.errors import explain
from handful.core.specs import BackboneSpec
from handful.service.platform.errors import SetupError
from handful.service.platform.teachers import READER, TeacherSpec
from handful.service.platform.webhooks import WebhookSpec

MEGABYTE = 2**20
MIN_KEY_LENGTH = 24


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HANDFUL_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("handful-data")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None

    device: str = "auto"
    threads: PositiveInt | None = None
    job_niceness: int = Field(10, ge=0, le=19)
    precision: Literal["auto", "fp32", "int8", "fast"] = "auto"
    optional_models: list[Literal["multilingual", "large"]] = ["multilingual", "large"]
    multilingual: bool = False
    models: dict[str, Path | BackboneSpec] = {}
    reader: Literal["auto", "preload", "off"] = "auto"
    reader_model: str | BackboneSpec | None = None
    teachers: dict[str, TeacherSpec] = {}
    webhooks: list[WebhookSpec] = []

    admin_key: SecretStr | None = None
    no_auth: bool = False
    allowed_hosts: list[str] = []

    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    worker_metrics_port: Annotated[int, Field(ge=1, le=65535)] | None = None

    lease_seconds: PositiveFloat = 20
    max_attempts: PositiveInt = 3
    tenants_at_once: PositiveInt = 3
    keep_versions: PositiveInt = 10
    keep_results_hours: PositiveFloat = 24
    keep_audit_days: float = Field(365, gt=0, le=36_500)
    outage_seconds: NonNegativeFloat = 300
    drain_seconds: NonNegativeFloat = 0
    shutdown_seconds: PositiveInt = 25
    cache_bytes: PositiveInt = 2048 * MEGABYTE

    max_body_bytes: PositiveInt = 16 * MEGABYTE
    max_upload_bytes: PositiveInt = 256 * MEGABYTE
    max_parse_bytes: PositiveInt = 4096 * MEGABYTE
    max_parse_seconds: PositiveFloat = 600
    max_examples: PositiveInt = 20_000
    max_texts: PositiveInt = 200_000
    max_test_rows: PositiveInt = 5_000
    max_kept: PositiveInt = 20
    max_labels: PositiveInt = 1_000
    max_inputs: PositiveInt = 1_024
    max_text_characters: PositiveInt = 100_000
    max_label_characters: PositiveInt = 200
    max_predict_tokens: PositiveInt = 262_144
    max_example_tokens: PositiveInt = 5_120_000
    max_batch_rows: PositiveInt = 5_000_000
    max_queued_predictions: PositiveInt = 256
    max_queued_questions: PositiveInt = 64
    max_reader_tokens: PositiveInt = 131_072
    max_queued_jobs: PositiveInt = 100
    max_stored_batches: PositiveInt = 100
    max_open_requests: PositiveInt = 1_024
    max_open_bytes: PositiveInt = 128 * MEGABYTE
    requests_per_minute: PositiveInt = 60_000
    body_timeout_seconds: PositiveFloat = 30

    @field_validator("port", "worker_metrics_port", mode="before")
    @classmethod
    def _not_a_service_link(cls, value: Any, info: ValidationInfo) -> Any:
        """For a Service named `handful`, Kubernetes sets HANDFUL_PORT to tcp://address:port."""
        linked = isinstance(value, str) and value.startswith("tcp://")
        return cls.model_fields[str(info.field_name)].default if linked else value

    @field_validator("admin_key")
    @classmethod
    def _usable_key(cls, key: SecretStr | None) -> SecretStr | None:
        value = key.get_secret_value() if key else None
        if value and (len(value) < MIN_KEY_LENGTH or not all("!" <= x <= "~" for x in value)):
            raise ValueError(
                f"must be at least {MIN_KEY_LENGTH} ASCII characters without spaces; "
                "make one with `openssl rand -hex 24`"
            )
        return key

    @field_validator("redis_url")
    @classmethod
    def _redis_scheme(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("must start with redis:// or rediss://")
        return url

    @field_validator("teachers")
    @classmethod
    def _own_names(cls, teachers: dict[str, TeacherSpec]) -> dict[str, TeacherSpec]:
        if READER in teachers or not all(
            re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", x, re.ASCII) for x in teachers
        ):
            raise ValueError(f"a name has 1 to 64 of A-Z a-z 0-9 . _ -, and is not `{READER}`")
        return teachers

    @field_validator("webhooks")
    @classmethod
    def _distinct(cls, webhooks: list[WebhookSpec]) -> list[WebhookSpec]:
        if len({x.key for x in webhooks}) < len(webhooks):
            raise ValueError("two have the same url and tenant; list their events in one")
        return webhooks

    def teachers_of(self, tenant: str) -> list[str]:
        """The names of those that it may use."""
        own = [
            name for name, x in self.teachers.items() if x.tenants is None or tenant in x.tenants
        ]
        return [*own, *[READER] * (self.reader != "off")]


def load_settings(**flags: Any) -> Settings:
    """The environment's settings, overridden by the flags that were given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise SetupError(f"A setting (HANDFUL_…) is not valid. {explain(error)}") from error
    except SettingsError as error:
        raise SetupError(f"A setting (HANDFUL_…) must be JSON: {error}") from error
