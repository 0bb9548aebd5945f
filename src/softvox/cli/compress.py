import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.errors import InputError
from softvox.precompile import compiling_ahead

if TYPE_CHECKING:
    from softvox.api.compress_many import Batch


PIXELS_ONLY = "pixels only: a picture's resolution, description and color profile are not kept"


def in_both_units(error: float, slope: float) -> str:
    return f"{error:g}" + (
        "" if slope == 1 else f" stored units ({error * slope:g} after scl_slope {slope:g})"
    )


def warn_larger(source: Path) -> None:
    name = click.format_filename(source)
    print(
        f"Warning: {name} is smaller than its .svx file; to save space, keep the original.", file=sys.stderr
    )


def is_batch(sources: tuple[Path, ...], output: str) -> bool:
    """One file goes to the file that is named, unless that is plainly a folder."""
    is_folder = output.endswith(("/", os.sep)) or Path(output).expanduser().is_dir()
    if len(sources) == 1 and not sources[0].expanduser().is_dir():
        return is_folder
    if not is_folder and output.lower().endswith((".svx", ".nii", ".nii.gz")):
        raise InputError(
            f"expected a folder as the output of several files, got {output}", parameter="output"
        )
    return True


def show_batch(batch: "Batch", verb: str) -> None:
    for source, cause in sorted(batch.failed.items()):
        print(f"Failed: {click.format_filename(source)}: {cause}", file=sys.stderr)
    for source in sorted(batch.larger):
        warn_larger(source)
    print(f"{len(batch.done)} {verb}, {len(batch.failed)} failed")
    if batch.lossy:
        print(f"{len(batch.lossy)} of them are lossy.")
    if batch.pictures:
        print(f"{len(batch.pictures)} of them hold {PIXELS_ONLY}.")
    if batch.passed_over:
        example = click.format_filename(batch.passed_over[0])
        print(f"Not copied: {len(batch.passed_over)} other files or linked folders, such as {example}.")
    if batch.failed:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("sources", type=PATH, nargs=-1, required=True)
@click.option("--output", "-o", metavar="PATH", required=True, help="The .svx file to write, or a folder.")
@click.option(
    "--max-error",
    type=float,
    default=0,
    help="Lossy: let each voxel move by at most this much, in stored units.",
)
@click.option("--block-ratio", type=int, help="Lossy, with no bound: the 8×8 block network, at ratio 4 or 8.")
@click.option("--trainer", help="For --block-ratio: backprop (the default), gsa or pso.")
@options.threads
@options.force
def compress(
    sources: tuple[Path, ...],
    output: str,
    max_error: float,
    block_ratio: int | None,
    trainer: str | None,
    threads: int | None,
    force: bool,
) -> None:
    """Compress scans or pictures, losslessly by default. The input is kept.

    SOURCES: .nii or .nii.gz scans; PNG, TIFF, JPEG or BMP pictures; or folders of those.
    """
    from softvox.api.compress import compress_file
    from softvox.api.compress_many import compress_files

    mode: dict[str, Any] = {
        "max_error": max_error,
        "block_ratio": block_ratio,
        "trainer": trainer and trainer.lower(),
    }
    with compiling_ahead(threads, "compress"):
        if is_batch(sources, output):
            return show_batch(compress_files(sources, output, force=force, **mode), "compressed")
        result = compress_file(sources[0], output, force=force, **mode)
    print(
        f"{click.format_filename(output)}: {result.size:,} bytes, "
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
    if result.size > result.source_size:
        warn_larger(sources[0])
