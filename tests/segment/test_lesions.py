import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from phantoms import dice, template_phantom
from scipy import ndimage
from tumor_phantoms import motion, plaques, tumor_phantom

from softvox import InputError, segment_tissue
from softvox.io.names import segment_endings
from softvox.segment.lesions.foci import summits
from softvox.space.scan import Scan

T1, FLAIR = template_phantom(skull=True), template_phantom("flair", skull=True, seed=1)
SPOTS = plaques(T1)
DARK, BRIGHT = np.where(SPOTS, T1.data * 0.8, T1.data), np.where(SPOTS, FLAIR.data * 1.6, FLAIR.data)


@pytest.fixture(scope="module")
def healthy():
    return segment_tissue(T1.image(), flair=FLAIR.image())


def test_a_healthy_brain_has_none(healthy):
    assert healthy.volumes["WMH"] < 0.5 and healthy.verdict == "pass"
    assert segment_tissue(FLAIR.image()).volumes["WMH"] < 0.5


@pytest.fixture(scope="module")
def moved():
    flair = FLAIR.image(BRIGHT, motion((12, -6, 9), (30, -20, 15)) @ FLAIR.affine)
    return flair, segment_tissue(T1.image(DARK), flair=flair)


def test_a_flair_in_another_place_draws_them_and_they_count_as_white_matter(healthy, moved):
    _, result = moved
    assert dice(result.lesions, SPOTS) > 0.9 and result.lesion_count == 6 and result.verdict == "pass"
    assert np.array_equal(result.lesions, result.regions == 77)
    assert np.array_equal(result.lesions, result.lesion_probability > 0.5)
    assert result.volumes["WMH"] == pytest.approx(result.lesions.sum() * 0.008, rel=0.005)
    assert (result.fractions["WM"][result.lesions] == 1).all() and "WMH" not in result.notes
    assert result.volumes["WM"] == pytest.approx(healthy.volumes["WM"], rel=0.005)
    total, near, deep, low = result.lesion_volumes.values()
    assert near + deep == pytest.approx(total) and 0.2 < near / total < 0.6 and low == 0
    assert sum(each.volume_ml for each in result.each_lesion) == pytest.approx(total)


def test_the_mask_is_also_on_the_flairs_grid_and_the_transform_leads_there(moved, tmp_path):
    flair, result = moved
    paths = result.save(tmp_path)
    assert set(paths) == set(segment_endings("t1", template=False, flair=True))
    mask = nib.load(paths["space-FLAIR_label-WMH_mask.nii.gz"])
    assert np.allclose(mask.affine, flair.affine, atol=1e-4) and dice(mask.get_fdata() > 0, SPOTS) > 0.9
    aligned = nib.load(paths["desc-aligned_FLAIR.nii.gz"]).get_fdata()
    assert np.corrcoef(aligned[T1.mask], BRIGHT[T1.mask])[0, 1] > 0.9 and not aligned[~result.mask].any()
    numbers = np.array(paths["from-FLAIR_to-T1w_mode-image_xfm.txt"].read_text().split()[9:21], float)
    lps = np.array([-1, -1, 1])
    for row in np.loadtxt(paths["desc-each_lesions.tsv"], delimiter="\t", skiprows=1, usecols=(3, 4, 5)):
        there = lps * (numbers[:9].reshape(3, 3) @ (lps * row) + numbers[9:])
        assert SPOTS[tuple(nib.affines.apply_affine(np.linalg.inv(flair.affine), there).round().astype(int))]


def test_small_lesions_are_found_and_placed_and_the_ventricles_lining_is_left_out(healthy):
    places = {
        (27, -8, 36): "deep white",
        (-44, -8, 30): "juxtacortical",
        (-24, -30, 28): "periventricular",
        (14, -20, 8): "deep gray",
        (6, -28, -34): "infratentorial",
        (-22, -48, -38): "infratentorial",
    }
    points = nib.affines.apply_affine(T1.affine, np.moveaxis(np.indices(T1.mask.shape), 0, -1))
    spots = np.min([np.linalg.norm(points - mm, axis=-1) for mm in places], axis=0) < 3.5
    lining = ndimage.binary_dilation(np.isin(healthy.regions, (4, 43))) & np.isin(healthy.regions, (2, 41))
    flair = np.where(spots, 1150, FLAIR.data * np.where(lining, 1.5, 1))
    result = segment_tissue(T1.image(np.where(spots, 0.85 * T1.data, T1.data)), flair=FLAIR.image(flair))
    for mm, place in places.items():
        assert [each.place for each in result.each_lesion if np.linalg.norm(each.center - mm) < 4] == [place]
    assert result.lesions[spots].mean() > 0.8 and result.lesions[lining].mean() < 0.1
    assert (
        result.lesion_counts["infratentorial"] == 2
        and sum(result.lesion_counts.values()) == result.lesion_count
    )


@given(arrays(np.float32, (3, 4, 5), elements=st.integers(0, 1000), unique=True))
def test_each_voxel_climbs_to_a_peak(values):
    voxels = np.array(np.nonzero(values >= 0))
    reached = summits(voxels, values.ravel(), Scan(values, np.eye(4)))
    peaks = np.flatnonzero(values == ndimage.maximum_filter(values, 3))
    assert set(reached) == set(peaks) and (values.ravel()[reached] >= values.ravel()).all()


def test_a_flair_alone_draws_them():
    assert dice(segment_tissue(FLAIR.image(BRIGHT)).lesions, SPOTS) > 0.9


def test_the_commands_tell_of_them(cli, tmp_path):
    t1, flair = tmp_path / "t1.nii", tmp_path / "flair.nii"
    nib.save(T1.image(DARK), t1)
    nib.save(FLAIR.image(BRIGHT), flair)
    assert "Lesions: 6;" in cli("segment", t1, "--flair", flair, "-o", tmp_path).out
    assert dice(nib.load(tmp_path / "t1_label-WMH_mask.nii.gz").get_fdata() > 0, SPOTS) > 0.9
    assert (tmp_path / "t1_lesions.tsv").read_text().splitlines()[1].endswith("\t1.0000\t6")
    assert "6 lesions" in (tmp_path / "t1_report.html").read_text()
    said = cli("tumor", flair, "-o", tmp_path).out
    assert all(words in said for words in ("No tumor", "white-matter lesions", "--flair"))


def test_another_contrast_is_refused_as_the_flair():
    with pytest.raises(InputError, match=r"expected a FLAIR.*as in a T2"):
        segment_tissue(T1.image(), flair=template_phantom("t2").image())


@pytest.mark.parametrize("is_cavity", [False, True])
def test_a_large_mass_or_cavity_is_noticed_and_left_out(is_cavity):
    tumor, t1 = tumor_phantom(), template_phantom()
    scan = t1.image(np.where(tumor.truth, t1.data * 0.05 + (280 if is_cavity else 520), t1.data))
    result = segment_tissue(scan, flair=None if is_cavity else tumor.image())
    assert result.verdict == "check" and "mass or cavity" in result.reasons[0]
    assert dice(result.labels == 7, tumor.truth) > 0.75
    assert np.array_equal(result.labels == 7, result.mask & (sum(result.fractions.values()) == 0))
    by_hand = segment_tissue(scan, exclude=t1.image(tumor.truth.astype(np.uint8)))
    assert result.volumes["brain"] == pytest.approx(by_hand.volumes["brain"], rel=0.01)
