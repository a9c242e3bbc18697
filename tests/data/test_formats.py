"""Workbooks, Parquet, SPSS and Stata files, and archives."""

import datetime
import gzip
import io
import os
import random
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import linreg_core as lr
from linreg_core.data.reader import document
from linreg_core.data.reader.formats.isolation import run_isolated
from linreg_core.errors import InternalReadError
from tests.support import create_workbook, create_zip, get_note, get_note_kinds, read_content

FRAME = pd.DataFrame(
    {
        "x": [1, 2, 3, 4],
        "tiny": [1.234, 0.12, 1.234567890123e-12, np.nan],
        "word": pd.array(["a", "None", "é", None], dtype="str"),
        "day": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-05-06", "1999-12-31"]).as_unit("us"),
    }
)
WRITERS = {
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "a.ods": lambda path: FRAME.to_excel(path, index=False),
    "a.parquet": FRAME.to_parquet,
    "a.sav": lambda path: pyreadstat.write_sav(FRAME, path, row_compress=True),
    "a.dta": lambda path: FRAME.fillna({"word": ""}).to_stata(path, write_index=False, version=118),
    "old.dta": lambda path: FRAME.fillna({"word": ""}).to_stata(path, write_index=False, version=114),
    "a.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "a.zip": lambda path: FRAME.to_csv(path, index=False),
}


@pytest.fixture(params=WRITERS)
def file_content(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return (tmp_path / request.param).read_bytes()


def test_format_is_detected_from_content_and_gives_same_frame(file_content):
    table = read_content(file_content)
    pd.testing.assert_frame_equal(table.frame, FRAME, check_exact=True)
    assert table.notes == ()


@pytest.mark.slow
def test_damaged_file_gives_table_or_read_error(file_content):
    rng, error_count = random.Random(0), 0
    for trial in range(8):
        damaged = bytearray(file_content if trial else file_content[: len(file_content) // 2])
        for _ in range(10):
            damaged[rng.randrange(8, len(damaged))] = rng.choice([0, 127, 255])
        try:
            assert len(read_content(bytes(damaged)).frame)
        except InternalReadError:
            raise
        except lr.ReadError:
            error_count += 1
    assert error_count


def test_first_numeric_sheet_is_default_and_can_be_overridden():
    content = create_workbook(
        {"Read me": [["About this file"]], "Data": [["a", "b"], *[[1, 2]] * 3], "More": [["c"], [5]]}
    )
    table = read_content(content)
    assert (list(table.frame), table.receipt.sheets) == (["a", "b"], ("Read me", "Data", "More"))
    assert get_note_kinds(table) == ["sheet"]
    assert list(read_content(content, sheet=" more").frame) == ["c"]
    with pytest.raises(lr.ReadError, match='The nearest: "Data"'):
        read_content(content, sheet="Date")


def test_sheet_follows_rules_of_delimited_text():
    rows = [[], [None, "Title"], [None, "shop", 2019, 2020], [None, "A", 1.234, "7,5"], [None, "B", 2.125, "#DIV/0!"]]
    table = read_content(create_workbook({"S": [*rows, [None, "C", 3.5, "1,25"], [None, "Total", 6.859, None]]}))
    np.testing.assert_equal(
        table.frame.to_dict("list"), {"shop": list("ABC"), "2019": [1.234, 2.125, 3.5], "2020": [7.5, np.nan, 1.25]}
    )
    assert (table.receipt.header_line, table.receipt.last_line) == (3, 6)


def test_stored_number_ignores_decimal_commas_in_text_cells():
    table = read_content(
        create_workbook({"S": [["a", "b", "c"], [1.234, "0,5", 1.234], [2.125, "1,5", "0,5"], [3.125, "2,5", "1,5"]]})
    )
    assert table.frame.iloc[0].tolist() == [1.234, 0.5, 1.234]


def test_sheet_with_distant_cell_is_rejected():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["XFD1048576"] = "x", 1
    workbook.save(file)
    with pytest.raises(lr.ReadError, match="limit"):
        read_content(file.getvalue())


def test_largest_archive_member_is_default_and_can_be_overridden():
    content = create_zip(
        {"readme.txt": "words " * 99, "d/big.csv": "a,b\n1,2\n3,4\n", "small.csv": "c\n1\n", "._x": "\0"}
    )
    assert (list(read_content(content).frame), get_note_kinds(read_content(content))) == (["a", "b"], ["sheet"])
    assert list(read_content(content, sheet="small.csv").frame) == ["c"]


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize("name", FRAME.columns)
def test_column_name_is_not_interpreted_as_regular_expression(name, file_format):
    frame = FRAME[[name]].set_axis(["^a$b$"], axis=1).assign(y=[3, 1, 4, 2])
    content = frame.to_csv(index=False) if file_format == "csv" else frame.to_parquet()
    pd.testing.assert_frame_equal(read_content(content).frame, frame, check_exact=True)


def test_compressed_workbook_is_read():
    content = create_workbook({"One": [["a"], [1]], "Two": [["b"], [2]]})
    for archive in (gzip.compress(content), create_zip({"book.xlsx": content})):
        assert list(read_content(archive, sheet="Two").frame) == ["b"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_and_column_labels_are_read(write, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 1], "agree": [1, 4, 7]})
    value_labels = {"sex": {1: "male", 2: "female"}, "agree": {1: "never", 7: "always"}}
    write(frame, tmp_path / "f", column_labels={"agree": "How often?"}, variable_value_labels=value_labels)
    table = lr.read_table(tmp_path / "f")
    assert table.frame.to_dict("list") == {"sex": ["male", "female", "male"], "agree": [1, 4, 7]}
    assert table.frame.attrs["labels"] == {"agree": "How often?"}
    assert '7 as "always"' in str(get_note(table, "some_labels"))
    options = get_note(table, "value_labels").alternative.options
    assert lr.read_table(tmp_path / "f", **options).frame["sex"].tolist() == [1, 2, 1]


def test_spss_declared_missing_values_are_missing(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"age": [30, 99, 41]}), tmp_path / "f", missing_ranges={"age": [99]})
    assert lr.read_table(tmp_path / "f").frame["age"].count() == 2


