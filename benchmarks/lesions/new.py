"""New and enlarged lesions: against raters, in a FLAIR's own copy, and where they were planted.

    python benchmarks/lesions/new.py DATA

DATA holds clinical/p*-visit{1,2}/flair, with the second's `brightened`; and the FLAIRs of COPIED.
"""

import argparse
from pathlib import Path

import nibabel as nib
import numpy as np
from detection import detections
from scipy import ndimage
from scipy.spatial.transform import Rotation

import softvox
from softvox.space.resample import resample
from softvox.space.scan import Scan

COPIED = (
    "lesions/ms-07",
    "lesions/ms-19",
    "lesions/thick-252",
    "lesions/thick-755",
    "clinical/p01-visit2",
    "elderly/03",
    "elderly/11",
)
WIDTHS_MM, EACH, CONTRAST = (3, 4, 6, 9), 8, 0.4


def moved_and_noisier(image, random):
    data, center = (
        image.get_fdata(dtype=np.float32),
        nib.affines.apply_affine(image.affine, np.divide(image.shape, 2)),
    )
    turn = Rotation.from_euler("xyz", random.uniform(-5, 5, 3), degrees=True).as_matrix()
    motion = nib.affines.from_matvec(turn, center - turn @ center + random.uniform(-3, 3, 3))
    moved = resample(Scan(data, motion @ image.affine), data.shape, image.affine)
    noise = random.normal(0, 0.05 * np.median(data[data > data.mean()]), data.shape)
    return nib.Nifti1Image((np.abs(moved + noise) * (moved > 0)).astype(np.float32), image.affine)


def planted(image, random):
    """With balls in its sound white matter, each voxel brightened by its share of one; and their centers."""
    result, spacing = softvox.segment_tissue(image), nib.affines.voxel_sizes(image.affine)
    free = np.isin(result.regions, (2, 41)) & (result.fractions["WM"] > 0.9)
    free &= ndimage.distance_transform_edt(~result.lesions, spacing) > 10
    places, share, centers = np.indices(free.shape).T * spacing, np.zeros(free.shape), []
    for width in np.repeat(WIDTHS_MM, EACH):
        center = (random.choice(np.argwhere(free)) + random.uniform(-0.5, 0.5, 3)) * spacing
        near = np.linalg.norm(places - center, axis=-1).T < 15
        within = random.uniform(-0.5, 0.5, (64, 1, 3)) * spacing
        share[near] += (
            np.linalg.norm(np.argwhere(near) * spacing + within - center, axis=-1) < width / 2
        ).mean(0)
        free &= ~near
        centers.append(nib.affines.apply_affine(image.affine, center / spacing))
    return nib.Nifti1Image(
        (image.get_fdata() * (1 + CONTRAST * share)).astype(np.float32), image.affine
    ), centers


def main(data):
    random, totals, caught = np.random.default_rng(0), np.zeros(4, int), []
    for later in sorted(data.glob("clinical/*-visit2")):
        earlier = later.with_name(later.name.replace("visit2", "visit1")) / "flair.nii.gz"
        result, truth = (
            softvox.measure_change(earlier, later / "flair.nii.gz"),
            nib.load(later / "brightened.nii.gz"),
        )
        found = detections(
            truth.get_fdata() > 0, result.new_lesion_labels > 0, nib.affines.voxel_sizes(truth.affine)
        )
        print(f"{later.name}: {result.lesion_verdict};", "{} of {} found, {} of {} right".format(*found))
        totals += found
        image, centers = planted(nib.load(later / "flair.nii.gz"), random)
        places = [each.place for each in softvox.measure_change(earlier, image).new_lesions]
        caught.append([np.linalg.norm(np.subtract(places, center), axis=1).min() < 4 for center in centers])
    print("all: {} of {} found, {} of {} right".format(*totals))
    for width, found in zip(
        WIDTHS_MM, np.reshape(caught, (len(caught), -1, EACH)).swapaxes(0, 1), strict=True
    ):
        print(f"planted, {width} mm wide: {found.sum()} of {found.size} found")
    for case in COPIED:
        image = nib.load(data / case / "flair.nii.gz")
        pair = image, moved_and_noisier(image, random)
        results = [softvox.measure_change(*each, keep_failed=True) for each in (pair, pair[::-1])]
        print(
            f"{case} and its copy, both ways:",
            *(len(each.new_lesions) for each in results),
            results[0].lesion_verdict,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
