import click

from softvox.cli import options
from softvox.threads import thread_limit


@click.command()
@click.option("--portable", is_flag=True, help="For most processors of this kind, and not only this one.")
@options.threads
def prepare(portable: bool, threads: int | None) -> None:
    """Compile everything now, as for a container or a shared install."""
    from softvox.precompile import compile_all

    with thread_limit(threads):
        count = compile_all(portable)
    print(f"Compiled {count} kernels for {'most processors' if portable else 'this processor'}.")
