import sys
from typing import Annotated

import typer

from softvox.cli.options import KeepFailed
from softvox.cli.verdict import show_reasons
from softvox.errors import InputError

app = typer.Typer()

_IGNORED = "Accepted and ignored"


def _check_channels(channels: int, images: list[str]) -> None:
    if channels != len(images):
        raise InputError(
            f"expected as many images as -S says ({channels}), but got {len(images)}",
            f"give -S {len(images)} to segment them together as channels",
        )


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def fast(
    images: Annotated[
        list[str], typer.Argument(help="A brain-extracted image, or with -S several aligned ones.")
    ],
    out: Annotated[
        str | None,
        typer.Option("-o", "--out", help="The start of the output names. By default, the last image's."),
    ] = None,
    n_classes: Annotated[int, typer.Option("-n", "--class", help="The number of classes.")] = 3,
    image_type: Annotated[int, typer.Option("-t", "--type", help="1 for T1, 2 for T2, 3 for PD.")] = 1,
    channels: Annotated[int, typer.Option("-S", "--channels", help="The number of images.")] = 1,
    segments: Annotated[
        bool, typer.Option("-g", "--segments", help="Write a binary image per class.")
    ] = False,
    probabilities: Annotated[bool, typer.Option("-p", help="Write a membership map per class.")] = False,
    bias: Annotated[bool, typer.Option("-b", help="Write the bias field.")] = False,
    restored: Annotated[bool, typer.Option("-B", help="Write the bias-corrected image.")] = False,
    no_bias: Annotated[bool, typer.Option("-N", "--nobias", help="Do not remove the bias field.")] = False,
    no_pve: Annotated[bool, typer.Option("--nopve", help="Write no partial volume files.")] = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Print each class's level and volume.")
    ] = False,
    keep_failed: KeepFailed = False,
    force: Annotated[
        bool,
        typer.Option("--force", help="Also remove stale files of this name that were edited or not ours."),
    ] = False,
    iterations: Annotated[int | None, typer.Option("-I", "--iter", rich_help_panel=_IGNORED)] = None,
    lowpass: Annotated[float | None, typer.Option("-l", "--lowpass", rich_help_panel=_IGNORED)] = None,
    hard: Annotated[float | None, typer.Option("-f", "--fHard", rich_help_panel=_IGNORED)] = None,
    init: Annotated[int | None, typer.Option("-W", "--init", rich_help_panel=_IGNORED)] = None,
    mixel: Annotated[float | None, typer.Option("-R", "--mixel", rich_help_panel=_IGNORED)] = None,
    fixed: Annotated[int | None, typer.Option("-O", "--fixed", rich_help_panel=_IGNORED)] = None,
    hyper: Annotated[float | None, typer.Option("-H", "--Hyper", rich_help_panel=_IGNORED)] = None,
    transform: Annotated[str | None, typer.Option("-a", hidden=True)] = None,
    priors: Annotated[str | None, typer.Option("-A", hidden=True)] = None,
    use_priors: Annotated[bool, typer.Option("-P", "--Prior", hidden=True)] = False,
    means: Annotated[str | None, typer.Option("-s", "--manualseg", hidden=True)] = None,
) -> None:
    """Stand in for FSL's FAST: its flags, file names and label order."""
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
