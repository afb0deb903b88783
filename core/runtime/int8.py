"""The encoder's graph with the backbone's matrix products in 8 bits.

No scale depends on a token's neighbours, so neither does an answer on its batch. A layer has K
inputs and N outputs.
"""

from collections.abc import Mapping
from random import Random

import numpy as np
from onnx import helper, numpy_helper

from handful.core.backbones.bert import Bert
from handful.core.data.tokens import Text
from handful.core.runtime.feeds import feeds
from handful.core.runtime.graph import WORDS, Graph, Layout
from handful.core.runtime.nodes import FUSED, Array
from handful.core.runtime.sessions import EMBEDDED_BYTES, open_session
from handful.core.specs import EncoderSpec
from handful.core.trust.scope import general_texts
from handful.core.weights import Weights

# Without VNNI, x86 adds two byte products in 16 bits, which full 8-bit weights would overflow.
# With 7 bits everywhere, every processor's products are the same, and so a bundle can travel.
WEIGHT_LEVELS = 63
# How much of a channel's size is moved into the weights that read it (Xiao et al. 2023).
SMOOTHING = 0.7
# Room for texts that go beyond the probes' peaks.
HEADROOM = 1.6
PROBES, LONG_PROBE = 24, 256
# GELU never falls below -0.17, so most levels go to the positive side.
GELU_ZERO, GELU_LEAST_PEAK = 32, 1.2

Peaks = Mapping[str, Array]
"""For each linear layer, how large its inputs [K] get in the bare backbone."""


class Int8Graph(Graph):
    def __init__(
        self,
        bert: Bert,
        spec: EncoderSpec,
        weights: Weights,
        layout: Layout = "mixed",
        *,
        peaks: Peaks,
    ) -> None:
        self._peaks = peaks
        self._levels: dict[str, str] = {}
        self._gelu_zeros = ""
        super().__init__(bert, spec, weights, layout)

    def _product(self, name: str, inputs: str, weight: Array, bias: str) -> str:
        if name.endswith(".contract"):
            return self._after_gelu(inputs, weight, bias)
        # A few channels are far larger than the rest, and would leave them no levels.
        peaks, reach = self._peaks[name], np.abs(self._weights[f"{name}.weight"]).max(0)
        sizes = peaks**SMOOTHING / np.maximum(reach, 1e-6) ** (1 - SMOOTHING)
        steps = sizes * np.float32(HEADROOM / 127) * (peaks / sizes).max()  # [K]
        if name not in self._levels:
            scaled = self._node("Mul", inputs, self._constant(1 / steps))
            self._levels[name] = self._node("QuantizeLinear", scaled, *self._scale_and_zero(128))
        return self._integer_product(self._levels[name], 128, weight * steps, bias)

    def _gelu(self, inputs: str) -> str:
        """The form with tanh is off by a hundredth of a level, and takes three fifths as long."""
        return self._node("FastGelu", inputs, domain=FUSED)

    def _after_gelu(self, inputs: str, weight: Array, bias: str) -> str:
        """Rare tokens set off huge values here, so each token has a scale of its own."""
        last = self._constant(np.array([1]))
        peaks = self._node("ReduceMax", inputs, last, keepdims=0)
        peaks = self._node("Max", peaks, self._constant(np.array(GELU_LEAST_PEAK, np.float32)))
        steps = self._node("Div", peaks, self._constant(np.array(255 - GELU_ZERO, np.float32)))
        if not self._gelu_zeros:
            zero = numpy_helper.from_array(np.array([GELU_ZERO], np.uint8))
            self._gelu_zeros = self._node("ConstantOfShape", self._node("Shape", steps), value=zero)
        levels = self._node("QuantizeLinear", inputs, steps, self._gelu_zeros, axis=0)
        product = self._integer_product(levels, GELU_ZERO, weight, bias="")
        scaled = self._node("Mul", product, self._node("Unsqueeze", steps, last))
        return self._node("Add", scaled, bias)

    def _integer_product(self, levels: str, zero: int, weight: Array, bias: str) -> str:
        """Levels [T, K] and weight [N, K] -> [T, N]."""
        steps = np.maximum(np.abs(weight).max(1), 1e-12) / np.float32(WEIGHT_LEVELS)
        rounded = self._constant(np.rint(weight.T / steps).astype(np.int8))
        one, zero_point = self._scale_and_zero(zero)
        arguments = levels, rounded, one, self._constant(steps), zero_point, "", bias
        return self._node("MatMulIntegerToFloat", *arguments, domain=FUSED)

    def _scale_and_zero(self, zero: int) -> tuple[str, str]:
        return self._constant(np.array(1, np.float32)), self._constant(np.array(zero, np.uint8))


def measure_peaks(bert: Bert, weights: Weights, threads: int) -> Peaks:
    graph = Graph(bert, EncoderSpec(adapter_width=0), weights)
    model, names = graph.model(embed_above=EMBEDDED_BYTES), list(graph.layer_inputs.values())
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    texts, second_starts = _probes(bert)
    inputs = feeds(
        texts, second_starts, [len(texts)], pooling="means", segment_types=bert.segment_types
    )
    inputs[WORDS] = weights[WORDS].numpy()
    found = open_session(graph, threads, model).run(
        names, {x.name: inputs[x.name] for x in model.graph.input}
    )
    peaks = (np.maximum(np.abs(values).max(0), np.float32(1e-3)) for values in found)
    return dict(zip(graph.layer_inputs, peaks, strict=True))


def _probes(bert: Bert) -> tuple[list[list[int]], list[int]]:
    """Short texts, pairs, a long text, and one of random tokens for the other languages."""
    single, paired = general_texts(paired=False), general_texts(paired=True)
    long = Text(" ".join(x.text for x in single[PROBES:]))
    limit = min(LONG_PROBE, bert.tokenizer.max_tokens)
    texts = bert.tokenizer([*single[:PROBES], *paired[-4:], long], limit)
    first, *_, last = texts[0].ids
    drawn = Random(0).choices(range(bert.tokenizer.vocabulary_size), k=limit // 2)
    ids = [*(list(x.ids) for x in texts), [first, *drawn, last]]
    return ids, [*(x.second_start for x in texts), len(ids[-1])]
