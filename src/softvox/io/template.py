"""The bundled MNI152 2009a template. Its source and terms are in mni152/NOTICE."""

from functools import cache
from pathlib import Path

import numpy as np

from softvox.io.nifti import load_image, to_scan
from softvox.segment.normalize import Template
from softvox.space.scan import Scan


def template_path(kind: str = "t1") -> Path:
    """The file of the "t1" image or of the "gm" or "wm" probabilities."""
    return Path(__file__).with_name("mni152") / f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"


@cache
def read_template() -> Template:
    scans = (to_scan(load_image(template_path(kind)), kind) for kind in ("gm", "wm"))
    # Turned so that the voxels lie in memory as in the file.
    return Template(
        *(Scan(scan.data.T / np.float32(scan.data.max()), scan.affine[:, [2, 1, 0, 3]]) for scan in scans)
    )
