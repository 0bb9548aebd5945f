"""Turning a public label map into a head of substances, once."""

from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from edt import edt
from numpy.typing import NDArray
from scipy import ndimage

from softvox.io.scans import read_mask
from softvox.space.resample import resample
from softvox.threads import thread_map
from training.atlas import Atlas, carry
from training.layout import LAYOUT, LEFT, RIGHT
from training.synthesis.fields import smooth_noise
from training.synthesis.substances import Substance as S

DISTANCE_STEP = 0.25  # millimeters to one unit of a stored distance
SWELLING_STEP = 4
RIGHT_SIDE = 8  # added to the lobe in a voxel's place
FORAMEN_MAGNUM = -73.0  # in MNI space; the fluid below it is not intracranial
UNCUS = -19.0  # where the hippocampus's head begins
_CAPSULES_MM = 3.5  # the least room that they and the claustrum take between the putamen and the insula

_OF_NUMBER = {
    **dict.fromkeys((2, 41), S.WHITE),
    **dict.fromkeys((3, 42), S.CORTEX),
    **dict.fromkeys((4, 43), S.VENTRICLE),
    **dict.fromkeys((5, 44), S.HORN),
    **dict.fromkeys((7, 46), S.ARBOR),
    **dict.fromkeys((8, 47), S.FOLIA),
    **dict.fromkeys((10, 49), S.THALAMUS_MEDIAL),
    **dict.fromkeys((11, 50), S.CAUDATE),
    **dict.fromkeys((12, 51), S.PUTAMEN),
    **dict.fromkeys((13, 52), S.PALLIDUM),
    **dict.fromkeys((17, 53), S.HIPPOCAMPUS),
    **dict.fromkeys((18, 54), S.AMYGDALA),
    **dict.fromkeys((25, 57), S.OLD_LESION),
    **dict.fromkeys((26, 58), S.ACCUMBENS),
    **dict.fromkeys((28, 60), S.VENTRAL),
    **dict.fromkeys((30, 62), S.PERIVASCULAR),
    **dict.fromkeys((136, 163), S.PLEXUS),
    **dict.fromkeys((137, 164), S.HORN_PLEXUS),
    **dict.fromkeys((24, 72), S.FLUID),
    **dict.fromkeys((507, 508), S.MUSCLE),
    **dict.fromkeys((512, 530), S.NERVE),
    **{14: S.THIRD, 15: S.FOURTH, 16: S.STEM, 85: S.CHIASM, 502: S.OUTER_ARTERY, 506: S.EYE},
    **{509: S.MUCOSA, 511: S.SKIN, 514: S.OUTER_VEIN, 515: S.BONE, 516: S.MARROW},
}


@dataclass(frozen=True)
class Head:
    # For each voxel: its substance, its lobe and side, and its distances to the ventricles and the brain.
    voxels: NDArray
    to_mni: NDArray
    swelling: NDArray  # a coarse field of voxel steps towards the ventricles, the longest of length 1

    def save(self, path: Path) -> None:
        np.savez(path, voxels=self.voxels, to_mni=self.to_mni, swelling=self.swelling)

    @classmethod
    def load(cls, path: Path) -> "Head":
        with np.load(path) as arrays:
            return cls(**arrays)


