"""One measure's norm: its curve over age, sex and head size, and the spread of healthy people around it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtr, stdtrit

ADULT_YEARS = (18, 100)
HEADS_ML = (1000, 2150)  # beyond these, the cubic in head size is no guide
LOCAL_TERMS = 5  # the first of `terms`, which controls can move


class People(NamedTuple):
    """One person, or arrays of them."""

    age: ArrayLike
    male: ArrayLike  # 1, 0, or 0.5 where it is not stated
    icv: ArrayLike


def terms(people: People) -> NDArray:
    """Stored references depend on their order and scales."""
    years, male, ml = np.broadcast_arrays(*people)
    age, sex, head = (years - 55) / 20, male - 0.5, (ml - 1500) / 150
    local = [np.ones_like(age), age, age**2, head, sex]
    return np.stack([*local, age**3, head**2, head**3, age * head, age * sex, head * sex], axis=-1)


class Norm(NamedTuple):
    """With a leading axis on `weights`, `sd`, `covariance` and `freedom`, each person has their own."""

    weights: NDArray  # of `terms`
    sd: NDArray
    covariance: NDArray  # of the local terms' weights, in units of the variance
    freedom: NDArray  # the degrees of freedom behind `sd`
    is_log: bool
    ages: tuple[float, float] = ADULT_YEARS
    thickest_mm: float | None = None  # thicker slices shift the measure by over half a standard deviation
    is_prior_only: bool = False  # it is too far off to use without controls

    def scaled(self, values: ArrayLike) -> NDArray:
        return np.log(values) if self.is_log else np.asarray(values)

    def _predict(self, people: People) -> tuple[NDArray, NDArray]:
        """The spread includes the curve's own uncertainty."""
        design = terms(people)
        local = design[..., :LOCAL_TERMS]
        leverage = np.einsum("...i,...ij,...j", local, self.covariance, local)
        return (design * self.weights).sum(axis=-1), self.sd * np.sqrt(1 + leverage)

    def z(self, people: People, values: ArrayLike) -> NDArray:
        """The normal deviate with the same centile as Student's t."""
        middle, spread = self._predict(people)
        t = (self.scaled(values) - middle) / spread
        return -np.sign(t) * ndtri(np.maximum(stdtr(self.freedom, -np.abs(t)), 1e-300))

    def value_at(self, people: People, z: ArrayLike = 0) -> NDArray:
        middle, spread = self._predict(people)
        value = middle - spread * np.sign(z) * stdtrit(self.freedom, ndtr(-np.abs(z)))
        return np.exp(value) if self.is_log else value


def centile(z: ArrayLike) -> NDArray:
    return 100 * ndtr(z)
