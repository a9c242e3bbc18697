"""Each document format, parsed by an independent reader, has the fit's numbers and the user's names unchanged."""

import io
import math
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.data.series import to_dates
from linreg_core.formatting import to_single_line
from linreg_core.report import workbook
from linreg_core.report.sections import SECTIONS
from linreg_core.spec_value import get_column_name
from tests.edge_cases import EDGE_CASES
from tests.report.parsers import parse_coefficient_rows, parse_html, parse_tables
from tests.support import (
    HOSTILE_NAMES,
    convert_with_libreoffice,
    create_noisy_frame,
    find_program,
    fit_all_columns,
    read_content,
)

KEYS_BY_COLUMN_INDEX = {1: "estimate", 2: "std_error", 4: "statistic", 5: "p_value", 6: "ci_low", 7: "ci_high"}


def is_rounding_of(cell, value, is_p_value):
    """Return whether `cell` is `value` to five significant digits, or to three decimals for a p-value."""
    if not isinstance(cell, str):
        return cell == pytest.approx(value, rel=1e-15)
    if cell == "undefined":
        return math.isnan(value)
    if cell[0] in "<>":
        return value < 0.001 if cell == "< .001" else value > 0.999
    if is_p_value:
        return 0 < float(cell) == round(value, 3)
    return float(cell.replace(",", "")) == pytest.approx(value, rel=5.1e-5, abs=0)


@pytest.mark.slow
def test_each_document_contains_the_coefficients(edge_case_fit):
    omitted = {"charts", "observations"} if edge_case_fit.row_count > 100 else {"charts"}
    report = lr.Report(edge_case_fit, sections=[name for name in SECTIONS if name not in omitted], digits=5)
    for file_format in ("xlsx", "html", "docx", "tex", "md"):
        rows = parse_coefficient_rows(report.to_bytes(file_format), file_format)
        for row, term in zip(rows, edge_case_fit.terms.to_dict("records"), strict=False):
            assert file_format == "tex" or row[0] == to_single_line(term["term"])
            for index, key in KEYS_BY_COLUMN_INDEX.items():
                assert is_rounding_of(row[index], term[key], key == "p_value"), (file_format, row)
        assert len(rows) >= len(edge_case_fit.terms)


@pytest.mark.parametrize("name", ["hostile names", "hostile levels", "line breaks and control codes"])
def test_names_are_never_read_as_markup_or_formulas(name):
    fit = EDGE_CASES[name]()
    report = lr.Report(
        fit,
        title="<script>alert(1)</script> `x`",
        new_rows=fit.frame[:3],
        models={"<i>=2": replace(fit.spec, degree=2)},
    )
    for file_format in ("md", "html"):
        page = parse_html(report.to_bytes(file_format), file_format)
        assert page.h1.get_text() == report.title
        assert not page.find_all(["a", "img", "del"])
        assert {tag.get_text() for tag in page.find_all(["b", "strong"]) if "Table" not in tag.get_text()} == set()
    for sheet in openpyxl.load_workbook(io.BytesIO(report.to_bytes("xlsx"))):
        formulas = [cell.value for row in sheet for cell in row if cell.data_type == "f"]
        assert not formulas or sheet.title in ("Calculator", "Working")
        assert not any(hostile in formula for formula in formulas for hostile in HOSTILE_NAMES)


