"""Choose what runs an encoder for prediction: ONNX Runtime where it can, and otherwise torch."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from handful.core.backbones.encoder import Encoder
from handful.core.learning.methods.base import Method
from handful.core.learning.model import BASE, Model
from handful.core.learning.run import Compile
from handful.core.runtime.base import CompiledEncoder, Engine
from handful.core.runtime.onnx_engine import OnnxEngine
from handful.core.runtime.torch_engine import SerialEngine, TorchEngine


class Engines:
    """Gives each classifier an engine. All that share a backbone share one, built once."""

    def __init__(self, threads: int, *, int8: bool = False) -> None:
        self._threads, self._int8 = threads, int8
        self._engines: dict[object, Engine] = {}
        self._bases: dict[Model, CompiledEncoder] = {}
        self._lock = threading.RLock()

    def base(self, model: Model) -> CompiledEncoder:
        """The first stage's encoder, which every prototype classifier shares."""
        if model not in self._bases:
            with self._lock:
                compiled = self._compile(model, model.encoder(BASE))
                self._bases.setdefault(model, replace(compiled, size=0))
        return self._bases[model]

    def compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        base = model.encoder(BASE)
        plain = (encoder.adapter, encoder.spec) == (base.adapter, base.spec)
        same = plain and not any(encoder.changes(base.weights))
        return self.base(model) if same else self._compile(model, encoder)

    def compiler(self, model: Model, method: Method) -> Compile:
        """For a build."""
        return lambda adapters: self.compile(model, method.encoder(model, adapters))

    def _compile(self, model: Model, encoder: Encoder) -> CompiledEncoder:
        kind: type[Engine]
        make: Callable[[Model], Engine]
        if OnnxEngine.supports(model, encoder):
            kind, make = OnnxEngine, partial(OnnxEngine, threads=self._threads, int8=self._int8)
        else:
            kind = make = TorchEngine if TorchEngine.supports(model, encoder) else SerialEngine
        key = (kind, model.spec.backbone.fingerprint, encoder.spec, model.device, model.precision)
        if key not in self._engines:
            with self._lock:
                if key not in self._engines:
                    self._engines[key] = make(model)
        return self._engines[key].compile(model, encoder)
