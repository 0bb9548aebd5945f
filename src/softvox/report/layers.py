"""A subject's mask, tissues and template as layers of the viewer."""

from typing import TYPE_CHECKING

import numpy as np

from softvox.anatomy.labels import BRAIN_MASK, CSF, EXCLUDED, GM, WM, Label
from softvox.report.viewer.excerpt import Excerpt, Picks, store_field
from softvox.report.viewer.scene import Layer, Mark
from softvox.report.viewer.stored import Stored
from softvox.segment.tissue.tissues import Tissues
from softvox.space.scan import Scan

if TYPE_CHECKING:
    from softvox.segment.normalize import Normalization

_TEMPLATE_MM = 2


def mask_layer(labels: Stored, label: Label = BRAIN_MASK) -> Layer:
    """Around all the `labels` of a mask or of tissues."""
    return Layer("Mask", labels, [Mark(label.name, label.color, list(range(1, 8)))], is_named=False)


def tissue_layers(tissues: Tissues, excerpt: Excerpt, picture: str) -> list[Layer]:
    labels, marks = (
        excerpt.labels(tissues.labels),
        [Mark.of(CSF)._replace(color=None), Mark.of(GM), Mark.of(WM)],
    )
    marks += [Mark.of(EXCLUDED)._replace(name="Left out")] if tissues.has_left_out else []
    return [mask_layer(labels), Layer("Tissues", labels, marks, picture=picture)]


def template_layer(normalization: "Normalization") -> Layer:
    """The template's brain and white matter, as the fit lays them on the scan."""
    scan, (gray, white) = normalization.tissues.subject.scan, normalization.template
    grid, every_second = (
        Picks.of(scan, scan.spacing * scan.data.shape / _TEMPLATE_MM + 1),
        np.s_[::2, ::2, ::2],
    )
    levels = Scan(gray.data[every_second] + 2 * white.data[every_second], gray.affine @ np.diag([2, 2, 2, 1]))
    field = store_field(normalization.to_template.pull(levels, grid.shape, grid.affine), grid.affine)
    marks = [Mark("The template's brain", "#2ee0d0", [1]), Mark("Its white matter", "#ff8a3d", [2])]
    return Layer("Template", field, marks, "contour", is_named=False)
