import signal
import sys
from collections import Counter
from pathlib import Path

import click

from softvox.cli import options
from softvox.cli.options import PATH
from softvox.errors import InputError

_MOST_NAMED = 20


def _name_unused(unused: dict[str, str]) -> None:
    """Those in anat folders come first, or a study's functional scans would crowd them out."""
    counts: Counter[str] = Counter()
    for name in sorted(unused, key=lambda name: "/anat/" not in name):
        counts[unused[name]] += 1
        if counts[unused[name]] <= _MOST_NAMED:
            print(f"Not used: {click.format_filename(name)}: {unused[name]}", file=sys.stderr)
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
    words, files = Counter(summary.marks.values()), ", ".join(map(click.format_filename, summary.mark_files))
    print(
        f"Marks: {words.total()} ({words['good']} good, {words['bad']} bad), from {files}"
        if files
        else f"Marks: none, as {click.format_filename(out_dir)} holds no group_marks.tsv"
    )
    print(
        "Tables:",
        *map(click.format_filename, (summary.table, summary.visits, summary.changes, summary.rates)),
    )
    print("For ENIGMA:", click.format_filename(summary.enigma))
    if summary.reference:
        print("For --reference:", click.format_filename(summary.reference))
    print("Report:", click.format_filename(summary.report))


@click.command(context_settings={"allow_extra_args": True})
@click.argument("bids_dir", type=PATH)
@click.argument("out_dir", type=PATH)
@click.argument("level", type=click.Choice(["participant", "group"]), metavar="LEVEL")
@click.option(
    "--participant-label", "labels", multiple=True, help="Only these participants: 01 02 or sub-01 sub-02."
)
@click.option("--participant_label", "underscored", multiple=True, hidden=True)
@click.option("--contrast", help="Only the t1, t2, pd or flair scans. By default, all.")
@click.option("--masks", type=PATH, help="Another pipeline's derivatives, to take brain masks from.")
@options.template
@options.cortex
@options.atlas
@click.option("--controls", metavar="COLUMN=VALUE", help="At the group level, fit the norms to these people.")
@click.option("--nprocs", "--n_cpus", type=int, help="By default, every core that this job was given.")
@click.option("--scheduler", help="The address of a Dask scheduler, to run on its cluster.")
@click.option("--images/--no-images", default=True, help="--no-images writes only tables and pages.")
@options.keep_failed
@options.force
# Other BIDS Apps take this flag, so wrappers pass it. softvox never validates.
@click.option("--skip-bids-validator", "--skip_bids_validator", is_flag=True, hidden=True, expose_value=False)
@click.pass_context
def bids(
    context: click.Context,
    bids_dir: Path,
    out_dir: Path,
    level: str,
    labels: tuple[str, ...],
    underscored: tuple[str, ...],
    contrast: str | None,
    masks: Path | None,
    template: bool,
    cortex: bool,
    atlas: tuple[Path, Path] | None,
    controls: str | None,
    nprocs: int | None,
    scheduler: str | None,
    images: bool,
    keep_failed: bool,
    force: bool,
) -> None:
    """Segment a whole BIDS study, here or on a Dask cluster.

    BIDS_DIR: The BIDS dataset.

    OUT_DIR: The folder for the derivatives.

    LEVEL: participant segments and compares the scans; group then writes tables and a page.
    """
    # By the BIDS App convention, one --participant-label takes any number of labels.
    labels += underscored
    if context.args and not labels:
        raise InputError(f"expected three arguments, but also got {' '.join(context.args)}. See --help.")
    participants = [
        label for word in (*labels, *context.args) for label in word.replace(",", " ").split() or [""]
    ]
    contrast = contrast and contrast.lower()
    if level == "group":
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
        raise click.exceptions.Exit(1)
