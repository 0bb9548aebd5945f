"""The true and the drawn mL of tumors across the midline. Usage: DATA_FOLDER

Each case's healthier hemisphere is mirrored; and its tumor is shrunk into a real head's corpus callosum.
"""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
from cases import mirrored, read_cases, show
from hosts import read_hosts, shrunk_into, sliced

from softvox.api.tumor import segment_tumor
from softvox.space.scan import Scan

GENU, SPLENIUM = (0, 26, 14), (0, -42, 22)


def volumes(case):
    result = segment_tumor(case.image(case.flair), None if case.t2 is None else case.image(case.t2))
    return case.truth.sum() * Scan(case.truth, case.affine).voxel_ml, result.volumes["tumor"]


def main(data):
    rng = np.random.default_rng(0)
    print(f"{'':24}{'mirrored':>10}{'drawn':>10}{'shrunk':>10}{'drawn':>10}")
    for case, host, center in zip(read_cases(data), cycle(read_hosts(data)), cycle((GENU, SPLENIUM))):
        shrunk = sliced(shrunk_into(host, case, 10, center), 3)
        show(case.name, [*volumes(mirrored(case, rng)), *volumes(shrunk)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
