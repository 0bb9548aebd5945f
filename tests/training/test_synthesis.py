from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_maps import AFFINE, label_map
from nibabel.affines import apply_affine
from scipy import ndimage

from training.atlas import STAGES, Atlas, carry
from training.layout import CORTEX, FLUID, KINDS, LAYOUT, LESION, MASS, VENTRICLE, WHITE, kinds_of
from training.synthesis import artifacts, cuts, lesions, masses
from training.synthesis.contrasts import SHARES, draw_contrast
from training.synthesis.fields import along_axes, smooth_noise
from training.synthesis.paint import Shrink, paint
from training.synthesis.scans import Frame
from training.synthesis.substances import Substance

seeds = st.integers(0, 2**32)


def drawn(synthesizer, shape, seed, contrast=None):
    random = np.random.default_rng(seed)
    return synthesizer.patch(Frame.draw(shape, True, random), random, contrast)


def clean(synthesizer, contrast="flair"):
    """The whole head, before any disease or artifact."""
    drawn, where = draw_contrast(np.random.default_rng(0), contrast), np.indices((150, 180, 150), np.float32)
    return paint(synthesizer.heads[0], where, drawn, Shrink(), 1), drawn.tissues


@given(seeds, st.sampled_from(list(SHARES)))
def test_a_patch_is_in_range_and_depends_only_on_its_seed(synthesizer, seed, contrast):
    first, again = (drawn(synthesizer, (32, 48, 32), seed, contrast) for _ in range(2))
    assert first.image.dtype == np.float32 and 0 <= first.image.min() <= first.image.max() <= LAYOUT.brightest
    assert first.kinds.max() < len(KINDS) and first.lobes.max() < 6
    assert first.contrast in (*LAYOUT.contrasts, "any")
    assert np.array_equal(first.image, again.image) and np.array_equal(first.kinds, again.kinds)


@pytest.mark.parametrize(
    ("contrast", "darkest_first"),
    [
        ("t1", (VENTRICLE, CORTEX, WHITE)),
        ("t2", (WHITE, CORTEX, VENTRICLE)),
        ("infant t2", (CORTEX, WHITE, VENTRICLE)),
        ("dwi", (VENTRICLE, WHITE, CORTEX)),
    ],
)
def test_tissues_have_their_contrasts_order(synthesizer, contrast, darkest_first):
    patches = [drawn(synthesizer, (96, 96, 128), seed, contrast) for seed in range(5)]
    levels = [[np.median(p.image[p.kinds == kind]) for kind in darkest_first] for p in patches]
    assert np.all(np.diff(np.nanmedian(levels, 0)) > 0)


def test_the_right_side_is_on_the_right_even_in_a_mirrored_head(synthesizer):
    for seed in range(8):
        patch = drawn(synthesizer, (160, 48, 48), seed)
        white = patch.kinds == WHITE
        assert not (white & patch.on_right)[:60].any() and not (white & ~patch.on_right)[100:].any()


def test_lesions_are_bright_on_flair_and_some_brains_have_none(synthesizer):
    patches = [drawn(synthesizer, (64, 64, 64), seed, "flair") for seed in range(40)]
    ill = [p for p in patches if (p.kinds == LESION).sum() > 300]
    ratios = [p.image[p.kinds == LESION].mean() / p.image[p.kinds == WHITE].mean() for p in ill]
    assert 5 < len(ill) < 35 and np.median(ratios) > 1.15
    assert any((p.kinds == MASS).any() for p in patches)


def test_focal_lesions_lie_where_their_names_say(synthesizer):
    canvas, random = clean(synthesizer)[0], np.random.default_rng(0)
    to_cortex = ndimage.distance_transform_edt(canvas.kinds != CORTEX)
    assert np.median(to_cortex[lesions.juxtacortical_lesions(canvas, random) > 0.5]) < 3.5
    deep = canvas.kinds[lesions.deep_gray_lesions(canvas, random) > 0.5]
    assert np.isin(deep, kinds_of("Thalamus", "Caudate", "Putamen")).mean() > 0.4


def test_the_bright_lining_is_no_lesion(synthesizer):
    canvas, tissues = clean(synthesizer)
    image, kinds = canvas.image.copy(), canvas.kinds.copy()
    lesions.add_lining(canvas, tissues, np.random.default_rng(0))
    assert 0 < canvas.to_ventricle[canvas.image > image + 0.02].max() < 4.5
    assert np.array_equal(canvas.kinds, kinds)


@pytest.mark.parametrize("damage", [masses.infarct, masses.resection_cavity])
def test_an_infarct_or_a_cavity_takes_cortex_and_white_matter_and_is_wet(synthesizer, damage):
    canvas, tissues = clean(synthesizer, "t2")
    image, kinds = canvas.image.copy(), canvas.kinds.copy()
    damage(canvas, tissues, np.random.default_rng(0))
    taken = canvas.kinds == MASS
    assert {CORTEX, WHITE} <= set(kinds[taken]) and 0 not in kinds[taken]
    assert canvas.image[taken].mean() > 1.2 * image[taken].mean()


