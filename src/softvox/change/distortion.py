"""How the later scanner's geometry differs from the earlier one's.

The skull does not change, so its movement is the scanner's. But gradients stretch the skull more than the
brain within it, so that movement is a cubic field, which is fitted to the patches of both. The brain has an
affine of its own, which takes up its loss.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.space.symmetric import Patches

_RADIUS_MM = 80.0
_POWERS = np.array(sorted((each for each in product(range(4), repeat=3) if sum(each) <= 3), key=sum))
_DEGREES, _AFFINE = _POWERS.sum(axis=1), 4
# With these multinomial weights, terms of one variance favor no direction.
_FACTORIALS = np.array([1, 1, 2, 6])
_WEIGHTS = np.sqrt(_FACTORIALS[_DEGREES] / _FACTORIALS[_POWERS].prod(axis=1))
# Spreads: of an affine's terms, to start from, and at least.
_FREE_MM, _FIRST_MM, _LEAST_MM = 3.0, 0.07, 0.003
_FREEDOM = 3  # Student's degrees, since a jaw, an eye or a pressed scalp moves by itself
_ROUNDS = 6


def _terms(places: NDArray, powers: NDArray = _POWERS) -> NDArray:
    raised = (places / _RADIUS_MM)[..., None] ** np.arange(4)
    return _WEIGHTS * raised[..., range(3), powers].prod(axis=-1)


def _mean_divergences(places: NDArray) -> NDArray:
    """Of each term along each axis."""
    lowered = [_terms(places, np.maximum(_POWERS - step, 0)).mean(axis=0) for step in np.eye(3, dtype=int)]
    return np.transpose(lowered) * _POWERS / _RADIUS_MM


class Distortion(NamedTuple):
    bends: NDArray  # the terms' millimeters, less an affine: they neither move nor swell the whole brain
    bend_mm: float  # their root mean square within it
    # The logarithm of how much larger the whole field shows the brain. With no skull this is only a
    # suspicion: it takes the scale to be right at the brain's middle, and widening ventricles add to it.
    swelling: float
    swelling_error: float  # its standard deviation

    def moves(self, places: NDArray) -> NDArray:
        return _terms(places) @ self.bends


def _fit(design: NDArray, patches: Patches, parts: NDArray, degrees: NDArray) -> tuple[NDArray, NDArray]:
    """The amounts of the design's columns along each axis, and their covariance.

    How far each degree bends, and how far each part's patches stray, are learned by MacKay's updates.
    So a scanner that bends nothing is fitted by an affine alone.
    """
    count, degrees = design.shape[1], np.repeat(degrees, 3)
    priors, strays = np.where(degrees < 2, _FREE_MM, _FIRST_MM) ** 2, np.full(2, _FIRST_MM**2)
    pairs, trust = (design[:, :, None] * design[:, None]).reshape(-1, count**2), np.ones(len(parts))
    for _ in range(_ROUNDS):
        precisions = np.linalg.inv(patches.covariances + strays[parts, None, None] * np.eye(3))
        weights = precisions * trust[:, None, None]
        normal = (pairs.T @ weights.reshape(-1, 9)).reshape(count, count, 3, 3).swapaxes(1, 2)
        covariance = np.linalg.inv(normal.reshape(3 * count, -1) + np.diag(1 / priors))
        amounts = covariance @ (design.T @ np.matvec(weights, patches.shifts)).ravel()
        known = 1 - covariance.diagonal() / priors
        for own in (degrees == 2, degrees == 3):
            priors[own] = (amounts[own] @ amounts[own] + _LEAST_MM**2) / (known[own].sum() + 1e-3)
        misses = patches.shifts - design @ amounts.reshape(-1, 3)
        pulls = np.matvec(precisions, misses)
        trust = (_FREEDOM + 3) / (_FREEDOM + np.vecdot(pulls, misses))
        found, expected = (
            np.bincount(parts, each, 2) + 1e-9
            for each in (trust * np.vecdot(pulls, pulls), np.linalg.trace(precisions))
        )
        strays = np.maximum(strays * found / expected, _LEAST_MM**2)
    return amounts.reshape(-1, 3), covariance


def fit_distortion(brain: Patches, skull: Patches | None, tissue: NDArray) -> Distortion:
    """`tissue` has places that are evenly spread over the brain."""
    patches = Patches(*map(np.concatenate, zip(brain, skull, strict=True))) if skull else brain
    terms, is_skull = _terms(patches.places), np.arange(len(patches.places)) >= len(brain.places)
    design = np.hstack([terms, terms[:, :_AFFINE] * ~is_skull[:, None]])
    if not skull:
        design[:, :_AFFINE] = 0
    amounts, covariance = _fit(design, patches, is_skull.astype(int), np.r_[_DEGREES, _DEGREES[:_AFFINE]])
    bends, within, divergences = amounts[: len(_POWERS)], _terms(tissue), _mean_divergences(tissue)
    counted = (divergences * ((1 if skull else 2) <= _DEGREES)[:, None]).ravel()
    swelling, variance = counted @ bends.ravel(), counted @ covariance[: bends.size, : bends.size] @ counted
    bends[:_AFFINE] -= np.linalg.lstsq(within[:, :_AFFINE], within @ bends)[0]
    size = np.linalg.norm(within @ bends) / np.sqrt(len(tissue))
    bends[:_AFFINE] -= (
        divergences[:_AFFINE] * np.sum(divergences * bends) / np.sum(divergences[:_AFFINE] ** 2)
    )
    return Distortion(bends, float(size), float(swelling), float(np.sqrt(variance)))
