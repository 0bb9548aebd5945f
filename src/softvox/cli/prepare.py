from typing import Annotated

import typer

from softvox.cli.options import Threads
from softvox.threads import thread_limit

app = typer.Typer()


@app.command()
def prepare(
    portable: Annotated[
        bool, typer.Option("--portable", help="For most processors of this kind, and not only this one.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Compile everything now, as for a container or a shared install."""
    from softvox.precompile import compile_all

    with thread_limit(threads):
        count = compile_all(portable)
    print(f"Compiled {count} kernels for {'most processors' if portable else 'this processor'}.")
