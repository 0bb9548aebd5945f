import signal
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from softvox.cli.options import Atlas, Cortex, Force, KeepFailed, Template
from softvox.errors import InputError

app = typer.Typer()

_MOST_NAMED = 20


class Level(StrEnum):
    participant = "participant"
    group = "group"


def _name_unused(unused: dict[str, str]) -> None:
    """Those in anat folders come first, or a study's functional scans would crowd them out."""
    counts: Counter[str] = Counter()
    for name in sorted(unused, key=lambda name: "/anat/" not in name):
        counts[unused[name]] += 1
        if counts[unused[name]] <= _MOST_NAMED:
            print(f"Not used: {typer.format_filename(name)}: {unused[name]}", file=sys.stderr)
    for reason, count in counts.items():
        if count > _MOST_NAMED:
            print(
                f"Not used: {count - _MOST_NAMED} more, named on the group's page: {reason}", file=sys.stderr
            )


def _summarize(
    bids_dir: Path,
    out_dir: Path,
    participants: list[str],
    contrast: str | None,
    controls: str | None,
    force: bool,
) -> None:
    from softvox.api.study_group import summarize_study

    summary = summarize_study(
        bids_dir, out_dir, participants=participants, contrast=contrast, controls=controls, force=force
    )
    _name_unused(summary.unused)
    for warning in summary.warnings:
        print("Warning:", warning, file=sys.stderr)
    for name, cause in summary.missing.items():
        print(f"No results: {name}: {cause}", file=sys.stderr)
    print(
        f"{len(summary.measured)} measured ({len(summary.suspect)} suspect), "
        f"{len(summary.missing)} without results"
    )
    words, files = Counter(summary.marks.values()), ", ".join(map(typer.format_filename, summary.mark_files))
    print(
        f"Marks: {words.total()} ({words['good']} good, {words['bad']} bad), from {files}"
        if files
        else f"Marks: none, as {typer.format_filename(out_dir)} holds no group_marks.tsv"
    )
    print(
        "Tables:",
        *map(typer.format_filename, (summary.table, summary.visits, summary.changes, summary.rates)),
    )
    print("For ENIGMA:", typer.format_filename(summary.enigma))
    if summary.reference:
        print("For --reference:", typer.format_filename(summary.reference))
    print("Report:", typer.format_filename(summary.report))


@app.command(context_settings={"allow_extra_args": True})
def bids(
    context: typer.Context,
    bids_dir: Annotated[Path, typer.Argument(help="The BIDS dataset.")],
    out_dir: Annotated[Path, typer.Argument(help="The folder for the derivatives.")],
    level: Annotated[
        Level,
        typer.Argument(
            help="participant segments and compares the scans; group then writes tables and a page."
        ),
    ],
    labels: Annotated[
        list[str] | None,
        typer.Option("--participant-label", help="Only these participants: 01 02 or sub-01 sub-02."),
    ] = None,
    underscored: Annotated[list[str] | None, typer.Option("--participant_label", hidden=True)] = None,
    contrast: Annotated[
        str | None, typer.Option(help="Only the t1, t2, pd or flair scans. By default, all.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(help="Another pipeline's derivatives, to take brain masks from.")
    ] = None,
    template: Template = False,
    cortex: Cortex = False,
    atlas: Atlas = None,
    controls: Annotated[
        str | None,
        typer.Option(metavar="COLUMN=VALUE", help="At the group level, fit the norms to these people."),
    ] = None,
    nprocs: Annotated[
        int | None,
        typer.Option("--nprocs", "--n_cpus", help="By default, every core that this job was given."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="The address of a Dask scheduler, to run on its cluster.")
    ] = None,
    images: Annotated[bool, typer.Option(help="--no-images writes only tables and pages.")] = True,
    keep_failed: KeepFailed = False,
    force: Force = False,
    # Other BIDS Apps take this flag, so wrappers pass it. softvox never validates.
    _skip: Annotated[
        bool, typer.Option("--skip-bids-validator", "--skip_bids_validator", hidden=True)
    ] = False,
) -> None:
    """Segment a whole BIDS study, here or on a Dask cluster."""
    # By the BIDS App convention, one --participant-label takes any number of labels.
    labels = [*(labels or []), *(underscored or [])]
    if context.args and not labels:
        raise InputError(f"expected three arguments, but also got {' '.join(context.args)}. See --help.")
    participants = [
        label for word in labels + context.args for label in word.replace(",", " ").split() or [""]
    ]
    contrast = contrast and contrast.lower()
    if level is Level.group:
        return _summarize(bids_dir, out_dir, participants, contrast, controls, force)

    from softvox.api.study import segment_study

    # Slurm ends a job with SIGTERM: stop the workers and clear their drafts, as on Ctrl-C.
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        study = segment_study(
            bids_dir,
            out_dir,
            participants=participants,
            contrast=contrast,
            masks=masks,
            template=template,
            cortex=cortex,
            atlas=atlas,
            images=images,
            nprocs=nprocs,
            scheduler=scheduler,
            keep_failed=keep_failed,
            force=force,
        )
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    _name_unused(study.unused)
    for name in study.edited:
        print(f"Kept: {name} was edited; --force would replace it", file=sys.stderr)
    for name in study.stale:
        print(f"Kept: {name} is not from this run, but it was edited", file=sys.stderr)
    for warning in study.warnings:
        print("Warning:", warning, file=sys.stderr)
    for name, cause in study.failed.items():
        print(f"Failed: {name}: {cause}", file=sys.stderr)
    for name, cause in study.not_compared.items():
        print(f"Not compared: {name}: {cause}", file=sys.stderr)
    if study.compared or study.not_compared:
        print(
            f"{len(study.compared)} compared with the visit before, {len(study.not_compared)} not comparable"
        )
    print(f"{len(study.segmented)} segmented, {len(study.up_to_date)} up to date, {len(study.failed)} failed")
    if study.failed:
        raise typer.Exit(1)
