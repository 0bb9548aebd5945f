"""How bright each substance is in one synthetic scan.

SynthSeg (Billot et al., 2023) draws every level at random. A small network does better when most
contrasts are plausible, so only one scan in forty is drawn that way.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from training.layout import FLUID, LESION
from training.synthesis.fields import Range
from training.synthesis.substances import KIND_OF
from training.synthesis.substances import Substance as S

SHARES = {
    **{"t1": 0.36, "flat t1": 0.07, "t2": 0.16, "flair": 0.29, "pd": 0.03, "any": 0.025},
    **{"infant t1": 0.02, "infant t2": 0.02, "dwi": 0.01, "adc": 0.005, "epi": 0.01},
}
ECHO_PLANAR = ("dwi", "adc", "epi")
WHITE_MATTER = (S.WHITE, S.EARLY_MYELIN, S.LINING, S.OLD_LESION)
_MEMBRANES = (S.DURA, S.SINUS, S.FALX, S.VESSEL, S.ARTERY, S.CHIASM)
_SULCI = [S.CLOSED_SULCUS, S.FAINT_SULCUS]
_NUCLEI = [*range(S.THALAMUS_MEDIAL, S.THALAMUS_LATERAL + 1), S.PUTAMEN, S.PUTAMEN_RIM, S.PALLIDUM, S.ARBOR]
_RIMS = {
    S.VENTRICLE_SLIT: S.VENTRICLE,
    S.CAUDATE_RIM: S.CAUDATE,
    S.PUTAMEN_RIM: S.PUTAMEN,
    S.HIPPOCAMPUS_RIM: S.HIPPOCAMPUS,
    S.AMYGDALA_RIM: S.AMYGDALA,
}


class Tissues(NamedTuple):
    contrast: str
    fluid: float
    gray: float
    white: float
    lesion: float  # in white matter


@dataclass(frozen=True)
class Contrast:
    tissues: Tissues
    levels: NDArray  # of each substance
    swings: NDArray  # how far each one's level wanders from place to place
    kinds: NDArray  # what the network is to call each one
    is_membrane: NDArray


def _tissues(name: str, random: Generator) -> tuple[float, float, float, float]:
    """Fluid, gray matter, white matter and a lesion in it."""
    u = random.uniform
    if name == "t1":
        gray = u(0.42, 0.8)
        return gray * u(0.03, 0.55), gray, 1, gray * u(0.65, 1.2)
    if name == "flat t1":  # spin echo, as clinics scan
        gray = u(0.78, 0.96)
        return gray * u(0.25, 0.72), gray, 1, gray * u(0.7, 0.95)
    if name == "t2":
        gray = u(0.24, 0.68)
        return 1, gray, gray * u(0.55, 0.9), min(1, gray * u(1.1, 2))
    if name == "flair":
        white = u(0.62, 0.9) if u() < 0.5 else u(0.86, 1.08)
        return u(0.02, 0.45), 1, white, max(white * 1.22, 1.02) * (1 + 0.6 * u() ** 2)
    if name == "pd":
        return u(0.8, 1.25), 1, u(0.7, 0.9), u(1.05, 1.4)
    if name == "infant t1":  # white matter passes the cortex's level at about six months
        return u(0.15, 0.7), 0.85, u(0.58, 0.87), 0.6
    if name == "infant t2":
        gray = u(0.35, 0.6)
        return 1, gray, min(gray * u(1.05, 1.65), 0.85), 0.9
    if name == "dwi":
        return u(0.2, 0.62), 1, u(0.62, 0.88), u(0.7, 1.6)
    if name == "adc":
        white = u(0.22, 0.31)
        return 1, white * u(0.98, 1.22), white, white * u(1.2, 2.2)
    if name == "epi":
        white = u(0.55, 0.7)
        return white * u(0.9, 1.9), white * u(1.08, 1.4), white, white * u(1.1, 1.4)
    while True:
        fluid, gray, white = u(0.05, 1, 3)
        if min(abs(gray - white), abs(gray - fluid)) > 0.15:
            return fluid, gray, white, white + u(0.25, 0.6) * (1 if white < 0.6 else -1)


def _brain(name: str, fluid: float, gray: float, white: float, random: Generator) -> dict[S, float]:
    u = random.uniform

    def myelinated(low: float, high: float) -> float:
        return gray + (white - gray) * u(low, high)

    def wet(low: float, high: float) -> float:
        return gray + (fluid - gray) * u(low, high)

    # Iron darkens the nuclei with age, and the limbic cortex is the brightest, where T2 counts.
    iron, limbic = (u(0, 1), u(1, 1.13)) if name in ("t2", "flair") else (0, 1)
    iron = u(0.5, 1.2) if name in ("dwi", "epi") else iron
    medial, lateral, claustrum = myelinated(0.05, 0.55), myelinated(0.72, 1.02), myelinated(0.2, 0.85)
    hippocampus, caudate = myelinated(-0.12, 0.2) * limbic, myelinated(0, 0.4)
    thalamus = np.linspace(medial, lateral, 4) * (1 - u(0, 0.1) * iron)
    ventricle, plexus, folia = fluid * u(0.9, 1.1), wet(-0.15, 0.9), myelinated(-0.12, 0.3) * u(1, limbic)
    return {
        **dict.fromkeys(WHITE_MATTER, white),
        **dict.fromkeys((S.CORTEX, S.CORTEX_FLOOR, S.CORTEX_CREST, S.CORTEX_RIM), gray),
        **dict.fromkeys((S.VENTRICLE, S.HORN, S.THIRD, S.FOURTH), ventricle),
        **dict.fromkeys((S.PLEXUS, S.HORN_PLEXUS), plexus),
        **dict(zip(map(S, range(S.THALAMUS_MEDIAL, S.THALAMUS_LATERAL + 1)), thalamus, strict=True)),
        S.CLAUSTRUM: claustrum,
        S.CLAUSTRUM_EDGE: claustrum + (white - claustrum) * u(0.4, 1),
        S.BASAL_FOREBRAIN: myelinated(0.15, 0.9),
        **dict.fromkeys(_SULCI, wet(0, 0.25)),
        S.ARBOR: myelinated(0.7, 1.05),
        S.FOLIA: folia,
        S.FOLIA_GAP: folia + (fluid - folia) * u(0, 0.6),
        S.FOLIA_TWIG: folia + (white - folia) * u(0, 0.7),
        S.CAUDATE: caudate,
        S.ACCUMBENS: caudate + (white - gray) * u(-0.15, 0.05),
        S.PUTAMEN: (caudate + (white - gray) * u(0.05, 0.38)) * (1 - u(0, 0.25) * iron),
        S.PERIVASCULAR: wet(0, 0.8),
        S.PALLIDUM: myelinated(0.65, 1.08) * (1 - u(0.1, 0.45) * iron),
        S.STEM: myelinated(0.55, 1.05),
        S.VENTRAL: myelinated(0.6, 1.05) * (1 - u(0, 0.15) * iron),
        S.HIPPOCAMPUS: hippocampus,
        S.FIMBRIA: hippocampus + (fluid - hippocampus) * u(0.35, 0.9),
        S.ALVEUS: hippocampus + (white - gray) * u(0, 0.55),
        S.HIPPOCAMPUS_BAND: hippocampus + (white - gray) * u(-0.35, 0.35),
        S.AMYGDALA: hippocampus + (white - gray) * u(-0.08, 0.12),
        **dict.fromkeys((S.CHIASM, S.NERVE), myelinated(0.4, 1)),
    }


def _surroundings(name: str, fluid: float, gray: float, random: Generator) -> dict[S, float]:
    u, is_t1 = random.uniform, name.endswith("t1")
    muscle = gray * (u(0.55, 1.1) if is_t1 or name == "pd" else u(0.15, 0.9))
    fat = u(1, 3) if is_t1 else u(0.5, 2.2 if name != "t2" else 1.2)
    fat = fat if u() < 0.8 else muscle * u(0.4, 1.3)  # suppressed
    bone, marrow = gray * u(0, 0.3), fat * u(0.15, 0.9)
    if is_t1 and u() < 0.85:  # bone has less signal than fluid, unless an inversion nulls that
        bone = min(bone, fluid * u(0.2, 0.75))
    dura = fluid if u() < 0.3 else gray * u(0.1, 1.1)
    vein, artery = gray * u(0, 1.2), u(0, 2 if is_t1 else 0.5)
    vessel, mucosa = fluid + (gray * u(0, 1.1) - fluid) * u(), u(0.2, 1.3)
    if is_t1 and u() < 0.2:  # gadolinium
        vein, artery, dura, vessel, mucosa = u(1.2, 2.4), u(1, 2.4), u(0.6, 1.7), u(0.9, 2.2), u(1, 2.2)
    return {
        **dict.fromkeys((S.FAT, S.ORBIT_FAT), fat),
        **dict.fromkeys((S.OUTER_ARTERY, S.ARTERY), artery),
        **dict.fromkeys((S.OUTER_VEIN, S.SINUS), vein),
        **dict.fromkeys((S.OUTER_FLUID, S.FLUID, S.SULCAL_WALL), fluid),
        S.AIR: 0,
        S.SKIN: gray * u(0.3, 1.4),
        S.MUSCLE: muscle,
        S.FAT_STREAK: muscle + (fat - muscle) * u(),
        S.MUCOSA: mucosa,
        S.EYE: fluid * u(0.7, 1.3),
        S.BONE: bone,
        S.DIPLOE: bone if u() < 0.35 else marrow * u(0.5, 1),
        S.MARROW: marrow,
        S.DURA: dura,
        S.UNDER_DURA: fluid if u() < 0.75 else (fluid + dura) / 2,
        S.FALX: fluid + (dura - fluid) * u(0.3, 1),
        S.VESSEL: vessel,
        S.NARROW_FLUID: fluid + (gray - fluid) * u(0, 0.45),
        S.STRAND: fluid + (gray - fluid) * u(0, 0.5),
    }


def _open_sulci(levels: NDArray, kinds: NDArray, tissues: Tissues, random: Generator) -> None:
    """The maps close the narrow sulci. Most real ones hold a film of fluid."""
    for sulcus in _SULCI[: random.choice(3, p=[0.2, 0.4, 0.4])]:
        levels[sulcus] = tissues.gray + (tissues.fluid - tissues.gray) * random.uniform(0.5, 1)
        kinds[sulcus] = FLUID


def _thin_cortex(levels: NDArray, kinds: NDArray, tissues: Tissues, random: Generator) -> None:
    for worn in (S.CORTEX_CREST, S.CORTEX_RIM)[: random.choice(3, p=[0.5, 0.3, 0.2])]:
        levels[worn], kinds[worn] = levels[S.NARROW_FLUID], FLUID
        levels[S.FOLIA_GAP] = (levels[S.FOLIA_GAP] + tissues.fluid) / 2


def _narrow_sulci(levels: NDArray, kinds: NDArray, tissues: Tissues, random: Generator) -> None:
    """A young brain: its cortex reaches further, and the film of fluid in its sulci is partly gray."""
    levels[S.SULCAL_WALL], kinds[S.SULCAL_WALL] = tissues.gray, kinds[S.CORTEX]
    levels[S.FLUID] += (levels[S.NARROW_FLUID] - levels[S.FLUID]) * random.uniform(0, 0.6)
    if random.uniform() < 0.7:
        levels[S.CORTEX_FLOOR] = tissues.white + (tissues.gray - tissues.white) * random.uniform(0, 0.4)
        kinds[S.CORTEX_FLOOR] = kinds[S.WHITE]


def _vary_rims(levels: NDArray, kinds: NDArray, tissues: Tissues, random: Generator) -> None:
    """So that an edge is learned from the image, and not from the maps' generous outlines."""
    u, gray, white = random.uniform, tissues.gray, tissues.white
    for rim in _RIMS:
        if rim == S.AMYGDALA_RIM:  # it fades into white matter, and tracers stop short of that
            levels[rim], kinds[rim] = white + (levels[rim] - white) * u(0.3, 1), kinds[S.WHITE]
        elif u() < 0.6:
            levels[rim], kinds[rim] = white + (gray - white) * u(0, 0.3), kinds[S.WHITE]
    if u() < 0.12:  # the horn widens at the hippocampus's cost
        levels[S.ALVEUS], kinds[S.ALVEUS] = levels[S.HORN], kinds[S.HORN]


