"""The parcels beside FreeSurfer's and between repeat scans, and how sound the sphere of any scan is.

    python benchmarks/cortex/parcels.py DATA [--sound | --cuts]

With --sound, every T1 in DATA is registered instead. With --cuts, parts of the brains are.
"""

import argparse
import csv
import time
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from cases import SIDES, inputs_from
from scipy.spatial import cKDTree

import softvox
from softvox.cortex.fsaverage import average, globe
from softvox.cortex.measures import measure
from softvox.cortex.parcels.annotate import desikan_killiany
from softvox.cortex.parcels.image import parcel_image, parcels_of
from softvox.cortex.sphere.folds import folds_of
from softvox.cortex.sphere.register import register
from softvox.cortex.surfaces.reconstruct import reconstruct
from softvox.errors import InputError
from softvox.space.scan import LabelImage, bounding_box
from softvox.space.sphere.locate import locate, values_at
from softvox.threads import thread_limit

NUMBERS = [parcel.number for side in SIDES for parcel in parcels_of(side)]
REPEATS = (("1003", "1023"), ("1005", "1025"))
PARTS = {"whole": (2, 0, 1), "upper two thirds": (2, 1 / 3, 1), "upper half": (2, 0.5, 1)}


class Parcellated(NamedTuple):
    sides: dict  # each one's surfaces, sphere and labels
    image: LabelImage
    table: dict
    seconds: float  # of CPU for one side, from its surfaces to the image and the table


def meshed(path):
    result = softvox.segment_tissue(path, keep_failed=True)
    if result.regions is None:
        raise InputError("no regions were found")
    inputs = inputs_from(result)
    surfaces = {side: reconstruct(*inputs, side) for side in SIDES}
    return (
        surfaces,
        LabelImage(inputs[2], inputs[0].affine),
        result.segmentation.brain.anatomy.pose.to_template,
    )


def parcellated(path):
    all_surfaces, regions, pose = meshed(path)
    start, sides, table = time.process_time(), {}, {}
    for side, surfaces in all_surfaces.items():
        sphere = register(surfaces, pose, side)
        labels = desikan_killiany(surfaces, sphere, side)
        sides[side] = surfaces, sphere, labels
        names = {parcel.number % 1000: parcel.name for parcel in parcels_of(side)}
        table |= {name: row for name, row in measure(surfaces, labels, names, side).items() if name != side}
    image = parcel_image(regions, {side: parts[::2] for side, parts in sides.items()})
    return Parcellated(sides, image, table, (time.process_time() - start) / 2)


def parcel_voxels(labels, affine):
    is_parcel = np.isin(labels, NUMBERS)
    return nib.affines.apply_affine(affine, np.argwhere(is_parcel)), labels[is_parcel]


def dice(image, path):
    """Each of FreeSurfer's voxels takes our nearest parcel, so that the ribbon's width does not count."""
    reference = nib.load(path)
    wanted, theirs = parcel_voxels(np.asarray(reference.dataobj).squeeze(), reference.affine)
    points, ours = parcel_voxels(image.data, image.affine)
    ours = ours[cKDTree(points).query(wanted)[1]]
    return np.mean(
        [2 * np.sum(ours[theirs == n] == n) / (np.sum(ours == n) + np.sum(theirs == n)) for n in NUMBERS]
    )


def beside_table(table, path):
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    thickness, area = (
        np.array([[getattr(table[row["name"]], column), float(row[column])] for row in rows]).T
        for column in ("thickness_mm", "area_mm2")
    )
    return {
        "r": np.corrcoef(thickness)[0, 1],
        "error": np.abs(thickness[0] - thickness[1]).mean(),
        "area": np.median(np.abs(area[0] / area[1] - 1)),
        "area bias": np.median(area[0] / area[1] - 1),
    }


def show_agreement(data):
    for case in sorted(path.parent for path in data.glob("cortex/*/t1.nii.gz")):
        found = parcellated(case / "t1.nii.gz")
        scores = {"Dice": dice(found.image, case / "aparc.nii.gz")}
        scores |= beside_table(found.table, case / "stats.tsv") if (case / "stats.tsv").exists() else {}
        print(f"{case.name:<10}", *(f"{name} {score:.3f} " for name, score in scores.items()), flush=True)
    for pair in REPEATS:
        tables = [parcellated(data / f"tissue/oasis-{name}/t1.nii.gz").table for name in pair]
        thickness, area = (
            np.array([[getattr(row, column) for row in table.values()] for table in tables])
            for column in ("thickness_mm", "area_mm2")
        )
        change = thickness[0] - thickness[1]
        print(
            f"{' and '.join(pair)}: a parcel's thickness differs by {np.abs(change).mean():.3f} mm,",
            f"{np.abs(change - change.mean()).mean():.3f} beyond the common shift;",
            f"its area by {np.abs(area[0] / area[1] - 1).mean():.1%}",
        )


def cut(image, axis, start, stop):
    """Only these shares of the brain's extent along right, anterior or superior."""
    image = nib.as_closest_canonical(image)
    extent = bounding_box(softvox.segment_tissue(image).mask)[axis]
    ends = (round(extent.start + share * (extent.stop - extent.start)) for share in (start, stop))
    return image.slicer[(slice(None),) * axis + (slice(*ends),)]


def show_cuts(data):
    for case in sorted(path.parent for path in data.glob("cortex/*/t1.nii.gz")):
        reference, shares = nib.load(case / "aparc.nii.gz"), {}
        wanted, theirs = parcel_voxels(np.asarray(reference.dataobj).squeeze(), reference.affine)
        for name, part in PARTS.items():
            image = parcellated(cut(nib.load(case / "t1.nii.gz"), *part)).image
            points, ours = parcel_voxels(image.data, image.affine)
            shares[name] = np.mean(theirs[cKDTree(wanted).query(points)[1]] == ours)
        print(
            f"{case.name:<10} voxels named as FreeSurfer does:",
            *(f"{name} {share:.2f} " for name, share in shares.items()),
            flush=True,
        )


def flipped(sphere):
    a, b, c = sphere.vertices[sphere.triangles.T]
    return int(np.sum(np.sum(np.cross(b - a, c - a) * a, axis=1) <= 0))


def show_soundness(data):
    for path in sorted({*data.rglob("*t1*.nii.gz"), *data.glob("scans/*t1*.zip"), *data.glob("infants/*")}):
        print(f"{path.relative_to(data)!s:<42}", end="")
        try:
            found = parcellated(path)
        except InputError as error:
            print(error)
            continue
        count, likeness = 0, []
        for side, (surfaces, sphere, _) in found.sides.items():
            folds = folds_of(surfaces.white)
            count += flipped(sphere) + flipped(folds.sphere)
            usual = values_at(average(side).sulcal_depth, locate(globe(), sphere.vertices))
            likeness.append(np.corrcoef(folds.sulcal_depth, usual)[0, 1])
        print(
            f"flipped {count}  parcels {sum(row.area_mm2 > 0 for row in found.table.values())} ",
            f"sulcal depth's r with fsaverage {min(likeness):.2f}  {found.seconds:.2f} s a side",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sound", dest="show", action="store_const", const=show_soundness)
    parser.add_argument("--cuts", dest="show", action="store_const", const=show_cuts)
    arguments = parser.parse_args()
    with thread_limit(1):
        (arguments.show or show_agreement)(arguments.data)
