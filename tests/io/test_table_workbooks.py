"""Hidden columns, and formulas that no spreadsheet has worked out."""

import struct
import zipfile

import openpyxl
import pytest
import xlwt

from softvox import InputError
from softvox.io.table import workbook
from softvox.io.table.features import select_features
from softvox.io.table.read import read_table

ROWS = [["x", "name", "born", "y"], *([i * i + 0.5, f"CANARY{i}", 1950 + i * i, 9.5 - i] for i in range(6))]


def write_xlsx(path, rows=ROWS, hide=True):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append(row)
    if hide:
        sheet.column_dimensions.group("B", "C", hidden=True)
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for number, row in enumerate(ROWS):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    sheet.col(1).hidden = sheet.col(2).hidden = True
    book.save(path)


def write_ods(path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS)
    spaces = (
        f'xmlns:{s}="urn:oasis:names:tc:opendocument:xmlns:{s}:1.0"' for s in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="data">'
            "<table:table-column/>"
            '<table:table-column table:visibility="collapse" table:number-columns-repeated="2"/>'
            f"{rows}</table:table></office:document-content>",
        )


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"<v />", b"<v></v>").replace(old, new))


@pytest.mark.parametrize(
    ("suffix", "write"), [(".xlsx", write_xlsx), (".xls", write_xls), (".ods", write_ods)]
)
def test_hidden_columns_stay_out(cli, tmp_path, suffix, write):
    write(path := tmp_path / f"t{suffix}")
    result = cli("cluster", path, "-k", 2, "-o", tmp_path / "out.csv")
    assert "hides: the columns 'name', 'born'" in result.err
    assert (tmp_path / "out.csv").read_text().startswith("x,y,cluster,membership_1,membership_2\n0.5,9.5,")
    assert select_features(read_table(path), columns=["x", "born"]).table.columns == ["x", "born", "y"]


def test_hidden_columns_in_binary_records(tmp_path):
    columns = b"".join(b"\x3c\x12" + struct.pack("<II8xH", *each) for each in [(0, 0, 2), (1, 2, 3)])
    with zipfile.ZipFile(tmp_path / "t.xlsb", "w") as archive:
        archive.writestr(
            "xl/workbook.bin", b"\x9c\x01\x10" + struct.pack("<8xI", 2) + "r1".encode("utf-16-le")
        )
        archive.writestr("xl/_rels/workbook.bin.rels", '<a><b Id="r1" Target="worksheets/s.bin"/></a>')
        archive.writestr("xl/worksheets/s.bin", columns + b"\x91\x01\x00")
    assert workbook._layout(tmp_path / "t.xlsb", "data", 0) == ({1, 2}, {})


@pytest.fixture
def with_formulas(tmp_path):
    rows = [[*ROWS[0], "sum"], *([*row, f"=A{i}+D{i}"] for i, row in enumerate(ROWS[1:], 2))]
    write_xlsx(tmp_path / "t.xlsx", rows, hide=False)
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v>0</v>"])
def test_a_formula_with_no_value_is_named_and_never_blanked(with_formulas, stored):
    rewrite(with_formulas, b"</f><v></v>", b"</f>" + stored)
    with pytest.raises(InputError, match="row 2, column 'sum' holds a formula with no stored value"):
        select_features(read_table(with_formulas))
    assert select_features(read_table(with_formulas), ["sum"]).table.rows[0][-1] == "=A2+D2"


def test_a_formula_with_a_value_is_that_value(with_formulas):
    rewrite(with_formulas, b"D2</f><v></v>", b"D2</f><v>0</v>")
    rewrite(with_formulas, b"</f><v></v>", b"</f><v>7</v>")
    assert select_features(read_table(with_formulas)).values[:, -1].tolist() == [0, 7, 7, 7, 7, 7]


def test_an_unworked_total_row_is_no_obstacle(tmp_path):
    write_xlsx(tmp_path / "t.xlsx", [*ROWS, ["=SUM(A2:A7)", "Total", None, "=SUM(D2:D7)"]], hide=False)
    assert select_features(read_table(tmp_path / "t.xlsx")).summaries == [6]
