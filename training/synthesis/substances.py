"""What a synthetic head is made of: finer parts than the network names, each with a brightness of its own."""

from enum import IntEnum, auto

import numpy as np

from training.layout import KINDS


class Substance(IntEnum):
    AIR = 0
    SKIN = auto()
    FAT = auto()
    MUSCLE = auto()
    FAT_STREAK = auto()
    ORBIT_FAT = auto()
    MUCOSA = auto()
    EYE = auto()
    BONE = auto()
    DIPLOE = auto()  # the skull's middle layer
    MARROW = auto()
    NERVE = auto()
    OUTER_ARTERY = auto()
    OUTER_VEIN = auto()
    OUTER_FLUID = auto()
    DURA = auto()
    SINUS = auto()
    UNDER_DURA = auto()  # the second voxel from the bone
    FLUID = auto()
    NARROW_FLUID = auto()  # in a sulcus that is thinner than the map draws it
    STRAND = auto()  # of arachnoid
    SULCAL_WALL = auto()  # fluid that a young brain's cortex would fill
    FALX = auto()
    VESSEL = auto()
    ARTERY = auto()
    CHIASM = auto()
    WHITE = auto()
    CLAUSTRUM = auto()
    CLAUSTRUM_EDGE = auto()
    EARLY_MYELIN = auto()  # the tracts that a newborn has myelinated
    LINING = auto()  # of the ventricles
    OLD_LESION = auto()  # the map's own
    BASAL_FOREBRAIN = auto()
    CORTEX = auto()
    CORTEX_FLOOR = auto()  # and cortex that its white matter would
    CORTEX_CREST = auto()  # the first cortex that atrophy takes
    CORTEX_RIM = auto()  # the next
    CLOSED_SULCUS = auto()  # where two banks touch
    FAINT_SULCUS = auto()  # where they are pressed together
    VENTRICLE = auto()
    PLEXUS = auto()
    VENTRICLE_SLIT = auto()
    HORN = auto()
    HORN_PLEXUS = auto()
    ARBOR = auto()
    FOLIA = auto()
    FOLIA_GAP = auto()
    FOLIA_TWIG = auto()
    THALAMUS_MEDIAL = auto()
    THALAMUS_INNER = auto()
    THALAMUS_OUTER = auto()
    THALAMUS_LATERAL = auto()
    CAUDATE = auto()
    CAUDATE_RIM = auto()
    PUTAMEN = auto()
    PERIVASCULAR = auto()
    PUTAMEN_RIM = auto()
    PALLIDUM = auto()
    THIRD = auto()
    FOURTH = auto()
    STEM = auto()
    HIPPOCAMPUS = auto()
    ALVEUS = auto()
    HIPPOCAMPUS_BAND = auto()
    FIMBRIA = auto()  # frays into the cistern, where the maps have only fluid
    HIPPOCAMPUS_RIM = auto()
    AMYGDALA = auto()
    AMYGDALA_RIM = auto()
    ACCUMBENS = auto()
    VENTRAL = auto()


# The FreeSurfer number that the network is to give a substance, and those that follow it.
_NUMBER_FROM = {
    Substance.AIR: 0,
    Substance.DURA: 24,
    Substance.WHITE: 2,
    Substance.CORTEX: 3,
    Substance.VENTRICLE: 4,
    Substance.HORN: 5,
    Substance.ARBOR: 7,
    Substance.FOLIA: 8,
    Substance.THALAMUS_MEDIAL: 10,
    Substance.CAUDATE: 11,
    Substance.PUTAMEN: 12,
    Substance.PALLIDUM: 13,
    Substance.THIRD: 14,
    Substance.FOURTH: 15,
    Substance.STEM: 16,
    Substance.HIPPOCAMPUS: 17,
    Substance.AMYGDALA: 18,
    Substance.ACCUMBENS: 26,
    Substance.VENTRAL: 28,
}
KIND_OF = np.repeat(
    np.array([KINDS.index(number) for number in _NUMBER_FROM.values()], np.uint8),
    np.diff([*_NUMBER_FROM, len(Substance)]),
)
