"""Old, ill, enhanced and oddly weighted brains, made from the template, which the networks never saw."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from phantoms import CODES, LEVELS, bias_field, dice, template_phantom
from scipy import ndimage

from softvox import InputError, segment_tissue
from softvox.anatomy.labels import LOBES, REGIONS
from softvox.segment.tissue import guided

PHANTOM = template_phantom(skull=True)
POINTS = nib.affines.apply_affine(PHANTOM.affine, np.indices(PHANTOM.mask.shape).T).T
DEPTH = ndimage.distance_transform_edt(PHANTOM.mask, 2)
FLUID, GRAY, WHITE = PHANTOM.fractions


@pytest.fixture(scope="module")
def head():
    return segment_tissue(PHANTOM.image())


@pytest.fixture(scope="module")
def stripped():
    return segment_tissue(template_phantom().image())


def segmented(data, **options):
    return segment_tissue(PHANTOM.image(data.astype(np.float32)), **options)


def painted(levels, fractions=PHANTOM.fractions, noise=20):
    clean = np.tensordot(levels, fractions, 1)
    return np.abs(clean + np.random.default_rng(0).normal(0, noise, clean.shape)) * PHANTOM.mask


def patches(size, share):
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=DEPTH.shape), size)
    return field > np.quantile(field, 1 - share)


def assert_volumes(result, reference, within, names=("GM", "WM"), scale=1):
    for name in names:
        assert result.volumes[name] == pytest.approx(scale * reference.volumes[name], rel=within), name


def dices(result):
    return np.array([dice(result.labels == code, PHANTOM.labels == code) for code in CODES])


@pytest.mark.parametrize("contrast", LEVELS)
def test_each_contrast_is_recognized_and_gives_the_same_volumes(contrast, head):
    result = segment_tissue(template_phantom(contrast, skull=True).image())
    assert result.contrast == contrast
    assert (dices(result)[1:] > 0.92).all()
    assert_volumes(result, head, 0.06 if contrast == "pd" else 0.05)
    assert_volumes(result, head, 0.035, ["ICV"])


@pytest.mark.parametrize(
    ("actual", "stated"), [("t2", "t1"), ("t1", "t2"), ("t1", "flair"), ("flair", "t1"), ("flair", "pd")]
)
def test_a_wrong_contrast_is_refused(actual, stated):
    with pytest.raises(InputError, match="white matter"):
        segment_tissue(template_phantom(actual).image(), contrast=stated)


def test_the_volumes_rest_on_the_fitted_clusters(stripped, monkeypatch):
    fit = guided.fit_prior_fcm

    def with_darker_gray(*given, **named):
        found = fit(*given, **named)
        return replace(found, centers=found.centers * [[1], [0.9], [1]])

    monkeypatch.setattr(guided, "fit_prior_fcm", with_darker_gray)
    assert segment_tissue(template_phantom().image()).volumes["WM"] > 1.03 * stripped.volumes["WM"]


def test_the_spreads_follow_the_noise(stripped):
    noisy = segment_tissue(template_phantom(noise=0.06).image())
    quiet, loud = (each.segmentation.fit.tissues.clusters.spreads for each in (stripped, noisy))
    assert (loud > 1.5 * quiet).all()


def test_fractions_sum_to_one_and_agree_with_labels(head):
    fractions = np.array([head.fractions[tissue] for tissue in ("GM", "WM", "CSF")])
    assert fractions.min() == 0
    assert np.array_equal(fractions.sum(axis=0), head.mask)
    assert np.array_equal(1 + fractions.argmax(axis=0)[head.mask], head.labels[head.mask])


def test_regions_agree_with_the_tissues(head):
    def total(labels):
        return sum(head.region_volumes[label.name] for label in labels)

    assert total(REGIONS) == pytest.approx(head.volumes["ICV"], rel=1e-4)
    for tissue, within in (("CSF", 1e-4), ("GM", 0.025), ("WM", 0.045)):
        own = [label for label in REGIONS if label.tissue == tissue]
        assert total(own) == pytest.approx(head.volumes[tissue], rel=within)
    assert total(LOBES) == pytest.approx(total(label for label in REGIONS if "Cerebral-Cortex" in label.name))
    assert np.array_equal(head.regions > 0, head.mask)
    assert np.array_equal(head.lobes > 0, np.isin(head.regions, (3, 42)))
    assert np.all(head.lobes[head.regions == 3] <= 6) and np.all(head.lobes[head.regions == 42] > 6)
    for label in REGIONS:
        hard = np.count_nonzero(head.regions == label.number) * 0.008
        assert hard == pytest.approx(head.region_volumes[label.name], rel=0.12, abs=1), label.name
    assert set(head.coverage.values()) == {1}


def test_bias_field_and_means_are_recovered():
    tissues = segment_tissue(template_phantom(bias=0.4).image()).tissues
    ratio = tissues.model.gain / tissues.subject.window.take(bias_field(PHANTOM.mask, 0.4))
    assert ratio[tissues.subject.mask].std() < 0.015
    assert tissues.model.means * ratio[tissues.subject.mask].mean() == pytest.approx(LEVELS["t1"], rel=0.04)


def test_a_stripped_brain_with_black_sulci_and_some_dura_is_no_head():
    worn = GRAY * ndimage.binary_dilation(FLUID > 0.5) * 0.5
    dura = (DEPTH <= 2) & patches(6, 0.4) & (FLUID > 0.5)
    result = segmented(np.where(dura, 800, painted((80, 700, 1000), (FLUID + worn, GRAY - worn, WHITE))))
    assert result.tissues.subject.mask_source == "stripped" and result.notes["ICV"] == "estimate"
    assert result.volumes["GM"] == pytest.approx((GRAY - worn).sum() * 0.008, rel=0.06)


def test_heavy_t2_keeps_its_cortex(stripped):
    blurred = ndimage.gaussian_filter(PHANTOM.fractions, (0, 0.4, 0.4, 0.4))
    assert_volumes(segmented(painted((900, 260, 215), blurred, noise=8)), stripped, 0.06)


def test_enhancing_vessels_are_not_white_matter(stripped):
    vessels = (FLUID > 0.5) & ndimage.binary_dilation(GRAY > 0.5) & patches(0.8, 0.3)
    result = segmented(np.where(vessels, 1900, painted((350, 850, 1000))))
    assert_volumes(result, stripped, 0.05)
    assert np.mean(result.labels[vessels] == 2) < 0.1


def test_dark_lesions_are_white_matter_and_are_reported(stripped):
    near = ndimage.distance_transform_edt(~np.isin(stripped.regions, (4, 43)), 2) < 14
    lesions = ndimage.binary_erosion(WHITE > 0.5) & near & patches(2, 0.4) & (POINTS[2] > 15)
    result = segmented(np.where(lesions, 680, template_phantom(bias=0).data))
    assert np.mean(result.labels[lesions] == 2) > 0.85
    assert dice(result.regions == 77, lesions) > 0.7
    assert result.volumes["WMH"] == pytest.approx(lesions.sum() * 0.008, rel=0.3)


def test_pd_scan_in_which_fluid_looks_gray():
    result = segmented(painted((860, 860, 700), noise=10))
    assert result.contrast == "pd" and (dices(result) > [0.5, 0.87, 0.95]).all()


def test_bright_deep_nuclei_stay_gray(stripped):
    nuclei = np.isin(stripped.regions, (10, 12, 13, 49, 51, 52)) & (GRAY > 0.9)
    result = segmented(template_phantom(bias=0).data + 190 * ndimage.binary_dilation(nuclei) * GRAY)
    assert np.mean(result.labels[nuclei] == 1) > 0.9


def test_a_bright_center_changes_nothing(head):
    radius = np.linalg.norm(POINTS - np.array([0, -20, 10])[:, None, None, None], axis=0)
    result = segmented(PHANTOM.data * (0.4 + np.exp(-(radius**2) / (2 * 50**2))))
    assert dice(result.mask, head.mask) > 0.98
    assert_volumes(result, head, 0.03, ("GM", "WM", "ICV"))


def test_a_bent_scale_keeps_the_mask(head):
    assert dice(segmented(np.sqrt(PHANTOM.data)).mask, head.mask) > 0.98


def test_a_loose_strip_keeps_gray_and_white(head):
    result = segmented(PHANTOM.data * (ndimage.distance_transform_edt(~PHANTOM.mask, 2) <= 8))
    assert_volumes(result, head, 0.03)


def test_a_small_head_scales_every_volume(head):
    small = segment_tissue(PHANTOM.image(affine=np.diag([0.65, 0.65, 0.65, 1]) @ PHANTOM.affine))
    assert_volumes(small, head, 0.03, ("GM", "WM", "ICV"), 0.65**3)


def test_a_shrunk_brain_keeps_its_intracranial_volume(head):
    center = np.array(ndimage.center_of_mass(PHANTOM.mask))
    brain = np.where(PHANTOM.mask, PHANTOM.data, 300)
    smaller = ndimage.affine_transform(brain, np.eye(3) / 0.96, center - center / 0.96, order=1, cval=300)
    result = segmented(np.where(PHANTOM.mask, smaller, PHANTOM.data))
    assert_volumes(result, head, 0.035, ["ICV"])
    assert_volumes(result, head, 0.02, ["brain"], 0.96**3)
    assert "ICV" not in result.notes


def test_blanked_ventricles_are_measured(stripped):
    ventricles = np.isin(stripped.regions, (4, 43))
    result = segmented(template_phantom().data * ~ventricles)
    name = "Left-Lateral-Ventricle"
    assert result.region_volumes[name] == pytest.approx(stripped.region_volumes[name], rel=0.2)


def test_half_a_brain_has_no_intracranial_volume(tmp_path):
    result = segment_tissue(PHANTOM.image(template_phantom().data[:, :, :52]))
    assert "ICV" not in result.volumes
    assert result.coverage["Left-Hippocampus"] == 1 and result.coverage["Left-Parietal"] < 0.3
    assert "\tn/a\t" in result.save(tmp_path)["regions.tsv"].read_text()
