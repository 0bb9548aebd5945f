"""Fitting a norm to a study's own controls, by Bayesian regression with the bundled curve as its prior."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.norms.curves import ADULT_YEARS, LOCAL_TERMS, Norm, People, terms

FEWEST_CONTROLS, FEWEST_WITHOUT_PRIOR = 5, 15
# How far each local term may move, in standard deviations: a site mostly shifts a curve, and seldom tilts it.
_FROM_BUNDLED, _FROM_NOTHING = (1.5, 0.3, 0.15, 0.3, 0.3), (1e4, 2, 0.5, 2, 1)
_PRIOR_PEOPLE = 5  # the bundled spread counts as so many
_AGE_STEP = 5  # the range is rounded outwards, so that it gives away nobody's age


def _vague(controls: People) -> Norm:
    ages = np.asarray(controls.age) / _AGE_STEP
    low, high = _AGE_STEP * math.floor(ages.min()), _AGE_STEP * (math.floor(ages.max()) + 1)
    zero = np.zeros(())
    return Norm(np.zeros(terms(controls).shape[-1]), zero, zero, zero, True, (max(low, ADULT_YEARS[0]), high))


def adapt(prior: Norm | None, controls: People, values: NDArray) -> tuple[Norm, Norm] | None:
    """The norm of all the controls, and for each that of the others. None if they are too few, or alike."""
    if len(values) < (FEWEST_CONTROLS if prior else FEWEST_WITHOUT_PRIOR) or not np.ptp(values):
        return None
    start, design = prior or _vague(controls), terms(controls)
    local, residuals = design[:, :LOCAL_TERMS], start.scaled(values) - design @ start.weights
    # With no prior, one degree of freedom is spent on the mean.
    leeway, people = (_FROM_BUNDLED, _PRIOR_PEOPLE) if prior else (_FROM_NOTHING, -1)
    rows = np.column_stack([local, residuals])
    own = rows[:, :, None] * rows[:, None, :]

    def posterior(sums: NDArray, count: int) -> Norm:
        covariance = np.linalg.inv(sums[..., :-1, :-1] + np.diag(np.power(leeway, -2.0)))
        moves = np.einsum("...ij,...j", covariance, sums[..., :-1, -1])
        squares = people * start.sd**2 + sums[..., -1, -1] - (moves * sums[..., :-1, -1]).sum(axis=-1)
        weights = np.tile(start.weights, (*moves.shape[:-1], 1))
        weights[..., :LOCAL_TERMS] += moves
        freedom = np.full(squares.shape, people + count)
        sd = np.sqrt(np.maximum(squares, 1e-12) / freedom)
        return Norm(weights, sd, covariance, freedom, start.is_log, start.ages)

    total = own.sum(axis=0)
    return posterior(total, len(values)), posterior(total - own, len(values) - 1)
