import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softvox.errors import InputError
from softvox.io.table import read as table_module
from softvox.io.table.features import check_header, select_features
from softvox.io.table.numbers import numeric_columns
from softvox.io.table.read import Table, read_table

CLEAN = "name,x,y\nZoë,1.5,20\nBo,-2.25,3000\nCy,4,7\n"
VALUES = [[1.5, 20], [-2.25, 3000], [4, 7]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv", **options)

    return read


def column(*cells, delimiter=",", decimal=None):
    table = Table(["x"], [[cell] for cell in cells], list(range(2, len(cells) + 2)), delimiter, [])
    return numeric_columns(table, [0], decimal)[0].values


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ",\t"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("3000", "3.000"),
        CLEAN.replace("3000", '"3,000"'),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Study 7\n\n" + CLEAN,
        "Study 7,,\nExported,2024-01-02,\n,,\n" + CLEAN,
        "Heights, weights, and more\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_the_ways_a_table_is_saved_read_alike(read, text):
    table = read(text)
    assert table.columns == ["name", "x", "y"]
    assert [row[0] for row in table.rows] == ["Zoë", "Bo", "Cy"]
    assert select_features(table).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("x\n1,5\n2,5\n", ["x"], [["1,5"], ["2,5"]]),
        ("x;y\n1,5;2,5\n3,5;4,5\n", ["x", "y"], [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("GM, mL\tage, y\n1,5\t2,5\n", ["GM, mL", "age, y"], [["1,5", "2,5"]]),
        ("a, b, c\td, e\n1\t2\n3\t4\n", ["a, b, c", "d, e"], [["1", "2"], ["3", "4"]]),
        (",x\n0,5\n1,6\n", ["column 1", "x"], [["0", "5"], ["1", "6"]]),
        ("a,,c\n1,2,3\n4,5,6\n", ["a", "column 2", "c"], [["1", "2", "3"], ["4", "5", "6"]]),
        ("Scans\npath,label\na.png,x\n", ["path", "label"], [["a.png", "x"]]),
        ('a,b\n"x,\ny",2\nz\n', ["a", "b"], [["x,\ny", "2"], ["z", ""]]),
    ],
)
def test_headers_and_delimiters(read, text, columns, rows):
    table = read(text)
    assert (table.columns, list(map(list, table.rows))) == (columns, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no data"),
        ("a,b\n", "no data"),
        ("a,b\n1,2\n3,4\n5,6\n7,8\n1,2,3\n", "2 cells in row 6"),
        ('a,b\n1,2\n"3,4\n5,6\n', "row 3.*quotes"),
        (b"a,b\n\x81\x8d,2\n", "CSV UTF-8"),
        (b"a,b\n\0\0,2\n", "CSV UTF-8"),
    ],
)
def test_unreadable_text_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.text("aZ ëÅß±µ³€—Łи张😀", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_another_encoding(tmp_path_factory, name, encoding):
    path = tmp_path_factory.getbasetemp() / "unicode.csv"
    path.write_text(f"name,x\na{name}a,1\n", encoding)
    assert read_table(path).rows == [(f"a{name}a", "1")]


def test_western_names_keep_their_letters(read):
    names = ["José", "Muñoz", "Hélène", "Søren", "Åsa"]
    table = read("".join(f"{name};1\n" for name in ["name", *names]).encode("cp1252"), header=False)
    assert [row[0] for row in table.rows[1:]] == names
    assert "Windows-1252" in table.notes[0]


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(table_module, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="at most 10 bytes"):
        read(CLEAN)


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.XLSX"
    book.active.append(["About", "this"])
    book.active.append(["a", "study"])
    sheet = book.create_sheet("data")
    for row in [["Title"], [], [None, "day", "x"], [None, datetime.date(2024, 1, 2), 1.234], [None, True, 3]]:
        sheet.append(row)
    book.save(path)
    table = read_table(path)
    assert (table.columns, table.row_numbers) == (["day", "x"], [4, 5])
    assert table.rows == [("2024-01-02", "1.234"), ("TRUE", "3")]
    assert "'data'" in table.notes[0]
    assert read_table(path, sheet="Sheet").columns == ["About", "this"]
    with pytest.raises(InputError, match="its sheets are Sheet, data"):
        read_table(path, sheet="other")
    sheet["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells"):
        read_table(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot read the workbook"):
        read_table(path)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234.5", "1 000", "−2", "(3.5)", "+1e3", ".5"], {}, [1234.5, 1000, -2, -3.5, 1000, 0.5]),
        (["1.234,5", "1.000", "2,5E-1"], {}, [1234.5, 1000, 0.25]),
        (["$1,200.50", "-$3", "0"], {}, [1200.5, -3, 0]),
        (["5%", "7.5 %"], {}, [5, 7.5]),
        (["768.6 mL", "700mL", "1,200 ml", "5"], {}, [768.6, 700, 1200, 5]),
        (["1.5-", "2-", "７５．６", "#DIV/0!"], {}, [-1.5, -2, 75.6, np.nan]),
        (["1 year", "30 years"], {}, [1, 30]),
        (["2,5 mm3", "3 mm3"], {}, [2.5, 3]),
        (["12 Jahre", "-3 Jahre"], {}, [12, -3]),
        (["1", "NA", "", "-", "nan", "?"], {}, [1, *[np.nan] * 5]),
        (["1,234", "5"], {"delimiter": ";"}, [1.234, 5]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["0,123", "1,234"], {}, [0.123, 1.234]),
    ],
)
def test_spellings_of_numbers(cells, options, values):
    np.testing.assert_array_equal(column(*cells, **options), values)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_any_float_survives_either_decimal_mark(values):
    assert column(*map(repr, values)).tolist() == values
    assert column(*(repr(value).replace(".", ",") for value in values), delimiter=";").tolist() == values


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "high"], {}, "row 4, column 'x', got 'high'"),
        (["1", "2", "inf"], {}, "row 4"),
        (["1", "2", "<5"], {}, "row 4"),
        (["1,5", "2.5", "3.5"], {}, "decimal mark '.' in row 2"),
        (["5", "1,234"], {}, "row 3.*decimal="),
        (["5", "1.234"], {"delimiter": ";"}, "row 3.*decimal="),
        (["5%", "0.07"], {}, "one unit"),
        (["700 mL", "0.8 L", "750 mL"], {}, "unit of the others in row 3"),
        (["700", "750", "0.8 L"], {}, "row 4"),
    ],
)
def test_a_stray_or_ambiguous_cell_is_named(cells, options, message):
    with pytest.raises(InputError, match=message):
        column(*cells, **options)


