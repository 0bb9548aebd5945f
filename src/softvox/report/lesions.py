"""The lesions that a FLAIR shows, outlined on it where there are most."""

from typing import Any

import numpy as np

from softvox.anatomy.labels import LESION_OUTLINE
from softvox.report.sections import Backdrop, Cut, edges, figure, section
from softvox.segment.stages import Segmentation

_BANDS_MM = ((-60, -14), (-4, 12), (20, 28), (36, 80))  # of height in the template; each gets one picture
_PIXEL = 0.6


def lesions_context(segmentation: Segmentation) -> dict[str, Any] | None:
    """What lesions.html needs."""
    lesions, brain, flair = segmentation.lesions, segmentation.brain, segmentation.flair
    if lesions.count is None:
        return None
    scan, model = (flair.placed, flair.fit.model) if flair else (brain.scan, segmentation.fit.model)
    backdrop = Backdrop(scan, model.gain, model.white_point)
    heights = brain.anatomy.pose.to_template.apply(brain.scan.world_points(lesions.mask))[:, 2]
    figures = []
    for low, high in _BANDS_MM:
        counts, levels = np.histogram(heights, np.arange(low, high + 1, 2))
        height = levels[counts.argmax()] + 1 if counts.any() else (low + high) / 2
        cut = Cut(f"z = {height:.0f} mm", 0, 1, (0, -17, height), (156, 190))
        gray, found = section(cut, _PIXEL, brain, backdrop, lesions.mask)
        figures.append(figure(cut, gray, (edges(found) & ~found).view(np.uint8), [LESION_OUTLINE]))
    return {"figures": figures, "volumes": lesions.volumes, "count": lesions.count}
