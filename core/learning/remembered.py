"""First-stage features that outlast a build in memory, since no stored example has them."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import torch
from cachetools import TTLCache
from torch import Tensor

from handful.core.data.tokens import Text, Tokens
from handful.core.learning.model import Model
from handful.core.trust.scope import GENERAL, general_texts

SMALL_TALK = Path(GENERAL).with_name("small_talk.txt")
"""Greetings, thanks and asides, such as surround a request. They are model-written."""
PASSAGE_BYTES, PASSAGE_SECONDS = 64 * 2**20, 3_600

Encode = Callable[[Sequence[Tokens]], Tensor]


@dataclass(frozen=True, eq=False)
class Texts:
    tokens: Sequence[Tokens]
    features: Tensor  # [len(tokens), D]


_FIXED: WeakKeyDictionary[Model, dict[str, Texts]] = WeakKeyDictionary()
_PASSAGES: WeakKeyDictionary[Model, TTLCache[bytes, Tensor]] = WeakKeyDictionary()
_LOCK = threading.Lock()


def general(model: Model, encode: Encode, *, paired: bool) -> Texts:
    name = "pairs" if paired else "general"
    return _fixed(model, encode, name, lambda: general_texts(paired=paired))


def small_talk(model: Model, encode: Encode) -> Texts:
    return _fixed(
        model,
        encode,
        "small_talk",
        lambda: [*map(Text, SMALL_TALK.read_text("utf-8").splitlines())],
    )


def passage_features(model: Model, encode: Encode, passages: Sequence[Tokens]) -> Tensor:
    """So that an edit encodes no passage, name or negative example again. No text is kept."""
    keys = [hashlib.blake2b(str([x.ids for x in y.chunks]).encode()).digest() for y in passages]
    with _LOCK:
        cache = _PASSAGES.setdefault(
            model, TTLCache(PASSAGE_BYTES, PASSAGE_SECONDS, getsizeof=lambda x: x.nbytes)
        )
        found = {key: x for key in keys if (x := cache.get(key)) is not None}
    if missing := {key: x for key, x in zip(keys, passages, strict=True) if key not in found}:
        features = encode(list(missing.values())).half().cpu()
        new = {key: row.clone() for key, row in zip(missing, features, strict=True)}
        with _LOCK:
            cache.update(new)
        found |= new
    return torch.stack([found[key] for key in keys]).to(model.device, model.dtype)


def forget_passages() -> None:
    with _LOCK:
        for cache in _PASSAGES.values():
            cache.clear()


def _fixed(model: Model, encode: Encode, name: str, texts: Callable[[], list[Text]]) -> Texts:
    tokenizer, remembered = model.backbone.tokenizer, _FIXED.setdefault(model, {})
    if name not in remembered:
        tokens = tokenizer(texts(), tokenizer.max_tokens)
        remembered[name] = Texts(tokens, encode(tokens).half().to(model.dtype))
    return remembered[name]
