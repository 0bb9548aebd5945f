"""How every Numba kernel is compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


class _CompileNotice(event.Listener):
    """Says once why a run is slow."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken and "softvox." in str(started.data["dispatcher"].py_func.__module__):
            self.has_spoken = True
            logging.getLogger("softvox").info("Compiling for this processor; later runs skip this.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _QuickCache(FunctionCache):
    """`cache=True`, less its import of the whole compiler before it loads code that is already compiled.

    That import is a quarter of a segmentation's time. Skipping it rests on Numba's internals,
    which is why pyproject.toml caps Numba's version.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def start_runtime() -> None:
    """Do now what the first kernel call would; most of it releases the GIL, so it can overlap other work."""
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that releases the GIL, divides like NumPy and is cached on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError):  # a read-only install with no writable home has nowhere to cache
            dispatcher._cache = _QuickCache(function)
        return dispatcher

    return compile_lazily
