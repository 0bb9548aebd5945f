"""One scan of a study: whether it needs work, and the work, wherever that runs."""

from dataclasses import dataclass, replace
from pathlib import Path

from softvox import __version__
from softvox.errors import InputError, as_flag
from softvox.io.bids.derivatives import DESCRIPTION, THUMBNAIL, Record, ScanResults, digest, stamp
from softvox.threads import thread_limit


@dataclass(frozen=True)
class Job:
    """All that a worker is sent: absolute paths and a few words."""

    inputs: dict[str, Path]  # the "scan" and any "mask"
    results: ScanResults
    options: dict[str, str]  # the "method" and the softvox "version"

    def stamps(self) -> dict[str, list[int]]:
        return {role: stamp(path) for role, path in self.inputs.items()}

    def earlier_record(self) -> Record | None:
        """The record of a run with these options, if every file that it wrote is still there."""
        record = self.results.read_record()
        return (
            record if record and record.options == self.options and self.results.are_whole(record) else None
        )

    def standing_record(self) -> Record | None:
        """The earlier record, if running again could only repeat it."""
        record = self.earlier_record()
        try:
            return record if record and record.status != "failed" and record.stamps == self.stamps() else None
        except OSError:
            return None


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
    for path in job.inputs.values():
        if path.is_symlink() and not path.exists():
            raise InputError(f"expected an image, but {path} is a broken link", "fetch it (datalad get)")


def _segment(job: Job, fresh: Record) -> Record:
    from softvox.api.tissue import segment_tissue
    from softvox.report.thumbnail import thumbnail

    scan = job.inputs["scan"]
    try:
        result = segment_tissue(
            scan,
            mask=job.inputs.get("mask"),
            contrast=job.results.scan.contrast,
            method=job.options["method"],
        )
    except InputError as error:
        if error.parameter == "contrast":  # here the file's name states the contrast
            error = error.advising("correct the suffix of its name")
        cause = error.renamed(mask="masks").worded(as_flag)
        return replace(fresh, status="refused", cause=cause.replace(str(scan), scan.name))
    contents = {**result.contents(job.results.output), THUMBNAIL: lambda: thumbnail(result.tissues)}
    sizes = job.results.publish(contents, job.inputs.values())
    return replace(
        fresh,
        sizes=sizes,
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
        stamps = job.stamps()
        digests = {role: digest(path) for role, path in job.inputs.items()}
        earlier = job.earlier_record()
        if earlier and earlier.status == "done" and earlier.digests == digests:
            record, is_new = replace(earlier, stamps=stamps), False
        else:
            with thread_limit(threads):
                record, is_new = _segment(job, Record("done", "", job.options, stamps, digests)), True
        if record.status == "done":
            job.results.write_record(record)
        return record, is_new
    except MemoryError:
        return failure("out of memory; run again with fewer processes or more memory"), True
    except (InputError, OSError) as error:
        return failure(error), True
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}; `softvox segment` on this scan shows where"), True
