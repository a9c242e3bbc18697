"""Cell formats, formulas, merged cells and hidden rows, in each workbook format."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import linreg_core as lr
from tests.support import (
    convert_with_libreoffice,
    create_workbook,
    create_zip,
    get_note,
    get_note_kinds,
    read_content,
)


@pytest.fixture(scope="module")
def saved_sheets(tmp_path_factory):
    """The paths of one workbook by writer: as openpyxl writes it, and as LibreOffice converts it to each format."""
    directory, workbook = tmp_path_factory.mktemp("sheets"), openpyxl.Workbook()
    workbook.active.title = "Read me"
    workbook.active["A1"], workbook.active["A1"].number_format = 0.5, "0%"
    sheet = workbook.create_sheet("Data")
    sheet.append([])
    sheet.append([None, "area", "share", "literal", "took", "ratio"])
    for index, share in enumerate([0.12, 0.07, 0.575, -0.29, 1]):
        duration = datetime.timedelta(hours=7 * index, minutes=5)
        sheet.append([None, "ab"[index % 2], share, 3 + index, duration, "#DIV/0!" if index == 1 else index + 0.25])
        for column, number_format in zip("CDE", ["0.0%", '0"%"', "[h]:mm:ss"], strict=True):
            sheet[f"{column}{sheet.max_row}"].number_format = number_format
    sheet.row_dimensions[5].hidden = True
    sheet.merge_cells("B3:B4")
    workbook.save(source := directory / "sheet.xlsx")
    for suffix in ("xlsx", "xls", "ods"):
        convert_with_libreoffice([source], suffix, directory / "saved")
    return {"openpyxl": source, **{path.suffix[1:]: path for path in (directory / "saved").iterdir()}}


@pytest.mark.slow
@pytest.mark.parametrize("writer", ["openpyxl", "xlsx", "xls", "ods"])
def test_sheet_is_read_as_displayed(saved_sheets, writer):
    table = lr.read_table(saved_sheets[writer])
    expected = {
        "area": list("aaaba"),
        "share": [12, 7, 57.5, -29, 100],
        "literal": [3, 4, 5, 6, 7],
        "took": [300, 25_500, 50_700, 75_900, 101_100],
        "ratio": [0.25, np.nan, 2.25, 3.25, 4.25],
    }
    np.testing.assert_equal(table.frame.to_dict("list"), expected)
    assert table.frame.attrs["units"] == {"share": "%", "took": "s"}
    assert get_note(table, "hidden_rows").parameters["lines"] == [5]
    assert get_note(table, "missing_marks").columns == ("ratio",)


def write_formulas(engine):
    frame = pd.DataFrame({"x": [1, 2, 3, 5], "y": [f"=A{row}*2" for row in range(2, 6)]})
    frame.to_excel(file := io.BytesIO(), index=False, engine=engine)
    return file.getvalue()


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_uncalculated_formulas_are_missing_with_note(engine):
    table = read_content(write_formulas(engine))
    note = get_note(table, "uncalculated_formulas")
    assert (note.columns, note.parameters["lines"], table.frame["y"].count()) == (("y",), [2, 3, 4, 5], 0)
    with pytest.raises(lr.ModelError, match="formulas with no stored result"):
        lr.fit(table.frame, "y", "x")


def test_formulas_give_stored_result():
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for row, x in enumerate([0, 2, 3], 1):
            sheet.write_number(row, 0, x)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, 2 * x)
    table = read_content(file.getvalue())
    assert (table.frame["y"].tolist(), get_note_kinds(table)) == ([0, 4, 6], [])


def test_text_cells_keep_spelling():
    versions = ["1.1", "1.10", "1.9", "1.0"]
    assert read_content(create_workbook({"S": [["y", "v"], *enumerate(versions)]})).frame["v"].tolist() == versions


@pytest.mark.parametrize(
    "content",
    [
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600) + "EncryptedPackage".encode("utf-16-le") + bytes(900),
        create_zip({"content.xml": "x", "META-INF/manifest.xml": "<manifest:encryption-data/>"}),
        create_zip({"encrypted-package": "x", "META-INF/manifest.xml": "<manifest:encryption-data/>"}),
    ],
    ids=["xlsx", "ods", "whole ods"],
)
def test_encrypted_workbook_error_names_password(content):
    with pytest.raises(lr.ReadError, match="locked with a password"):
        read_content(content)


def test_numbers_stored_as_text_follow_conventions_of_text_cells():
    rows = [["units", "price", "stored"], ["992", "1.449,86", 1.234], ["1.538", "12,5", 2.125], ["2.266", "7", 3.375]]
    assert read_content(create_workbook({"S": rows})).frame.iloc[1].tolist() == [1538, 12.5, 2.125]
