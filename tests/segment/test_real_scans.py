"""Real brains and whole heads. They need the evaluation data."""

import nibabel as nib
import numpy as np
import pytest
from phantoms import CODES, dice

from softvox import InputError, segment_tissue, segment_tumor


@pytest.mark.parametrize(
    ("case", "least"), [("brainweb-1mm", (0.94, 0.943, 0.952)), ("oasis-1005", (0.92, 0.945, 0.92))]
)
def test_tissues_against_their_truth(shared_data, case, least):
    labels = segment_tissue(shared_data / "tissue" / case / "t1.nii.gz").labels
    truth = np.asarray(nib.load(shared_data / "tissue" / case / "truth.nii.gz").dataobj)
    scores = [dice((labels == code) & (truth > 0), truth == number) for number, code in enumerate(CODES, 1)]
    assert (np.array(scores) >= least).all()


@pytest.mark.parametrize("person", ["05", "07"])
def test_elderly_heads_in_two_contrasts(shared_data, person):
    t1, flair = (segment_tissue(shared_data / f"elderly/{person}/{name}.nii.gz") for name in ("t1", "flair"))
    assert (t1.contrast, flair.contrast) == ("t1", "flair")
    assert 1300 < t1.volumes["ICV"] < 1600 and 0.6 < t1.volumes["brain"] / t1.volumes["ICV"] < 0.75
    assert flair.volumes["ICV"] == pytest.approx(t1.volumes["ICV"], rel=0.04)
    assert t1.volumes["WMH"] > 10
    assert t1.verdict == flair.verdict == "pass"


@pytest.mark.parametrize(("name", "within"), [("t2", 0.06), ("t1c", 0.05)])
def test_other_contrasts_of_a_patient(shared_data, name, within):
    t1, other = (segment_tissue(shared_data / f"lesions/ms-07/{each}.nii.gz") for each in ("t1", name))
    for tissue in ("GM", "WM"):
        assert other.volumes[tissue] == pytest.approx(t1.volumes[tissue], rel=within)


@pytest.mark.parametrize("visit", ["p01-visit1", "p03-visit2"])
def test_thick_sliced_heads_have_one_intracranial_volume(shared_data, visit):
    t1, t2 = (segment_tissue(shared_data / f"clinical/{visit}/{name}.nii.gz") for name in ("t1", "t2"))
    assert t2.volumes["ICV"] == pytest.approx(t1.volumes["ICV"], rel=0.02)


def test_a_stripped_brain_with_atrophy_and_lesions(shared_data):
    result = segment_tissue(shared_data / "lesions/ms-19/t1.nii.gz")
    lesions = nib.load(shared_data / "lesions/ms-19/truth.nii.gz").get_fdata() > 0
    assert result.tissues.subject.mask_source == "stripped"
    assert np.mean(result.labels[lesions] == 2) > 0.75 and np.mean(result.labels[lesions] == 1) < 0.2


@pytest.mark.parametrize(("case", "least"), [("ms-07", 0.45), ("ms-19", 0.8)])
def test_lesions_against_the_raters(shared_data, case, least):
    t1, flair, truth = (shared_data / f"lesions/{case}/{name}.nii.gz" for name in ("t1", "flair", "truth"))
    assert dice(segment_tissue(t1, flair=flair).lesions, nib.load(truth).get_fdata() > 0) > least


@pytest.mark.parametrize("contrast", ["t1", "flair"])
def test_the_top_of_a_head_shows_its_contrast_without_a_hippocampus(shared_data, contrast):
    head = nib.as_closest_canonical(nib.load(shared_data / f"elderly/07/{contrast}.nii.gz"))
    result = segment_tissue(head.slicer[:, :, head.shape[2] * 2 // 3 - 3 :])
    assert (result.contrast, result.verdict) == (contrast, "check")


def test_dura_does_not_pass_for_a_pd_heads_fluid(shared_data):
    fluid, _, white = segment_tissue(shared_data / "scans/head-pd.nii.gz").tissues.model.means
    assert fluid > white


def test_another_persons_flair_fails(shared_data):
    with pytest.raises(InputError, match="one person"):
        segment_tissue(shared_data / "elderly/01/t1.nii.gz", flair=shared_data / "elderly/03/flair.nii.gz")


@pytest.mark.parametrize("scan", ["elderly/01/flair", "elderly/03/flair", "scans/head-flair-elderly"])
def test_white_matter_disease_is_no_tumor(shared_data, scan):
    result = segment_tumor(shared_data / f"{scan}.nii.gz")
    assert not result.found and result.lesion_ml > 10


def test_slit_ventricles_keep_their_fluid_apart_from_the_cortex(shared_data):
    fluid, gray, _ = segment_tissue(shared_data / "cortex/nomis-19/t1.nii.gz").tissues.model.means
    assert fluid < 0.4 * gray
