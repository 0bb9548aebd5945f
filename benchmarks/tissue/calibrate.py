"""Fit the numbers of the tissue model that no one scan can tell, and write them to calibration.json.

    PYTHONPATH=tests python benchmarks/tissue/calibrate.py DATA WORK [--rounds N]

Each scan is segmented once, and WORK keeps its sample. The search then raises the Dice of the scans with a
truth, and brings one head's volumes together across contrasts, noise and slice thickness.
"""

import argparse
import json
import pickle
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from phantoms import LEVELS, template_phantom
from scipy.optimize import minimize

import softvox
from softvox.segment.tissue import calibration
from softvox.segment.tissue.fractions import PARTS
from softvox.space.resample import resample_points

HELD_OUT = ("oasis-1005", "oasis-1025", "oasis-1122")
# What an error of 1 costs, for CSF, GM and WM: in Dice, and as the logarithm of a ratio of volumes.
COSTS = {
    "Dice, OASIS": (0.3, 1, 1),
    "Dice, BrainWeb": (1, 2, 2),
    "Dice, phantoms": (0.05, 0.2, 0.2),
    "volume, BrainWeb": (0.1, 0.15, 0.05),
    "volume, t1c": (0.05, 0.15, 0.15),
    "volume, t2": (0.06, 0.3, 0.3),
    "volume, flair": (0.06, 0.2, 0.2),
    "volume, thick": (0.02, 0.1, 0.1),
    "volume, noisy": (0.02, 0.1, 0.1),
}
LEAST = {
    "thin_mm": 1.5,  # finer scans skip that step, which takes time
    "outer_outliers": 0.03,  # with less, fat in the mask is tissue, though too seldom to move a Dice
}
STIFFNESS = 1e-4  # holds a number that no case depends on


class Case(NamedTuple):
    group: str
    model: object
    voxels: tuple  # the sample's values, posteriors and drifts
    mask_ml: float
    truth: object = None  # CSF=1, GM=2, WM=3 at the sample
    reference: object = None  # the name of the case whose volumes it should have, or those volumes

    def parts(self, numbers):
        return replace(self.model, calibration=numbers).split(*self.voxels)


def sampled(group, image, truth=None, reference=None):
    result = softvox.segment_tissue(image, keep_failed=True)
    fit, affine = result.segmentation.fit, result.tissues.subject.scan.affine
    drifts = tuple(
        resample_points(each, fit.sample.voxels, affine) for each in (fit.gray_drift, fit.white_drift)
    )
    voxels = fit.sample.values(fit.model.smooth), fit.posteriors, drifts
    truth = None if truth is None else fit.sample.values(result.window.take(truth))
    return Case(group, fit.tissues, voxels, result.volumes["mask"], truth, reference)


