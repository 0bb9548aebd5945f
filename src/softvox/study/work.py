"""Doing a job, wherever that runs: each task's results and its record, or the cause of its failure."""

from dataclasses import replace
from itertools import islice

from softvox import __version__
from softvox.anatomy.engine.weights import weights_stamp
from softvox.errors import InputError, as_flag
from softvox.io.bids.atlases import check_copies
from softvox.io.bids.dataset import DESCRIPTION
from softvox.io.bids.record import Record
from softvox.io.bids.stamps import placeholder, stamp
from softvox.io.outputs import digest
from softvox.study.compute import compute, endings
from softvox.study.job import Answer, Job, Outcome
from softvox.study.plan import Plan
from softvox.study.segmenter import Segmenter
from softvox.study.task import Task, failure
from softvox.threads import thread_limit


def _objection_to_worker(plan: Plan) -> str | None:
    expected, own = (plan.options["version"], plan.options["weights"]), (__version__, weights_stamp())
    if expected != own:
        return (
            "expected softvox {} with the weights {} on the worker, but it has {} with {}; "
            "start the workers from the same environment".format(*expected, *own)
        )
    if not (plan.study.output / DESCRIPTION).exists():
        return f"expected the worker to see {plan.study.output}, but it does not; use a shared file system"
    return None


def _fresh_record(task: Task, stamps: dict[str, list[int]], segmenter: Segmenter, plan: Plan) -> Record:
    results, inputs = task.results, list(task.inputs.values())
    if dropped := next(filter(placeholder, inputs), None):
        earlier = results.read_record()
        cause = f"expected an image, but {dropped} is a broken link or a pointer; fetch it (datalad get)"
        return failure(cause, "blocked" if earlier and earlier.status == "done" else "failed")
    outputs = results.outputs(endings(task), inputs, task.force)
    results.adopt(outputs)
    try:
        check_copies(results.output, task.provenance.atlas)
        outputs.check()
    except InputError as error:
        return failure(error, "blocked")
    digests = {role: digest(path) for role, path in task.inputs.items()}
    provenance = replace(task.provenance, stamps=stamps, digests=digests)
    try:
        result, contents, measurements = compute(task, segmenter, plan)
    except InputError as error:
        results.set_aside()
        return replace(failure(error, "refused"), provenance=provenance)
    is_refused = result.is_void and not task.keep_failed
    contents = result.verdict_files if is_refused else contents
    outputs.write({results.path(ending): content for ending, content in contents.items()}, is_whole=True)
    sizes = {ending: results.path(ending).stat().st_size for ending in contents}
    record = Record(
        "done", verdict=result.verdict, reasons=result.reasons, sizes=sizes, provenance=provenance
    )
    if is_refused:
        return replace(record, status="refused", cause=result.failure().worded(as_flag))
    return replace(record, measurements=measurements)


def _outcome(task: Task, segmenter: Segmenter, plan: Plan) -> Outcome:
    """Whatever goes wrong comes back as the record's cause."""
    try:
        # Stamped before reading, so that a file that changes meanwhile is done again next time.
        stamps = {role: stamp(path) for role, path in task.inputs.items() if not placeholder(path)}
        confirmed = task.confirmed_record(stamps)
        record = confirmed or _fresh_record(task, stamps, segmenter, plan)
        if record.status == "done":
            task.results.write_record(record)
        return Outcome(record, is_new=not confirmed)
    except MemoryError:
        return Outcome(failure("out of memory; run again with fewer processes or more memory"))
    except (InputError, OSError) as error:
        return Outcome(failure(error))
    except Exception as error:
        return Outcome(
            failure(f"{type(error).__name__}: {error}; `softvox segment` on this scan shows where")
        )


def run_job(job: Job, threads: int = 1) -> Answer:
    if objection := _objection_to_worker(job.plan):
        return objection
    segmenter = Segmenter()
    with thread_limit(threads):
        for task in islice(job.waiting(), 1 if job.is_stepwise else None):
            segmenter.keep_only(job.still_needed(task))
            job.settle(task.results, _outcome(task, segmenter, job.plan))
    return job.outcomes
