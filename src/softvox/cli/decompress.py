from math import inf
from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Force
from softvox.threads import thread_limit

app = typer.Typer()


@app.command()
def decompress(
    source: Annotated[Path, typer.Argument(help="A .svx file.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .nii or .nii.gz for a scan; a .png or .tif for a picture."),
    ],
    threads: Annotated[int | None, typer.Option(help="By default, every core that this job may use.")] = None,
    force: Force = False,
) -> None:
    """Restore a scan or a picture from a .svx file."""
    from softvox.api.compress import decompress_file

    with thread_limit(threads):
        max_error = decompress_file(source, output, force=force)
    if max_error == inf:
        fidelity = "lossy, from the block mode"
    else:
        fidelity = (
            f"lossy, every voxel within {max_error:g} of the original" if max_error else "restored exactly"
        )
    print(f"{typer.format_filename(output)}: {fidelity}")
