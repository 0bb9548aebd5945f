import nibabel as nib
import numpy as np
import pytest
from phantoms import dice, template_phantom
from tumor_phantoms import motion, plaques, tumor_phantom

from softvox import InputError, segment_tissue

T1, FLAIR = template_phantom(skull=True), template_phantom("flair", skull=True, seed=1)
SPOTS = plaques(T1)
DARK, BRIGHT = np.where(SPOTS, T1.data * 0.8, T1.data), np.where(SPOTS, FLAIR.data * 1.6, FLAIR.data)


@pytest.fixture(scope="module")
def healthy():
    return segment_tissue(T1.image(), flair=FLAIR.image())


def test_a_healthy_brain_has_none(healthy):
    assert healthy.volumes["WMH"] < 0.5 and healthy.verdict == "pass"
    assert segment_tissue(FLAIR.image()).volumes["WMH"] < 0.5


def test_a_flair_in_another_place_draws_them_and_they_count_as_white_matter(healthy):
    moved = FLAIR.image(BRIGHT, motion((12, -6, 9), (30, -20, 15)) @ FLAIR.affine)
    result = segment_tissue(T1.image(DARK), flair=moved)
    assert dice(result.lesions, SPOTS) > 0.9 and result.lesion_count == 6 and result.verdict == "pass"
    assert np.array_equal(result.lesions, result.regions == 77)
    assert result.volumes["WMH"] == pytest.approx(result.lesions.sum() * 0.008, rel=0.005)
    assert (result.fractions["WM"][result.lesions] == 1).all() and "WMH" not in result.notes
    assert result.volumes["WM"] == pytest.approx(healthy.volumes["WM"], rel=0.005)
    total, near, deep, low = result.lesion_volumes.values()
    assert near + deep == pytest.approx(total) and 0.2 < near / total < 0.6 and low == 0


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
