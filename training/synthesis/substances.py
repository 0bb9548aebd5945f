"""What a made-up head is made of: finer parts than the network names, each with a brightness of its own."""

from enum import IntEnum

import numpy as np

from softvox.anatomy.layout import KINDS

# Each substance, under the FreeSurfer number that the network is to give it.
_NAMES = {
    0: "AIR SKIN FAT MUSCLE FAT_STREAK ORBIT_FAT MUCOSA EYE BONE DIPLOE MARROW NERVE "
    "OUTER_ARTERY OUTER_VEIN OUTER_FLUID",
    24: "DURA SINUS UNDER_DURA FLUID NARROW_FLUID STRAND FALX VESSEL ARTERY CHIASM",
    2: "WHITE CLAUSTRUM CLAUSTRUM_EDGE LINING OLD_LESION BASAL_FOREBRAIN",
    3: "CORTEX CORTEX_CREST CORTEX_RIM CLOSED_SULCUS",
    4: "VENTRICLE PLEXUS VENTRICLE_SLIT",
    5: "HORN HORN_PLEXUS",
    7: "ARBOR",
    8: "FOLIA FOLIA_GAP FOLIA_TWIG",
    10: "THALAMUS_MEDIAL THALAMUS_INNER THALAMUS_OUTER THALAMUS_LATERAL",
    11: "CAUDATE CAUDATE_RIM",
    12: "PUTAMEN PERIVASCULAR PUTAMEN_RIM",
    13: "PALLIDUM",
    14: "THIRD",
    15: "FOURTH",
    16: "STEM",
    17: "HIPPOCAMPUS ALVEUS HIPPOCAMPUS_BAND HIPPOCAMPUS_RIM",
    18: "AMYGDALA AMYGDALA_RIM",
    26: "ACCUMBENS",
    28: "VENTRAL",
}
Substance = IntEnum("Substance", " ".join(_NAMES.values()), start=0)
KIND_OF = np.array([KINDS.index(n) for n, names in _NAMES.items() for _ in names.split()], np.uint8)
# What comes before this stays with the skull when the brain shrinks.
FIRST_MOVABLE = int(Substance.UNDER_DURA)
