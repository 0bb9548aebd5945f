"""How far each metric may go, and what to tell the user when it goes further."""

from math import inf
from typing import NamedTuple

from softvox.anatomy.appearance import INFANT, NOT_STRUCTURAL
from softvox.segment.lesions.mass import LARGE_MASS_ML
from softvox.segment.quality.slices import BAD_JUMP
from softvox.segment.tissue.contrast import NO_CONTRAST_PERCENT

OUTLINE = "outline"  # a FLAIR in which only lesions or a tumor are sought


class Limit(NamedTuple):
    metric: str
    check: float
    fail: float  # below `check` for a metric that is bad when low
    reason: str  # with a place for the metric, and a second for where it was found
    other_checks: tuple[tuple[str, float], ...] = ()  # for contrasts whose sound scans differ, or `OUTLINE`
    is_about_tissues: bool = False  # so no concern of a tumor's outline
    explained_by: str = ""  # another metric, past whose limit this one tells nothing more

    def passed_by(self, value: float, contrast: str | None) -> str | None:
        """The verdict that a value earns, if it is no pass."""
        check, side = (
            dict(self.other_checks).get(contrast or "", self.check),
            1 if self.fail > self.check else -1,
        )
        return "fail" if side * value > side * self.fail else "check" if side * value > side * check else None


STRUCTURAL = Limit(
    "not_structural_percent",
    40,
    100 * NOT_STRUCTURAL,
    "This looks like a diffusion or functional image ({:.0f}% sure), and no structural scan. "
    "Give a T1, T2, PD or FLAIR.",
)
_SIZE = "The brain is {:.0f}% as long as the template's, "
# The likeliest causes come first, since one fault often moves several metrics.
FLAIR_MISMATCH = Limit(
    "flair_mismatch_percent",
    22,
    28,
    "The two scans' anatomy differs in {:.0f}% of places, so the lesions may be misplaced. Give one "
    "person's two scans.",
)
LIMITS = (
    STRUCTURAL,
    Limit(
        "infant_percent",
        100 * INFANT,
        inf,
        "This looks like an infant's contrast ({:.0f}% sure): before myelination, gray and white matter "
        "cannot be told as an adult's are. Use a tool made for infants.",
    ),
    Limit(
        "no_orientation",
        0,
        inf,
        "The file states no orientation, so left and right are unknown: no volume is given by side, and the "
        "images' sides may be swapped. Convert the scan from DICOM to NIfTI again.",
    ),
    Limit(
        "turn_degrees",
        60,
        70,
        "The brain lies {:.0f}° from where the header puts it, so the orientation is wrong and left and "
        "right cannot be known. Convert the scan again.",
    ),
    Limit(
        "stretch_percent",
        25,
        60,
        "The brain is stretched by {:.0f}% along one axis, which puts every volume in doubt. Check the voxel "
        "size in the header.",
    ),
    Limit(
        "size_percent",
        80,
        40,
        _SIZE
        + "as an infant's is. If it is an adult's, the header's voxel size is wrong, and so is every volume.",
    ),
    Limit(
        "size_percent",
        112,
        135,
        _SIZE + "which hardly any is, so every volume is in doubt. Check the voxel size in the header.",
    ),
    Limit(
        "mask_displaced_percent",
        2,
        3,
        "The mask is displaced, by {:.0f}% of the brain or more, so the volumes at its edge are wrong. Give "
        "this scan's own brain mask, or none.",
    ),
    Limit(
        "mask_beyond_percent",
        1.5,
        8,
        "{:.0f}% of the mask lies outside the skull, and would count as fluid. Give a tighter one.",
    ),
    Limit(
        "mask_missed_percent",
        2,
        inf,
        "The mask leaves out {:.0f}% of the brain's tissue, which no volume counts. If that is not meant, "
        "give another, or none.",
    ),
    FLAIR_MISMATCH,
    Limit(
        "slice_jump",
        BAD_JUMP,
        inf,
        "Some slices are unlike their neighbors, as when blank or corrupt: {1}, counted from 0. "
        "The regions that they cross may be wrong. Look at them, and export the scan again.",
    ),
    Limit(
        "dropout_percent",
        33,
        inf,
        "Part of the {1} is {0:.0f}% darker than the rest of the brain, so its volumes may be wrong. "
        "Look for a dark patch (signal dropout) there, and if you see one, leave those volumes out.",
    ),
    Limit(
        "other_contrast_percent",
        40,
        inf,
        "The contrast is in doubt: it is {:.0f}% likely to be another than was assumed, and then the tissues "
        "are wrong. Make sure which sequence this is.",
    ),
    Limit(
        "mass_ml",
        LARGE_MASS_ML,
        inf,
        "There seems to be a mass or cavity of about {:.0f} mL, so the volumes around it are not comparable. "
        "Have it looked at, if it is not known.",
        is_about_tissues=True,
    ),
    Limit(
        "clipped_percent",
        8,
        50,
        "{:.0f}% of the brain is clipped at the brightest value, which shifts the border between tissues. "
        "Export the scan with its full range.",
    ),
    Limit(
        "blank_percent",
        2.5,
        inf,
        "{:.0f}% of the brain is blank, as when dark values are clipped, so fluid and cortex may be "
        "miscounted. Export its full range.",
        (("flair", 4), (OUTLINE, 6)),
        explained_by="slice_jump",
    ),
    Limit(
        "blank_ventricles_percent",
        15,
        inf,
        "{:.0f}% of the ventricles is blank, so dark cortex may be lost too. Give the unprocessed scan.",
        (("flair", inf),),
        is_about_tissues=True,
        explained_by="slice_jump",
    ),
    Limit(
        "compression_to_noise",
        1,
        inf,
        "Lossy compression moved voxels by up to {:.1f} times the noise, so fine edges are unsure. Use the "
        "original scan.",
    ),
    Limit(
        "plateau_percent",
        40,
        inf,
        "The tissues are flat patches, as after heavy denoising, which fills the sulci and makes gray "
        "matter read too large. Give the unfiltered scan.",
        (("flair", 50),),
        is_about_tissues=True,
    ),
    Limit(
        "noise_percent",
        10,
        30,
        "Noise is {:.0f}% of white matter's level, so small structures are the least "
        "sure. Use a better scan if there is one.",
    ),
    Limit(
        "ripple_percent",
        4.5,
        18,
        "White matter ripples by {:.0f}% of the scan's range, as with motion or noise. If you see rings or "
        "repeated edges, the cortex and small structures are unsure: scan again.",
        ((OUTLINE, 12),),
    ),
    Limit(
        "contrast_percent",
        4.5,
        NO_CONTRAST_PERCENT,
        "Gray and white matter differ by only {:.1f}%, so the scan cannot show their volumes. Use a T1.",
        is_about_tissues=True,
    ),
    Limit(
        "disagreement_percent",
        12,
        inf,
        "{:.0f}% of the gray and white matter has the other's intensity, as with motion, noise or shading. "
        "Where their border is drawn wrongly, use only their sum.",
        (("t2", 20), ("pd", 20), ("flair", inf)),
        is_about_tissues=True,
    ),
    Limit(
        "confidence_percent",
        80,
        -inf,
        "The anatomy is unclear ({:.0f}% sure), as with blur, motion or disease. The regions are less sure "
        "than the totals: look at each one's outline before you use it.",
        (("flair", 75),),
        is_about_tissues=True,
    ),
    Limit(
        "slice_mm",
        5.6,
        inf,
        "Slices of {:.1f} mm can move gray and white matter by over 5%. Compare only with scans like it.",
        is_about_tissues=True,
    ),
)
