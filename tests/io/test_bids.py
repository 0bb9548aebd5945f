import pytest
from study_datasets import scan_path

from softvox.errors import InputError
from softvox.io.atomic import Drafts
from softvox.io.bids.dataset import BidsScan, choose_scans, find_scans
from softvox.io.bids.derivatives import ScanResults, begin_derivatives
from softvox.io.bids.masks import find_mask
from softvox.io.bids.record import Record


def touch(dataset, *names):
    for name in names:
        scan_path(dataset, name).touch()


def test_finds_magnitude_scans_of_three_contrasts(tmp_path):
    wanted = [
        "sub-01_T1w.nii.gz",
        "sub-01_T2w.nii",
        "sub-02_ses-a_run-1_part-mag_T1w.nii.gz",
        "sub-02_ses-b_PDw.nii",
    ]
    touch(
        tmp_path,
        *wanted,
        "sub-01_T1w.json",
        "sub-02_ses-a_run-1_part-phase_T1w.nii.gz",
    )
    (tmp_path / "sub-01/anat/._sub-01_T1w.nii.gz").touch()
    touch(tmp_path / "derivatives/other", "sub-01_desc-preproc_T1w.nii.gz")
    assert [scan.name.rpartition("/")[2] for scan in find_scans(tmp_path).scans] == wanted
    assert [scan.session for scan in find_scans(tmp_path, ["sub-02", "02"]).scans] == ["ses-a", "ses-b"]
    assert [scan.stem for scan in choose_scans(tmp_path, find_scans(tmp_path), (), "t2")] == [
        "sub-01_acq-T2w"
    ]


def test_other_anatomical_suffixes_get_names_of_their_own(tmp_path):
    touch(tmp_path, *(f"sub-01_run-1_{suffix}.nii" for suffix in ("T1w", "UNIT1", "PD", "PDw")))
    assert {scan.stem: scan.contrast for scan in find_scans(tmp_path).scans} == {
        "sub-01_run-1": "t1",
        "sub-01_acq-UNIT1_run-1": "t1",
        "sub-01_acq-PD_run-1": "pd",
        "sub-01_acq-PDw_run-1": "pd",
    }


def test_a_flair_is_taken(tmp_path):
    touch(tmp_path, "sub-01_T1w.nii", "sub-01_FLAIR.nii")
    assert {scan.contrast for scan in find_scans(tmp_path).scans} == {"t1", "flair"}


UNUSED = {
    "sub-01/anat/sub-01_t1w.nii.gz": "spells its suffix T1w",
    "sub-01/anat/sub-01_inv-1_MP2RAGE.nii.gz": "not one that is segmented",
    "sub-01/anat/sub-01_part-phase_T1w.nii": "not a magnitude",
    "sub-01/anat/sub-01_T2w.mgz": "not a .nii",
    "sub-01/anat/T1w.nii": "does not begin with sub-",
    "sub-01/anat/old/sub-01_T1w.nii": "not in a sub-*/anat",
    "sub-01/func/sub-01_task-rest_bold.nii.gz": "not one that is segmented",
    "sub-02/sub-02_T1w.nii.gz": "not in a sub-*/anat",
    "sub-03/anat/sub-02_T1w.nii.gz": "different participants",
    "sub-03/ses-a/anat/sub-03_ses-b_T1w.nii.gz": "different sessions",
    "sub-03/visit2/anat/sub-03_T1w.nii.gz": "not in a sub-*/anat",
    "subject04/anat/sub-04_T1w.nii.gz": "not in a sub-*/anat",
    "sub-05_T1w.nii.gz": "not in a sub-*/anat",
}


def test_every_other_image_is_named_with_its_reason(tmp_path):
    touch(tmp_path, "sub-01_T1w.nii.gz")
    not_raw = ["sourcedata/a.nii", ".git/a.nii", "out/dataset_description.json", "out/sub-01/a.nii", "README"]
    for name in [*UNUSED, *not_raw]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    scans, unused = find_scans(tmp_path)
    assert [scan.name for scan in scans] == [
        "sub-01/anat/sub-01_T1w.nii.gz"
    ] and unused.keys() == UNUSED.keys()
    assert all(words in unused[name] for name, words in UNUSED.items())
    with pytest.raises(InputError, match=r"found none.*sub-02/sub-02_T1w.nii.gz: it is not in"):
        choose_scans(tmp_path, find_scans(tmp_path), ["02"], None)


