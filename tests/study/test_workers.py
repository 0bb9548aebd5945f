"""Real processes, killed while they write."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from study_datasets import contents, leftovers, make_dataset

from softvox.api.study import segment_study
from softvox.study.local import granted_cores

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
NAMES = [f"sub-0{number}_T1w.nii.gz" for number in range(1, 4)]

# Loaded by every process of a test: the first to draft sub-02's results stops there, and says who it is.
STALL = """
import collections, itertools, os, signal, sys, time

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
drafts = collections.defaultdict(lambda: itertools.count(1))  # by folder

def stall(event, arguments):
    folder, is_draft, _ = str(arguments[0]).partition("/.sub-02-") if event == "open" else ("", "", "")
    if is_draft and next(drafts[folder]) == 5:
        try:
            os.symlink(str(os.getpid()), os.environ["STALLED"])
        except FileExistsError:
            return
        time.sleep(600)

sys.addaudithook(stall)
"""


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Processes:
    def __init__(self, folder, stack):
        self._stack, self._stalled = stack, folder / "stalled"
        (folder / "sitecustomize.py").write_text(STALL)
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        self._environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(paths),
            "STALLED": str(self._stalled),
        }
        self._environment["DASK_TEMPORARY_DIRECTORY"] = str(folder)

    def start(self, module, *arguments, output=subprocess.PIPE):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        options = {"stdout": output, "stderr": output, "text": True, "start_new_session": True}
        process = self._stack.enter_context(subprocess.Popen(command, env=self._environment, **options))
        self._stack.callback(self._end, process)
        return process

    @staticmethod
    def _end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def stalled_writer(self):
        wait_for(self._stalled.is_symlink)
        return int(self._stalled.readlink().name)


@pytest.fixture
def processes(tmp_path):
    with ExitStack() as stack:
        yield Processes(tmp_path, stack)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A dataset, and the files of an undisturbed local run."""
    folder = tmp_path_factory.mktemp("study")
    dataset = make_dataset(folder / "raw", NAMES)
    assert not segment_study(dataset, folder / "out", nprocs=2).failed
    return dataset, contents(folder / "out")


def test_a_killed_process_costs_one_scan(study, processes, tmp_path, runs):
    (dataset, expected), output = study, tmp_path / "out"
    segment_study(dataset, output, participants=["01"])
    run = processes.start("softvox", "bids", dataset, output, "participant", "--nprocs", 1)
    writer = processes.stalled_writer()
    assert leftovers(output)
    os.kill(writer, signal.SIGKILL)
    out, err = run.communicate(timeout=240)
    assert (run.returncode, out) == (1, "1 segmented, 1 up to date, 1 failed\n")
    assert "sub-02_T1w.nii.gz: its process was killed" in err and "[2/2" in err
    assert list(contents(output / "sub-02/anat")) == ["sub-02_status.json"]
    assert segment_study(dataset, output).segmented == ["sub-02/anat/sub-02_T1w.nii.gz"]
    assert contents(output) == expected


def test_a_stopped_study_goes_on_where_it_was(study, processes, tmp_path, runs):
    (dataset, expected), output = study, tmp_path / "out"
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        run = processes.start("softvox", "bids", dataset, output, "participant", "--nprocs", 1)
        processes.stalled_writer()
        os.killpg(run.pid, stop)
        assert "Traceback" not in run.communicate(timeout=60)[1] and run.returncode != 0
        assert bool(leftovers(output)) == (stop == signal.SIGKILL)
        (tmp_path / "stalled").unlink()
    assert len(segment_study(dataset, output).segmented) == 2
    assert contents(output) == expected


def start_cluster(processes, folder, workers):
    """A scheduler and its workers, on free ports of the loopback interface only."""
    pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = Path(folder, "scheduler.json")
    quiet = {"output": subprocess.DEVNULL}
    scheduler = processes.start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file, **quiet)
    wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    assert address.startswith("tcp://127.0.0.1:")
    options = [*local, "--nthreads", 1, "--no-nanny"]
    return (
        address,
        scheduler,
        [processes.start("dask", "worker", address, *options, **quiet) for _ in range(workers)],
    )


def test_a_lost_worker_costs_nothing_and_a_lost_scheduler_gets_advice(study, processes, tmp_path):
    (dataset, expected), output = study, tmp_path / "out"
    address, scheduler, workers = start_cluster(processes, tmp_path, 2)
    run = processes.start("softvox", "bids", dataset, output, "participant", "--scheduler", address)
    writer = processes.stalled_writer()
    assert leftovers(output)
    next(worker for worker in workers if worker.pid == writer).kill()
    out, err = run.communicate(timeout=240)
    assert run.returncode == 0 and out.endswith(" 0 failed\n"), err
    assert contents(output) == expected

    # The worker that is left takes a second run, which loses its scheduler.
    (tmp_path / "stalled").unlink()
    options = ["--scheduler", address, "--participant-label", "02"]
    run = processes.start("softvox", "bids", dataset, tmp_path / "again", "participant", *options)
    processes.stalled_writer()
    scheduler.kill()
    err = run.communicate(timeout=240)[1]
    assert run.returncode == 1 and "run again to go on" in err and "Traceback" not in err


def test_an_absent_scheduler_is_named(study, cli, tmp_path):
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        run = cli("bids", study[0], tmp_path / "out", "participant", "--scheduler", address)
    assert run.status == 2 and f"expected a Dask scheduler at '{address}'" in run.err


def test_slurm_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert granted_cores() == 1