def test_typed_thousands_points_in_a_workbook_are_not_guessed():
    table = Table(["x", "y"], [["1,5", "20.513"], ["2,5", "987"]], [2, 3], None, [])
    with pytest.raises(InputError, match="decimal="):
        numeric_columns(table, [0, 1])
    assert numeric_columns(table, [0, 1], ",")[1].values.tolist() == [20513, 987]


def test_only_measurements_become_features(read):
    text = (
        ",PatientID,scan date,site,day,same,blank,cluster,Age,lipid\n"
        "0,7,45292,a,1.2.2020,1,,1,30,2\n1,9,45301,b,3.4.2021,1,,2,40,3\n"
    )
    features = select_features(read(text), ignore=["age"])
    assert features.names == ["lipid"]
    reasons = ["an identifier"] * 2 + [
        "a date",
        "text",
        "text",
        "constant",
        "empty",
        "an earlier result",
        "ignored",
    ]
    assert [reason for _, reason in features.carried] == reasons


def test_a_total_row_is_not_data_but_an_average_rating_is(read):
    assert np.isnan(select_features(read(CLEAN + "Total,3.25,3027\n")).values[-1]).all()
    assert select_features(read("rating,x\naverage,1\ngood,2\naverage,3\n")).values.ravel().tolist() == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("units", [",mL,", "text,Größe,Jahre"])
def test_a_row_of_units_is_dropped(read, units):
    features = select_features(read(CLEAN.replace("\n", f"\n{units}\n", 1)))
    assert features.values.tolist() == VALUES
    assert "dropped row 2" in features.table.notes[0]


def test_a_first_row_of_data_is_not_taken_for_names(read):
    text = CLEAN.split("\n", 1)[1]
    with pytest.raises(InputError, match="header=False"):
        check_header(read(text))
    assert select_features(read(text, header=False)).values.tolist() == VALUES
    check_header(read("0,1\n5,6\n7,8\n"))
