import csv
import json
import re
from functools import cache

import nibabel as nib
import numpy as np
import pytest
from pages import caption, crosshair, drawn, pixels, place, printed
from phantoms import bias_field, template_phantom
from scipy import ndimage
from tumor_phantoms import motion, plaques

import softvox
from softvox.api.change import change_between
from softvox.io.scans import read_scan
from softvox.threads import thread_limit


def later_visit(phantom, data=None, shrink=0.0, scale=1.0):
    """Moved, with fresh noise and bias, and with the brain smaller by that share of its volume."""
    data = phantom.data if data is None else data
    turn = np.linalg.solve(phantom.affine, motion((3, -2, 4), (1.3, -2, 0.6)) @ phantom.affine)
    places = np.tensordot(turn[:3], np.vstack([np.indices(data.shape), np.ones((1, *data.shape))]), 1)
    within = ndimage.map_coordinates(
        ndimage.gaussian_filter(phantom.mask * 2.0, 0.8).clip(0, 1), places, order=1
    )
    places += (places - np.reshape(ndimage.center_of_mass(phantom.mask), (3, 1, 1, 1))) * within * shrink / 3
    moved = ndimage.map_coordinates(data, places, order=1) * bias_field(phantom.mask, 0.2)[::-1]
    noisy = np.abs(moved + np.random.default_rng(1).normal(0, 15, data.shape)) * (moved > 0)
    return phantom.image(noisy.astype(np.float32), phantom.affine @ np.diag([scale, scale, scale, 1]))


@cache
def head():
    return template_phantom(skull=True)


@cache
def segmented_head():
    return softvox.segment_tissue(head().image())


def since_the_head(later):
    results = segmented_head(), softvox.segment_tissue(later)
    return change_between(results, [read_scan(image).scan for image in (head().image(), later)])


def assert_near_the_truth(result, percent):
    """The fixed tolerances are less than the phantom's loss, which the uncertainties at 2 mm are not."""
    for name, tolerance in {"brain": 0.4, "ventricles": 1.5, "hippocampus": 1.0}.items():
        assert result.percent[name] == pytest.approx(percent, abs=tolerance), name


def test_a_head_has_not_changed_though_the_scanners_scale_has():
    result = since_the_head(later_visit(head(), scale=1.01))
    assert result.verdict == "pass"
    assert result.quality["scale_difference_percent"] == pytest.approx(1, abs=0.05)
    assert result.uncertainty["brain"] < 0.4  # at 2 mm; a wrong scale would give 3
    assert_near_the_truth(result, 0)
    assert all(abs(percent) < result.uncertainty[name] for name, percent in result.percent.items())
    assert result.new_lesions is None
    # The ventricles differ from day to day: real repeats' by 1.4 and 3.2%.
    assert result.uncertainty["ventricles"] > 3.2


def test_noise_is_no_atrophy():
    real, imaginary = np.random.default_rng(2).normal(0, 60, (2, *head().data.shape))
    result = since_the_head(head().image(np.hypot(head().data + real, imaginary)))
    assert result.verdict == "pass" and result.comparison.overlay.difference.lean < -0.3
    assert abs(result.percent["brain"]) < 0.2  # unmatched, it would be 0.9


def test_distortion_is_taken_out_though_it_stretches_the_skull_more_than_the_brain():
    voxels = np.indices(head().data.shape, np.float32)
    offsets = voxels - np.reshape(ndimage.center_of_mass(head().mask), (3, 1, 1, 1))
    places = voxels + 0.01 * offsets * np.sum(offsets**2, axis=0) / 50**2  # by 1 mm at 100 mm
    result = since_the_head(head().image(ndimage.map_coordinates(head().data, places).clip(0)))
    assert result.verdict == "pass" and result.quality["brain_if_grown_percent"] < -1.5
    assert abs(result.percent["brain"]) < min(0.15, result.uncertainty["brain"])


def test_a_grown_head_is_a_check_with_both_readings():
    result = since_the_head(head().image(affine=np.diag([1.018] * 3 + [1]) @ head().affine))
    assert result.verdict == "check"
    assert result.quality["brain_if_grown_percent"] == pytest.approx(5.35, abs=0.05)
    assert re.search(r"scanner.* by [+-]0\.0%; .*child.* by \+5\.[34]%", result.reasons[0])


def test_a_loss_is_found_and_swapping_negates_it():
    forth = since_the_head(later_visit(head(), shrink=0.02))
    with thread_limit(1):
        scans = [visit.scan for visit in forth.comparison.overlay.visits]
        back = change_between([forth.later, forth.earlier], scans[::-1])
    assert_near_the_truth(forth, -2)
    assert forth.percent == pytest.approx(
        {name: -percent for name, percent in back.percent.items()}, abs=0.005
    )
    outwards = forth.comparison.shift.outwards()
    assert np.mean(outwards < -0.15) > 2 * np.mean(outwards > 0.15)


