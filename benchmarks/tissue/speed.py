"""Time and peak memory of the whole `segment` command, beside ANTs N4 + Atropos.

    python benchmarks/tissue/speed.py DATA [--cases N] [--peer-python PYTHON]

DATA holds tissue/oasis-*/t1.nii.gz and, optionally, scans/head-t1.nii.gz. The peer needs antspyx.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

# It prints the time of its two calls alone, and writes nothing.
ATROPOS = """
import sys, time, ants, numpy as np
image = ants.image_read(sys.argv[1])
data = image.numpy()
mask = image.new_image_like((data > 0).astype("float32"))
image = image.new_image_like(np.minimum(data, np.percentile(data[data > 0], 99.5)))
start = time.perf_counter()
corrected = ants.n4_bias_field_correction(image, mask=mask)
ants.atropos(a=corrected, x=mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
print(time.perf_counter() - start)
"""
# A child's peak memory starts from its parent's, so a small process launches the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def segment(scans, out, runs=5, options=(), **environment):
    """The median seconds and megabytes."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "softvox", "segment", "-o", out]
    command += [*np.atleast_1d(scans), *options, "--force"]  # the scans share their names
    outputs = [subprocess.check_output(command, env=os.environ | environment).split() for _ in range(runs)]
    return np.median(np.array(outputs, float), axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=8)
    parser.add_argument("--peer-python", default=sys.executable)
    arguments = parser.parse_args()
    scans = sorted(arguments.data.glob("tissue/oasis-*/t1.nii.gz"))
    with tempfile.TemporaryDirectory() as scratch:
        out, scans, rows = Path(scratch), scans[: arguments.cases], []
        for scan in scans:
            start = time.perf_counter()
            peer = float(subprocess.check_output([arguments.peer_python, "-c", ATROPOS, scan]))
            whole = time.perf_counter() - start
            seconds, megabytes = segment(scan, out)
            rows.append((seconds, peer, whole))
            print(f"{scan.parent.name}: {seconds:.2f} s, {megabytes:.0f} MB; ANTs {peer:.1f} s", flush=True)
        together, megabytes = segment(scans, out, 3)
        print(f"all in one command: {together / len(scans):.2f} s each, {megabytes:.0f} MB")
        ours, *theirs = np.transpose(rows)
        for name, peer in zip(("its two calls alone", "its whole process"), theirs, strict=True):
            ratios = f"median {np.median(peer / ours):.1f}×, least {min(peer / ours):.1f}×"
            print(f"faster than {name}: {ratios}; all in one command {peer.sum() / together:.1f}×")
        first = segment(scans[0], out, 1, NUMBA_CACHE_DIR=scratch)[0]
        print(f"first run, which compiles: {first:.1f} s, {first / ours[0]:.1f}× a later one")

        image = nib.load(scans[0])
        data = np.asarray(image.dataobj)
        finer = ndimage.zoom(data, 2, order=1, grid_mode=True, mode="nearest")
        nib.save(nib.Nifti1Image(finer, image.affine @ np.diag([0.5, 0.5, 0.5, 1])), out / "finer.nii.gz")
        nib.save(nib.Nifti1Image(np.pad(data, 40), image.affine), out / "padded.nii.gz")
        others = {
            "eight times the voxels": out / "finer.nii.gz",
            "padded to three times the voxels": out / "padded.nii.gz",
            "a whole head": arguments.data / "scans/head-t1.nii.gz",
        }
        plain = segment(scans[0], out)
        for name, scan in others.items():
            if scan.exists():
                slower, larger = segment(scan, out, 3) / plain
                print(f"{name}: {slower:.1f}× the time, {larger:.1f}× the memory")


if __name__ == "__main__":
    main()
