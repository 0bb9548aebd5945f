"""One scan of a study, or one change: whether it needs work, and its record, wherever that runs."""

from dataclasses import dataclass, replace
from pathlib import Path

from softvox import __version__
from softvox.anatomy.engine.weights import weights_stamp
from softvox.errors import InputError, as_flag
from softvox.io.bids.dataset import DESCRIPTION
from softvox.io.bids.derivatives import Record, ScanResults
from softvox.io.bids.stamps import placeholder, stamp
from softvox.io.outputs import digest
from softvox.threads import thread_limit


@dataclass(frozen=True)
class Job:
    """All that a worker is sent: absolute paths and a few words."""

    inputs: dict[str, Path]  # the "scan", any "mask" and FLAIRs, and for a change those of the "earlier"
    results: ScanResults
    options: dict[str, str]  # the "method", the softvox "version" and its "weights"; a change's "doubt"
    dataset: str  # these three as in a `Record`
    masks: str
    partners: dict[str, str]
    force: bool
    keep_failed: bool
    template: bool

    def earlier_record(self) -> Record | None:
        """The record of a run with these options and kinds of input, if every file that it wrote is there."""
        record = self.results.read_record()
        wanted = self.options, self.inputs.keys(), self.template
        if record and (record.options, record.stamps.keys(), record.template) == wanted:
            return record if self.results.are_there(record) else None
        return None

    def standing_record(self) -> Record | None:
        """The earlier record, if running again could only repeat it."""
        record = self.earlier_record()
        stands = (
            record
            and (record.dataset, record.masks, record.partners) == (self.dataset, self.masks, self.partners)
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
    expected = job.options["version"], job.options["weights"]
    if expected != (__version__, weights_stamp()):
        raise InputError(
            "expected softvox {} with the weights {} on the worker, but it has {} with {}".format(
                *expected, __version__, weights_stamp()
            ),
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
        earlier,
        stamps=earlier.stamps | stamps,
        edited=edited,
        dataset=job.dataset,
        masks=job.masks,
        partners=job.partners,
    )


def _fresh(job: Job, stamps: dict[str, list[int]]) -> Record:
    from softvox.api.study.work import cause_of, endings, work

    inputs = list(job.inputs.values())
    if dropped := next(filter(placeholder, inputs), None):
        earlier = job.results.read_record()
        cause = f"expected an image, but {dropped} is a broken link or a pointer; fetch it (datalad get)"
        return Record("blocked" if earlier and earlier.status == "done" else "failed", cause)
    outputs = job.results.outputs(endings(job), inputs, job.force)
    job.results.adopt(outputs)
    try:
        outputs.check()
    except InputError as error:
        return replace(failure(error), status="blocked")
    digests = {role: digest(path) for role, path in job.inputs.items()}
    fresh = Record(
        "done", "", job.options, stamps, digests, job.dataset, job.masks, job.partners, job.template
    )
    try:
        result, contents, figures = work(job)
    except InputError as error:
        job.results.set_aside()
        return replace(fresh, status="refused", cause=cause_of(job, error))
    is_refused = result.verdict == "fail" and not job.keep_failed
    contents = result.verdict_files if is_refused else contents
    outputs.write({job.results.path(ending): content for ending, content in contents.items()}, is_whole=True)
    sizes = {ending: job.results.path(ending).stat().st_size for ending in contents}
    fresh = replace(fresh, sizes=sizes, verdict=result.verdict, warnings=result.reasons)
    if is_refused:
        return replace(fresh, status="refused", cause=result.failure().worded(as_flag))
    return replace(fresh, quality={name: float(figure) for name, figure in result.quality.items()}, **figures)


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
                record, is_new = _fresh(job, stamps), True
        if record.status == "done":
            job.results.write_record(record)
        return record, is_new
    except MemoryError:
        return failure("out of memory; run again with fewer processes or more memory"), True
    except (InputError, OSError) as error:
        return failure(error), True
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}; `softvox segment` on this scan shows where"), True
