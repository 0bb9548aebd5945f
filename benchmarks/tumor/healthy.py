"""What is found in each case's healthier hemisphere, mirrored, warped and biased. Usage: DATA_FOLDER"""

import sys
from pathlib import Path

import numpy as np
from cases import mirrored, read_cases

from softvox.api.tumor import segment_tumor
from softvox.space.scan import Scan


def main(data):
    rng = np.random.default_rng(0)
    print(f"{'':24}{'tumor left in it, mL':>22}{'found, mL':>11}{'evidence':>10}")
    for case in read_cases(data):
        healthy = mirrored(case, rng)
        tumor = segment_tumor(healthy.image(healthy.flair), healthy.image(healthy.t2)).tumor
        left = healthy.truth.sum() * Scan(healthy.truth, healthy.affine).voxel_ml
        print(f"{case.name:24}{left:22.1f}{tumor.volumes['tumor']:11.1f}{tumor.evidence:10.1f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
