"""How much arithmetic the encoder needs, and the most that this processor does in a second."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from onnx import TensorProto, helper

from handful.core.data.tokens import Text
from handful.core.devices import usable_cores
from handful.core.runtime.nodes import Nodes
from handful.core.runtime.sessions import open_session

SIZE, REPEATS = 768, 20


def operations(model, texts):
    """Multiplications and additions, in the linear layers and in attention."""
    weights = model.encoder("prototype").weights
    linear = sum(x.numel() for k, x in weights.items() if k.startswith("layer.") and x.dim() == 2)
    shape, tokenizer = model.backbone.architecture, model.backbone.tokenizer
    lengths = map(len, tokenizer(list(map(Text, texts)), tokenizer.max_tokens))
    return sum(2 * n * (linear + 2 * n * shape.width * shape.layers) for n in lengths)


class Product(Nodes):
    def __init__(self, *, int8):
        super().__init__()
        self._types = (TensorProto.UINT8, TensorProto.INT32) if int8 else (TensorProto.FLOAT,) * 2
        weight = self._constant(np.ones((SIZE, SIZE), np.int8 if int8 else np.float32))
        self._output = self._node("MatMulInteger" if int8 else "MatMul", "rows", weight)

    def model(self, *, embed_above=None):
        rows, output = (
            helper.make_tensor_value_info(name, kind, [SIZE, SIZE])
            for name, kind in zip(("rows", self._output), self._types, strict=True)
        )
        return self._model([rows], output, embed_above)


def arithmetic_limit(*, int8):
    """Operations a second, when every core multiplies large matrices. The best of three."""
    session, cores = open_session(Product(int8=int8), 1), usable_cores()
    inputs, times = {"rows": np.ones((SIZE, SIZE), np.uint8 if int8 else np.float32)}, []
    with ThreadPoolExecutor(cores) as pool:
        for _ in range(3):
            started = time.perf_counter()
            list(pool.map(lambda _: session.run(None, inputs), range(cores * REPEATS)))
            times.append(time.perf_counter() - started)
    return cores * REPEATS * 2 * SIZE**3 / min(times)
