import nibabel as nib
import numpy as np
import pytest
from phantoms import CODES, LEVELS, bias_field, brain_phantom, dice, template_phantom
from scipy import ndimage

from softvox import InputError, cluster, segment_tissue
from softvox.cluster import seeding


def dices(result, phantom):
    return np.array([dice(result.labels == code, phantom.labels == code) for code in CODES])


@pytest.mark.parametrize("csf", [0.02, 0.12, 0.3])
@pytest.mark.parametrize(("noise", "bias"), [(0.01, 0), (0.01, 0.4), (0.05, 0.2), (0.09, 0.4)])
def test_tissues_are_named_and_volumes_track_the_truth(noise, bias, csf):
    phantom = brain_phantom(noise=noise, bias=bias, csf=csf)
    result = segment_tissue(phantom.image())
    assert (dices(result, phantom) > [0.85, 0.94, 0.96]).all()
    for tissue, volume in phantom.volumes.items():
        assert result.volumes[tissue] == pytest.approx(volume, abs=0.015 * result.volumes["mask"])


@pytest.mark.parametrize(("csf", "ventricles"), [(0.01, 1.0), (0.02, 0.0), (0.3, 0.9), (0.3, 1.0)])
def test_tight_masks_and_large_ventricles(csf, ventricles):
    phantom = brain_phantom(csf=csf, ventricles=ventricles)
    assert (dices(segment_tissue(phantom.image()), phantom) > [0.85, 0.95, 0.96]).all()


def test_fractions_sum_to_one_and_agree_with_labels():
    result = segment_tissue(template_phantom().image())
    fractions = np.array([result.fractions[tissue] for tissue in ("GM", "WM", "CSF")])
    assert fractions.min() == 0
    assert np.array_equal(fractions.sum(axis=0), result.mask)
    assert np.array_equal(1 + fractions.argmax(axis=0)[result.mask], result.labels[result.mask])


def test_bias_field_and_noise_are_recovered():
    phantom = brain_phantom(noise=0.04, bias=0.4)
    tissues = segment_tissue(phantom.image()).tissues
    ratio = (tissues.model.gain / tissues.brain.window.take(bias_field(phantom.mask, 0.4)))[
        tissues.brain.mask
    ]
    assert ratio.std() < 0.01
    assert tissues.model.noise == pytest.approx(40, rel=0.2)
    assert tissues.model.levels == pytest.approx(LEVELS["t1"], rel=0.03)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("fcm", {"fit_fcm"}),
        ("kmeans", {"fit_fcm", "fit_kmeans"}),  # FCM always recognizes the contrast
        ("fbacn", {"fit_fcm", "fit_fbacn"}),
        ("dmga", {"fit_fcm", "search_centers"}),
    ],
)
def test_methods(method, expected, watch):
    calls = {name: watch(cluster, name) for name in ("fit_fcm", "fit_kmeans", "fit_fbacn")}
    calls["search_centers"] = watch(seeding, "search_centers")
    phantom = brain_phantom(csf=0.03)
    assert (dices(segment_tissue(phantom.image(), method=method), phantom) > 0.9).all()
    assert {name for name, function in calls.items() if function.called} == expected


@pytest.mark.parametrize("make", [brain_phantom, template_phantom])
@pytest.mark.parametrize("contrast", ["t2", "pd"])
def test_t2_and_pd_are_recognized(make, contrast):
    phantom = make(contrast)
    result = segment_tissue(phantom.image())
    assert result.contrast == contrast
    assert (dices(result, phantom) > [0.85, 0.94, 0.95]).all()
    assert np.array_equal(result.labels, segment_tissue(phantom.image(), contrast=contrast).labels)


@pytest.mark.parametrize(
    ("actual", "stated"), [("t2", "t1"), ("t1", "t2"), ("t1", "pd"), ("flair", None), ("flair", "t2")]
)
@pytest.mark.parametrize("make", [brain_phantom, template_phantom])
def test_wrong_contrast_is_refused(make, actual, stated):
    with pytest.raises(InputError, match="white matter"):
        segment_tissue(make(actual).image(), contrast=stated)


