"""The mL drawn in each real FLAIR with no tumor, as given and in about 6 mm slices. Usage: DATA_FOLDER"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from cases import show

from softvox.api.tumor import segment_tumor
from softvox.space.resample import coarsen
from softvox.space.scan import Scan


def main(data):
    print(f"{'':24}{'as given':>10}{'6 mm':>10}")
    for path in sorted(set(data.glob("**/*flair*.nii.gz")) - set(data.glob("tumor/**/*"))):
        image = nib.load(path)
        thick = coarsen(Scan(image.get_fdata(), image.affine), np.array([0, 0, 6.2]))
        forms = image, nib.Nifti1Image(thick.data, thick.affine)
        show(str(path.relative_to(data))[:23], [segment_tumor(form).volumes["tumor"] for form in forms])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
