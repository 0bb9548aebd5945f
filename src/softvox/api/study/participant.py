"""Segmenting every scan of a BIDS dataset."""

import logging
import os
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from softvox import __version__
from softvox.api.study.job import Job, failure
from softvox.api.study.opening import Folder, Study, name_clashes, open_study
from softvox.errors import InputError, Option, require_extra
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import Record, begin_derivatives
from softvox.io.bids.masks import find_mask
from softvox.segment.tissue.levels import check_method

_log = logging.getLogger("softvox")


@dataclass(frozen=True)
class StudyResult:
    """Scans are named by their paths within the dataset."""

    segmented: list[str] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with their causes
    edited: list[str] = field(default_factory=list)  # results that were kept, by their paths in the output
    unused: dict[str, str] = field(default_factory=dict)  # the dataset's other images, with the reasons

    def add(self, scan: BidsScan, record: Record, is_new: bool) -> None:
        if record.status != "done":
            self.failed[scan.name] = record.cause
        else:
            (self.segmented if is_new else self.up_to_date).append(scan.name)
            self.edited.extend(scan.result(ending).as_posix() for ending in record.edited)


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


def _run(
    jobs: Sequence[Job], nprocs: int | None, scheduler: str | None
) -> Generator[tuple[Job, Record, bool], None, None]:
    if scheduler is None:
        from softvox.api.study.local import run_locally

        return run_locally(jobs, nprocs)
    from softvox.api.study.dask_cluster import run_on_cluster

    return run_on_cluster(jobs, scheduler)


def _show_progress(job: Job, record: Record, finished: int, total: int, started: float) -> None:
    left = timedelta(seconds=round((time.monotonic() - started) / finished * (total - finished)))
    outcome = "done" if record.status == "done" else "FAILED"
    _log.info("[%d/%d, %s left] %s: %s", finished, total, left, Path(job.results.scan.name).name, outcome)


def _record_failure(study: Study, scan: BidsScan, record: Record, masks: Path | None) -> Record:
    record = replace(record, cause=study.without_places(record.cause, masks), dataset=study.identity)
    if record.status != "blocked":
        with suppress(OSError):  # the cause may be this very folder; it is still reported
            study.results(scan).write_record(record)
    return record


def segment_study(
    bids_dir: Folder,
    out_dir: Folder,
    *,
    participants: Sequence[str] = (),
    contrast: str | None = None,
    masks: Folder | None = None,
    method: str = "fcm",
    nprocs: int | None = None,
    scheduler: str | None = None,
    keep_failed: bool = False,
    force: bool = False,
) -> StudyResult:
    """Segment the anatomical scans of a BIDS dataset into derivatives.

    Only scans whose results are missing or out of date are run, and one that fails does not stop the rest.

    Parameters
    ----------
    bids_dir, out_dir : the dataset, and the folder for its derivatives.
    participants, contrast : only these labels, and only the "t1", "t2", "pd" or "flair" scans.
    masks : another pipeline's derivatives, to take brain masks from.
    method : as for `segment_tissue`.
    nprocs : how many local processes; a script that starts them needs an `if __name__ == "__main__":` guard.
    scheduler : the address of a Dask cluster to use instead.
    keep_failed : write the results of scans that fail their check, and count them as segmented.
    force : replace results that were edited, that have no record, or that are another dataset's.

    Examples
    --------
    >>> segment_study("study", "derivatives").failed
    {}
    """
    check_method(method)
    if nprocs is not None and nprocs < 1:
        raise InputError(("expected ", Option("nprocs"), f" of 1 or more, got {nprocs}"), parameter="nprocs")
    if scheduler is not None:
        require_extra("cohort", "distributed")
        if nprocs is not None:
            raise InputError(
                ("expected ", Option("nprocs"), " or ", Option("scheduler"), ", but got both"),
                "a cluster sets its own size",
                parameter="nprocs",
            )
    study = open_study(bids_dir, out_dir, participants, contrast)
    mask_folder = None if masks is None else _masks_folder(masks, study.output)
    if not force:
        study.check_is_own(study.scans)
    begin_derivatives(study.output)

    options = {"method": method, "version": __version__}
    to_masks = Path(os.path.relpath(mask_folder, study.output)).as_posix() if mask_folder else ""
    outcome, jobs, unfit = StudyResult(), [], name_clashes(study.scans)
    for scan in (scan for scan in study.scans if scan not in unfit):
        inputs = {"scan": study.dataset / scan.name}
        try:
            inputs |= {"mask": find_mask(mask_folder, study.dataset, scan)} if mask_folder else {}
            job = Job(inputs, study.results(scan), options, study.identity, to_masks, force, keep_failed)
            record = job.standing_record()
        except (InputError, OSError) as error:
            unfit[scan] = failure(error)
            continue
        if record:
            outcome.add(scan, record, is_new=False)
        else:
            jobs.append(job)
    for scan, record in unfit.items():
        outcome.add(scan, _record_failure(study, scan, record, mask_folder), is_new=True)

    _log.info("Scans to run: %d of %d.", len(jobs), len(study.scans))
    started = time.monotonic()
    try:
        if jobs:
            with closing(_run(jobs, nprocs, scheduler)) as finished:
                for number, (job, record, is_new) in enumerate(finished, 1):
                    if record.status != "done":
                        record = _record_failure(study, job.results.scan, record, mask_folder)
                    outcome.add(job.results.scan, record, is_new)
                    _show_progress(job, record, number, len(jobs), started)
    finally:
        for scan in study.scans:
            study.results(scan).sweep()
    return StudyResult(
        sorted(outcome.segmented),
        sorted(outcome.up_to_date),
        dict(sorted(outcome.failed.items())),
        sorted(outcome.edited),
        study.unused,
    )
