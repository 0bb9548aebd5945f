"""Numba kernels whose machine code is kept on disk, and is loaded from there without Numba.

Importing Numba and reading its own cache would be a fifth of a segmentation's time.
"""

import logging
from collections.abc import Callable
from functools import cache, update_wrapper
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from softvox.jit.machine_code import UNSUPPORTED, load
from softvox.jit.shelf import Shelf
from softvox.jit.signature import in_words, kind_of

_before_compiling: list[Callable[[], None]] = []


def before_compiling(action: Callable[[], None]) -> None:
    """Call it once, if this process ever has to compile."""
    _before_compiling[:] = [action]


@cache
def _announce() -> None:
    logging.getLogger("softvox").info("Compiling for this processor; later runs skip this.")
    for action in _before_compiling:
        action()


class Kernel:
    """Takes positional arguments: arrays, numbers, None, and tuples of them."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options
        self._ready: dict[tuple | str, Callable[..., Any]] = {}  # by kinds, and by their signature
        self._lock = Lock()

    def __call__(self, *arguments: Any) -> Any:
        kinds = tuple(map(kind_of, arguments))
        if kinds not in self._ready:
            signature = ", ".join(map(in_words, kinds))
            with self._lock:
                found = self._ready.get(signature) or self.prepare(signature)
                self._ready[kinds] = self._ready[signature] = found
        return self._ready[kinds](*arguments)

    def prepare(self, signature: str) -> Callable[..., Any]:
        """The function for arguments of these types, compiled if it was not yet."""
        try:
            shelf = Shelf(self.function, signature)
            if not (code := shelf.read()):
                _announce()
                shelf.write(code := _compiler().compile_kernel(self, signature))
            return load(code, self.function)
        except UNSUPPORTED:
            return _compiler().left_to_numba(self, signature)

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when one kernel calls another."""
        return _compiler().as_callee(self)._numba_type_


class Deferred:
    """An intrinsic, as "module:name". Its module needs Numba, and so is imported only to compile."""

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def _numba_type_(self) -> Any:
        return _compiler().type_of(resolve_name(self.name))


def deferred(name: str) -> Any:
    return Deferred(name)


def _compiler() -> Any:
    from softvox.jit import compiler

    return compiler


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit`, but it releases the GIL and divides like NumPy."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    return lambda function: Kernel(function, options)
