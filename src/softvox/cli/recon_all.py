from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from softvox.cli.options import KeepFailed
from softvox.cli.verdict import show_thickness, show_verdict
from softvox.errors import InputError

app = typer.Typer()

_ALWAYS = "Accepted, since softvox always does so"
_REFUSED = {
    "-FLAIRpial": "would move the pial surface by the FLAIR, which softvox uses only for lesions",
    "-T2": "would read a T2, which softvox does not use beside a T1",
    "-T2pial": "would move the pial surface by a T2, which softvox does not do",
    "-hires": "would keep voxels finer than 1 mm in mri/; softvox measures on the scan's own in any case",
    **dict.fromkeys(("-base", "-long"), "is for the longitudinal stream, whose nearest is softvox change"),
    **{f"-autorecon{step}": "would run a part, and softvox runs only -all" for step in "123"},
}


class _WholeWords(TyperCommand):
    """recon-all's flags are words after one dash, so an unknown -subcortseg must not pass as -s ubcortseg."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        known: dict[str, Any] = {flag: option for option in self.get_params(ctx) for flag in option.opts}
        words, seen = iter(args), set[str]()
        for word in words:
            flag = word.partition("=")[0] if word.startswith("--") else word
            if flag not in known:
                why = _REFUSED.get(flag, "is no flag that softvox recon-all can honor")
                raise InputError(f"{flag} {why}", "leave it out, or use FreeSurfer")
            if flag == word and not known[flag].is_flag:
                value = next(words, "-")
                if value.startswith("-") and not value[1:].isdigit():
                    raise InputError(f"expected a value after {flag}")
                if known[flag].name in seen - {"threads"}:
                    raise InputError(
                        f"expected {flag} once", "softvox takes one subject, and averages no scans"
                    )
                seen.add(known[flag].name)
        return super().parse_args(ctx, args)


@app.command("recon-all", cls=_WholeWords, context_settings={"help_option_names": ["--help", "-help", "-h"]})
def recon_all(
    subject: Annotated[
        str, typer.Option("-s", "-subjid", "-sid", "-subject", help="The subject's name; also -subject.")
    ],
    scan: Annotated[
        Path | None, typer.Option("-i", help="The T1. By default, the subject's mri/orig/001.mgz.")
    ] = None,
    subjects_dir: Annotated[
        Path | None, typer.Option("-sd", help="The subjects' folder. By default, SUBJECTS_DIR.")
    ] = None,
    everything: Annotated[bool, typer.Option("-all", "-autorecon-all", help="Required.")] = False,
    flair: Annotated[
        Path | None,
        typer.Option("-FLAIR", "-flair", "--flair", help="A FLAIR, to draw white-matter lesions."),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(
            "-threads",
            "-openmp",
            "-nthreads",
            "--threads",
            help="Also -nthreads. By default, every core that this job may use.",
        ),
    ] = None,
    series: Annotated[str | None, typer.Option(help="The DICOM series, if there are several.")] = None,
    flair_series: Annotated[str | None, typer.Option(help="The FLAIR's DICOM series.")] = None,
    keep_failed: KeepFailed = False,
    force: Annotated[
        bool, typer.Option("--force", help="Write over another subject, and move its files to replaced/.")
    ] = False,
    parallel: Annotated[
        bool, typer.Option("-parallel", help="Both hemispheres at once.", rich_help_panel=_ALWAYS)
    ] = False,
    cropped: Annotated[
        bool, typer.Option("-cw256", help="Crop the volumes to 256 mm.", rich_help_panel=_ALWAYS)
    ] = False,
    unlocked: Annotated[
        bool, typer.Option("-no-isrunning", help="Write no IsRunning file.", rich_help_panel=_ALWAYS)
    ] = False,
) -> None:
    """Stand in for FreeSurfer's recon-all: a subject's folder that its tools can read."""
    if not everything:
        raise InputError("expected -all, since softvox runs every step or none", "add it")
    from softvox.api.recon_all import recon_all as run

    result = run(
        scan,
        subject,
        subjects_dir,
        flair=flair,
        series=series,
        flair_series=flair_series,
        keep_failed=keep_failed,
        force=force,
        threads=threads,
    )
    show_thickness(result.cortex)
    if not result.cortex.no_thickness and (notes := result.cortex.notes):
        print("Not measured:", ", ".join(f"{name} ({note})" for name, note in notes.items()))
    show_verdict(result.verdict, result.reasons)
    print("Subject:", typer.format_filename(result.folder))
    print("Report:", typer.format_filename(result.folder / "report.html"))
