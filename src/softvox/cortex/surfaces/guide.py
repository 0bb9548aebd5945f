"""One side of a segmented scan, as the images that its surfaces follow.

All of them start at one corner, and run along the scan's axes. The meshes are made in millimeters from there.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import (
    CORTEX,
    DIENCEPHALON,
    LEFT_REGIONS,
    LIMBIC,
    MASS_OR_CAVITY,
    NUCLEI,
    OUTER_FLUID,
    RIGHT_REGIONS,
    VENTRICLES,
    WHITE_MATTER,
    WHITE_MATTER_LESION,
    numbers_of,
)
from softvox.cortex.fsaverage import SIDES
from softvox.errors import InputError
from softvox.space.blur import blur
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import Scan, bounding_box

_MARGIN = 4  # mm around the side
_FINEST = 0.8  # mm; finer voxels would cost memory, and the meshes could not follow them
_LEAST_WHITE_ML = 1
_BLUR_BY_NOISE = 2.4  # mm, for noise as large as the contrast of gray and white matter
_MOST_BLUR = 0.7  # mm


class Guide(NamedTuple):
    # Shares of each 1 mm voxel:
    white: NDArray  # white matter, with all that it encloses
    tissue: NDArray  # that and the cortex
    filled: NDArray  # what is inside the white surface whatever its intensity
    cortex: NDArray  # what is labelled as cortex
    limbic: NDArray  # hippocampus and amygdala
    affine: NDArray  # of that grid
    # The scan's intensity on its own voxels, with an affine that only scales:
    inner: Scan  # 0 in gray matter and 1 in white
    outer: Scan  # 0 in fluid and 1 in gray matter


def on_1_mm_grid(image: Scan, shape: tuple[int, ...]) -> NDArray:
    is_there = np.allclose(image.spacing, 1, rtol=0, atol=1e-4)
    return np.asarray(image.data, np.float32) if is_there else resample(image, shape, np.eye(4))


def _among(regions: NDArray, *numbers: int) -> NDArray:
    found = regions == numbers[0]
    for number in numbers[1:]:
        found |= regions == number
    return found


def _enclosed(side: int) -> list[int]:
    """The nuclei and ventricles of one side. The third and the fourth have none."""
    own = {region.number for region in (LEFT_REGIONS, RIGHT_REGIONS)[side]}
    return [number for number in NUCLEI + DIENCEPHALON + VENTRICLES if number in own]


def _grid_around(scan: Scan, regions: NDArray, side: int) -> tuple[list[NDArray], NDArray]:
    """The places of a grid's planes along each of the scan's axes, and its affine."""
    if np.count_nonzero(regions == WHITE_MATTER[side]) * scan.voxel_ml < _LEAST_WHITE_ML:
        raise InputError(
            f"expected white matter in the {SIDES[side]} hemisphere, but found none",
            "give a scan of the whole brain, or leave out the cortex",
        )
    box = bounding_box(_among(regions, WHITE_MATTER[side], CORTEX[side], *_enclosed(side)))
    steps, margins = np.maximum(_FINEST / scan.spacing, 1), np.ceil(_MARGIN / scan.spacing)
    planes = [
        np.arange(part.start - margins[n], part.stop + margins[n], steps[n]) for n, part in enumerate(box)
    ]
    to_scan = np.diag([*steps, 1])
    to_scan[:3, 3] = [places[0] for places in planes]
    return planes, scan.affine @ to_scan


def _cut_out(array: NDArray, planes: list[NDArray]) -> NDArray:
    """Linear between voxels. The outermost ones go on beyond the grid."""
    for axis in (0, 2, 1):
        lower = np.floor(planes[axis]).astype(int)
        shares = (planes[axis] - lower).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        below = array.take(lower, axis, mode="clip")
        array = below + shares * (array.take(lower + 1, axis, mode="clip") - below) if shares.any() else below
    return array


def _sort_voxels(regions: NDArray, spacing: NDArray, side: int) -> tuple[NDArray, NDArray]:
    """Those that may hold this side's tissue, and those that its white surface must enclose."""
    own, other = (_among(regions, WHITE_MATTER[n], CORTEX[n], *_enclosed(n)) for n in (side, 1 - side))
    is_nearer = blur(own.view(np.int8) - other.view(np.int8), 3 / spacing) > 0
    lesions = _among(regions, WHITE_MATTER_LESION.number, MASS_OR_CAVITY.number) & is_nearer
    filled = _among(regions, *_enclosed(side)) | lesions
    is_white, is_cortex = regions == WHITE_MATTER[side], regions == CORTEX[side]
    filled |= is_white & (dilate(filled, 1.8) | ~dilate(is_cortex, 2))
    # The claustrum looks like cortex, and lies within about 3 mm of the putamen.
    filled |= (is_white | is_cortex) & (blur(regions == numbers_of("Putamen")[side], 2 / spacing) > 0.05)
    return own | lesions | (regions == OUTER_FLUID.number) & is_nearer, filled


