"""The Report screen, chart downloads and saved analyses."""

import json
import struct

import numpy as np
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.edge_cases import EDGE_CASES
from tests.report.parsers import parse_coefficient_rows
from tests.saving.test_saving import DATA_PATH, VERSION_1
from tests.support import HOSTILE_NAMES

BUTTONS = {"docx": "Word", "xlsx": "Excel", "html": "Web page", "tex": "LaTeX", "md": "Markdown"}


def test_every_format_reflects_current_model(app, tips):
    app.open_screen("Report")
    for formula in ("tip ~ total_bill", "tip ~ total_bill + size"):
        expected = smf.ols(formula, tips).fit().params
        for suffix, button in BUTTONS.items():
            name, content = app.download_file(button)
            assert name == f"Restaurant-tips-report.{suffix}"
            estimates = [float(row[1]) for row in parse_coefficient_rows(content, suffix)[: len(expected)]]
            np.testing.assert_allclose(estimates, expected, rtol=5e-3)
        np.testing.assert_allclose(app.download_frame("CSV")["estimate"], expected)
        np.testing.assert_allclose(
            [term["estimate"] for term in json.loads(app.download_file("JSON")[1])["terms"]], expected
        )
        if "size" not in formula:
            app.add_predictor("size")
    app.click_text("Sections, digits and level")
    app.enter_number("Significant digits", 6)
    app.select_option("Level of the intervals", "90%")
    app.click_text("CSV with semicolons and decimal commas")
    app.expect_text("B = 0.0927133, 90% CI")
    assert b";0,9;" in app.download_file("CSV")[1]


def test_chart_download_includes_equation(app):
    app.click_text("Show the equation and R² on the chart")
    chart_container = app.page.get_by_role("figure", name="Data and fit")
    name, content = app.download_file("SVG", chart_container)
    assert name == "restaurant-tips-data-and-fit.svg"
    assert all(part in content.decode() for part in ("<svg", "tip = 0.9203", "R² = 0.4566"))
    assert struct.unpack(">I", app.download_file("PNG", chart_container)[1][16:20])[0] >= 2_000
    app.open_screen("Simulate")
    expect(app.get_chart("Residuals")).to_be_visible()
    name, content = app.download_file("PNG", app.page.get_by_role("figure", name="Data and fit"))
    assert (name, content[1:4]) == ("synthetic-data-and-fit.png", b"PNG")


@pytest.mark.parametrize("first_upload", ["data", "analysis"])
def test_saved_analysis_restores_screens(app, first_upload):
    files = {"data": ("data.csv", DATA_PATH.read_bytes()), "analysis": ("saved.json", VERSION_1.read_bytes())}
    for name, content in sorted(files.values(), key=lambda file: file != files[first_upload]):
        app.upload_file(name, content, expected_text="data.csv")
    app.expect_text("Rows 4 and 9 are excluded")
    expected = lr.SavedAnalysis.load(VERSION_1).run(DATA_PATH).fit
    np.testing.assert_allclose(app.download_frame()[["estimate", "ci_low"]], expected.terms[["estimate", "ci_low"]])
    app.open_screen("Report")
    expect(app.main.get_by_role("heading", name="Yield")).to_be_visible()
    app.click_text("Save and rerun")
    resaved, original = json.loads(app.download_file("Save the analysis")[1]), json.loads(VERSION_1.read_bytes())
    assert resaved.pop("schema")["columns"]["g"] == {"type": "text"}
    assert {**resaved, "saved_by": ""} == {**original, "saved_by": "", "version": 2}
    app.click_text("Show as Python")
    app.expect_text("lr.category('g', 'west')")


def test_invalid_analysis_shows_error_and_keeps_previous_fit(app, tips):
    app.upload_file("tips.csv", tips)
    app.upload_file("saved.json", VERSION_1.read_bytes(), expected_text='no column named "y"')
    app.upload_file("broken.json", b"{", expected_text="not whole JSON")
    app.click_button("Never mind")
    app.expect_text("Fitted on 244 rows")


def test_html_report_works_offline_and_renders_names_as_text(browser, tmp_path):
    lr.Report(EDGE_CASES["hostile names"]()).save(path := tmp_path / "report.html")
    with browser.new_context(offline=True) as context:
        page, failures = context.new_page(), []
        page.on("pageerror", failures.append)

        def record_external_request(request):
            if not request.url.startswith(("file:", "data:", "blob:")):
                failures.append(request)

        page.on("request", record_external_request)
        page.goto(path.as_uri())
        expect(page.locator(".js-plotly-plot .xtitle")).to_have_count(10)
        expect(page.locator("#chart-Coefficient-plot")).to_contain_text(HOSTILE_NAMES[1])
        with page.expect_download() as download:
            page.get_by_role("button", name="SVG").first.click()
        assert download.value.suggested_filename.endswith("observed-against-predicted.svg")
        assert (failures, page.pdf()[:4]) == ([], b"%PDF")
