"""From two segmented scans to their change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.change.halfway import Halfway, find_halfway
from softvox.change.lesions import LesionChange, compare_lesions
from softvox.change.overlay import Overlay, overlay_visits
from softvox.change.shift import Change, Shift
from softvox.change.visit import Visit
from softvox.errors import InputError
from softvox.segment.stages import Segmentation
from softvox.space.blur import blur_within
from softvox.space.scan import Scan

_LEAST_LIKENESS = 0.55
_LIKENESS_MM, _FOLDS_MM = 2.3, 6.0


@dataclass(frozen=True, eq=False)
class Comparison:
    overlay: Overlay
    shift: Shift
    likeness: float
    changes: dict[str, Change]
    lesions: LesionChange | None

    def pictures(self) -> list[NDArray]:
        """The two scans on the halfway grid, with one bias, and each brain at its own size."""
        overlay = self.overlay
        images = overlay.halfway.at_true_sizes().read(
            [Scan(visit.image, visit.affine) for visit in overlay.visits]
        )
        half = np.clip(overlay.difference.gain / 2, -0.5, 0.5)
        return [
            image / (overlay.shade * (1 + sign * half)) for image, sign in zip(images, (-1, 1), strict=True)
        ]


def _likeness(visits: Sequence[Visit], halfway: Halfway) -> float:
    """The correlation of the white matter's folds, which are as personal as a fingerprint."""
    step = max(round(_LIKENESS_MM / halfway.voxel), 1)
    shape = tuple(side // step for side in halfway.shape)
    coarse = replace(halfway, shape=shape, affine=halfway.affine @ np.diag([step, step, step, 1]))
    both = (
        np.minimum(*coarse.read([Scan(visit.usable & visit.brain.mask, visit.affine) for visit in visits]))
        > 0.5
    )
    whites = coarse.read([Scan(visit.tissues.parts["WM"], visit.affine) for visit in visits])
    sigma = _FOLDS_MM / coarse.voxel
    first, second = ((white - blur_within(white, both, sigma))[both].astype(float) for white in whites)
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-9))


def compare(segmentations: Sequence[Segmentation], scans: Sequence[Scan]) -> Comparison:
    """Each segmentation is of one of the whole `scans`: the earlier, and the later."""
    is_drawn = len({each.fit.model.contrast for each in segmentations}) > 1
    visits = [Visit(each, scan, is_drawn) for each, scan in zip(segmentations, scans, strict=True)]
    halfway = find_halfway(visits)
    if (likeness := _likeness(visits, halfway)) < _LEAST_LIKENESS:
        raise InputError(
            f"expected two scans of one person, but these seem to be of different people: their folds "
            f"correlate by {likeness:.2f}, where one brain's reach {_LEAST_LIKENESS}",
            "check both files, and that neither is mirrored",
        )
    overlay = overlay_visits(visits, halfway)
    shift = Shift(overlay)
    changes, lesions = shift.changes(), None
    if all(each.lesions.count is not None for each in segmentations):
        lesions = compare_lesions(overlay)
        changes["WMH"] = lesions.total
    return Comparison(overlay, shift, likeness, changes, lesions)