class _Sculptor:
    """Adds what real scans show and the maps leave out. A network misreads whatever it never saw."""

    def __init__(self, numbers: NDArray, to_mni: NDArray, seed: int) -> None:
        table = np.zeros(numbers.max() + 600, np.uint8)
        table[list(_OF_NUMBER)] = list(_OF_NUMBER.values())
        self.codes, self.random = table[numbers], np.random.default_rng(seed)
        indices = np.ogrid[tuple(map(slice, numbers.shape))]
        self.x, self.y, self.z = (
            np.float32(row[3]) + sum(np.float32(s * i) for s, i in zip(row, indices, strict=False))
            for row in to_mni[:3]
        )
        self.brain = self.codes >= S.WHITE
        self.to_brain = _distance(self.brain)

    def having(self, *substances: int) -> NDArray:
        return np.isin(np.arange(len(S)), substances)[self.codes]

    def change(self, old: int, new: int, where: NDArray) -> None:
        self.codes[(self.codes == old) & where] = new

    def noise(self, grain: float) -> NDArray:
        return smooth_noise(self.random, self.codes.shape, 1.7 * grain)

    def line_the_skull(self) -> None:
        fluid = self.having(S.FLUID, S.CHIASM) & (self.to_brain < 14) & (self.z > FORAMEN_MAGNUM)
        blood = self.having(S.OUTER_VEIN, S.OUTER_ARTERY) & (self.to_brain < np.where(self.z > -40, 9, 4))
        inside = ndimage.binary_fill_holes(_blur(self.brain | fluid | blood, 2) > 0.5)
        # Opening it cuts off the canals of the jugular veins, the carotids and the nerves.
        inside = (_distance(_distance(~inside) > 7) <= 7) | self.brain
        self.change(S.FLUID, S.OUTER_FLUID, ~inside)
        self.change(S.OUTER_VEIN, S.SINUS, inside)
        self.change(S.OUTER_ARTERY, S.ARTERY, inside)
        self.codes[inside & (self.codes < S.DURA)] = S.DURA
        depth = _distance(~inside)
        self.change(S.FLUID, S.DURA, (depth < 1.2) & (self.z > FORAMEN_MAGNUM + 4))
        self.change(S.FLUID, S.UNDER_DURA, (depth < 2.3) & (self.z > FORAMEN_MAGNUM + 4))

    def fatten(self) -> None:
        depth = _distance(self.having(S.AIR))
        thickness = self.random.uniform(4, 7) + self.noise(8) + 3 * (self.z < -30)
        for flesh in (S.SKIN, S.MUSCLE):
            self.change(flesh, S.FAT, (depth > 1.8) & (depth < thickness))
        behind_eye = (_distance(self.having(S.EYE)) < 17) & (self.y < 58) & (abs(abs(self.x) - 30) < 17)
        self.change(S.MUSCLE, S.ORBIT_FAT, behind_eye & (self.noise(2) < 0.8))
        self.change(S.MUSCLE, S.FAT_STREAK, abs(self.noise(4)) < 0.35)
        self.change(S.BONE, S.DIPLOE, _distance(~self.having(S.BONE, S.MARROW)) > 2 + 0.5 * self.noise(5))

    def fill_the_fluid(self, numbers: NDArray) -> None:
        left, right = _distance(np.isin(numbers, (2, 3))), _distance(np.isin(numbers, (41, 42)))
        cerebrum, hindbrain = np.minimum(left, right), _distance(self.having(S.FOLIA))
        falx = (abs(left - right) < 1.1) & ((self.z > 35) | (self.y < -55) | (self.y > 42))
        tentorium = (abs(cerebrum - hindbrain) < 1.1) & (self.y < -30)
        self.change(S.FLUID, S.FALX, (falx & (cerebrum < hindbrain)) | tentorium)
        first, second = self.noise(3), self.noise(3)
        self.change(S.FLUID, S.VESSEL, np.hypot(first, second) < 0.4)
        self.change(S.FLUID, S.NARROW_FLUID, _blur(self.brain, 1) > 0.5)
        self.change(S.FLUID, S.STRAND, (abs(first) < 0.25) & (second > 0))

    def fold_the_cortex(self) -> None:
        to_white = _distance(self.having(S.WHITE, S.OLD_LESION))
        pial = ndimage.binary_dilation(~self.brain)
        # Where two banks touch, the distance to white matter has a ridge.
        ridge = (to_white - _blur(to_white, 1)) * (to_white > 2) * ~pial
        self.change(S.CORTEX, S.CLOSED_SULCUS, ridge > 0.5)
        self.change(S.CORTEX, S.FAINT_SULCUS, ridge > 0.33)
        self.change(S.CORTEX, S.CORTEX_CREST, pial & (to_white > 3.1))
        self.change(S.CORTEX, S.CORTEX_RIM, pial & (to_white > 2.1))
        # Folia are leaves stacked around the peduncles.
        angle = np.arctan2(self.z + 36, -46 - self.y + 0.2 * abs(self.x))
        leaves = np.sin(22 * angle + 1.5 * self.noise(4))
        self.change(S.FOLIA, S.FOLIA_GAP, (leaves > 0.7) & (_distance(self.having(S.ARBOR)) > 3))
        self.change(S.FOLIA, S.FOLIA_TWIG, (leaves < -0.6) & (self.to_fluid() > 2.5))

    def part_nuclei_from_cortex(self) -> None:
        """FreeSurfer's labels run on into the cortex over the amygdala and beside the subiculum."""
        to_cortex = _distance(self.having(S.CORTEX))
        self.change(S.HIPPOCAMPUS, S.CORTEX, self.reached_from_cortex(S.HIPPOCAMPUS, 2) & (self.y < UNCUS))
        self.change(S.AMYGDALA, S.CORTEX, (to_cortex < 1.8) | (_distance(~self.brain) < 2.1))
        self.change(S.PUTAMEN, S.BASAL_FOREBRAIN, to_cortex < 2.5)

    def reached_from_cortex(self, substance: int, steps: int) -> NDArray:
        """By way of that substance alone, and only from where a sheet of it runs on into cortex."""
        cortex = _blur(self.having(S.CORTEX), 0.8) > 0.55
        return ndimage.binary_dilation(cortex, iterations=steps, mask=self.having(substance, S.CORTEX))

    def fray_the_hippocampus(self) -> None:
        beside = _distance(self.having(S.HIPPOCAMPUS, S.ALVEUS, S.HIPPOCAMPUS_BAND, S.HIPPOCAMPUS_RIM)) < 1.1
        for fluid in (S.FLUID, S.NARROW_FLUID, S.STRAND, S.VESSEL):
            self.change(fluid, S.FIMBRIA, beside)

    def mark_youth(self) -> None:
        """Most maps are of old brains. Moving the cortex out leaves only a film in each sulcus."""
        cortex = self.having(S.CORTEX, S.CORTEX_CREST, S.CORTEX_RIM)
        wall = (_distance(cortex) < 1.5) & (self.to_brain - _blur(self.to_brain, 0.8) < 0.2)
        for fluid in (S.FLUID, S.NARROW_FLUID, S.STRAND, S.VESSEL):
            self.change(fluid, S.SULCAL_WALL, wall)
        floor = (_distance(self.having(S.WHITE)) < 1.1) & (_distance(self.having(S.SULCAL_WALL)) < 3.5)
        self.change(S.CORTEX, S.CORTEX_FLOOR, floor)

    def myelinate(self) -> None:
        """The internal capsule's rear limb, and the tract from it up to the central gyri."""
        tract = np.hypot((abs(self.x) - 24) / 1.1, self.y + 20 + 0.1 * self.z) + 1.5 * self.noise(4)
        self.change(S.WHITE, S.EARLY_MYELIN, (tract < 9) & (self.z > -8))

    def to_fluid(self) -> NDArray:
        return _distance(~self.brain | self.having(S.VENTRICLE, S.HORN, S.THIRD, S.PLEXUS, S.HORN_PLEXUS))

    def shade_the_nuclei(self, numbers: NDArray, lobes: NDArray, to_ventricle: NDArray) -> None:
        self.part_nuclei_from_cortex()
        to_fluid, to_white = self.to_fluid(), _distance(self.having(S.WHITE, S.VENTRAL))
        outwards = to_fluid / (to_fluid + to_white + 1e-6)
        self.change(S.THALAMUS_MEDIAL, S.THALAMUS_LATERAL, outwards > 0.77)
        self.change(S.THALAMUS_MEDIAL, S.THALAMUS_OUTER, outwards > 0.58)
        self.change(S.THALAMUS_MEDIAL, S.THALAMUS_INNER, outwards > 0.38)

        # FreeSurfer's putamen is known to spill over the external capsule and the claustrum.
        to_insula = _distance(self.having(S.CORTEX) & (lobes == 6))
        self.change(S.PUTAMEN, S.WHITE, to_insula < _CAPSULES_MM)
        self.change(S.PUTAMEN, S.PUTAMEN_RIM, (to_white < 1.1) & (to_insula < 2 * _CAPSULES_MM))
        to_putamen = _distance(self.having(S.PUTAMEN, S.PUTAMEN_RIM))
        across = abs(to_putamen / (to_putamen + to_insula + 1e-6) - 0.47)
        between = (to_putamen + to_insula < 11) & (to_putamen > 1.3) & (to_insula > 1.3)
        self.change(S.WHITE, S.CLAUSTRUM, between & (across < 0.1))
        self.change(S.WHITE, S.CLAUSTRUM_EDGE, between & (across < 0.19))
        nuclei = _distance(self.having(S.PALLIDUM, S.ACCUMBENS))
        below = _distance(self.having(S.AMYGDALA)) + np.minimum(nuclei, to_putamen) < 7
        self.change(S.WHITE, S.BASAL_FOREBRAIN, below & (self.y > -12))
        self.change(S.WHITE, S.LINING, to_ventricle < 1.5)

        left, right = (ndimage.binary_dilation(numbers == number) for number in (4, 43))
        self.change(S.VENTRICLE, S.LINING, left & right & (numbers == 4))  # the septum
        narrow = _blur(self.having(S.VENTRICLE, S.PLEXUS), 1.3) < 0.55
        self.change(S.VENTRICLE, S.VENTRICLE_SLIT, narrow & (to_white < 1.1))
        self.change(S.CAUDATE, S.CAUDATE_RIM, (to_white < 1.1) & (self.noise(2) > -0.4))
        self.change(S.HIPPOCAMPUS, S.HIPPOCAMPUS_RIM, to_white < 1.1)
        self.change(S.AMYGDALA, S.AMYGDALA_RIM, to_white < 1.5)

        roof = self.having(S.AMYGDALA, S.AMYGDALA_RIM, S.HORN, S.HORN_PLEXUS, S.VENTRICLE, S.PLEXUS)
        depth = _distance(~self.having(S.HIPPOCAMPUS))
        self.change(S.HIPPOCAMPUS, S.ALVEUS, ndimage.binary_dilation(roof))
        self.change(S.HIPPOCAMPUS, S.HIPPOCAMPUS_BAND, (depth > 1.9) & (abs(self.noise(2)) < 0.4))


