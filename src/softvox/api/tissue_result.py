"""A tissue segmentation on its scan's grid, and the files that it is saved as."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from softvox import __version__
from softvox.anatomy.labels import EXCLUDED, LOBES, REGIONS, TISSUES
from softvox.api.judged import QUALITY, REPORT, Judged
from softvox.api.result import ScanResult
from softvox.io.atomic import Content
from softvox.io.delimited import colors_table, labels_table, lesions_table, regions_table, volumes_table
from softvox.io.json_files import json_bytes
from softvox.io.names import SPACE, SUFFIXES
from softvox.io.nifti import Grid, encode_field
from softvox.segment.tissue.classify import Tissues, as_fraction, without_bias

if TYPE_CHECKING:
    from softvox.segment.normalize import Normalization

_MODULATED = ("GM", "WM")


@dataclass(frozen=True, eq=False)
class TissueResult(ScanResult, Judged):
    """Its arrays lie on the input's grid, which `affine` places."""

    tissues: Tissues = field(repr=False)
    options: dict[str, object]
    normalization: "Normalization | None" = field(repr=False)

    @cached_property
    def labels(self) -> NDArray:
        """GM=1, WM=2, CSF=3, and 7 where excluded or in a large mass."""
        return self.on_grid(self.tissues.labels)

    @cached_property
    def fractions(self) -> dict[str, NDArray]:
        return {tissue: self.on_grid(self.tissues.fraction(tissue)) for tissue in TISSUES}

    @cached_property
    def mask(self) -> NDArray:
        return self.on_grid(self.tissues.brain.mask)

    @cached_property
    def corrected(self) -> NDArray:
        return self.on_grid(self.tissues.corrected)

    @cached_property
    def regions(self) -> NDArray | None:
        """FreeSurfer's numbers; None where no human anatomy was found."""
        return self.on_grid(self.tissues.regions.labels) if self.tissues.regions else None

    @cached_property
    def lobes(self) -> NDArray | None:
        """The cortex's lobes: 1 to 6 on the left, and 7 to 12 on the right."""
        return self.on_grid(self.tissues.regions.lobes) if self.tissues.regions else None

    @cached_property
    def lesions(self) -> NDArray | None:
        """The mask of white-matter lesions."""
        return self.on_grid(self.tissues.lesions.mask) if self.tissues.lesions else None

    def _in_template(self, array: NDArray, is_amount: bool) -> NDArray:
        assert self.normalization
        return self.normalization.carry(array, self.tissues.brain.scan.affine, is_amount=is_amount)

    @cached_property
    def normalized(self) -> NDArray | None:
        """With `template=True`, the corrected scan on the grid that `template_affine` places."""
        return self._in_template(self.tissues.corrected, False) if self.normalization else None

    @cached_property
    def modulated(self) -> dict[str, NDArray]:
        """With `template=True`, "GM" and "WM" on that grid, scaled so that each keeps its volume."""
        return {
            name: self._in_template(self.tissues.fraction(name), True)
            for name in _MODULATED
            if self.normalization
        }

    @property
    def template_affine(self) -> NDArray | None:
        return self.normalization.template.grid[1] if self.normalization else None

    @property
    def lesion_volumes(self) -> dict[str, float]:
        """Milliliters: the "total", and its "periventricular", "deep" and "infratentorial" parts."""
        return self.tissues.lesions.volumes if self.tissues.lesions else {}

    @property
    def lesion_count(self) -> int | None:
        """None unless a FLAIR drew them."""
        return self.tissues.lesions.count if self.tissues.lesions else None

    @property
    def volumes(self) -> dict[str, float]:
        """Milliliters of GM, WM, CSF, brain and mask; with regions, also WMH and (if enough is seen) ICV."""
        return self.tissues.volumes

    @property
    def notes(self) -> dict[str, str]:
        """Which of those volumes are only an "estimate" or a "lower bound"."""
        return self.tissues.notes

    @property
    def region_volumes(self) -> dict[str, float]:
        """Milliliters of each region and lobe, by its name.

        If the file states no orientation, each side's is NaN, and "Hippocampus" and the like hold both.
        """
        return self.tissues.region_volumes

    @property
    def coverage(self) -> dict[str, float]:
        """The share of each region and lobe that the scan shows."""
        return self.tissues.region_coverage

    @property
    def expected_errors(self) -> dict[str, float]:
        """In percent of the main volumes: nine such scans of ten lie this near to a clean 1 mm T1."""
        return self.judgement.expected_errors

    @property
    def contrast(self) -> str:
        return self.tissues.model.contrast

    @property
    def is_partial(self) -> bool:
        return self.tissues.brain.is_partial

    def _labels_table(self) -> bytes:
        excluded = [EXCLUDED] if self.options["exclude"] or self.tissues.has_left_out else []
        return labels_table([*TISSUES.values(), *excluded])

    def _sidecar(self) -> bytes:
        model = self.tissues.model
        fitted = {
            "contrast": model.contrast,
            "levels": dict(zip(("CSF", "GM", "WM"), model.levels.tolist(), strict=True)),
            "noise": model.noise,
            **self.quality,
            "mask": self.tissues.brain.mask_source,
            "whole_brain": not self.is_partial,
            "regions": bool(self.tissues.regions),
            "notes": self.notes,
        }
        content = {
            "SkullStripped": True,
            "SoftvoxVersion": __version__,
            "Options": self.options,
            "Fitted": fitted,
        }
        return json_bytes(content)

    def report(self) -> bytes:
        from softvox.report.tissue import tissue_report  # imported here, while other threads compress

        return tissue_report(self.tissues, self.stem, self.judgement, self.normalization)

    def _image(self, dtype: type, function: Callable[..., NDArray], *arrays: NDArray) -> bytes:
        return self.grid.encode_slabs(dtype, self.window.put_slabs(dtype, function, *arrays))

    def _preproc(self) -> bytes:
        brain, gain = self.tissues.brain, self.tissues.model.gain
        return self._image(np.float32, without_bias, brain.scan.data, gain, brain.mask)

    def _probseg(self, tissue: str) -> bytes:
        return self._image(np.float32, as_fraction, self.tissues.parts[tissue])

    def contents(self, output: Path) -> dict[str, Content]:
        files = tissue_files(self.contrast, bool(self.tissues.regions), bool(self.normalization))
        return {ending: partial(maker, self) for ending, maker in files.items()}

    def possible_endings(self) -> list[str]:
        renamed = [f"space-{SPACE}_label-{name}_desc-modulated_probseg.nii.gz" for name in _MODULATED]
        return [*tissue_files(self.contrast, has_template=True), "dseg.tsv", *renamed]

    def _lesion_image(self) -> bytes:
        assert self.tissues.lesions
        return self._image(np.uint8, np.asarray, self.tissues.lesions.mask)

    def _region_image(self, kind: str) -> bytes:
        return self._image(np.uint8, np.asarray, getattr(self.tissues.regions, kind))

    def _template_image(self, tissue: str | None = None) -> bytes:
        assert self.normalization
        array = self._in_template(
            self.tissues.fraction(tissue) if tissue else self.tissues.corrected, bool(tissue)
        )
        return Grid.placed(*self.normalization.template.grid, "mni").encode(array)

    def _field(self, direction: str, code: str) -> bytes:
        warp = getattr(self.normalization, direction)
        return encode_field(warp.moves, warp.affine, code)


