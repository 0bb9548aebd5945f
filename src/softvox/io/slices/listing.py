"""Which files a folder or a table of slices names, and their labels."""

import os
from pathlib import Path
from typing import NamedTuple

from softvox.errors import InputError
from softvox.io.table.read import read_table

MAX_FILES = 200_000
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


class Entry(NamedTuple):
    file: Path
    name: str  # as the table gives it, or relative to the folder
    label: str = ""
    patient: str = ""
    subfolder: str = ""  # the folder below the class folder, if any


def list_slices(data: Path, *, labelled: bool) -> list[Entry]:
    """The files below a folder, the rows of a table or, where no labels are needed, one image."""
    if data.is_dir():
        entries = _list_folder(data)
        if labelled and len(entries) <= MAX_FILES:
            _check_class_folders(data, entries)
    elif not data.exists():
        raise InputError(f"expected a folder or a table at {data}, but there is nothing", "check the path")
    elif data.suffix.lower() in _TABLE_SUFFIXES:
        entries = _list_table(data, labelled)
    elif labelled:
        raise InputError(f"expected a folder of class folders or a table with path and label, got {data}")
    else:
        entries = [Entry(data, data.name)]
    if not entries:
        raise InputError(f"expected PNG, JPEG, TIFF or DICOM images in {data}, but it is empty")
    if len(entries) > MAX_FILES:
        raise InputError(f"expected up to {MAX_FILES:,} files in {data}, got more", "take a part at a time")
    spellings: dict[str, str] = {}
    for label in sorted({entry.label for entry in entries if labelled}):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(f"expected one spelling of each class in {data}, got {other} and {label}")
    return entries


def _is_hidden(name: str) -> bool:
    """The system's own files, and a training's checkpoint, which would otherwise block its own resumption."""
    return (
        name.startswith(".")
        or name.endswith(".checkpoint")
        or name in ("__MACOSX", "Thumbs.db", "desktop.ini")
    )


def _raise(error: OSError) -> None:
    raise InputError(f"cannot read the folder {error.filename}: {error.strerror}")


def _list_folder(root: Path) -> list[Entry]:
    entries, visited = [], set()
    for folder, subfolders, files in os.walk(root, onerror=_raise, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not _is_hidden(name) and Path(folder, name).resolve() not in visited
        )
        label, subfolder, *_ = (*Path(folder).relative_to(root).parts, "", "")
        for file in (Path(folder, name) for name in sorted(files) if not _is_hidden(name)):
            entries.append(Entry(file, file.relative_to(root).as_posix(), label, subfolder=subfolder))
        if len(entries) > MAX_FILES:
            break
    return entries


def _check_class_folders(root: Path, entries: list[Entry]) -> None:
    labels = {entry.label for entry in entries} - {""}
    if entries and not labels:
        raise InputError(
            f"expected a folder for each class in {root}, but found only files",
            "give the folder above it, or a table with path and label",
        )
    if labels and {label.lower() for label in labels} <= _SPLIT_NAMES:
        raise InputError(
            f"expected class folders in {root}, but found {' and '.join(sorted(labels))}",
            "give the folder that holds the classes",
        )
    for folder in sorted(root.iterdir()):
        if labels and folder.is_dir() and not _is_hidden(folder.name) and folder.name not in labels:
            raise InputError(
                f"expected images in the class folder {folder}, but it is empty", "fill or remove it"
            )


def _list_table(path: Path, labelled: bool) -> list[Entry]:
    table = read_table(path)
    columns = [_column_name(column) for column in table.columns]
    needed = ["path", "label"] if labelled else ["path"]
    if not set(needed) <= set(columns):
        raise InputError(
            f"expected the columns {' and '.join(needed)} in {path}, got {', '.join(table.columns)}"
        )
    if labelled and "patient" in columns:
        needed.append("patient")
    entries = []
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        cells = dict(zip(columns, row, strict=True))
        if blank := [column for column in needed if not cells[column]]:
            raise InputError(
                f"expected a {blank[0]} in row {number} of {path}, but it is blank", "fill or remove it"
            )
        file = path.parent / cells["path"].replace("\\", "/")
        entries.append(Entry(file, cells["path"], cells.get("label", ""), cells.get("patient", "")))
    return entries


def _column_name(header: str) -> str:
    """Overlooking a "Patient ID" column would flatter the model, so its usual spellings all count."""
    name = "".join(filter(str.isalnum, header.lower()))
    return "patient" if name in ("patientid", "subject", "subjectid", "participantid") else name
