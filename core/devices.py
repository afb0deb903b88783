"""Choosing where, and in what precision, the encoder runs."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil
import torch

from handful.core.errors import DeviceError

Precision = Literal["auto", "fp32", "bf16"]


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where present, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise DeviceError(f"Unknown device {name!r}: use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise DeviceError(
            f"The device {name} was asked for, but PyTorch {torch.__version__} sees "
            f"{torch.cuda.device_count()} usable CUDA cards. Check the driver, or use cpu."
        )
    return torch.device(name)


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


def choose_precision(name: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has it; emulated, it is many times slower than fp32."""
    if name == "auto":
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        name = "bf16" if native else "fp32"
    return torch.bfloat16 if name == "bf16" else torch.float32
