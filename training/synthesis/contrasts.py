"""How bright each substance is in one made-up scan.

SynthSeg (Billot et al., 2023) draws every level at random. A small network does better when most
contrasts are plausible, so only one scan in twenty is drawn that way.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from softvox.anatomy.layout import FLUID, KINDS, LESION
from training.synthesis.substances import KIND_OF
from training.synthesis.substances import Substance as S

SHARES = {"t1": 0.4, "flat t1": 0.08, "t2": 0.12, "flair": 0.32, "pd": 0.03, "any": 0.05}
WHITE_MATTER = (S.WHITE, S.LINING, S.OLD_LESION)
_RIMS = {
    S.VENTRICLE_SLIT: S.VENTRICLE,
    S.CAUDATE_RIM: S.CAUDATE,
    S.PUTAMEN_RIM: S.PUTAMEN,
    S.HIPPOCAMPUS_RIM: S.HIPPOCAMPUS,
    S.AMYGDALA_RIM: S.AMYGDALA,
}


@dataclass(frozen=True)
class Contrast:
    name: str
    levels: NDArray  # of each substance
    swings: NDArray  # how far each one's level wanders from place to place
    kinds: NDArray  # what the network is to call each one
    lesion: float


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
    medial, lateral, claustrum = myelinated(0.05, 0.55), myelinated(0.72, 1.02), myelinated(0.2, 0.85)
    hippocampus, caudate = myelinated(-0.12, 0.2) * limbic, myelinated(0, 0.4)
    thalamus = np.linspace(medial, lateral, 4) * (1 - u(0, 0.1) * iron)
    ventricle, plexus, folia = fluid * u(0.9, 1.1), wet(-0.15, 0.9), myelinated(-0.12, 0.3) * u(1, limbic)
    return {
        **dict.fromkeys(WHITE_MATTER, white),
        **dict.fromkeys((S.CORTEX, S.CORTEX_CREST, S.CORTEX_RIM), gray),
        **dict.fromkeys((S.VENTRICLE, S.HORN, S.THIRD, S.FOURTH), ventricle),
        **dict.fromkeys((S.PLEXUS, S.HORN_PLEXUS), plexus),
        **dict(zip(map(S, range(S.THALAMUS_MEDIAL, S.THALAMUS_LATERAL + 1)), thalamus, strict=True)),
        S.CLAUSTRUM: claustrum,
        S.CLAUSTRUM_EDGE: claustrum + (white - claustrum) * u(0.4, 1),
        S.BASAL_FOREBRAIN: myelinated(0.15, 0.9),
        S.CLOSED_SULCUS: wet(0, 0.5),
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
    dura = fluid if u() < 0.3 else gray * u(0.1, 1.1)
    vein, artery = gray * u(0, 1.2), u(0, 2 if is_t1 else 0.5)
    vessel, mucosa = fluid + (gray * u(0, 1.1) - fluid) * u(), u(0.2, 1.3)
    if is_t1 and u() < 0.2:  # gadolinium
        vein, artery, dura, vessel, mucosa = u(1.2, 2.4), u(1, 2.4), u(0.6, 1.7), u(0.9, 2.2), u(1, 2.2)
    return {
        **dict.fromkeys((S.FAT, S.ORBIT_FAT), fat),
        **dict.fromkeys((S.OUTER_ARTERY, S.ARTERY), artery),
        **dict.fromkeys((S.OUTER_VEIN, S.SINUS), vein),
        **dict.fromkeys((S.OUTER_FLUID, S.FLUID), fluid),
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


def draw_contrast(random: Generator, name: str | None = None) -> Contrast:
    u = random.uniform
    name = name or str(random.choice(list(SHARES), p=list(SHARES.values())))
    fluid, gray, white, lesion = _tissues(name, random)
    named = _brain(name, fluid, gray, white, random) | _surroundings(name, fluid, gray, random)
    named |= {rim: named[whole] for rim, whole in _RIMS.items()}
    levels, kinds = np.array([named[substance] for substance in S], np.float32), KIND_OF.copy()
    if name == "any":
        levels[S.SKIN : S.OUTER_FLUID] = u(0, 1.2, S.OUTER_FLUID - S.SKIN)
    if named[S.VESSEL] > 0.9 and name.endswith("t1"):
        levels[[S.PLEXUS, S.HORN_PLEXUS]] = u(0.8, 1.8)
    if u() < 0.55:  # the maps come from T1 scans, on which the skull's inner table passes for fluid
        levels[S.UNDER_DURA] = levels[S.DURA]
        levels[S.DURA], kinds[S.DURA] = levels[S.BONE], kinds[S.BONE]
    if name == "flair":  # a thin bright lining of the ventricles is healthy
        levels[S.LINING] += (max(gray, white) * 1.15 - white) * u(0, 1)
        for filled in (S.PLEXUS, S.HORN_PLEXUS, S.HORN):  # as is a bright plexus, which fills a narrow horn
            levels[filled] += (gray - levels[filled]) * u(0, 0.5 if filled == S.HORN else 1.2)
    if name == "flair" and u() < 0.5:  # tight sulci vanish, which alone is no sign of a mass
        tight = [S.NARROW_FLUID, S.CLOSED_SULCUS, S.VESSEL, S.FOLIA_GAP]
        levels[tight] += (gray - levels[tight]) * u(0.5, 1)
        levels[S.STRAND] += (gray - levels[S.STRAND]) * u(0, 0.8)
    if u() < 0.2:
        levels[S.OLD_LESION], kinds[S.OLD_LESION] = lesion, KINDS.index(LESION)
    for worn in (S.CORTEX_CREST, S.CORTEX_RIM)[: random.choice(3, p=[0.6, 0.25, 0.15])]:
        levels[worn], kinds[worn] = levels[S.NARROW_FLUID], KINDS.index(FLUID)
        levels[S.FOLIA_GAP] = (levels[S.FOLIA_GAP] + fluid) / 2
    for rim in _RIMS:  # so that an edge is learned from the image, and not from the maps' generous outlines
        if u() < 0.6:
            levels[rim], kinds[rim] = white + (gray - white) * u(0, 0.3), kinds[S.WHITE]
    if u() < 0.12:  # the horn widens at the hippocampus's cost
        levels[S.ALVEUS], kinds[S.ALVEUS] = levels[S.HORN], kinds[S.HORN]

    swings = np.abs(levels) * u(0, 0.3)
    swings[S.DURA : S.WHITE] = np.abs(levels[S.DURA : S.WHITE]) * u(0, 0.15)
    swings[S.WHITE :] = abs(white - gray) * u(0.02, 0.13) + gray * u(0, 0.025)
    swings[list(WHITE_MATTER)] *= u(0.3, 1)
    swings[[S.STEM, S.VENTRAL, S.CLAUSTRUM, S.BASAL_FOREBRAIN, S.PLEXUS, S.HORN_PLEXUS]] *= 1.7
    swings[[S.VENTRICLE, S.HORN]] = fluid * u(0, 0.06)
    swings[[S.THIRD, S.FOURTH]] = u(0, 0.15) * abs(gray - fluid)  # flow
    return Contrast(name, levels.clip(0), swings, kinds, lesion)
