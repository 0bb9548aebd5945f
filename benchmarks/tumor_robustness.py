"""Dice for turned heads, a moved T2 and mirrored tumors; volumes in healthy brains. Usage: DATA_FOLDER"""

import sys
from collections import defaultdict
from pathlib import Path

import nibabel as nib
import numpy as np
from tumor_cases import dice, mirrored, read_cases, turning

from softvox.api.tumor import segment_tumor
from softvox.scan import Scan
from softvox.segment.resample import coarsen


def outline(case, t2=None):
    return segment_tumor(case.image(case.flair), case.image(case.t2) if t2 is None else t2)


def misplaced_t2(case):
    """In 4 mm slices, with a header that is wrong by 10° and 15 mm."""
    thick = coarsen(Scan(case.t2, case.affine), np.array([1, 1, 4]))
    shift = nib.affines.from_matvec(np.eye(3), [5, -10, 10])
    return nib.Nifti1Image(thick.data, shift @ turning(case, 0, 10) @ thick.affine)


def main(data):
    rng, scores = np.random.default_rng(0), defaultdict(list)
    print(f"{'Mirrored healthy side':24}{'tumor left in it, mL':>22}{'found, mL':>11}{'evidence':>10}")
    for number, case in enumerate(read_cases(data)):
        healthy = mirrored(case, rng)
        result, left = outline(healthy), healthy.truth.sum() * Scan(healthy.truth, case.affine).voxel_ml
        print(
            f"{case.name:24}{left:22.1f}{result.volumes['tumor']:11.1f}{result.tumor.evidence:10.1f}",
            flush=True,
        )
        scores["as given"].append(dice(outline(case).mask, case.truth))
        scores["T2 thick and misplaced"].append(dice(outline(case, misplaced_t2(case)).mask, case.truth))
        for axis, name in enumerate(("nodded", "tilted", "turned")):
            moved = case.moved(turning(case, axis, 15 * (-1) ** number))
            scores[f"{name} 15°"].append(dice(outline(moved).mask, moved.truth))
        doubled = mirrored(case, rng, keep_tumor=True)
        scores["tumor on both sides"].append(dice(outline(doubled).mask, doubled.truth))
    print(f"\n{'':24}{'Dice':>8}{'lowest':>8}{'largest loss':>14}")
    for name, values in scores.items():
        loss = np.max(np.subtract(scores["as given"], values))
        print(
            f"{name:24}{np.mean(values):8.3f}{min(values):8.3f}{loss:14.3f}  ", *(f"{x:.2f}" for x in values)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
