"""How far `segment`'s volumes move between a whole T1 head and its twins.

PYTHONPATH=benchmarks/quality python benchmarks/anatomy/steadiness.py SCAN...
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import damage
import nibabel as nib
import numpy as np

import softvox
from softvox.anatomy.labels import OUTER_FLUID

MIRROR = np.diag([-1, 1, 1, 1])
TWINS = {
    "mirrored": lambda case, random: replace(case, affine=MIRROR @ case.affine),
    "stripped at 2 mm": partial(damage.stripping, severity=0.39),
    "stripped at 4.5 mm": partial(damage.stripping, severity=0.84),
    "1.8 mm voxels": partial(damage.large_voxels, severity=0.36),
    "denoised": partial(damage.denoising, severity=0.8),
    "signed inversion": partial(damage.signed_inversion, severity=0.7),
    "shrunk by 11%": partial(damage.shrinking, severity=0.76),
}


def other_side(name):
    side, dash, rest = name.partition("-")
    return {"Left": "Right", "Right": "Left"}.get(side, side) + dash + rest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="+")
    for path in parser.parse_args().scans:
        sound = softvox.segment_tissue(path)
        case = damage.Case.of(nib.load(path), sound)
        large = {name: ml for name, ml in sound.region_volumes.items() if ml > 1 and name != OUTER_FLUID.name}
        print(path)
        for name, make in TWINS.items():
            twin = make(case, random=np.random.default_rng(2)).segment()
            same = other_side if name == "mirrored" else str
            moves = {region: twin.region_volumes[same(region)] / ml - 1 for region, ml in large.items()}
            worst = max(moves, key=lambda region: abs(moves[region]))
            errors = twin.expected_errors
            totals = (
                f"{each} {twin.volumes[each] / sound.volumes[each] - 1:+.1%} ±{errors[each]:.1f}"
                for each in ("GM", "WM", "ICV")
            )
            print(f"  {name:20}", *totals, f"{worst} {moves[worst]:+.1%}", twin.verdict, sep="  ")


if __name__ == "__main__":
    main()
