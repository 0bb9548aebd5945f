"""Dice, Jaccard, sensitivity, HD95 and time of each method, beside whole-brain FCM. Usage: DATA_FOLDER"""

import sys
import time
from pathlib import Path

import numpy as np
from cases import dice, read_cases
from scipy.spatial import KDTree

from softvox.cluster import fit_fcm
from softvox.segment.tumor.outline import outline_tumor
from softvox.space.morphology import dilate, erode, large_parts


def brightest_cluster(case):
    """The usual baseline: the brightest of four FLAIR clusters, opened, and its largest part."""
    values = case.flair[case.flair > 0][::20, None]
    centers = np.sort(fit_fcm(values, np.quantile(values, [0.05, 0.35, 0.65, 0.95], axis=0)).centers[:, 0])
    return large_parts(dilate(erode(case.flair > centers[2:].mean(), 2), 2))


def hausdorff_95(case, found):
    """The larger of the two surfaces' 95th percentile distances to the other, in mm."""
    if not found.any():
        return np.inf
    a, b = (case.points(mask & ~erode(mask, 1)) for mask in (found, case.truth))
    return max(np.quantile(KDTree(to).query(start)[0], 0.95) for start, to in ((a, b), (b, a)))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def scores(case, found, seconds):
    shared = np.count_nonzero(found & case.truth)
    jaccard, sensitivity = shared / np.count_nonzero(found | case.truth), shared / case.truth.sum()
    return dice(found, case.truth), jaccard, sensitivity, hausdorff_95(case, found), seconds


def measure(case):
    """Each method's time includes that of the steps which they share."""
    for scans in "FLAIR + T2", "FLAIR":
        survey, shared_seconds = timed(case.survey, "T2" in scans)
        for method in "dmga", "fcm", "mpga", "pso":
            tumor, seconds = timed(outline_tumor, survey, method)
            found = survey.brain.window.put(tumor.mask)
            yield f"{method}, {scans}", scores(case, found, shared_seconds + seconds)
    yield "whole-brain FCM", scores(case, *timed(brightest_cluster, case))


def main(data):
    rows = []
    for case in read_cases(data):
        if not rows:
            outline_tumor(case.survey(True))  # compiles and loads
        methods = dict(measure(case))
        rows.append(list(methods.values()))
        print(f"{case.name:24} Dice {rows[-1][0][0]:.3f}, with FLAIR alone {rows[-1][4][0]:.3f}", flush=True)
    print(f"\n{'':20}{'Dice':>8}{'lowest':>8}{'Jaccard':>8}{'sens.':>8}{'HD95 mm':>8}{'CPU s':>8}")
    for name, table in zip(methods, np.swapaxes(rows, 0, 1), strict=True):
        overlap, jaccard, sensitivity, distance, seconds = table.mean(axis=0)
        shares = "".join(f"{share:8.3f}" for share in (overlap, table[:, 0].min(), jaccard, sensitivity))
        print(f"{name:20}{shares}{distance:8.1f}{seconds:8.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
