"""How true and how steady cortical thickness is.

python benchmarks/cortex/thickness.py DATA [synthetic] [repeats] [twins] [voxels]
"""

import argparse
from pathlib import Path

import nibabel as nib
import numpy as np
from cases import both_sides, mean_thickness, named, noisier, stripped, thickened
from scipy.spatial import cKDTree
from synthetic import SyntheticBrain

from softvox.space.mesh import vertex_normals
from softvox.threads import thread_limit

REPEATS = (("oasis-1003", "oasis-1023"), ("oasis-1005", "oasis-1025"))
TRACED_PARCELS = (range(101, 208, 2), range(100, 208, 2))  # left and right
HEADS = ("cortex/aomic-1/t1", "cortex/aomic-2/t1", "cortex/ecog/t1", "scans/head-t1", "scans/head-t1-forrest")
VOXELS = ((1, 1, 1.5), (1, 1, 2), (1, 1, 2.5), (1, 1, 3), (1, 1, 5), (1.5, 1.5, 1.5), (2, 2, 2))
LEAST_VERTICES = 150  # in a parcel; about as few as the frontal pole has


def synthetic(data):
    brain = SyntheticBrain(data / "training/heads/01.nii.gz")
    for thickness in (1.5, 2, 2.5, 3, 4):
        means = []
        for seed, drawn in enumerate((thickness, thickness - 0.1)):
            sides = both_sides(brain.scan(drawn, seed))
            is_open = [
                side.is_cortex & brain.has_space(side.white.vertices, vertex_normals(side.white), thickness)
                for side in sides
            ]
            means.append(
                [
                    np.concatenate(
                        [side.thickness[kept] for side, kept in zip(sides, is_open, strict=True)]
                    ).mean(),
                    mean_thickness(sides),
                ]
            )
        errors, thinning = np.subtract(means[0], thickness), np.subtract(*means)
        print(
            f"{thickness} mm: on the {np.concatenate(is_open).mean():.0%} with room, error {errors[0]:+.3f}",
            f"and thinning {thinning[0]:.3f}; everywhere, {errors[1]:+.3f} and {thinning[1]:.3f}",
        )


def matches(moving, fixed):
    """Each vertex's nearest one on another mesh of the same brain, after an affine fit."""
    tree, normals = cKDTree(fixed.vertices), vertex_normals(fixed)
    design = np.c_[moving.vertices, np.ones(len(moving.vertices))]
    points = (moving.vertices - moving.vertices.mean(axis=0) + fixed.vertices.mean(axis=0))[::40]
    for _ in range(60):
        nearest = tree.query(points)[1]
        gaps = ((fixed.vertices[nearest] - points) * normals[nearest]).sum(axis=1, keepdims=True)
        affine = np.linalg.lstsq(design[::40], points + 1.8 * gaps * normals[nearest])[0]
        points = design[::40] @ affine
    return tree.query(design @ affine)[1]


def paired_parcels(first, second, labels, numbers):
    """Both scans' thickness in each parcel, as `labels` draws them on the first."""
    pairs = []
    for one, other, own_numbers in zip(first, second, numbers, strict=True):
        names = named(one, labels, own_numbers)
        carried = names[matches(other.white, one.white)] * other.is_cortex
        large = [number for number in own_numbers if (names == number).sum() >= LEAST_VERTICES]
        pairs += [(one.thickness[names == n].mean(), other.thickness[carried == n].mean()) for n in large]
    return np.transpose(pairs)


def repeats(data):
    for names in REPEATS:
        scans = [both_sides(data / "tissue" / name / "t1.nii.gz") for name in names]
        first, second = paired_parcels(
            *scans, nib.load(data / "tissue" / names[0] / "regions.nii.gz"), TRACED_PARCELS
        )
        print(*names, f"differ by {np.abs(second - first).mean():.3f} mm in each of {len(first)} parcels")


def twins(data):
    for name in HEADS:
        head = nib.load(data / f"{name}.nii.gz")
        change = mean_thickness(both_sides(stripped(head))) - mean_thickness(both_sides(head))
        print(f"{name}, stripped: {change:+.3f} mm")


def voxels(data):
    numbers = (range(1001, 1036), range(2001, 2036))
    for case in (data / "cortex" / name for name in ("aomic-1", "aomic-2", "ecog")):
        head = nib.load(case / "t1.nii.gz")
        plain, variants = both_sides(head), {sizes: thickened(head, sizes) for sizes in VOXELS}
        for name, image in (
            variants | {f"{share:.0%} noise": noisier(head, share) for share in (0.05, 0.1)}
        ).items():
            before, after = paired_parcels(plain, both_sides(image), nib.load(case / "aparc.nii.gz"), numbers)
            print(
                f"{case.name} {name!s:<16} bias {np.mean(after - before):+.3f}",
                f" error {np.abs(after - before).mean():.3f}  r {np.corrcoef(before, after)[0, 1]:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (synthetic, repeats, twins, voxels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with thread_limit(1):
        for part in arguments.parts:
            parts[part](arguments.data)
