from math import inf
from pathlib import Path

import click

from softvox.cli import options
from softvox.cli.compress import PIXELS_ONLY, in_both_units, is_batch, show_batch
from softvox.cli.options import PATH
from softvox.threads import thread_limit


@click.command()
@click.argument("sources", type=PATH, nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    metavar="PATH",
    required=True,
    help="A .nii or .nii.gz for a scan, a .png or .tif for a picture, or a folder.",
)
@options.threads
@options.force
def decompress(sources: tuple[Path, ...], output: str, threads: int | None, force: bool) -> None:
    """Restore scans or pictures from .svx files.

    SOURCES: .svx files, or folders of them.
    """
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
    print(f"{click.format_filename(output)}: {fidelity}" + (f"; {PIXELS_ONLY}" if result.is_picture else ""))
