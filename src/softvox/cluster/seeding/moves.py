"""Crossover and mutation that know a chromosome is a set of centers."""

from typing import Any

import numpy as np

from softvox.cluster.cpu.points import Points
from softvox.cluster.seeding.cells import Cells, draw
from softvox.cluster.seeding.population import price_changes
from softvox.jit import kernel

_MERGE_NOISE = 0.4
_MERGING_SHARE = 0.3


class CenterMoves:
    """A breeder for the genetic algorithms of `softvox.optimize`.

    Every price in it is blurred at random, since none foresees how the other centers will give way.
    """

    def __init__(self, cells: Cells, tiles: np.ndarray, k: int, m: float) -> None:
        self.cells, self.tiles, self.k, self.m, self.points = cells, tiles, k, m, Points(cells.means)

    def __call__(
        self,
        mothers: np.ndarray,
        fathers: np.ndarray,
        crossed: np.ndarray,
        mutated: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        children = mothers.reshape(len(mothers), self.k, -1).copy()
        for i, father in enumerate(fathers.reshape(children.shape)):
            spliced = splice(children[i], father, rng) if crossed[i] else None
            if spliced is not None:
                children[i] = spliced
            if spliced is None or mutated[i]:
                relocate = self.merge_and_split if rng.random() < _MERGING_SHARE else self.swap
                children[i] = relocate(children[i], min(rng.geometric(0.7), self.k - 1), rng)
        return children.reshape(mothers.shape)

    def swap(self, centers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Add `count` centers where they lower J most, and drop as many whose loss raises it least.

        The prices are fuzzy: J often prefers a second center on a large cluster to one on a small cluster.
        """
        labels, cost = self._service(centers)
        places = draw(cost, self.k + 8, rng)
        owners = labels[places]
        is_outside = rng.random(len(places)) < 0.5  # to take up a new cluster, or else to split this one
        reach = np.where(is_outside, 1.0, 0.3)[:, None]
        candidates = centers[owners] + reach * (self.cells.means[places] - centers[owners])
        gains, blur = price_changes(self.tiles, centers, candidates, self.m)[1], rng.random()
        gains *= rng.lognormal(0, blur, self.k)[owners] * rng.lognormal(0, blur / 2, len(gains))
        arriving = np.empty(count, int)
        for i in range(count):
            arriving[i] = best = gains.argmax()
            gains[best] = 0
            gains[owners == owners[best]] *= 0.3
        # Losses are priced with the newcomers in place, which finds the hop from one cluster to the next.
        grown = np.vstack([centers, candidates[arriving]])
        losses = price_changes(self.tiles, grown, candidates[:0], self.m)[0][: self.k]
        losses *= rng.lognormal(0, rng.random() ** 3, self.k)
        losses[owners[arriving[~is_outside[arriving]]]] = np.inf  # dropping these would undo the split
        return np.delete(grown, np.argsort(losses)[:count], axis=0)

    def merge_and_split(self, centers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Merge `count` pairs of neighbors, and put the freed centers in the clusters with the most error."""
        labels, cost = self._service(centers)
        errors = np.bincount(labels, cost, self.k) * rng.lognormal(0, _MERGE_NOISE, self.k)
        places = [draw(cost * (labels == worst), 1, rng)[0] for worst in np.argsort(-errors)[:count]]
        return np.vstack([self._merge_down(centers, labels, self.k - count, rng), self.cells.means[places]])

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """3k random cells, merged to k. Cells have like errors, so small clusters get their share."""
        centers = self.cells.means[rng.permutation(len(self.cells.means))[: 3 * self.k]]
        return self._merge_down(centers, self.points.nearest(centers)[0], self.k, rng)

    def _service(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's nearest center, and its squared error there."""
        labels, distances = self.points.nearest(centers)
        return labels, self.cells.weights * (distances + self.cells.spreads)

    def _merge_down(
        self, centers: np.ndarray, labels: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        centers, mass = centers.copy(), np.zeros(len(centers))
        noise = rng.lognormal(0, _MERGE_NOISE, len(centers))
        _centroids(self.cells.means, self.cells.weights, labels, centers, mass)
        _merge(centers, mass, noise, count, np.zeros(len(centers), np.int64), np.zeros(len(centers)))
        return centers[mass >= 0]


def splice(mother: np.ndarray, father: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The father's centers inside a ball in which both parents have equally many, and the mother's outside.

    The ball lies where they disagree. None if every such ball would give the father over again.
    """
    k, both = len(mother), np.vstack([mother, father])
    distances = (
        (mother**2).sum(axis=1)[:, None] + (father**2).sum(axis=1) - 2 * np.einsum("aj,bj", mother, father)
    )
    gaps = np.abs(np.concatenate([distances.min(axis=1), distances.min(axis=0)]))
    order = np.argsort(((both - both[draw(gaps, 1, rng)]) ** 2).sum(axis=1))
    is_fathers = order >= k
    is_even = np.cumsum(np.where(is_fathers, 1, -1)) == 0
    edges = np.flatnonzero(is_even & (np.cumsum(gaps[order]) < 0.97 * gaps.sum()))
    if not len(edges):
        return None
    return both[order[is_fathers == (np.arange(2 * k) <= edges[rng.integers(len(edges))])]]


@kernel()
def _centroids(means: Any, weights: Any, labels: Any, centers: Any, mass: Any) -> None:
    for cell in range(len(means)):
        c = labels[cell]
        mass[c] += weights[cell]
        for j in range(means.shape[1]):
            centers[c, j] += (means[cell, j] - centers[c, j]) * (weights[cell] / mass[c])


@kernel(fastmath=True)
def _merge(centers: Any, mass: Any, noise: Any, count: int, partner: Any, cost: Any) -> None:
    """Ward's method, until `count` centers are left. A center that is merged away gets a mass of -1."""
    total, features = centers.shape
    kept = gone = 0
    for _ in range(total - count):
        cheapest = -1
        for a in range(total):
            if mass[a] < 0:
                continue
            if partner[a] == kept or partner[a] == gone or a == kept:
                cost[a] = 1e300
                for b in range(total):
                    if b != a and mass[b] >= 0:
                        distance = 0.0
                        for j in range(features):
                            distance += (centers[a, j] - centers[b, j]) ** 2
                        rise = (
                            distance * mass[a] * mass[b] / (mass[a] + mass[b] + 1e-300) * noise[a] * noise[b]
                        )
                        if rise < cost[a]:
                            cost[a], partner[a] = rise, b
            if cheapest < 0 or cost[a] < cost[cheapest]:
                cheapest = a
        kept, gone = cheapest, partner[cheapest]
        share = mass[gone] / (mass[kept] + mass[gone] + 1e-300)
        for j in range(features):
            centers[kept, j] += (centers[gone, j] - centers[kept, j]) * share
        mass[kept], mass[gone] = mass[kept] + mass[gone], -1