def choose_calculator_inputs(fit):
    """Return input values by column name, which differ from the calculator's initial ones."""
    row = fit.training_indices[len(fit.training_indices) // 3]
    inputs = {}
    for name in [*fit.spec.predictors, *([get_column_name(fit.spec.weights)] if fit.spec.weights else [])]:
        value = fit.columns[name][row]
        if name in fit.design_info.categories:
            inputs[name] = fit.design_info.categories[name].levels[value]
        elif name in fit.date_columns:
            inputs[name] = pd.Timestamp(to_dates(np.array(value + 3))[()])
        else:
            inputs[name] = 1.01 * float(value)
    return inputs


@pytest.mark.slow
def test_libreoffice_recalculates_the_calculator_to_the_values_of_predict(tmp_path):
    expected = {}
    for number, (name, make_fit) in enumerate(EDGE_CASES.items()):
        fit = make_fit()
        book = openpyxl.load_workbook(io.BytesIO(lr.Report(fit, sections=["calculator"]).to_bytes("xlsx")))
        inputs = choose_calculator_inputs(fit)
        for row, value in enumerate(inputs.values(), 10):
            cell = book["Calculator"].cell(row, 2, value)
            if isinstance(value, str):
                cell.data_type = "s"  # openpyxl would store a level that starts with "=" as a formula
        book.save(tmp_path / f"{number}.xlsx")  # with no stored values
        expected[number] = name, fit.predict(inputs).iloc[0, :5].to_numpy(float)
    convert_with_libreoffice([tmp_path / f"{number}.xlsx" for number in expected], "xlsx", tmp_path / "out")
    for number, (name, values) in expected.items():
        sheet = openpyxl.load_workbook(tmp_path / "out" / f"{number}.xlsx", data_only=True)["Calculator"]
        actual = [cell.value if cell.data_type == "n" else None for (cell,) in sheet["B2:B6"]]
        if name != "beyond squaring":  # whose intervals overflow a spreadsheet
            np.testing.assert_allclose(np.array(actual, float), values, rtol=1e-9, atol=1e-13, err_msg=name)
        assert actual[0] == pytest.approx(values[0])


def test_the_calculator_stores_its_values_and_observations_have_file_row_numbers():
    table = read_content(
        "Title\n\nday,x,y\n" + "".join(f"2024-01-{k + 1:02},{k % 7},{k * k if k != 3 else ''}\n" for k in range(20))
    )
    fit = lr.fit(table.frame, "y", ["day", "x"], exclude=5, holdout=lr.LastRows(2))
    content = io.BytesIO(lr.Report(fit, table).to_bytes("xlsx"))
    book = openpyxl.load_workbook(content, data_only=True)
    inputs = {"day": book["Calculator"]["B10"].value, "x": book["Calculator"]["B11"].value}
    assert [cell.value for (cell,) in book["Calculator"]["B2:B6"]] == pytest.approx(
        fit.predict(inputs).iloc[0, :5].tolist()
    )
    rows = pd.read_excel(content, "Observations", engine="openpyxl").set_index("row")
    assert rows["use"][[4, 5, 7, 23]].tolist() == ["fitted", "excluded", "left out", "held out"]
    assert rows["day"][4] == pd.Timestamp("2024-01-01")
    np.testing.assert_array_equal(rows[fit.observations.columns[:5]], fit.observations.iloc[:, :5])


def test_rows_past_the_sheet_limit_continue_on_further_sheets(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 40)
    content = lr.Report(fit_all_columns(create_noisy_frame(100, 1)), sections=["observations"]).to_bytes("xlsx")
    actual = pd.read_excel(io.BytesIO(content), None, engine="openpyxl")
    assert list(actual) == [f"Observations {k} of 3" for k in (1, 2, 3)]
    assert pd.concat(actual)["row"].tolist() == list(range(1, 101))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_the_latex_of_every_edge_case_fit_compiles_and_prints_names_as_they_are(engine, tmp_path):
    texts = [lr.Report(make_fit()).to_bytes("tex").decode() for make_fit in EDGE_CASES.values()]
    bodies = (text.partition(r"\begin{document}")[2].rpartition(r"\end{document}")[0] for text in texts)
    source = "".join([texts[0].partition(r"\begin{document}")[0], r"\begin{document}", *bodies, r"\end{document}"])
    (tmp_path / "all.tex").write_text(source, encoding="utf-8")
    process = subprocess.run(
        [find_program(engine), "-halt-on-error", "-interaction=nonstopmode", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
    )
    assert process.returncode == 0, process.stdout[-2_000:].decode(errors="replace")
    printed = subprocess.check_output([find_program("pdftotext"), "-raw", "all.pdf", "-"], cwd=tmp_path).decode()
    assert all("".join(name.split()) in "".join(printed.split()) for name in [*HOSTILE_NAMES[:-1], r"\end{document}"])


def test_pinned_models_are_columns_of_one_table(tips):
    pinned_spec = lr.Spec("tip", ("total_bill",))
    fit = lr.fit(tips, "tip", ["total_bill", "size"], errors="HC3")
    report = lr.Report(fit, models={"Model 1": pinned_spec}, sections=["coefficients", "models"])
    for file_format in ("docx", "md", "html"):
        rows = parse_tables(report.to_bytes(file_format), file_format)[1]
        assert rows[0] == ["Term", "Model 1", "Model 2"]
        assert rows[3:5] == [
            ["total_bill", "0.105***", "0.0927***"],
            ["", "(0.00736)", f"({fit.terms['std_error'][1]:.3g})"],
        ]
        assert ["Standard errors", "classical", "HC3"] in rows
    assert "From Model 1 to Model 2, ΔR² = .011" in parse_html(report.to_bytes("md"), "md").get_text()


def test_the_paragraphs_state_the_results_and_the_methods(tips, tmp_path):
    tips.to_csv(path := tmp_path / "tips.csv", index=False)
    table = lr.read_table(path)
    fit = lr.fit(
        table.frame,
        "tip",
        lr.log("total_bill"),
        exclude=172,
        filters=[lr.Filter("size", "<", 6)],
        holdout=lr.RandomShare(0.2, 5),
    )
    text = parse_html(lr.Report(fit, table).to_bytes("md"), "md").get_text()
    digest = subprocess.check_output([find_program("sha256sum"), path]).split()[0].decode()
    for part in (
        '"tips.csv"',
        digest,
        "Of 244 rows",
        "filter keeps 240",
        "row 172",
        "natural",
        "classical",
        "seed 5",
        lr.__version__,
    ):
        assert part in text
    simple_text = parse_html(lr.Report(lr.fit(tips, "tip", "total_bill")).to_bytes("md"), "md").get_text()
    assert "R² = .457, adjusted R² = .454, F(1, 242) = 203, p < .001" in simple_text
    assert "B = 0.105, 95% CI [0.0905, 0.120], t(242) = 14.3, p < .001" in simple_text


def test_a_csv_with_decimal_commas_keeps_every_digit(tips):
    fit = lr.fit(tips, "tip", ["total_bill", "day"])
    content = io.BytesIO(lr.Report(fit, decimal_comma=True).to_bytes("csv"))
    table = pd.read_csv(content, sep=";", decimal=",")
    pd.testing.assert_frame_equal(table[fit.terms.columns], fit.terms, check_exact=True)


@pytest.mark.slow
def test_the_web_page_of_a_million_rows_is_under_ten_megabytes():
    assert len(lr.Report(fit_all_columns(create_noisy_frame(1_000_000, 2))).to_bytes("html")) < 10_000_000


@pytest.mark.parametrize("keywords", [{"digits": 1}, {"sections": ["tables"]}, {"table": "tips.csv"}])
def test_an_invalid_keyword_is_rejected(keywords):
    with pytest.raises(lr.LinregError, match="A report"):
        lr.Report(EDGE_CASES["plain"](), **keywords)


def test_a_fit_and_its_checks_render_in_a_notebook(edge_case_fit):
    fragment = edge_case_fit._repr_html_().encode()
    assert [row[0] for row in parse_coefficient_rows(fragment, "html")] == [
        to_single_line(name) for name in edge_case_fit.terms["term"]
    ]
    card = lr.check(edge_case_fit)
    assert [row[0] for row in parse_tables(card._repr_html_().encode(), "html")[0][1:]] == [
        check.title for check in card
    ]
