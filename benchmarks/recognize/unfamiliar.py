"""The share of images that a model of Cheng's contrast T1 slices marks as unfamiliar.

    python benchmarks/recognize/unfamiliar.py DATA WORK/fold1.safetensors

The model comes from folds.py. The peer marks the 2% least confident of the test slices,
and whatever is less confident still.
"""

import argparse
from pathlib import Path

import numpy as np
from group import cut
from PIL import Image

from softvox.api.recognize import load_classifier


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    given = parser.parse_args()
    classifier, cheng = load_classifier(given.model), np.load(given.data / "slices" / "cheng128.npz")

    def slices(pattern, count):
        return [picture for scan in sorted(given.data.glob(pattern)) for _, picture in cut(scan, 0.4, count)]

    test = cheng["images"][cheng["fold"] == 1]
    bar = np.quantile(classifier.predict_proba(test).max(axis=1), 0.02)
    for name, images in {
        "test slices of fold 1": test,
        "photographs": [Image.open(path) for path in sorted(given.data.glob("codec/*.png"))],
        "T2, brain only": slices("tumor/*/t2.nii.gz", 2),
        "FLAIR, brain only": slices("tumor/*/flair.nii.gz", 2),
        "PD, whole head": slices("scans/head-pd.nii.gz", 10),
        "T1 without contrast, whole head": slices("scans/head-t1.nii.gz", 10),
    }.items():
        marked = classifier.unfamiliar(images)
        unsure = classifier.predict_proba(images).max(axis=1) < bar
        print(f"{name:32} {len(images):4}: {marked.mean():.3f}; by confidence {unsure.mean():.3f}")


if __name__ == "__main__":
    main()
