"""What the pages of one scan or one pair share: a heading, a verdict and the viewer, beside their tables."""

from datetime import date
from typing import Any

from softvox.report.heading import Heading
from softvox.report.page import render_page
from softvox.report.viewer.scene import Scene
from softvox.segment.quality.verdict import Judgement

_CODE_LENGTH = 8


def render_result(
    template: str, heading: Heading, judgement: Judgement, scene: Scene, **values: Any
) -> bytes:
    return render_page(
        template,
        label=heading.label,
        code=heading.source[:_CODE_LENGTH],
        today=date.today(),
        judgement=judgement,
        scene=scene,
        **values,
    )
