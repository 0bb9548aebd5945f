import pytest
from study_datasets import scan_path

from softvox.errors import InputError
from softvox.io.atomic import Drafts
from softvox.io.bids.dataset import BidsScan, find_mask, find_scans
from softvox.io.bids.derivatives import Record, ScanResults, begin_derivatives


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
        "sub-01_FLAIR.nii.gz",
        "sub-01_T1w.json",
        "sub-02_ses-a_run-1_part-phase_T1w.nii.gz",
    )
    (tmp_path / "sub-01/anat/._sub-01_T1w.nii.gz").touch()
    touch(tmp_path / "derivatives/other", "sub-01_desc-preproc_T1w.nii.gz")
    assert [scan.name.rpartition("/")[2] for scan in find_scans(tmp_path)] == wanted
    assert [scan.session for scan in find_scans(tmp_path, ["sub-02", "02"])] == ["ses-a", "ses-b"]
    assert [scan.stem for scan in find_scans(tmp_path, contrast="t2")] == ["sub-01_acq-T2w"]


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
    ],
)
def test_picks_the_mask_that_belongs_to_the_scan(tmp_path, scans, masks, expected):
    dataset, derivatives = tmp_path / "raw", tmp_path / "other"
    touch(dataset, *(f"sub-01_{name}.nii.gz" for name in scans))
    touch(derivatives, *(f"sub-01_{name}_mask.nii.gz" for name in masks))
    scan = find_scans(dataset)[0]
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


@pytest.mark.parametrize("content", ["", "[]", '{"format": 2, "record": {"status": "done"}}'])
def test_a_damaged_or_foreign_record_counts_as_none(tmp_path, content):
    results = ScanResults(tmp_path, BidsScan("sub-01/anat/sub-01_T1w.nii", "t1"))
    results.write_record(Record("failed", "why"))
    assert results.read_record() == Record("failed", "why")
    results.path("status.json").write_text(content)
    assert results.read_record() is None
