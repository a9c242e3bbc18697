"""Delimited text: dialects, encodings, options and errors."""

import io

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.data.reader import limits
from tests.support import read_content

EXPECTED_COLUMNS = {"x": [1, 2, 3], "y": [2.5, 4.25, 7.0]}


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2.5\n2,4.25\n3,7",
        "x\ty\r\n1\t2.5\r\n2\t4.25\r\n3\t7\r\n",
        "x,y\r1,2.5\r2,4.25\r3,7\r",
        '\ufeff"x","y"\n"1","2.5"\n"2","4.25"\n"3","7"\n',
        "\n\n x , y \n 1 , 2.5\n2 , 4.25 \n+3, 0.7e1\n,\n\n",
        "x,y\n1,2.5,\n2,4.25,\n3,7,\n",
        "x,y\n1,2.5\r\n2,4.25\r3,7\n",
        "x;y\n1;2,5\n2;4,25\n3;7\n",
        '"x,y"\n"1,2.5"\n"2,4.25"\n"3,7"\n',
        "x,y\n'1','2.5'\n'2,=\"4.25\"\n3,0.7D+01\n",
        "x\ty\n1\t2.5\n2\t4.25\n3\t7\n".encode("utf-16"),
    ],
)
def test_dialects_give_same_frame(content):
    assert read_content(content).frame.to_dict("list") == EXPECTED_COLUMNS


def test_clean_file_has_no_notes(tmp_path):
    pd.DataFrame(EXPECTED_COLUMNS).to_csv(tmp_path / "clean.csv", index=False)
    table = lr.read_table(str(tmp_path / "clean.csv"))
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(EXPECTED_COLUMNS))
    assert table.notes == ()


def test_missing_marks_keep_column_numeric():
    frame = read_content("a,b\n1,NA\n2,\n3,#N/A\n4,NaN\n5,6\n6").frame
    np.testing.assert_array_equal(frame["b"], [np.nan] * 4 + [6, np.nan])


def test_inch_marks_do_not_join_rows():
    assert read_content('size,n\n5" nail,1\nscrew,2\n7" nail,3\n').frame["n"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("repeat_count", [1, 3_000])
@pytest.mark.parametrize("row", ['"a, b" ,1', '"a, b", 1', ' "a, b",1,', '"a, b",1\r', '"a, b",1\x1a'])
def test_irregular_quoting_is_accepted_in_any_row(row, repeat_count):
    frame = read_content("name,n\n" + "c,2\n" * repeat_count + f"{row}\nd,3\n").frame
    assert frame.tail(2).to_dict("list") == {"name": ["a, b", "d"], "n": [1, 3]}


def test_single_column_is_not_split():
    assert read_content("mass\n1,5\n2,25\n").frame.to_dict("list") == {"mass": [1.5, 2.25]}
    assert read_content("mass\n12 kg\n15 kg\n").frame.to_dict("list") == {"mass": [12, 15]}


def test_encoding_option_selects_code_page():
    content = "масса,y\n1,2\n".encode("cp1251")
    assert read_content(content).receipt.encoding == "cp1252"
    assert list(read_content(content, encoding="cp1251").frame) == ["масса", "y"]


@pytest.mark.parametrize(
    "options",
    [
        {"separator": "ab"},
        {"encoding": "no such"},
        {"decimal": ";"},
        {"header": 3},
        {"header_line": 0},
        {"header_line": 9},
        {"header_line": 2, "first_line": 1},
        {"first_line": 3, "last_line": 2},
        {"types": {"x": "money"}},
        {"types": {"z": "text"}},
    ],
    ids=str,
)
def test_invalid_option_raises_read_error(options):
    with pytest.raises(lr.ReadError):
        read_content("x,y\n1,2\n3,4\n", **options)


def test_progress_is_monotonic():
    fractions = []
    read_content("x,y\n1,2\n", progress=lambda fraction, stage: fractions.append(fraction))
    assert len(fractions) > 1
    assert fractions == sorted(fractions)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"x,y\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary"),
        (b"PK\x03\x04\x14\x00", "save the table as CSV"),
        (b"\nx,y\n1,2\n3,4,5\n", "Line 4 has 3 cells"),
        (b'x,y\n1,2\n3,"4\n5,6\n', "line 3 is not closed"),
        (b'[{"x": 1}]', "JSON"),
        (b"<html><table><tr><td>1", "web page"),
        (b"x," * 10_001, "10,000 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_file_error_names_cause(content, message):
    with pytest.raises(lr.LinregError, match=message):
        read_content(content)


def test_invalid_source_error_names_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    (tmp_path / "big.csv").write_text("x,y\n1,2\n3,4\n")
    for source, message in [
        (tmp_path / "no.csv", "no.csv"),
        (io.StringIO("x"), "binary mode"),
        (tmp_path / "big.csv", "limit"),
    ]:
        with pytest.raises(lr.LinregError, match=message):
            lr.read_table(source)


@pytest.mark.parametrize("first_name", ["x", "x^2", "é", '"x" '])
def test_memory_mapped_file_is_read_like_small_file(first_name, tmp_path):
    path = tmp_path / "[a]*.csv"
    path.write_text(
        f"{first_name},y,words\n" + f"1,2.5,{'w' * 200}\n" * 90_000 + "3,7,end\nSource: me\n", encoding="utf-8"
    )
    assert lr.read_table(path).frame.tail(2).iloc[:, :2].to_numpy().tolist() == [[1, 2.5], [3, 7]]
