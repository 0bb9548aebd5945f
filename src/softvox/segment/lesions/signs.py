"""What tells a lesion from a bright gyrus, a cap on a ventricle or noise.

benchmarks/lesions/calibrate.py fits each sign's weight, and writes weights.json.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import CEREBELLAR_CORTEX, CEREBELLAR_WHITE
from softvox.segment.lesions.foci import Foci
from softvox.segment.lesions.health import Health
from softvox.segment.lesions.views import Views
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

WEIGHTS = Path(__file__).with_name("weights.json")
_LEAST_PROBABILITY = 0.003
_FAR_MM = 6  # from a ventricle, beyond any healthy cap


def signs_of(foci: Foci, views: Views, health: Health) -> dict[str, NDArray]:
    brain, smoothed = views.brain, views.smoothed[tuple(foci.voxels)]
    weights = np.maximum(smoothed - foci.healthy, 1e-3) ** 2

    def read(field: Scan, affine: NDArray = brain.scan.affine) -> NDArray:
        return resample_points(field, foci.voxels, affine)

    def mean(values: NDArray) -> NDArray:
        return np.bincount(foci.focus, weights * values) / np.bincount(foci.focus, weights)

    def rise_over(field: Scan) -> NDArray:
        most = np.full(foci.focus.max() + 1, -np.inf, np.float32)
        np.maximum.at(most, foci.focus, smoothed - read(field))
        return np.arcsinh(most / (2 * health.spread))

    to_template = brain.anatomy.pose.to_template.matrix
    mirror = np.linalg.solve(to_template, np.diag([-1, 1, 1, 1]) @ to_template)
    own, opposite = read(health.excess), read(health.excess, mirror @ brain.scan.affine)
    signs = {
        "over_surroundings": rise_over(health.around),
        "over_gray": rise_over(health.gray),
        "symmetry": mean(opposite / (own + opposite + 1e-3)),
        "membership": mean(foci.memberships),
        "network": np.log(mean(read(health.lesion)) + _LEAST_PROBABILITY),
        "white": mean(foci.priors.white),
        "cerebellum": mean(brain.posteriors(foci.voxels).of(CEREBELLAR_CORTEX + CEREBELLAR_WHITE)),
        "fluid": mean(read(health.fluid)),
        "from_ventricle": mean(np.minimum(read(health.to_ventricle), _FAR_MM)),
    }
    if views.other:
        darkening = (read(health.other_around) - views.other_values(foci.voxels)) / read(health.other_white)
        signs["other_darkening"] = mean(np.clip(darkening / health.other_contrast, -2, 2))
        signs["other_network"] = np.log(mean(foci.priors.other_lesion) + _LEAST_PROBABILITY)
    return signs


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS.read_bytes())


def probabilities_of(signs: dict[str, NDArray]) -> NDArray:
    """That each focus is a lesion."""
    weights = _weights()["paired" if "other_network" in signs else "alone"]
    log_odds = weights["intercept"] + sum(weights[name] * sign for name, sign in signs.items())
    return (1 + np.tanh(log_odds / 2)) / 2
