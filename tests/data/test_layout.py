"""Locating the table in a file: preamble, header, body and footer."""

import pytest

import linreg_core as lr
from tests.support import get_note_kinds, read_content

ROWS = "1,2.5\n2,4.25\n3,7\n5,1.5\n"
EXPECTED_COLUMNS = {"x": [1, 2, 3, 5], "y": [2.5, 4.25, 7.0, 1.5]}


@pytest.mark.parametrize(
    "preamble",
    [
        "A title\n",
        "A title,\n,\n",
        "Sales, north, 2024\n\n",
        '"A title, quoted\nover two lines"\n',
        'The 5" pipe\n',
        "# made by a program, on 2024-01-05\n# columns: x, y\n",
        "".join(f"# comment {n}, with 1, 2 and 3\n" for n in range(300)),
        "Operator,Smith\nRun,12\nDate,2024-01-05\n\n",
        "Operator:,Smith\nRate:,10\n",
        "Date,2024-01-05\nOperator,Smith\n",
        "4,2,,\n",
        "4,2\n",
        "sep=,\n",
        "```csv\n",
        "Group,\n",
        ",Measured\n",
        "a,b,c\n1,2,3\n\n",
    ],
    ids=lambda text: text[:25],
)
def test_lines_above_header_are_skipped_with_note(preamble):
    table = read_content(f"{preamble}x,y\n{ROWS}")
    assert table.frame.to_dict("list") == EXPECTED_COLUMNS
    assert "lines_above" in get_note_kinds(table)


@pytest.mark.parametrize(
    "footer",
    [
        "Source: the lab\n",
        "Source: the lab, 2020\n",
        "\nSource: the lab, second floor, 2020\n",
        "* estimated,\n",
        "______\n(C) 2020\n",
        "These rows were checked twice, by two people\n",
        "\nslope,2.3\nr2,0.9\n",
        "\nSecond run\nu,v,w\n7,8,9\n",
        "\nYearly figures\nx,y\n7,8\n",
        "\nstatistic,value\nn,4\n",
        "(4 rows)\n",
        "```\n",
        '"Quoted" remark\n',
    ],
)
def test_lines_below_table_are_skipped_with_note(footer):
    table = read_content(f"x,y\n{ROWS}{footer}")
    assert table.frame.to_dict("list") == EXPECTED_COLUMNS
    assert get_note_kinds(table) == ["lines_below"]


@pytest.mark.parametrize(
    ("inserted_line", "kind"),
    [("\n", "empty_rows"), (" , \n", "empty_rows"), ("# paused, 2 min\n", "comments"), ("x,y\n", "repeated_header")],
)
@pytest.mark.parametrize("repeat_count", [1, 3_000])
def test_non_data_lines_between_rows_are_skipped_with_note(inserted_line, kind, repeat_count):
    table = read_content(f"x,y\n{ROWS * repeat_count}{inserted_line}{ROWS * repeat_count}")
    assert table.frame.to_dict("list") == {name: values * 2 * repeat_count for name, values in EXPECTED_COLUMNS.items()}
    assert get_note_kinds(table) == [kind]
    assert list(table.notes[0].parameters["lines"]) == [4 * repeat_count + 2]


def test_distant_second_table_is_not_merged():
    table = read_content(f"x,y\n{ROWS * 2_000}\nu,v\n{ROWS * 1_000}")
    assert len(table.frame) == 8_000
    assert not table.notes[0].routine


