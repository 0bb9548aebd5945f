"""The page on which a tumor's outline is passed or failed."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import BRAIN_AROUND_TUMOR, TUMOR
from softvox.report.page import render_page
from softvox.report.viewer import Outline, viewer_context
from softvox.segment.quality.verdict import Judgement
from softvox.segment.tumor.outline import Tumor
from softvox.space.foreground import spread_values


def _widest_slices(mask: NDArray) -> list[int]:
    return [int(np.count_nonzero(mask, axis=others).argmax()) for others in ((1, 2), (0, 2), (0, 1))]


def tumor_report(tumor: Tumor, stem: str, judgement: Judgement) -> bytes:
    scan, brain, found = tumor.brain.scan, tumor.brain.mask, bool(tumor.mask.any())
    outlines = [
        Outline(TUMOR.name, TUMOR.color, tumor.mask),
        Outline(BRAIN_AROUND_TUMOR.name, BRAIN_AROUND_TUMOR.color, brain),
    ]
    middle, high = np.quantile(spread_values(scan.data, brain), [0.5, 0.995]).tolist()
    white = min(max(high, 1.7 * middle), 3 * middle)
    focus = _widest_slices(tumor.mask) if found else None
    return render_page(
        "tumor.html",
        stem=stem,
        judgement=judgement,
        found=found,
        viewer=viewer_context(scan.data, None, brain, scan.spacing, white, outlines, focus),
        tumor=tumor,
        volumes=tumor.volumes,
        voxel=" × ".join(f"{step:.3g}" for step in scan.spacing[::-1]),
    )
