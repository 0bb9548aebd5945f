"""Dice of the regions, and agreement of the lobes, with the tracers of an OASIS scan."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import LOBES, REGIONS
from softvox.io.scans import read_scan

DEEP = ("Thalamus", "Caudate", "Putamen", "Pallidum", "Hippocampus", "Amygdala")
# Words of our names and the tracers'. Those with {} are scored on each side.
STRUCTURES: dict[str, tuple[str, ...]] = {name: (f"{{}} {name}",) for name in DEEP} | {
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


def dice(found: NDArray, true: NDArray) -> float:
    return float(2 * (found & true).sum() / (found.sum() + true.sum()))


def _having(image: NDArray, names: Mapping[int, str], words: Sequence[str]) -> NDArray:
    return np.isin(image, [number for number, name in names.items() if any(word in name for word in words)])


def scores(case: Path, regions: NDArray, lobes: NDArray) -> dict[str, float]:
    """A case has regions.nii.gz, and lies beside regions.csv with the tracers' names."""
    with (case.parent / "regions.csv").open() as table:
        theirs = {int(row["Label Number"]): row["Label Name"] for row in csv.DictReader(table)}
    truth = read_scan(case / "regions.nii.gz").scan
    ours, row = {region.number: region.name.replace("-", " ") for region in REGIONS}, {}
    for structure, patterns in STRUCTURES.items():
        dices = []
        for words in {tuple(each.format(side) for each in patterns) for side in ("Left", "Right")}:
            found, traced = _having(regions, ours, words), _having(truth.data, theirs, words)
            dices.append(dice(found, traced))
        row[structure] = float(np.mean(dices))
    traced = np.zeros_like(lobes)
    for lobe in LOBES:
        side, name = lobe.name.split("-")
        traced[_having(truth.data, theirs, [f"{side} {gyrus} " for gyrus in GYRI[name].split()])] = (
            lobe.number
        )
    right_lobe = (lobes == traced)[(lobes > 0) & (traced > 0)]
    return row | {"Deep": float(np.mean([row[name] for name in DEEP])), "Lobes": right_lobe.mean()}
