"""How well `softvox recognize group` sorts axial, coronal and sagittal slices, without labels.

python benchmarks/recognize/group.py DATA
"""

import argparse
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from softvox.api.recognize.commands import group

# The scans, the middle share of the brain that is cut, and the slices a plane.
HEAPS = [
    ("tissue/oasis-*/t1.nii.gz", 0.4, 10),
    ("tissue/oasis-*/t1.nii.gz", 0.6, 5),
    ("tissue/oasis-*/t1.nii.gz", 0.6, 20),
    ("tissue/oasis-*/t1.nii.gz", 0.8, 9),
    ("tissue/oasis-*/t1.nii.gz", 0.8, 30),
    ("tumor/*/flair.nii.gz", 0.6, 20),
    ("tumor/*/t2.nii.gz", 0.6, 20),
]


def cut(scan, share, count):
    """Yield planes and upright 16-bit slices, evenly spaced through the middle `share` of the scan."""
    volume = nibabel.as_closest_canonical(nibabel.load(scan)).get_fdata(dtype=np.float32).clip(0)
    volume *= 65535 / volume.max()
    bright = volume > volume.mean()
    for plane in range(3):
        first, last = np.flatnonzero(bright.any(axis=tuple({0, 1, 2} - {plane})))[[0, -1]]
        for place in np.linspace(0.5 - share / 2, 0.5 + share / 2, count):
            index = round(first + place * (last - first))
            yield plane, Image.fromarray(np.rot90(np.moveaxis(volume, plane, 0)[index]).astype(np.uint16))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for pattern, share, count in HEAPS:
        heap = [item for scan in sorted(data.glob(pattern)) for item in cut(scan, share, count)]
        planes, pictures = zip(
            *(heap[i] for i in np.random.default_rng(0).permutation(len(heap))), strict=True
        )
        with tempfile.TemporaryDirectory() as folder:
            for index, picture in enumerate(pictures):
                picture.save(Path(folder, f"{index:05d}.tif"))
            ours = group(folder, 3, Path(folder, "groups"))
        pixels = np.stack([np.ravel(picture.convert("F").resize((32, 32))) for picture in pictures])
        peer = KMeans(3, n_init=10, random_state=0).fit_predict(
            pixels / np.linalg.norm(pixels, axis=1)[:, None]
        )
        print(
            f"{pattern:26} middle {share:.0%}, {len(planes):4} slices: adjusted Rand index "
            f"{adjusted_rand_score(planes, ours):.3f}; "
            f"K-means on pixels {adjusted_rand_score(planes, peer):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
