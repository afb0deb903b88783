"""Choosing where, and in what precision, the encoder runs."""

from typing import Literal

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


def choose_precision(name: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the hardware has it; emulated, it is many times slower than fp32."""
    if name == "auto":
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        name = "bf16" if native else "fp32"
    return torch.bfloat16 if name == "bf16" else torch.float32
