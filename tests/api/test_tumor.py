import nibabel as nib
import numpy as np
import pytest
from phantoms import dice, template_phantom
from scipy import ndimage
from tumor_phantoms import FRONTAL, motion, tumor_phantom

from softvox import InputError
from softvox.anatomy.appearance import Appearance
from softvox.anatomy.result import Anatomy
from softvox.api.tumor import segment_tumor
from softvox.optimize import DMGA, MPGA, PSO
from softvox.segment.brain.find import find_subject
from softvox.segment.tumor.outline import outline_tumor
from softvox.segment.tumor.survey import survey_brain
from softvox.space.resample import coarsen
from softvox.space.scan import Scan


@pytest.fixture(scope="module")
def head():
    return tumor_phantom()


@pytest.fixture(scope="module")
def clean(head):
    return segment_tumor(head.image())


def test_the_mask_soft_map_and_volume_agree_with_the_truth(head, clean):
    assert dice(clean.mask, head.truth) > 0.93
    np.testing.assert_array_equal(clean.mask, clean.membership > 0.5)
    assert (clean.membership.min(), clean.membership.max()) == (0, 1)
    assert np.count_nonzero((clean.membership > 0.1) & (clean.membership < 0.9)) > 100
    assert clean.volumes["tumor"] == pytest.approx(clean.mask.sum() * 0.008)


@pytest.fixture(scope="module")
def survey(head):
    brain = find_subject(Scan(head.flair, head.affine))
    return survey_brain(brain, brain.anatomy, Scan(head.t2, head.affine))


@pytest.mark.parametrize("method", ["dmga", "fcm", "mpga", "pso"])
def test_every_method_outlines_it_with_a_t2(head, survey, method, watch):
    asks = [watch(search, "ask") for search in (DMGA, MPGA, PSO)]
    assert dice(survey.brain.window.put(outline_tumor(survey, method).mask), head.truth) > 0.93
    ran = {type(call.args[0]).__name__.lower() for ask in asks for call in ask.call_args_list}
    assert ran == {method} - {"fcm"}


@pytest.mark.parametrize(
    "options",
    [
        {"lumps": [FRONTAL, ((-35, -55, 20), 13)]},
        {"lumps": [FRONTAL, ((-30, 15, 25), 20)]},
        {"lumps": [((-30, -20, 35), 9)]},
        {"lumps": [((30, -10, 15), 38)]},
        {"dark_core": True},
    ],
    ids=["two foci", "mirror twins", "small", "huge", "dark core"],
)
def test_kinds_of_tumor(options):
    head = tumor_phantom(**options)
    mask = segment_tumor(head.image()).mask
    parts, count = ndimage.label(head.truth)
    assert dice(mask, head.truth) > 0.88
    assert ndimage.label(mask)[1] == count
    assert all(mask[parts == part].mean() > 0.8 for part in range(1, count + 1))


def test_a_faint_tumor_across_the_midline_keeps_its_size():
    head = tumor_phantom([((0, 25, 15), 13.4)], level=1000)
    assert segment_tumor(head.image()).volumes["tumor"] == pytest.approx(10, rel=0.2)


def test_turning_the_head_costs_little(head, clean):
    turned = head.moved(motion((0, 15, 15)))
    assert dice(segment_tumor(turned.image()).mask, turned.truth) > dice(clean.mask, head.truth) - 0.02


@pytest.mark.parametrize("seed", range(2))
def test_a_warped_and_biased_healthy_brain_has_no_tumor(seed):
    healthy = template_phantom("flair", noise=0.04, bias=0.5, seed=seed)
    voxels, phases = np.indices(healthy.mask.shape), np.random.default_rng(seed).uniform(0, 6, (3, 1, 1, 1))
    warp = 2 * np.sin(np.roll(voxels, 1, axis=0) / 12 + phases)
    result = segment_tumor(healthy.image(ndimage.map_coordinates(healthy.data, voxels + warp, order=1)))
    assert not result.found
    assert not result.membership.any()


def test_a_coils_bright_side_is_no_tumor():
    healthy = template_phantom("flair", bias=0)
    distance = np.linalg.norm(np.moveaxis(np.indices(healthy.mask.shape), 0, -1) - [82, 60, 55], axis=-1)
    gain = 1 + 0.8 * np.exp(-((distance / 20) ** 2) / 2)
    assert not segment_tumor(healthy.image(healthy.data * gain)).found


def test_a_whole_head_gives_the_same_tumor(clean):
    whole = tumor_phantom(skull=True)
    assert dice(segment_tumor(whole.image(), whole.image(whole.t2)).mask, clean.mask) > 0.95
    brain = whole.image(template_phantom().mask.astype(np.uint8))
    assert dice(segment_tumor(whole.image(), mask=brain).mask, clean.mask) > 0.98


def test_a_healthy_whole_head_has_no_tumor():
    assert not segment_tumor(template_phantom("flair", skull=True).image()).found


def test_a_t2_that_is_thick_moved_and_short_still_serves(head):
    thick = coarsen(Scan(head.t2[..., :58], head.affine), np.array([2, 2, 4]))
    t2 = head.image(thick.data, motion((5, 0, -8), (6, 9, -4)) @ thick.affine)
    assert dice(segment_tumor(head.image(), t2).mask, head.truth) > 0.92


def test_axis_order_does_not_matter(head, clean):
    order = np.array([[2, -1], [0, 1], [1, -1]])
    result = segment_tumor(head.image().as_reoriented(order))
    np.testing.assert_array_equal(result.mask, nib.apply_orientation(clean.mask, order))


