"""A classifier's options as they are stored, apart from the request that sets them."""

from dataclasses import dataclass, replace
from typing import Literal

from handful.core.data.preparing import Preparation

MethodName = Literal["leopard", "grad2task", "prototype"]
LongText = Literal["truncate", "chunk", "reject"]
Policy = Literal["always", "manual", "unless_worse"]


@dataclass(frozen=True)
class Options:
    """The fields are the stored JSON's keys, so a new one needs a default for older rows."""

    method: MethodName = "leopard"
    steps: int | None = None
    max_tokens: int | None = None
    """None stands for the model's default, which is filled in before they are stored."""
    long_text: LongText = "truncate"
    multi_label: bool = False
    seed: int = 0
    clean: bool = False
    name_symbols: bool = False
    """No caller sets it. Every build turns it on, so only format 1's versions are without."""

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.clean, self.name_symbols)

    def for_build(self) -> "Options":
        return replace(self, name_symbols=True)


@dataclass(frozen=True)
class LogSetting:
    """Which predictions are logged, and for how long."""

    share: float
    texts: bool
    keep_days: float