def test_parquet_logical_types_are_converted():
    file, noon = io.BytesIO(), datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    columns = {
        " money ": [Decimal("1.25"), None],
        "flag": [True, False],
        "when": [noon, None],
        "took": [datetime.timedelta(minutes=2), None],
        "level": pa.array(["1", "2"]).dictionary_encode(),
        "small": pa.array([200, 100], pa.uint8()),
        "nothing": [None, None],
        "lists": [[1], [2]],
    }
    pq.write_table(pa.table(columns), file)
    table = read_content(file.getvalue())
    np.testing.assert_equal(
        table.frame.iloc[0].tolist(), [1.25, 1, pd.Timestamp("2024-01-01 10:00"), 120, "1", 200, np.nan]
    )
    assert {"nested_columns", "time_zones"} <= set(get_note_kinds(table))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (create_zip({}), "no table"),
        (create_zip({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}), "no table"),
        (create_zip({"a.csv": "x\n1\n"}, zipfile.ZIP_BZIP2), "unusual"),
        (create_workbook({"S": []}), "empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "workbook"),
    ],
    ids=range(5),
)
def test_container_without_table_raises_read_error(content, message):
    with pytest.raises(lr.ReadError, match=message):
        read_content(content)


def test_merged_cell_fills_each_of_its_rows():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [[], [None, "area", "n"], [None, "North", 1], [None, None, 2], [None, "South", 3], [None, None, 9]]:
        workbook.active.append(row)
    workbook.active.merge_cells("B3:B4")
    workbook.save(file)
    assert read_content(file.getvalue()).frame["area"].fillna("").tolist() == ["North", "North", "South", ""]


def test_sheet_with_delimited_lines_in_first_column_is_split():
    content = create_workbook({"S": [["x;y"], ["1;2,5"], ["2;4"]]})
    assert read_content(content).frame.to_dict("list") == {"x": [1, 2], "y": [2.5, 4]}


@pytest.mark.parametrize("exception", [ValueError("a bug"), OSError("a bug"), KeyError("a bug")])
def test_unexpected_exception_is_logged_and_raised_as_internal_error(exception, monkeypatch, caplog):
    def raise_exception(*arguments):
        raise exception

    monkeypatch.setattr(document, "find_layout", raise_exception)
    with pytest.raises(InternalReadError, match="bug in Linreg, not a fault in the file"):
        read_content(create_workbook({"S": [["x", "y"], [1, 2]]}))
    assert caplog.records[0].exc_info[1] is exception


def test_child_process_exception_propagates_and_crash_is_read_error():
    with pytest.raises(RuntimeError, match="ValueError: invalid literal"):
        run_isolated("workbook", int, "a bug")
    with pytest.raises(lr.ReadError, match="damaged workbook"):
        run_isolated("workbook", os.abort)