def _blur(volume: NDArray, sigma: float) -> NDArray:
    return ndimage.gaussian_filter(volume.astype(np.float32), sigma, truncate=3)


def _distance(mask: NDArray) -> NDArray:
    """Voxels to the mask, as far as a stored distance reaches."""
    return np.minimum(edt(~mask), 255 * DISTANCE_STEP)


def sculpt(numbers: NDArray, lobes: NDArray, to_mni: NDArray, seed: int) -> Head:
    """A head from a 1 mm map of FreeSurfer's numbers, with 502 to 530 outside the brain."""
    head = _Sculptor(numbers, to_mni, seed)
    to_ventricle = _distance(head.having(S.VENTRICLE, S.PLEXUS))
    to_hull = np.maximum(6 - _distance(head.to_brain > 6), 0) + np.maximum(head.to_brain - 6, 0)
    fluid = _blur(head.having(S.VENTRICLE, S.PLEXUS, S.HORN, S.THIRD), 2)[
        (slice(0, None, SWELLING_STEP),) * 3
    ]
    swelling = np.stack(np.gradient(_blur(fluid, 8 / SWELLING_STEP)))
    on_right = _blur(np.isin(numbers, RIGHT), 2) > _blur(np.isin(numbers, LEFT), 2)
    on_right = (on_right | np.isin(numbers, RIGHT)) & ~np.isin(numbers, LEFT)

    head.line_the_skull()
    head.fatten()
    head.fill_the_fluid(numbers)
    head.shade_the_nuclei(numbers, lobes, to_ventricle)
    head.fold_the_cortex()
    head.fray_the_hippocampus()
    head.mark_youth()
    head.myelinate()
    layers = head.codes, lobes + RIGHT_SIDE * on_right, to_ventricle / DISTANCE_STEP, to_hull / DISTANCE_STEP
    voxels = np.stack([layer.astype(np.uint8) for layer in layers], -1)
    return Head(voxels, to_mni, swelling / np.linalg.norm(swelling, axis=0).max())


