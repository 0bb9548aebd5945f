"""Segmenting every scan of a BIDS dataset and comparing its visits, with one job for each participant."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from softvox import __version__
from softvox.anatomy.engine.weights import weights_stamp
from softvox.errors import InputError, Option, require_extra
from softvox.io.bids.atlases import keep_copies
from softvox.io.bids.covariates import read_covariates
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ChangeResults, begin_derivatives
from softvox.io.bids.marks import read_marks
from softvox.io.bids.protocol import Protocols
from softvox.study.job import Answer, Job
from softvox.study.opening import Folder, open_study
from softvox.study.plan import Plan
from softvox.study.timeline import Timeline, timelines_of
from softvox.study.visits import Visits

_log = logging.getLogger("softvox")


@dataclass(frozen=True)
class StudyResult:
    """Scans are named by their paths within the dataset."""

    segmented: list[str] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with their causes
    edited: list[str] = field(default_factory=list)  # results that were kept, by their paths in the output
    unused: dict[str, str] = field(default_factory=dict)  # the dataset's other images, with the reasons
    compared: list[str] = field(default_factory=list)  # the later scans of the changes that have results
    not_compared: dict[str, str] = field(default_factory=dict)  # and of the rest, with their causes
    stale: list[str] = field(default_factory=list)  # earlier runs' files that stay, since they were edited
    warnings: list[str] = field(default_factory=list)  # of the tables, visits, marks and missing cortex


def _masks_folder(masks: Folder, output: Path) -> Path:
    folder = Path(masks).expanduser().resolve()
    if folder == output:
        raise InputError(
            (f"the output {output} is also the ", Option("masks"), " input"),
            "choose another output",
            parameter="masks",
        )
    if not any(folder.glob("sub-*")):
        raise InputError(
            ("expected ", Option("masks"), f" to hold sub-* folders, but {folder} has none"),
            "give one pipeline's derivatives",
            parameter="masks",
        )
    return folder


def _atlas_files(pair: Sequence[str | os.PathLike[str]]) -> tuple[Path, ...]:
    from softvox.io.atlas import read_atlas  # which a plain run need not import

    return read_atlas(pair).paths


def _by_subject(scans: Iterable[BidsScan]) -> dict[str, list[BidsScan]]:
    found = defaultdict(list)
    for scan in scans:
        found[scan.subject].append(scan)
    return found


def _jobs(
    plan: Plan,
    scans: Sequence[BidsScan],
    chosen: Sequence[BidsScan],
    marks: Mapping[str, str],
    timelines: Mapping[str, Timeline],
) -> list[Job]:
    jobs, own, protocols = [], _by_subject(scans), Protocols(plan.study.dataset)
    for subject, asked in _by_subject(chosen).items():
        own_marks = {scan.name: marks[scan.name] for scan in own[subject] if scan.name in marks}
        visits = Visits(own[subject], own_marks, protocols)
        jobs.append(Job(plan, asked, visits, timelines[subject], is_stepwise=len(asked) == 1))
    return jobs


def _answers(
    jobs: Sequence[Job], nprocs: int | None, scheduler: str | None
) -> Generator[tuple[Job, Answer], None, None]:
    if scheduler is None:
        from softvox.study.local import run_locally

        return run_locally(jobs, nprocs)
    from softvox.study.dask_cluster import run_on_cluster

    return run_on_cluster(jobs, scheduler)


def _finish(jobs: Sequence[Job], nprocs: int | None, scheduler: str | None) -> None:
    """Only those that need it are sent to a worker, and only after a loss is one sent again."""
    waiting = [job for job in jobs if any(job.waiting())]
    _log.info("Participants to run: %d of %d.", len(waiting), len(jobs))
    started, total, count = time.monotonic(), len(waiting), 0
    while waiting:
        sent, waiting = waiting, []
        with closing(_answers(sent, nprocs, scheduler)) as answers:
            for job, answer in answers:
                job.take(answer)
                if any(job.waiting()):
                    waiting.append(job)
                    continue
                count += 1
                left = timedelta(seconds=round((time.monotonic() - started) / count * (total - count)))
                is_done = all(record.status == "done" for record, _ in job.outcomes.values())
                outcome = "done" if is_done else "FAILED" if len(job.outcomes) == 1 else "some FAILED"
                _log.info("[%d/%d, %s left] %s: %s", count, total, left, job.timeline.subject, outcome)


def _add_outcomes(result: StudyResult, job: Job) -> None:
    def within(paths: Iterable[Path]) -> list[str]:
        return [path.relative_to(job.plan.study.output).as_posix() for path in paths]

    for results, (record, is_new) in sorted(job.outcomes.items(), key=lambda item: item[0].scan.name):
        name, is_change = results.scan.name, isinstance(results, ChangeResults)
        if record.status in ("done", "refused"):
            result.stale.extend(within(results.stale(record)))
        if record.status == "done":
            (result.compared if is_change else result.segmented if is_new else result.up_to_date).append(name)
            result.edited.extend(within(map(results.path, record.edited)))
            if (cortex := record.measurements.cortex).notes and not cortex.names:
                result.warnings.append(f"{name}: {cortex.notes}")
        elif is_change and record.status == "refused":  # both scans have results, and a rerun would not help
            result.not_compared[name] = record.cause
        else:
            result.failed[f"{name} (its change)" if is_change else name] = record.cause
    result.stale.extend(within(job.withdraw_changes()))
    for pair in job.pairs():
        if pair.cause:
            result.not_compared[pair.later.name] = pair.cause
        elif pair.doubt:
            result.warnings.append(f"{pair.later.subject}: {pair.doubt}")


def segment_study(
    bids_dir: Folder,
    out_dir: Folder,
    *,
    participants: Sequence[str] = (),
    contrast: str | None = None,
    masks: Folder | None = None,
    template: bool = False,
    cortex: bool = False,
    atlas: Sequence[str | os.PathLike[str]] | None = None,
    images: bool = True,
    nprocs: int | None = None,
    scheduler: str | None = None,
    keep_failed: bool = False,
    force: bool = False,
) -> StudyResult:
    """Segment a BIDS dataset's scans, each T1 with its FLAIR, and compare each participant's visits.

    Only scans whose results are missing or out of date are run, and one that fails does not stop the rest.

    Parameters
    ----------
    bids_dir, out_dir : the dataset, and the folder for its derivatives.
    participants, contrast : only these labels, and only the "t1", "t2", "pd" or "flair" scans.
    masks : another pipeline's derivatives, to take brain masks from.
    template, cortex, atlas : as for `segment_tissue`. A scan that has their results keeps them current.
    images : if False, only tables and pages are written. A scan that has its images keeps them current.
    nprocs : how many local processes; a script that starts them needs an `if __name__ == "__main__":` guard.
    scheduler : the address of a Dask cluster to use instead.
    keep_failed : write the results of scans that fail their check, and count them as segmented.
    force : replace results that were edited, that have no record, or that are another dataset's.

    Examples
    --------
    >>> segment_study("study", "derivatives").failed
    {}
    """
    if nprocs is not None and nprocs < 1:
        raise InputError(("expected ", Option("nprocs"), f" of 1 or more, got {nprocs}"), parameter="nprocs")
    if template and not images:
        raise InputError(
            ("expected ", Option("template"), " to write its images, but none are wanted"),
            "leave out one of the two",
            parameter="template",
        )
    if scheduler is not None:
        require_extra("cohort", "distributed")
        if nprocs is not None:
            raise InputError(
                ("expected ", Option("nprocs"), " or ", Option("scheduler"), ", but got both"),
                "a cluster sets its own size",
                parameter="nprocs",
            )
    atlas_files = () if atlas is None else _atlas_files(atlas)
    study, (scans, unused), chosen = open_study(bids_dir, out_dir, participants, contrast)
    mask_folder = None if masks is None else _masks_folder(masks, study.output)
    if not force:
        study.check_is_own(chosen)
    marks = read_marks(study.dataset, study.output, scans, remember=True)
    begin_derivatives(study.output)

    options = {"version": __version__, "weights": weights_stamp()}
    flags = {"cortex": cortex or bool(atlas_files), "template": template}
    extras = [name for name, is_given in flags.items() if is_given]
    plan = Plan(
        study,
        mask_folder,
        options,
        extras,
        keep_copies(study.output, atlas_files),
        images,
        force,
        keep_failed,
    )
    covariates = read_covariates(study.dataset, scans)
    jobs = _jobs(plan, scans, chosen, marks.standing, timelines_of(covariates, scans))
    try:
        _finish(jobs, nprocs, scheduler)
    finally:
        for scan in chosen:
            study.results(scan).sweep()
    has_pairs = any(job.pairs() for job in jobs)
    result = StudyResult(
        unused=unused, warnings=[*marks.warnings, *(covariates.warnings if has_pairs else ())]
    )
    for job in jobs:
        _add_outcomes(result, job)
    return result