def _with_pure_fluid(class_means: NDArray, scan: Scan, regions: NDArray, noise: float) -> NDArray:
    """In small ventricles, a T1's fluid may be fitted to mixed voxels, which would thin the whole cortex."""
    values = scan.data[_among(regions, *numbers_of("Lateral-Ventricle"))]
    values = values[values > 0]  # a skull-stripping may have blanked some
    if not len(values) or not class_means[0] < class_means[1] < class_means[2]:
        return class_means
    darkest = np.quantile(values, 0.1) + 1.28 * noise  # the mean of pure voxels with that first decile
    return np.array([min(class_means[0], darkest), *class_means[1:]])


def _shade(scan: Scan, gm: NDArray, wm: NDArray, class_means: NDArray, noise: float) -> tuple[NDArray, float]:
    """The scan as 0 in fluid and 1 in white matter, and gray matter's value there."""
    fluid, gray, white = class_means.tolist()
    if not fluid < gray < white:  # any other contrast is redrawn as a T1
        return 0.5 * gm + wm, 0.5
    sigma = min(_BLUR_BY_NOISE * noise / (white - gray), _MOST_BLUR)
    shade = (blur(scan.data, sigma / scan.spacing) - fluid) / (white - fluid)
    return np.clip(shade, 0, 1.1), (gray - fluid) / (white - fluid)


def guide_of(
    scan: Scan,
    fractions: Mapping[str, NDArray],
    regions: NDArray,
    class_means: NDArray,
    noise: float,
    side: int,
) -> Guide:
    planes, affine = _grid_around(scan, regions, side)
    class_means = _with_pure_fluid(class_means, scan, regions, noise)
    regions = _cut_out(np.pad(regions, 1), [np.rint(places) + 1 for places in planes])
    data, gm, wm = (
        _cut_out(np.asarray(array, np.float32), planes)
        for array in (scan.data, fractions["GM"], fractions["WM"])
    )
    scan = Scan(data, affine)
    is_own, filled = _sort_voxels(regions, scan.spacing, side)
    white, tissue = np.maximum(wm * is_own, filled), np.maximum((gm + wm) * is_own, filled)
    shade, gray = _shade(scan, gm, wm, class_means, noise)
    # Dura, vessels and the cerebellum are as bright as cortex or more, but hold none of this side's tissue.
    shade = np.maximum(np.minimum(shade, gray + tissue), filled)
    outer = np.minimum(shade, white + tissue) / gray

    to_millimeters = np.diag([*scan.spacing, 1])
    shape = tuple(np.rint((np.array(regions.shape) - 1) * scan.spacing).astype(int) + 1)

    def at_1_mm(share: NDArray) -> NDArray:
        return on_1_mm_grid(Scan(share, to_millimeters), shape)

    return Guide(
        white=at_1_mm(white),
        tissue=at_1_mm(tissue),
        filled=at_1_mm(filled),
        cortex=at_1_mm(regions == CORTEX[side]),
        limbic=at_1_mm(_among(regions, *LIMBIC)),
        affine=affine @ np.linalg.inv(to_millimeters),
        inner=Scan((shade - gray) / (1 - gray), to_millimeters),
        outer=Scan(outer, to_millimeters),
    )