def test_a_watershed_infarct_stays_in_white_matter(synthesizer):
    canvas, tissues = clean(synthesizer, "t2")
    kinds = canvas.kinds.copy()
    masses.watershed_infarct(canvas, tissues, np.random.default_rng(0))
    assert set(kinds[canvas.kinds == MASS]) == {WHITE}


def test_the_strips_leave_ever_more_and_never_cut_the_brain(synthesizer):
    canvas, styles = clean(synthesizer)[0], (cuts.tight_strip, cuts.strip_through_dura, cuts.loose_strip)
    kept = [style(canvas, 1, np.random.default_rng(0)) for style in styles]
    assert all(each[canvas.kinds > FLUID].all() for each in kept)
    assert kept[0].sum() < kept[1].sum() < kept[2].sum()


def test_a_signed_inversion_has_black_fluid_in_gray_air(synthesizer):
    canvas, tissues = clean(synthesizer, "t1")
    image = artifacts.signed_inversion(canvas.image, tissues.fluid, np.random.default_rng(0))
    fluid, white = (np.median(image[canvas.kinds == kind]) for kind in (VENTRICLE, WHITE))
    assert fluid < image[:4, :4, :4].mean() < white


def test_an_overview_knows_each_cells_place(synthesizer):
    overviews = [synthesizer.overview((64, 80, 64), np.random.default_rng(seed)) for seed in range(7)]
    middles = [each.places[:, each.inside > 0.5].mean(1) for each in overviews if each.inside.any()]
    assert np.median(np.linalg.norm(middles, axis=1)) < 15


def test_painting_is_trilinear(synthesizer):
    random, head = np.random.default_rng(0), synthesizer.heads[0]
    contrast, where = draw_contrast(random), np.float32(random.uniform(5, 140, (3, 20, 20, 20)))
    canvas = paint(head, where, contrast, Shrink(), 1)
    codes = head.voxels[..., 0]
    assert np.allclose(
        canvas.image, ndimage.map_coordinates(contrast.levels[codes], where, order=1), atol=1e-4
    )
    white = ndimage.map_coordinates(np.float32(contrast.kinds[codes] == WHITE), where, order=1)
    assert (canvas.kinds[white > 0.501] == WHITE).all()


def test_a_brain_shrinks_inside_an_unchanged_skull(synthesizer):
    head, contrast = synthesizer.heads[0], draw_contrast(np.random.default_rng(0))
    contrast = replace(contrast, levels=np.float32(np.arange(len(contrast.levels)) < Substance.FLUID))
    where = np.float32(np.indices((75, 90, 75)) * 2)
    before, after = (paint(head, where, contrast, Shrink(share), 1) for share in (0, 0.05))
    assert np.array_equal(before.kinds > 0, after.kinds > 0) and np.allclose(before.image, after.image)
    assert (after.kinds > 1).sum() / (before.kinds > 1).sum() == pytest.approx(1.05**-3, abs=0.01)


def test_fields_against_plain_numpy():
    random = np.random.default_rng(0)
    volume, matrices = random.random((3, 4, 5), np.float32), [random.random((n + 2, n)) for n in (3, 4, 5)]
    assert np.allclose(along_axes(volume, matrices), np.einsum("ijk,ai,bj,ck", volume, *matrices), rtol=1e-5)
    assert smooth_noise(random, (60, 60, 60), 3).std() == pytest.approx(1, abs=0.05)


def test_the_atlas_is_carried_onto_a_turned_and_shrunk_head(training_data, monkeypatch):
    short = [(*stage[:3], 5) for stage in STAGES[1:]]  # the warps have little to do here
    monkeypatch.setattr("training.atlas.STAGES", [STAGES[0], *short])
    numbers, lobes, _ = label_map()
    turn = np.deg2rad(12)
    matrix = 1.1 * np.array([[1, 0, 0], [0, np.cos(turn), -np.sin(turn)], [0, np.sin(turn), np.cos(turn)]])
    middle = np.array(numbers.shape) / 2
    moved, truth = (
        ndimage.affine_transform(a, matrix, middle - matrix @ middle, order=0) for a in (numbers, lobes)
    )
    carried, to_mni = carry(Atlas.read(training_data), moved)
    cortex = np.isin(moved, (3, 42))
    assert np.mean(carried[cortex] == truth[cortex]) > 0.85
    voxels = np.argwhere(cortex)
    misses = apply_affine(to_mni, voxels) - apply_affine(AFFINE, (voxels - middle) @ matrix.T + middle)
    assert np.linalg.norm(misses, axis=1).mean() < 2
