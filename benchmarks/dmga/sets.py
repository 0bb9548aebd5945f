"""The data that the DMGA benchmarks share. Features are scaled to [0, 1]."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import minmax_scale

UCI = ["cardiotocography", "heart_failure", "cancer_int", "wdbc", "heart_cleveland", "cryotherapy", "glass"]
SHAPES = ["s1", "s2", "s3", "unbalance", "d31", "a3"]


class Labelled(NamedTuple):
    X: np.ndarray
    labels: np.ndarray

    @property
    def k(self) -> int:
        return len(np.unique(self.labels))

    def class_means(self) -> np.ndarray:
        return np.array([self.X[self.labels == label].mean(axis=0) for label in np.unique(self.labels)])


def read(data: Path, name: str) -> Labelled:
    table = np.loadtxt(data / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
    return Labelled(minmax_scale(table[:, :-1]), table[:, -1])


def generate(sizes: list[int], features: int, deviation: float) -> Labelled:
    """Gaussian clusters at random places in the unit cube, where some may overlap."""
    rng, labels = np.random.default_rng(2024), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.random((len(sizes), features))[labels] + rng.normal(0, deviation, (len(labels), features))
    return Labelled(minmax_scale(X), labels)
