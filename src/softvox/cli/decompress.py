from math import inf
from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.compress import PIXELS_ONLY, in_both_units, is_batch, show_batch
from softvox.cli.options import Force, Threads
from softvox.threads import thread_limit

app = typer.Typer()


@app.command()
def decompress(
    sources: Annotated[list[Path], typer.Argument(help=".svx files, or folders of them.")],
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", help="A .nii or .nii.gz for a scan, a .png or .tif for a picture, or a folder."
        ),
    ],
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Restore scans or pictures from .svx files."""
    from softvox.api.compress import restore
    from softvox.api.compress_many import decompress_files

    with thread_limit(threads):
        if is_batch(sources, output):
            return show_batch(decompress_files(sources, output, force=force), "restored")
        result = restore(sources[0], output, force=force)
    if result.max_error == inf:
        fidelity = "lossy, from the block mode"
    elif result.max_error:
        fidelity = (
            f"lossy, every voxel within {in_both_units(result.max_error, result.slope)} of the original"
        )
    else:
        fidelity = "every pixel is exact" if result.is_picture else "restored exactly"
    print(f"{typer.format_filename(output)}: {fidelity}" + (f"; {PIXELS_ONLY}" if result.is_picture else ""))
