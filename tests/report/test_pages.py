"""What a result's page holds, and what it says."""

from dataclasses import replace
from datetime import date

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import stored_images, words
from phantoms import template_phantom
from scipy import ndimage

from softvox import segment_tissue
from softvox.api.judged import label_of
from softvox.io.scans import read_scan
from softvox.report.viewer.excerpt import Excerpt, Picks
from softvox.segment.quality.verdict import Judgement
from softvox.space.scan import Scan

HEAD = template_phantom(skull=True)
FROM_BRAIN = ndimage.distance_transform_edt(~HEAD.mask, sampling=2)


def farthest_from_the_brain(voxels, affine):
    """In mm, in front of the neck."""
    points = nib.affines.apply_affine(affine, np.argwhere(voxels))
    places = nib.affines.apply_affine(np.linalg.inv(HEAD.affine), points[points[:, 1] > 35])
    return ndimage.map_coordinates(FROM_BRAIN, places.T, order=1, mode="nearest").max(initial=0)


@pytest.mark.parametrize("mask_holds_the_face", [False, True])
def test_no_array_shows_the_face(lesioned, mask_holds_the_face):
    mask = HEAD.image((FROM_BRAIN < 16).astype(np.uint8))
    result = segment_tissue(HEAD.image(), mask=mask, keep_failed=True) if mask_holds_the_face else lesioned
    images = [(voxels, affine) for voxels, affine in stored_images(result.report()) if len(voxels) > 24]
    assert len(images) == 5 - mask_holds_the_face  # all but the bias field, which is smooth
    for voxels, affine in images:
        seen = voxels > (40 if voxels.max() > 200 else 0)  # a JPEG rings
        assert farthest_from_the_brain(seen, affine) <= 10  # the skull ends at 6, and the skin at 12


def test_every_voxel_is_there(lesioned):
    (gray, affine), _, (tissues, _), *_ = stored_images(lesioned.report())
    fitted = lesioned.tissues
    assert np.array_equal(tissues, fitted.labels) and np.allclose(affine, fitted.subject.scan.affine)
    expected = np.minimum(255 * fitted.corrected / fitted.model.white_point, 255)
    assert np.abs(gray - expected)[fitted.subject.mask].mean() < 4


@given(st.tuples(*[st.integers(1, 30)] * 3), st.tuples(*[st.integers(1, 40)] * 3))
def test_picked_planes_keep_their_place(shape, counts):
    picks = Picks.of(Scan(np.empty(shape), np.eye(4)), np.minimum(counts, shape))
    taken = np.stack([picks.take(along) for along in np.indices(shape)], -1)
    places = nib.affines.apply_affine(picks.affine, np.moveaxis(np.indices(picks.shape), 0, -1))
    assert np.abs(taken - places).max() <= 0.5 + 1e-9


def test_a_fine_and_noisy_scan_is_thinned_to_fit_but_keeps_its_thick_slices():
    mask = Scan(np.ones((20, 200, 200), bool), np.diag([5, 0.5, 0.5, 1]))
    excerpt = Excerpt(mask, None, most_voxels=200_000)
    gray = excerpt.gray(np.random.default_rng(0).normal(1, 0.1, mask.data.shape), 2)
    assert gray.is_thinned and gray.shape[0] == 20 and 180_000 < np.prod(gray.shape) <= 200_000
    assert len(gray.text) < 0.27 * 200_000


def test_a_page_is_told_by_its_folders_file_and_date(lesioned, tmp_path, monkeypatch):
    (path := tmp_path / "p01/visit 1/t1.nii").parent.mkdir(parents=True)
    nib.save(HEAD.image(), path)
    assert label_of(read_scan(path)) == "p01/visit 1/t1.nii"
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "p01"))
    assert label_of(read_scan(path)) == "visit 1/t1.nii"
    assert all(part in words(lesioned.report()) for part in (str(date.today()), lesioned.source[:8]))


def test_a_failed_page_offers_no_way_to_pass(lesioned):
    said = words(replace(lesioned, judgement=Judgement(["It is bad."], [], {})).report())
    assert "Do not use the figures" in said and "It is bad." in said
    assert "if the outlines" not in said and "±" not in said


def test_each_figure_means_what_it_seems_to(lesioned):
    segmentation = lesioned.segmentation
    brain, regions = segmentation.brain, segmentation.regions
    coverage = replace(brain.coverage, regions={**brain.coverage.regions, "Left-Thalamus": 0.96})
    segmentation = replace(
        segmentation,
        brain=replace(brain, coverage=coverage),
        regions=replace(regions, volumes=regions.volumes | {"Mass-or-cavity": 0.7}),
    )
    said = words(replace(lesioned, segmentation=segmentation).report())
    left, right = (lesioned.region_volumes[f"{side}-Thalamus"] for side in ("Left", "Right"))
    shares = " ".join(f"{100 * ml / lesioned.volumes['ICV']:.2f}" for ml in (left, right))
    assert f"Thalamus {left:.2f} 96% in view {right:.2f} {shares}" in said
    assert "Tissue of no region 0.70" in said and "Mass or cavity" not in said
