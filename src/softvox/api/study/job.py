"""One scan of a study: whether it needs work, and the work, wherever that runs."""

from dataclasses import dataclass, replace
from pathlib import Path

from softvox import __version__
from softvox.errors import InputError, as_flag
from softvox.io.bids.dataset import DESCRIPTION
from softvox.io.bids.derivatives import THUMBNAIL, Record, ScanResults
from softvox.io.bids.stamps import placeholder, stamp
from softvox.io.outputs import digest
from softvox.threads import thread_limit


@dataclass(frozen=True)
class Job:
    """All that a worker is sent: absolute paths and a few words."""

    inputs: dict[str, Path]  # the "scan" and any "mask"
    results: ScanResults
    options: dict[str, str]  # the "method" and the softvox "version"
    dataset: str  # these two as in a `Record`
    masks: str
    force: bool
    keep_failed: bool = False

    def earlier_record(self) -> Record | None:
        """The record of a run with these options and kinds of input, if every file that it wrote is there."""
        record = self.results.read_record()
        if record and record.options == self.options and record.stamps.keys() == self.inputs.keys():
            return record if self.results.are_there(record) else None
        return None

    def standing_record(self) -> Record | None:
        """The earlier record, if running again could only repeat it."""
        record = self.earlier_record()
        stands = (
            record
            and (record.dataset, record.masks) == (self.dataset, self.masks)
            and not (self.force and record.edited)
            and not (self.keep_failed and record.verdict == "fail" and record.status == "refused")
            and all(record.looks_unchanged(role, path) for role, path in self.inputs.items())
            and not self.results.touched(record)
        )
        return record if stands else None


def failure(cause: object) -> Record:
    """Causes are stored with the study and shown on its page, so they name options as the command does."""
    text = cause.worded(as_flag) if isinstance(cause, InputError) else str(cause)
    return Record("failed", " ".join(text.split()))


def _check_worker(job: Job) -> None:
    if job.options["version"] != __version__:
        raise InputError(
            f"expected softvox {job.options['version']} on the worker, but it has {__version__}",
            "start the workers from the same environment",
        )
    if not (job.results.output / DESCRIPTION).exists():
        raise InputError(
            f"expected the worker to see {job.results.output}, but it does not", "use a shared file system"
        )


def _confirmed(job: Job, stamps: dict[str, list[int]]) -> Record | None:
    """The earlier record with fresh stamps, if it is of inputs with the same content."""
    earlier = job.earlier_record()
    if not earlier or earlier.status != "done":
        return None
    if not all(earlier.is_unchanged(role, path) for role, path in job.inputs.items()):
        return None
    edited = job.results.edited(earlier)
    if edited and job.force:
        return None
    return replace(
        earlier, stamps=earlier.stamps | stamps, edited=edited, dataset=job.dataset, masks=job.masks
    )


def _segment(job: Job, stamps: dict[str, list[int]]) -> Record:
    from softvox.api.tissue import segment_tissue
    from softvox.api.tissue_result import tissue_files
    from softvox.report.thumbnail import thumbnail

    scan, inputs = job.inputs["scan"], list(job.inputs.values())
    if dropped := next(filter(placeholder, inputs), None):
        earlier = job.results.read_record()
        cause = f"expected an image, but {dropped} is a broken link or a pointer; fetch it (datalad get)"
        return Record("blocked" if earlier and earlier.status == "done" else "failed", cause)
    outputs = job.results.outputs([*tissue_files(job.results.scan.contrast), THUMBNAIL], inputs, job.force)
    try:
        outputs.check()
    except InputError as error:
        return replace(failure(error), status="blocked")
    digests = {role: digest(path) for role, path in job.inputs.items()}
    fresh = Record("done", "", job.options, stamps, digests, job.dataset, job.masks)
    try:
        result = segment_tissue(
            scan,
            mask=job.inputs.get("mask"),
            contrast=job.results.scan.contrast,
            method=job.options["method"],
            keep_failed=True,
        )
    except InputError as error:
        if error.parameter == "contrast":  # here the file's name states the contrast
            error = error.advising("correct the suffix of its name")
        cause = error.renamed(mask="masks").worded(as_flag)
        return replace(fresh, status="refused", cause=cause.replace(str(scan), scan.name))
    result = replace(result, stem=job.results.scan.stem)
    contents = {**result.contents(job.results.output), THUMBNAIL: lambda: thumbnail(result.tissues)}
    is_refused = result.verdict == "fail" and not job.keep_failed
    contents = result.verdict_files if is_refused else contents
    outputs.write({job.results.path(ending): content for ending, content in contents.items()})
    sizes = {ending: job.results.path(ending).stat().st_size for ending in contents}
    fresh = replace(fresh, sizes=sizes, verdict=result.verdict)
    if is_refused:
        return replace(fresh, status="refused", cause=result.failure().worded(as_flag))
    return replace(
        fresh,
        volumes={name: float(volume) for name, volume in result.volumes.items()},
        quality={name: float(figure) for name, figure in result.quality.items()},
        mask_source=result.tissues.brain.mask_source,
        is_partial=bool(result.is_partial),
        warnings=result.warnings,
    )


def run_job(job: Job, threads: int = 1) -> tuple[Record, bool]:
    """The scan's record, and whether it is new. Whatever goes wrong comes back as the record's cause.

    A worker writes the record of a success, after the results; the study writes those of failures.
    """
    try:
        _check_worker(job)
        # Stamped before reading, so that a file that changes meanwhile is done again next time.
        stamps = {role: stamp(path) for role, path in job.inputs.items() if not placeholder(path)}
        if confirmed := _confirmed(job, stamps):
            record, is_new = confirmed, False
        else:
            with thread_limit(threads):
                record, is_new = _segment(job, stamps), True
        if record.status == "done":
            job.results.write_record(record)
        return record, is_new
    except MemoryError:
        return failure("out of memory; run again with fewer processes or more memory"), True
    except (InputError, OSError) as error:
        return failure(error), True
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}; `softvox segment` on this scan shows where"), True
