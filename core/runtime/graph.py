"""The encoder as one ONNX graph, with the adapters' weights among its inputs.

B texts of T tokens in all, the longest having L, belong to G classifiers, the largest share being
M tokens. The width is H, and an adapter's is r.

Inputs: `ids`, `positions` and `types` [T]; `padded` [B, L] and `grouped` [G, M], indices into the
tokens, with `unpadded` and `ungrouped` [T] leading back; `lengths` [B]; `members` [P, T], the
tokens that each pooled row sums; each adapter's weights, [G, ...]; and the table of word vectors,
which sessions then need not copy. The output is [views, P, H].

That is the `mixed` layout. In the `shared` one all texts are one classifier's, so its adapters'
weights lack the dimension G and need no `grouped`. The `single` one is for one text, and for
threads that share each operator, so it has as few operators as may be. Apart from the weights it
takes only `ids`, and `second_start` [1].

All layouts round alike, to the bit. In int8 the least difference would grow from layer to layer.
"""

from functools import partial
from typing import Literal

import numpy as np
import onnx
from onnx import TensorProto, helper

from handful.core.backbones.adapters import adapter_names, bottleneck
from handful.core.backbones.base import Architecture
from handful.core.backbones.bert import Bert
from handful.core.backbones.encoder import Encoder
from handful.core.learning.model import Model
from handful.core.runtime.nodes import Array, Nodes
from handful.core.specs import EncoderSpec
from handful.core.weights import Weights

WORDS = "embeddings.words"

Layout = Literal["mixed", "shared", "single"]


def adapter_inputs(architecture: Architecture, spec: EncoderSpec) -> dict[str, tuple[int, int]]:
    """Each input's shape for one classifier. Matrices are the transposes of torch's."""
    wide, narrow = architecture.width, spec.adapter_width
    shapes = {
        "down.weight": (wide, narrow),
        "down.bias": (1, narrow),
        "up.weight": (narrow, wide),
        "up.bias": (1, wide),
    }
    adapters = adapter_names(architecture) if narrow else []
    return {f"{adapter}.{part}": shape for adapter in adapters for part, shape in shapes.items()}


def graph_refusal(model: Model, encoder: Encoder) -> str | None:
    """Why the graph cannot compute this encoder, if it cannot."""
    if not isinstance(encoder.backbone, Bert):
        return "its backbone runs through transformers, and the graph is of BERT and XLM-R alone"
    if encoder.adapter is not bottleneck or encoder.spec != model.spec.encoder:
        return "its adapters are not plain ones"
    return None


