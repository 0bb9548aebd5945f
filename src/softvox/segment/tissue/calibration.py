"""What no one scan can tell. benchmarks/tissue/calibrate.py fits these, and writes calibration.json."""

import json
from pathlib import Path
from typing import NamedTuple


class Calibration(NamedTuple):
    # No tissue is ever ruled out.
    least_fluid_prior: float
    least_tissue_prior: float
    # How common each kind of partial volume is, beside a pure tissue's 1.
    fluid_gray_blend: float
    gray_white_blend: float
    fluid_white_blend: float
    # The priors of what counts as fluid at any intensity: fat, then dura and vessels, then plexus.
    outer_outliers: float
    membrane_outliers: float
    ventricle_outliers: float
    ventricle_wall: float  # its lining takes it this share of the way from fluid to gray
    gray_in_stem: float
    # The shares of sure voxels that look like another tissue, at which the prior takes over half.
    half_gray_fluid: float
    half_disagreement: float
    half_disagreement_for_fluid: float
    # Voxels from that thick to this span the cortex, and hold ever more of all three tissues.
    thin_mm: float
    thick_mm: float

    @property
    def blends(self) -> dict[tuple[int, int], float]:
        return {(0, 1): self.fluid_gray_blend, (1, 2): self.gray_white_blend, (0, 2): self.fluid_white_blend}


CALIBRATION = Calibration(**json.loads(Path(__file__).with_suffix(".json").read_bytes()))
