"""Fit the weights of the signs that a bright focus is a lesion, and write segment/lesions/weights.json.

    python benchmarks/lesions/calibrate.py DATA

It learns from lesions/ms-* alone: as they are, and as clinical protocols would show them.
Run it again whenever the networks, the foci or the signs change.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from softvox.anatomy.labels import WHITE_MATTER, WHITE_MATTER_LESION, numbers_of
from softvox.io.scans import read_scan
from softvox.segment.brain.find import find_subject
from softvox.segment.lesions.flair import join_flair
from softvox.segment.lesions.foci import find_foci
from softvox.segment.lesions.health import find_health
from softvox.segment.lesions.signs import WEIGHTS, signs_of
from softvox.segment.lesions.views import Views
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan

# Voxels in mm, noise as a share of the median, the scanner's sharpening, and whether the lining is bright.
PROTOCOLS = (
    ((1, 1, 3), 0.03, 0, True),
    ((1, 1, 4), 0.02, 0.8, True),
    ((1, 1, 6), 0.03, 1, True),
    ((1, 1, 7), 0.025, 0.5, True),
    ((2, 2, 2), 0.02, 0, False),
)
SMALL_MM3, CONFLUENT_MM3 = 15, 1000
CONFLUENT_WEIGHT = 0.15  # or the hundreds of foci in one sheet would outvote the small lesions
MISS_COST = 1.4  # of a false focus's


def with_lining(flair, brain, random):
    """As 2-D FLAIRs show it: a band of about 2 mm, half as bright again as white matter."""
    regions = brain.anatomy.labels(flair.data.shape, flair.affine)[0].data
    distance = ndimage.distance_transform_edt(~np.isin(regions, numbers_of("Lateral-Ventricle")))
    waves = ndimage.gaussian_filter(random.normal(size=regions.shape), 6)
    white = np.isin(regions, (*WHITE_MATTER, WHITE_MATTER_LESION.number))
    band = np.clip(2.5 + 0.8 * waves / waves.std() - distance, 0, 1) * white
    return Scan(
        flair.data + band * np.maximum(1.5 * np.median(flair.data[white]) - flair.data, 0), flair.affine
    )


def acquired(scan, voxel, noise, sharpening, random):
    coarse = coarsen(scan, np.array(voxel))
    level = np.median(coarse.data[coarse.data > 0])
    data = coarse.data + random.normal(0, noise * level, coarse.data.shape)
    data += sharpening * (data - ndimage.gaussian_filter(data, (1.2, 1.2, 0)))
    return Scan((np.maximum(data, 0.01 * level) * (coarse.data > 0)).astype(np.float32), coarse.affine)


def versions(case, random):
    """The T1's brain, the FLAIR, and the share of each voxel that the raters marked."""
    t1, flair, truth = (read_scan(case / f"{name}.nii.gz").scan for name in ("t1", "flair", "truth"))
    yield (brain := find_subject(t1)), flair, truth
    for voxel, *settings, is_lined in PROTOCOLS:
        other = brain if voxel[2] == 3 else find_subject(acquired(t1, voxel, *settings, random))
        source = with_lining(flair, brain, random) if is_lined else flair
        yield other, acquired(source, voxel, *settings, random), coarsen(truth, np.array(voxel))


def labelled_foci(views, truth):
    """Their signs, whether each lies mostly within 1.5 mm of the raters' lesions, and their weights."""
    scan, health = views.brain.scan, find_health(views)
    foci, marked = find_foci(views, health), resample(truth, scan.data.shape, scan.affine) >= 1 / 3
    sizes, mm3 = np.bincount(foci.focus), 1000 * scan.voxel_ml

    def share_near(mask):
        near = ndimage.distance_transform_edt(~mask, scan.spacing) <= 1.5 if mask.any() else mask
        return np.bincount(foci.focus, near[tuple(foci.voxels)]) / sizes

    parts = ndimage.label(marked, np.ones((3, 3, 3)))[0]
    confluent = marked & (np.bincount(parts.ravel()) * mm3 > CONFLUENT_MM3)[parts]
    weights = np.minimum(sizes * mm3 / SMALL_MM3, 1) * np.where(
        share_near(confluent) > 0.5, CONFLUENT_WEIGHT, 1
    )
    return signs_of(foci, views, health), share_near(marked) > 0.4, weights


def fitted(examples):
    signs, is_lesion, weights = zip(*examples, strict=True)
    model = LogisticRegression(solver="newton-cholesky", class_weight={False: 1, True: MISS_COST}).fit(
        np.vstack([np.transpose(list(each.values())) for each in signs]),
        np.hstack(is_lesion),
        np.hstack(weights),
    )
    return dict(zip(["intercept", *signs[0]], np.append(model.intercept_, model.coef_).round(3), strict=True))


def main(data):
    examples, random = defaultdict(list), np.random.default_rng(0)
    for case in sorted(data.glob("lesions/ms-*")):
        for brain, scan, truth in versions(case, random):
            flair = join_flair(scan, brain)
            for name, other in (("paired", (brain, flair.affine)), ("alone", None)):
                examples[name].append(labelled_foci(Views(flair.brain, flair.fit, other), truth))
    WEIGHTS.write_text(json.dumps({name: fitted(each) for name, each in examples.items()}, indent=1) + "\n")
    print(WEIGHTS.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
