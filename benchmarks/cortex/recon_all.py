"""The subject's folder: python benchmarks/cortex/recon_all.py DATA/cortex [placing | freesurfer | speed]"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.freesurfer import read_geometry, read_label
from nibabel.processing import resample_from_to
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from softvox.api.recon_all import recon_all
from softvox.cortex.fsaverage import average, globe
from softvox.space.sphere.locate import locate, values_at


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def regridded(image, millimeters, degrees=(0, 0, 0), mirror=1):
    """The same head as if scanned on another grid, with odd numbers of voxels."""
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * [mirror, 1, 1] * millimeters
    shape = (np.array([190, 240, 220]) / millimeters).astype(int) | 1
    middle = apply_affine(image.affine, np.array(image.shape) / 2)
    floats = nib.Nifti1Image(image.get_fdata(dtype=np.float32), image.affine)
    return resample_from_to(floats, (shape, from_matvec(axes, middle - axes @ shape / 2)), order=1)


def best_shift(image, points):
    """The move, in voxels, that would bring the points onto the image's most even level."""
    values = np.asarray(image, np.float32)

    def spread(shift):
        return ndimage.map_coordinates(values, (points + shift).T, order=1).std()

    simplex = np.vstack([np.zeros(3), np.eye(3) / 2])
    return optimize.minimize(spread, simplex[0], method="Nelder-Mead", options={"initial_simplex": simplex}).x


def placing(data, scratch):
    """From the files alone, by the transform that FreeSurfer's tools use."""
    head = nib.load(data / "aomic-2/t1.nii.gz")
    print("scan | white off orig.mgz, mm | mid-cortex in ribbon | in aseg | off fsaverage, mm: mean, shift")
    for name, image in {
        "as-it-is": head,
        "oblique": regridded(head, 1, (20, -12, 15)),
        "left-handed": regridded(head, 1, mirror=-1),
        "0.7-mm": regridded(head, 0.7),
        "all-three": regridded(head, 0.7, (20, -12, 15), -1),
    }.items():
        folder = recon_all(image, name, scratch).folder
        orig, ribbon, aseg = (nib.load(folder / f"mri/{kind}.mgz") for kind in ("orig", "ribbon", "aseg"))
        to_voxels = np.linalg.inv(orig.header.get_vox2ras_tkr())
        lines = (folder / "mri/transforms/talairach.xfm").read_text().replace(";", "").splitlines()
        to_mni305 = np.vstack([np.loadtxt(lines[-3:]), [0, 0, 0, 1]]) @ orig.affine
        rows = []
        for hemi, side, number in (("lh", "left", 3), ("rh", "right", 42)):
            cortex = read_label(folder / f"label/{hemi}.cortex.label")[::5]
            white, pial, sphere = (
                read_geometry(folder / f"surf/{hemi}.{kind}")[0][cortex]
                for kind in ("white", "pial", "sphere.reg")
            )
            white, pial = apply_affine(to_voxels, white), apply_affine(to_voxels, pial)
            middle, places = np.rint((white + pial) / 2).astype(int), locate(globe(), sphere.astype("f4"))
            usual = np.column_stack([values_at(axis, places) for axis in average(side).white.vertices.T])
            gaps = apply_affine(to_mni305, white) - usual
            rows.append(
                [
                    np.linalg.norm(best_shift(orig.dataobj, white)),
                    *(np.mean(np.asarray(each.dataobj)[*middle.T] == number) for each in (ribbon, aseg)),
                    np.linalg.norm(gaps, axis=1).mean(),
                    np.linalg.norm(gaps.mean(axis=0)),
                ]
            )
        print(name, *(f"{figure:.3f}" for figure in np.mean(rows, axis=0)), sep=" | ", flush=True)


def read_stats(path):
    lines = path.read_text().replace("CortexVol Total", "CortexVol, Total").splitlines()
    measures = [line.split(",") for line in lines if line.startswith("# Measure")]
    rows = [line.split() for line in lines if "#" not in line]
    return {fields[1].strip(): float(fields[3]) for fields in measures}, rows


def freesurfer(data, scratch):
    """Beside FreeSurfer's own files."""
    print("Dice | cortex | white matter | cortex of ribbon.mgz")
    for case in sorted(data.iterdir()):
        # These scans were cropped from FreeSurfer's grid, and with even sides they lie on it again.
        scan = nib.load(case / "t1.nii.gz")
        even = np.pad(scan.dataobj, [(0, side % 2) for side in scan.shape])
        folder = recon_all(nib.Nifti1Image(even, scan.affine), case.name, scratch).folder
        ours, ribbon = (nib.load(folder / f"mri/{kind}.mgz") for kind in ("aparc+aseg", "ribbon"))
        theirs = np.asarray(resample_from_to(nib.load(case / "aparc.nii.gz"), ours, order=0).dataobj)
        ours, ribbon = np.asarray(ours.dataobj), np.asarray(ribbon.dataobj)
        white = [2, 41, 77, *range(251, 256)]
        figures = (
            dice(ours > 1000, theirs > 1000),
            dice(np.isin(ours, white), np.isin(theirs, white)),
            dice(np.isin(ribbon, (3, 42)), theirs > 1000),
        )
        print(case.name, *(f"{figure:.3f}" for figure in figures), sep=" | ", flush=True)
    print("aomic-1, ours over FreeSurfer's")
    for name in ("aseg.stats", "lh.aparc.stats"):
        ours, theirs = read_stats(scratch / "aomic-1/stats" / name), read_stats(data / "aomic-1" / name)
        print(", ".join(f"{measure} {value / theirs[0][measure]:.3f}" for measure, value in ours[0].items()))
    ours, theirs = (np.array([row[1:7] for row in rows], float).T for _, rows in (ours, theirs))
    for name, a, b in zip(
        ["NumVert", "SurfArea", "GrayVol", "ThickAvg", "ThickStd", "MeanCurv"], ours, theirs, strict=True
    ):
        low, middle, high = np.quantile(a / b, (0, 0.5, 1))
        print(f"{name}: median {middle:.2f}, from {low:.2f} to {high:.2f}, r {np.corrcoef(a, b)[0, 1]:.2f}")


def speed(data, scratch):
    """Whole commands, taking turns; the median of five after one that may compile."""

    def seconds(*arguments):
        def clocks():
            return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

        start = clocks()
        subprocess.run([sys.executable, "-m", "softvox", *arguments], check=True, capture_output=True)
        return clocks() - start

    for case, threads in (("aomic-1", "1"), ("aomic-1", "2"), ("nomis-19", "1"), ("nomis-19", "2")):
        scan, name = data / case / "t1.nii.gz", f"{case}-{threads}"
        times = [
            [
                seconds("segment", scan, "--cortex", "-o", scratch / f"{name}-{n}", "--threads", threads),
                seconds(
                    "recon-all", "-i", scan, "-s", f"s{name}-{n}", "-sd", scratch, "-all", "-threads", threads
                ),
            ]
            for n in range(6)
        ]
        segment, recon = np.median(times[1:], axis=0)
        print(
            case,
            f"{threads} thread(s), wall and CPU:",
            segment.round(2),
            recon.round(2),
            (recon / segment).round(2),
        )


if __name__ == "__main__":
    for part in sys.argv[2:] or ("placing", "freesurfer", "speed"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(sys.argv[1]), Path(scratch))
