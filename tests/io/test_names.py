from pathlib import Path

import pytest

from softvox.io.delimited import delimited_bytes
from softvox.io.names import contrast_stem, file_stem


@pytest.mark.parametrize(
    ("name", "contrast", "stem"),
    [
        ("sub-01_ses-a_desc-preproc_T1w.nii.gz", "t1", "sub-01_ses-a"),
        ("sub-01_ses-a_run-2_T2w.nii", "t2", "sub-01_ses-a_acq-T2w_run-2"),
        ("sub-01_acq-fast_PDw.nii.gz", "pd", "sub-01_acq-fastPDw"),
        ("scan.v2.nii.svx", "t1", "scan.v2"),
        ("mine_T1w.nii", "t1", "mine_T1w"),
    ],
)
def test_stems(name, contrast, stem):
    assert contrast_stem(file_stem(Path(name)), contrast) == stem


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert (
        delimited_bytes(["=a"], [["=1+1"], ["-1+1"], ["@x"], ["-1.5"], [-2]])
        == b"'=a\n'=1+1\n'-1+1\n'@x\n-1.5\n-2\n"
    )


def test_genotypes_and_grades_are_written_as_typed():
    cells = ["+/-", "-/-", "-/Y", "++", "+/-cmd|' /C calc'!A0", "-A1"]
    written = delimited_bytes(["gene"], [[cell] for cell in cells]).decode().splitlines()[1:]
    assert written == [*cells[:4], *(f"'{cell}" for cell in cells[4:])]