@pytest.mark.parametrize(
    ("header", "names", "units"),
    [
        ("t,V\ns,mV\n", ["t", "V"], {"t": "s", "V": "mV"}),
        ("time,mass\n(min),[kg]\n", ["time", "mass"], {"time": "min", "mass": "kg"}),
        ("run,speed\n,m/s\n", ["run", "speed"], {"speed": "m/s"}),
        ("run,speed\n-,km/h\n", ["run", "speed"], {"speed": "km/h"}),
        ("A title\nt,V\n", ["t", "V"], {}),
        ("id,Weight\n,at birth\n", ["id", "Weight"], {}),
        ("Q1,Q2\nHow many people live in your house?,How far do you walk in a usual day?\n", ["Q1", "Q2"], {}),
        (",y\n", ["column 1", "y"], {}),
        ("2019,2020\n", ["2019", "2020"], {}),
        ("dose,2020\n", ["dose", "2020"], {}),
        ("24h,48h\n", ["24h", "48h"], {}),
        ("a,b\n5s,14n\n", ["a", "b"], {}),
        ("a,b\nReleased,15-01-2020\n", ["a", "b"], {}),
        ("Na,K\n", ["Na", "K"], {}),
        ('"mass\n(dry)",y\n', ["mass (dry)", "y"], {}),
        ("", ["column 1", "column 2"], {}),
        ("A title\n\n", ["column 1", "column 2"], {}),
    ],
)
def test_header_gives_names_and_units(header, names, units):
    frame = read_content(header + ROWS).frame
    assert frame.to_dict("list") == dict(zip(names, EXPECTED_COLUMNS.values(), strict=True))
    assert frame.attrs.get("units", {}) == units


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,Height,,Weight,\n,pre,post,pre,post\n", ["id", "Height pre", "Height post", "Weight pre", "Weight post"]),
        ("id,Men,,Women,\n,2019,2020,2019,2020\n", ["id", "Men 2019", "Men 2020", "Women 2019", "Women 2020"]),
        (",Inputs,,Outputs,\nid,a,b,c,d\n", ["id", "a", "b", "c", "d"]),
        ("id,0,5,10,15\n", ["id", "0", "5", "10", "15"]),
        ("id,1/22/20,1/23/20,1/24/20,1/25/20\n", ["id", "1/22/20", "1/23/20", "1/24/20", "1/25/20"]),
        ("id,a,a,a (2),\n", ["id", "a", "a (3)", "a (2)", "column 5"]),
        ("", [f"column {n}" for n in range(1, 6)]),
    ],
)
def test_multi_row_and_numeric_headers_give_names(header, names):
    frame = read_content(header + "A,1.5,7,3,4\nB,9,2.5,6,1\nC,4,4,8.5,2\n").frame
    assert (list(frame), len(frame)) == (names, 3)


@pytest.mark.parametrize("row", ["7,absent", "n.d.,3", "lost,sick", "NA,NA", "-,-"])
@pytest.mark.parametrize("position", [1, 2, 8])
def test_row_with_words_is_data(row, position):
    lines = ["x,y", *(ROWS * 3).split()]
    table = read_content("\n".join([*lines[:position], row, *lines[position:]]))
    assert (list(table.frame), len(table.frame)) == (["x", "y"], 13)


def test_unnamed_empty_columns_are_dropped_and_named_ones_retained():
    assert list(read_content(",,\n,x,y,note,\n,1,2,,\n,2,5,,\n").frame) == ["x", "y", "note"]


def test_text_after_last_column_becomes_extra_column():
    frame = read_content("x,y\n1,2\n2,5,checked\n3,4\n").frame
    assert (frame["y"].tolist(), frame["column 3"].tolist()[1]) == ([2, 5, 4], "checked")


@pytest.mark.parametrize("line", ["Smith, Ann,3,4", "B,1,234,5"])
@pytest.mark.parametrize("repeat_count", [1, 2_000])
def test_row_with_extra_cell_is_rejected_with_line_number(line, repeat_count):
    with pytest.raises(lr.ReadError, match=f"Line {2 * repeat_count + 2:,} has 4 cells"):
        read_content("name,x,y\n" + "A,1,2\nC,2,7\n" * repeat_count + f"{line}\nD,5,5\n")


def test_unquoted_decimal_commas_in_comma_separated_file_are_rejected():
    with pytest.raises(lr.ReadError, match="Line 2 has 3 cells"):
        read_content("x,y\n1,2,5\n2,4,25\n3,7,5\n")