def _with_hot_voxels(flair):
    return np.where(np.random.default_rng(0).random(flair.shape) < 0.001, 50 * flair, flair)


@pytest.mark.parametrize(
    "change",
    [
        lambda flair: flair * 1e-4,
        lambda flair: flair.astype(np.int16)[..., None],
        lambda flair: np.where(flair > 0, flair, np.nan),
        lambda flair: (flair - 700) / 200,
        _with_hot_voxels,
    ],
    ids=["scaled", "int16 with a fourth axis", "NaN background", "z-scored", "hot voxels"],
)
def test_storage_does_not_matter(head, clean, change):
    assert dice(segment_tumor(head.image(change(head.flair))).mask, clean.mask) > 0.99


def test_wide_sulci_and_thick_slices_do_not_spread_a_faint_tumor_in_a_whole_head():
    head, brain = tumor_phantom(skull=True, level=1050), template_phantom()
    fluid = ndimage.binary_dilation(brain.fractions[0] > 0.3) & brain.mask & ~head.truth
    flair, truth = (
        coarsen(Scan(data, head.affine), np.array([2, 2, 6]))
        for data in (np.where(fluid, 150, head.flair), head.truth)
    )
    assert dice(segment_tumor(head.image(flair.data, flair.affine)).mask, truth.data > 0.5) > 0.93


def test_thread_count_does_not_change_a_bit(head):
    one, two = (segment_tumor(head.image(), head.image(head.t2), threads=n).membership for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(("contrast", "skull"), [("t1", True), ("t2", False), ("pd", True)])
def test_another_contrast_is_refused_as_the_flair(contrast, skull):
    with pytest.raises(InputError, match=f"expected a FLAIR.*{contrast.upper()}"):
        segment_tumor(template_phantom(contrast, skull=skull).image())


@pytest.mark.parametrize(("probability", "verdict"), [(0.75, "check"), (0.98, "fail")])
def test_a_flair_fails_as_a_diffusion_image_only_if_that_is_sure(head, monkeypatch, probability, verdict):
    appearance = Appearance({"t1": 0, "t2": 0, "pd": 0, "flair": 1}, 0, probability)
    monkeypatch.setattr(Anatomy, "appearance", property(lambda _: appearance))
    assert segment_tumor(head.image(), method="fcm", keep_failed=True).verdict == verdict


@pytest.mark.parametrize("contrast", ["t1", "flair"])
def test_another_contrast_is_refused_as_the_t2(head, contrast):
    with pytest.raises(InputError, match="expected a T2"):
        segment_tumor(head.image(), template_phantom(contrast).image())


@pytest.mark.parametrize("layout", ["cortex and no fluid", "fluid and no cortex"])
def test_a_plain_phantom_is_not_taken_for_another_contrast(layout):
    points = 2 * np.moveaxis(np.indices((72, 88, 66)), 0, -1) - [71, 87, 65]
    radius = np.linalg.norm(points / [66, 82, 60], axis=-1)
    lump = np.linalg.norm(points - [32, 12, 10], axis=-1) < 16
    if layout == "cortex and no fluid":
        tissue = np.where(radius > 0.8, 120, 100)
    else:
        tissue = np.interp(radius, [0.6, 0.9, 1], [100, 96, 20])
    noise = np.random.default_rng(0).normal(0, 1, lump.shape)
    data = (np.where(lump, 180, tissue) + noise) * (radius < 1)
    assert dice(segment_tumor(nib.Nifti1Image(data, np.diag([2, 2, 2, 1]))).mask, lump) > 0.95


def test_a_fluid_core_belongs_to_the_tumor_and_does_not_spread_it(head):
    core = ndimage.binary_erosion(head.truth, iterations=2)
    flair, t2 = (
        head.image(np.where(core, level, data)) for data, level in ((head.flair, 120), (head.t2, 1050))
    )
    assert dice(segment_tumor(flair, t2).mask, head.truth) > 0.9


def test_bright_fat_in_the_orbits_and_skull_base_is_no_tumor():
    phantom = template_phantom("flair", skull=True)
    x, y, z = nib.affines.apply_affine(phantom.affine, np.indices(phantom.mask.shape).T).T
    fat = ((x - 30) ** 2 + (y - 45) ** 2 + (z + 38) ** 2 < 24**2) & ~ndimage.binary_dilation(phantom.mask)
    assert not segment_tumor(phantom.image(np.where(fat, 1900, phantom.data))).found


def test_other_bad_input(head):
    with pytest.raises(InputError, match="40 mm"):
        segment_tumor(head.image().slicer[:, :, 55:60])
    with pytest.raises(InputError, match="T2 to cover"):
        segment_tumor(head.image(), head.image(head.t2).slicer[:, :, 55:56])
    with pytest.raises(InputError, match=r"t2=: .*mask"):
        segment_tumor(head.image(), head.image(head.truth.astype(np.uint8)))
    with pytest.raises(InputError, match="dmga, fcm, mpga, pso"):
        segment_tumor(head.image(), method="kmeans")
    with pytest.raises(InputError, match="t2_series="):
        segment_tumor(head.image(), t2_series=3)


def test_a_real_glioma(shared_data):
    case = shared_data / "tumor/Brats18_TCIA02_135_1"
    mask = segment_tumor(case / "flair.nii.gz", case / "t2.nii.gz").mask
    assert dice(mask, nib.load(case / "truth.nii.gz").get_fdata() > 0) > 0.9
