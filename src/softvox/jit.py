"""How every Numba kernel is compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

# What a Numba with other internals raises, and a module that has no source file.
_UNSUPPORTED = (ImportError, AttributeError, TypeError, OSError, IndexError)


class _FirstCompile(event.Listener):
    """Says once why a run is slow."""

    def __init__(self) -> None:
        self.has_spoken = False
        self.actions: list[Callable[[], None]] = []

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken and "softvox." in str(started.data["dispatcher"].py_func.__module__):
            self.has_spoken = True
            logging.getLogger("softvox").info("Compiling for this processor; later runs skip this.")
            for action in self.actions:
                action()

    def on_end(self, ended: event.Event) -> None:
        pass


_first_compile = _FirstCompile()
event.register("numba:compile", _first_compile)


def before_compiling(action: Callable[[], None]) -> None:
    """Call it once, if this process ever has to compile."""
    _first_compile.actions[:] = [action]


def start_runtime() -> None:
    """Do now what the first kernel call would; most of it releases the GIL, so it can overlap other work."""
    with suppress(*_UNSUPPORTED):
        from softvox import kernel_cache

        kernel_cache.start_runtime()


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that releases the GIL, divides like NumPy and is cached on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError):  # a read-only install with no writable home has nowhere to cache
            try:
                from softvox import kernel_cache

                kernel_cache.attach(dispatcher)
            except _UNSUPPORTED:
                return numba.njit(cache=True, **options)(function)
        return dispatcher

    return compile_lazily
