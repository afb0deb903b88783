"""The encoder as one ONNX graph, with the adapters' weights among its inputs.

B texts of T tokens in all, the longest having L, belong to G classifiers, the largest share being
M tokens. The width is H, and an adapter's is r.

Inputs: `ids`, `positions` and `types` [T]; `padded` [B, L] and `grouped` [G, M], indices into the
tokens, with `unpadded` and `ungrouped` [T] leading back; `lengths` [B]; `members` [P, T], the
tokens that each pooled row sums; each adapter's weights, [G, ...]; and the table of word vectors,
which sessions then need not copy. The output is [views, P, H].

A grid is the same graph for one classifier's texts when each is padded to L. Its tokens need no
rearranging, and its adapters' weights lack the dimension G. It works the other inputs out from
`ids` [B, L] and `ends` [2, B, 1], which holds each text's length and then its first segment's.

Both layouts round alike, to the bit. In int8 the least difference would grow from layer to layer.
"""

from functools import partial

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
        self, bert: Bert, spec: EncoderSpec, weights: Weights, *, grid: bool = False
    ) -> None:
        super().__init__()
        self._bert, architecture = bert, bert.architecture
        self._architecture, self._spec, self._grid = architecture, spec, grid
        self._weights = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
        self.layer_inputs: dict[str, str] = {}
        """By the name of each of the backbone's linear layers, the tensor [T, width] it reads."""
        self._rows = self._constant(np.array([-1, architecture.width]))
        self._pool(self._states(self._grid_layout() if grid else self._packed_layout()))

    def model(self, *, embed_above: int | None = None) -> onnx.ModelProto:
        describe = helper.make_tensor_value_info
        shapes: dict[str, list[str | int]] = {"ids": ["B", "L"], "ends": [2, "B", 1]}
        if not self._grid:
            shapes = {name: ["T"] for name in ("ids", "positions", "types", "unpadded")}
            shapes["padded"] = ["B", "L"]
            if self._spec.adapter_width:
                shapes |= {"grouped": ["G", "M"], "ungrouped": ["T"]}
        inputs = [describe(name, TensorProto.INT64, shape) for name, shape in shapes.items()]
        if not self._grid:
            inputs.append(describe("lengths", TensorProto.INT32, ["B"]))
            inputs.append(describe("members", TensorProto.FLOAT, ["P", "T"]))
        inputs.append(describe(WORDS, TensorProto.FLOAT, self._weights[WORDS].shape))
        for name, shape in adapter_inputs(self._architecture, self._spec).items():
            inputs.append(describe(name, TensorProto.FLOAT, shape if self._grid else ["G", *shape]))
        output = describe("pooled", TensorProto.FLOAT, ["views", "P", self._architecture.width])
        return self._model(inputs, output, embed_above)

    def _packed_layout(self) -> tuple[str, str, str]:
        """The tokens' ids, positions and types. It also settles what attention and pooling read."""
        lengths = self._node("Cast", "lengths", to=TensorProto.INT64)
        self._mask_padding("padded", self._node("Unsqueeze", lengths, self._integers(1)))
        self._members = "members"
        return "ids", "positions", "types"

    def _grid_layout(self) -> tuple[str, str, str]:
        lengths, starts = (
            self._node("Gather", "ends", self._constant(np.array(x))) for x in (0, 1)
        )
        positions, real = self._mask_padding("ids", lengths)
        second = self._node("And", real, self._node("GreaterOrEqual", positions, starts))
        first = self._node("Less", positions, self._node("Min", lengths, self._integers(1)))
        members = [real if self._spec.pooling == "means" else first, second]
        members = members if self._spec.has_views else members[:1]
        rows = (self._node("Unsqueeze", x, self._integers(1)) for x in members)
        self._members = self._node(
            "Cast", self._node("Concat", *rows, axis=1), to=TensorProto.FLOAT
        )
        self._by_text = self._node("Concat", self._node("Shape", "ids"), self._integers(-1), axis=0)
        types = self._node("Cast", second, to=TensorProto.INT64)
        return (
            "ids",
            positions,
            self._node("Min", types, self._integers(self._bert.segment_types - 1)),
        )

    def _mask_padding(self, table: str, lengths: str) -> tuple[str, str]:
        """Of a table [B, L] and lengths [B, 1]: the positions [L], and which are real [B, L]."""
        longest = self._node("Shape", table, start=1)
        zero, one = (self._constant(np.array(x)) for x in (0, 1))
        positions = self._node("Range", zero, self._node("Squeeze", longest), one)
        real = self._node("Less", positions, lengths)
        added = self._node(
            "Where", real, *(self._constant(np.array(x, np.float32)) for x in (0, -1e30))
        )
        added = self._node("Unsqueeze", added, self._integers(1, 2))
        self._mask = self._node("Expand", added, self._node("Concat", longest, longest, axis=0))
        return positions, real

    def _states(self, tokens: tuple[str, str, str]) -> list[str]:
        tables = WORDS, self._weight("embeddings.positions"), self._weight("embeddings.types")
        words, positions, types = map(partial(self._node, "Gather"), tables, tokens)
        first = self._norm("embeddings.input_norm", self._node("Add", words, types), positions)
        states = [self._node("Reshape", first, self._rows)]
        for index in range(self._architecture.layers):
            layer, state = f"layer.{index}", states[-1]
            update = self._adapt(f"{layer}.adapter.0", self._attend(layer, state))
            state = self._norm(f"{layer}.attention_norm", state, update)
            update = self._gelu(self._linear(f"{layer}.expand", state))
            update = self._adapt(f"{layer}.adapter.1", self._linear(f"{layer}.contract", update))
            states.append(self._norm(f"{layer}.output_norm", state, update))
        return states

    def _pool(self, states: list[str]) -> None:
        depths = [view.depths(self._architecture.layers) for view in self._spec.views]
        blocks = []
        for view in depths if self._spec.has_views else [range(-1, 0)]:
            state = self._node("Sum", *(states[i] for i in view))
            state = self._node("Reshape", state, self._by_text) if self._grid else state
            pooled = self._node("MatMul", self._members, state)
            blocks.append(
                self._node("Reshape", pooled, self._integers(1, -1, self._architecture.width))
            )
        self._nodes.append(helper.make_node("Concat", blocks, ["pooled"], axis=0))

    def _attend(self, layer: str, state: str) -> str:
        width, heads = self._architecture.width, self._bert.heads
        rows = (slice(start, start + width) for start in range(0, 3 * width, width))
        padding = ("Reshape", self._by_text) if self._grid else ("Gather", "padded")
        parts = [self._linear(f"{layer}.qkv", state, x) for x in rows]
        parts = [self._node(padding[0], x, padding[1]) for x in parts]
        mixed = self._node("Attention", *parts, self._mask, q_num_heads=heads, kv_num_heads=heads)
        mixed = self._node("Reshape", mixed, self._rows)
        mixed = mixed if self._grid else self._node("Gather", mixed, "unpadded")
        return self._linear(f"{layer}.attention_out", mixed)

    def _adapt(self, name: str, update: str) -> str:
        if not self._spec.adapter_width:
            return update
        inputs = update if self._grid else self._node("Gather", update, "grouped")
        middle = self._node("MatMul", inputs, f"{name}.down.weight")
        middle = self._node("Gelu", self._node("Add", middle, f"{name}.down.bias"))
        if self._grid:
            added = self._node("Gemm", middle, f"{name}.up.weight", f"{name}.up.bias")
        else:
            added = self._node(
                "Add", self._node("MatMul", middle, f"{name}.up.weight"), f"{name}.up.bias"
            )
            added = self._node("Gather", self._node("Reshape", added, self._rows), "ungrouped")
        return self._node("Add", update, added)

    def _gelu(self, inputs: str) -> str:
        return self._node("Gelu", inputs)

    def _integers(self, *values: int) -> str:
        return self._constant(np.array(values))

    def _norm(self, name: str, state: str, update: str) -> str:
        return self._node(
            "LayerNormalization",
            self._node("Add", state, update),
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
