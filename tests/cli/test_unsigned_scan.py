"""`make lowest` runs this with the oldest libraries that we allow, since older NumPys crash on it."""

import subprocess
import sys

import nibabel as nib
import numpy as np
from phantoms import template_phantom


def test_an_unsigned_scan_is_segmented_like_a_signed_one(tmp_path):
    phantom = template_phantom()
    for dtype in "uint16", "int16":
        nib.save(phantom.image(phantom.data.round().clip(0).astype(dtype)), tmp_path / f"{dtype}.nii.gz")
        command = [sys.executable, "-m", "softvox", "segment", f"{dtype}.nii.gz", "-o", "out"]
        subprocess.run(command, cwd=tmp_path, check=True)
    unsigned, signed = (
        nib.load(tmp_path / f"out/{dtype}_dseg.nii.gz").get_fdata() for dtype in ("uint16", "int16")
    )
    assert np.unique(unsigned).tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(unsigned, signed)
