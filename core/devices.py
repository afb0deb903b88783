"""Choosing where, and in what precision, the encoder runs."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

import psutil
import torch

from handful.core.codes import CoreCode
from handful.core.errors import DeviceError

logger = logging.getLogger(__name__)

Precision = Literal["auto", "fp32", "bf16"]
Part = TypeVar("Part")
Result = TypeVar("Result")

# CUDA and its libraries allocate outside PyTorch's pool, and say so in a plain RuntimeError. Each
# thread creates its own handles, which on a full card fails with any of several statuses.
FULL_CARD = re.compile(r"CUDA error: out of memory|_STATUS_ALLOC_FAILED|cu(blas|solverDn)Create\(")
_TRYING_CARD = threading.Lock()


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where a card works, else the CPU."""
    if name == "auto":
        try:
            return choose_device("cuda" if torch.cuda.device_count() else "cpu")
        except DeviceError as error:
            logger.warning("Using the CPU. %s", error)
            return torch.device("cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise DeviceError(CoreCode.device_unknown(device=name))
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise DeviceError(
            CoreCode.device_missing(
                device=name, torch=torch.__version__, cards=torch.cuda.device_count()
            )
        )
    if kind == "cuda":
        with _TRYING_CARD:
            _try_card(name)
    return torch.device(name)


@cache
def _try_card(name: str) -> None:
    """A card is counted even where the driver is too old, or PyTorch has no kernels for it."""
    try:
        identity = torch.eye(8, device=name)
        # PyTorch loads its solvers at their first use, which fails if two threads get there at
        # once (pytorch/pytorch#90613). Builds run on several, so that use is here.
        root = torch.linalg.cholesky(identity @ identity)
        float(torch.cholesky_solve(torch.cholesky_inverse(root), root).sum())
    except (AssertionError, RuntimeError) as error:  # A build without CUDA asserts.
        raise DeviceError(
            CoreCode.device_unsupported(
                device=name,
                torch=torch.__version__,
                reason=str(error).strip().splitlines()[0].rstrip("."),
            )
        ) from error
    # It compiles anew for each shape, and in bf16 has given gradients that were not finite.
    torch.backends.cuda.enable_cudnn_sdp(False)


def wait_for(device: torch.device) -> None:
    """Until the work that has been launched is done."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()


def is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(FULL_CARD.search(str(error)))


@contextmanager
def memory_errors() -> Iterator[None]:
    """Turns a full card into an error that names the remedy."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise DeviceError(CoreCode.device_out_of_memory()) from error


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The physical cores that we may use, within a container's CPU limit.

    More threads than the limit would be throttled together, and wait on each other.
    """
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # No such file, or a quota of "max".
            quota, period = map(int, " ".join((cgroup / x).read_text() for x in files).split())
            if quota > 0:
                cores = min(cores, max(1, quota // period))
    return cores


def use_threads(count: int) -> None:
    """Set how many threads torch uses for the calling thread's work."""
    torch.get_num_threads()  # A thread's first call into torch would overwrite the setting.
    torch.set_num_threads(count)


def on_half_the_threads(work: Callable[[Part], Result], first: Part, second: Part) -> list[Result]:
    """Both parts side by side, each on half of the calling thread's share of torch's threads."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(2, "half", use_threads, (threads // 2,)) as pool:
            return list(pool.map(work, (first, second)))
    finally:
        use_threads(threads)  # The last setting is also what torch gives to every new thread.


def choose_precision(name: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has it; emulated, it is many times slower than fp32."""
    if name == "auto":
        if device.type == "cuda":
            native = torch.cuda.get_device_capability(device) >= (8, 0)  # Ampere and later.
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        name = "bf16" if native else "fp32"
    return torch.bfloat16 if name == "bf16" else torch.float32
