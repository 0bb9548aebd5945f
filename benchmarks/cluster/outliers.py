"""How far 10% far outliers move each method's centers from the true ones, in cluster standard deviations."""

import sys
import warnings
from pathlib import Path

import numpy as np

from softvox.cluster import EpsilonInsensitiveCMeans, FuzzyCMeans, LpCMeans, NoiseCMeans, PossibilisticCMeans

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from cluster_reference import blobs, center_error, with_outliers

METHODS = [FuzzyCMeans, PossibilisticCMeans, NoiseCMeans, LpCMeans, EpsilonInsensitiveCMeans]
CASES = [(seed, k, features) for seed in range(5) for k, features in [(2, 1), (3, 2), (5, 6), (8, 2)]]


def errors(kind, seed, k, features):
    clean, _, centers = blobs(seed, k, features)
    X = with_outliers(clean, kind, seed)
    return [center_error(method(k, random_state=seed).fit(X).cluster_centers_, centers) for method in METHODS]


def main():
    warnings.simplefilter("ignore")
    for kind in "all around", "one side", "clump":
        table = np.array([errors(kind, *case) for case in CASES])
        print(f"outliers: {kind}. Median error, and the least gain over FCM in {len(CASES)} data sets")
        for method, column in zip(METHODS, table.T, strict=True):
            print(f"  {method.__name__:26}{np.median(column):6.2f}{(table[:, 0] / column).min():7.1f}×")


if __name__ == "__main__":
    main()
