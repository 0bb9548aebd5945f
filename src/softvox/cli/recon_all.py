from pathlib import Path
from typing import Any

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.cli.verdict import show_thickness, show_verdict
from softvox.errors import InputError

_ALWAYS = "Accepted, since softvox always does so."
_REFUSED = {
    "-FLAIRpial": "would move the pial surface by the FLAIR, which softvox uses only for lesions",
    "-T2": "would read a T2, which softvox does not use beside a T1",
    "-T2pial": "would move the pial surface by a T2, which softvox does not do",
    "-hires": "would keep voxels finer than 1 mm in mri/; softvox measures on the scan's own in any case",
    **dict.fromkeys(("-base", "-long"), "is for the longitudinal stream, whose nearest is softvox change"),
    **{f"-autorecon{step}": "would run a part, and softvox runs only -all" for step in "123"},
}


class _WholeWords(click.Command):
    """recon-all's flags are words after one dash, so an unknown -subcortseg must not pass as -s ubcortseg."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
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


@click.command(
    "recon-all", cls=_WholeWords, context_settings={"help_option_names": ["--help", "-help", "-h"]}
)
@click.option("-s", "-subjid", "-sid", "-subject", "subject", required=True, help="The subject's name.")
@click.option("-i", "scan", type=PATH, help="The T1. By default, the subject's mri/orig/001.mgz.")
@click.option("-sd", "subjects_dir", type=PATH, help="The subjects' folder. By default, SUBJECTS_DIR.")
@click.option("-all", "-autorecon-all", "everything", is_flag=True, help="Required.")
@click.option("-FLAIR", "-flair", "--flair", type=PATH, help="A FLAIR, to draw white-matter lesions.")
@click.option(
    "-threads",
    "-openmp",
    "-nthreads",
    "--threads",
    type=int,
    help="By default, every core that this job may use.",
)
@click.option("--series", help="The DICOM series, if there are several.")
@click.option("--flair-series", help="The FLAIR's DICOM series.")
@options.keep_failed
@click.option("--force", is_flag=True, help="Write over another subject, and move its files to replaced/.")
@click.option("-parallel", is_flag=True, expose_value=False, help=f"Both hemispheres at once. {_ALWAYS}")
@click.option("-cw256", is_flag=True, expose_value=False, help=f"Crop the volumes to 256 mm. {_ALWAYS}")
@click.option("-no-isrunning", is_flag=True, expose_value=False, help=f"Write no IsRunning file. {_ALWAYS}")
def recon_all(
    subject: str,
    scan: Path | None,
    subjects_dir: Path | None,
    everything: bool,
    flair: Path | None,
    threads: int | None,
    series: str | None,
    flair_series: str | None,
    keep_failed: bool,
    force: bool,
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
    print("Subject:", click.format_filename(result.folder))
    print("Report:", click.format_filename(result.folder / "report.html"))
