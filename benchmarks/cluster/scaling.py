"""Further memory for a fit at (1M, 16, 10) beside scikit-fuzzy, and how CPU time grows with the rows."""

import time
import tracemalloc
import warnings

import numpy as np
import skfuzzy
from sklearn.datasets import make_blobs

from softvox.cluster import FuzzyCMeans, KMeans
from softvox.threads import thread_limit


def peak_bytes(run):
    """The kernels allocate nothing themselves, so NumPy's own accounting sees everything."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def best_time(model, X):
    times = []
    for _ in range(3):
        start = time.process_time()
        model.fit(X)
        times.append(time.process_time() - start)
    return min(times)


def main():
    warnings.simplefilter("ignore")
    X = np.tile(make_blobs(1_000_000, 16, centers=10, random_state=0)[0], (10, 1))
    million = X[:1_000_000]
    fixed = FuzzyCMeans(10, init=np.array(X[:10]), max_iter=20, tol=0)
    times = {rows: best_time(fixed, X[:rows]) for rows in (100_000, 1_000_000, 10_000_000)}
    for rows, seconds in times.items():
        growth = f", {seconds / times[rows // 10]:.1f}× a tenth of the rows" if rows // 10 in times else ""
        print(f"20 iterations on {rows:,} rows: {seconds:.3f} s{growth}")
    KMeans(10).fit(X[:1000])  # load the kernels before measuring
    for name, run in {
        "FuzzyCMeans": lambda: FuzzyCMeans(10, random_state=0).fit(million),
        "KMeans": lambda: KMeans(10, random_state=0).fit(million),
        "scikit-fuzzy": lambda: skfuzzy.cmeans(million.T, 10, 2.0, 0, 2, seed=0),
    }.items():
        print(f"{name}: {peak_bytes(run) / million.nbytes:.2f}× the data's size in further memory")


if __name__ == "__main__":
    with thread_limit(1):
        main()
