"""Dividing each voxel's tissues among the regions that the networks see there, so that both sum alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import (
    BRAIN_STEM,
    CEREBELLAR_CORTEX,
    CEREBELLAR_WHITE,
    CORTEX,
    DIENCEPHALON,
    LOBE_COUNT,
    LOBES,
    MASS_OR_CAVITY,
    NUCLEI,
    OUTER_FLUID,
    REGIONS,
    WHITE_MATTER,
    WHITE_MATTER_LESION,
    numbers_of,
    structure_of,
)
from softvox.anatomy.posteriors import RANKS, Posteriors, lobes_of
from softvox.jit import kernel
from softvox.segment.tissue.fractions import ORDER, PARTS

_FILM = 5  # a sulcus or nucleus that the networks see is drawn if it fills one part in this many of a voxel
_UNLISTED = np.float32(1e-3)  # the probability of a region that the networks do not list


def _tables() -> tuple[NDArray, NDArray]:
    """For each region: which of CSF, GM, WM and the nuclei's part it shares in; and by side, its neighbors.

    Those are what a voxel's CSF, GM and WM belong to if the networks list no region of that tissue.
    """
    cerebellum = ("CSF", "Cerebellum-Cortex", "Cerebellum-White-Matter")
    neighbors = {
        **dict.fromkeys(cerebellum[1:], cerebellum),
        "4th-Ventricle": ("4th-Ventricle", "Cerebellum-Cortex", "Brain-Stem"),
        "3rd-Ventricle": ("3rd-Ventricle", "VentralDC", "VentralDC"),
        "Lateral-Ventricle": ("Lateral-Ventricle", "Cerebral-White-Matter", "Cerebral-White-Matter"),
    }
    count = REGIONS[-1].number + 1
    takes, beside = np.zeros((count, 4), np.float32), np.zeros((count, 2, len(ORDER)), np.uint8)
    for region in (*REGIONS, OUTER_FLUID._replace(number=0)):
        takes[region.number, :3] = [name == region.tissue for name in ORDER]
        names = neighbors.get(structure_of(region), ("CSF", "Cerebral-Cortex", "Cerebral-White-Matter"))
        beside[region.number] = [[numbers_of(name)[side] for name in names] for side in (0, -1)]
    # Nuclei and tracts, or folia and their twigs, lie side by side in these, so they take both tissues.
    mixed = [*BRAIN_STEM, *DIENCEPHALON, *CEREBELLAR_CORTEX, *CEREBELLAR_WHITE, MASS_OR_CAVITY.number]
    takes[0], takes[mixed], takes[list(NUCLEI)] = 0, (0, 1, 1, 0), (0, 0, 0, 1)
    return takes, beside


_TAKES, _NEIGHBORS = _tables()


@dataclass(frozen=True, eq=False)
class Regions:
    labels: NDArray
    lobes: NDArray
    volumes: dict[str, float]  # in mL, of the regions and then the lobes


@kernel(fastmath=True, _nrt=False)
def _divide(found: tuple, parts: NDArray, outer_fluid: int, labels: NDArray, totals: NDArray) -> None:
    numbers, posteriors, lobes = found
    for voxel in range(len(labels)):
        csf, gm, wm = np.float32(parts[0, voxel]), np.float32(parts[1, voxel]), np.float32(parts[2, voxel])
        of_csf, of_gm, of_wm, of_nuclei = _UNLISTED, _UNLISTED, _UNLISTED, np.float32(1e-9)
        for rank in range(RANKS):
            takes, probability = _TAKES[numbers[voxel, rank]], posteriors[voxel, rank]
            of_csf, of_gm = of_csf + probability * takes[0], of_gm + probability * takes[1]
            of_wm, of_nuclei = of_wm + probability * takes[2], of_nuclei + probability * takes[3]
        # A nucleus fades into white matter, so the networks say where it ends, whatever its tissue.
        fringed = gm * of_nuclei / (of_gm + of_nuclei)
        nuclei = min(np.float32(PARTS) * of_nuclei, fringed + wm)
        csf, gm, wm = csf / of_csf, (gm - fringed) / of_gm, (wm + fringed - nuclei) / of_wm
        nuclei /= of_nuclei
        lobe, beside_cortex = lobes[voxel], (numbers[voxel, 0] in CORTEX) | (numbers[voxel, 1] in CORTEX)
        side, best, most = int(lobe > LOBE_COUNT), np.uint8(0), np.float32(0)
        for rank in range(RANKS + 3):
            if rank < RANKS:
                number = numbers[voxel, rank]
                takes = _TAKES[number]
                probability = posteriors[voxel, rank]
                share = probability * (csf * takes[0] + gm * takes[1] + wm * takes[2] + nuclei * takes[3])
                # What takes both tissues also takes the vessels beside it, so its label needs the networks.
                claim = share * (
                    min(2 * probability, np.float32(1)) if takes[1] * takes[2] else np.float32(1)
                )
                is_drawn = (number == outer_fluid) & beside_cortex | (takes[3] > 0)
                claim *= _FILM - 1 if is_drawn & (probability > 0.5) else 1
            else:
                number = _NEIGHBORS[numbers[voxel, 0], side, rank - RANKS]
                claim = share = _UNLISTED * (csf, gm, wm)[rank - RANKS]
            totals[rank, number, lobe] += share
            best, most = number if claim > most else best, max(claim, most)
        labels[voxel] = best


def divide_voxels(posteriors: Posteriors, parts: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each voxel's region and lobe, and the voxels that each pair of those holds in all."""
    labels = np.empty(parts.shape[1], np.uint8)
    totals = np.zeros((RANKS + len(ORDER), len(_TAKES), len(LOBES) + 1), np.float32)
    _divide(
        (posteriors.numbers, posteriors.probabilities, posteriors.lobes),
        parts,
        OUTER_FLUID.number,
        labels,
        totals,
    )
    return labels, lobes_of(labels, posteriors.lobes), totals.sum(axis=0, dtype=float) / PARTS


def with_lesions(posteriors: Posteriors, is_lesion: NDArray) -> Posteriors:
    """Those voxels as surely lesions."""
    posteriors.numbers[is_lesion], posteriors.probabilities[is_lesion] = (
        WHITE_MATTER_LESION.number,
        np.eye(RANKS)[0],
    )
    return posteriors


def without_other_lesions(posteriors: Posteriors, is_lesion: NDArray) -> Posteriors:
    """Where a FLAIR has drawn the lesions, the networks' other ones are plain white matter."""
    voxels, ranks = np.nonzero((posteriors.numbers == WHITE_MATTER_LESION.number) & ~is_lesion[:, None])
    posteriors.numbers[voxels, ranks] = np.where(posteriors.lobes[voxels] > LOBE_COUNT, *WHITE_MATTER[::-1])
    return posteriors


def without_sides(by_name: Mapping[str, float], join: Callable[[list[float]], float]) -> dict[str, float]:
    """Each side's figure as NaN, and after them the two sides joined, under the structure's name."""
    sided = [label for label in (*REGIONS, *LOBES) if structure_of(label) != label.name]
    both = {
        structure: join([by_name[label.name] for label in sided if structure_of(label) == structure])
        for structure in map(structure_of, sided)
    }
    return {**by_name, **{label.name: np.nan for label in sided}, **both}


def named_volumes(totals: NDArray, voxel_ml: float) -> dict[str, float]:
    lobes = lobes_of(*np.indices(totals.shape))
    sums = (REGIONS, totals.sum(axis=1)), (LOBES, np.bincount(lobes.ravel(), totals.ravel()))
    return {label.name: float(found[label.number] * voxel_ml) for labels, found in sums for label in labels}
