"""The BIDS derivative names of a scan's results."""

import re
from collections.abc import Sequence
from pathlib import Path

SUFFIXES = {"t1": "T1w", "t2": "T2w", "pd": "PDw", "flair": "FLAIR"}
SPACE = "MNI152NLin2009aSym"
CHANGE_FILES = ("report.html", "change.tsv", "quality.json", "dseg.nii.gz", "dseg.tsv", "lesions.tsv")
_EXTENSION = re.compile(r"(\.(nii|hdr|img|mgh|mgz|mnc))?(\.(gz|bz2|zst|svx))?$", re.IGNORECASE)
_BEFORE_ACQUISITION = ("sub-", "ses-", "task-")


def file_stem(path: Path) -> str:
    """The name without its extension and, if it is a BIDS name, without its contrast and `desc-`."""
    stem = _EXTENSION.sub("", path.name)
    if stem.startswith("sub-"):
        stem = re.sub(r"_desc-[^_]*|_(T1w|T2w|PDw|FLAIR)$", "", stem)
    return stem or "scan"


def named_contrast(paths: Sequence[Path]) -> str | None:
    """The one contrast that a scan's file name states, as in T1.nii or sub-01_T2w.nii.gz."""
    words = re.split(r"[\W_]+", paths[0].name.lower()) if paths else []
    found = {word.removesuffix("w") for word in words} & SUFFIXES.keys()
    return found.pop() if len(found) == 1 else None


def contrast_stem(stem: str, contrast: str) -> str:
    """Marks other contrasts' results in `acq-`, so that they never overwrite those of a subject's T1."""
    return stem if contrast == "t1" else marked_stem(stem, SUFFIXES[contrast])


def change_ending(name: str) -> str:
    """Marked so that a change's files can lie beside the later scan's segmentation."""
    return name if name == "change.tsv" else f"desc-change_{name}"


def marked_stem(stem: str, mark: str) -> str:
    entities = stem.split("_")
    if not stem.startswith("sub-"):
        return f"{stem}_acq-{mark}"
    leading = [entity for entity in entities if entity.startswith(_BEFORE_ACQUISITION)]
    acquisition = next((entity for entity in entities if entity.startswith("acq-")), "acq-")
    rest = [entity for entity in entities if entity not in (*leading, acquisition)]
    return "_".join([*leading, acquisition + mark, *rest])
