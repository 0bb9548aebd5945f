"""The number of clusters that each validity index chooses, on the labelled tables in FOLDER/tables."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.preprocessing import minmax_scale

from softvox.cluster import DMGAFuzzyCMeans, choose_k

INDICES = ["fuzzy_silhouette", "xie_beni", "partition_coefficient"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=["s1", "s2", "s3", "unbalance", "d31", "a3"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("set", "true", *INDICES, sep="\t")
    for name in arguments.sets:
        table = np.loadtxt(arguments.folder / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
        X, estimator = minmax_scale(table[:, :-1]), DMGAFuzzyCMeans(random_state=0)
        chosen = [choose_k(X, estimator=estimator, index=index).k for index in INDICES]
        print(name, len(np.unique(table[:, -1])), *chosen, sep="\t", flush=True)


if __name__ == "__main__":
    main()
