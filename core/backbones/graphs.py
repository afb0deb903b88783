"""Replay work on a card as CUDA graphs. Launching a small batch's kernels one by one takes several
times as long as running them."""

import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from handful.core.devices import is_out_of_memory

Work = Callable[..., Tensor]

# PyTorch records one graph at a time, and the graphs of one `Graphs` share their memory.
_LOCK = threading.Lock()


class Graphs:
    """Each function is recorded once for each shape of its inputs. It must read nothing back."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._inputs: dict[object, Tensor] = {}
        self._recorded: dict[object, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self._stream: torch.cuda.Stream | None = None

    @torch.no_grad()
    def __call__(self, work: Work, *inputs: Tensor) -> Tensor:
        kinds = [(place, x.shape, x.dtype) for place, x in enumerate(inputs)]
        key = (work.__name__, *kinds)
        with _LOCK, torch.cuda.device(self._device):
            try:
                placed = [self._place(kind, x) for kind, x in zip(kinds, inputs, strict=True)]
                if key not in self._recorded:
                    self._recorded[key] = self._record(work, placed)
                graph, output = self._recorded[key]
                graph.replay()
                return output.clone()
            except RuntimeError as error:
                if is_out_of_memory(error):  # A graph's memory serves nothing else while it lives.
                    self._inputs.clear()
                    self._recorded.clear()
                raise

    def _place(self, kind: object, tensor: Tensor) -> Tensor:
        """A graph reads its inputs from where they lay when it was recorded."""
        if kind not in self._inputs:
            self._inputs[kind] = torch.empty(tensor.shape, dtype=tensor.dtype, device=self._device)
        return self._inputs[kind].copy_(tensor, non_blocking=True)

    def _record(self, work: Work, inputs: Sequence[Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        self._stream = stream = self._stream or torch.cuda.Stream()
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        pool = next((other.pool() for other, _ in self._recorded.values()), None)
        stream.wait_stream(usual)
        try:
            with torch.cuda.stream(stream):
                work(*inputs)  # Libraries set themselves up at a first call, which no graph may do.
                # `torch.cuda.graph` would wait for the whole card, which other threads are using.
                graph.capture_begin(pool, capture_error_mode="thread_local")
                try:
                    return graph, work(*inputs)
                finally:
                    graph.capture_end()
        finally:
            usual.wait_stream(stream)
