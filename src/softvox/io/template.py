"""The bundled MNI152 2009a template. Its source and terms are in mni152/NOTICE."""

from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np

from softvox.io.nifti import to_scan
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.threads import thread_map


def template_path(kind: str = "t1") -> Path:
    """The file of the "t1" image or of the "gm" or "wm" probabilities."""
    return Path(__file__).with_name("mni152") / f"mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"


def _at_two_millimeters(kind: str) -> Scan:
    path = template_path(kind)
    scan = to_scan(nib.Nifti1Image.from_filename(path), path)
    data = scan.data[::2, ::2, ::2].T.astype(np.float32)
    data /= data.max()
    return Scan(data, scan.affine[:, [2, 1, 0, 3]] @ np.diag([2, 2, 2, 1]))


@cache
def load_template() -> Template:
    return Template(*thread_map(_at_two_millimeters, ("t1", "gm")))
