"""Fit the expected error's weights on made-up scans: the MNI152 anatomy in three contrasts, spoilt at random.

    python benchmarks/quality/error.py [--runs 24]

It prints the table for src/softvox/segment/quality/error.py. verdicts.py checks it on real scans.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import damage
import numpy as np
from scipy import optimize

import softvox
from softvox.segment.quality.error import error_sources
from softvox.threads import thread_limit

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from phantoms import template_phantom

KINDS = (damage.noise, damage.motion, damage.bias, damage.clipping, damage.thick_slices, damage.motion)
SHARE = 0.9
LEAST_ERROR = 1  # percent; a made-up scan has no second session, and real ones differ by about this


def spoil(runs, setting):
    number, (contrast, skull, step) = setting
    with thread_limit(1):
        reference = softvox.segment_tissue(template_phantom(skull=skull, step=1).image())
        image = template_phantom(contrast, skull=skull, step=step, seed=1).image()
        case, rows = damage.Case.of(image, softvox.segment_tissue(image)), []
        for run in range(runs):
            random = np.random.default_rng([number, run])
            try:
                result = KINDS[run % len(KINDS)](case, random.random(), random).segment()
            except softvox.InputError:
                continue
            if result.expected_errors and result.verdict != "fail" and not result.is_partial:
                rows.append((error_sources(result.quality, result.contrast), damage.moves(result, reference)))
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
    parser.add_argument("--runs", type=int, default=24, help="for each of twelve phantoms")
    settings = enumerate(product(("t1", "t2", "flair"), (False, True), (1, 2)))
    with ProcessPoolExecutor() as pool:
        rows = [row for some in pool.map(partial(spoil, parser.parse_args().runs), settings) for row in some]
    for name in damage.MAIN_VOLUMES:
        sources = np.array([each for each, moves in rows if name in moves])
        errors = np.array([moves[name] for _, moves in rows if name in moves])
        print(f'    "{name}": {tuple(fit(sources, errors).round(2).tolist())},  # {len(errors)} scans')


if __name__ == "__main__":
    main()
