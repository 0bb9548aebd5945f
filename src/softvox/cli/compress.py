from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Force, Threads
from softvox.threads import thread_limit

app = typer.Typer()

PIXELS_ONLY = "pixels only: a picture's resolution, description and color profile are not kept"


def in_both_units(error: float, slope: float) -> str:
    return f"{error:g}" + (
        "" if slope == 1 else f" stored units ({error * slope:g} after scl_slope {slope:g})"
    )


@app.command()
def compress(
    source: Annotated[
        Path, typer.Argument(help="A .nii or .nii.gz scan, or a PNG, TIFF, JPEG or BMP picture.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .svx file to write.")],
    max_error: Annotated[
        float, typer.Option(help="Lossy: let each voxel move by at most this much, in stored units.")
    ] = 0,
    block_ratio: Annotated[
        int | None, typer.Option(help="Lossy, with no bound: the 8×8 block network, at ratio 4 or 8.")
    ] = None,
    trainer: Annotated[
        str | None, typer.Option(help="For --block-ratio: backprop (the default), gsa or pso.")
    ] = None,
    threads: Threads = None,
    force: Force = False,
) -> None:
    """Compress a scan or a picture, losslessly by default. The input is kept."""
    from softvox.api.compress import compress_file

    with thread_limit(threads):
        result = compress_file(
            source,
            output,
            max_error=max_error,
            block_ratio=block_ratio,
            trainer=trainer and trainer.lower(),
            force=force,
        )
    print(
        f"{typer.format_filename(output)}: {result.size:,} bytes, "
        f"{result.size / result.source_size:.1%} of the input file, "
        f"{8 * result.size / max(result.voxels, 1):.2f} bits a voxel, "
        f"ratio {result.raw_size / result.size:.2f} to raw"
    )
    if result.loss:
        largest = in_both_units(result.loss.largest_error, result.slope)
        print(f"This is lossy: PSNR {result.loss.psnr:.2f} dB, largest error {largest}.")
    elif result.max_error:
        print("Checked by decoding. Nothing more was lost, but the input was already lossy.")
    else:
        print("Lossless, checked by decoding.")
    if result.is_picture:
        print(f"It holds {PIXELS_ONLY}.")
