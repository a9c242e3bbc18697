"""A `ReadSchema` applies to new rows, to a later file, and to the other files of one fit."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import cli
from tests.support import create_workbook, get_note, get_note_kinds, read_content

GERMAN_CSV = (
    "km;day;price\n9.605;03.01.2025;199,74\n8.080;14.01.2025;199,79\n1.250.000;25.02.2025;75,9\n980;01.03.2025;201,5\n"
)
STORES_CSV = (
    "store,day,sales\n007,25/01/2025,3.5\n007,26/01/2025,4.5\n120,27/01/2025,9.5\n120,28/01/2025,8\n120,29/01/2025,8\n"
)
NEXT_STORES_CSV = "store,day,sales\n120,03/02/2025,3.5\n120,01/02/2025,4.5\n300,04/02/2025,9.5\n300,02/02/2025,8\n"


def fit_and_read_new_rows(training_text, new_text, x, **options):
    table = read_content(training_text, **options)
    return lr.read_new_rows(lr.fit(table.frame, table.frame.columns[-1], x), io.BytesIO(new_text.encode()))


@pytest.mark.parametrize(
    ("training_text", "new_text", "expected"),
    [
        (GERMAN_CSV.replace("km", "x"), "12.500", 12_500),
        ("x;y\n900;1,5\n700;2,5\n650;2\n", "12.500", 12_500),
        ("x;y\n0.5;1\n1.5;3\n2.25;4\n", "12,500", 12_500),
        (GERMAN_CSV.replace("km", "x"), "0.5", 0.5),
        (STORES_CSV.replace("day", "x"), "01/03/2026", pd.Timestamp("2026-03-01")),
        ("x,y\n01/19/47,1\n03/19/58,3\n05/19/90,4\n", "02/03/61", pd.Timestamp("1961-02-03")),
        ("x,y\n1,1\n2,3\n99,4\n5,4\n3,3\n", "99", np.nan),
        ("x,y\n10,1\n200,3\n50,4\n", "1\n2\n3\n99", 99),
        ("x,y\nNA,1\nEMEA,3\nNA,4\nEMEA,3\n", "NA", "NA"),
        ("x,y\n1.1,1\n1.10,3\n1.1,4\n1.10,3\n", "1.10", "1.10"),
        ("x,y\n$1.2M,1\n$800K,3\n$2M,4\n", "1.5M", 1.5e6),
        ("x,y\n0 - Never,1\n3,3\n10 - Always,4\n", "10 - Always", 10),
        ("x,y\n1:02:00,1\n1:10:00,3\n1:30:00,4\n", "59:30", 3_570),
        ("x,y\nyes,1\nno,3\nyes,4\n", "1", 1),
    ],
)
def test_new_rows_use_schema_of_training_file(training_text, new_text, expected):
    table = fit_and_read_new_rows(training_text, f'x\n"{new_text}"\n' if "," in new_text else f"x\n{new_text}\n", "x")
    np.testing.assert_equal(table.frame["x"].iloc[-1], expected)
    assert {"doubtful_number", "doubtful_date"}.isdisjoint(get_note_kinds(table))


def test_new_rows_inherit_value_options_but_not_layout_options():
    table = fit_and_read_new_rows(
        "title\nx,y\n1,2\n2,5\n4,5\n0,1\n", "x\n0\n3\n", "x", missing=["0"], header_line=2, last_line=6
    )
    np.testing.assert_array_equal(table.frame["x"], [np.nan, 3])


def test_new_rows_and_next_file_accept_chosen_code_page_or_utf8():
    table = read_content("x,y\nда,1\nнет,3\nда,2\n".encode("cp1251"), encoding="cp1251")
    for encoding in ("cp1251", "utf-8"):
        new_rows = lr.read_new_rows(lr.fit(table.frame, "y", "x"), io.BytesIO("x\nнет\n".encode(encoding)))
        next_table = read_content("x,y\nнет,1\n".encode(encoding), schema=table.schema)
        assert (new_rows.frame["x"][0], next_table.frame["x"][0]) == ("нет", "нет")


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-16"}])
def test_utf16_is_not_inherited(options):
    schema = read_content("x,y\né,1\n".encode("utf-16"), **options).schema
    assert read_content("x,y\né,1\n".encode("cp1252"), schema=schema).frame["x"][0] == "é"


def test_command_suggests_option_that_restores_missing_code(tmp_path, capsys):
    (path := tmp_path / "trust.csv").write_text("trust,y\n1,20\n5,41\n99,30\n3,33\n2,24\n")
    command, row_counts = ["fit", str(path), "--y=y", "--x=trust", "--format=json"], []
    for options in ([], ["--missing-codes=trust="], ["--missing-codes", "trust=1|99"]):
        assert cli.main([*command, *options]) == 0
        output = capsys.readouterr()
        assert ("(Put it back: --missing-codes=trust=)" in output.err) == (not options)
        row_counts.append(json.loads(output.out)["summary"]["n"])
    assert row_counts == [4, 5, 3]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_predictions_file_keeps_spelling_of_new_rows(suffix, tmp_path):
    rows = [
        ["km", "day", "sim", "seen", "change", "ok", "n"],
        ["12.500", "01/03/2026", "89440000000000000017", "02/04/2026", "-1,50", "ja", "4"],
        ["980", "02/03/2026", "9007199254740993", "NA", "-999", "nein", "-5"],
    ]
    (training_path := tmp_path / "fitted.csv").write_text(GERMAN_CSV)
    (new_path := tmp_path / "new.csv").write_text("\n".join(map(";".join, rows)))
    output = tmp_path / f"out.{suffix}"
    arguments = ["--y=price", "--x=km", "--x=day", f"--new={new_path}", f"--output={output}"]
    assert cli.main(["predict", str(training_path), *arguments]) == 0
    if suffix == "csv":
        output_rows = list(csv.reader(io.StringIO(output.read_text())))
    else:
        output_rows = list(openpyxl.load_workbook(output)["Predictions"].values)
        assert output_rows[1][6] == 4
    assert [list(map(str, row[:7])) for row in output_rows] == rows
    expected = lr.fit(read_content(GERMAN_CSV).frame, "price", ["km", "day"]).predict(
        {"km": 12_500, "day": "2026-03-01"}
    )
    assert float(output_rows[1][7]) == pytest.approx(expected["prediction"][0])


def test_next_file_inherits_types_conventions_and_options():
    schema = lr.ReadSchema.from_dict(
        json.loads(json.dumps(read_content(STORES_CSV, missing=["8"], last_line=4).schema.to_dict()))
    )
    table = read_content(NEXT_STORES_CSV, schema=schema)
    assert table.frame["store"].tolist() == ["120", "120", "300", "300"]
    assert (table.frame["day"].dt.month.tolist(), table.frame["sales"].count()) == ([2] * 4, 3)
    note = get_note(table, "inherited_type")
    assert read_content(NEXT_STORES_CSV, schema=schema, **note.alternative.options).frame["store"][0] == 120


@pytest.mark.parametrize("document", [{"columns": {"x": {"type": "money"}}}, {"rows": 1}, {"options": {"colour": 1}}])
def test_invalid_schema_is_rejected(document):
    with pytest.raises(lr.ReadError, match="not valid"):
        lr.ReadSchema.from_dict(document)


def save_analysis(content, y, x):
    table = read_content(content)
    return lr.SavedAnalysis.load(lr.SavedAnalysis.of(lr.Report(lr.fit(table.frame, y, x), table)).to_bytes())


def test_saved_analysis_and_its_script_keep_types(tmp_path):
    (path := tmp_path / "next.csv").write_text(NEXT_STORES_CSV)
    report = save_analysis(STORES_CSV, "sales", ["store", "day"]).run(path)
    assert report.fit.terms["term"].tolist() == ["(Intercept)", "store[300]", "day"]
    assert report.fit.frame["day"].dt.month.tolist() == [2] * 4
    saved_again = lr.SavedAnalysis.load(lr.SavedAnalysis.of(report).to_bytes())
    pd.testing.assert_frame_equal(saved_again.run(path).fit.terms, report.fit.terms)
    output = subprocess.check_output([sys.executable, "-c", lr.script(saved_again)], cwd=tmp_path, text=True)
    assert report.fit.terms.to_string() in output


def test_saved_analysis_keeps_sheet_if_workbook_has_it():
    data_rows, other_rows = [["x", "y"], [1, 2], [2, 5], [3, 5], [4, 9]], [["x", "y"], [1, 9], [2, 5], [3, 4], [4, 1]]
    saved = save_analysis(create_workbook({"Data": data_rows, "Old": other_rows}), "y", "x")
    for sheets in ({"Draft": other_rows, "Data": data_rows}, {"February": data_rows}):
        assert saved.run(io.BytesIO(create_workbook(sheets))).fit.frame["y"].tolist() == [2, 5, 5, 9]


def test_saved_analysis_repeats_ambiguity_note_on_original_file():
    content = 'x,y\n"1,200",3\n"2,500",5\n"4,100",9\n'
    assert "doubtful_number" in get_note_kinds(save_analysis(content, "y", "x").run(io.BytesIO(content.encode())).table)
