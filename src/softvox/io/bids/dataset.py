"""Finding the anatomical scans of a BIDS dataset, and their masks in another pipeline's derivatives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from softvox.errors import InputError, Option
from softvox.io.names import SUFFIXES, contrast_stem, file_stem

_CONTRASTS = {suffix: contrast for contrast, suffix in SUFFIXES.items()}
_NATIVE_SPACES = (None, "orig", "native", "scanner", "anat", "T1w")


@dataclass(frozen=True)
class BidsScan:
    name: str  # its path within the dataset, with forward slashes
    contrast: str

    @property
    def folder(self) -> Path:
        return Path(self.name).parent

    @property
    def subject(self) -> str:
        return self.folder.parts[0]

    @property
    def session(self) -> str | None:
        return self.folder.parts[1] if len(self.folder.parts) > 2 else None

    @property
    def stem(self) -> str:
        """What the names of its results begin with."""
        return contrast_stem(file_stem(Path(self.name)), self.contrast)

    def result(self, ending: str) -> Path:
        """The path of one of its results within the derivatives."""
        return self.folder / f"{self.stem}_{ending}"


def _entities(name: str) -> dict[str, str]:
    pairs = dict(part.split("-", 1) for part in name.split("_") if "-" in part)
    return {key: value.lstrip("0") if key in ("run", "echo") else value for key, value in pairs.items()}


def _images(folder: Path) -> dict[Path, str]:
    """The folder's NIfTI files, broken links included, with their BIDS suffixes."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    endings = {path: path.name.rpartition("_")[2].partition(".") for path in paths}
    return {
        path: suffix
        for path, (suffix, _, extension) in endings.items()
        if path.name.startswith("sub-") and extension.lower() in ("nii", "nii.gz")
    }


def _subjects(dataset: Path, labels: Sequence[str]) -> list[Path]:
    if not labels:
        return sorted(path for path in dataset.glob("sub-*") if path.is_dir())
    names = sorted({f"sub-{label.rstrip('/').removeprefix('sub-')}" for label in labels})
    missing = [name for name in names if Path(name).name != name or not (dataset / name).is_dir()]
    if missing:
        raise InputError(
            f"expected participants of {dataset}, but it has no {', '.join(missing)}",
            "give each label as its folder spells it, with any leading zeros",
            parameter="participants",
        )
    return [dataset / name for name in names]


def find_scans(dataset: Path, labels: Sequence[str] = (), contrast: str | None = None) -> list[BidsScan]:
    """The T1w, T2w and PDw magnitude images of the participants with these `labels`, or of all."""
    if not dataset.is_dir():
        raise InputError(
            f"expected a BIDS dataset at {dataset}, but there is no such folder", parameter="bids_dir"
        )
    scans = [
        BidsScan(path.relative_to(dataset).as_posix(), _CONTRASTS[suffix])
        for subject in _subjects(dataset, labels)
        for visit in (subject, *sorted(subject.glob("ses-*")))
        for path, suffix in _images(visit / "anat").items()
        if suffix in _CONTRASTS
        and contrast in (None, _CONTRASTS[suffix])
        and _entities(path.name).get("part", "mag") == "mag"
    ]
    if not scans:
        suffixes = SUFFIXES[contrast] if contrast else ", ".join(SUFFIXES.values())
        raise InputError(
            f"expected scans ({suffixes}) in the sub-*/anat or sub-*/ses-*/anat folders of {dataset}, "
            f"but found none{' for these participants' if labels else ''}",
            "give a dataset's top folder",
        )
    return scans


def _brain_masks(folders: Iterable[Path]) -> dict[Path, dict[str, str]]:
    """The brain masks in native space, with the entities that say which scans they belong to."""
    masks = {}
    for path, suffix in (image for folder in folders for image in _images(folder).items()):
        entities = _entities(path.name)
        kinds, space = (entities.pop("desc", None), entities.pop("label", None)), entities.pop("space", None)
        if suffix == "mask" and "brain" in kinds and space in _NATIVE_SPACES:
            masks[path] = entities
    return masks


def find_mask(derivatives: Path, dataset: Path, scan: BidsScan) -> Path:
    """The brain mask whose name fits the scan's most closely."""
    folders = {derivatives / scan.folder}
    # The head lies differently in each session, so a subject's one mask cannot fit several.
    if len(list((dataset / scan.subject).glob("ses-*/anat"))) == 1:
        folders.add(derivatives / scan.subject / "anat")
    own, marked = _entities(Path(scan.name).name), _entities(scan.stem)
    fits = {
        path: (entities == marked, len(entities))
        for path, entities in _brain_masks(sorted(folders)).items()
        if entities == marked or entities.items() <= own.items()
    }
    best = [path for path in fits if fits[path] == max(fits.values())]
    if not best:
        raise InputError(
            f"expected a brain mask of this session in the scan's own space, such as "
            f"{derivatives / scan.result('desc-brain_mask.nii.gz')}, but found none",
            ("add it, or run this participant without ", Option("masks")),
            parameter="masks",
        )
    if len(best) > 1:
        raise InputError(f"expected one brain mask, but {' and '.join(map(str, best))} fit alike", "keep one")
    return best[0]
