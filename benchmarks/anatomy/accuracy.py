"""Dice of the regions, and agreement of the lobes, with the tracers of the OASIS scans.

    python benchmarks/anatomy/accuracy.py DATA [--weights FOLDER | --segment]

DATA holds tissue/oasis-*/t1.nii.gz and regions.nii.gz, and tissue/regions.csv with the tracers' names.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

import softvox
from softvox.anatomy import find_anatomy
from softvox.anatomy.labels import LOBES, REGIONS
from softvox.io.scans import read_scan

DEEP = ("Thalamus", "Caudate", "Putamen", "Pallidum", "Hippocampus", "Amygdala")
# Words of our names and the tracers'. Those with {} are scored on each side.
STRUCTURES = {name: (f"{{}} {name}",) for name in DEEP} | {
    "Ventricle": ("{} Lateral Ventricle", "{} Inf Lat Vent"),
    "Cerebellum": ("Cerebell",),
    "Brain stem": ("Brain Stem",),
}
GYRI = {
    "Frontal": "AOrG FO FRP GRe LOrG MFC MFG MOrG MPrG MSFG OpIFG OrIFG POrG PrG SCA SFG SMC TrIFG",
    "Parietal": "AnG MPoG PCu PO PoG SMG SPL",
    "Temporal": "Ent FuG ITG MTG PHG PP PT STG TMP TTG",
    "Occipital": "Calc Cun IOG LiG MOG OCP OFuG SOG",
    "Cingulate": "ACgG MCgG PCgG",
    "Insula": "AIns PIns",
}


def having(image, names, words):
    return np.isin(image, [number for number, name in names.items() if any(word in name for word in words)])


def labels(path, arguments):
    if arguments.segment:
        result = softvox.segment_tissue(path)
        return result.regions, result.lobes
    scan = read_scan(path).scan
    found = find_anatomy(scan, weights=arguments.weights).labels(scan.data.shape, scan.affine)
    return [each.data for each in found]


def scores(case, regions, lobes):
    with (case.parent / "regions.csv").open() as table:
        theirs = {int(row["Label Number"]): row["Label Name"] for row in csv.DictReader(table)}
    truth = read_scan(case / "regions.nii.gz").scan
    ours, row = {region.number: region.name.replace("-", " ") for region in REGIONS}, {}
    for structure, patterns in STRUCTURES.items():
        dices = []
        for words in {tuple(each.format(side) for each in patterns) for side in ("Left", "Right")}:
            found, traced = having(regions, ours, words), having(truth.data, theirs, words)
            dices.append(2 * (found & traced).sum() / (found.sum() + traced.sum()))
        row[structure] = np.mean(dices)
    traced = np.zeros_like(lobes)
    for lobe in LOBES:
        side, name = lobe.name.split("-")
        traced[having(truth.data, theirs, [f"{side} {gyrus} " for gyrus in GYRI[name].split()])] = lobe.number
    right_lobe = (lobes == traced)[(lobes > 0) & (traced > 0)]
    return row | {"Deep": np.mean([row[name] for name in DEEP]), "Lobes": right_lobe.mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--segment", action="store_true", help="score the images of `softvox segment`")
    arguments = parser.parse_args()
    cases = sorted(arguments.data.glob("tissue/oasis-*"))
    rows = [scores(case, *labels(case / "t1.nii.gz", arguments)) for case in cases]
    for name in rows[0]:
        column = [row[name] for row in rows]
        print(f"{name:12} mean {np.mean(column):.3f}, lowest {min(column):.3f}")


if __name__ == "__main__":
    main()
