"""From a segmented brain to its cortex."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import NDArray

from softvox.cortex.fsaverage import SIDES, Annotation, average
from softvox.cortex.hemisphere import Hemisphere, find_hemisphere
from softvox.cortex.parcels.annotate import annotate
from softvox.cortex.parcels.image import parcel_image
from softvox.cortex.quality import surface_metrics, why_no_thickness
from softvox.cortex.table import Row, rows_of
from softvox.errors import InputError, Option
from softvox.segment.stages import Segmentation
from softvox.space.scan import LabelImage, Scan
from softvox.threads import thread_map


class Parcellation(NamedTuple):
    """An atlas on one brain. The pairs are the left side's and the right's."""

    annotations: Sequence[Annotation]
    labels: Sequence[NDArray]  # each vertex's index into its annotation's names
    rows: dict[str, Row]


@dataclass(frozen=True, eq=False)
class Cortex:
    """Its dictionaries have the parcels, such as "ctx-lh-entorhinal", and then "ctx-lh" and "ctx-rh"."""

    left: Hemisphere
    right: Hemisphere
    desikan_killiany: Parcellation
    atlas: Parcellation | None  # the user's
    image: NDArray  # the regions with the cortex in parcels, in the brain's window
    metrics: dict[str, float]
    no_thickness: str  # why the scan can show none at all, if so

    def _column(self, field: str) -> dict:
        return {name: getattr(row, field) for name, row in self.desikan_killiany.rows.items()}

    @property
    def thickness(self) -> dict[str, float]:
        """In mm, or NaN with a reason in `notes`."""
        return self._column("thickness_mm")

    @property
    def area(self) -> dict[str, float]:
        """Of the white surface, in mm²."""
        return self._column("area_mm2")

    @property
    def volume(self) -> dict[str, float]:
        """Between the surfaces, in mL."""
        return self._column("volume_ml")

    @property
    def coverage(self) -> dict[str, float]:
        """The share that is in view, and clear of any mass."""
        return self._column("coverage")

    @property
    def notes(self) -> dict[str, str]:
        return {name: note for name, note in self._column("note").items() if note}


def find_cortex(segmentation: Segmentation, atlas: Sequence[Annotation] | None = None) -> Cortex:
    brain, tissues, no_thickness = segmentation.brain, segmentation.tissues, why_no_thickness(segmentation)
    if not brain.window.is_oriented:
        raise InputError(
            (
                "expected left and right to be known for ",
                Option("cortex"),
                ", but the file states no orientation",
            ),
            "convert the scan from DICOM to NIfTI again",
            parameter="cortex",
        )
    scan = Scan(tissues.corrected, brain.scan.affine)
    fractions = {name: tissues.fraction(name) for name in ("GM", "WM")}
    sides = thread_map(
        lambda side: find_hemisphere(segmentation, scan, fractions, side, not no_thickness), SIDES
    )

    def parcellation(annotations: Sequence[Annotation], labels: Sequence[NDArray]) -> Parcellation:
        left, right = thread_map(
            lambda each: rows_of(*each, no_thickness), zip(sides, annotations, labels, strict=True)
        )
        wholes = dict([left.popitem(), right.popitem()])
        return Parcellation(annotations, labels, left | right | wholes)

    own = parcellation([average(side).desikan_killiany for side in SIDES], [side.parcels for side in sides])
    users = None
    if atlas:
        labels = thread_map(lambda n: annotate(atlas[n], sides[n].surfaces, sides[n].sphere), range(2))
        users = parcellation(atlas, labels)
    regions = LabelImage(segmentation.regions.labels, brain.scan.affine)
    image = parcel_image(regions, {each.side: (each.surfaces, each.parcels) for each in sides})
    return Cortex(
        sides[0], sides[1], own, users, image.data, surface_metrics(sides, segmentation), no_thickness
    )