@pytest.mark.parametrize(
    "content",
    [
        "x y\n1 2.5\n2 4.25\n3 7\n5 1.5\n",
        "A title, 2024\n\n   x      y\n   1   2.50\n   2   4.25\n   3   7.00\n   5   1.50\n\nSource: the lab\n",
        "# x y\n1.0e+00 2.5e+00\n2.0e+00 4.25e+00\n3.0e+00 7.0e+00\n5.0e+00 1.5e+00\n",
        '"x" "y"\n"1" 1 2.5\n"2" 2 4.25\n"3" 3 7\n"4" 5 1.5\n',
        "   x     y\n0  1  2.50\n1  2  4.25\n2  3  7.00\n3  5  1.50\n",
        "Estimate  0.5  0.1\nR-squared  0.99\n\nData:   x     y\n"
        "        1   2.5\n        2  4.25\n        3     7\n        5   1.5\n",
        "x\t\ty\n1 \t2.5\n2  4.25\n3\t\t7\n5    1.5\n",
        "x    y\n---  ----\n1    2,5\n2    4,25\n3    7\n5    1,5\n",
        "Home town      x     y\nNew York       1   2.5\nRome           2  4.25\n"
        "Rio de Janeiro 3     7\nOslo           5   1.5\n",
        "x    gap     y\n1      8   2.5\n2         4.25\n3      9     7\n5            1.5\n",
        "| x | y |\n|---|---|\n| 1 | 2.5 |\n| 2 | 4.25 |\n| 3 | 7 |\n| 5 | 1.5 |\n",
        " x |  y\n---+-----\n 1 | 2.5\n 2 | 4.25\n 3 | 7\n 5 | 1.5\n(4 rows)\n",
    ],
)
def test_aligned_and_bordered_tables_are_read(content):
    assert read_content(content).frame[["x", "y"]].to_dict("list") == EXPECTED_COLUMNS


def test_ambiguous_missing_cell_in_space_separated_text_is_rejected():
    with pytest.raises(lr.ReadError, match="Line 3 has fewer cells"):
        read_content("a b c\n1 22 3\n444 5\n66 7 888\n9 1010 11\n")


def test_layout_options_override_detection():
    content = "title\na,b\nkg,cm\n1,2\n3,4\n5,6\nTotal,12\nSource: me\n"
    assert read_content(content).frame.shape == (3, 2)
    assert read_content(content, last_line=5).frame["b"].tolist() == [2, 4]
    assert read_content(content, first_line=5).frame["b"].tolist() == [4, 6]
    assert list(read_content(content, header_line=3).frame) == ["kg", "cm"]
    assert len(read_content(content, header_line=2, first_line=3).frame) == 4
    assert len(read_content(content, last_line=8, keep_totals=True).frame) == 5
    assert list(read_content(content, header=False, first_line=4).frame) == ["column 1", "column 2"]
    assert list(read_content("1,2\n3,4\n", header=True).frame) == ["1", "2"]
    assert len(read_content("a,b\n1,2\n3,4\n", header=False).frame) == 3
    assert list(read_content("a;b,c\n1;2,3\n", separator=",").frame) == ["a;b", "c"]
    assert read_content("# x\n" * 5_000 + "a,b\n1,2\n", header_line=5_001).frame.shape == (1, 2)


@pytest.mark.parametrize("repeat_count", [1, 1_000])
def test_receipt_gives_role_of_each_line(repeat_count):
    receipt = read_content(
        f"title\nx,y\ns,kg\n{ROWS * repeat_count}Total,{15.25 * repeat_count}\n\nSource: me\n"
    ).receipt
    excerpt = [(line.number, line.text, line.role) for line in receipt.lines]
    last_line = 3 + 4 * repeat_count
    assert excerpt[:4] == [
        (1, "title", "above the table"),
        (2, "x,y", "header"),
        (3, "s,kg", "units"),
        (4, "1,2.5", "data"),
    ]
    assert excerpt[-4:] == [
        (last_line, "5,1.5", "data"),
        (last_line + 1, f"Total,{15.25 * repeat_count}", "total"),
        (last_line + 2, "", "empty"),
        (last_line + 3, "Source: me", "below the table"),
    ]
    assert (receipt.header_line, receipt.first_line, receipt.last_line) == (2, 4, last_line)


