"""What a FLAIR adds to another scan of the same head."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import REGIONS
from softvox.anatomy.posteriors import Posteriors
from softvox.errors import InputError, Option
from softvox.segment.brain.align import align_brains
from softvox.segment.brain.find import find_subject
from softvox.segment.brain.subject import Brain, Subject
from softvox.segment.lesions.draw import draw_lesions
from softvox.segment.lesions.mass import large_mass
from softvox.segment.tissue.guided import GuidedFit, fit_flair
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from softvox.space.transform import MOVING, SCAN

_SURE = 0.8


@dataclass(frozen=True, eq=False)
class AlignedFlair:
    brain: Brain  # the FLAIR's, where its own header puts it
    fit: GuidedFit
    affine: NDArray  # places that brain's window on the other scan
    lesions: NDArray  # their probabilities, in that window
    mass: NDArray | None  # in the other scan's window
    # The share of the other's sure fluid and white matter that the FLAIR shows as another tissue.
    mismatch: float

    @property
    def placed(self) -> Scan:
        return Scan(self.brain.scan.data, self.affine)

    @property
    def to_own_place(self) -> NDArray:
        """From the other scan's millimeters to those of the FLAIR's header."""
        return self.brain.scan.affine @ np.linalg.inv(self.affine)

    def corrected_on(self, brain: Brain) -> NDArray:
        """In the other scan's window and mask, without its bias."""
        corrected = Scan(self.brain.scan.data / self.fit.model.gain, self.affine)
        return resample(corrected, brain.mask.shape, brain.scan.affine) * brain.mask

    def lesions_within(self, kept: LabelImage) -> NDArray:
        """Their mask in the FLAIR's window, less what the other scan leaves out."""
        return (self.lesions > 0.5) & resample(kept, self.lesions.shape, self.affine)


def _mismatch(fit: GuidedFit, other: Posteriors) -> float:
    kinds = (tuple(region.number for region in REGIONS if region.tissue == name) for name in ("CSF", "WM"))
    shares = [fit.posteriors.of(numbers)[other.of(numbers) > _SURE] < 0.5 for numbers in kinds]
    return float(np.mean([share.mean() if len(share) else 1 for share in shares]))


def with_anatomy(subject: Subject) -> Brain:
    """Either of the two scans."""
    if not isinstance(subject, Brain):
        raise InputError(
            (
                "expected a human brain in both scans for ",
                Option("flair"),
                ", but one shows too little of it",
            ),
            "give two whole scans of one head",
            parameter="flair",
        )
    return subject


def join_flair(scan: Scan, brain: Brain) -> AlignedFlair:
    try:
        found = find_subject(scan)
    except InputError as error:
        raise error.advising("give a whole FLAIR of the same head").about(Option("flair")) from error
    flair = with_anatomy(found)
    fit = fit_flair(flair)
    to_scan = align_brains(flair, brain)
    affine, shape = to_scan.affine_in(SCAN, flair.scan.affine), brain.mask.shape
    # Where a slab hides the ventricles, confluent lesions look like edema. The other scan then decides.
    mass = large_mass(flair.anatomy) if flair.coverage.shows_shape else None
    return AlignedFlair(
        flair,
        fit,
        affine,
        draw_lesions(flair, fit, (brain, affine)),
        resample(mass, shape, to_scan.affine_in(MOVING, brain.scan.affine)) if mass else None,
        _mismatch(fit, brain.anatomy.reader(affine)(fit.sample.voxels)),
    )
