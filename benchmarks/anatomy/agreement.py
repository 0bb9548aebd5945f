"""The networks' volumes beside another tool's, across contrasts and between repeats; lesions and masses.

    PYTHONPATH=. python benchmarks/anatomy/agreement.py DATA [--weights FOLDER]

DATA holds elderly/, lesions/, clinical/, tumor/ and tissue/, as docs/results/README.md lists them.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import MASS_OR_CAVITY, WHITE_MATTER_LESION
from softvox.io.scans import read_scan
from training.score import posterior_volumes

LESION, MASS = WHITE_MATTER_LESION.number, MASS_OR_CAVITY.number
WORDS = {
    "ICV": ("",),
    "hippocampus": ("Hippocampus",),
    "ventricle": ("Lateral-Ventricle", "Inf-Lat-Vent"),
    "WMH": ("WM-",),
    "mass": ("Mass",),
}


def spread(runs):
    values = np.array([[run["ICV"], run["hippocampus"]] for run in runs])
    return "ICV {:.1%}, hippocampus {:.1%}".format(*np.ptp(values, axis=0) / values.mean(0))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path)
    arguments = parser.parse_args()
    data = arguments.data

    def measure(case, contrast, traced=None):
        anatomy = find_anatomy(read_scan(data / case / f"{contrast}.nii.gz").scan, weights=arguments.weights)
        volumes = posterior_volumes(anatomy)
        run = {
            key: sum(volumes[name] for name in volumes if any(word in name for word in words))
            for key, words in WORDS.items()
        }
        if traced:
            truth = read_scan(data / case / "truth.nii.gz").scan
            found, true = anatomy.labels(truth.data.shape, truth.affine)[0].data == traced, truth.data > 0
            run["dice"] = 2 * (found & true).sum() / (found.sum() + true.sum())
        return run

    with (data / "elderly/nichart.tsv").open() as table:
        theirs = list(csv.DictReader(table, delimiter="\t"))
    t1s, flairs = ([measure(f"elderly/{row['case']}", kind) for row in theirs] for kind in ("t1", "flair"))
    for name in ("ICV", "ventricle", "hippocampus"):
        pair = np.array([[run[name], float(row[name])] for run, row in zip(t1s, theirs, strict=True)]).T
        print(f"elderly {name}: r {np.corrcoef(pair)[0, 1]:.3f}, {np.mean(pair[0] / pair[1]):.2f}× NiChart's")
    print(f"elderly FLAIRs: at most {max(run['mass'] for run in flairs):.2f} mL of mass")

    for case in ("lesions/ms-07", "lesions/ms-19", "clinical/p01-visit2"):
        runs = [measure(case, kind, "lesions" in case and LESION) for kind in ("t1", "t2", "flair")]
        lesions = f"; lesion Dice on FLAIR {runs[-1]['dice']:.2f}" if "dice" in runs[-1] else ""
        print(f"{case}, range over T1, T2 and FLAIR: {spread(runs)}{lesions}")
    for pair in ((1003, 1023), (1005, 1025)):
        runs = [measure(f"tissue/oasis-{case}", "t1") for case in pair]
        print(f"repeats {pair}: {spread(runs)}; WMH {runs[0]['WMH']:.1f} mL")
    dices = [measure(case.relative_to(data), "flair", MASS)["dice"] for case in sorted(data.glob("tumor/*"))]
    print(f"tumors on FLAIR, Dice of the mass: mean {np.mean(dices):.2f}, lowest {min(dices):.2f}")


if __name__ == "__main__":
    main()