@pytest.mark.parametrize("label", ["1", "0*", "", "01/anat"])
def test_refuses_an_unknown_participant(tmp_path, label):
    touch(tmp_path, "sub-01_T1w.nii.gz")
    with pytest.raises(InputError, match="it has no sub-"):
        find_scans(tmp_path, ["01", label])


@pytest.mark.parametrize(
    ("scans", "masks", "expected"),
    [
        (["T1w"], ["desc-brain", "space-MNI152NLin2009cAsym_desc-brain", "desc-ribbon"], "desc-brain"),
        (["T1w"], ["space-orig_label-brain"], "space-orig_label-brain"),
        (["run-02_T1w"], ["desc-brain", "run-1_desc-brain", "run-2_desc-brain"], "run-2_desc-brain"),
        (["ses-a_run-1_T1w"], ["desc-brain"], "desc-brain"),
        (["acq-x_T2w"], ["acq-x_desc-brain", "acq-xT2w_desc-brain"], "acq-xT2w_desc-brain"),
        (["ses-a_T1w", "ses-b_T1w"], ["desc-brain", "ses-b_desc-brain"], "found none"),
        (["T1w"], ["space-MNI152NLin2009cAsym_desc-brain"], "found none"),
        (["acq-x_run-1_T1w"], ["acq-x_desc-brain", "run-1_desc-brain"], "fit alike"),
        (["acq-space_T2w"], ["acq-mprage_desc-brain", "space-MNI_desc-brain"], "acq-mprage_desc-brain"),
        (["ses-a_run-2_T1w"], ["ses-a_run-1_desc-brain", "ses-b_desc-brain"], "ses-a_run-1_desc-brain"),
        (["acq-space_T2w"], ["acq-a_desc-brain", "acq-b_desc-brain"], "fit alike"),
    ],
)
def test_picks_the_mask_that_belongs_to_the_scan(tmp_path, scans, masks, expected):
    dataset, derivatives = tmp_path / "raw", tmp_path / "other"
    touch(dataset, *(f"sub-01_{name}.nii.gz" for name in scans))
    touch(derivatives, *(f"sub-01_{name}_mask.nii.gz" for name in masks))
    scan = find_scans(dataset).scans[0]
    if expected in masks:
        assert find_mask(derivatives, dataset, scan).name == f"sub-01_{expected}_mask.nii.gz"
    else:
        with pytest.raises(InputError, match=expected):
            find_mask(derivatives, dataset, scan)


def test_keeps_the_owners_additions(tmp_path):
    description = tmp_path / "dataset_description.json"
    description.write_text('{"Authors": ["A"], "GeneratedBy": [{"Name": "softvox", "Version": "0"}]}')
    (tmp_path / ".bidsignore").write_text("notes.txt")
    begin_derivatives(tmp_path)
    begin_derivatives(tmp_path)
    lines = (tmp_path / ".bidsignore").read_text().splitlines()
    assert "Authors" in description.read_text()
    assert lines[0] == "notes.txt" and lines.count("*_report.html") == 1


def test_sweeping_spares_the_draft_of_the_scan_next_door(tmp_path):
    mine, other = (
        ScanResults(tmp_path, BidsScan(f"sub-01/anat/sub-01{run}_T1w.nii", "t1")) for run in ("", "_run-2")
    )
    with (
        pytest.raises(KeyboardInterrupt),
        Drafts(writer=mine.scan.stem) as my_drafts,
        Drafts(writer=other.scan.stem) as other_drafts,
    ):
        stale, live = my_drafts.stage(mine.path("dseg.tsv")), other_drafts.stage(other.path("dseg.tsv"))
        stale.touch()
        live.touch()
        mine.sweep()
        assert live.exists() and not stale.exists()
        raise KeyboardInterrupt


@pytest.mark.parametrize("content", ["", "[]", '{"format": 3, "record": {"status": "done"}}'])
def test_a_damaged_or_foreign_record_counts_as_none(tmp_path, content):
    results = ScanResults(tmp_path, BidsScan("sub-01/anat/sub-01_T1w.nii", "t1"))
    results.write_record(Record("failed", "why"))
    assert results.read_record() == Record("failed", "why")
    results.path("status.json").write_text(content)
    assert results.read_record() is None
