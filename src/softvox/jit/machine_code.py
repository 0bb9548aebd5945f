"""Loading a compiled kernel with llvmlite and Numba's three C modules, but none of its Python."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding

# What a Numba with other internals raises, and a function that has no source file.
UNSUPPORTED = (ImportError, AttributeError, TypeError, OSError)


class MachineCode(NamedTuple):
    object_file: bytes
    entry: str  # the function that Python calls
    environment: str  # the variable through which it finds its constants
    constants: list
    needs: list[str]  # the symbols that it leaves undefined


@cache
def numba_folder() -> Path:
    spec = find_spec("numba")
    if not spec or not spec.origin:
        raise ModuleNotFoundError("No module named 'numba'")
    return Path(spec.origin).parent


def _c_module(name: str) -> Any:
    """Without importing its package."""
    if name not in sys.modules:
        spec = PathFinder.find_spec(name, [str(numba_folder().joinpath(*name.split(".")[1:-1]))])
        if not spec:
            raise ModuleNotFoundError(name)
        return module_from_spec(spec)
    return sys.modules[name]


@cache
def _runtime() -> tuple[Any, dict[str, int]]:
    """The module that makes Python functions, and the addresses of Numba's C helpers."""
    functions, helpers, memory = (
        _c_module(f"numba.{name}") for name in ("_dynfunc", "_helperlib", "core.runtime._nrt_python")
    )
    memory.memsys_use_cpython_allocator()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    addresses = dict(helpers.c_helpers)  # C's mathematics goes by its plain names
    for prefix, module in (("numba_", functions), ("numba_", helpers), ("NRT_", memory), ("", memory)):
        addresses |= {prefix + name: address for name, address in module.c_helpers.items()}
    return functions, addresses


@cache
def _provide(symbol: str) -> None:
    """LLVM would end the process over a missing one; this raises."""
    if symbol.startswith("PyExc_"):  # Numba means the class itself, and not C's pointer to it
        address = ctypes.c_void_p.in_dll(ctypes.pythonapi, symbol).value
    else:
        address = _runtime()[1].get(symbol) or ctypes.cast(ctypes.pythonapi[symbol], ctypes.c_void_p).value
    binding.add_symbol(symbol, address)


def load(code: MachineCode, function: Any) -> Callable[..., Any]:
    """`function` is what it was compiled from."""
    functions, _ = _runtime()
    for symbol in code.needs:
        _provide(symbol)
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    # An engine for each, since kernels from different runs can have the same names within.
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    entry, variable = (
        engine.get_function_address(code.entry),
        engine.get_global_value_address(code.environment),
    )
    if not entry or not variable:
        raise ImportError(f"the machine code of {function.__name__} has no entry")
    environment = functions.Environment(function.__globals__)
    environment.consts.extend(code.constants)
    ctypes.c_void_p.from_address(variable).value = id(environment)
    module = sys.modules[function.__module__]
    return functions.make_function(module, function.__name__, "", entry, environment, (engine,))
