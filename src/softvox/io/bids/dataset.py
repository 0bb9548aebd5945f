"""Finding the anatomical scans of a BIDS dataset, and saying why each other image is passed over."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from softvox.errors import InputError
from softvox.io.names import SUFFIXES, file_stem, marked_stem

DESCRIPTION = "dataset_description.json"
_CONTRASTS = {suffix: contrast for contrast, suffix in SUFFIXES.items()} | {"UNIT1": "t1", "PD": "pd"}
_IMAGE = re.compile(
    r"\.(nii|img|mgh|mgz|mnc|svx|nrrd|mha|brik|rec|dcm|ima|zip)(\.(gz|bz2|zst))?$", re.IGNORECASE
)
_NOT_RAW = ("code", "derivatives", "sourcedata", "stimuli")
_DEEPEST = 4  # folders below the dataset, which also ends a loop of links


@dataclass(frozen=True)
class BidsScan:
    name: str  # its path within the dataset, with forward slashes
    contrast: str

    @cached_property
    def folder(self) -> Path:
        return Path(self.name).parent

    @property
    def subject(self) -> str:
        return self.folder.parts[0]

    @property
    def session(self) -> str | None:
        return self.folder.parts[1] if len(self.folder.parts) > 2 else None

    @cached_property
    def suffix(self) -> str:
        return suffix_of(Path(self.name))

    @cached_property
    def stem(self) -> str:
        """What the names of its results begin with."""
        stem = file_stem(Path(self.name)).removesuffix(f"_{self.suffix}")
        return stem if self.suffix == "T1w" else marked_stem(stem, self.suffix)

    def result(self, ending: str) -> Path:
        """The path of one of its results within the derivatives."""
        return self.folder / f"{self.stem}_{ending}"


class Listing(NamedTuple):
    scans: list[BidsScan]
    unused: dict[str, str]  # every other image, by its path within the dataset, with the reason


def entities_of(name: str) -> dict[str, str]:
    pairs = dict(part.split("-", 1) for part in name.split("_") if "-" in part)
    return {key: value.lstrip("0") if key in ("run", "echo") else value for key, value in pairs.items()}


def suffix_of(path: Path) -> str:
    return path.name.rpartition("_")[2].partition(".")[0]


def is_nifti(path: Path) -> bool:
    return path.name.rpartition("_")[2].partition(".")[2].lower() in ("nii", "nii.gz")


def _images(dataset: Path, entry: Path) -> Iterator[Path]:
    """The images at or below `entry`, broken links included, as paths within the dataset."""
    if entry.name.startswith("."):
        return
    if not entry.is_dir():
        if _IMAGE.search(entry.name):
            yield entry.relative_to(dataset)
    elif len(entry.relative_to(dataset).parts) <= _DEEPEST:
        try:
            inside = sorted(entry.iterdir())
        except PermissionError:
            yield entry.relative_to(dataset)
            return
        for each in inside:
            yield from _images(dataset, each)


def _objection(dataset: Path, path: Path) -> str | None:
    """Why an image is not one to segment."""
    place, suffix, entities = path.parent.as_posix(), suffix_of(path), entities_of(path.name)
    if (dataset / path).is_dir():
        return "there is no permission to read this folder"
    if suffix not in _CONTRASTS:
        if meant := next((known for known in _CONTRASTS if known.lower() == suffix.lower()), None):
            return f"BIDS spells its suffix {meant}"
        return f"its suffix is not one that is segmented ({', '.join(_CONTRASTS)})"
    if not re.fullmatch(r"sub-[^/]*(/ses-[^/]*)?/anat", place):
        return "it is not in a sub-*/anat or sub-*/ses-*/anat folder"
    if path.suffix.lower() == ".svx":
        stem = path.name.partition(".")[0]
        if any(os.path.lexists((dataset / path).with_name(stem + each)) for each in (".nii", ".nii.gz")):
            return "its NIfTI file lies beside it, and is used instead"
    elif not is_nifti(path):
        return "it is not a .nii, .nii.gz or .svx file"
    if not path.name.startswith("sub-"):
        return "its name does not begin with sub-"
    for folder, kind in zip(path.parts[:-2], ("participant", "session"), strict=False):
        key, _, label = folder.partition("-")
        if entities.get(key, label) != label:
            return f"its name and its folder state different {kind}s"
    if entities.get("part", "mag") != "mag":
        return "it is not a magnitude image"
    return None


def _subjects(dataset: Path, labels: Sequence[str]) -> list[Path]:
    """Their folders or, with no `labels`, whatever else may hold a misplaced scan too."""
    if not labels:
        return sorted(
            path
            for path in dataset.iterdir()
            if path.name.startswith("sub-")
            or not (path.name in _NOT_RAW or os.path.lexists(path / DESCRIPTION))
        )
    names = sorted({f"sub-{label.rstrip('/').removeprefix('sub-')}" for label in labels})
    missing = [name for name in names if Path(name).name != name or not (dataset / name).is_dir()]
    if missing:
        raise InputError(
            f"expected participants of {dataset}, but it has no {', '.join(missing)}",
            "give each label as its folder spells it, with any leading zeros",
            parameter="participants",
        )
    return [dataset / name for name in names]


def find_scans(dataset: Path, labels: Sequence[str] = ()) -> Listing:
    """The anatomical magnitude images of the participants with these `labels`, or of all."""
    if not dataset.is_dir():
        raise InputError(
            f"expected a BIDS dataset at {dataset}, but there is no such folder", parameter="bids_dir"
        )
    scans, unused = [], {}
    for path in (path for entry in _subjects(dataset, labels) for path in _images(dataset, entry)):
        if objection := _objection(dataset, path):
            unused[path.as_posix()] = objection
        else:
            scans.append(BidsScan(path.as_posix(), _CONTRASTS[suffix_of(path)]))
    return Listing(scans, unused)


def choose_scans(
    dataset: Path, listing: Listing, labels: Sequence[str], contrast: str | None
) -> list[BidsScan]:
    """Those of these participants, or of all, and of one contrast, or of any. There must be some."""
    subjects = {folder.name for folder in _subjects(dataset, labels)} if labels else None

    def is_wanted(name: str) -> bool:
        return subjects is None or name.partition("/")[0] in subjects

    scans = [scan for scan in listing.scans if is_wanted(scan.name) and contrast in (None, scan.contrast)]
    if not scans:
        suffixes = ", ".join(suffix for suffix, kind in _CONTRASTS.items() if contrast in (None, kind))
        example = next((f" ({name}: {why})" for name, why in listing.unused.items() if is_wanted(name)), "")
        raise InputError(
            f"expected scans ({suffixes}) in the sub-*/anat or sub-*/ses-*/anat folders of {dataset}, "
            f"but found none{' for these participants' if labels else ''}{example}",
            "give a dataset's top folder, with its scans named as BIDS says",
        )
    return scans
