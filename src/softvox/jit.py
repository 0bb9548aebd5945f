"""How every Numba kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


class _CompileNotice(event.Listener):
    """Says once why a run is slow."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken and started.data["dispatcher"].py_func.__module__.startswith("softvox."):
            self.has_spoken = True
            logging.getLogger("softvox").info("Compiling for this processor; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that releases the GIL, divides like NumPy and is cached on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install with no writable home has nowhere to cache
            return numba.njit(**options)(function)

    return compile_lazily