@pytest.mark.parametrize(
    "rows",
    [
        "A,1,2\nA,2,4\nA,3,5\n\nSlope 1,4,9\nSlope 2,5,9\n",
        "A,1,2\nA,2,4\nA,3,5\n\nCount,4,9\nB,5,9\n",
        "A,1,2\nA,2,4\n\nB,spilt,cracked\nB,4,9\nB,5,9\nB,6,9\n",
        "Ann,1,2\nBen,2,4\n\nCarl,absent,no data\nDee,4,9\nEve,5,9\nFay,6,9\n",
        "P1,1,2\nP2,2,4\nP3,3,5\nP4,4,did not finish it\nP5,did not come in,did not come in\n",
        "P1,did not come in,did not come in\nP2,2,4\nP3,3,5\nP4,4,7\nP5,5,8\n",
        "1,1,2\n2,2,4\n3,3,5\n\nQC,4,9\n",
        "A,1,\nB,3,\nC,5,\n\nN,4,\nR,2,\n",
        "a,6-8,x\n" * 20 + "a,>8,y\n" * 5,
    ],
)
def test_blank_lines_and_words_do_not_end_table(rows):
    frame = read_content(f"name,x,y\n{rows}").frame
    assert (list(frame), len(frame)) == (["name", "x", "y"], len(rows.split("\n")) - rows.split("\n").count(""))


@pytest.mark.parametrize("repeat_count", [1, 2_000])
def test_rows_below_reordered_header_are_matched_by_name(repeat_count):
    table = read_content(f"x,y\n{ROWS * repeat_count}y,x\n9.5,8\nx,y\n7,3.5\n")
    assert table.frame.tail(3).to_numpy().tolist() == [[5, 1.5], [8, 9.5], [7, 3.5]]
    assert "reordered_header" in get_note_kinds(table)


@pytest.mark.parametrize("repeat_count", [1, 2_000])
@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ('",b,3\n",b,4\nelm,c,5\n', ["oak", "oak", "elm"]),
        ('",b,3\nash,b,4\nelm,"c, d",5\n', ["oak", "ash", "elm"]),
        ('"big,b,3\nash,b,4\nelm",c,5\n', ['"big', "ash", 'elm"']),
    ],
)
def test_unpaired_quote_does_not_join_rows(rows, names, repeat_count):
    frame = read_content("tree,plot,n\n" + "oak,a,2\n" * repeat_count + rows).frame
    assert frame.tail(3)[["tree", "n"]].to_dict("list") == {"tree": names, "n": [3, 4, 5]}


@pytest.mark.parametrize("repeat_count", [1, 2_000])
def test_multiline_quoted_cell_stays_one_cell(repeat_count):
    frame = read_content("id,remark,n\n" + "1,ok,2\n" * repeat_count + '2,"good, 5\nbut, slow",3\n3,ok,4\n').frame
    assert frame["remark"].tolist()[-2:] == ["good, 5\nbut, slow", "ok"]


@pytest.mark.parametrize("repeat_count", [1, 2_000])
@pytest.mark.parametrize(("last_cell", "line"), [("corner", "1,240,52.5,"), ("7", "1,240,52.5,"), ("a", "x, y,3,")])
def test_unquoted_separator_before_empty_last_cell_is_rejected(last_cell, line, repeat_count):
    with pytest.raises(lr.ReadError, match=f"Line {3 * repeat_count + 2:,} has 4 cells"):
        read_content(
            "area,bill,extra\n" + f"640,30.5,\n700,31,{last_cell}\n410,18,\n" * repeat_count + f"{line}\n350,17,\n"
        )


@pytest.mark.parametrize(
    "rows", ["18 - 29,36\n30 - 44,48\n45 - 64,55\n", "1st class,yes\n2nd class,no\n3rd class,no\n"]
)
def test_spaces_inside_cells_are_not_detected_as_separator(rows):
    assert read_content(f"band,y\n{rows}").frame["band"].tolist() == [row.split(",")[0] for row in rows.splitlines()]
