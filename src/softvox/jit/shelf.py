"""Kernels' machine code on disk, under names that notice every source that it depends on."""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite

from softvox.jit.machine_code import MachineCode, numba_folder
from softvox.jit.target import CPU_FEATURES, CPU_NAME

_SEAL = 16  # digits of a hash
_DEFERRED = re.compile(rb'deferred\(\s*"([\w.]+):')
_IMPORT = re.compile(rb"\n[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_SEAL]


def _imported(source: bytes, package: list[str]) -> Iterator[list[str]]:
    """The dotted names that the source imports, split; `from a import b` may mean a or a.b."""
    for base, names in _IMPORT.findall(b"\n" + source):
        dots = len(base) - len(base.lstrip(b"."))
        parts = package[: len(package) + 1 - dots] if dots else []
        parts += re.findall(r"\w+", base.decode())
        yield parts
        for name in re.findall(rb"[\w.]+", names):
            yield parts + name.decode().split(".")
    for name in set(_DEFERRED.findall(source)):
        yield name.decode().split(".")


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


@cache
def _toolchain() -> tuple:
    numba = _hash((numba_folder() / "_version.py").read_bytes())
    return numba, llvmlite.__version__, sys.implementation.cache_tag, sys.platform, CPU_NAME, CPU_FEATURES


def folders_for(file: str) -> list[Path]:
    """Where a source's kernels may lie. They are written to the first that allows it."""
    folder = Path(file).parent
    apart = f"{folder.name}_{_hash(os.fsencode(folder))}"  # from those of another install
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, apart)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111, never raises
    return [folder / "__pycache__", Path(home, "softvox", apart)]


class Shelf:
    """One file for a function, a signature and a processor, written in one step so that runs can share it."""

    def __init__(self, function: Any, signature: str) -> None:
        file = function.__code__.co_filename
        self._function = f"{Path(file).stem}.{function.__name__}"
        self._stamp = source_stamp(file, function.__module__)
        self._name = (
            f"{self._function}.{self._stamp}.{_hash(repr((signature, _toolchain())).encode())}.kernel"
        )
        self._folders = folders_for(file)

    def read(self) -> MachineCode | None:
        for folder in self._folders:
            with suppress(OSError):
                content = (folder / self._name).read_bytes()
                if content.startswith(self._seal(pickled := content[_SEAL:])):
                    return pickle.loads(pickled)
        return None

    def write(self, code: MachineCode) -> None:
        """It replaces those of earlier sources. A full disk costs only the next run's time."""
        pickled = pickle.dumps(code)
        for folder in self._folders:
            draft = folder / f"{os.urandom(8).hex()}.part"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(pickled) + pickled)
                draft.replace(folder / self._name)
                for path in folder.glob(f"{self._function}.*.kernel"):
                    if self._stamp not in path.name:
                        path.unlink(missing_ok=True)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    def _seal(self, pickled: bytes) -> bytes:
        """Damaged or misplaced code would crash."""
        return _hash(self._name.encode() + pickled).encode()
