"""What the search costs beside its peers: python benchmarks/dmga/speed.py DATA

Times are CPU times on one thread, since the peers' thread pools slow down badly on a busy machine.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from reliability import METHODS
from sets import Labelled, generate, read
from threadpoolctl import threadpool_limits

from softvox.threads import thread_limit


def compare(name: str, data: Labelled, peer: str, seeds: int) -> None:
    methods, k = [METHODS["DMGA-FCM"], METHODS[peer]], data.k
    seconds = np.zeros((seeds, 2))
    for method in methods:
        method(data.X[::20], k, 0)  # compiles the kernels
    for seed, column in np.ndindex(seconds.shape):
        start = time.process_time()
        methods[column](data.X, k, seed)
        seconds[seed, column] = time.process_time() - start
    ours, theirs = np.median(seconds, axis=0)
    print(f"| {name} | {ours:.3f} s | {peer} | {theirs:.3f} s | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    warnings.simplefilter("ignore")
    print("| data | DMGA-FCM | peer | its time | ratio |\n" + "|---" * 5 + "|")
    compare("a3", read(parser.parse_args().data, "a3"), "bkmeans + FCM", 9)
    for name, deviation in ("separate", 0.03), ("overlapping", 0.1):
        million = generate([50_000] * 20, 10, deviation)
        compare(f"1M rows, 10 features, 20 {name} clusters", million, "FCM, k-means++", 5)


if __name__ == "__main__":
    with threadpool_limits(1), thread_limit(1):
        main()
