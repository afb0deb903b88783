"""Run a function of tensors as CUDA graphs, so that a pass costs one launch and not hundreds."""

import threading
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

Function = Callable[..., Tensor]
"""It may depend on nothing that changes but its arguments, and may read nothing back."""

# CUDA records one graph at a time in a process.
_RECORDING = threading.Lock()


class Replays:
    """Records a function once for each set of shapes. Without CUDA it only calls it.

    Its graphs share their working memory, so they run one at a time.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._inputs: dict[Hashable, Tensor] = {}
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self._lock = threading.Lock()

    def __call__(self, function: Function, *arguments: Tensor) -> Tensor:
        """The arguments may be on the CPU."""
        if self._stream is None:
            return function(*arguments)
        kinds = tuple((place, x.shape, x.dtype) for place, x in enumerate(arguments))
        with self._lock, torch.no_grad(), torch.cuda.device(self._device):
            for kind, given in zip(kinds, arguments, strict=True):
                if kind not in self._inputs:
                    self._inputs[kind] = torch.empty_like(given, device=self._device)
                self._inputs[kind].copy_(given, non_blocking=True)
            if (function, kinds) not in self._graphs:
                inputs = [self._inputs[kind] for kind in kinds]
                self._graphs[function, kinds] = self._record(function, inputs)
            graph, result = self._graphs[function, kinds]
            graph.replay()
            return result.clone()

    def _record(
        self, function: Function, inputs: list[Tensor]
    ) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        function(*inputs)  # Libraries set themselves up on first use, which cannot be recorded.
        graph = torch.cuda.CUDAGraph()
        pool = next((earlier.pool() for earlier, _ in self._graphs.values()), None)
        with _RECORDING, torch.cuda.stream(self._stream):
            # While it records, the allocator cannot give back what it holds idle.
            torch.cuda.empty_cache()
            # Other threads go on using the card meanwhile.
            graph.capture_begin(pool, capture_error_mode="relaxed")
            try:
                return graph, function(*inputs)
            finally:
                graph.capture_end()
