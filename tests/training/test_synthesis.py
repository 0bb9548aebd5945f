from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_maps import AFFINE, label_map
from nibabel.affines import apply_affine
from scipy import ndimage

from softvox.anatomy.layout import BRIGHTEST, GRID_SHAPE, KINDS, LESION, MASS
from training.atlas import Atlas, carry
from training.synthesis.contrasts import draw_contrast
from training.synthesis.fields import along_axes, smooth_noise
from training.synthesis.paint import Shrink, paint
from training.synthesis.substances import Substance

seeds = st.integers(0, 2**32)


@given(seeds)
def test_a_patch_is_in_range_and_depends_only_on_its_seed(studio, seed):
    first, again = (studio.patch((32, 48, 32), np.random.default_rng(seed)) for _ in range(2))
    assert first.image.dtype == np.float32 and 0 <= first.image.min() <= first.image.max() <= BRIGHTEST
    assert first.kinds.max() < len(KINDS) and first.lobes.max() < 6
    assert np.array_equal(first.image, again.image) and np.array_equal(first.kinds, again.kinds)


@pytest.mark.parametrize(("contrast", "darkest_first"), [("t1", (4, 3, 2)), ("t2", (2, 3, 4))])
def test_tissues_have_their_contrasts_order(studio, contrast, darkest_first):
    patches = [studio.patch(GRID_SHAPE, np.random.default_rng(seed), contrast) for seed in range(3)]
    levels = [[np.median(p.image[p.kinds == KINDS.index(n)]) for n in darkest_first] for p in patches]
    assert np.all(np.diff(np.median(levels, 0)) > 0)


def test_the_right_side_is_on_the_right_even_in_a_mirrored_head(studio):
    for seed in range(8):
        patch = studio.patch((160, 48, 48), np.random.default_rng(seed))
        white = patch.kinds == KINDS.index(2)
        assert not (white & patch.on_right)[:60].any() and not (white & ~patch.on_right)[100:].any()


def test_lesions_are_bright_on_flair_and_some_brains_have_none(studio):
    patches = [studio.patch((64, 64, 64), np.random.default_rng(seed), "flair") for seed in range(40)]
    ill = [p for p in patches if (p.kinds == KINDS.index(LESION)).sum() > 300]
    ratios = [
        p.image[p.kinds == KINDS.index(LESION)].mean() / p.image[p.kinds == KINDS.index(2)].mean()
        for p in ill
    ]
    assert 5 < len(ill) < 35 and np.median(ratios) > 1.15
    assert any((p.kinds == KINDS.index(MASS)).any() for p in patches)


def test_an_overview_knows_each_cells_place(studio):
    overviews = [studio.overview((64, 80, 64), np.random.default_rng(seed)) for seed in range(7)]
    middles = [each.places[:, each.inside > 0.5].mean(1) for each in overviews if each.inside.any()]
    assert np.median(np.linalg.norm(middles, axis=1)) < 15


def test_painting_is_trilinear(studio):
    random, head = np.random.default_rng(0), studio.heads[0]
    contrast, where = draw_contrast(random), np.float32(random.uniform(5, 140, (3, 20, 20, 20)))
    canvas = paint(head, where, contrast, Shrink(), 1)
    codes = head.voxels[..., 0]
    assert np.allclose(
        canvas.image, ndimage.map_coordinates(contrast.levels[codes], where, order=1), atol=1e-4
    )
    white = ndimage.map_coordinates(np.float32(contrast.kinds[codes] == KINDS.index(2)), where, order=1)
    assert (canvas.kinds[white > 0.501] == KINDS.index(2)).all()


def test_a_brain_shrinks_inside_an_unchanged_skull(studio):
    head, contrast = studio.heads[0], draw_contrast(np.random.default_rng(0))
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


def test_the_atlas_is_carried_onto_a_turned_and_shrunk_head(training_data):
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
