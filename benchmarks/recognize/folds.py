"""Accuracy of `softvox recognize` over the five patient folds of Cheng's brain tumor slices.

    python benchmarks/recognize/folds.py DATA WORK [--device cpu|cuda]

DATA holds slices/cheng128.npz. WORK receives the PNGs, tables, models and one result file a run;
finished runs are not repeated, and an interrupted one resumes.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.svm import SVC

from softvox.io.delimited import delimited_bytes

CLASSES = np.array(["", "meningioma", "glioma", "pituitary"])
FOLDS = (1, 2, 3, 4, 5)
VARIANTS = {"no K-means layer": ["--centers", "0"], "three blocks": ["--blocks", "3"]}


def export(data, work):
    (work / "png").mkdir(parents=True, exist_ok=True)
    paths = [f"png/{index:04d}.png" for index in range(len(data["label"]))]
    for path, image in zip(paths, data["images"], strict=True):
        Image.fromarray(image).save(work / path, compress_level=1)
    rows = np.column_stack([paths, CLASSES[data["label"]], data["patient"]])
    for fold in FOLDS:
        test = data["fold"] == fold
        assert not set(data["patient"][test]) & set(data["patient"][~test])
        (work / f"train{fold}.csv").write_bytes(delimited_bytes(["path", "label", "patient"], rows[~test]))
        (work / f"test{fold}.csv").write_bytes(delimited_bytes(["path"], rows[test, :1]))


def recognize(*arguments):
    """Run the command; give its wall and CPU seconds."""
    start, before = time.monotonic(), os.times()
    subprocess.run([sys.executable, "-m", "softvox", "recognize", *arguments], check=True, stdout=sys.stderr)
    after = os.times()
    return time.monotonic() - start, sum(after[2:4]) - sum(before[2:4])


def calibration_error(confidence, correct):
    """Expected calibration error over ten bins of equal width."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - correct)).sum() / len(bins)


def run(data, work, fold, options, device):
    stem = work / "".join([f"fold{fold}", *options])
    saved, model, table = (stem.with_suffix(suffix) for suffix in (".json", ".safetensors", ".csv"))
    if not saved.exists():
        resumed = Path(f"{model}.checkpoint").exists()
        wall, cpu = recognize("train", work / f"train{fold}.csv", "-o", model, "--device", device, *options)
        recognize("predict", model, work / f"test{fold}.csv", "-o", table, "--device", device)
        rows = list(csv.DictReader(table.read_text().splitlines()))
        correct = (
            np.array([row["prediction"] for row in rows]) == CLASSES[data["label"][data["fold"] == fold]]
        )
        confidence = np.array([float(row[f"p_{row['prediction']}"]) for row in rows])
        result = {
            "accuracy": correct.mean(),
            "calibration": calibration_error(confidence, correct),
            "unfamiliar": np.mean([row["unfamiliar"] == "true" for row in rows]),
            "wall min": np.nan if resumed else wall / 60,
            "CPU min": np.nan if resumed else cpu / 60,
        }
        saved.write_text(json.dumps(result))
    return json.loads(saved.read_text())


def pixel_baseline(data, fold):
    """An RBF support vector machine on 16×16 pixels."""
    pixels = data["images"].reshape(-1, 16, 8, 16, 8).mean(axis=(2, 4)).reshape(-1, 256)
    pixels = (pixels - pixels.mean(axis=1, keepdims=True)) / pixels.std(axis=1, keepdims=True)
    test = data["fold"] == fold
    return SVC(C=10).fit(pixels[~test], data["label"][~test]).score(pixels[test], data["label"][test])


def show(name, result):
    print(f"{name:26}", "  ".join(f"{key} {value:.3f}" for key, value in result.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    data = dict(np.load(given.data / "slices" / "cheng128.npz"))
    export(data, given.work)
    results = []
    for fold in FOLDS:
        results.append(
            run(data, given.work, fold, [], given.device) | {"pixel SVM": pixel_baseline(data, fold)}
        )
        show(f"fold {fold}", results[-1])
    show("mean", {key: np.mean([result[key] for result in results]) for key in results[0]})
    for name, options in VARIANTS.items():
        show(f"fold 1, {name}", run(data, given.work, 1, options, given.device))


if __name__ == "__main__":
    main()
