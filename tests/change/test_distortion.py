"""The fit of a scanner's distortion, to patches whose shifts are known."""

import numpy as np
import pytest

from softvox.change.distortion import fit_distortion
from softvox.space.symmetric import Patches

rng = np.random.default_rng(0)
DIRECTIONS = rng.normal(size=(3, 400, 3))
DIRECTIONS /= np.linalg.norm(DIRECTIONS, axis=2, keepdims=True)
BRAIN, TISSUE = DIRECTIONS[:2] * [60, 75, 55] * rng.random((2, 400, 1)) ** (1 / 3)
SKULL = DIRECTIONS[2] * [70, 85, 65]


def patches(places, shifts):
    noise = np.random.default_rng(1).normal(0, 0.01, places.shape)
    return Patches(places, shifts + noise, np.tile(0.01**2 * np.eye(3), (len(places), 1, 1)))


def barrel(places):
    """Its divergence is 5e-6 times the squared radius."""
    return 1e-6 * places * np.sum(places**2, axis=1, keepdims=True)


SWELLING = 5e-6 * np.sum(TISSUE**2, axis=1).mean()


def test_the_skull_tells_distortion_from_a_loss_though_the_jaw_has_moved():
    jaw = 2.0 * (SKULL[:, 2:] < -55)
    found = fit_distortion(
        patches(BRAIN, barrel(BRAIN) - 0.01 * BRAIN), patches(SKULL, barrel(SKULL) + jaw), TISSUE
    )
    assert found.swelling == pytest.approx(SWELLING, abs=3e-4) and found.swelling_error < 2e-4
    assert (
        np.linalg.norm(found.moves(TISSUE), axis=1).max() < 0.5 * np.linalg.norm(barrel(TISSUE), axis=1).max()
    )


def test_with_no_skull_a_bend_is_suspected_and_an_even_loss_is_not():
    bent, shrunk = (
        fit_distortion(patches(BRAIN, shifts), None, TISSUE) for shifts in (barrel(BRAIN), -0.01 * BRAIN)
    )
    assert bent.swelling == pytest.approx(SWELLING, rel=0.1)
    assert abs(shrunk.swelling) < 3e-4 and shrunk.bend_mm < 0.005
