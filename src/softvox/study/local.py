"""Running a study's jobs in processes on this machine.

Each process holds one job at a time, so one that dies takes a known participant with it and no other.
The standard pools lose every job in flight instead, or hang.
"""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from softvox.study.job import Answer, Job


def granted_cores() -> int:
    """The cores that this job was given: by affinity, by a container's quota, or by Slurm."""
    from joblib import cpu_count

    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), max(1, int(slurm))) if slurm.isdecimal() else cpu_count()


def _serve(connection: Connection, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study stops its workers itself
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    from softvox.study.work import run_job  # only a worker needs the imaging code

    with suppress(EOFError, ConnectionError):  # the study is over, or was killed
        while True:
            connection.send(run_job(connection.recv(), threads))


class _Worker:
    job: Job

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
        self.process.start()
        theirs.close()

    def begin(self, job: Job) -> None:
        self.job = job
        with suppress(ConnectionError):  # a death shows when the answer is read
            self.connection.send(job)

    def answer(self) -> Answer:
        try:
            return self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join()
        if self.process.exitcode == -getattr(signal, "SIGKILL", 9):
            return "its process was killed, most likely for lack of memory; run again with a lower --nprocs"
        return f"its process died with status {self.process.exitcode}; run again"

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def run_locally(jobs: Sequence[Job], cores: int | None) -> Generator[tuple[Job, Answer], None, None]:
    """Yield each job with what `run_job` gave, as they finish."""
    cores = cores or granted_cores()
    count = min(cores, len(jobs))
    waiting = deque(jobs)
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = _Worker(cores // count)
                busy[worker.connection] = worker
                worker.begin(waiting.popleft())
            for connection in wait(list(busy)):
                worker = busy[connection]
                finished = (worker.job, worker.answer())
                if waiting and worker.process.is_alive():
                    worker.begin(waiting.popleft())
                else:
                    busy.pop(connection).stop()
                yield finished
    finally:
        for worker in busy.values():
            worker.stop()
