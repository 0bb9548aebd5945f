"""Segmenting every scan of a BIDS dataset."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from softvox import __version__
from softvox.api.study.job import Job, failure
from softvox.errors import InputError, Option, require_extra
from softvox.io.atomic import check_outputs
from softvox.io.bids.dataset import BidsScan, find_mask, find_scans
from softvox.io.bids.derivatives import DESCRIPTION, Record, ScanResults, begin_derivatives
from softvox.segment.tissue.contrast import check_contrast
from softvox.segment.tissue.levels import check_method

Folder = str | os.PathLike[str]
_log = logging.getLogger("softvox")


@dataclass(frozen=True)
class StudyResult:
    """Scans are named by their paths within the dataset."""

    segmented: list[str] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with their causes

    def add(self, scan: BidsScan, record: Record, is_new: bool) -> None:
        if record.status != "done":
            self.failed[scan.name] = record.cause
        else:
            (self.segmented if is_new else self.up_to_date).append(scan.name)


def open_study(
    bids_dir: Folder, out_dir: Folder, participants: Sequence[str], contrast: str | None
) -> tuple[Path, Path, list[BidsScan]]:
    """The dataset's folder, the output's, and the chosen scans."""
    check_contrast(contrast)
    dataset, output = (Path(folder).expanduser().resolve() for folder in (bids_dir, out_dir))
    scans = find_scans(dataset, [participants] if isinstance(participants, str) else participants, contrast)
    if output == dataset or (
        output.is_relative_to(dataset) and output.relative_to(dataset).parts[0].startswith("sub-")
    ):
        raise InputError(
            f"the output {output} is part of the input",
            f"choose another, such as {dataset / 'derivatives/softvox'}",
            parameter="out_dir",
        )
    check_outputs([output / DESCRIPTION])
    return dataset, output, scans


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


def name_clashes(scans: Sequence[BidsScan]) -> dict[BidsScan, Record]:
    """The failures of scans whose results would overwrite each other's."""
    by_result = defaultdict(list)
    for scan in scans:
        by_result[scan.result("")].append(scan)
    return {
        scan: failure(
            f"expected one scan for the results named {scan.stem}, but there are "
            f"{' and '.join(Path(rival.name).name for rival in rivals)}; remove or rename one"
        )
        for rivals in by_result.values()
        for scan in rivals
        if len(rivals) > 1
    }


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


def _record_failure(results: ScanResults, record: Record) -> None:
    with suppress(OSError):  # the cause may be this very folder; it is still reported
        results.write_record(record)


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
) -> StudyResult:
    """Segment the T1w, T2w and PDw scans of a BIDS dataset into derivatives.

    Only scans whose results are missing or out of date are run, and one that fails does not stop the rest.

    Parameters
    ----------
    bids_dir, out_dir : the dataset, and the folder for its derivatives.
    participants, contrast : only these labels, and only the "t1", "t2" or "pd" scans.
    masks : another pipeline's derivatives, to take brain masks from.
    method : as for `segment_tissue`.
    nprocs : how many local processes; a script that starts them needs an `if __name__ == "__main__":` guard.
    scheduler : the address of a Dask cluster to use instead.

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
    dataset, output, scans = open_study(bids_dir, out_dir, participants, contrast)
    mask_folder = None if masks is None else _masks_folder(masks, output)
    begin_derivatives(output)

    study, jobs, unfit = StudyResult(), [], name_clashes(scans)
    for scan in (scan for scan in scans if scan not in unfit):
        inputs = {"scan": dataset / scan.name}
        try:
            inputs |= {"mask": find_mask(mask_folder, dataset, scan)} if mask_folder else {}
        except (InputError, OSError) as error:
            unfit[scan] = failure(error)
            continue
        job = Job(inputs, ScanResults(output, scan), {"method": method, "version": __version__})
        if record := job.standing_record():
            study.add(scan, record, is_new=False)
        else:
            jobs.append(job)
    for scan, record in unfit.items():
        study.add(scan, record, is_new=True)
        _record_failure(ScanResults(output, scan), record)

    _log.info("Scans to run: %d of %d.", len(jobs), len(scans))
    started = time.monotonic()
    try:
        if jobs:
            with closing(_run(jobs, nprocs, scheduler)) as finished:
                for number, (job, record, is_new) in enumerate(finished, 1):
                    study.add(job.results.scan, record, is_new)
                    if record.status != "done":
                        _record_failure(job.results, record)
                    _show_progress(job, record, number, len(jobs), started)
    finally:
        for scan in scans:
            ScanResults(output, scan).sweep()
    return StudyResult(sorted(study.segmented), sorted(study.up_to_date), dict(sorted(study.failed.items())))
