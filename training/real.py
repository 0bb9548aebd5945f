"""The real scans that may be trained on, and what is known of each voxel beyond the networks' own reading."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from edt import edt
from nibabel.affines import apply_affine
from numpy.typing import NDArray
from scipy import ndimage

from softvox.anatomy.labels import WHITE_MATTER_LESION
from softvox.io.scans import read_scan
from softvox.segment.brain.align import align_brains
from softvox.segment.brain.find import find_subject
from softvox.segment.lesions.flair import with_anatomy
from softvox.space.foreground import find_foreground
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from training.layout import CORTEX, FLUID, KINDS, LAYOUT, LESION, MASS, VENTRICLE, WHITE, kinds_of
from training.synthesis.fields import blurred
from training.synthesis.heads import DISTANCE_STEP, UNCUS


class Advice(IntEnum):
    NO_MASS = 0
    NO_LESION = 1  # nor a mass
    NO_CORTEX = 2  # nor those
    TOLD = 3  # the voxel's kind is known
    UNKNOWN = 4  # and not learned from


ALLOWED = np.ones((len(Advice), len(KINDS)), np.float32)  # multiplies the teacher's probabilities
ALLOWED[:, MASS] = 1e-4
ALLOWED[[Advice.NO_LESION, Advice.NO_CORTEX], LESION] = 0.05
ALLOWED[Advice.NO_CORTEX, CORTEX] = 0.05


class Source(NamedTuple):
    scans: Mapping[str, str]  # the contrast of each file. The teacher reads the first.
    share: float  # of the twins, relative to the others'
    truth: str | None = None
    traced: int | None = None  # the kind that the truth marks; None for FreeSurfer's labels


def _visit(
    folder: str, share: float, *names: str, truth: str | None = None, traced: int | None = None
) -> Source:
    scans = {f"{folder}/{name}.nii.gz": name.removesuffix("c") for name in names}
    return Source(scans, share, truth and f"{folder}/{truth}.nii.gz", traced)


# Only scans whose terms allow it. docs/anatomy.md credits them.
SOURCES = {
    "aomic-1": _visit("cortex/aomic-1", 3, "t1", truth="aparc"),
    "aomic-2": _visit("cortex/aomic-2", 3, "t1", truth="aparc"),
    "forrest": Source({"scans/head-t1-forrest.nii.gz": "t1"}, 3),
    "philips": Source({"scans/philips-t1-dicom.zip": "t1"}, 3),
    "ms-07": _visit("lesions/ms-07", 2, "t1", "t1c", "t2", "flair", truth="truth", traced=LESION),
    "ms-19": _visit("lesions/ms-19", 2, "t1", "t1c", "t2", "flair", truth="truth", traced=LESION),
    "p01-visit1": _visit("clinical/p01-visit1", 0.7, "t1", "t2", "flair"),
    "p01-visit2": _visit("clinical/p01-visit2", 0.7, "t1", "t2", "flair"),
    "p03-visit2": _visit("clinical/p03-visit2", 1, "t1", "t2", "flair"),
    "stroke": _visit("stroke/chronic", 2, "t2", truth="truth", traced=MASS),
}


class View(NamedTuple):
    """One scan of a head, placed in MNI space."""

    scan: Scan
    contrast: str
    mean: float  # within the skull, and 1 in its brightest tissue
    levels: NDArray  # of fluid, cortex and white matter


@dataclass(frozen=True)
class RealHead:
    views: list[View]
    # On the first view's grid: each voxel's kind, advice, and distances to the ventricles and the brain.
    marks: Scan
    has_skull: bool
    share: float


def _view(scan: Scan, contrast: str, kinds: LabelImage) -> View:
    values = resample(scan, kinds.data.shape, kinds.affine)
    levels = np.array([np.median(values[kinds.data == kind]) for kind in (VENTRICLE, CORTEX, WHITE)])
    if contrast != "t2":  # narrow ventricles are mostly rim
        levels[0] = np.quantile(values[kinds.data == VENTRICLE], 0.15)
    unit = levels.max()
    return View(
        Scan(scan.data / unit, scan.affine), contrast, values[kinds.data > 0].mean() / unit, levels / unit
    )


def _advise_by_freesurfer(kinds: NDArray, advice: NDArray, aseg: NDArray) -> None:
    """Its pial surface runs down the narrow sulci and under the dura. Its other borders are not taken."""
    brain, cortex = aseg > 0, aseg >= 1000
    advice[:] = Advice.NO_LESION
    advice[ndimage.binary_dilation(cortex, iterations=5) & ~ndimage.binary_dilation(brain)] = Advice.NO_CORTEX
    between_banks = ~brain & (blurred(cortex, 1) > 0.55)
    kinds[between_banks], advice[between_banks] = FLUID, Advice.TOLD


def _advise_by_raters(kinds: NDArray, advice: NDArray, traced: NDArray, kind: int) -> None:
    if kind == LESION:
        advice[:] = Advice.NO_LESION
    else:  # an infarct is traced loosely
        advice[ndimage.binary_dilation(traced, iterations=4)] = Advice.UNKNOWN
    kinds[traced], advice[traced] = kind, Advice.TOLD


def anchor_limbic(kinds: NDArray, advice: NDArray, to_mni: NDArray) -> None:
    """No edge parts the amygdala and the hippocampus from cortex, so a teacher alone lets them shrink."""
    hippocampus, amygdala = (kinds == kind for kind in kinds_of("Hippocampus", "Amygdala"))
    is_head = np.zeros_like(hippocampus)
    is_head[hippocampus] = apply_affine(to_mni, np.argwhere(hippocampus))[:, 1] > UNCUS
    hippocampus &= ~ndimage.binary_dilation(kinds == WHITE)
    hippocampus &= is_head | ~ndimage.binary_dilation(kinds == CORTEX, iterations=3)
    core = hippocampus | ndimage.binary_erosion(amygdala, iterations=2)
    advice[core & (advice < Advice.TOLD)] = Advice.TOLD


def read_head(folder: Path, source: Source) -> RealHead:
    """The shipped networks place it, and give the rough labels by which it is stripped and diseased."""
    scans = [read_scan(folder / name).scan for name in source.scans]
    brains = [with_anatomy(find_subject(scan)) for scan in scans]
    moves = [np.eye(4), *(align_brains(brain, brains[0]).matrix for brain in brains[1:])]
    scans = [find_foreground(scan.data).cut_out(scan).scan for scan in scans]
    scans = [Scan(scan.data, move @ scan.affine) for scan, move in zip(scans, moves, strict=True)]
    anatomy, shape, affine = brains[0].anatomy, scans[0].data.shape, scans[0].affine
    kind_of = np.zeros(256, np.uint8)
    kind_of[list(LAYOUT.left)] = kind_of[list(LAYOUT.right)] = range(len(KINDS))
    kinds, advice = kind_of[anatomy.labels(shape, affine)[0].data], np.zeros(shape, np.uint8)
    kinds[kinds == MASS] = FLUID
    if source.truth:
        truth = read_scan(folder / source.truth).scan
        labels = resample(LabelImage(truth.data.astype(np.int16), truth.affine), shape, affine)
        if source.traced:
            _advise_by_raters(kinds, advice, labels > 0, source.traced)
        else:
            _advise_by_freesurfer(kinds, advice, labels)
    elif len(scans) > 1:  # the T1 does not show the lesions that the others do
        for brain, move in zip(brains, moves, strict=True):
            assert brain.anatomy
            chance = brain.anatomy.probability([WHITE_MATTER_LESION.number])
            seen = resample(Scan(chance.data, move @ chance.affine), shape, affine) > 0.1
            advice[ndimage.binary_dilation(seen, iterations=2)] = Advice.UNKNOWN

    distances = (edt(~mask, tuple(scans[0].spacing)) for mask in (kinds == VENTRICLE, kinds > FLUID))
    steps = (np.minimum(each / DISTANCE_STEP, 255).astype(np.uint8) for each in distances)
    to_mni = anatomy.pose.to_template.matrix
    placed = LabelImage(kinds, to_mni @ affine)
    anchor_limbic(kinds, advice, placed.affine)
    views = [
        _view(Scan(scan.data, to_mni @ scan.affine), contrast, placed)
        for scan, contrast in zip(scans, source.scans.values(), strict=True)
    ]
    marks = Scan(np.stack([kinds, advice, *steps], -1), placed.affine)
    return RealHead(views, marks, brains[0].has_skull, source.share)


def prepare_real_heads(folder: Path, cache: Path) -> Iterator[RealHead]:
    """Those of `SOURCES` that the folder has. They are made once and kept in the cache."""
    cache.mkdir(parents=True, exist_ok=True)
    for name, source in SOURCES.items():
        kept = cache / f"{name}.pickle"
        if all((folder / each).exists() for each in source.scans):
            if not kept.exists():
                print(f"preparing scan {name}", flush=True)
                (cache / "partial").write_bytes(pickle.dumps(read_head(folder, source)))
                (cache / "partial").replace(kept)
            yield pickle.loads(kept.read_bytes())
