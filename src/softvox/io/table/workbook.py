"""One sheet of a workbook as text, with what calamine does not tell: hidden columns and unworked formulas."""

import datetime
import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import python_calamine
import xlrd

from softvox.errors import InputError
from softvox.io.table.limits import MAX_BYTES, MAX_CELLS, check_size

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LAST_COLUMN = 16_384
_XLSB_COLUMN, _XLSB_CELLS, _XLSB_SHEET = 60, 145, 156  # BrtColInfo, BrtBeginSheetData and BrtBundleSh
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DAMAGE = (
    python_calamine.CalamineError,
    zipfile.BadZipFile,
    ElementTree.ParseError,
    xlrd.XLRDError,
    struct.error,
    LookupError,
)

Formulas = dict[tuple[int, int], str]  # by row and column, from 0


class Sheet(NamedTuple):
    rows: list[list[str]]  # from cell A1 on
    hidden: set[int]  # columns
    formulas: Formulas  # those with no stored value; their cells hold their text
    notes: list[str]


def read_sheet(path: Path, name: str | None) -> Sheet:
    """The sheet of that name, or else the largest visible one."""
    try:
        _check_workbook_size(path)
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [entry.name for entry in book.sheets_metadata if entry.visible == visible]
            if name is not None and name not in book.sheet_names:
                raise InputError(
                    f"{path} has no sheet {name!r}", f"its sheets are {', '.join(names)}", parameter="sheet"
                )
            wanted = [name] if name else names
            sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in wanted]
            if not sheets:
                return Sheet([], set(), {}, [])
            chosen = max(sheets, key=lambda found: (found.height > 1, found.height * found.width))
            rows = [[_cell_text(cell) for cell in row] for row in chosen.to_python(skip_empty_area=False)]
            hidden, formulas = _layout(path, chosen.name, book.sheet_names.index(chosen.name))
    except _DAMAGE as error:
        raise InputError(
            f"cannot read the workbook {path} ({error})", "save it again as .xlsx or CSV"
        ) from None
    _put_formulas(path, rows, formulas)
    filled = sum(found.height > 1 for found in sheets)
    notes = [f"read the sheet {chosen.name!r}, the largest of {filled}"] if filled > 1 else []
    return Sheet(rows, hidden, formulas, notes)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _put_formulas(path: Path, rows: list[list[str]], formulas: Formulas) -> None:
    if formulas:
        height, width = (max(indices) + 1 for indices in zip(*formulas, strict=True))
        check_size(path, height * width, MAX_CELLS, "cells")
        rows += [[] for _ in range(height - len(rows))]
    for (row, column), text in formulas.items():
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text


def _position(reference: str) -> tuple[int, int]:
    """The row and column, from 0, of a cell such as AB12."""
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]) - 1, column - 1


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far from the table can exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(entry.file_size for entry in archive.infolist()), 4 * MAX_BYTES, "bytes")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+\d+)"', part.read(4096))
                if corner:
                    row, column = _position(corner[1].decode())
                    check_size(path, (row + 1) * (column + 1), MAX_CELLS, "cells")


def _layout(path: Path, name: str, index: int) -> tuple[set[int], Formulas]:
    if not zipfile.is_zipfile(path):
        with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
            return {i for i, column in book.sheet_by_name(name).colinfo_map.items() if column.hidden}, {}
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            return _hidden_in_ods(archive, name), {}
        if "xl/workbook.bin" in archive.namelist():
            return _hidden_in_xlsb(archive, index), {}
        return _xlsx_layout(archive, name)


def _part(archive: zipfile.ZipFile, workbook: str, relation: str) -> bytes:
    links = ElementTree.fromstring(archive.read(f"xl/_rels/{workbook}.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[relation]
    return archive.read(posixpath.normpath(posixpath.join("/xl", target))[1:])


def _xlsx_layout(archive: zipfile.ZipFile, name: str) -> tuple[set[int], Formulas]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}[name]
    relation = next(value for key, value in entry.items() if key.endswith("}id"))
    content = _part(archive, "workbook.xml", relation)
    has_formulas = re.search(rb"[<:]f[ >/]", content)
    hidden: set[int] = set()
    empty: Formulas = {}
    zero: Formulas = {}
    has_results = False
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        tag = element.tag.rpartition("}")[2]
        if tag == "col" and (element.get("hidden") in ("1", "true") or float(element.get("width", 1)) == 0):
            hidden.update(
                range(int(element.attrib["min"]) - 1, min(int(element.attrib["max"]), _LAST_COLUMN))
            )
        elif tag == "c" and "r" in element.attrib and (formula := element.findtext("{*}f")) is not None:
            value = element.findtext("{*}v")
            if value == "0":
                zero[_position(element.attrib["r"])] = f"={formula}"
            elif not value and element.get("t") != "str":  # a result may be the empty string
                empty[_position(element.attrib["r"])] = f"={formula}"
            else:
                has_results = True
        elif tag == "row":
            if not has_formulas:
                break
            element.clear()
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out when it opens the file.
    is_unworked = not has_results and book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    return hidden, empty | zero if is_unworked else empty


def _hidden_in_ods(archive: zipfile.ZipFile, name: str) -> set[int]:
    hidden: set[int] = set()
    is_wanted, start = False, 0
    with archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content, ["start"]):
            if element.tag == f"{_ODS}table":
                is_wanted = element.get(f"{_ODS}name") == name
            elif is_wanted and element.tag == f"{_ODS}table-row":
                break
            elif is_wanted and element.tag == f"{_ODS}table-column":
                end = min(start + int(element.get(f"{_ODS}number-columns-repeated", 1)), _LAST_COLUMN)
                if element.get(f"{_ODS}visibility", "visible") != "visible":
                    hidden.update(range(start, end))
                start = end
    return hidden


def _hidden_in_xlsb(archive: zipfile.ZipFile, index: int) -> set[int]:
    entry = [body for kind, body in _records(archive.read("xl/workbook.bin")) if kind == _XLSB_SHEET][index]
    (length,) = struct.unpack_from("<I", entry, 8)
    hidden: set[int] = set()
    for kind, body in _records(
        _part(archive, "workbook.bin", entry[12 : 12 + 2 * length].decode("utf-16-le"))
    ):
        if kind == _XLSB_CELLS:
            break
        if kind == _XLSB_COLUMN:
            first, last, flags = struct.unpack_from("<II8xH", body)
            hidden.update(range(first, min(last + 1, _LAST_COLUMN)) if flags & 1 else ())
    return hidden


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    """An xlsb record is a kind and a length, each in groups of seven bits, and then that many bytes."""
    stream = io.BytesIO(content)

    def number() -> int:
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * number()

    while stream.tell() < len(content):
        yield number(), stream.read(number())
