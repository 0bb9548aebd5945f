"""Dice, volume error and repeatability of `segment`, beside the peers' results that come with the cases.

    python benchmarks/tissue/accuracy.py DATA/tissue

Each case is a folder with t1.nii.gz and truth.nii.gz (CSF=1, GM=2, WM=3; 0 is not scored). Optional are a
case's fast.nii.gz and fractions.nii.gz, and an atropos.tsv of Dice scores beside the cases.
"""

import argparse
import csv
from pathlib import Path

import nibabel as nib
import numpy as np

import softvox

TISSUES = ("CSF", "GM", "WM")
REPEATS = (("oasis-1003", "oasis-1023"), ("oasis-1005", "oasis-1025"))


def voxels(path):
    return np.asarray(nib.load(path).dataobj)


def dices(labels, truth, codes=(3, 1, 2)):
    pairs = [((labels == code) & (truth > 0), truth == true) for true, code in enumerate(codes, 1)]
    return np.array([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])


def show(name, *columns):
    print(f"{name:<14}", *("  " + " / ".join(f"{score:.3f}" for score in column) for column in columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    arguments = parser.parse_args()
    table, missing = arguments.cases / "atropos.tsv", [np.nan] * 3
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t") if table.exists() else []
    atropos = {row["case"]: [float(row[tissue]) for tissue in TISSUES] for row in rows}

    print(f"{'CSF / GM / WM':<17}{'softvox':<24}{'N4 + Atropos':<24}N4 + FAST")
    scores, volumes, notes = {}, {}, []
    for case in sorted(path.parent for path in arguments.cases.glob("*/truth.nii.gz")):
        result, truth = (
            softvox.segment_tissue(case / "t1.nii.gz"),
            voxels(case / "truth.nii.gz"),
        )
        fast = (
            dices(voxels(case / "fast.nii.gz"), truth, (1, 2, 3))
            if (case / "fast.nii.gz").exists()
            else missing
        )
        scores[case.name] = dices(result.labels, truth), atropos.get(case.name, missing), fast
        volumes[case.name] = np.array([result.volumes[tissue] for tissue in TISSUES])
        show(case.name, *scores[case.name])
        if (case / "fractions.nii.gz").exists():
            shares = voxels(case / "fractions.nii.gz")[voxels(case / "t1.nii.gz") > 0].mean(axis=0) / 255
            notes.append(
                (f"{case.name}, volume error", volumes[case.name] / (shares * result.volumes["mask"]))
            )
    if real := [score for name, score in scores.items() if name.startswith("oasis")]:
        show("OASIS mean", *np.mean(real, axis=0))
    notes += [(f"{b} against {a}", volumes[b] / volumes[a]) for a, b in REPEATS if {a, b} <= set(volumes)]
    for name, ratios in notes:
        print(f"{name}:", " / ".join(f"{ratio - 1:+.2%}" for ratio in ratios))


if __name__ == "__main__":
    main()
