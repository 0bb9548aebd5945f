"""Fit the expected error's weights on real T1 heads, spoilt at random.

    python benchmarks/quality/error.py DATA [--runs 27]

It prints the table for src/softvox/segment/quality/error.py. verdicts.py checks it on other scans.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import damage
import nibabel as nib
import numpy as np
from scipy import optimize

import softvox
from softvox.segment.quality.error import error_sources
from softvox.threads import thread_limit

HEADS = (
    "cortex/aomic-1/t1.nii.gz",
    "cortex/aomic-2/t1.nii.gz",
    "cortex/ecog/t1.nii.gz",
    "tissue/brainweb-2mm/head.nii.gz",
    "elderly/01/t1.nii.gz",
    "elderly/03/t1.nii.gz",
    "scans/head-t1.nii.gz",
    "scans/head-t1-elderly.nii.gz",
    "clinical/p01-visit2/t1.nii.gz",
)
KINDS = (
    *(damage.noise, damage.motion, damage.bias, damage.clipping),
    *(damage.thick_slices, damage.large_voxels, damage.stripping, damage.denoising),
    damage.signed_inversion,
)
SHARE = 0.95  # over nine in ten, as other heads fit less well
LEAST_ERROR = 1  # percent; a spoilt copy has no second session, and real ones differ by about this


def spoil(runs, numbered):
    number, path = numbered
    with thread_limit(1):
        sound = softvox.segment_tissue(path)
        case, rows = damage.Case.of(nib.load(path), sound), []
        for run in range(runs):
            random = np.random.default_rng([number, run])
            try:
                result = KINDS[run % len(KINDS)](case, random.random(), random).segment()
            except softvox.InputError:
                continue
            if result.expected_errors and result.verdict != "fail" and not result.is_partial:
                sources = error_sources(result.quality, result.tissues.subject.has_skull)
                rows.append((sources, damage.moves(result, sound)))
    return rows


def fit(sources, errors):
    """Quantile regression, on a log scale so that ruinous scans do not decide for sound ones."""

    def loss(weights):
        misses = np.log(errors + 1e-3) - np.log(np.linalg.norm(sources * weights, axis=1) + 1e-3)
        return np.maximum(SHARE * misses, (SHARE - 1) * misses).mean()

    bounds = [(LEAST_ERROR, 50)] + [(0, 50)] * (sources.shape[1] - 1)
    return optimize.differential_evolution(loss, bounds, rng=0, tol=1e-4).x


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=27, help="for each head")
    arguments = parser.parse_args()
    heads = enumerate(arguments.data / name for name in HEADS)
    with ProcessPoolExecutor() as pool:
        rows = [row for some in pool.map(partial(spoil, arguments.runs), heads) for row in some]
    for name in damage.MAIN_VOLUMES:
        sources = np.array([each for each, moves in rows if name in moves])
        errors = np.array([moves[name] for _, moves in rows if name in moves])
        print(f'    "{name}": {tuple(fit(sources, errors).round(2).tolist())},  # {len(errors)} scans')


if __name__ == "__main__":
    main()
