"""One side of a segmented scan, as the fields that its surfaces follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY, OUTER_FLUID, WHITE_MATTER_LESION, numbers_of
from softvox.space.blur import blur
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import Scan, bounding_box

_WHITE, _CORTEX = numbers_of("Cerebral-White-Matter"), numbers_of("Cerebral-Cortex")
_DEEP = numbers_of(
    "Lateral-Ventricle",
    "Inf-Lat-Vent",
    "Thalamus",
    "Caudate",
    "Putamen",
    "Pallidum",
    "Accumbens-area",
    "VentralDC",
)
_LIMBIC = numbers_of("Hippocampus", "Amygdala")
_MARGIN = 4  # mm around the side


class Guide(NamedTuple):
    white: NDArray
    tissue: NDArray
    cortex: NDArray
    filled: NDArray
    affine: NDArray
    inner: Scan
    outer: Scan
    gray: float


def _among(regions: NDArray, numbers: tuple[int, ...]) -> NDArray:
    table = np.zeros(256, bool)
    table[list(numbers)] = True
    return table[regions]


def guide_of(scan: Scan, gm: NDArray, wm: NDArray, regions: NDArray, levels: NDArray, side: int) -> Guide:
    own, other = ((_WHITE[n], _CORTEX[n], *_DEEP[n::2], *_LIMBIC[n::2]) for n in (side, 1 - side))
    margins = np.ceil(_MARGIN / scan.spacing).astype(int)
    box = bounding_box(_among(regions, own))
    starts = np.array([part.start for part in box]) - margins
    wide = tuple(slice(max(part.start - m, 0), part.stop + m) for part, m in zip(box, margins, strict=True))
    pads = [
        (max(-a, 0), max(part.stop - n, 0)) for a, part, n in zip(starts, wide, regions.shape, strict=True)
    ]
    data, gm, wm, regions = (np.pad(array[wide], pads) for array in (scan.data, gm, wm, regions))
    affine = scan.affine.copy()
    affine[:3, 3] = scan.to_world(starts)

    is_own, is_other = _among(regions, own), _among(regions, other)
    is_nearer = blur(is_own.view(np.int8) - is_other.view(np.int8), 3 / scan.spacing) > 0
    is_lesion = _among(regions, (WHITE_MATTER_LESION.number, MASS_OR_CAVITY.number)) & is_nearer
    is_mine = is_own | is_lesion | ((regions == OUTER_FLUID.number) & is_nearer)
    filled = _among(regions, (*_DEEP[side::2], *_LIMBIC[side::2])) | is_lesion
    filled |= dilate(filled, 1.8) & (regions == _WHITE[side])
    white = np.maximum(wm * is_mine, filled)
    tissue = np.maximum((gm + wm) * is_mine, filled)

    csf_level, gm_level, wm_level = levels.tolist()
    if csf_level < gm_level < wm_level:
        gray = (gm_level - csf_level) / (wm_level - csf_level)
        shade = np.clip((data - np.float32(csf_level)) / np.float32(wm_level - csf_level), 0, 1.1)
    else:
        gray = 0.55
        shade = np.float32(gray) * gm + wm
    inner = np.maximum(np.where(is_mine, shade, np.minimum(shade, np.float32(gray))), filled)
    outer = np.minimum(inner, white + tissue)

    grid = affine @ np.diag([*1 / scan.spacing, 1])
    shape = tuple(np.round((np.array(data.shape) - 1) * scan.spacing).astype(int) + 1)
    is_same = np.allclose(scan.spacing, 1, atol=1e-3)
    fields = [
        np.asarray(field, np.float32) if is_same else resample(Scan(field, affine), shape, grid)
        for field in (white, tissue, regions == _CORTEX[side], filled)
    ]
    to_grid = np.diag([*scan.spacing, 1])
    return Guide(
        fields[0], fields[1], fields[2], fields[3], grid, Scan(inner, to_grid), Scan(outer, to_grid), gray
    )
