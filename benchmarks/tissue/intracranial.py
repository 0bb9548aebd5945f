"""Fit the estimate of a stripped scan's ICV, on whole T1 heads and their stripped twins.

    PYTHONPATH=benchmarks/quality python benchmarks/tissue/intracranial.py DATA

It prints the weights for src/softvox/segment/brain/intracranial.py, and each head's errors when left out.
"""

import argparse
from pathlib import Path

import damage
import nibabel as nib
import numpy as np

import softvox
from softvox.segment.brain.intracranial import hull_volumes

HEADS = (
    "cortex/aomic-*/t1.nii.gz",
    "cortex/ecog/t1.nii.gz",
    "elderly/0[135]/t1.nii.gz",
    "scans/head-t1-elderly.nii.gz",
    "lesions/thick-*/t1.nii.gz",
)
SEVERITIES = (0.2, 0.8)


def twins(path):
    sound = softvox.segment_tissue(path)
    case = damage.Case.of(nib.load(path), sound)
    stripped = (damage.stripping(case, severity, None).segment() for severity in SEVERITIES)
    return [hull_volumes(each.tissues.subject.anatomy) / sound.volumes["ICV"] for each in stripped]


def fit(shares):
    rows = np.concatenate(shares)
    return np.linalg.lstsq(rows, np.ones(len(rows)))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    paths = [path for pattern in HEADS for path in sorted(data.glob(pattern))]
    shares = np.array(list(map(twins, paths)))
    for index, path in enumerate(paths):
        errors = shares[index] @ fit(np.delete(shares, index, 0)) - 1
        print(path.relative_to(data), *(f"{error:+.1%}" for error in errors))
    print(tuple(fit(shares).round(3).tolist()))


if __name__ == "__main__":
    main()
