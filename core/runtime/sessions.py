"""Run a graph on all the cores: one input on them together, or several side by side.

A transformer's operators are small, so threads that share each one spend a quarter of their time
waiting and passing data between their caches. Threads that each run a whole input do not.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import onnx
import onnxruntime

from handful.core.priority import is_low_priority
from handful.core.runtime.graph import Graph, Layout
from handful.core.runtime.nodes import Array, Nodes

# Protocol buffers hold 2 GB at most, and copy what they hold.
EMBEDDED_BYTES = 1024
# Together, n threads are about n to this power times as fast as one.
TOGETHER = 0.6
Arrays = Mapping[str, Array]


class Inputs(NamedTuple):
    layout: Layout
    texts: Arrays
    weights: Arrays
    """A hundred arrays, which are handed to a session again only if this is another mapping."""


class Sessions:
    """A lane is one thread that runs an input alone."""

    def __init__(self, graph: Callable[[Layout], Graph], threads: int) -> None:
        self._threads, self.half = threads, max(1, threads // 2)
        sizes: dict[Layout, int] = {"mixed": 1, "shared": 1}
        if threads > 1:
            sizes["single"] = threads
        self._runners = {x: _Runner(open_session(graph(x), size)) for x, size in sizes.items()}
        self._helpers = _Helpers(threads)

    def lanes(self) -> int:
        """Work of low priority leaves half the cores free."""
        return self.half if is_low_priority() else self._threads

    def prefers_lanes(self, fullest_share: float) -> bool:
        """Given the share of the work that the fullest lane would have. One core always does, since
        a lane takes its texts in one run."""
        return is_low_priority() or fullest_share <= self._threads**-TOGETHER

    def run(self, inputs: Inputs) -> Array:
        """A single text on all the cores together, and any other layout in a lane."""
        return self._runners[inputs.layout](inputs)

    def side_by_side(self, parts: Iterable[Inputs], count: int) -> list[Array]:
        """Each of the `count` parts starts as soon as it is made, and the last runs here."""
        parts, submit = iter(parts), self._helpers.pool.submit
        others = [submit(self.run, x) for x in islice(parts, count - 1)]
        try:
            last = self.run(next(parts))
        finally:  # Even after an error, since the caller reuses the parts' memory.
            done = [future.result() for future in others]
        return [*done, last]


class _Runner(threading.local):
    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session, self._binding = session, session.io_binding()
        self._names = {x.name for x in session.get_inputs()}
        self._weights: Arrays | None = None

    def __call__(self, inputs: Inputs) -> Array:
        if inputs.weights is not self._weights:
            self._bind(inputs.weights)
            self._weights = inputs.weights
        self._bind(inputs.texts)
        self._binding.bind_output("pooled")
        self._session.run_with_iobinding(self._binding)
        output: Array = self._binding.copy_outputs_to_cpu()[0]
        return output

    def _bind(self, arrays: Arrays) -> None:
        for name in self._names.intersection(arrays):
            self._binding.bind_cpu_input(name, arrays[name])


class _Helpers(threading.local):
    """Each caller has its own, which share its priority and never queue behind another's work."""

    def __init__(self, threads: int) -> None:
        self.pool = ThreadPoolExecutor(threads, "onnx-lane")


def open_session(
    graph: Nodes, threads: int, model: onnx.ModelProto | None = None
) -> onnxruntime.InferenceSession:
    large = {name: x for name, x in graph.constants.items() if x.nbytes > EMBEDDED_BYTES}
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in large.values()]
    options = onnxruntime.SessionOptions()
    options.add_external_initializers(list(large), values)
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
    options.log_severity_level = 3
    # Between batches the cores belong to the event loop and to adaptation.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    content = (model or graph.model(embed_above=EMBEDDED_BYTES)).SerializeToString()
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