def _as_flair(levels: NDArray, tissues: Tissues, random: Generator) -> None:
    u, gray = random.uniform, tissues.gray
    for filled in (S.PLEXUS, S.HORN_PLEXUS, S.HORN):  # a bright plexus is healthy, and fills a narrow horn
        levels[filled] += (gray - levels[filled]) * u(0, 0.5 if filled == S.HORN else 1.2)
    if u() < 0.5:  # tight sulci vanish, which alone is no sign of a mass
        tight = [S.NARROW_FLUID, *_SULCI, S.VESSEL, S.FOLIA_GAP]
        levels[tight] += (gray - levels[tight]) * u(0.5, 1)
        levels[S.STRAND] += (gray - levels[S.STRAND]) * u(0, 0.8)


def _as_t2(levels: NDArray, tissues: Tissues, random: Generator) -> None:
    u = random.uniform
    levels[[S.STEM, S.VENTRAL, S.PALLIDUM]] *= u(0.75, 1)  # iron, at 3 T
    if u() < 0.25:  # a swollen brain leaves next to no fluid around it
        outer = [S.FLUID, S.SULCAL_WALL, S.NARROW_FLUID, S.STRAND, S.VESSEL, S.FALX, S.UNDER_DURA, *_SULCI]
        levels[outer] = tissues.gray * u(0.7, 1.3)


