"""The models that the operator lists, and those that stored classifiers still use."""

import logging
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from sqlalchemy import select
from sqlalchemy.orm import Session

from handful.core.backbone import load_backbone
from handful.core.checkpoint import SHIPPED, Checkpoint
from handful.core.devices import choose_device
from handful.core.errors import CheckpointError, InputError
from handful.core.methods import METHODS, untrained
from handful.core.methods.base import Method
from handful.core.model import BASE, Model
from handful.core.specs import BackboneSpec, ModelSpec
from handful.core.tokens import MIN_TOKENS, Text
from handful.service.replies import ModelReply
from handful.service.requests import Options
from handful.service.settings import Settings
from handful.service.storage.database import Database, insert_if_absent
from handful.service.storage.tables import StoredCheckpoint

logger = logging.getLogger(__name__)

PROBE_SECONDS = 2


@dataclass(frozen=True, eq=False)
class Listed:
    name: str
    checkpoint: Checkpoint
    model: Model

    def store(self, session: Session) -> None:
        """Keep the checkpoint in the database, for other processes and for after an upgrade."""
        checkpoint = self.checkpoint
        if not session.scalar(select(StoredCheckpoint.hash).filter_by(hash=checkpoint.hash)):
            files = {"manifest": checkpoint.manifest, "weights": checkpoint.weights}
            insert_if_absent(session, StoredCheckpoint, hash=checkpoint.hash, **files)


class Models:
    def __init__(self, settings: Settings, database: Database) -> None:
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self.device = choose_device(settings.device)
        self._database = database
        self._backbones: dict[BackboneSpec, Model] = {}
        self._loading = threading.Lock()
        self._encoded_at = -float("inf")
        sources = {"default": SHIPPED, **settings.models}
        self._listed = {name: self._list(name, source) for name, source in sources.items()}
        self._by_hash = {entry.checkpoint.hash: entry.model for entry in self._listed.values()}

    def listed(self, name: str) -> Listed:
        if name not in self._listed:
            raise InputError(f"model: {name!r} is not one of {', '.join(self._listed)}.")
        return self._listed[name]

    def by_hash(self, checkpoint: str) -> Model:
        """Loads from the database, the first time, a checkpoint that is not listed."""
        if checkpoint not in self._by_hash:
            with self._loading:
                if checkpoint not in self._by_hash:
                    with self._database.read() as session:
                        row = session.get_one(StoredCheckpoint, checkpoint)
                    self._by_hash[checkpoint] = self._load(Checkpoint(row.manifest, row.weights))
        return self._by_hash[checkpoint]

    def describe(self) -> list[ModelReply]:
        return [
            ModelReply(
                name=name,
                checkpoint=entry.checkpoint.hash,
                backbone=entry.model.spec.backbone.name,
                methods=[method for method in METHODS if method in entry.model.parts],
                steps=entry.model.spec.leopard.steps if "leopard" in entry.model.parts else None,
                max_tokens=entry.model.backbone.tokenizer.max_tokens,
                device=str(self.device),
            )
            for name, entry in self._listed.items()
        ]

    def encodes(self) -> bool:
        """Whether the default model turns a text into numbers.

        Anyone may ask, so a success stands for a few seconds.
        """
        if time.monotonic() < self._encoded_at + PROBE_SECONDS:
            return True
        model = self._listed["default"].model
        try:
            texts = model.backbone.tokenizer([Text("ready")], MIN_TOKENS)
            finite = bool(model.encoder(BASE)(texts).isfinite().all())
        except RuntimeError:
            logger.exception("the model cannot encode")
            return False
        if finite:
            self._encoded_at = time.monotonic()
        return finite

    def _list(self, name: str, source: Path | BackboneSpec) -> Listed:
        if isinstance(source, Path):
            checkpoint = Checkpoint.load(source)
        else:
            checkpoint = untrained(self._bare(ModelSpec(backbone=source))).checkpoint()
        try:
            return Listed(name, checkpoint, self._load(checkpoint))
        except CheckpointError as error:
            raise CheckpointError(f"The model {name} cannot be served. {error}") from error

    def _load(self, checkpoint: Checkpoint) -> Model:
        spec, parts = checkpoint.read()
        model = self._bare(spec).with_parts(parts)
        rewritten = any("embeddings.words" in weights for weights in parts.values())
        if rewritten or ("leopard" in parts and spec.leopard.form == "published"):
            raise CheckpointError(
                "It adapts the whole backbone, and the service shares one frozen backbone among "
                "all classifiers. Use it with `handful evaluate`."
            )
        return model

    def _bare(self, spec: ModelSpec) -> Model:
        """A model without parts, sharing its backbone with every other that uses the same."""
        if spec.backbone not in self._backbones:
            model = Model.of(spec, load_backbone(spec.backbone), self.device)
            self._backbones[spec.backbone] = self._backbones[model.spec.backbone] = model
        shared = self._backbones[spec.backbone]
        return replace(shared, spec=spec.model_copy(update={"backbone": shared.spec.backbone}))


def method_for(model: Model, options: Options) -> Method:
    if options.method not in model.parts:
        offered = ", ".join(method for method in METHODS if method in model.parts)
        raise InputError(f"method: this model was trained for {offered}, not {options.method}.")
    method = METHODS[options.method]
    return method if options.steps is None else method.with_steps(options.steps)
