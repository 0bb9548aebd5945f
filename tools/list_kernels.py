"""Renew src/softvox/kernels.tsv, which `softvox prepare` compiles.

    python tools/list_kernels.py [PYTEST ARGUMENTS]

It notes what softvox calls in one segmentation, and then in the tests. Given only some tests, it adds their
kernels to the list, and drops those that are gone or take another number of arguments.
"""

import inspect
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from numba import types
from numba.core.dispatcher import Dispatcher

from softvox.precompile import LISTING, Listed, read_listing

LOG = "SOFTVOX_KERNEL_LOG"


def worded(kind):
    if isinstance(kind, types.BaseNamedTuple):
        return f"Named('{name_of(kind.instance_class)}', {', '.join(map(worded, kind))})"
    if isinstance(kind, types.BaseTuple):
        return f"Tuple({', '.join(map(worded, kind))})"
    if isinstance(kind, types.Array):
        flags = ", readonly=True" * (not kind.mutable) + ", aligned=False" * (not kind.aligned)
        return f"Array({worded(kind.dtype)}, {kind.ndim}, '{kind.layout}'{flags})"
    return "boolean" if kind == types.boolean else str(kind)


def name_of(thing):
    return f"{thing.__module__}:{thing.__qualname__}"


def pytest_configure():
    """Numba comes here only when Python calls a kernel with new types."""
    original = Dispatcher._compile_for_args

    def noted(kernel, *arguments):
        found = original(kernel, *arguments)
        if name_of(kernel.py_func).startswith("softvox."):
            kinds = ", ".join(worded(kernel.typeof_pyval(each)) for each in arguments)
            with Path(os.environ[LOG]).open("a") as log:
                print(name_of(kernel.py_func), kinds, sep="\t", file=log)
        return found

    Dispatcher._compile_for_args = noted


def is_current(entry):
    with suppress(ImportError, AttributeError, NameError):
        kernel, arguments = entry.resolve()
        return len(arguments) == len(inspect.signature(kernel.py_func).parameters)
    return False


def main(arguments):
    from softvox.cli.main import main as run_command

    with tempfile.TemporaryDirectory() as scratch:
        log = Path(os.environ.setdefault(LOG, f"{scratch}/log"))
        pytest_configure()
        from softvox.io.template import template_path

        run_command(["segment", str(template_path()), "-o", scratch, "--threads", "1"])
        first = [Listed("first", *line.split("\t")) for line in log.read_text().splitlines()]
        subprocess.run([sys.executable, "-m", "pytest", "-p", "tools.list_kernels", *arguments], check=False)
        later = {tuple(line.split("\t")) for line in log.read_text().splitlines()}
    if any(Path(argument.partition("::")[0]).exists() for argument in arguments):
        later |= {entry[1:] for entry in read_listing()}
    entries = first + [Listed("later", *each) for each in sorted(later - {entry[1:] for entry in first})]
    LISTING.write_text("".join("\t".join(entry) + "\n" for entry in entries if is_current(entry)))


if __name__ == "__main__":
    main(sys.argv[1:])
