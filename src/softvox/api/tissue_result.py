"""A tissue segmentation on its scan's grid, and the files that it is saved as."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softvox import __version__
from softvox.anatomy.labels import EXCLUDED, TISSUES
from softvox.api.judged import QUALITY, REPORT, Judged
from softvox.api.result import ScanResult
from softvox.io.atomic import Content
from softvox.io.delimited import labels_table, volumes_table
from softvox.io.json_files import json_bytes
from softvox.io.names import NORMS_ENDING, RETIRED_ENDINGS, preproc_name, segment_endings
from softvox.io.nifti import in_steps
from softvox.segment.tissue.fractions import ORDER, PARTS
from softvox.segment.tissue.tissues import Tissues, without_bias


def _empty(value: Callable[[], object]) -> Any:
    return property(lambda _: value())


@dataclass(frozen=True, eq=False)
class TissueResult(ScanResult, Judged):
    """Its arrays lie on the input's grid, which `affine` places.

    A human brain's is a `BrainResult`. In any other, what needs the anatomy is None or empty.
    """

    tissues: Tissues = field(repr=False)
    options: dict[str, object]

    @cached_property
    def labels(self) -> NDArray:
        """GM=1, WM=2, CSF=3, and 7 where excluded or in a large mass."""
        return self.on_grid(self.tissues.labels)

    @cached_property
    def fractions(self) -> dict[str, NDArray]:
        return {tissue: self.on_grid(self.tissues.fraction(tissue)) for tissue in TISSUES}

    @cached_property
    def mask(self) -> NDArray:
        return self.on_grid(self.tissues.subject.mask)

    @cached_property
    def corrected(self) -> NDArray:
        return self.on_grid(self.tissues.corrected)

    @property
    def volumes(self) -> dict[str, float]:
        """Milliliters of GM, WM, CSF, brain and mask; with regions, also WMH and (if enough is seen) ICV."""
        return self.tissues.volumes

    @property
    def expected_errors(self) -> dict[str, float]:
        """In percent of the main volumes: nine such scans of ten lie this near to a clean 1 mm T1."""
        return self.judgement.expected_errors

    @property
    def contrast(self) -> str:
        return self.tissues.model.contrast

    @property
    def is_partial(self) -> bool:
        return self.tissues.subject.is_partial

    regions = lobes = normalized = template_affine = cortex = parcels = _empty(lambda: None)
    lesions = lesion_count = lesion_probability = _empty(lambda: None)
    notes = region_volumes = coverage = lesion_volumes = lesion_counts = modulated = centiles = _empty(dict)
    norms = each_lesion = _empty(list)

    def _sidecar(self) -> bytes:
        model = self.tissues.model
        fitted = {
            "contrast": model.contrast,
            "levels": dict(zip(ORDER, model.means.tolist(), strict=True)),
            "noise": model.noise,
            **self.quality,
            "mask": self.tissues.subject.mask_source,
            "whole_brain": not self.is_partial,
            "regions": bool(self.region_volumes),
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

        return tissue_report(self.tissues, self.heading, self.judgement)

    def _image(
        self, dtype: type, function: Callable[..., NDArray], *arrays: NDArray, step: float = 1
    ) -> Callable[[], bytes]:
        return lambda: self.grid.encode_slabs(
            dtype, self.window.put_slabs(dtype, function, *arrays), step=step
        )

    def _label_image(self, labels: NDArray) -> Callable[[], bytes]:
        return self._image(np.uint8, np.asarray, labels)

    def contents(self, output: Path) -> dict[str, Content]:
        tissues, subject, preproc = self.tissues, self.tissues.subject, preproc_name(self.contrast)
        excluded = [EXCLUDED] if self.options["exclude"] or tissues.has_left_out else []
        step = tissues.model.step

        def corrected(data: NDArray, gain: NDArray, mask: NDArray) -> NDArray:
            steps = in_steps(without_bias(data, gain, mask), step)
            return steps + (mask & (steps == 0) & (data != 0))  # 0 means no signal

        return {
            REPORT: self.report,
            f"{preproc}.nii.gz": self._image(
                np.int16, corrected, subject.scan.data, tissues.model.gain, subject.mask, step=step
            ),
            **{
                f"label-{name}_probseg.nii.gz": self._image(
                    np.uint8, np.asarray, tissues.parts[name], step=1 / PARTS
                )
                for name in TISSUES
            },
            "dseg.nii.gz": self._label_image(tissues.labels),
            "desc-brain_mask.nii.gz": self._label_image(subject.mask),
            QUALITY: self.quality_file,
            "labels.tsv": labels_table(
                [*TISSUES.values(), *excluded]
            ),  # the regions' images would inherit a dseg.tsv
            f"{preproc}.json": self._sidecar,
            "volumes.tsv": volumes_table(self.volumes, self.is_partial, self.notes),
        }

    def possible_endings(self) -> list[str]:
        return [
            *segment_endings(self.contrast, template=True, atlas=True, flair=True),
            NORMS_ENDING,
            *RETIRED_ENDINGS,
        ]
