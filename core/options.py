"""A classifier's options as they are stored, and the plan for building that they stand for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from handful.core.backbones.base import check_max_tokens
from handful.core.codes import CoreCode
from handful.core.data.preparing import Preparation
from handful.core.data.reading import LongText
from handful.core.data.records import LONGEST_NAME, MARK, MOST_FIELDS, Kind
from handful.core.errors import InputError
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.base import Method
from handful.core.learning.model import Model
from handful.core.learning.plan import DEFAULT_MAX_TOKENS, Plan

MethodName = Literal["leopard", "grad2task", "prototype"]

DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Options:
    """The fields are the stored JSON's keys, so a new one needs a default for older rows."""

    method: MethodName = "leopard"
    steps: int | None = None
    max_tokens: PositiveInt | None = None
    """None stands for the model's default, which is filled in before they are stored."""
    long_text: LongText = "auto"
    multi_label: bool = False
    ordered: bool = False
    seed: NonNegativeInt = 0
    clean: bool = False
    name_symbols: bool = True
    """Whether symbols that the vocabulary lacks are read by name. No caller sets it: it is false
    only in a stored version that learned without, so that this keeps its answers."""
    first_cleaning: bool = False
    """Whether it cleans by the first rules. Likewise, only what was stored with them does."""
    fields: dict[str, Kind] | None = field(default=None, hash=False)

    @property
    def preparation(self) -> Preparation:
        texts = sorted(name for name, kind in (self.fields or {}).items() if kind == "text")
        return Preparation(self.clean, self.name_symbols, self.first_cleaning, tuple(texts))


@dataclass(frozen=True)
class Outline:
    """As much of a model as options are checked against, which is known before its download."""

    parts: Collection[str]
    max_tokens: int


def token_limit(model: Model | Outline, options: Options) -> int:
    return options.max_tokens or min(DEFAULT_MAX_TOKENS, _most_tokens(model))


def _most_tokens(model: Model | Outline) -> int:
    return model.max_tokens if isinstance(model, Outline) else model.backbone.tokenizer.max_tokens


def check_options(model: Model | Outline, options: Options) -> None:
    if options.ordered and options.multi_label:
        raise InputError(CoreCode.scale_multi_label(field="ordered"))
    method_for(model, options)
    if options.fields is not None:
        _check_fields(options.fields)
    check_max_tokens(token_limit(model, options), _most_tokens(model))


def _check_fields(kinds: Mapping[str, Kind]) -> None:
    if "text" not in kinds.values() or len(kinds) > MOST_FIELDS:
        raise InputError(CoreCode.fields_invalid(field="fields", most=MOST_FIELDS))
    for name in kinds:
        if not name.strip() or len(name) > LONGEST_NAME or {MARK, "\0"} & set(name):
            raise InputError(
                CoreCode.field_name_invalid(field="fields", name=name[:60], most=LONGEST_NAME)
            )


def method_for(model: Model | Outline, options: Options) -> Method:
    if options.method not in model.parts:
        offered = ", ".join(method for method in METHODS if method in model.parts)
        raise InputError(
            CoreCode.method_unsupported(field="method", offered=offered, method=options.method)
        )
    method = METHODS[options.method]
    return method if options.steps is None else method.with_steps(options.steps)


def plan_for(model: Model, options: Options, descriptions: Mapping[str, str]) -> Plan:
    return Plan(
        method_for(model, options),
        token_limit(model, options),
        long_text=options.long_text,
        multi_label=options.multi_label,
        descriptions=descriptions,
        seed=options.seed,
        prepare=options.preparation,
        fields=options.fields,
    )
