"""Every label that softvox writes or draws: its number, name, color and tissue.

A number is the label's value in its own image, so each kind of image has its own group of rows.
"""

from itertools import product
from typing import NamedTuple


class Label(NamedTuple):
    number: int
    name: str
    color: str  # as #rrggbb
    tissue: str | None = None  # the key in TISSUES of what it is mostly made of
    abbreviation: str = ""


# dseg
GM = Label(1, "Gray Matter", "#ffc21a", "GM", "GM")
WM = Label(2, "White Matter", "#1f8fff", "WM", "WM")
CSF = Label(3, "Cerebrospinal Fluid", "#b07cff", "CSF", "CSF")
EXCLUDED = Label(7, "Lesion", "#2ee06a", None, "L")
TISSUES = {"GM": GM, "WM": WM, "CSF": CSF}

# Masks
BRAIN_MASK = Label(1, "Brain mask", "#ff4040")
LESION_OUTLINE = Label(1, "Lesions", "#ff5ce1")
TUMOR = Label(1, "Tumor", "#ff4040")
BRAIN_AROUND_TUMOR = BRAIN_MASK._replace(color="#1f8fff")  # red is the tumor's there

# desc-change_dseg
NEW_LESION, ENLARGED_LESION = Label(1, "new", "#ff4040"), Label(2, "enlarged", "#ffc21a")

# desc-regions_dseg, with FreeSurfer's numbers, names and colors
_SIDED = (
    (2, 41, "Cerebral-White-Matter", "#f5f5f5", "WM"),
    (3, 42, "Cerebral-Cortex", "#cd3e4e", "GM"),
    (4, 43, "Lateral-Ventricle", "#781286", "CSF"),
    (5, 44, "Inf-Lat-Vent", "#c43afa", "CSF"),
    (7, 46, "Cerebellum-White-Matter", "#dcf8a4", "WM"),
    (8, 47, "Cerebellum-Cortex", "#e69422", "GM"),
    (10, 49, "Thalamus", "#00760e", "GM"),
    (11, 50, "Caudate", "#7abadc", "GM"),
    (12, 51, "Putamen", "#ec0db0", "GM"),
    (13, 52, "Pallidum", "#0c30ff", "GM"),
    (17, 53, "Hippocampus", "#dcd814", "GM"),
    (18, 54, "Amygdala", "#67ffff", "GM"),
    (26, 58, "Accumbens-area", "#ffa500", "GM"),
    (28, 60, "VentralDC", "#a52a2a", "GM"),
)
LEFT_REGIONS = tuple(Label(left, f"Left-{name}", *rest) for left, _, name, *rest in _SIDED)
RIGHT_REGIONS = tuple(Label(right, f"Right-{name}", *rest) for _, right, name, *rest in _SIDED)
OUTER_FLUID = Label(24, "CSF", "#3c3c3c", "CSF")
WHITE_MATTER_LESION = Label(77, "WM-hypointensities", "#c846ff", "WM")
MASS_OR_CAVITY = Label(99, "Mass-or-cavity", "#2ee06a")  # FreeSurfer has no such label
MIDLINE_REGIONS = (
    OUTER_FLUID,
    Label(14, "3rd-Ventricle", "#ccb68e", "CSF"),
    Label(15, "4th-Ventricle", "#2acca4", "CSF"),
    Label(16, "Brain-Stem", "#779fb0", "WM"),
    WHITE_MATTER_LESION,
    MASS_OR_CAVITY,
)
REGIONS = tuple(sorted(MIDLINE_REGIONS + LEFT_REGIONS + RIGHT_REGIONS))
TISSUE_REGIONS = tuple(region.number for region in REGIONS if region.tissue in ("GM", "WM"))


def numbers_of(*names: str) -> tuple[int, ...]:
    """The numbers of the regions with these names, on both sides."""
    return tuple(region.number for name in names for region in REGIONS if structure_of(region) == name)


def structure_of(label: Label) -> str:
    """Its name without the side."""
    return label.name.removeprefix("Left-").removeprefix("Right-")


VENTRICLES = numbers_of("Lateral-Ventricle", "Inf-Lat-Vent", "3rd-Ventricle", "4th-Ventricle")
CORTEX, WHITE_MATTER = numbers_of("Cerebral-Cortex"), numbers_of("Cerebral-White-Matter")
CEREBELLAR_CORTEX, CEREBELLAR_WHITE = numbers_of("Cerebellum-Cortex"), numbers_of("Cerebellum-White-Matter")
BRAIN_STEM, DIENCEPHALON = numbers_of("Brain-Stem"), numbers_of("VentralDC")
HINDBRAIN = BRAIN_STEM + CEREBELLAR_CORTEX + CEREBELLAR_WHITE + numbers_of("4th-Ventricle")
LIMBIC = numbers_of("Hippocampus", "Amygdala")
DEEP_GRAY = numbers_of("Thalamus", "Caudate", "Putamen", "Pallidum", "Accumbens-area")
NUCLEI = DEEP_GRAY + LIMBIC
ALL_WHITE = (*WHITE_MATTER, *CEREBELLAR_WHITE, *BRAIN_STEM, *DIENCEPHALON, WHITE_MATTER_LESION.number)

# desc-lobes_dseg
_LOBE_COLORS = {
    "Frontal": "#e69f00",
    "Parietal": "#56b4e9",
    "Temporal": "#009e73",
    "Occipital": "#d55e00",
    "Cingulate": "#f0e442",
    "Insula": "#cc79a7",
}
LOBE_COUNT = len(_LOBE_COLORS)  # on each side
LOBES = tuple(
    Label(number, f"{side}-{name}", _LOBE_COLORS[name], "GM")
    for number, (side, name) in enumerate(product(("Left", "Right"), _LOBE_COLORS), 1)
)
