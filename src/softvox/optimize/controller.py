"""The fuzzy rule base that sets DMGA's rates: three sets an input, and Sugeno inference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# A table is nine rules. CROSSOVER[2, 0] reads: if diversity is high and progress is low, p_c is 0.9.
# Crossover needs parents that differ. Mutation is what is left when they do not, or when nothing improves.
CROSSOVER = np.array([[0.4, 0.5, 0.6], [0.7, 0.8, 0.8], [0.9, 0.9, 0.95]])
MUTATION = np.array([[1.0, 0.9, 0.8], [0.9, 0.6, 0.5], [0.6, 0.4, 0.3]])
# Rows are diversity again, columns fitness: a fit population's twin stays close, and a poor one's goes far.
DERIVATION = np.array([[0.7, 0.4, 0.1], [0.6, 0.3, 0.05], [0.4, 0.2, 0.02]])


class Rates(NamedTuple):
    p_c: np.ndarray
    p_m: np.ndarray
    p_d: np.ndarray


def grades(level: ArrayLike) -> np.ndarray:
    """How far each level in [0, 1] is low, medium and high: triangles that sum to one."""
    return np.maximum(1 - 2 * np.abs(np.clip(level, 0, 1)[..., None] - [0.0, 0.5, 1.0]), 0)


def infer(rules: np.ndarray, first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The rules' outputs, each weighted by the product of the grades of its two conditions."""
    return ((grades(first) @ rules) * grades(second)).sum(axis=-1)


def fuzzy_rates(diversity: ArrayLike, progress: ArrayLike, fitness: ArrayLike) -> Rates:
    return Rates(
        infer(CROSSOVER, diversity, progress),
        infer(MUTATION, diversity, progress),
        infer(DERIVATION, diversity, fitness),
    )
