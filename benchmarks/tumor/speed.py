"""Whole-command time of `tumor` and `--flair`, over that of `segment` on a 1 mm brain. Usage: DATA_FOLDER"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def seconds(*arguments):
    """Wall-clock and CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        start, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(["softvox", *arguments, "-o", folder], check=True, capture_output=True)
        return time.perf_counter() - start, sum(os.times()[2:4]) - used


def commands(data, case):
    t1 = data / "lesions/ms-19/t1.nii.gz"
    return {
        "segment": ("segment", t1),
        "segment --flair": ("segment", t1, "--flair", t1.with_name("flair.nii.gz")),
        "tumor, FLAIR": ("tumor", case / "flair.nii.gz"),
        "tumor, FLAIR + T2": ("tumor", case / "flair.nii.gz", "--t2", case / "t2.nii.gz"),
    }


def main(data):
    rounds = [commands(data, case) for case in sorted((data / "tumor").iterdir()) if case.is_dir()]
    # The first round is run twice, and dropped once, in case it compiles.
    times = np.array([[seconds(*command) for command in each.values()] for each in [rounds[0], *rounds]])[1:]
    medians = np.median(times, axis=0)
    print(f"{'Medians':20}{'wall s':>8}{'ratio':>8}{'CPU s':>8}{'ratio':>8}{'slowest case, CPU ratio':>26}")
    for name, (wall, cpu), slowest in zip(rounds[0], medians, times[..., 1].max(axis=0), strict=True):
        ratios = np.array([wall, cpu, slowest]) / medians[0, [0, 1, 1]]
        print(f"{name:20}{wall:8.2f}{ratios[0]:8.2f}{cpu:8.2f}{ratios[1]:8.2f}{ratios[2]:26.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
