"""What each step adds: the networks, the clustering, both; and each method as the clustering's start.

python benchmarks/tissue/steps.py DATA/tissue
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from accuracy import dices, show, voxels

from softvox import cluster
from softvox.anatomy.labels import REGIONS
from softvox.cluster.seeding import search_centers
from softvox.io.scans import read_scan
from softvox.segment.brain.find import find_subject
from softvox.segment.stages import segment_brain, segment_by_intensity
from softvox.segment.tissue import guided

STARTS = {
    "FCM": lambda X, start, weights: cluster.fit_fcm(X, start, weights=weights).centers,
    "K-means": lambda X, start, weights: cluster.fit_kmeans(X, start, weights=weights).centers,
    "FBACN": lambda X, start, weights: cluster.fit_fbacn(X, start, weights=weights).centers,
    "DMGA": lambda X, start, weights: np.sort(search_centers(X, len(start), weights=weights, seed=0), axis=0),
}


def by_networks(brain):
    posteriors = brain.posteriors(np.array(np.nonzero(brain.mask)))
    gray, white = (
        posteriors.of(tuple(each.number for each in REGIONS if each.tissue == name)) for name in ("GM", "WM")
    )
    labels = np.zeros(brain.mask.shape, np.uint8)
    labels[brain.mask] = 1 + np.argmax([gray, white, 1 - gray - white], axis=0)
    return labels


def started_by(method, brain):
    def fit(X, start, priors, **named):
        tissues = priors.argmax(axis=1)  # each weighs the same, or scarce fluid would get no center
        centers = STARTS[method](X, start, 1 / np.bincount(tissues)[tissues])
        return cluster.fit_prior_fcm(X, centers, priors, **named)

    with patch.object(guided, "fit_prior_fcm", fit):
        return segment_brain(brain).volumes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    scores, moves = {"brainweb": [], "oasis": []}, []
    for case in sorted(path.parent for path in parser.parse_args().cases.glob("*/truth.nii.gz")):
        brain = find_subject(read_scan(case / "t1.nii.gz").scan)
        both, truth = segment_brain(brain), brain.window.take(voxels(case / "truth.nii.gz"))
        found = by_networks(brain), segment_by_intensity(brain).labels, both.tissues.labels
        scores[case.name.partition("-")[0]].append([dices(labels, truth) for labels in found])
        others = [started_by(method, brain) for method in STARTS]
        moves.append(
            [max(abs(its[name] / both.volumes[name] - 1) for name in ("GM", "WM")) for its in others]
        )
    print(f"{'CSF / GM / WM':<17}{'networks alone':<24}{'clustering alone':<24}both")
    for name, rows in scores.items():
        show(name, *np.mean(rows, axis=0))
    for method, move in zip(STARTS, np.max(moves, axis=0), strict=True):
        print(f"started by {method}: GM and WM move by at most {move:.3%}")


if __name__ == "__main__":
    main()