def thickened(image, axis, count):
    data = np.moveaxis(image.get_fdata(dtype=np.float32), axis, 0)
    data = data[: len(data) // count * count].reshape(-1, count, *data.shape[1:]).mean(axis=1)
    grid = np.eye(4)
    grid[axis, axis], grid[axis, 3] = count, (count - 1) / 2
    return nib.Nifti1Image(np.moveaxis(data, 0, axis), image.affine @ grid)


def noisy(image, share):
    data = image.get_fdata(dtype=np.float32)
    noise = np.random.default_rng(0).normal(0, share * np.quantile(data[data > 0], 0.8), (2, *data.shape))
    return nib.Nifti1Image((np.hypot(data + noise[0], noise[1]) * (data > 0)).astype("f4"), image.affine)


def read_cases(data):
    def voxels(path):
        return np.asarray(nib.load(path).dataobj)

    for folder in sorted(path.parent for path in data.glob("tissue/*/truth.nii.gz")):
        name, scan = folder.name, folder / "t1.nii.gz"
        group = "held out" if name in HELD_OUT else "OASIS" if name.startswith("oasis") else "BrainWeb"
        true_ml = None
        if (folder / "fractions.nii.gz").exists():
            shares = voxels(folder / "fractions.nii.gz")[voxels(scan) > 0].sum(axis=0) / 255
            true_ml = shares * abs(np.linalg.det(nib.load(scan).affine)) / 1000
        yield name, sampled(group, scan, voxels(folder / "truth.nii.gz"), true_ml)
    for contrast in LEVELS:
        phantom = template_phantom(contrast, skull=True)
        truth = (phantom.fractions.argmax(axis=0) + 1) * phantom.mask
        yield contrast, sampled("phantoms", phantom.image(), truth)
    for t1 in sorted(
        path for kind in ("lesions", "clinical", "elderly") for path in data.glob(f"{kind}/*/t1.nii.gz")
    ):
        yield t1.parent.name, sampled("t1", t1)
        for other in ("t1c", "t2", "flair"):
            if (path := t1.with_name(f"{other}.nii.gz")).exists():
                yield f"{t1.parent.name}-{other}", sampled(other, path, reference=t1.parent.name)
    for axis, name in enumerate(("cortex/aomic-1/t1", "scans/head-t1", "cortex/aomic-2/t1")):
        image = nib.load(data / f"{name}.nii.gz")
        yield name, sampled("t1", image)
        yield f"{name}-noisy", sampled("noisy", noisy(image, 0.06), reference=name)
        for count in (3, 5):
            yield (
                f"{name}-{count}",
                sampled("thick", thickened(image, axis, count + axis % 2), reference=name),
            )


def errors(cases, numbers):
    """By group: the mean of 1 − Dice, or the root mean square of the volumes' error."""
    found, volumes = defaultdict(list), {}
    for name, case in cases.items():
        parts = case.parts(numbers)
        volumes[name] = parts.sum(axis=1) / parts.shape[1] / PARTS * case.mask_ml
        if case.truth is not None:
            table = np.bincount(3 * case.truth + parts.argmax(axis=0), minlength=12).reshape(4, 3)[1:]
            found[f"Dice, {case.group}"].append(
                1 - 2 * table.diagonal() / (table.sum(axis=0) + table.sum(axis=1))
            )
        if case.reference is not None:
            true = volumes[case.reference] if isinstance(case.reference, str) else case.reference
            found[f"volume, {case.group}"].append(np.log(volumes[name] / true))
    return {
        name: np.mean(rows, axis=0) if name.startswith("Dice") else np.sqrt(np.mean(np.square(rows), axis=0))
        for name, rows in found.items()
    }


def show(found):
    for name, row in found.items():
        print(
            f"{name:18}", " / ".join(f"{1 - x:.4f}" if name.startswith("Dice") else f"{x:.1%}" for x in row)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    given = parser.parse_args()
    if not (kept := given.work / "cases.pickle").exists():
        given.work.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps({name: tuple(case) for name, case in read_cases(given.data)}))
    cases = {name: Case(*case) for name, case in pickle.loads(kept.read_bytes()).items()}
    start = np.array(calibration.CALIBRATION)

    def numbers(logs):
        return calibration.Calibration(*(start * np.exp(logs)).tolist())

    def cost(logs):
        found = errors(cases, numbers(logs))
        return sum(found[name] @ costs for name, costs in COSTS.items()) + STIFFNESS * logs @ logs

    show(errors(cases, calibration.CALIBRATION))
    if given.rounds:
        # Dice moves in steps, so its slopes are taken over a wide gap.
        def slopes(logs):
            return np.array([cost(logs + step) - cost(logs - step) for step in 0.1 * np.eye(len(logs))]) / 0.2

        bounds = [
            (np.log(LEAST.get(name, 1e-4) / value), None)
            for name, value in calibration.CALIBRATION._asdict().items()
        ]
        search = minimize(
            cost,
            np.zeros(len(start)),
            jac=slopes,
            bounds=bounds,
            method="L-BFGS-B",
            options={"maxiter": given.rounds, "maxls": 5},
        )
        best = {name: float(f"{value:.3g}") for name, value in numbers(search.x)._asdict().items()}
        Path(calibration.__file__).with_suffix(".json").write_text(json.dumps(best, indent=2) + "\n")
        print(best)
        show(errors(cases, calibration.Calibration(**best)))


if __name__ == "__main__":
    main()
