"""ONNX Runtime's sessions of a model's graph."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import cast

import onnxruntime

from handful.core.backbones.bert import Bert
from handful.core.learning.model import Model
from handful.core.runtime.graph import Graph
from handful.core.sharing import must_make_way

# Protocol buffers hold 2 GB at most, and copy what they hold.
EMBEDDED_BYTES = 1024


class Sessions:
    """One on all the threads, and one on half of them for work that makes way.

    A session's threads are fixed, and each holds the weights, so the second is opened at need.
    """

    def __init__(
        self, open_on: Callable[[int], onnxruntime.InferenceSession], threads: int
    ) -> None:
        self._open_on, self.half = open_on, max(1, threads // 2)
        # Its thread starts now, since one that a job started would pass on the job's low priority.
        self._opener, self._lock = ThreadPoolExecutor(1, "onnx-opener"), threading.Lock()
        opened = self._opener.submit(open_on, threads)
        self.wide, self._narrow = opened.result(), opened if self.half == threads else None

    def narrow(self) -> Future[onnxruntime.InferenceSession]:
        with self._lock:
            self._narrow = self._narrow or self._opener.submit(self._open_on, self.half)
            return self._narrow

    def current(self) -> onnxruntime.InferenceSession:
        """Nobody waits for the second to open, or fails because it could not."""
        if must_make_way() and (narrow := self.narrow()).done() and not narrow.exception():
            return narrow.result()
        return self.wide


def open_session(model: Model, threads: int, *, int8: bool) -> onnxruntime.InferenceSession:
    graph = Graph(cast(Bert, model.backbone), model.spec.encoder, model.frozen, int8=int8)
    large = {name: x for name, x in graph.constants.items() if x.nbytes > EMBEDDED_BYTES}
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(x) for x in large.values()]
    options = onnxruntime.SessionOptions()
    options.add_external_initializers(list(large), values)
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.enable_mem_pattern = False  # It would keep a plan for every shape that it meets.
    options.log_severity_level = 3
    # Between batches the cores belong to the event loop and to adaptation.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    content = graph.model(embed_above=EMBEDDED_BYTES).SerializeToString()
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
