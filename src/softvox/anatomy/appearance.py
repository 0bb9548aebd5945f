"""What the whole scan looks like: its contrast, and whether it is an adult's structural scan."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

CONTRASTS = ("t1", "t2", "pd", "flair")
# The contrast that each of the networks' other answers is, or most resembles.
_INFANT = {"infant t1": "t1", "infant t2": "t2"}
_NOT_STRUCTURAL = {"dwi": "flair", "adc": "t2", "epi": "t2"}
INFANT, NOT_STRUCTURAL = 0.5, 0.6  # the probabilities beyond which a scan is taken for one
# How much likelier an infant is than an older person, at these lengths against the template's.
_SIZES, _INFANT_ODDS = (0.75, 0.85, 0.92), (10, 1, 0)
# And an echo-planar image than another, at these pixel sizes: only interpolation gives it fine ones.
_PIXELS_MM, _ECHO_PLANAR_ODDS = (1.1, 1.6), (0.1, 1)


class Appearance(NamedTuple):
    """Probabilities. Those of the contrasts sum to 1."""

    contrasts: dict[str, float]
    infant: float  # of a brain that is not yet myelinated
    not_structural: float  # of a diffusion or functional image

    @classmethod
    def of(cls, answers: Mapping[str, float], size: float, pixel_mm: float) -> "Appearance":
        """The namer sees every brain at one size and on one grid, so the true ones are weighed here."""
        odds = dict.fromkeys(_INFANT, np.interp(size, _SIZES, _INFANT_ODDS))
        odds |= dict.fromkeys(_NOT_STRUCTURAL, np.interp(pixel_mm, _PIXELS_MM, _ECHO_PLANAR_ODDS))
        possible = {name: p * float(odds.get(name, 1)) + 1e-12 for name, p in answers.items()}
        total, contrasts = sum(possible.values()), dict.fromkeys(CONTRASTS, 0.0)
        for name, probability in possible.items():
            contrasts[(_INFANT | _NOT_STRUCTURAL).get(name, name)] += probability / total
        infant, other = (
            sum(possible.get(name, 0) for name in group) / total for group in (_INFANT, _NOT_STRUCTURAL)
        )
        return cls(contrasts, infant, other)

    @property
    def is_structural(self) -> bool:
        return self.not_structural <= NOT_STRUCTURAL

    @property
    def is_infant(self) -> bool:
        return self.infant > INFANT

    @property
    def contrast(self) -> str:
        return max(self.contrasts, key=self.contrasts.__getitem__)
