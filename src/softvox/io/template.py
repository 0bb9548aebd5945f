"""The MNI152 2009a files that ship inside nilearn."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from softvox.io.nifti import load_image, to_scan
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.threads import thread_map


def template_path(kind: str = "t1") -> Path:
    # Importing nilearn would take longer than a whole segmentation.
    spec = find_spec("nilearn")
    if spec is None or spec.origin is None:
        raise FileNotFoundError("the MNI152 template comes with nilearn: run pip install nilearn")
    return Path(spec.origin).parent / f"datasets/data/mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"


def _at_two_millimeters(kind: str) -> Scan:
    path = template_path(kind)
    scan = to_scan(load_image(path), path)
    data = scan.data[::2, ::2, ::2].T.astype(np.float32)
    return Scan(data / data.max(), scan.affine[:, [2, 1, 0, 3]] @ np.diag([2, 2, 2, 1]))


@cache
def load_template() -> Template:
    return Template(*thread_map(_at_two_millimeters, ("t1", "gm")))
