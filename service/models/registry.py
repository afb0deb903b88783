"""The models that the operator names, and those that stored classifiers still use.

The operator's own models are checked at start, and the optional ones downloaded on first use.
Only `default` is kept in memory before its first use.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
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
from handful.core.learning.checkpoint import OPTIONAL, SHIPPED, Checkpoint
from handful.core.learning.methods import METHODS, untrained
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.learning.progress import Report
from handful.core.options import DEFAULT_MODEL, Options, Outline, plan_for
from handful.core.runtime.base import CompiledEncoder
from handful.core.runtime.engines import Engines
from handful.core.runtime.precision import in_int8, quick_by_default
from handful.core.specs import BackboneSpec, ModelSpec
from handful.service.models import checkpoints
from handful.service.models.downloads import Downloads
from handful.service.models.reader import ReaderLoader
from handful.service.models.schemas import ModelReply
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database.transactions import Database
from handful.service.platform.errors import SetupError
from handful.service.platform.settings import Settings

PRECISION_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16"}
OPTIONAL_MAX_TOKENS = 512
DESCRIPTIONS = {
    SHIPPED: "For English.",
    OPTIONAL["multilingual"]: "For about 50 languages. Its first use downloads 480 MB.",
    OPTIONAL["large"]: "For English, at four times the cost. Its first use downloads 440 MB.",
}


@dataclass(frozen=True, eq=False)
class NamedModel:
    name: str
    checkpoint: Checkpoint
    models: "Models"

    @property
    def model(self) -> Model:
        """Its first use takes seconds, and waits for its download."""
        return self.models.by_hash(self.checkpoint.hash)

    @property
    def outline(self) -> Model | Outline:
        return self.models.outline(self.checkpoint.hash)


class Models:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.device = choose_device(settings.device)
        self.threads = settings.threads or usable_cores()
        if settings.precision == "int8" and self.device.type != "cpu":
            raise SetupError("HANDFUL_PRECISION=int8 is for the CPU. On a GPU, use fast.")
        on_cpu, self._setting = self.device.type == "cpu", settings.precision
        rough = settings.precision in ("int8", "fast")
        self._precision = choose_precision("auto" if rough and not on_cpu else "fp32", self.device)
        self._exact = Engines(self.threads)
        self._rough = Engines(self.threads, int8=True) if on_cpu else self._exact
        self._engines = self._rough if rough else self._exact
        """For a classifier that names no precision of its own."""
        self._quickest = cache(Model.quickest)
        self._database, self._downloads = database, Downloads()
        self._backbones: dict[BackboneSpec, Model] = {}
        self._loaded: dict[str, Model] = {}
        self._loading: dict[str, threading.Lock] = {}
        sources: dict[str, Path | BackboneSpec] = {DEFAULT_MODEL: SHIPPED}
        sources |= {"multilingual": OPTIONAL["multilingual"]} if settings.multilingual else {}
        sources |= settings.models
        self._named = {name: self._check(name, source) for name, source in sources.items()}
        offered = set(settings.optional_models) - sources.keys()
        self._unchecked = {name: path for name, path in OPTIONAL.items() if name in offered}
        self._named |= {name: Checkpoint.load(path) for name, path in self._unchecked.items()}
        self._sources = sources | self._unchecked
        self.by_hash(self._named[DEFAULT_MODEL].hash)
        self.reader = ReaderLoader(settings, self._downloads, self.device, self.threads)

    def named(self, name: str) -> NamedModel:
        if (checkpoint := self._named.get(name)) is None:
            code = ErrorCode.model_turned_off if name in OPTIONAL else ErrorCode.model_unknown
            raise InputError(code(field="model", model=name, offered=", ".join(self._named)))
        return NamedModel(name, checkpoint, self)

    def holding(self, checkpoint: str, name: str) -> NamedModel | None:
        """A checkpoint that the operator names, or once named. `name` is its name elsewhere."""
        names = [x for x, found in self._named.items() if found.hash == checkpoint]
        if not names:
            with self._database.read() as session:
                if not checkpoints.is_kept(session, checkpoint):
                    return None
        names = names or list(self._named)
        name = name if name in names else names[0]
        return NamedModel(name, self._find(checkpoint), self)

    def by_hash(self, checkpoint: str) -> Model:
        if checkpoint not in self._loaded:
            found = self._find(checkpoint)
            self._downloads.wait_for(backbone := found.read()[0].backbone)
            # A lock for each backbone, so that no model waits while another loads.
            with self._loading.setdefault(backbone.name, threading.Lock()):
                if checkpoint not in self._loaded:
                    self._loaded[checkpoint] = self._load(found)
        return self._loaded[checkpoint]

    def outline(self, checkpoint: str) -> Model | Outline:
        """It starts an optional model's download, and leaves the waiting to a job."""
        optional = any(self._named[name].hash == checkpoint for name in self._unchecked)
        if optional and checkpoint not in self._loaded:
            spec, parts = self._find(checkpoint).read()
            if self._downloads.start(spec.backbone):
                return Outline(list(parts), OPTIONAL_MAX_TOKENS)
        return self.by_hash(checkpoint)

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
        first_stage, int8 = self.exact(model), self._setting != "fp32" and quick_by_default(model)
        rough = self._rough.compiler(model, plan.method) if int8 else None
        model = self._quickest(model) if self._is_quick(model) or self._setting == "fast" else model
        with memory_errors():
            built = build(
                model,
                plan,
                examples,
                embeddings,
                texts=texts,
                encode=first_stage,
                compile=rough,
                report=report,
            )
        return in_int8(built) if int8 else built

    def embed(
        self, model: Model, options: Options, texts: Sequence[Text], interrupt: Callable[[], None]
    ) -> Tensor:
        """First-stage features [len(texts), D] as they are stored, on the caller's thread."""
        tokens = plan_for(model, options, {}).tokenise(model, texts)
        with memory_errors():
            return self.exact(model)(tokens, lambda _: interrupt()).half().cpu()

    def exact(self, model: Model) -> CompiledEncoder:
        """`base`, but never in int8, so that replicas of any precision can share what is stored."""
        return self._exact.base(model)

    def base(self, model: Model) -> CompiledEncoder:
        """The encoder from before any adaptation, on its engine."""
        return self._engines.base(model)

    def compile(self, model: Model, classifier: Classifier) -> CompiledEncoder:
        """A classifier's own encoder, on its engine."""
        adapters = mapped(classifier.adapters, lambda x: x.to(model.device))
        encoder = METHODS[classifier.method].encoder(model, adapters)
        return (self._rough if classifier.int8 else self._engines).compile(model, encoder)

    def describe(self) -> list[ModelReply]:
        return [self._describe(name) for name in self._named]

    def _describe(self, name: str) -> ModelReply:
        """Only a loaded model has an engine to name, so `default` speaks for one not downloaded."""
        checkpoint, source = self._named[name], self._sources[name]
        waits = name in self._unchecked and checkpoint.hash not in self._loaded
        model = self.named(DEFAULT_MODEL if waits else name).model
        spec, parts = checkpoint.read() if waits else (model.spec, model.parts)
        quick = self._is_quick(replace(model, spec=spec))
        building = self._quickest(model) if quick or self._setting == "fast" else model
        return ModelReply(
            name=name,
            description=DESCRIPTIONS.get(source) if isinstance(source, Path) else None,
            checkpoint=checkpoint.hash,
            backbone=spec.backbone.name,
            methods=[method for method in METHODS if method in parts],
            steps=spec.leopard.steps if "leopard" in parts else None,
            max_tokens=OPTIONAL_MAX_TOKENS if waits else model.backbone.tokenizer.max_tokens,
            device=str(self.device),
            runtime=(self._rough if quick else self._engines).base(model).engine.name,
            builds_in=PRECISION_NAMES[building.precision],
        )

    def _is_quick(self, model: Model) -> bool:
        return self._setting == "auto" and quick_by_default(model)

    def _check(self, name: str, source: Path | BackboneSpec) -> Checkpoint:
        """Download and read all that the model needs, so that a fault stops the start."""
        bare = partial(self._bare, keep=name == DEFAULT_MODEL)
        if not isinstance(source, Path):
            return untrained(bare(ModelSpec(backbone=source))).checkpoint()
        checkpoint = Checkpoint.find(source)
        try:
            _assemble(checkpoint, bare)
        except CheckpointError as error:
            raise CheckpointError(
                ErrorCode.model_unservable(model=name, cause=error.message)
            ) from error
        return checkpoint

    def _find(self, checkpoint: str) -> Checkpoint:
        for named in self._named.values():
            if named.hash == checkpoint:
                return named
        with self._database.read() as session:
            return checkpoints.read(session, checkpoint)

    def _load(self, checkpoint: Checkpoint) -> Model:
        model = _assemble(checkpoint, self._bare)
        # Build its graphs on this thread, and never on the event loop.
        self.base(model)
        if self._is_quick(model):
            self._rough.base(model)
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
        raise CheckpointError(ErrorCode.backbone_not_frozen())
    return model