def _template_files(suffix: str) -> dict[str, Callable[[TissueResult], bytes]]:
    """A field is named for the way that it carries images, which is against the way that it takes points."""
    return {
        f"space-{SPACE}_desc-preproc_{suffix}.nii.gz": TissueResult._template_image,
        f"space-{SPACE}_desc-preproc_{suffix}.json": lambda _: b'{"SkullStripped": true}\n',
        **{
            f"space-{SPACE}_label-{name}_desc-modulated_volume.nii.gz": partial(
                TissueResult._template_image, tissue=name
            )
            for name in _MODULATED
        },
        f"from-{suffix}_to-{SPACE}_mode-image_xfm.nii.gz": lambda result: result._field("to_scan", "mni"),
        f"from-{SPACE}_to-{suffix}_mode-image_xfm.nii.gz": lambda result: result._field(
            "to_template", "scanner"
        ),
    }


_REGION_FILES: dict[str, Callable[[TissueResult], bytes]] = {
    "desc-regions_dseg.nii.gz": partial(TissueResult._region_image, kind="labels"),
    "desc-lobes_dseg.nii.gz": partial(TissueResult._region_image, kind="lobes"),
    "label-WMH_mask.nii.gz": TissueResult._lesion_image,
    "lesions.tsv": lambda result: lesions_table(result.lesion_volumes, result.lesion_count),
    "desc-regions_dseg.tsv": lambda _: colors_table(REGIONS),
    "desc-lobes_dseg.tsv": lambda _: colors_table(LOBES),
    "regions.tsv": lambda result: regions_table(
        result.region_volumes, result.volumes.get("ICV"), result.coverage
    ),
}


def tissue_files(
    contrast: str, has_regions: bool = True, has_template: bool = False
) -> dict[str, Callable[[TissueResult], bytes]]:
    """What makes each file of a result, by its ending."""
    preproc = f"desc-preproc_{SUFFIXES[contrast]}"
    return {
        REPORT: TissueResult.report,
        f"{preproc}.nii.gz": TissueResult._preproc,
        **{f"label-{name}_probseg.nii.gz": partial(TissueResult._probseg, tissue=name) for name in TISSUES},
        "dseg.nii.gz": lambda result: result._image(np.uint8, np.asarray, result.tissues.labels),
        "desc-brain_mask.nii.gz": lambda result: result._image(
            np.uint8, np.asarray, result.tissues.brain.mask
        ),
        QUALITY: TissueResult.quality_file,
        "labels.tsv": TissueResult._labels_table,  # the regions' images would inherit a dseg.tsv
        f"{preproc}.json": TissueResult._sidecar,
        "volumes.tsv": lambda result: volumes_table(result.volumes, result.is_partial, result.notes),
        **(_REGION_FILES if has_regions else {}),
        **(_template_files(SUFFIXES[contrast]) if has_template else {}),
    }
