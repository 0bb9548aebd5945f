"""A folder or table of slices, read and prepared."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softvox.errors import InputError
from softvox.io.outputs import fingerprint
from softvox.io.slices.listing import Entry
from softvox.io.slices.read import read_slice
from softvox.recognize.prepare import Slices, prepare
from softvox.recognize.split import spans_classes
from softvox.threads import thread_map


@dataclass(frozen=True)
class SliceSet:
    entries: list[Entry]
    slices: Slices
    dicom_patients: np.ndarray  # numbered, so that no identifier is kept; -1 where there is none
    left_out: list[str]  # "name: reason" for each file that is not in the set

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def labels(self) -> np.ndarray:
        return np.array([entry.label for entry in self.entries])

    def fingerprint(self, *, labelled: bool = False) -> str:
        return fingerprint(*self.slices, *(entry.label for entry in self.entries if labelled))

    def patients(self) -> tuple[np.ndarray | None, str | None]:
        """Who each slice is of, and how that is known; None twice if it is not."""
        if all(entry.patient for entry in self.entries):
            return np.array(
                [entry.patient.casefold() for entry in self.entries]
            ), "the table's patient column"
        # An anonymizer may have given every file one ID, and a class may lie in a single subfolder.
        if (self.dicom_patients >= 0).all() and spans_classes(self.labels, self.dicom_patients):
            return self.dicom_patients, "the DICOM patient IDs"
        subfolders = np.array([entry.subfolder for entry in self.entries])
        if (subfolders != "").all() and spans_classes(self.labels, subfolders):
            return subfolders, "the subfolders of the class folders, taken as one for each patient"
        return None, None


def load_slices(data: Path, entries: list[Entry], *, labelled: bool = False) -> SliceSet:
    def load(entry: Entry) -> tuple[np.ndarray, str] | str:
        if labelled and not entry.label:
            return f"{entry.name}: not in a class folder"
        try:
            pixels, patient = read_slice(entry.file)
            return prepare(pixels), patient
        except InputError as error:
            return f"{entry.name}: {error}"

    with warnings.catch_warnings(action="ignore"):  # pydicom's quote header values, such as a patient's name
        results = thread_map(load, entries)
    left_out = [result for result in results if isinstance(result, str)]
    kept = [
        (entry, *result)
        for entry, result in zip(entries, results, strict=True)
        if not isinstance(result, str)
    ]
    if not kept:
        raise InputError(
            f"expected images in {data}, but could read none of its files ({_first_few(left_out)})"
        )
    readable, slices, patients = zip(*kept, strict=True)
    if labelled and (lost := {entry.label for entry in entries} - {entry.label for entry in readable} - {""}):
        reasons = [
            str(result) for entry, result in zip(entries, results, strict=True) if entry.label == min(lost)
        ]
        raise InputError(
            f"expected images of the class {min(lost)}, but could read none ({_first_few(reasons)})"
        )
    numbers = np.where(np.array(patients) == "", -1, np.unique(patients, return_inverse=True)[1])
    return SliceSet(list(readable), np.stack(slices), numbers, left_out)


def _first_few(reasons: list[str]) -> str:
    return "; ".join(reasons[:5]) + (f"; and {len(reasons) - 5} more" if len(reasons) > 5 else "")
