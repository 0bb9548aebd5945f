"""Make the inputs of speed.py: FOLDER/small and FOLDER/large hold the same names, ten times apart in size."""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
from PIL import Image
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

import softvox
from softvox.io.scans import read_scan
from softvox.space.resample import resample
from softvox.space.scan import Scan

GROWTH = 10


def save(path, scan, spacing, dtype=np.int16):
    """On a grid of that spacing."""
    steps = np.asarray(spacing) / scan.spacing
    shape, affine = tuple((scan.data.shape / steps).astype(int)), scan.affine @ np.diag([*steps, 1])
    data = resample(scan, shape, affine)
    data *= np.float32(1000 / data.max())
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(data.astype(dtype), affine), path)


def save_dicom(folder, path):
    image, series, study = nib.as_closest_canonical(nib.load(path)), generate_uid(), generate_uid()
    sides = [float(f"{side:.4f}") for side in image.header.get_zooms()]
    folder.mkdir()
    for number, plane in enumerate(np.asarray(image.dataobj)[::-1, ::-1].T):
        file = pydicom.Dataset()
        file.file_meta = pydicom.dataset.FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.set_pixel_data(np.ascontiguousarray(plane, np.uint16), "MONOCHROME2", 16)
        file.SOPClassUID, file.Modality, file.Manufacturer = MRImageStorage, "MR", "SIEMENS"
        file.StudyInstanceUID, file.SeriesInstanceUID, file.SeriesNumber = study, series, 1
        file.InstanceNumber, file.ImagePositionPatient = number + 1, [0, 0, round(number * sides[2], 4)]
        file.ImageOrientationPatient, file.PixelSpacing, file.SliceThickness = (
            [1, 0, 0, 0, 1, 0],
            sides[1::-1],
            sides[2],
        )
        file.save_as(folder / f"{number}.dcm", enforce_file_format=True)


def save_table(path, rows, rng):
    points = (
        rng.normal(size=(rows, 8))
        + 3 * np.random.default_rng(1).normal(size=(5, 8))[rng.integers(5, size=rows)]
    )
    np.savetxt(path, points, "%.4f", ",", header=",".join("abcdefgh"), comments="")


def make(data, root):
    def read(name):
        return read_scan(data / name).scan

    head, rng = read("scans/philips-t1-dicom.zip"), np.random.default_rng(0)
    brain = Scan(head.data * softvox.segment_tissue(data / "scans/philips-t1-dicom.zip").mask, head.affine)
    scans = {
        "head": head,
        "brain": brain,
        **{name: read(f"lesions/ms-07/{name}.nii.gz") for name in ("t1", "t2", "flair")},
    }
    scans |= {f"tumor-{name}": read(f"tumor/Brats18_2013_23_1/{name}.nii.gz") for name in ("flair", "t2")}
    series, slices = nib.load(data / "codec/fmri_forrest.nii.gz"), np.load(data / "slices/cheng128.npz")
    images, labels = slices["images"], slices["label"]
    for size, share in (("small", 1 / GROWTH), ("large", 1)):
        folder, voxel = root / size, share ** (-1 / 3)
        for name, scan in scans.items():
            save(folder / f"{name}.nii.gz", scan, voxel)
        save(folder / "again.nii.gz", head, 1.03 * voxel)
        save(folder / "fine.nii.gz", brain, voxel / 2)
        save(folder / "float.nii.gz", brain, voxel, np.float32)
        save(folder / "thick.nii.gz", head, np.where(np.abs(head.affine[2, :3]) > 0.7, 5, 0.5 * share**-0.5))
        save_dicom(folder / "dicom", folder / "head.nii.gz")
        count = round(series.shape[3] // GROWTH * GROWTH * share)
        nib.save(series.slicer[..., :count], folder / "series.nii.gz")
        for number in range(round(20 * share)):
            save(folder / f"study/sub-{number}/anat/sub-{number}_T1w.nii.gz", head, 2 + number / 100)
        for name, rows in (("few", 2_000), ("some", 20_000), ("many", 1_000_000)):
            save_table(folder / f"{name}.csv", round(rows * share), rng)
        np.save(
            folder / "points.npy",
            np.loadtxt(folder / "many.csv", delimiter=",", skiprows=1, max_rows=round(200_000 * share)),
        )
        for index in rng.permutation(len(labels))[: round(1000 * share)]:
            (folder / f"slices/{labels[index]}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[index]).save(folder / f"slices/{labels[index]}/{index}.png")


if __name__ == "__main__":
    make(*map(Path, sys.argv[1:]))
