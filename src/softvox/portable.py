"""One set of compiled kernels for most processors, once `softvox prepare --portable` has asked for it."""

import os
import sys
from pathlib import Path

_AVX2 = ("avx", "avx2", "fma")


def marker() -> Path:
    """It lies with the kernels."""
    return Path(
        os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__"), "softvox-portable"
    )


def portable_target() -> dict[str, str]:
    """Numba's settings for it. An x86 processor without AVX2 gets the plainest code."""
    from llvmlite.binding import get_host_cpu_features

    if all(map(get_host_cpu_features().get, _AVX2)):
        return {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in _AVX2)}
    return {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


def follow_marker() -> None:
    """Only before Numba is imported can its target be changed safely."""
    if os.path.exists(marker()) and "numba" not in sys.modules and "NUMBA_CPU_NAME" not in os.environ:  # noqa: PTH110
        os.environ.update(portable_target())
