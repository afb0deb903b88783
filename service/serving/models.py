"""The models that the operator names, and those that stored classifiers still use.

Every named model is checked at start. Only `default` is kept in memory before its first use.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from handful.core.backbones.loading import load_backbone
from handful.core.classifier.parts import Classifier, mapped
from handful.core.data.examples import AnyExample
from handful.core.data.tokens import Text
from handful.core.devices import choose_device, choose_precision, memory_errors, usable_cores
from handful.core.errors import CheckpointError, InputError
from handful.core.learning.build import Built, build
from handful.core.learning.checkpoint import SHIPPED, Checkpoint
from handful.core.learning.inputs import encode_in_torch
from handful.core.learning.methods import METHODS, untrained
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.learning.progress import Report
from handful.core.runtime.base import CompiledEncoder
from handful.core.runtime.engines import Engines
from handful.core.specs import BackboneSpec, ModelSpec
from handful.service.domain.options import Options
from handful.service.domain.records import ModelRecord
from handful.service.errors import SetupError
from handful.service.ops.settings import Settings
from handful.service.serving.tokenising import token_limit
from handful.service.storage import checkpoints
from handful.service.storage.database import Database

DEFAULT = "default"
MULTILINGUAL = BackboneSpec(name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")


@dataclass(frozen=True, eq=False)
class NamedModel:
    name: str
    checkpoint: Checkpoint
    model: Model


class Models:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.device = choose_device(settings.device)
        self.threads = settings.threads or usable_cores()
        if settings.precision == "int8" and self.device.type != "cpu":
            raise SetupError("HANDFUL_PRECISION=int8 is for the CPU. On a GPU, use fast.")
        on_cpu, rough = self.device.type == "cpu", settings.precision != "fp32"
        self._precision = choose_precision("auto" if rough and not on_cpu else "fp32", self.device)
        self._engines = Engines(self.threads, int8=rough and on_cpu)
        self._database = database
        self._backbones: dict[BackboneSpec, Model] = {}
        self._loaded: dict[str, Model] = {}
        self._loading = threading.Lock()
        sources: dict[str, Path | BackboneSpec] = {DEFAULT: SHIPPED}
        sources |= {"multilingual": MULTILINGUAL} if settings.multilingual else {}
        sources |= settings.models
        self._named = {name: self._check(name, source) for name, source in sources.items()}
        self.named(DEFAULT)

    def named(self, name: str) -> NamedModel:
        """Its first use takes seconds."""
        if (checkpoint := self._named.get(name)) is None:
            raise InputError(f"model: {name!r} is not one of {', '.join(self._named)}.")
        return NamedModel(name, checkpoint, self.by_hash(checkpoint.hash))

    def by_hash(self, checkpoint: str) -> Model:
        if checkpoint not in self._loaded:
            with self._loading:
                if checkpoint not in self._loaded:
                    self._loaded[checkpoint] = self._load(self._find(checkpoint))
        return self._loaded[checkpoint]

    def build(
        self,
        model: Model,
        plan: Plan,
        examples: Sequence[AnyExample],
        embeddings: Mapping[Text, Tensor],
        report: Report,
        texts: Tensor | None = None,
    ) -> Built:
        """It encodes on the caller's thread, since in the batcher predictions would wait for it."""
        quick = self.exact(model)
        with memory_errors():
            return build(
                model, plan, examples, embeddings, texts=texts, encode=quick, report=report
            )

    def embed(
        self, model: Model, options: Options, texts: Sequence[Text], interrupt: Callable[[], None]
    ) -> Tensor:
        """First-stage features [len(texts), D] as they are stored, on the caller's thread."""
        tokenizer = model.backbone.tokenizer
        prepared = [options.preparation(text, tokenizer) for text in texts]
        chunk = options.long_text == "chunk"
        tokens = tokenizer(prepared, token_limit(model, options), chunk=chunk)
        encode = self.exact(model) or partial(encode_in_torch, model)
        with memory_errors(), torch.no_grad():
            return encode(tokens, lambda _: interrupt()).half().cpu()

    def exact(self, model: Model) -> CompiledEncoder | None:
        """`base`, unless it runs in int8. What is stored stays fp32."""
        return None if self._engines.int8 else self.base(model)

    def base(self, model: Model) -> CompiledEncoder:
        """The encoder from before any adaptation, on its engine."""
        return self._engines.base(model)

    def compile(self, model: Model, classifier: Classifier) -> CompiledEncoder:
        """A classifier's own encoder, on its engine."""
        adapters = mapped(classifier.adapters, lambda x: x.to(model.device))
        encoder = METHODS[classifier.method].encoder(model, adapters)
        return self._engines.compile(model, encoder)

    def describe(self) -> list[ModelRecord]:
        """This loads them all, since only a loaded model has an engine to name."""
        return [
            ModelRecord(
                name=entry.name,
                checkpoint=entry.checkpoint.hash,
                backbone=entry.model.spec.backbone.name,
                methods=[method for method in METHODS if method in entry.model.parts],
                steps=entry.model.spec.leopard.steps if "leopard" in entry.model.parts else None,
                max_tokens=entry.model.backbone.tokenizer.max_tokens,
                device=str(self.device),
                runtime=self.base(entry.model).engine.name,
            )
            for entry in map(self.named, self._named)
        ]

    def _check(self, name: str, source: Path | BackboneSpec) -> Checkpoint:
        """Download and read all that the model needs, so that a fault stops the start."""
        bare = partial(self._bare, keep=name == DEFAULT)
        if not isinstance(source, Path):
            return untrained(bare(ModelSpec(backbone=source))).checkpoint()
        checkpoint = Checkpoint.load(source)
        try:
            _assemble(checkpoint, bare)
        except CheckpointError as error:
            raise CheckpointError(f"The model {name} cannot be served. {error}") from error
        return checkpoint

    def _find(self, checkpoint: str) -> Checkpoint:
        for named in self._named.values():
            if named.hash == checkpoint:
                return named
        with self._database.read() as session:
            return checkpoints.read(session, checkpoint)

    def _load(self, checkpoint: Checkpoint) -> Model:
        model = _assemble(checkpoint, self._bare)
        self.base(model)  # Build its graph on this thread, and never on the event loop.
        return model

    def _bare(self, spec: ModelSpec, *, keep: bool = True) -> Model:
        """A model without parts, sharing its backbone with every other that uses the same."""
        if (model := self._backbones.get(spec.backbone)) is None:
            model = Model.of(spec, load_backbone(spec.backbone), self.device, self._precision)
            if keep:
                self._backbones[spec.backbone] = self._backbones[model.spec.backbone] = model
        return model.beside(spec)


def _assemble(checkpoint: Checkpoint, bare: Callable[[ModelSpec], Model]) -> Model:
    spec, parts = checkpoint.read()
    model = bare(spec).with_parts(parts)
    if model.rewrites_backbone():
        raise CheckpointError(
            "It adapts the whole backbone, and the service shares one frozen backbone among "
            "all classifiers. Use it with `handful evaluate`."
        )
    return model
