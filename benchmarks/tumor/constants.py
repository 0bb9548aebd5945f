"""Dice when the two tuned weights are chosen on all cases but the one scored. Usage: DATA_FOLDER"""

import sys
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cases import dice, read_cases

from softvox.segment.tumor import extent
from softvox.segment.tumor.outline import outline_tumor

HEALTHY_WEIGHTS, T2_WEIGHTS = (2.0, 4.0, 6.0, 8.0), (0.25, 0.5, 1.0)


def scores(case, settings, with_t2):
    survey = case.survey(with_t2)
    for healthy, t2 in settings:
        with patch.multiple(extent, HEALTHY_WEIGHT=healthy, T2_WEIGHT=t2):
            yield dice(survey.brain.window.put(outline_tumor(survey).mask), case.truth)


def main(data):
    for scans, t2_weights in ("FLAIR + T2", T2_WEIGHTS), ("FLAIR", [extent.T2_WEIGHT]):
        settings = list(product(HEALTHY_WEIGHTS, t2_weights))
        table = np.array([list(scores(case, settings, "T2" in scans)) for case in read_cases(data)])
        print(scans)
        for setting, column in zip(settings, table.T, strict=True):
            mark = "  (default)" if setting == (extent.HEALTHY_WEIGHT, extent.T2_WEIGHT) else ""
            print(f"  healthy and T2 weights {setting}: {column.mean():.3f}, lowest {column.min():.3f}{mark}")
        left_out = table[range(len(table)), (table.sum(axis=0) - table).argmax(axis=1)]
        print(f"  leave-one-out: {left_out.mean():.3f}, lowest {left_out.min():.3f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
