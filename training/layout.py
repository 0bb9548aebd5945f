"""What the networks are trained to see and say. It is stored with the weights, where softvox reads it."""

from softvox.anatomy import labels
from softvox.anatomy.layout import OUTSIDE, Layout

_MIDLINE = (OUTSIDE, *(region.number for region in labels.MIDLINE_REGIONS))
LAYOUT = Layout(
    left=_MIDLINE + tuple(region.number for region in labels.LEFT_REGIONS),
    right=_MIDLINE + tuple(region.number for region in labels.RIGHT_REGIONS),
    centers_per_kind=2,
    lobes=tuple(lobe.number for lobe in labels.LOBES[: labels.LOBE_COUNT]),
    contrasts=("t1", "t2", "pd", "flair", "infant t1", "infant t2", "dwi", "adc", "epi"),
    is_folded=True,
    grid_shape=(160, 192, 160),
    grid_voxel=1.1,  # the template is a tenth larger than most heads, so a voxel is near 1 mm
    grid_center=(0.0, -17.0, 7.0),
    finder_voxel=3.0,
    place_unit=80.0,
    typical_level=0.6,
    brightest=2.5,
)
KINDS = LAYOUT.left
LEFT, RIGHT = LAYOUT.left[len(_MIDLINE) :], LAYOUT.right[len(_MIDLINE) :]


def kinds_of(*names: str) -> tuple[int, ...]:
    """The indices into KINDS of the structures with these names."""
    return tuple(KINDS.index(labels.numbers_of(name)[0]) for name in names)


FLUID, LESION, MASS, WHITE, CORTEX, VENTRICLE = kinds_of(
    labels.OUTER_FLUID.name,
    labels.WHITE_MATTER_LESION.name,
    labels.MASS_OR_CAVITY.name,
    "Cerebral-White-Matter",
    "Cerebral-Cortex",
    "Lateral-Ventricle",
)
