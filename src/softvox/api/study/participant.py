"""Segmenting every scan of a BIDS dataset, and then comparing each participant's visits."""

import logging
import os
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from softvox import __version__
from softvox.anatomy.engine.weights import weights_stamp
from softvox.api.study.job import Job, failure
from softvox.api.study.opening import Folder, Study, name_clashes, open_study
from softvox.api.study.timeline import timelines_of
from softvox.api.study.visits import Pair, Visits
from softvox.errors import InputError, Option, require_extra
from softvox.io.bids.covariates import read_covariates
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import ChangeResults, Record, ScanResults, begin_derivatives
from softvox.io.bids.marks import read_marks
from softvox.io.bids.masks import find_mask
from softvox.io.bids.protocol import Protocols
from softvox.io.bids.stamps import placeholder
from softvox.io.names import change_ending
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
    compared: list[str] = field(default_factory=list)  # the later scans of the changes that have results
    not_compared: dict[str, str] = field(default_factory=dict)  # and of the rest, with their causes
    stale: list[str] = field(default_factory=list)  # earlier runs' files that stay, since they were edited
    warnings: list[str] = field(default_factory=list)  # of the tables, the visits' order and the marks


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


def _way(output: Path, masks: Path) -> str:
    try:
        return Path(os.path.relpath(masks, output)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return masks.as_posix()


def _run(
    jobs: Sequence[Job], nprocs: int | None, scheduler: str | None
) -> Generator[tuple[Job, Record, bool], None, None]:
    if scheduler is None:
        from softvox.api.study.local import run_locally

        return run_locally(jobs, nprocs)
    from softvox.api.study.dask_cluster import run_on_cluster

    return run_on_cluster(jobs, scheduler)


@dataclass(frozen=True)
class _Plan:
    study: Study
    masks: Path | None
    options: dict[str, str]
    nprocs: int | None
    scheduler: str | None
    force: bool
    keep_failed: bool

    def job(self, results: ScanResults, partners: dict[str, str], template: bool = False) -> Job:
        dataset, scan, way = self.study.dataset, results.scan, ""
        inputs = {role: dataset / name for role, name in {"scan": scan.name, **partners}.items()}
        if self.masks:
            inputs["mask"] = find_mask(self.masks, dataset, scan)
            way = _way(self.study.output, self.masks)
        return Job(
            inputs,
            results,
            self.options,
            self.study.identity,
            way,
            partners,
            self.force,
            self.keep_failed,
            template,
        )

    def scan_job(self, scan: BidsScan, flairs: Sequence[BidsScan], template: bool) -> Job:
        results = self.study.results(scan)
        earlier = results.read_record() or Record("")
        # A FLAIR that was never fetched holds up no T1, and maps that were once made never go stale.
        at_hand = [
            flair.name
            for flair in flairs
            if flair.name in earlier.partners.values() or not placeholder(self.study.dataset / flair.name)
        ]
        partners = {f"flair_{rank}" if rank > 1 else "flair": name for rank, name in enumerate(at_hand, 1)}
        return self.job(results, partners, template or earlier.template)

    def change_job(self, pair: Pair, records: Mapping[BidsScan, Record]) -> Job:
        partners = {"earlier": pair.earlier.name}
        if (before := records[pair.earlier].flair) and (after := records[pair.later].flair):
            partners |= {"earlier_flair": before, "flair": after}
        job = self.job(ChangeResults(self.study.output, pair.later), partners)
        masks = (
            {"earlier_mask": find_mask(self.masks, self.study.dataset, pair.earlier)} if self.masks else {}
        )
        doubt = {"doubt": pair.doubt} if pair.doubt else {}
        return replace(job, inputs=job.inputs | masks, options=job.options | doubt)

    def withdraw_changes(self, pairs: Sequence[Pair], records: Mapping[BidsScan, Record]) -> Iterator[Path]:
        """Remove the changes that this run would not make, and yield their edited files, which stay."""
        wanted = {pair.later for pair in pairs if not pair.cause}
        # While a scan waits for another try, or for its content, it is open which pairs there will be.
        unsettled = {
            scan.subject for scan, record in records.items() if record.status in ("failed", "blocked")
        }
        followers = {(pair.later.subject, pair.later.session) for pair in pairs}
        for scan in (scan for scan in records if scan.session and scan not in wanted):
            if scan.subject not in unsettled or (scan.subject, scan.session) not in followers:
                yield from ChangeResults(self.study.output, scan).withdraw()

    def failed(self, results: ScanResults, record: Record) -> Record:
        record = replace(
            record, cause=self.study.without_places(record.cause, self.masks), dataset=self.study.identity
        )
        if record.status != "blocked":
            if (earlier := results.read_record()) and earlier.template:  # or the next run would drop the maps
                record = replace(record, template=True)
            with suppress(OSError):  # the cause may be this very folder; it is still reported
                results.write_record(record)
        return record

    def outcomes(self, jobs: Sequence[Job], kind: str) -> Iterator[tuple[BidsScan, Record, bool]]:
        """Each job's record, and whether it is new. Only those that need it are run."""
        waiting = []
        for job in jobs:
            record = None
            with suppress(OSError):  # its worker will meet the same fault, and name it
                record = job.standing_record()
            if record:
                yield job.results.scan, record, False
            else:
                waiting.append(job)
        if jobs:
            _log.info("%s to run: %d of %d.", kind, len(waiting), len(jobs))
        if not waiting:
            return
        started = time.monotonic()
        with closing(_run(waiting, self.nprocs, self.scheduler)) as finished:
            for number, (job, record, is_new) in enumerate(finished, 1):
                scan, is_done = job.results.scan, record.status == "done"
                yield scan, record if is_done else self.failed(job.results, record), is_new
                left = timedelta(
                    seconds=round((time.monotonic() - started) / number * (len(waiting) - number))
                )
                outcome = "done" if is_done else "FAILED"
                _log.info(
                    "[%d/%d, %s left] %s: %s", number, len(waiting), left, Path(scan.name).name, outcome
                )


def _result(
    study: Study,
    scans: Sequence[tuple[BidsScan, Record, bool]],
    changes: Sequence[tuple[BidsScan, Record, bool]],
    withdrawn: Sequence[Path],
) -> StudyResult:
    stale = [
        path
        for kind, outcomes in ((ScanResults, scans), (ChangeResults, changes))
        for scan, record, _ in outcomes
        if record.status in ("done", "refused")
        for path in kind(study.output, scan).stale(record)
    ]
    names = sorted(path.relative_to(study.output).as_posix() for path in (*stale, *withdrawn))
    result = StudyResult(unused=study.unused, stale=names)
    for scan, record, is_new in sorted(scans, key=lambda outcome: outcome[0].name):
        if record.status != "done":
            result.failed[scan.name] = record.cause
        else:
            (result.segmented if is_new else result.up_to_date).append(scan.name)
            result.edited.extend(scan.result(ending).as_posix() for ending in record.edited)
    for scan, record, _ in sorted(changes, key=lambda outcome: outcome[0].name):
        if record.status == "done":
            result.compared.append(scan.name)
            result.edited.extend(scan.result(change_ending(ending)).as_posix() for ending in record.edited)
        elif record.status == "refused":  # both scans have their results, and running again would not help
            result.not_compared[scan.name] = record.cause
        else:
            result.failed[f"{scan.name} (its change)"] = record.cause
    return result


def segment_study(
    bids_dir: Folder,
    out_dir: Folder,
    *,
    participants: Sequence[str] = (),
    contrast: str | None = None,
    masks: Folder | None = None,
    method: str = "fcm",
    template: bool = False,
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
    method, template : as for `segment_tissue`.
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
    every_scan = (open_study(bids_dir, out_dir, participants, None) if contrast else study).scans
    marks = read_marks(study.dataset, study.output, every_scan, remember=True)
    begin_derivatives(study.output)

    options = {"method": method, "version": __version__, "weights": weights_stamp()}
    plan = _Plan(study, mask_folder, options, nprocs, scheduler, force, keep_failed)
    visits = Visits(every_scan, marks.standing, Protocols(study.dataset))
    jobs, unfit = [], name_clashes(study.scans)
    for scan in (scan for scan in study.scans if scan not in unfit):
        try:
            jobs.append(plan.scan_job(scan, visits.flairs(scan), template))
        except (InputError, OSError) as error:
            unfit[scan] = failure(error)
    scans = [(scan, plan.failed(study.results(scan), record), True) for scan, record in unfit.items()]
    try:
        scans += plan.outcomes(jobs, "Scans")
        records = {scan: record for scan, record, _ in scans}
        covariates = read_covariates(study.dataset, every_scan)
        pairs = list(replace(visits, records=records).pairs(timelines_of(covariates, every_scan)))
        withdrawn = list(plan.withdraw_changes(pairs, records))
        jobs = [plan.change_job(pair, records) for pair in pairs if not pair.cause]
        changes = list(plan.outcomes(jobs, "Changes"))
    finally:
        for scan in study.scans:
            study.results(scan).sweep()
    result = _result(study, scans, changes, withdrawn)
    result.not_compared.update({pair.later.name: pair.cause for pair in pairs if pair.cause})
    doubts = [f"{pair.later.subject}: {pair.doubt}" for pair in pairs if pair.doubt and not pair.cause]
    result.warnings.extend([*marks.warnings, *(covariates.warnings if pairs else ()), *doubts])
    return result
