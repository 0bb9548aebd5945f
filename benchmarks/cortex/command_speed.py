"""The whole `segment --cortex` command, beside a plain `segment` and two peers' thickness steps alone.

    PYTHONPATH=benchmarks/tissue python benchmarks/cortex/command_speed.py SCAN...

The peers get softvox's tissues. cat-surf's PBT runs on each side, at 0.5 mm as CAT12 and T1Prep run it, and
at 1 mm. ANTs' KellyKapowski takes many minutes, so it runs only with --ants, on the first scan.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import segment

TISSUES = """
import sys, time, nibabel, numpy as np
from pathlib import Path
from scipy import ndimage
def read(ending):
    image = nibabel.load(min(Path(sys.argv[1]).glob(f"*_{ending}.nii.gz"), key=lambda path: len(path.name)))
    return image.get_fdata(dtype=np.float32), np.array(image.header.get_zooms())
(gray, spacing), (white, _) = read("label-GM_probseg"), read("label-WM_probseg")
"""
PBT = """
import cat_surf
regions, step, seconds = read("desc-regions_dseg")[0], float(sys.argv[2]), 0
for cortex, filled in ((3, [2, 4, 10, 11, 12, 13, 26, 28]), (42, [41, 43, 49, 50, 51, 52, 58, 60])):
    own = ndimage.binary_dilation(np.isin(regions, [cortex, *filled]))
    labels = np.where(np.isin(regions, filled[1:]), 3, 1 + (gray + 2 * white) * own).astype(np.float32)
    labels = labels[ndimage.find_objects(ndimage.binary_dilation(own, iterations=2).astype(int))[0]]
    labels = ndimage.zoom(labels, spacing / step, order=1)
    start = time.perf_counter()
    cat_surf.vol_thickness_pbt(labels, voxelsize=np.full(3, step))
    seconds += time.perf_counter() - start
print(seconds)
"""
KELLY_KAPOWSKI = """
import ants
labels = np.array([0, 2, 3, 1, 0, 0, 0, 0], np.uint32)[read("dseg")[0].astype(int)]
images = [ants.from_numpy(each, spacing=spacing.tolist()) for each in (labels, gray, white)]
start = time.perf_counter()
ants.kelly_kapowski(*images, its=45, r=0.025, m=1.5)
print(time.perf_counter() - start)
"""


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--ants", action="store_true")
    given = parser.parse_args()
    for scan in given.scans:
        with tempfile.TemporaryDirectory() as scratch:
            plain, full = Path(scratch, "plain"), Path(scratch, "cortex")
            (without, _), (seconds, memory) = segment(scan, plain), segment(scan, full, options=["--cortex"])
            added = megabytes(full) - megabytes(plain)
            print(
                f"{scan}: {seconds:.2f} s, {seconds / without:.2f}× plain, {memory:.0f} MB, +{added:.1f} MB"
            )
            peers = [("PBT at 0.5 mm", PBT, "0.5"), ("PBT at 1 mm", PBT, "1")]
            peers += [("KellyKapowski", KELLY_KAPOWSKI, "")] * (given.ants and scan == given.scans[0])
            for name, code, step in peers:
                theirs = float(
                    subprocess.check_output([given.peer_python, "-c", TISSUES + code, plain, step]).split()[
                        -1
                    ]
                )
                print(f"  {name}: {theirs:.1f} s, {theirs / seconds:.1f}× as long", flush=True)


if __name__ == "__main__":
    main()
