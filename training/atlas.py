"""Carrying the CerebrA atlas onto a label map, which gives the map its lobes and its place in MNI space."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from nibabel.affines import apply_affine
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from softvox.io.scans import read_scan
from training.layout import LEFT, RIGHT

LOBE_GYRI = (
    "Frontal Orbitofrontal Pars_ Precentral Paracentral",
    "Parietal Postcentral Precuneus Supramarginal",
    "_temporal _Temporal Fusiform Entorhinal Parahippocampal",
    "Occipital _Cuneus Lingual Pericalcarine",
    "Cingulate",
    "Insula",
)
_PARIETAL, _TEMPORAL, _OCCIPITAL = 2, 3, 4
# MNI z and y of the sulcus's top, and of the notch, which is 45 mm before the pole.
_OCCIPITAL_BORDER = (45, -20), (-83, -60)
# What the atlas and the maps have in common: words in the atlas's names, and FreeSurfer's numbers.
LANDMARKS = (
    ("Lateral_Ventricle", (4, 5, 136, 137), (43, 44, 163, 164)),
    ("Thalamus", (10,), (49,)),
    ("Caudate Accumbens", (11, 26), (50, 58)),
    ("Putamen Pallidum", (12, 13), (51, 52)),
    ("Hippocampus Amygdala", (17, 18), (53, 54)),
    ("Cerebellum Vermal", (7, 8), (46, 47)),
    (" ".join(LOBE_GYRI), (3,), (42,)),
)
WHITE = (2, 41, 25, 57, 28, 60)
# Blur of the images in mm, the grid's step in mm, the warp's knot spacing in mm, and steps.
STAGES = ((6, 6, None, 80), (4, 4, 32, 40), (2.5, 3, 16, 40), (1.3, 2, 10, 40))
STIFFNESS = 0.05


@dataclass(frozen=True)
class Atlas:
    affine: NDArray
    landmarks: NDArray  # 1 + an index into LANDMARKS, twice over for the sides; then white matter
    lobes: NDArray  # the nearest cortex's lobe, 1 to 6, everywhere

    @classmethod
    def read(cls, folder: Path) -> "Atlas":
        image = read_scan(folder / "cerebra.nii.gz").scan
        numbers = image.data.astype(np.uint8)
        with (folder / "cerebra.tsv").open() as table:
            names = {int(row["index"]): row["name"] for row in csv.DictReader(table, delimiter="\t")}

        def named(words: str, side: str = "") -> NDArray:
            chosen = [n for n, name in names.items() if name.startswith(side) and _has(name, words)]
            return np.isin(numbers, chosen)

        landmarks, lobes = np.zeros((2, *numbers.shape), np.uint8)
        landmarks[_enclosed_white(numbers > 0) | named("Diencephalon")] = 2 * len(LANDMARKS) + 1
        for index, (words, *_) in enumerate(LANDMARKS):
            landmarks[named(words, "Left")], landmarks[named(words, "Right")] = 2 * index + 1, 2 * index + 2
        for lobe, gyri in enumerate(LOBE_GYRI, 1):
            lobes[named(gyri)] = lobe
        return cls(image.affine, landmarks, _spread(lobes))


def _has(name: str, words: str) -> bool:
    return any(word in name for word in words.split())


def _spread(labels: NDArray) -> NDArray:
    """Give every unlabelled voxel the nearest label."""
    nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    return labels[tuple(nearest)]


def _enclosed_white(labelled: NDArray) -> NDArray:
    """The atlas leaves white matter and sulci blank. White matter is the thick blank inside."""
    hull = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~labelled) < 8)
    blank = (ndimage.distance_transform_edt(hull) > 10) & ~labelled
    pieces, _ = ndimage.label(ndimage.distance_transform_edt(blank) > 3)
    sizes = np.bincount(pieces[pieces > 0])
    return ndimage.binary_dilation((sizes > sizes.max() / 3)[pieces], iterations=16, mask=blank)


def _landmarks_of(numbers: NDArray) -> NDArray:
    table = np.zeros(numbers.max() + 256, np.uint8)
    table[list(WHITE)] = 2 * len(LANDMARKS) + 1
    for index, (_, left, right) in enumerate(LANDMARKS):
        table[list(left)], table[list(right)] = 2 * index + 1, 2 * index + 2
    return table[numbers]


def _channels(landmarks: NDArray, blur: float, step: int) -> Tensor:
    """Cortex, white matter, ventricles, nuclei and cerebellum, as smooth images on a coarser grid."""
    groups = ((13, 14), (15,), (1, 2), tuple(range(3, 11)), (11, 12))
    images = torch.from_numpy(np.stack([np.isin(landmarks, group) for group in groups])).float()
    coarse = functional.avg_pool3d(images, step).numpy()
    return torch.from_numpy(ndimage.gaussian_filter(coarse, (0, *[blur / step] * 3)))[None]


def _fit_affine(source: NDArray, target: NDArray) -> NDArray:
    rows = np.linalg.lstsq(np.c_[source, np.ones(len(source))], target)[0].T
    return np.vstack([rows, [0, 0, 0, 1]])


def _register(fixed: NDArray, moving: NDArray) -> Tensor:
    """For each voxel of one landmark image, its place among the other's voxels."""
    parts = range(1, 2 * len(LANDMARKS) + 1)
    centers = [np.array(ndimage.center_of_mass(each > 0, each, parts)) for each in (fixed, moving)]
    start = torch.from_numpy(_fit_affine(*centers)).float()
    change = torch.zeros(3, 4, requires_grad=True)
    middle = torch.tensor(centers[0].mean(0)).float()
    warps: list[Tensor] = []

    def places(step: int) -> tuple[Tensor, Tensor]:
        axes = [torch.arange(side // step) * step + (step - 1) / 2 for side in fixed.shape]
        voxels = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1)
        where = voxels @ start[:3, :3].T + start[:3, 3] + (voxels - middle) / 50 @ change[:, :3].T
        warp = torch.zeros(3, *voxels.shape[:3])
        for knots in warps:
            warp = warp + functional.interpolate(knots, voxels.shape[:3], mode="trilinear")[0]
        return where + change[:, 3] + warp.permute(1, 2, 3, 0), warp

    for blur, step, spacing, steps in STAGES:
        target, source = _channels(fixed, blur / 2, step), _channels(moving, blur / 2, step)
        if spacing:
            change.requires_grad_(False)
            warps = [knots.detach() for knots in warps]
            warps.append(torch.zeros(1, 3, *(side // spacing for side in fixed.shape), requires_grad=True))
        optimizer = torch.optim.Adam([warps[-1] if spacing else change], 0.35)
        extent = torch.tensor(source.shape[2:]) * step
        for _ in range(steps):
            where, warp = places(step)
            grid = ((where + 0.5) / extent * 2 - 1).flip(-1)[None]
            mismatch = (functional.grid_sample(source, grid, align_corners=False) - target).square().sum()
            strain = sum(warp.diff(dim=axis).square().sum() for axis in (1, 2, 3)) / step**2
            optimizer.zero_grad()
            (mismatch + STIFFNESS * strain).backward()
            optimizer.step()
    with torch.no_grad():
        return places(1)[0]


def bound_occipital(lobes: NDArray, to_mni: NDArray) -> NDArray:
    """The atlas's gyri run on into the occipital lobe, whose outer border follows no sulcus.

    By convention it is the line from the top of the parieto-occipital sulcus to the preoccipital notch.
    """
    voxels = np.argwhere(np.isin(lobes, (_PARIETAL, _TEMPORAL)))
    _, y, z = apply_affine(to_mni, voxels).T
    bounded = lobes.copy()
    bounded[tuple(voxels[y < np.polyval(np.polyfit(*_OCCIPITAL_BORDER, 1), z)].T)] = _OCCIPITAL
    return bounded


def carry(atlas: Atlas, numbers: NDArray) -> tuple[NDArray, NDArray]:
    """A 1 mm map's lobes, spread over its grid, and the affine from its voxels to MNI space."""
    landmarks = _landmarks_of(numbers)
    (box,) = ndimage.find_objects(ndimage.maximum_filter(landmarks > 0, 13).view(np.uint8))
    where = _register(landmarks[box], atlas.landmarks).numpy()
    carried = ndimage.map_coordinates(atlas.lobes, np.moveaxis(where, -1, 0), order=0, mode="nearest")

    # Lobes meet at the bottom of sulci, so cortex takes the lobe of the white matter beneath it.
    cortex, white = np.isin(numbers[box], (3, 42)), np.isin(numbers[box], WHITE)
    votes = np.stack([ndimage.gaussian_filter(np.float32(cortex & (carried == n)), 2) for n in range(1, 7)])
    beneath = _spread((votes.argmax(0).astype(np.uint8) + 1) * (white & ndimage.binary_dilation(cortex)))
    lobes = np.zeros(numbers.shape, np.uint8)
    lobes[box] = beneath

    brain = np.isin(numbers[box], LEFT + RIGHT)
    voxels = np.argwhere(brain)[::50] + [part.start for part in box]
    to_mni = _fit_affine(voxels, apply_affine(atlas.affine, where[brain][::50]))
    return bound_occipital(lobes, to_mni), to_mni
