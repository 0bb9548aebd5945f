"""The processor that kernels are compiled for: this one, unless Numba's settings name another."""

import os
from contextlib import suppress

from llvmlite import binding

CPU_NAME = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()


def _features() -> str:
    if "NUMBA_CPU_FEATURES" not in os.environ and CPU_NAME.lower() != "generic":
        with suppress(RuntimeError):  # LLVM cannot tell on every system
            return binding.get_host_cpu_features().flatten()
    return os.environ.get("NUMBA_CPU_FEATURES", "")


CPU_FEATURES = _features()
