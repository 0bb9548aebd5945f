"""DMGA-FCM: fuzzy c-means from centers that a genetic search has chosen."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.cluster.fcm import FuzzyMethod
from softvox.cluster.seeding.search import OUR_ADDITIONS, search_start


class DMGAMethod(FuzzyMethod):
    """`DMGAFuzzyCMeans` documents its parameters."""

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float = 2.0,
        G: ArrayLike | None = None,
        search: str = "dmga",
        plain: bool = False,
        without: Collection[str] = (),
        max_generations: int = 1000,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.G = G
        self.search = search
        self.plain = plain
        self.without = without
        self.max_generations = max_generations
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.device = device

    def _starts(
        self, X: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        yield search_start(
            X,
            self.n_clusters,
            weights=weights,
            m=self.m,
            search=self.search,
            without=(*self.without, *OUR_ADDITIONS) if self.plain else self.without,
            max_generations=self.max_generations,
            seed=rng,
        )
