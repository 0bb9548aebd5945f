"""The types of a kernel's arguments, told apart as Numba does."""

from typing import Any

import numpy as np

_C, _FORTRAN, _WRITABLE = 1, 2, 0x400  # NumPy's flags


def kind_of(value: Any) -> Any:
    """Hashable, and quick to find."""
    kind = type(value)
    if kind is np.ndarray or kind is np.memmap:
        return np.ndarray, value.dtype, value.ndim, value.flags.num & (_C | _FORTRAN | _WRITABLE)
    return (kind, *map(kind_of, value)) if isinstance(value, tuple) else kind


def _number(kind: Any) -> str:
    dtype = np.dtype(kind)
    if dtype.kind not in "biuf" or not dtype.isnative:
        raise ValueError(f"a kernel cannot take {kind}")
    return "boolean" if dtype.kind == "b" else dtype.name


def in_words(kind: Any) -> str:
    """An expression for the Numba type, which `compiler` evaluates."""
    if not isinstance(kind, tuple):
        return "none" if kind is type(None) else _number(kind)
    outer, *parts = kind
    if outer is np.ndarray:
        dtype, ndim, flags = parts
        layout = "C" if flags & _C else "F" if flags & _FORTRAN else "A"
        return f"Array({_number(dtype)}, {ndim}, '{layout}'{'' if flags & _WRITABLE else ', readonly=True'})"
    words = ", ".join(map(in_words, parts))
    if hasattr(outer, "_fields"):
        return f"Named('{outer.__module__}:{outer.__qualname__}', {words})"
    return f"Tuple({words})"
