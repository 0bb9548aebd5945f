"""Dice of the regions, and agreement of the lobes, with the tracers of the OASIS scans.

    PYTHONPATH=. python benchmarks/anatomy/accuracy.py DATA [--weights FOLDER | --segment]

DATA holds tissue/oasis-*/t1.nii.gz and regions.nii.gz, and tissue/regions.csv with the tracers' names.
"""

import argparse
from pathlib import Path

import numpy as np

import softvox
from softvox.anatomy import find_anatomy
from softvox.io.scans import read_scan
from training.tracers import scores


def labels(path, arguments):
    if arguments.segment:
        result = softvox.segment_tissue(path)
        return result.regions, result.lobes
    scan = read_scan(path).scan
    found = find_anatomy(scan, weights=arguments.weights).labels(scan.data.shape, scan.affine)
    return [each.data for each in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--segment", action="store_true", help="score the images of `softvox segment`")
    arguments = parser.parse_args()
    cases = sorted(arguments.data.glob("tissue/oasis-*"))
    rows = [scores(case, *labels(case / "t1.nii.gz", arguments)) for case in cases]
    for name in rows[0]:
        column = [row[name] for row in rows]
        print(f"{name:12} mean {np.mean(column):.3f}, lowest {min(column):.3f}")


if __name__ == "__main__":
    main()
