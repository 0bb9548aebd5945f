"""Writing CSV and TSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from softvox.anatomy.labels import Label

if TYPE_CHECKING:
    from softvox.segment.lesions.places import Lesion, Lesions

_BLOCK_ROWS = 200  # more would outlive the garbage collector's quick passes
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
# A signed number, a grade such as ++, or a genotype such as +/- or -/Y, which is no formula's start.
_NO_FORMULA = re.compile(r"[+-]([\d.,' ]*([eE][+-]?\d+)?%?|[+-]+|/[\w+/-]*)")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.startswith(_FORMULA_START) and not _NO_FORMULA.fullmatch(cell):
        return "'" + cell
    return cell


def six_decimals(shares: np.ndarray) -> np.ndarray:
    """Numbers from 0 to 1 as text, ten times as fast as formatting each."""
    rest = np.rint(shares.astype(float) * 1e6).astype(np.uint32)
    letters = np.full((*shares.shape, 8), ord("."), np.uint32)
    for place in (7, 6, 5, 4, 3, 2, 0):
        rest, last = rest // 10, rest
        letters[..., place] = last - 10 * rest + ord("0")
    return letters.view("U8")[..., 0]


def _lines(rows: Sequence[Sequence[Any]], delimiter: str) -> str:
    with suppress(TypeError):  # joining is quicker, where all cells are text that needs no quotes
        joined = "\n".join(map(delimiter.join, rows)) + "\n"
        is_plain = min(map(len, rows)) > 1 and '"' not in joined and "\r" not in joined
        if is_plain and joined.count(delimiter) + joined.count("\n") == sum(map(len, rows)):
            return joined
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def delimited_bytes(header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> bytes:
    # Cells are looked at one by one only in blocks that have quotes, or a cell that may start a formula.
    starts = re.escape("".join(_FORMULA_START).replace(delimiter, "") + '"')
    risky = re.compile(rf"[{starts}](?<![^{delimiter}\n].)(?!(?<=[+-])[\d.]*[{delimiter}\n])")
    pieces, waiting = [], chain([header], rows)
    while block := list(islice(waiting, _BLOCK_ROWS)):
        text = _lines(block, delimiter)
        if risky.search(text):
            text = _lines([[*map(as_text, row)] for row in block], delimiter)
        pieces.append(text.encode(errors="backslashreplace"))
    return b"".join(pieces)


def volumes_table(
    volumes: Mapping[str, float], is_partial: bool, notes: Mapping[str, str] | None = None
) -> bytes:
    """Each volume in milliliters and as a fraction of the one named "mask", as TSV."""
    mark = {"coverage": "partial"} if is_partial else {}
    rows = [
        {"tissue": name, "volume_ml": f"{ml:.3f}", "fraction": f"{ml / volumes['mask']:.5f}", **mark}
        | ({"note": notes.get(name, "n/a")} if notes else {})
        for name, ml in volumes.items()
    ]
    return delimited_bytes(list(rows[0]), [list(row.values()) for row in rows], "\t")


def _fixed(number: float, decimals: int) -> str:
    return "n/a" if math.isnan(number) else f"{number:.{decimals}f}"


def regions_table(volumes: Mapping[str, float], icv: float | None, coverage: Mapping[str, float]) -> bytes:
    rows = [
        [name, _fixed(ml, 3), _fixed(100 * ml / (icv or math.nan), 4), _fixed(coverage[name], 2)]
        for name, ml in volumes.items()
    ]
    return delimited_bytes(["name", "volume_ml", "percent_icv", "coverage"], rows, "\t")


def cortex_table(parcels: Mapping[str, tuple[float, float, float, float, str]]) -> bytes:
    rows = [
        [name, _fixed(thickness, 3), f"{area:.1f}", f"{volume:.3f}", f"{coverage:.2f}", note or "n/a"]
        for name, (thickness, area, volume, coverage, note) in parcels.items()
    ]
    return delimited_bytes(["name", "thickness_mm", "area_mm2", "volume_ml", "coverage", "note"], rows, "\t")


def norms_table(scores: Iterable[tuple[str, str, float, float, float, float, str]]) -> bytes:
    rows = [
        [
            name,
            measure,
            _fixed(value, 3),
            _fixed(expected, 3),
            _fixed(z, 2),
            _fixed(centile, 1),
            note or "n/a",
        ]
        for name, measure, value, expected, z, centile, note in scores
    ]
    return delimited_bytes(["name", "measure", "value", "expected", "z", "centile", "note"], rows, "\t")


def labels_table(labels: Iterable[Label]) -> bytes:
    """The TSV that names the values of a `dseg` image."""
    rows = [(label.number, label.name, label.abbreviation) for label in labels]
    return delimited_bytes(["index", "name", "abbreviation"], rows, "\t")


def colors_table(labels: Iterable[Label]) -> bytes:
    """The same for labels that have a color and no abbreviation."""
    return delimited_bytes(["index", "name", "color"], [label[:3] for label in labels], "\t")


def lesions_table(lesions: "Lesions") -> bytes:
    """The volumes by where the voxels lie; and with a FLAIR, the places that "deep" lumps together."""
    volumes, counts = dict(lesions.volumes), lesions.counts
    lumped = [place for place in counts if place not in volumes]
    volumes |= {name: sum(each.volume_ml for each in lesions.each if each.place == name) for name in lumped}
    counts |= {"total": len(lesions.each), "deep": sum(map(counts.__getitem__, lumped))} if counts else {}
    rows = [
        [place, f"{ml:.3f}", _fixed(ml / (volumes["total"] or math.nan), 4), counts.get(place, "n/a")]
        for place, ml in volumes.items()
    ]
    return delimited_bytes(["place", "volume_ml", "share", "count"], rows, "\t")


def each_lesion_table(lesions: Iterable["Lesion"]) -> bytes:
    rows = [
        [number, f"{ml:.3f}", place, *(f"{mm:.1f}" for mm in center)]
        for number, (ml, place, center) in enumerate(lesions, 1)
    ]
    return delimited_bytes(["lesion", "volume_ml", "place", "x", "y", "z"], rows, "\t")


def change_table(
    volumes: Mapping[str, tuple[float, float]], percent: Mapping[str, float], uncertainty: Mapping[str, float]
) -> bytes:
    rows = [
        [name, *(_fixed(figure, 3) for figure in (*pair, percent[name], uncertainty[name]))]
        for name, pair in volumes.items()
    ]
    return delimited_bytes(["name", "earlier_ml", "later_ml", "percent", "uncertainty"], rows, "\t")


def new_lesions_table(lesions: Iterable[Sequence[Any]]) -> bytes:
    """Each begins with its kind, its milliliters and its place."""
    rows = [[kind, f"{ml:.3f}", *(f"{mm:.1f}" for mm in place)] for kind, ml, place, *_ in lesions]
    return delimited_bytes(["kind", "volume_ml", "x", "y", "z"], rows, "\t")
