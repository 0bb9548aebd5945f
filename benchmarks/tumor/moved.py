"""Dice when the head is turned by 15°, the T2 is moved, or the brain has a head. Usage: DATA_FOLDER"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from cases import dice, in_head, read_cases, show, show_losses, turning

from softvox.api.tumor import segment_tumor
from softvox.space.resample import coarsen
from softvox.space.scan import Scan


def score(case, t2=None):
    result = segment_tumor(case.image(case.flair), case.image(case.t2) if t2 is None else t2)
    return dice(result.mask, case.truth)


def misplaced_t2(case):
    """In 4 mm slices, with a header that is wrong by 10° and 15 mm."""
    thick = coarsen(Scan(case.t2, case.affine), np.array([1, 1, 4]))
    shift = nib.affines.from_matvec(np.eye(3), [5, -10, 10])
    return nib.Nifti1Image(thick.data, shift @ turning(case, 0, 10) @ thick.affine)


def main(data):
    print(f"{'':24}{'as given':>10}{'turned':>10}{'T2 moved':>10}{'in a head':>10}")
    rows = []
    for number, case in enumerate(read_cases(data)):
        # The cases take the three axes, and both directions, in turn.
        turned = case.moved(turning(case, 2 - number % 3, 15 * (-1) ** number))
        rows.append([score(case), score(turned), score(case, misplaced_t2(case)), score(in_head(case))])
        show(case.name, rows[-1])
    show_losses(np.array(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
