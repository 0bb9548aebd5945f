"""A study's folder as a release wrote it, less its images and pages. Never write one again: add new ones."""

import shutil
from pathlib import Path

from study_datasets import read_tsv, scan_path

from softvox.api.study_group import summarize_study
from softvox.io.bids.dataset import find_scans
from softvox.io.bids.derivatives import ChangeResults, ScanResults

TABLES = "group_volumes.tsv", "group_visits.tsv", "group_changes.tsv"


def test_a_study_of_0_2_0_gives_its_own_tables_again_with_its_marks(tmp_path):
    dataset, output = tmp_path / "raw", tmp_path / "out"
    shutil.unpack_archive(Path(__file__).parent / "kept/0.2.0.zip", output)
    tables = {name: read_tsv(output / name) for name in TABLES}
    # What is left out stands as a broken link, as after `datalad drop`.
    for row in tables["group_volumes.tsv"]:
        scan_path(dataset, Path(row["scan"]).name).symlink_to("dropped")
    scans = find_scans(dataset).scans
    for results in (kind(output, scan) for scan in scans for kind in (ScanResults, ChangeResults)):
        for ending in record.sizes if (record := results.read_record()) else ():
            results.path(ending).symlink_to("dropped")

    summary = summarize_study(dataset, output)
    assert (len(summary.measured), list(summary.missing)) == (4, ["sub-3/anat/sub-3_T1w.nii.gz"])
    for name, rows in tables.items():  # they may have gained columns
        assert [{column: row[column] for column in rows[0]} for row in read_tsv(output / name)] == rows
    assert [row["mark"] for row in read_tsv(summary.table)] == ["good", "n/a", "n/a", "bad", "n/a"]
    assert [row["status"] for row in read_tsv(summary.changes)] == ["done"]
    extras = [ScanResults(output, scan).read_record().provenance.extras for scan in scans]
    assert extras == [[], [], [], ["template"], []]
