"""Pack what softvox needs of fsaverage5: python -m training.fsaverage DATA/training/fsaverage5"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import BUNDLE


def packed(folder: Path) -> dict[str, NDArray]:
    """The folder holds lh.white.gii.gz and so on. Both sides share one sphere and one table of parcels."""

    def read(name: str) -> nib.GiftiImage:
        return nib.GiftiImage.from_filename(folder / f"{name}.gii.gz")

    sphere, triangles = read("lh.sphere").agg_data()
    table = read("lh.aparc").labeltable.labels
    arrays = {
        "sphere": sphere,
        "triangles": triangles.astype(np.uint16),
        "names": np.array([label.label for label in table]),
        "colors": np.rint([np.multiply(label.rgba[:3], 255) for label in table]).astype(np.uint8),
    }
    for side, prefix in (("left", "lh"), ("right", "rh")):
        arrays[f"{side}_white"] = read(f"{prefix}.white").agg_data()[0].astype(np.float16)
        arrays[f"{side}_parcels"] = read(f"{prefix}.aparc").agg_data().astype(np.uint8)
        for name in ("sulc", "curv"):
            arrays[f"{side}_{name}"] = read(f"{prefix}.{name}").agg_data().astype(np.float16)
    return arrays


if __name__ == "__main__":
    np.savez_compressed(BUNDLE, allow_pickle=False, **packed(Path(sys.argv[1])))
