import sys

import click

from softvox.cli import options
from softvox.cli.verdict import show_reasons
from softvox.errors import InputError

_IGNORED = "Accepted and ignored."


def _check_channels(channels: int, images: tuple[str, ...]) -> None:
    if channels != len(images):
        raise InputError(
            f"expected as many images as -S says ({channels}), but got {len(images)}",
            f"give -S {len(images)} to segment them together as channels",
        )


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("images", nargs=-1, required=True)
@click.option("-o", "--out", help="The start of the output names. By default, the last image's.")
@click.option("-n", "--class", "n_classes", default=3, help="The number of classes.")
@click.option("-t", "--type", "image_type", default=1, help="1 for T1, 2 for T2, 3 for PD.")
@click.option("-S", "--channels", default=1, help="The number of images.")
@click.option("-g", "--segments", is_flag=True, help="Write a binary image per class.")
@click.option("-p", "probabilities", is_flag=True, help="Write a membership map per class.")
@click.option("-b", "bias", is_flag=True, help="Write the bias field.")
@click.option("-B", "restored", is_flag=True, help="Write the bias-corrected image.")
@click.option("-N", "--nobias", "no_bias", is_flag=True, help="Do not remove the bias field.")
@click.option("--nopve", "no_pve", is_flag=True, help="Write no partial volume files.")
@click.option("-v", "--verbose", is_flag=True, help="Print each class's level and volume.")
@options.keep_failed
@click.option(
    "--force", is_flag=True, help="Also remove stale files of this name that were edited or not ours."
)
@click.option("-I", "--iter", "iterations", type=int, help=_IGNORED)
@click.option("-l", "--lowpass", type=float, help=_IGNORED)
@click.option("-f", "--fHard", "hard", type=float, help=_IGNORED)
@click.option("-W", "--init", type=int, help=_IGNORED)
@click.option("-R", "--mixel", type=float, help=_IGNORED)
@click.option("-O", "--fixed", type=int, help=_IGNORED)
@click.option("-H", "--Hyper", "hyper", type=float, help=_IGNORED)
@click.option("-a", "transform", hidden=True)
@click.option("-A", "priors", hidden=True)
@click.option("-P", "--Prior", "use_priors", is_flag=True, hidden=True)
@click.option("-s", "--manualseg", "means", hidden=True)
def fast(
    images: tuple[str, ...],
    out: str | None,
    n_classes: int,
    image_type: int,
    channels: int,
    segments: bool,
    probabilities: bool,
    bias: bool,
    restored: bool,
    no_bias: bool,
    no_pve: bool,
    verbose: bool,
    keep_failed: bool,
    force: bool,
    iterations: int | None,
    lowpass: float | None,
    hard: float | None,
    init: int | None,
    mixel: float | None,
    fixed: int | None,
    hyper: float | None,
    transform: str | None,
    priors: str | None,
    use_priors: bool,
    means: str | None,
) -> None:
    """Stand in for FSL's FAST: its flags, file names and label order.

    IMAGES: A brain-extracted image, or with -S several aligned ones.
    """
    from softvox.api.fast import fast as run_fast

    for flag, value in {"-a": transform, "-A": priors, "-P": use_priors, "-s": means}.items():
        if value:
            raise InputError(
                f"{flag} would steer the classes by {'given intensities' if flag == '-s' else 'prior maps'}, "
                "which softvox does not do",
                "leave it out, or use FSL's FAST",
            )
    _check_channels(channels, images)
    result = run_fast(
        images,
        out,
        n_classes=n_classes,
        image_type=image_type,
        correct_bias=not no_bias,
        partial_volumes=not no_pve,
        segments=segments,
        probabilities=probabilities,
        bias=bias,
        restored=restored,
        keep_failed=keep_failed,
        force=force,
    )
    show_reasons(result.reasons)
    tuning = {"-I": iterations, "-l": lowpass, "-f": hard, "-W": init, "-R": mixel, "-O": fixed, "-H": hyper}
    if ignored := [flag for flag, value in tuning.items() if value is not None]:
        print(f"Note: ignored {', '.join(ignored)}: softvox has no such setting to tune.", file=sys.stderr)
    if result.names and result.names[0] != "CSF":
        print(
            f"Note: as in FAST, labels 1 to 3 are {', '.join(result.names)}; -t 2 puts CSF first.",
            file=sys.stderr,
        )
    if channels > 1:
        direction = "bright to dark" if image_type == 2 else "dark to bright"
        print(f"Note: as in FAST, classes run from {direction} in the last image.", file=sys.stderr)
    for index, (levels, volume) in enumerate(
        zip(result.centers, result.volumes, strict=True) if verbose else ()
    ):
        name = f" ({result.names[index]})" if result.names else ""
        print(
            f"Label {index + 1}{name}: {volume:.1f} mL, "
            f"intensity {', '.join(f'{level:.5g}' for level in levels)}"
        )
