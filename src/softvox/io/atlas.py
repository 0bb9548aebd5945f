"""Reading a user's parcels of fsaverage: FreeSurfer's .annot, or a GIFTI of labels."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from softvox.cortex.fsaverage import Annotation
from softvox.cortex.parcels.annotate import check_annotation
from softvox.errors import InputError, Option

_LARGEST_MB = 20  # an atlas of fsaverage has under 2
_NO_PARCEL = re.compile(r"^(unknown|corpuscallosum|\?*)$|medial.?wall|^background", re.IGNORECASE)


class Atlas(NamedTuple):
    annotations: tuple[Annotation, ...]  # the left side's, and the right's
    paths: tuple[Path, ...]


def _read_table(path: Path) -> tuple[NDArray, dict[int, tuple], str]:
    """Each vertex's key, each key's name and color, and what the file says of its side."""
    if path.suffix.lower() != ".gii":
        keys, colors, names = nib.freesurfer.read_annot(path)
        return (
            keys,
            {key: (name.decode(errors="replace"), colors[key, :3]) for key, name in enumerate(names)},
            "",
        )
    image = nib.GiftiImage.from_filename(path)
    (array,) = image.darrays
    table = {
        label.key: (getattr(label, "label", ""), [255 * (share or 0) for share in label.rgba[:3]])
        for label in image.labeltable.labels
    }
    return array.data.ravel(), table, {**image.meta, **array.meta}.get("AnatomicalStructurePrimary", "")


def _refusal(problem: str, advice: str) -> InputError:
    return InputError(problem, advice, parameter="atlas")


def _read_side(path: Path, side: str, other: str) -> Annotation:
    advice = "give the left and then the right .annot or .label.gii of an fsaverage atlas"
    if not path.is_file():
        raise _refusal(f"expected an atlas at {path}, but there is no such file", advice)
    if path.stat().st_size > _LARGEST_MB * 1e6:
        raise _refusal(f"expected an atlas of under {_LARGEST_MB} MB, but {path} is larger", advice)
    try:
        keys, table, structure = _read_table(path)
    except Exception as error:  # nibabel raises many kinds, and a bare one
        raise _refusal(f"expected an atlas, but {path} holds no one list of labels", advice) from error
    words = {*re.split(r"[\W_]+", path.name.lower()), structure.lower().removeprefix("cortex")}
    if words & {other, other[0], f"{other[0]}h"} and not words & {side, side[0], f"{side[0]}h"}:
        raise _refusal(f"expected the {side} side's atlas, but {path} is the {other}'s", advice)

    # Parcels are numbered from 1 in the table's order, and those of one name are one.
    names, colors, labels = {"unknown": 0}, [[0.0] * 3], np.zeros(len(keys), np.int32)
    for key in sorted(table.keys() & set(np.unique(keys).tolist())):
        name = "".join(filter(str.isprintable, table[key][0])).strip()
        if not _NO_PARCEL.search(name):
            colors += [] if name in names else [list(table[key][1])]
            labels[keys == key] = names.setdefault(name, len(names))
    if not labels.any():
        raise _refusal(f"expected named parcels, but {path} has none", advice)
    annotation = Annotation(labels, tuple(names), np.clip(np.rint(colors), 0, 255).astype(np.uint8))
    try:
        check_annotation(annotation)
    except InputError as error:
        raise error.about(path.name) from error
    return annotation


def read_atlas(pair: Sequence[str | os.PathLike[str]]) -> Atlas:
    if isinstance(pair, str | os.PathLike) or len(pair) != 2:
        raise InputError(
            ("expected ", Option("atlas"), " to be a pair: the left side's file, and the right's"),
            parameter="atlas",
        )
    left, right = (Path(path).expanduser() for path in pair)
    if left.resolve() == right.resolve():
        raise _refusal(f"expected a file for each side, but got {left} twice", "give the left and the right")
    return Atlas((_read_side(left, "left", "right"), _read_side(right, "right", "left")), (left, right))
