"""Segmenting one participant's images, so that the networks see each of them once."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from softvox.api.tissue import segment_tissue
from softvox.api.tissue_result import TissueResult
from softvox.errors import InputError
from softvox.io.scans import ScanFile, read_scan
from softvox.segment.brain.reused import ReusedScan


class Inputs(NamedTuple):
    scan: Path
    flair: Path | None
    mask: Path | None


class Segmenter:
    """An image keeps its anatomy for as long as it is held here."""

    def __init__(self) -> None:
        self._files: dict[Path, ScanFile] = {}
        self._results: dict[Inputs, TissueResult] = {}

    def read(self, path: Path) -> ScanFile:
        if path not in self._files:
            file = read_scan(path)
            scan = ReusedScan(file.scan.data, file.scan.affine, file.scan.is_oriented)
            self._files[path] = replace(file, scan=scan)
        return self._files[path]

    def segment(
        self, inputs: Inputs, contrast: str, extras: Collection[str] = (), atlas: Sequence[Path] = ()
    ) -> TissueResult:
        if not extras and inputs in self._results:
            return self._results[inputs]
        try:
            result = segment_tissue(
                self.read(inputs.scan),
                flair=self.read(inputs.flair) if inputs.flair else None,
                mask=inputs.mask,
                contrast=contrast,
                atlas=atlas or None,
                keep_failed=True,
                **dict.fromkeys(extras, True),  # type: ignore[arg-type]
            )
        except InputError as error:
            if error.parameter == "contrast":  # here the file's name states the contrast
                raise error.advising("correct the suffix of its name") from error
            raise error.renamed(mask="masks") from error
        if contrast == "t1" and not extras:  # what a change asks for again; the rest seldom repays its memory
            self._results = {key: kept for key, kept in self._results.items() if key.scan != inputs.scan}
            self._results[inputs] = result
        return result

    def keep_only(self, images: Collection[Path]) -> None:
        self._files = {path: file for path, file in self._files.items() if path in images}
        self._results = {inputs: result for inputs, result in self._results.items() if inputs.scan in images}