def poor_suppression(levels: NDArray, random: Generator, level: Range = (0.5, 1.05)) -> None:
    """A FLAIR's inversion misses the fluid, and most of all that which flows."""
    inner = random.uniform(*level)
    levels[[S.VENTRICLE, S.VENTRICLE_SLIT, S.HORN, S.THIRD, S.FOURTH]] = inner
    outer = [S.FLUID, S.SULCAL_WALL, S.NARROW_FLUID, S.STRAND]
    levels[outer] = np.maximum(levels[outer], inner * random.uniform(0.5, 0.85))


def early_myelin(levels: NDArray, tissues: Tissues, random: Generator, lead: Range = (0.1, 0.4)) -> None:
    """In an infant only the central tracts and the brain stem look like an adult's white matter."""
    gap = tissues.gray * random.uniform(*lead) * (1 if tissues.contrast == "infant t1" else -0.7)
    levels[[S.EARLY_MYELIN, S.STEM, S.VENTRAL]] = tissues.gray + gap * random.uniform(0.5, 1, 3)
    levels[_NUCLEI] = tissues.gray + gap * random.uniform(0.1, 0.6)


def _simulated(levels: NDArray, tissues: Tissues) -> None:
    """As simulators draw a brain, from three tissues alone."""
    levels[S.FLUID : S.CHIASM] = levels[[S.PLEXUS, S.HORN_PLEXUS]] = tissues.fluid
    levels[[S.CAUDATE, S.PUTAMEN, S.HIPPOCAMPUS, S.AMYGDALA, S.FOLIA, S.FOLIA_GAP, S.FOLIA_TWIG]] = (
        tissues.gray
    )
    levels[[S.PALLIDUM, S.STEM, S.VENTRAL]] = 0.8 * tissues.white + 0.2 * tissues.gray


