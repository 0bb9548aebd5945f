"""The page of a failed scan of which only the brain is known."""

import numpy as np

from softvox.report.heading import Heading
from softvox.report.layers import mask_layer
from softvox.report.result_page import render_result
from softvox.report.viewer.excerpt import Excerpt
from softvox.report.viewer.scene import Picture, Scene
from softvox.segment.brain.subject import Subject
from softvox.segment.quality.verdict import Judgement
from softvox.space.foreground import spread_values


def brain_report(brain: Subject, heading: Heading, judgement: Judgement) -> bytes:
    excerpt = Excerpt.of(brain)
    white = 1.1 * float(np.quantile(spread_values(brain.scan.data, brain.mask), 0.995))
    layer = mask_layer(excerpt.labels(brain.mask))
    picture = Picture("Scan", excerpt.gray(brain.scan.data, white), [layer.name])
    scene = Scene(excerpt.picks, brain.window, [picture], [layer], judgement.knows_sides)
    return render_result("result.html", heading, judgement, scene)