class Graph(Nodes):
    opset = 23  # The first with attention.

    def __init__(
        self, bert: Bert, spec: EncoderSpec, weights: Weights, layout: Layout = "mixed"
    ) -> None:
        super().__init__()
        self._mixed, self._single = layout == "mixed", layout == "single"
        self._bert, architecture = bert, bert.architecture
        self._architecture, self._spec = architecture, spec
        self._weights = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
        self.layer_inputs: dict[str, str] = {}
        """By the name of each of the backbone's linear layers, the tensor [T, width] it reads."""
        self._rows = self._constant(np.array([-1, architecture.width]))
        self._pool(self._states(self._single_layout() if self._single else self._packed_layout()))

    def model(self, *, embed_above: int | None = None) -> onnx.ModelProto:
        describe = helper.make_tensor_value_info
        shapes: dict[str, list[str | int]] = {"ids": ["T"], "second_start": [1]}
        if not self._single:
            shapes = {name: ["T"] for name in ("ids", "positions", "types", "unpadded")}
            shapes["padded"] = ["B", "L"]
        if self._mixed and self._spec.adapter_width:
            shapes |= {"grouped": ["G", "M"], "ungrouped": ["T"]}
        inputs = [describe(name, TensorProto.INT64, shape) for name, shape in shapes.items()]
        if not self._single:
            inputs.append(describe("lengths", TensorProto.INT32, ["B"]))
            inputs.append(describe("members", TensorProto.FLOAT, ["P", "T"]))
        inputs.append(describe(WORDS, TensorProto.FLOAT, self._weights[WORDS].shape))
        for name, shape in adapter_inputs(self._architecture, self._spec).items():
            inputs.append(
                describe(name, TensorProto.FLOAT, ["G", *shape] if self._mixed else shape)
            )
        output = describe("pooled", TensorProto.FLOAT, ["views", "P", self._architecture.width])
        return self._model(inputs, output, embed_above)

    def _packed_layout(self) -> tuple[str, str, str]:
        """The tokens' ids, positions and types. It also settles what attention and pooling read."""
        lengths = self._node("Cast", "lengths", to=TensorProto.INT64)
        longest = self._node("Shape", "padded", start=1)
        real = self._node(
            "Less", self._range(longest), self._node("Unsqueeze", lengths, self._integers(1))
        )
        added = self._node(
            "Where", real, *(self._constant(np.array(x, np.float32)) for x in (0, -1e30))
        )
        added = self._node("Unsqueeze", added, self._integers(1, 2))
        self._mask = self._node("Expand", added, self._node("Concat", longest, longest, axis=0))
        self._members = "members"
        return "ids", "positions", "types"

    def _single_layout(self) -> tuple[str, str, str]:
        positions = self._range(self._node("Shape", "ids"))
        second = self._node("GreaterOrEqual", positions, "second_start")
        every = self._spec.pooling == "means"
        first = self._node("GreaterOrEqual" if every else "Equal", positions, self._integers(0))
        members = self._node("Concat", first, *[second] * self._spec.has_views, axis=0)
        members = self._node("Reshape", members, self._integers(1 + self._spec.has_views, -1))
        self._members = self._node("Cast", members, to=TensorProto.FLOAT)
        types = self._node("Cast", second, to=TensorProto.INT64)
        last_type = self._integers(self._bert.segment_types - 1)
        return "ids", positions, self._node("Min", types, last_type)

    def _range(self, size: str) -> str:
        zero, one = (self._constant(np.array(x)) for x in (0, 1))
        return self._node("Range", zero, self._node("Squeeze", size), one)

    def _states(self, tokens: tuple[str, str, str]) -> list[str]:
        tables = WORDS, self._weight("embeddings.positions"), self._weight("embeddings.types")
        words, positions, types = map(partial(self._node, "Gather"), tables, tokens)
        states = [self._norm("embeddings.input_norm", words, types, positions)]
        for index in range(self._architecture.layers):
            layer, state = f"layer.{index}", states[-1]
            updates = self._adapt(f"{layer}.adapter.0", self._attend(layer, state))
            state = self._norm(f"{layer}.attention_norm", *updates, state)
            update = self._gelu(self._linear(f"{layer}.expand", state))
            updates = self._adapt(f"{layer}.adapter.1", self._linear(f"{layer}.contract", update))
            states.append(self._norm(f"{layer}.output_norm", *updates, state))
        return states

    def _pool(self, states: list[str]) -> None:
        depths = [view.depths(self._architecture.layers) for view in self._spec.views]
        blocks = []
        for view in depths if self._spec.has_views else [range(-1, 0)]:
            state = self._node("Sum", *(states[i] for i in view))
            pooled = self._node("MatMul", self._members, state)
            blocks.append(
                self._node("Reshape", pooled, self._integers(1, -1, self._architecture.width))
            )
        self._nodes.append(helper.make_node("Concat", blocks, ["pooled"], axis=0))

    def _attend(self, layer: str, state: str) -> str:
        width, heads = self._architecture.width, self._bert.heads
        if self._single:
            joined = self._linear(f"{layer}.qkv", state)
            joined = self._node("Reshape", joined, self._integers(1, -1, 3 * width))
            parts = [f"{layer}.{x}" for x in ("query", "key", "value")]
            self._nodes.append(helper.make_node("Split", [joined], parts, axis=2, num_outputs=3))
        else:
            rows = (slice(start, start + width) for start in range(0, 3 * width, width))
            parts = [self._linear(f"{layer}.qkv", state, x) for x in rows]
            parts = [*(self._node("Gather", x, "padded") for x in parts), self._mask]
        mixed = self._node("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)
        mixed = self._node("Reshape", mixed, self._rows)
        mixed = mixed if self._single else self._node("Gather", mixed, "unpadded")
        return self._linear(f"{layer}.attention_out", mixed)

    def _adapt(self, name: str, update: str) -> list[str]:
        """The update, and what the adapter adds to it."""
        if not self._spec.adapter_width:
            return [update]
        inputs = self._node("Gather", update, "grouped") if self._mixed else update
        middle = self._node("MatMul", inputs, f"{name}.down.weight")
        middle = self._node("Gelu", self._node("Add", middle, f"{name}.down.bias"))
        if not self._mixed:
            return [update, self._node("Gemm", middle, f"{name}.up.weight", f"{name}.up.bias")]
        added = self._node("MatMul", middle, f"{name}.up.weight")
        added = self._node("Reshape", self._node("Add", added, f"{name}.up.bias"), self._rows)
        added = self._node("Gather", added, "ungrouped")
        return [update, added]

    def _gelu(self, inputs: str) -> str:
        return self._node("Gelu", inputs)

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values))

    def _norm(self, name: str, *terms: str) -> str:
        return self._node(
            "LayerNormalization",
            self._node("Sum", *terms),
            *(self._weight(f"{name}.{kind}") for kind in ("weight", "bias")),
            epsilon=self._bert.norm_epsilon,
        )

    def _linear(self, name: str, inputs: str, rows: slice = slice(None)) -> str:
        """`rows` chooses among the layer's outputs."""
        self.layer_inputs[name] = inputs
        weight, bias = (self._weights[f"{name}.{kind}"][rows] for kind in ("weight", "bias"))
        return self._product(name, inputs, weight, self._constant(bias))

    def _product(self, name: str, inputs: str, weight: Array, bias: str) -> str:
        return self._node("Gemm", inputs, self._constant(weight), bias, transB=1)

    def _weight(self, name: str) -> str:
        return self._constant(self._weights[name])
