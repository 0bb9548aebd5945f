from math import inf
from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.compress import PIXELS_ONLY, in_both_units
from softvox.cli.options import Force, Threads
from softvox.threads import thread_limit

app = typer.Typer()


@app.command()
def decompress(
    source: Annotated[Path, typer.Argument(help="A .svx file.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .nii or .nii.gz for a scan; a .png or .tif for a picture."),
    ],
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Restore a scan or a picture from a .svx file."""
    from softvox.api.compress import restore

    with thread_limit(threads):
        result = restore(source, output, force=force)
    if result.max_error == inf:
        fidelity = "lossy, from the block mode"
    elif result.max_error:
        fidelity = (
            f"lossy, every voxel within {in_both_units(result.max_error, result.slope)} of the original"
        )
    else:
        fidelity = "every pixel is exact" if result.is_picture else "restored exactly"
    print(f"{typer.format_filename(output)}: {fidelity}" + (f"; {PIXELS_ONLY}" if result.is_picture else ""))