def _swings(levels: NDArray, tissues: Tissues, random: Generator) -> NDArray:
    u, (name, fluid, gray, white, _) = random.uniform, tissues
    swings = np.abs(levels) * u(0, 0.3)
    swings[S.DURA : S.WHITE] = np.abs(levels[S.DURA : S.WHITE]) * u(0, 0.15)
    swings[S.WHITE :] = abs(white - gray) * u(0.02, 0.13) + gray * u(0, 0.025)
    swings[list(WHITE_MATTER)] *= u(0.3, 1)
    if name in ("dwi", "adc"):  # diffusion depends on the fibers' direction
        swings[list(WHITE_MATTER)] = white * (u(0.03, 0.07) if u() < 0.7 else u(0.07, 0.2))
    swings[[S.STEM, S.VENTRAL, S.CLAUSTRUM, S.BASAL_FOREBRAIN, S.PLEXUS, S.HORN_PLEXUS]] *= 1.7
    swings[[S.VENTRICLE, S.HORN]] = fluid * u(0, 0.06)
    swings[[S.THIRD, S.FOURTH]] = u(0, 0.15) * abs(gray - fluid)  # flow
    return swings


def draw_contrast(random: Generator, name: str | None = None) -> Contrast:
    u = random.uniform
    name = name or str(random.choice(list(SHARES), p=list(SHARES.values())))
    tissues = Tissues(name, *_tissues(name, random))
    _, fluid, gray, white, lesion = tissues
    named = _brain(name, fluid, gray, white, random) | _surroundings(name, fluid, gray, random)
    named |= {rim: named[whole] for rim, whole in _RIMS.items()}
    levels, kinds = np.array([named[substance] for substance in S], np.float32), KIND_OF.copy()
    is_membrane = np.isin(np.arange(len(S)), _MEMBRANES)
    if name == "any":
        levels[S.SKIN : S.OUTER_FLUID] = u(0, 1.2, S.OUTER_FLUID - S.SKIN)
    if name in ECHO_PLANAR:  # fat is suppressed, and muscle and dura have long decayed
        levels[S.SKIN : S.OUTER_FLUID] = (
            gray * u(0, 0.5 if name == "dwi" else 0.9) * u(0, 1, S.OUTER_FLUID - S.SKIN)
        )
        levels[[S.EYE, S.DURA, S.SINUS]] = fluid * u(0.3, 1), gray * u(0, 0.4), gray * u(0, 0.4)
    if name == "adc":  # water moves no more freely in the nuclei than in white matter
        levels[[*_NUCLEI, S.FOLIA, S.CAUDATE, S.CAUDATE_RIM]] = white * u(0.85, 1.05)
    if name.startswith("infant"):
        early_myelin(levels, tissues, random)
    if named[S.VESSEL] > 0.9 and name.endswith("t1"):
        levels[[S.PLEXUS, S.HORN_PLEXUS]] = u(0.8, 1.8)
    if u() < 0.55:  # the maps come from T1 scans, on which the skull's inner table passes for fluid
        levels[S.UNDER_DURA] = levels[S.DURA]
        levels[S.DURA], kinds[S.DURA] = levels[S.BONE], kinds[S.BONE]
        is_membrane[[S.DURA, S.UNDER_DURA]] = False, True
    _open_sulci(levels, kinds, tissues, random)
    if name == "flair":
        _as_flair(levels, tissues, random)
    elif name == "t2":
        _as_t2(levels, tissues, random)
    if u() < 0.2 and not name.startswith("infant"):
        levels[S.OLD_LESION], kinds[S.OLD_LESION] = lesion, LESION
    if name == "flair" and u() < 0.08:
        poor_suppression(levels, random)
    is_simulated = name not in ("any", *ECHO_PLANAR) and u() < 0.06
    if is_simulated:
        _simulated(levels, tissues)
    is_young = name.startswith("infant") or u() < 0.35
    (_narrow_sulci if is_young else _thin_cortex)(levels, kinds, tissues, random)
    _vary_rims(levels, kinds, tissues, random)
    swings = _swings(levels, tissues, random) * (not is_simulated)
    return Contrast(tissues, levels.clip(0), swings, kinds, is_membrane)
