"""What a human brain's anatomy adds to its tissues, and the files that this is saved as."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import LOBES, REGIONS
from softvox.api.tissue_result import TissueResult
from softvox.io.atomic import Content
from softvox.io.color_tables import viewer_tables
from softvox.io.delimited import colors_table, each_lesion_table, lesions_table, norms_table, regions_table
from softvox.io.itk import affine_text
from softvox.io.names import LESION_ENDINGS, NORMS_ENDING, flair_endings, template_endings
from softvox.io.nifti import Grid, encode_field
from softvox.segment.lesions.places import Lesion
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.fractions import PARTS
from softvox.space.scan import LabelImage

if TYPE_CHECKING:
    from softvox.cortex.find import Cortex
    from softvox.norms.scores import Score, Scores
    from softvox.segment.normalize import Normalization


@dataclass(frozen=True, eq=False, kw_only=True)
class BrainResult(TissueResult):
    segmentation: Segmentation = field(repr=False)
    flair_grid: Grid | None = field(repr=False)  # of a FLAIR that was given with the scan
    normalization: "Normalization | None" = field(default=None, repr=False)  # if the template was asked for
    cortex: "Cortex | None" = field(default=None, repr=False)  # likewise
    scores: "Scores | None" = field(default=None, repr=False)  # if an age was given

    @cached_property
    def regions(self) -> NDArray:
        """FreeSurfer's numbers."""
        return self.on_grid(self.segmentation.regions.labels)

    @cached_property
    def lobes(self) -> NDArray:
        """The cortex's lobes: 1 to 6 on the left, and 7 to 12 on the right."""
        return self.on_grid(self.segmentation.regions.lobes)

    @cached_property
    def lesions(self) -> NDArray:
        """The mask of white-matter lesions."""
        return self.on_grid(self.segmentation.lesions.mask)

    @cached_property
    def parcels(self) -> NDArray | None:
        """With `cortex=True`, the regions with the cortex in its parcels, as FreeSurfer's aparc+aseg."""
        return self.on_grid(self.cortex.image) if self.cortex else None

    @property
    def lesion_volumes(self) -> dict[str, float]:
        """Milliliters: the "total", and its "periventricular", "deep" and "infratentorial" parts."""
        return self.segmentation.lesions.volumes

    @property
    def lesion_count(self) -> int | None:
        """None unless a FLAIR drew them."""
        return self.segmentation.lesions.count

    @property
    def lesion_counts(self) -> dict[str, int]:
        """By place, if a FLAIR drew them."""
        return self.segmentation.lesions.counts

    @property
    def each_lesion(self) -> list[Lesion]:
        """If a FLAIR drew them: each `volume_ml`, `place` and `center` in millimeters, the largest first."""
        return self.segmentation.lesions.each

    @cached_property
    def lesion_probability(self) -> NDArray | None:
        """Over 0.5 within `lesions`. None unless a FLAIR drew them."""
        found = self.segmentation.lesions.probability(self.window.affine)
        return None if found is None else self.on_grid(found)

    @property
    def volumes(self) -> dict[str, float]:
        return self.segmentation.volumes

    @property
    def notes(self) -> dict[str, str]:
        """Which of the volumes are only an "estimate" or a "lower bound"."""
        return self.segmentation.notes

    @property
    def region_volumes(self) -> dict[str, float]:
        """Milliliters of each region and lobe, by its name.

        If the file states no orientation, each side's is NaN, and "Hippocampus" and the like hold both.
        """
        return self.segmentation.region_volumes

    @property
    def coverage(self) -> dict[str, float]:
        """The share of each region and lobe that the scan shows."""
        return self.segmentation.region_coverage

    @property
    def norms(self) -> "list[Score]":
        """With an `age`, each `name`, `measure`, `value`, `expected`, `z`, `centile` and `note`."""
        return list(self.scores.of(0)) if self.scores else []

    @property
    def centiles(self) -> dict[str, float]:
        """From 0 to 100, or NaN: of each region's volume, and of each parcel's thickness."""
        rows = (row for row in self.norms if row.measure == "thickness_mm" or not row.name.startswith("ctx-"))
        return {row.name: row.centile for row in rows}

    @cached_property
    def normalized(self) -> NDArray | None:
        """With `template=True`, the corrected scan on the grid that `template_affine` places."""
        return self.normalization.corrected() if self.normalization else None

    @cached_property
    def modulated(self) -> dict[str, NDArray]:
        """With `template=True`, "GM" and "WM" on that grid, scaled so that each keeps its volume."""
        return {name: self.normalization.modulated(name) for name in ("GM", "WM") if self.normalization}

    @property
    def template_affine(self) -> NDArray | None:
        return self.normalization.template.grid[1] if self.normalization else None

    def _grid_of(self, array: NDArray) -> Grid:
        """An array of the template's shape lies on the template, unless the scan has that shape too."""
        if self.normalization and np.shape(array) == self.normalization.template.grid[0]:
            known = (
                (self.normalized, *self.modulated.values()) if array.shape == self.grid.shape else (array,)
            )
            if any(array is each for each in known):
                return Grid.placed(*self.normalization.template.grid, "mni")
        return self.grid

    def report(self) -> bytes:
        from softvox.report.tissue import segmentation_report  # imported here, while other threads compress

        return segmentation_report(
            self.segmentation, self.heading, self.judgement, self.normalization, self.cortex, self.scores
        )

    def contents(self, output: Path) -> dict[str, Content]:
        regions = self.segmentation.regions
        return {
            **super().contents(output),
            "desc-regions_dseg.nii.gz": self._label_image(regions.labels),
            "desc-regions_dseg.tsv": colors_table(REGIONS),
            "desc-lobes_dseg.nii.gz": self._label_image(regions.lobes),
            "desc-lobes_dseg.tsv": colors_table(LOBES),
            **viewer_tables("desc-regions", REGIONS),
            **viewer_tables("desc-lobes", LOBES),
            **self._lesion_files(),
            "regions.tsv": regions_table(self.region_volumes, self.volumes.get("ICV"), self.coverage),
            **(_template_files(self.normalization, self.contrast) if self.normalization else {}),
            **(self._cortex_files(self.cortex) if self.cortex else {}),
            **({NORMS_ENDING: norms_table(self.norms)} if self.scores else {}),
        }

    def _lesion_files(self) -> dict[str, Content]:
        lesions, flair, brain = self.segmentation.lesions, self.segmentation.flair, self.segmentation.brain
        files: dict[str, Content] = {
            "label-WMH_mask.nii.gz": self._label_image(lesions.mask),
            "lesions.tsv": lesions_table(lesions),
        }
        if lesions.drawn:
            drawn = (
                lambda: self.grid.encode_steps(np.asarray(self.lesion_probability), 1 / PARTS, np.uint8),
                each_lesion_table(lesions.each),
            )
            files.update(zip(LESION_ENDINGS, drawn, strict=True))
        if lesions.drawn and flair and (grid := self.flair_grid):
            kept = LabelImage(self.tissues.measured, brain.scan.affine)
            placed = (
                lambda: self.grid.encode_steps(self.on_grid(flair.corrected_on(brain)), flair.fit.model.step),
                affine_text(flair.to_own_place),
                lambda: grid.encode(flair.brain.window.put(flair.lesions_within(kept).view(np.uint8))),
            )
            files.update(zip(flair_endings(self.contrast), placed, strict=True))
        return files

    def _cortex_files(self, cortex: "Cortex") -> dict[str, Content]:
        from softvox.api.cortex_files import cortex_files  # which a plain run need not import

        return cortex_files(cortex, partial(self._image, np.int16, np.asarray))


def _template_files(normalization: "Normalization", contrast: str) -> dict[str, Content]:
    grid = Grid.placed(*normalization.template.grid, "mni")
    to_scan, to_template = normalization.to_scan, normalization.to_template
    contents: list[Content] = [
        lambda: grid.encode_steps(normalization.corrected(), normalization.tissues.model.step),
        b'{"SkullStripped": true}\n',
        lambda: grid.encode_steps(normalization.modulated("GM"), 1 / PARTS),
        lambda: grid.encode_steps(normalization.modulated("WM"), 1 / PARTS),
        lambda: encode_field(to_scan.moves, to_scan.affine, "mni"),
        lambda: encode_field(to_template.moves, to_template.affine, "scanner"),
    ]
    return dict(zip(template_endings(contrast), contents, strict=True))
