import base64
import io

import numpy as np
from phantoms import template_phantom
from PIL import Image

from softvox import segment_tissue
from softvox.report.viewer import Outline, viewer_context


def test_controls_work_offline(tmp_path, browse):
    report = segment_tissue(template_phantom(bias=0.4).image()).save(tmp_path)["report.html"]
    with browse(report) as page:
        page.locator(".plane[data-ready]").nth(2).wait_for()
        frame = page.locator(".frame").first
        views = [frame.screenshot()]
        for label in ("Gray matter", "White matter", "Brain mask", "Before bias correction"):
            page.get_by_label(label).click()
            views.append(frame.screenshot())
        page.get_by_label("Axial slice", exact=True).press("ArrowRight")
        views.append(frame.screenshot())
    assert len(set(views)) == len(views)


def test_only_the_brain_and_a_margin_are_shown():
    mask = np.zeros((40, 40, 40), bool)
    mask[:, :8, :] = True
    context = viewer_context(np.ones(mask.shape), None, mask, np.ones(3), 1, [Outline("Mask", "red", mask)])
    axial = context["planes"][0]
    picture = Image.open(io.BytesIO(base64.b64decode(axial["pictures"][0].split(",")[1])))
    slices = np.reshape(picture, axial["shape"])  # anterior is up
    assert slices[:, -14:].min() > 200
    assert slices[:, :24].max() < 20