def test_the_command_finds_new_lesions_and_its_page_flips(cli, tmp_path, request):
    t1, flair = template_phantom(), template_phantom("flair")
    spots, is_right = plaques(flair), np.indices(flair.mask.shape)[0] > len(flair.mask) / 2
    before, after = (np.where(where, np.float32(1400), flair.data) for where in (spots & is_right, spots))
    images = t1.image(), later_visit(t1), flair.image(before), later_visit(flair, after)
    paths = [tmp_path / f"{name}.nii" for name in ("one", "two", "flair-one", "flair-two")]
    for image, path in zip(images, paths, strict=True):
        nib.save(image, path)
    run = cli("change", *paths[:2], "--flair", *paths[2:], "-o", tmp_path / "out")
    assert run.status == 0 and "3 new, 0 enlarged" in run.out
    with (tmp_path / "out/two_change.tsv").open() as table:
        rows = {row.pop("name"): row for row in csv.DictReader(table, delimiter="\t")}
    assert list(rows) == ["brain", "ventricles", "hippocampus", "WMH"]
    assert list(rows["WMH"]) == ["earlier_ml", "later_ml", "percent", "uncertainty"]
    gained = float(rows["WMH"]["later_ml"]) - float(rows["WMH"]["earlier_ml"])
    assert gained == pytest.approx(np.count_nonzero(spots & ~is_right) * 0.008, rel=0.3)
    new = nib.load(tmp_path / "out/two_desc-change_dseg.nii.gz").get_fdata() == 1
    assert images[3].get_fdata()[new].mean() > 1150

    # Asked for only now, so that the rest runs without Chromium.
    with request.getfixturevalue("browse")(tmp_path / "out/two_desc-change_report.html") as page:
        rows = drawn(page).locator(".each tr[data-layer]").all()
        for row in rows:
            row.click()
            y, x = crosshair(later := pixels(page))
            assert caption(page).startswith("Later FLAIR") and "New lesion" in place(page)[1]
            page.keyboard.press("f")
            assert caption(page).startswith("Earlier FLAIR") and later[y, x, 0] > pixels(page)[y, x, 0] + 30
        assert len(rows) == 3 and printed(page)[1] == 12  # both scans of both visits

        page.get_by_role("radio", name="Later T1").check()
        page.goto("data:text/html,elsewhere")
        page.go_back()
        assert caption(page).startswith(page.locator("[name=picture]:checked").input_value())


def test_two_contrasts_fail_with_only_a_report(cli, tmp_path):
    for contrast in ("t1", "t2"):
        nib.save(template_phantom(contrast, step=3).image(), tmp_path / f"{contrast}.nii")
    run = cli("change", tmp_path / "t2.nii", tmp_path / "t1.nii", "-o", tmp_path / "out")
    assert run.status == 2 and "a T2 and a T1" in run.err
    written = sorted(path.name for path in (tmp_path / "out").glob("t1_*"))
    assert written == ["t1_desc-change_quality.json", "t1_desc-change_report.html"]
    assert json.loads((tmp_path / "out" / written[0]).read_text())["verdict"] == "fail"


def test_another_voxel_size_and_a_cut_are_a_check():
    whole = template_phantom().image()
    result = softvox.measure_change(template_phantom(step=3).image(), whole.slicer[:, :, 40:])
    assert result.verdict == "check"
    assert result.judgement.flagged >= {"voxel_difference_percent", "shared_percent"}


def test_bad_input_names_its_visit(tmp_path):
    with pytest.raises(softvox.InputError, match="flair= to be a pair"):
        softvox.measure_change("a.nii", "b.nii", flair="fl")
    with pytest.raises(softvox.InputError, match=r"^the earlier scan: expected a scan at"):
        softvox.measure_change(tmp_path / "a.nii", tmp_path / "b.nii")


def test_real_repeats_agree_and_two_people_are_refused(shared_data):
    first, repeat, other = (shared_data / f"tissue/oasis-{case}/t1.nii.gz" for case in (1003, 1023, 1010))
    result = softvox.measure_change(first, repeat)
    assert result.verdict == "pass" and abs(result.percent["brain"]) < 0.3
    assert all(abs(percent) < result.uncertainty[name] for name, percent in result.percent.items())
    with pytest.raises(softvox.InputError, match="different people"):
        softvox.measure_change(first, other, keep_failed=True)
