"""Brain extraction against a known brain, also when the head is moved, and beside deepbet on real heads.

    python benchmarks/tissue/extraction.py DATA

DATA holds tissue/brainweb-2mm (head, t1 and truth), scans/head-t1.nii.gz and scans/philips-t1-dicom.zip.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
from accuracy import dices, voxels
from scipy import ndimage

import softvox
from softvox.io.dicom.series import convert_series


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def simulated(case):
    head = nib.load(case / "head.nii.gz")
    stripped = voxels(case / "t1.nii.gz") > 0
    data, truth, stripped, brain = (
        np.pad(array.astype(np.float32), 25)
        for array in (
            head.get_fdata(),
            voxels(case / "truth.nii.gz"),
            stripped,
            ndimage.binary_fill_holes(stripped),
        )
    )

    def score(name, change=lambda array, order: array, gain=1, affine=head.affine):
        """Resampling blurs the image against its truth, so the stripped brain undergoes the same change."""
        changed, labels = change(data, order=1) * gain, change(truth, order=0)
        whole = softvox.segment_tissue(nib.Nifti1Image(changed.astype(np.float32), affine))
        bare = softvox.segment_tissue(
            nib.Nifti1Image((changed * change(stripped, order=0)).astype(np.float32), affine)
        )
        (_, gm, wm), (_, bare_gm, bare_wm) = dices(whole.labels, labels), dices(bare.labels, labels)
        print(
            f"{name:<26}mask {dice(whole.mask, change(brain, order=0) > 0):.3f}  GM {gm:.3f}  WM {wm:.3f}  "
            f"(stripped {bare_gm:.3f}, {bare_wm:.3f})  ICV {whole.volumes['ICV']:.0f} mL"
        )

    score("as it is")
    score("moved 40 mm", lambda array, order: np.roll(array, 20, axis=2))
    score("40% bias field", gain=1 + 0.35 * np.linspace(-1, 1, data.shape[1])[:, None])
    tilt = nib.affines.from_matvec(nib.eulerangles.euler2mat(x=np.radians(25)))
    score("tilted 25° in its header", affine=tilt @ head.affine)
    for name, axes in {"nodded": (1, 2), "leaned": (0, 2), "turned": (0, 1)}.items():
        for angle in (25, -25):
            score(
                f"{name} {angle}°, resampled", partial(ndimage.rotate, angle=angle, axes=axes, reshape=False)
            )


def beside_deepbet(scans, scratch):
    from deepbet import run_bet

    philips, _ = convert_series(scans / "philips-t1-dicom.zip", scratch, None)
    for name, scan in {"head-t1": scans / "head-t1.nii.gz", "Philips series": philips}.items():
        run_bet([str(scan)], None, [str(scratch / "mask.nii.gz")], no_gpu=True)
        overlap = dice(softvox.segment_tissue(scan).mask, voxels(scratch / "mask.nii.gz") > 0)
        print(f"{name}: Dice {overlap:.3f} with deepbet")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    simulated(data / "tissue/brainweb-2mm")
    with tempfile.TemporaryDirectory() as scratch:
        beside_deepbet(data / "scans", Path(scratch))
