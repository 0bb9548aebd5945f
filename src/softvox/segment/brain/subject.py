"""What is to be segmented: any subject, or a human brain with its anatomy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from numpy.typing import NDArray

from softvox.anatomy.posteriors import Posteriors
from softvox.anatomy.result import Anatomy
from softvox.segment.brain.coverage import Coverage
from softvox.space.scan import Scan, Window


@dataclass(frozen=True, eq=False)
class Subject:
    """Unless it is a `Brain`, an animal, a phantom or a slice: only its intensities can be used."""

    window: Window  # its bounding box on the input's grid; the arrays here fill it
    scan: Scan  # float32, with 0 for no signal; not masked
    mask: NDArray
    mask_source: str  # "stripped", "given" or "extracted"
    is_partial: bool
    # The probability that the user overruled; see `taken_as_stated`.
    not_structural: float = field(default=0.0, kw_only=True)


@dataclass(frozen=True, eq=False)
class Brain(Subject):
    anatomy: Anatomy
    coverage: Coverage
    has_skull: bool
    mask_metrics: Mapping[str, float]  # how well a given mask fits

    def posteriors(self, voxels: NDArray) -> Posteriors:
        """At (3, n) indices of the window."""
        return self.anatomy.reader(self.scan.affine)(voxels)


def taken_as_stated(subject: Subject, contrast: str | None) -> Subject:
    """Given its mask and its contrast, what looks like no structural scan is segmented all the same.

    Its regions would be imagined, so it goes by intensity. Only a FLAIR's tissues cannot be told so.
    """
    if not (contrast and isinstance(subject, Brain)) or subject.anatomy.appearance.is_structural:
        return subject
    overruled = subject.anatomy.appearance.not_structural
    if contrast == "flair":
        return replace(subject, not_structural=overruled)
    parts = subject.window, subject.scan, subject.mask, subject.mask_source, subject.is_partial
    return Subject(*parts, not_structural=overruled)
