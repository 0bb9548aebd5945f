"""Running a study's jobs on a Dask cluster whose workers share its file system."""

import logging
from collections.abc import Generator, Sequence

from distributed import Client, KilledWorker, as_completed
from distributed.utils import silence_logging_cmgr

from softvox.errors import InputError
from softvox.study.job import Answer, Job
from softvox.study.work import run_job


def connect(address: str) -> Client:
    try:
        if not address.strip():  # given no address, Dask would start a cluster of its own
            raise ValueError("the address is empty")
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"expected a Dask scheduler at {address!r}, but could not connect ({error})",
            "give the address that it printed, such as tcp://HOST:8786",
            parameter="scheduler",
        ) from error


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[tuple[Job, Answer], None, None]:
    """Yield each job with what `run_job` gave, as they finish. Dask reruns the jobs of a lost worker."""
    # Dask logs tracebacks for the very faults that are put into one line below.
    with silence_logging_cmgr(logging.CRITICAL), connect(address) as client:
        if not client.nthreads():
            logging.getLogger("softvox").info("Waiting for the cluster's first worker.")
        # All are submitted at once, since an adaptive cluster grows with its queue.
        pending = dict(zip(client.map(run_job, jobs, pure=False), jobs, strict=True))
        for future in as_completed(list(pending), loop=client.loop):
            job = pending.pop(future)
            try:
                answer = future.result()
            except KilledWorker:
                answer = "every worker that tried it died; give the workers more memory"
            except Exception as error:
                if future.cancelled() or client.status != "running":
                    raise ConnectionError(
                        f"lost the Dask scheduler at {address}; finished scans are kept: run again to go on"
                    ) from error
                answer = f"{type(error).__name__} on the worker: {error}"
            future.release()
            yield job, answer
