"""Scoring exported weights through the code that users run, so that the best checkpoint is kept."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from softvox.anatomy import Anatomy, find_anatomy
from softvox.anatomy.labeller import CERTAIN
from softvox.anatomy.labels import MASS_OR_CAVITY, OUTER_FLUID, REGIONS, TISSUE_REGIONS
from softvox.errors import InputError
from softvox.io.scans import read_scan
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from training.layout import LAYOUT
from training.synthesis.scans import Frame, Synthesizer
from training.tracers import dice, scores

# These choose among the checkpoints, and none is trained on. The other scans of each kind are left aside.
_TRACED = ("oasis-1000", "oasis-1003", "oasis-1005", "oasis-1107")
_TUMORS = ("Brats18_2013_11_1", "Brats18_CBICA_ABM_1", "Brats18_TCIA10_628_1")
_WHOLE_HEAD = "scans/head-t1.nii.gz"
_OLD_FLAIRS = ("01", "03", "05")
_NOT_STRUCTURAL = {"stroke/acute/dwi": "dwi", "stroke/acute/adc": "adc", "scans/epi": "epi"}
_STRIP_MM = 2
# What a unit of each figure is worth.
_WORTH = {
    **{"deep": 1, "hippocampus": 0.3, "lobes": 0.3, "tumors": 0.05, "contrasts": 0.03, "synthetic": 1},
    **{"elderly ICV r": 0.05, "elderly hippocampus r": 0.05},
    **{"stripped drift": -0.3, "coarse drift": -0.3, "false mass mL": -0.001},
}


def merit(figures: dict[str, float]) -> float:
    return sum(_WORTH.get(name, 0) * figure for name, figure in figures.items())


def posterior_volumes(anatomy: Anatomy) -> dict[str, float]:
    """Each region's milliliters by the networks alone, which is what a checkpoint is scored on."""
    milliliters = anatomy.votes.totals * abs(np.linalg.det(anatomy.affine)) / 1000 / CERTAIN
    return {region.name: float(milliliters[region.number]) for region in REGIONS}


def _drift(anatomy: Anatomy, twin: Anatomy) -> float:
    """The mean change of the brain's regions over 1 mL."""
    before, after = posterior_volumes(anatomy), posterior_volumes(twin)
    names = [name for name, volume in before.items() if volume > 1 and name != OUTER_FLUID.name]
    return float(np.mean([abs(after[name] / before[name] - 1) for name in names]))


class _Examiner:
    def __init__(self, weights: Path, folder: Path) -> None:
        self.weights, self.folder = weights, folder
        self.named: list[float] = []  # each scan's probability of its true contrast

    def read(self, name: str) -> Scan:
        return read_scan(self.folder / f"{name.removesuffix('.nii.gz')}.nii.gz").scan

    def label(self, scan: Scan, contrast: str) -> Anatomy:
        anatomy = find_anatomy(scan, weights=self.weights)
        self.named.append(anatomy.contrasts.get(contrast, 0))
        return anatomy

    def tracers(self) -> Iterator[tuple[str, float]]:
        rows = []
        for case in _TRACED:
            scan = self.read(f"tissue/{case}/t1")
            regions, lobes = self.label(scan, "t1").labels(scan.data.shape, scan.affine)
            rows.append(scores(self.folder / "tissue" / case, regions.data, lobes.data))
        yield from ((name.lower(), float(np.mean([row[name] for row in rows]))) for name in rows[0])

    def twins(self) -> Iterator[tuple[str, float]]:
        scan = self.read(_WHOLE_HEAD)
        anatomy = self.label(scan, "t1")
        tissue = np.isin(anatomy.labels(scan.data.shape, scan.affine)[0].data, TISSUE_REGIONS)
        kept = ndimage.binary_fill_holes(ndimage.binary_dilation(tissue, iterations=_STRIP_MM))
        yield "stripped drift", _drift(anatomy, self.label(Scan(scan.data * kept, scan.affine), "t1"))
        yield "coarse drift", _drift(anatomy, self.label(coarsen(scan, 2), "t1"))

    def elderly(self) -> Iterator[tuple[str, float]]:
        with (self.folder / "elderly/nichart.tsv").open() as table:
            theirs = list(csv.DictReader(table, delimiter="\t"))
        ours = [posterior_volumes(self.label(self.read(f"elderly/{row['case']}/t1"), "t1")) for row in theirs]
        for column, word in (("ICV", ""), ("hippocampus", "Hippocampus")):
            volumes = [sum(ml for name, ml in each.items() if word in name) for each in ours]
            yield f"elderly {column} r", np.corrcoef(volumes, [float(row[column]) for row in theirs])[0, 1]
        ours += [
            posterior_volumes(self.label(self.read(f"elderly/{case}/flair"), "flair")) for case in _OLD_FLAIRS
        ]
        yield "false mass mL", max(each[MASS_OR_CAVITY.name] for each in ours)

    def tumors(self) -> Iterator[tuple[str, float]]:
        dices = []
        for case in _TUMORS:
            scan, truth = (self.read(f"tumor/{case}/{name}") for name in ("flair", "truth"))
            regions = self.label(scan, "flair").labels(truth.data.shape, truth.affine)[0]
            dices.append(dice(regions.data == MASS_OR_CAVITY.number, truth.data > 0))
        yield "tumors", float(np.mean(dices))

    def contrasts(self) -> Iterator[tuple[str, float]]:
        for name, contrast in _NOT_STRUCTURAL.items():
            self.label(self.read(name), contrast)
            yield contrast, self.named[-1]
        yield "contrasts", float(np.mean(self.named))


def can_score(folder: Path) -> bool:
    """A folder may hold only the scans to learn from."""
    return (folder / "tissue" / _TRACED[0]).is_dir()


def score_on_real(weights: Path, folder: Path) -> dict[str, float]:
    exam = _Examiner(weights, folder)
    parts = exam.tracers, exam.twins, exam.elderly, exam.tumors, exam.contrasts
    return {name: float(figure) for part in parts for name, figure in part()}


def score_on_synthetic(weights: Path, synthesizer: Synthesizer, scans: int) -> dict[str, float]:
    """The regions' mean Dice. The heads are the training heads: this only checks a run."""
    random, frame = np.random.default_rng(2**31), Frame(LAYOUT.grid_shape, np.zeros(3, int))
    shared, sizes = np.zeros(256), np.zeros(256)
    for _ in range(scans):
        patch = synthesizer.patch(frame, random)
        truth = np.array([LAYOUT.left, LAYOUT.right])[patch.on_right.astype(int), patch.kinds]
        sizes += np.bincount(truth.ravel(), minlength=256)
        try:
            anatomy = find_anatomy(Scan(patch.image, LAYOUT.grid), weights=weights)
        except InputError:  # a brain that is not found counts as wholly missed
            continue
        regions = anatomy.labels(frame.shape, LAYOUT.grid)[0].data
        shared += np.bincount(truth[truth == regions], minlength=256)
        sizes += np.bincount(regions.ravel(), minlength=256)
    numbers = [region.number for region in REGIONS if sizes[region.number]]
    return {"synthetic": float(np.mean(2 * shared[numbers] / sizes[numbers]))}
