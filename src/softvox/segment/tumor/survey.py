"""Everything before the clustering: the midplane, healthy tissue and the foci."""

from dataclasses import dataclass

import numpy as np

from softvox.anatomy.finder import SLAB_MM
from softvox.anatomy.result import Anatomy
from softvox.errors import InputError
from softvox.segment.brain.subject import Subject
from softvox.segment.intensity.sample import Sample
from softvox.segment.tumor.channel import Channel
from softvox.segment.tumor.foci import Focus, find_foci, suspect_region, tumor_evidence
from softvox.segment.tumor.healthy import Healthy, fit_healthy
from softvox.segment.tumor.midplane import symmetric_grid
from softvox.segment.tumor.t2 import FLUID_LEVEL, align_t2, check_t2
from softvox.segment.tumor.witness import Witness, ask_networks
from softvox.space.foreground import spread_values
from softvox.space.morphology import dilate, erode
from softvox.space.scan import Scan


@dataclass(frozen=True, eq=False)
class Survey:
    """All that is known of a brain before clustering. Masks lie on the symmetric grid."""

    brain: Subject
    witness: Witness
    channels: list[Channel]  # the FLAIR, then any T2
    models: list[Healthy]
    foci: list[Focus]
    evidence: float


def check_thickness(brain: Subject) -> None:
    thickness = float((brain.scan.spacing * brain.mask.shape).min())
    if thickness < SLAB_MM:
        raise InputError(
            f"expected at least {SLAB_MM} mm of brain in each direction to compare its sides, but got "
            f"{thickness:.0f} mm",
            "give the whole scan",
        )


def _stripped(brain: Subject) -> Scan:
    data = np.maximum(brain.scan.data, 1e-3 * spread_values(brain.scan.data, brain.mask).mean()) * brain.mask
    return Scan(data, brain.scan.affine)


def survey_brain(brain: Subject, anatomy: Anatomy | None, t2: Scan | None = None) -> Survey:
    stripped = _stripped(brain)
    shape, affine = symmetric_grid(stripped, anatomy)
    channels = [Channel.of(stripped, shape, affine)]
    inside = np.isfinite(channels[0].coarse.data)
    flair = Scan(np.nan_to_num(channels[0].coarse.data), affine)
    witness = ask_networks(anatomy, inside, affine)
    sample, inner = Sample(inside, flair.spacing), erode(inside, 1.5) & erode(witness.brain, 1)

    # The first fit takes in some of the tumor, but shows well enough what the second should leave out.
    tissue = inner & (flair.data > FLUID_LEVEL * np.median(sample.values(flair.data)))
    tissue &= ~dilate(witness.mass, 2) & ~witness.lesion
    evidence = tumor_evidence(fit_healthy(flair, tissue, sample).excess(flair), inner)
    tissue &= ~dilate(suspect_region(evidence), 3)
    models = [fit_healthy(flair, tissue, sample)]
    excess = models[0].excess(flair)
    evidence = tumor_evidence(excess, inner)

    if t2 is not None:
        channels.append(Channel.of(align_t2(t2, stripped), shape, affine))
        values = channels[1].coarse.data
        check_t2(values, flair.data, inside)
        solid = tissue & (values < 1.5 * np.nanmedian(values[tissue]))
        models.append(fit_healthy(Scan(np.nan_to_num(values), affine), solid, sample))
    return Survey(
        brain,
        witness,
        channels,
        models,
        find_foci(evidence, excess, witness, flair.voxel_ml),
        float(evidence.max()),
    )
