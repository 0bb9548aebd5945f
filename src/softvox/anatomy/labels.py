"""Every label that softvox writes or draws: its number, name, color and tissue.

A number is the label's value in its own image, so each kind of image has its own group of rows.
"""

from typing import NamedTuple


class Label(NamedTuple):
    number: int
    name: str
    color: str  # as #rrggbb
    tissue: str | None = None  # the key in TISSUES of what it is made of
    abbreviation: str = ""


# dseg
GM = Label(1, "Gray Matter", "#ffc21a", "GM", "GM")
WM = Label(2, "White Matter", "#1f8fff", "WM", "WM")
CSF = Label(3, "Cerebrospinal Fluid", "#b07cff", "CSF", "CSF")
EXCLUDED = Label(7, "Lesion", "#2ee06a", None, "L")
TISSUES = {"GM": GM, "WM": WM, "CSF": CSF}

# Masks
BRAIN_MASK = Label(1, "Brain mask", "#ff4040")
TUMOR = Label(1, "Tumor", "#ff4040")
BRAIN_AROUND_TUMOR = BRAIN_MASK._replace(color="#1f8fff")  # red is the tumor's there
