"""Errors of `measure_change`: between repeat scans, and on synthetic visits with a known loss.

    python benchmarks/change/accuracy.py DATA [SCAN ...]

Each SCAN is a path within DATA. By default they are two heads and two stripped brains that no constant was
chosen on.
"""

import argparse
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from visits import atrophy, revisit, shrinking, thinning, volume_change

import softvox
from softvox.change.shift import REGIONS
from softvox.io.scans import read_scan

SCANS = (
    "scans/head-t1-forrest.nii.gz",
    "scans/philips-t1-dicom.zip",
    "tissue/oasis-1000/t1.nii.gz",
    "tissue/oasis-1122/t1.nii.gz",
)
LOSSES = ((thinning, 0.5), (thinning, 1), (thinning, 3), (shrinking, 0.5), (shrinking, 1), (shrinking, 3))


def show(name, earlier, later, truth):
    """Returns each structure's error, over its stated uncertainty."""
    result = softvox.measure_change(earlier, later, keep_failed=True)
    rows = list(zip(result.percent.values(), result.uncertainty.values(), truth, strict=True))
    cells = (f"{found:+7.3f} ± {uncertainty:.2f} (true {true:+6.2f})" for found, uncertainty, true in rows)
    print(f"{name:26}", *cells, result.verdict, flush=True)
    return [abs(found - true) / uncertainty for found, uncertainty, true in rows]


def made_up(path, rng):
    scan = read_scan(path).scan
    image = nib.Nifti1Image(scan.data.astype(np.float32), scan.affine)
    first = softvox.segment_tissue(image)
    is_stripped, tissue = not first.tissues.subject.has_skull, np.isin(first.labels, (1, 2))
    inside = ndimage.binary_dilation(first.mask, iterations=4) if is_stripped else first.mask
    structures = [tissue, *(np.isin(first.regions, numbers) for numbers in REGIONS.values())]
    print(path)
    yield show("moved", image, revisit(image, rng, is_stripped=is_stripped), (0, 0, 0))
    if not is_stripped:
        yield show(
            "voxels 1% off", image, revisit(image, rng, is_stripped=False, order=1, scale=1.01), (0, 0, 0)
        )
    for number, (kind, percent) in enumerate(LOSSES):
        moves = atrophy(kind, image, tissue, inside, percent, rng)
        later = revisit(image, rng, moves, is_stripped=is_stripped, order=(1, 3)[number % 2])
        truth = np.array([volume_change(structure, moves) for structure in structures])
        yield show(f"{kind.__name__} {percent}%", image, later, truth)
    show("the last, swapped", later, image, -truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("scans", nargs="*", default=SCANS)
    arguments = parser.parse_args()
    print(f"{'':26}", *(f"{name:28}" for name in ("brain", *REGIONS)))
    for pair in ((1003, 1023), (1005, 1025)):
        show(
            f"repeat {pair}", *(arguments.data / f"tissue/oasis-{case}/t1.nii.gz" for case in pair), (0, 0, 0)
        )
    rng = np.random.default_rng(1)
    errors = np.array([row for name in arguments.scans for row in made_up(arguments.data / name, rng)])
    print(f"of {len(errors)} synthetic visits, within the uncertainty:", *np.sum(errors < 1, axis=0))


if __name__ == "__main__":
    main()
