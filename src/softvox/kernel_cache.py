"""A disk cache for kernels that notices every source they depend on, and that runs can share.

It rests on Numba's internals. Where they differ, importing it or `attach` fails, and `jit` does without.
"""

import hashlib
import os
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_IMPORT = re.compile(rb"\n[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _imported(source: bytes, package: list[str]) -> Iterator[list[str]]:
    """The dotted names that the source imports, split; `from a import b` may mean a or a.b."""
    for base, names in _IMPORT.findall(b"\n" + source):
        dots = len(base) - len(base.lstrip(b"."))
        parts = package[: len(package) + 1 - dots] if dots else []
        parts += re.findall(r"\w+", base.decode())
        yield parts
        for name in re.findall(rb"[\w.]+", names):
            yield parts + name.decode().split(".")


@cache
def _read(root: str, *module: str) -> tuple[str, list[list[str]]] | None:
    """The hash of a module's source, and what it imports of its own package; None if it is no module."""
    for parts in (module, (*module, "__init__")):
        with suppress(OSError):
            source = Path(root, "/".join(parts) + ".py").read_bytes()
            names = _imported(source, list(parts[:-1]))
            return _hash(source), [name for name in names if name[:1] == [module[0]]]
    return None


@cache
def source_stamp(file: str, module: str) -> str:
    """A hash of a module and of all of its package that it imports, however indirectly.

    Numba compiles callees, intrinsics and constants into a kernel, yet watches only the kernel's own file.
    """
    path, start = Path(file), tuple(module.split("."))
    root = str(path.parents[len(start) - (path.stem != "__init__")])
    hashes: dict[tuple[str, ...], str] = {(): _hash(path.read_bytes())}
    waiting, seen = [start], {start}
    while waiting:
        if found := _read(root, *(name := waiting.pop())):
            hashes[name], names = found
            waiting += set(map(tuple, names)) - seen
            seen.update(waiting)
    return _hash(repr(sorted(hashes.items())).encode())


class _Files:
    """One file for each key, named after it and written in one step.

    Numba numbers its files in an index, which two first runs can leave pointing at each other's code.
    """

    def __init__(self, folder: str, function: str, stamp: str, prepared: Path | None = None) -> None:
        self.folder, self.function, self.stamp, self.prepared = folder, function, stamp, prepared

    def _path(self, key: Any) -> Path:
        """The key holds the signature and the CPU's name and features."""
        name = _hash(repr((key, numba.__version__)).encode())
        return Path(self.folder, f"{self.function}.{self.stamp}.{name}.nbc")

    def load(self, key: Any) -> Any:
        own = self._path(key)
        for path in (own, self.prepared / own.name) if self.prepared else (own,):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                stored_key, code = pickle.loads(path.read_bytes())
                if stored_key == key:
                    return code
        return None

    def save(self, key: Any, code: Any) -> None:
        draft = Path(self.folder, f"{os.urandom(8).hex()}.part")
        with suppress(OSError):  # a full disk costs only the next run's time
            try:
                draft.write_bytes(dumps((key, code)))
                draft.replace(self._path(key))
            finally:
                draft.unlink(missing_ok=True)
            self.flush(keep=self.stamp)

    def flush(self, keep: str | None = None) -> None:
        """Delete this kernel's files, on whichever line it began, except those of the sources `keep`."""
        for path in Path(self.folder).glob(f"{self.function.rpartition('-')[0]}-*.nb[ci]"):
            if keep is None or keep not in path.name:
                path.unlink(missing_ok=True)


_LOCATORS = CompileResultCacheImpl._locator_classes
_IN_TREE: Any = [each for each in _LOCATORS if "InTree" in each.__name__][0]  # noqa: RUF015


class _ReadOnly(_IN_TREE):
    """Where nothing is writable, what `softvox prepare` left in the install is still read."""

    def ensure_cache_path(self) -> None:
        pass


class _Impl(CompileResultCacheImpl):
    _locator_classes = (*_LOCATORS, _ReadOnly)  # type: ignore[assignment]


class _Cache(FunctionCache):
    _impl_class = _Impl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        file = function.__code__.co_filename
        # Numba passes over a shared install's folder, since its users cannot write there.
        prepared = None if os.environ.get("NUMBA_CACHE_DIR") else Path(file).with_name("__pycache__")
        files = _Files(
            self.cache_path, self._impl.filename_base, source_stamp(file, function.__module__), prepared
        )
        _replace(self, "_cache_file", files)
        self._load, self._start = self._load_overload, rtsys.initialize

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba first imports its whole compiler here, which would be a quarter of a segmentation's time."""
        self._start(target_context)
        return self._load(sig, target_context)


def _replace(owner: Any, name: str, value: Any) -> None:
    getattr(owner, name)  # an attribute that Numba no longer reads must not be set in vain
    setattr(owner, name, value)


def attach(dispatcher: Any) -> None:
    _replace(dispatcher, "_cache", _Cache(dispatcher.py_func))


def start_runtime() -> None:
    with global_compiler_lock:
        rtsys.initialize(cpu_target.target_context)