def read_map(path: Path) -> NDArray:
    numbers = np.asarray(nib.as_closest_canonical(nib.load(path)).dataobj).astype(np.int16)
    (box,) = ndimage.find_objects((numbers > 0).view(np.uint8))
    return np.pad(numbers[box], 2)


def prepare_heads(data: Path, cache: Path) -> list[Head]:
    """The heads of DATA/heads, which are made once and kept in the cache."""
    cache.mkdir(parents=True, exist_ok=True)
    maps = sorted((data / "heads").glob("*.nii.gz"))
    kept = [cache / path.name.replace(".nii.gz", ".npz") for path in maps]

    def prepare(seed: int) -> None:
        print(f"preparing head {kept[seed].stem}", flush=True)
        numbers, partial = read_map(maps[seed]), kept[seed].with_suffix(".partial.npz")
        lobes, to_mni = carry(atlas, numbers)
        sculpt(numbers, lobes, to_mni, seed).save(partial)
        partial.replace(kept[seed])

    if missing := [seed for seed, path in enumerate(kept) if not path.exists()]:
        atlas = Atlas.read(data)
        thread_map(prepare, missing)
    return [Head.load(path) for path in kept]


def read_plaques(data: Path) -> list[NDArray]:
    """The multiple sclerosis masks on the labeller's grid, blurred, from 0 to 255."""
    plaques = []
    for path in sorted((data / "ms").glob("*.nii.gz")):
        placed = resample(read_mask(path).scan, LAYOUT.grid_shape, LAYOUT.grid)
        plaques.append((255 * _blur(placed, 0.7)).astype(np.uint8))
    return plaques
