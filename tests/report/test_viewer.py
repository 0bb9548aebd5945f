"""The viewer in Chromium. `browse` also checks that a page logs nothing and asks for nothing."""

import numpy as np
import pytest
from nibabel.affines import apply_affine
from pages import caption, crosshair, drawn, in_color, pixels, place, printed

from softvox.anatomy.labels import BRAIN_MASK, GM, LESION_OUTLINE, LOBES, REGIONS, WM


@pytest.fixture
def report(lesioned, tmp_path):
    (path := tmp_path / "report.html").write_bytes(lesioned.report())
    return path


def voxel_at(result, millimeters):
    return tuple(np.rint(apply_affine(np.linalg.inv(result.affine), millimeters)).astype(int))


def test_a_click_on_a_row_shows_its_lesion_or_region(lesioned, report, browse):
    with browse(report) as page:
        drawn(page).get_by_label("T1", exact=True).check()
        rows, reached = page.locator(".each tr[data-layer]").all(), set()
        for row in rows:
            row.click()
            assert caption(page).startswith("FLAIR")
            picture, voxel = pixels(page), voxel_at(lesioned, place(page)[0])
            y, x = crosshair(picture)
            assert lesioned.lesions[voxel] and picture[y, x].min() > 180  # white matter has 135
            assert in_color(picture[y - 25 : y + 25, x - 25 : x + 25], LESION_OUTLINE.color).any()
            reached.add(voxel)
        assert len(reached) == lesioned.lesion_count == 6

        page.get_by_role("row", name="Left hippocampus").press("Enter")
        assert lesioned.regions[voxel_at(lesioned, place(page)[0])] == 17
        page.get_by_role("row", name="Temporal cortex").get_by_role("cell").nth(2).click()
        millimeters, names = place(page)
        assert lesioned.lobes[voxel_at(lesioned, millimeters)] == 9 and "Right temporal cortex" in names
        assert page.locator(".planes").bounding_box()["y"] >= 0  # still in sight
        assert page.locator("h1").text_content().startswith(lesioned.label)


def test_the_mouse_the_keys_and_every_control(report, browse):
    with browse(report) as page:
        drawn(page).get_by_label("T1", exact=True).check()
        axial = page.locator(".planes canvas").first
        box = axial.bounding_box()
        for convention, ends, side in (
            ("Neurological", "L to R", "Left"),
            ("Radiological", "R to L", "Right"),
        ):
            page.get_by_label("Orientation").select_option(label=convention)
            assert caption(page).endswith(ends)
            axial.hover(position={"x": 0.35 * box["width"], "y": box["height"] / 2})
            millimeters, names = place(page)
            assert any(name.startswith(side) for name in names) and (millimeters[0] > 0) == (side == "Right")

        others = [caption(page, plane) for plane in (1, 2)]
        page.mouse.down()
        page.mouse.up()
        assert caption(page, 1) != others[0] and caption(page, 2) != others[1]
        height = place(page)[0][2]
        page.keyboard.press("ArrowUp")
        assert place(page)[0][2] == height + 2
        page.mouse.wheel(0, 100)
        page.locator("output").filter(has_text=f"{height:.1f} mm").wait_for()

        views = [pixels(page).tobytes()]
        for label in (
            "Mask",
            "Tissues",
            "Regions",
            "Lobes",
            "Crosshair",
            "T1 before",
            "Zoom in",
        ):
            page.get_by_label(label).click()
            views.append(pixels(page).tobytes())
        page.get_by_label("Brightness").fill("1")
        assert len({*views, pixels(page).tobytes()}) == len(views) + 1

        page.goto("data:text/html,elsewhere")
        page.go_back()
        assert caption(page).startswith(page.locator("[name=picture]:checked").input_value() + ",")
        for label, layer in ((BRAIN_MASK, "Mask"), (WM, "Tissues"), (LESION_OUTLINE, "Lesions")):
            assert in_color(pixels(page), label.color).any() == page.get_by_label(layer).is_checked()


def test_it_prints_both_scans_and_every_key_without_backgrounds(report, browse):
    with browse(report) as page:
        sheets, pictures, inks = printed(page)
        assert sheets <= 2 and pictures == 6
        keys = GM, WM, BRAIN_MASK, LESION_OUTLINE, *LOBES, *REGIONS[:-1]
        assert inks >= {label.color for label in keys}
        page.emulate_media(media="print")
        assert not page.locator("input:visible, select:visible, button:visible").count()
        assert not page.locator("tbody th").count()  # only a table's head repeats on the next sheet