def test_pd_scan_in_which_fluid_looks_gray():
    phantom = template_phantom("pd", noise=0.01, bias=0)
    result = segment_tissue(phantom.image(phantom.data - 140 * phantom.fractions[0]))
    assert (dices(result, phantom) > [0.7, 0.9, 0.95]).all()
    assert "template placed" in result.warnings[0]


def test_bright_deep_nuclei_stay_gray():
    phantom = template_phantom()
    x, y, z = np.moveaxis(
        nib.affines.apply_affine(phantom.affine, np.moveaxis(np.indices(phantom.mask.shape), 0, -1)), -1, 0
    )
    nuclei = (np.abs(x) < 32) & (np.abs(y + 8) < 26) & (np.abs(z - 4) < 14)
    result = segment_tissue(phantom.image(phantom.data + 165 * nuclei * phantom.fractions[1]))
    assert np.mean(result.labels[nuclei & (phantom.fractions[1] > 0.95)] == 1) > 0.8


def test_intracranial_volume_follows_head_size_and_not_atrophy():
    phantom = template_phantom()
    whole = segment_tissue(phantom.image()).volumes
    small = segment_tissue(phantom.image(affine=np.diag([0.9, 0.9, 0.9, 1]) @ phantom.affine)).volumes
    shrunk = segment_tissue(phantom.image(phantom.data * (phantom.labels != 3))).volumes
    assert whole["ICV"] == pytest.approx(whole["mask"], rel=0.03)
    assert small["ICV"] == pytest.approx(0.729 * whole["ICV"], rel=0.02)
    assert whole["ICV"] - shrunk["ICV"] < 0.5 * (whole["mask"] - shrunk["mask"])


@pytest.mark.parametrize(
    ("case", "least"), [("brainweb-1mm", (0.94, 0.945, 0.955)), ("oasis-1005", (0.9, 0.92, 0.9))]
)
def test_real_scans(shared_data, case, least):
    labels = segment_tissue(shared_data / "tissue" / case / "t1.nii.gz").labels
    truth = np.asarray(nib.load(shared_data / "tissue" / case / "truth.nii.gz").dataobj)
    scores = [dice((labels == code) & (truth > 0), truth == number) for number, code in enumerate(CODES, 1)]
    assert (np.array(scores) >= least).all()


def layered(contrast, ventricles, white, gray):
    """Nested ellipsoids with those radii, and their labels."""
    radius = np.sqrt(
        sum(
            (axis / size) ** 2
            for axis, size in zip(np.ogrid[-24:24, -24:24, -24:24], (19, 22, 18), strict=True)
        )
    )
    labels = np.select([radius < ventricles, radius < white, radius < gray, radius < 1], [3, 2, 1, 3], 0)
    csf, gm, wm = LEVELS[contrast]
    data = (np.array([0, gm, wm, csf])[labels] + np.random.default_rng(0).normal(0, 20, labels.shape)) * (
        labels > 0
    )
    return nib.Nifti1Image(data.astype(np.float32), np.diag([2.0, 2, 2, 1])), labels


@pytest.mark.parametrize("contrast", ["t1", "t2", "pd"])
@pytest.mark.parametrize(
    "radii", [(0.2, 0.65, 0.88), (0.2, 0.5, 0.8), (0.65, 0.8, 0.95), (0.2, 0.8, 0.93), (0, 0.75, 0.9)]
)
def test_plain_layers_of_any_thickness(contrast, radii):
    image, labels = layered(contrast, *radii)
    assert np.mean(segment_tissue(image).labels == labels) > 0.998


def test_mask_without_pure_fluid_keeps_gray_matter_whole():
    image, labels = layered("t1", 0, 0.75, 1)
    result = segment_tissue(image)
    assert dice(result.labels == 1, labels == 1) > 0.99
    assert result.volumes["CSF"] < 0.01 * result.volumes["mask"]


def test_edge_blended_with_the_background_is_not_pure_fluid():
    phantom = brain_phantom()
    result = segment_tissue(phantom.image(ndimage.shift(phantom.data, 0.4, order=1)))
    assert result.tissues.model.levels[0] == pytest.approx(LEVELS["t1"][0], rel=0.1)


def test_half_a_brain_has_no_intracranial_volume():
    phantom = template_phantom()
    assert "ICV" not in segment_tissue(phantom.image(phantom.data[:, :, 50:])).volumes
