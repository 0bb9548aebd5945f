"""Time of both networks beside ANTs N4 + Atropos on the same scans, and the peak memory for a whole head.

    python benchmarks/anatomy/speed.py DATA [--cases N]

DATA holds tissue/oasis-*/t1.nii.gz and scans/head-t1*.nii.gz. The peer needs antspyx.
Both are timed from a scan in memory to labels on its grid.
"""

import argparse
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from softvox.anatomy import find_anatomy
from softvox.io.scans import read_scan

TISSUE = runpy.run_path(str(Path(__file__).parents[1] / "tissue/speed.py"))
ONE_RUN = """
import sys
from softvox.anatomy import find_anatomy
from softvox.io.scans import read_scan
scan = read_scan(sys.argv[1]).scan
find_anatomy(scan).labels(scan.data.shape, scan.affine)
"""


def seconds(scan):
    start = time.perf_counter()
    find_anatomy(scan).labels(scan.data.shape, scan.affine)
    return time.perf_counter() - start


def python(*arguments):
    return list(map(float, subprocess.check_output([sys.executable, "-c", *arguments]).split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=8)
    arguments = parser.parse_args()
    ratios = []
    for path in sorted(arguments.data.glob("tissue/oasis-*/t1.nii.gz"))[: arguments.cases]:
        scan = read_scan(path).scan
        ours, (peer,) = np.median([seconds(scan) for _ in range(5)]), python(TISSUE["ATROPOS"], path)
        ratios.append(peer / ours)
        print(f"{path.parent.name}: {ours:.2f} s; ANTs {peer:.1f} s")
    print(f"faster than ANTs: median {np.median(ratios):.0f}×, least {min(ratios):.0f}×")
    for path in sorted(arguments.data.glob("scans/head-t1*.nii.gz")):
        whole, megabytes = python(TISSUE["MEASURE"], sys.executable, "-c", ONE_RUN, path)
        print(f"{path.name}, in a new process that also reads it: {whole:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
