"""The white and pial surfaces beside FreeSurfer's, and how sound the meshes of any scans are.

    python benchmarks/cortex/surfaces.py DATA [--sound]

Vertices take their parcels from FreeSurfer's image, so this measures the surfaces alone.
With --sound, every T1 in DATA is meshed instead.
"""

import argparse
import csv
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from cases import SIDES, both_sides, distances, mean_thickness, named, segmented

from softvox.cortex.surfaces.crossings import crossing_triangles
from softvox.cortex.surfaces.inside import is_inside
from softvox.cortex.surfaces.reconstruct import reconstruct
from softvox.errors import InputError
from softvox.space.mesh import euler_number
from softvox.space.resample import resample
from softvox.space.scan import LabelImage
from softvox.threads import thread_limit

PARCELS = np.array([number for number in range(1, 36) if number != 4])
LIMBIC, HINDBRAIN = (17, 18, 53, 54), (7, 8, 15, 16, 46, 47)


def beside_surfaces(sides, path):
    theirs = np.load(path)
    return {
        kind: np.mean(
            [
                distances(theirs[f"{letter}_{kind}"], getattr(side, kind)).mean()
                for letter, side in zip("LR", sides, strict=True)
            ]
        )
        for kind in ("white", "pial")
    }


def beside_table(sides, case):
    rows = list(csv.DictReader((case / "stats.tsv").read_text().splitlines(), delimiter="\t"))
    their_thickness, their_areas = np.array([[row["thickness_mm"], row["area_mm2"]] for row in rows], float).T
    thickness, areas = [], []
    for side, numbers in zip(sides, (1000 + PARCELS, 2000 + PARCELS), strict=True):
        names, own_areas = named(side, nib.load(case / "aparc.nii.gz"), [*numbers, *LIMBIC]), side.areas
        thickness += [side.thickness[names == number].mean() for number in numbers]
        areas += [own_areas[names == number].sum() for number in numbers]
    return {
        "r": np.corrcoef(thickness, their_thickness)[0, 1],
        "bias": np.mean(thickness - their_thickness),
        "error": np.abs(thickness - their_thickness).mean(),
        "area": np.median(np.abs(areas / their_areas - 1)),
    }


def show_agreement(data):
    for case in sorted(path.parent for path in data.glob("cortex/*/t1.nii.gz")):
        sides = both_sides(case / "t1.nii.gz")
        scores = beside_surfaces(sides, case / "surfaces.npz") if (case / "surfaces.npz").exists() else {}
        scores |= beside_table(sides, case) if (case / "stats.tsv").exists() else {}
        print(f"{case.name:<10}", *(f"{name} {score:.3f} " for name, score in scores.items()))
    for truth in sorted(data.glob("lesions/ms-*/truth.nii.gz")):
        print(f"{truth.parent.name:<10} {lesions_inside(truth):.1%} of the cerebrum's lesions are inside")


def lesions_inside(truth):
    image, inputs = nib.load(truth), segmented(truth.parent / "t1.nii.gz")
    scan, _, regions, *_ = inputs
    lesions = resample(LabelImage(np.asarray(image.dataobj) > 0, image.affine), regions.shape, scan.affine)
    points = scan.world_points(lesions & ~np.isin(regions, HINDBRAIN))
    return np.any([is_inside(points, reconstruct(*inputs, side).white) for side in SIDES], axis=0).mean()


def sunk_vertices(side):
    has_moved = (side.pial.vertices != side.white.vertices).any(axis=1)
    return int(is_inside(side.pial.vertices[has_moved], side.white).sum())


def show_soundness(data):
    for path in sorted({*data.rglob("*t1*.nii.gz"), *data.glob("scans/*t1*.zip"), *data.glob("infants/*")}):
        print(f"{path.relative_to(data)!s:<42}", end="")
        try:
            inputs, start = segmented(path), time.process_time()
            sides = [reconstruct(*inputs, side) for side in SIDES]
        except InputError as error:
            print(error)
            continue
        seconds = (time.process_time() - start) / 2
        crossing = max(crossing_triangles(mesh).mean() for side in sides for mesh in (side.white, side.pial))
        print(
            f"vertices {max(len(side.thickness) for side in sides):>6} ",
            f"thickness {mean_thickness(sides):.2f} ",
            f"Euler {[euler_number(side.white) for side in sides]}  crossing {crossing:.3%} ",
            f"pial inside white {sum(map(sunk_vertices, sides))}  {seconds:.2f} s a side",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sound", action="store_true")
    arguments = parser.parse_args()
    with thread_limit(1):
        (show_soundness if arguments.sound else show_agreement)(arguments.data)
