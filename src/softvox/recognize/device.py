"""Where the network runs, and in what precision."""

import torch

from softvox.errors import InputError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"expected the device auto, cpu or cuda, got {name!r}", parameter="device")
    found = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not found:
        raise InputError(
            "expected a CUDA card, but torch finds none", "use the device cpu or auto", parameter="device"
        )
    return torch.device("cuda" if found else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """The low half of mixed precision. An emulated bfloat16 would be far slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def mixed_precision(device: torch.device, enabled: bool) -> torch.autocast:
    dtype = fast_dtype(device)
    return (
        torch.autocast(device.type, enabled=False)
        if dtype == torch.float32 or not enabled
        else torch.autocast(device.type, dtype)
    )
