"""A study of 100 scans, three of them broken: time per scan beside lone `segment` runs, memory, rerun."""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import nibabel as nib
import numpy as np
import psutil

from softvox.study.local import granted_cores

SOFTVOX = [sys.executable, "-m", "softvox"]


def make_study(folder, cases, count):
    """Copies of the cases in turn. Returns the case behind each sound scan."""
    paths = [folder / f"sub-{number:03}/anat/sub-{number:03}_T1w.nii.gz" for number in range(count)]
    sources = {path: cases[number % len(cases)] for number, path in enumerate(paths)}
    for path, case in sources.items():
        path.parent.mkdir(parents=True)
        shutil.copyfile(case, path)
    cut_off, blank, text = broken = [paths[count * quarter // 4] for quarter in (1, 2, 3)]
    cut_off.write_bytes(cut_off.read_bytes()[:50_000])
    nib.save(nib.Nifti1Image(np.zeros((176, 256, 256), np.int16), np.eye(4)), blank)
    text.write_bytes(gzip.compress(b"not an image"))
    return [case for path, case in sources.items() if path not in broken]


def timed(*arguments):
    started = time.perf_counter()
    run = subprocess.run([*SOFTVOX, *arguments], capture_output=True, text=True)
    return time.perf_counter() - started, run


def watched(*arguments):
    """A command's seconds, its processes' resident MB five times a second, and its exit status."""
    started, memory = time.perf_counter(), []
    process = psutil.Popen([*SOFTVOX, *arguments])
    while process.poll() is None:
        with suppress(psutil.Error):
            memory.append([part.memory_info().rss / 1e6 for part in (process, *process.children())])
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    return time.perf_counter() - started, memory, process.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds tissue/*/t1.nii.gz and scans/head-t1.nii.gz")
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the study")
    options = parser.parse_args()
    heads = [options.data / "tissue/brainweb-2mm/head.nii.gz", options.data / "scans/head-t1.nii.gz"]
    cases = sorted(options.data.glob("tissue/*/t1.nii.gz")) + heads
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        dataset, output = folder / "study", folder / "derivatives"
        sound = make_study(dataset, cases, options.scans)
        timed("segment", heads[0], "-o", scratch)  # compile first
        lone = {}
        for case in cases:
            lone[case], run = timed("segment", case, "-o", scratch, "--force")
            run.check_returncode()
        lone_mean = np.mean([lone[case] for case in sound])

        before = os.times()
        seconds, memory, status = watched("bids", dataset, output, "participant")
        processor = sum(os.times()[2:4]) - sum(before[2:4])
        rerun_seconds, rerun = timed("bids", dataset, output, "participant")
        group_seconds, group = timed("bids", dataset, output, "group")
        group.check_returncode()
        stored = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
        largest = max(
            sum(path.stat().st_size for path in anat.iterdir()) for anat in output.glob("sub-*/anat")
        )

    each = seconds / len(sound)
    quarters = [memory[len(memory) * part // 4 : len(memory) * (part + 1) // 4] for part in range(4)]
    print(f"first run: {seconds:.1f} s on {granted_cores()} cores, exit status {status}")
    print(f"per finished scan: {each:.2f} s, {each / lone_mean:.2f} of a lone segment's {lone_mean:.2f} s")
    print(f"processor time per finished scan: {processor / len(sound):.2f} s")
    print(f"lone segment on the whole head at 1 mm: {lone[heads[1]]:.2f} s")
    for name, summary in (("peak", np.max), ("median", np.median)):
        print(
            f"{name} MB of all processes, by quarter:",
            *(f"{summary(list(map(sum, q))):.0f}" for q in quarters),
        )
    print(f"peak MB of one process: {max(map(max, memory)):.0f}")
    print(
        f"rerun: {rerun_seconds:.2f} s, {rerun_seconds / seconds:.1%} of the first ({rerun.stdout.strip()})"
    )
    print(f"group: {group_seconds:.2f} s")
    print(f"stored per finished scan: {stored / len(sound) / 1e6:.1f} MB, at most {largest / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
