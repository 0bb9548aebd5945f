"""All that needs Numba itself."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numba
from numba import types
from numba.core.registry import cpu_target

from softvox.jit.machine_code import MachineCode
from softvox.jit.target import CPU_NAME

if TYPE_CHECKING:
    from softvox.jit import Kernel

_WORDS = vars(types) | {
    "Tuple": lambda *parts: types.BaseTuple.from_types(parts),
    "Named": lambda name, *parts: types.BaseTuple.from_types(parts, resolve_name(name)),
}


def argument_types(signature: str) -> tuple:
    return tuple(eval(f"[{signature}]", _WORDS))


@cache
def as_callee(kernel: "Kernel") -> Any:
    """Without the wrapper for Python, which is much of the time to compile."""
    options: dict[str, Any] = {**kernel.options, "no_cpython_wrapper": True}
    return numba.njit(**options)(kernel.function)


def type_of(intrinsic: Any) -> Any:
    cpu_target.typing_context.refresh()  # its module may only now have registered it
    cpu_target.target_context.refresh()
    return cpu_target.typing_context.resolve_value_type(intrinsic)


def compile_kernel(kernel: "Kernel", signature: str) -> MachineCode:
    dispatcher, arguments = numba.njit(**kernel.options)(kernel.function), argument_types(signature)
    dispatcher.compile(arguments)
    compiled = dispatcher.overloads[arguments]
    library, environment = compiled.library, compiled.environment
    if library.has_dynamic_globals or library.codegen.magic_tuple()[1] != CPU_NAME:
        raise ImportError("this code is of no use to another process")
    symbols = (*library._final_module.functions, *library._final_module.global_variables)
    return MachineCode(
        library._get_compiled_object(),
        compiled.fndesc.llvm_cpython_wrapper_name,
        environment.env_name,
        environment.consts,
        [each.name for each in symbols if each.is_declaration and not each.name.startswith("llvm.")],
    )


def left_to_numba(kernel: "Kernel", signature: str) -> Callable[..., Any]:
    """With Numba's own cache, which watches only the kernel's own file."""
    dispatcher = numba.njit(**kernel.options)(kernel.function)
    with suppress(RuntimeError):  # there is nowhere to keep it
        dispatcher.enable_caching()
    return dispatcher.compile(argument_types(signature))
