"""Five end-to-end workflows, from the input file to the final document, on the installed package."""

import io
import json
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.report.parsers import parse_coefficient_rows, parse_html, parse_tables


@pytest.fixture
def app(open_app, installation):
    return open_app(installation.url)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def format_european_csv(frame, title, total=""):
    text = frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    return f"{title};;;;\r\n;;;;\r\n{text}{total}".encode("cp1252")


def test_sales_forecast_workflow(app, rng):
    def generate_rows(months):
        frame = pd.MultiIndex.from_product([["Nord", "Süd", "West"], months], names=["Region", "Monat"]).to_frame(False)
        seasons = np.array(["Winter", "Frühling", "Sommer", "Herbst"])[frame["Monat"].dt.month % 12 // 3]
        return frame.assign(Saison=seasons, Werbung=rng.uniform(5, 40, len(frame)).round(2))

    sales, plan = (
        generate_rows(pd.date_range("2024", periods=36, freq="MS")),
        generate_rows(pd.date_range("2027", periods=3, freq="MS")),
    )
    offset = 30 * (sales["Saison"] == "Sommer") + 15 * (sales["Region"] == "Süd")
    sales["Umsatz"] = (100 + 4 * sales["Werbung"] + offset + rng.normal(0, 8, len(sales))).round(2)
    total = f"Gesamt;;;{sales['Werbung'].sum():.2f};{sales['Umsatz'].sum():.2f}\r\n".replace(".", ",")
    app.upload_file("Umsätze.csv", format_european_csv(sales, "Umsatz nach Region", total))
    app.expect_text("A row that summarizes the others is left out")
    app.add_predictor("Saison")
    app.add_predictor("Region")
    app.click_text("Hold out test rows")
    app.click_text("Latest periods")
    app.expect_text('18 test rows held out (the latest 6 values of "Monat")')
    app.save_screenshot("forecast-fit")
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file("Plan.csv", format_european_csv(plan, "Plan 2027"), within=app.main)
    app.save_screenshot("forecast-predict")
    app.open_screen("Report")
    name, content = app.download_file("Excel")
    reference_fit = smf.ols("Umsatz ~ Werbung + Saison + Region", sales[sales["Monat"] < "2026-07"]).fit()
    predictions = pd.read_excel(io.BytesIO(content), "Predictions", engine="openpyxl")
    np.testing.assert_allclose(
        predictions[["pi_low", "pi_high"]], reference_fit.get_prediction(plan).conf_int(obs=True)
    )
    assert name == "Umsätze-report.xlsx"
    assert {"Summary", "Model", "Calculator", "Observations"} < set(
        openpyxl.load_workbook(io.BytesIO(content)).sheetnames
    )
    app.open_screen("Predict")
    app.click_button("Refit on all rows")
    app.click_text("Upload new rows")
    reference_fit = smf.ols("Umsatz ~ Werbung + Saison + Region", sales).fit()
    np.testing.assert_allclose(app.download_frame()["prediction"], reference_fit.predict(plan))


def test_thesis_workflow(app, rng):
    n = 260
    survey = pd.DataFrame({"id": range(1, n + 1), "age": rng.integers(18, 66, n)})
    survey = survey.assign(gender=rng.choice(["female", "male"], n), stress=rng.normal(3, 0.8, n).round(1))
    survey["support"] = rng.normal(4, 1, n).round(1)
    effect = 0.02 * survey["age"] - 0.6 * survey["stress"] + 0.35 * (survey["stress"] - 3) * (survey["support"] - 4)
    survey["wellbeing"] = (6 + effect + rng.normal(0, 0.7, n)).round(1)
    survey.loc[::17, "stress"], survey.loc[3::29, "age"] = np.nan, np.nan
    app.upload_file("survey.csv", survey)
    app.add_predictor("gender")
    app.open_screen("Compare")
    app.click_button("Pin this model")
    app.add_predictor("stress")
    app.add_predictor("support")
    app.click_text("Interactions")
    app.select_option("Interactions", "stress × support")
    app.expect_text(f"fitted on the {len(survey.dropna())} rows that they share")
    app.save_screenshot("thesis-compare")
    app.open_screen("Fit")
    expect(app.get_table("Simple slopes")).to_contain_text("support is")
    app.save_screenshot("thesis-fit")
    app.click_text("See the checks")
    app.expect_text("All six checks pass")
    app.open_screen("Report")
    content = app.download_file("Word")[1]
    small, large = (
        smf.ols(f"wellbeing ~ age + gender{extra_terms}", survey.dropna()).fit()
        for extra_terms in ("", " + stress * support")
    )
    assert float(parse_coefficient_rows(content, "docx")[-1][1]) == pytest.approx(
        large.params["stress:support"], rel=5e-3
    )
    assert [table[0][0] for table in parse_tables(content, "docx")[:3]] == ["Term", "Slope", "Term"]
    app.expect_text(f"From Model 1 to Model 2, ΔR² = {large.rsquared - small.rsquared:.3f}".replace("= 0.", "= ."))


def test_calibration_workflow(app, rng, browser, tmp_path):
    concentrations = np.repeat([1, 2, 5, 10, 20, 50, 100.0], 3)
    standards = pd.DataFrame(
        {"conc (ng/mL)": concentrations, "area": (30 + 950 * concentrations * rng.normal(1, 0.04, 21)).round()}
    )
    app.upload_file("standards.csv", standards)
    app.click_text("See the checks and fixes")
    app.save_screenshot("calibration-checks")
    app.click_button("Weight rows by 1/conc (ng/mL)²")
    app.open_screen("Predict")
    app.click_text("From a reading back to x")
    readings = app.page.get_by_role("textbox", name="Readings of area")
    readings.fill("4100 4180\n52000")
    readings.blur()
    app.expect_text("no more than their replicates would explain")
    app.save_screenshot("calibration-predict")
    expected = lr.inverse_predict(
        lr.fit(standards, "area", "conc (ng/mL)", weights=lr.Inverse("conc (ng/mL)", 2)), [[4100, 4180], 52000]
    )
    app.open_screen("Report")
    (path := tmp_path / "report.html").write_bytes(app.download_file("Web page")[1])
    samples = next(table for table in parse_tables(path.read_bytes(), "html") if table[0][0] == "Sample")
    np.testing.assert_allclose(
        np.array(samples[1:])[:, 3:].astype(float), expected[["estimate", "low", "high"]], rtol=5e-3
    )
    assert "Lack-of-fit p-value" in parse_html(path.read_bytes(), "html").get_text()
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.pdf().startswith(b"%PDF")


def test_panel_data_workflow(app, installation, tmp_path):
    app.select_option("Example", "Gapminder")
    app.open_screen("Checks")
    app.click_button('Take the log of "gdpPercap"')
    app.click_button('Cluster the errors by "country"')
    app.open_screen("Compare")
    app.click_button("Pin this model")
    app.add_predictor("year")
    app.set_predictor_option("year", "Take it as", "A category")
    app.click_button("Pin this model")
    app.add_predictor("continent")
    app.save_screenshot("panel-compare")
    app.open_screen("Report")
    latex = app.download_file("LaTeX")[1]
    assert ["Term", "Model 1", "Model 2", "Model 3"] in [table[0] for table in parse_tables(latex, "tex")]
    app.click_text("Save and rerun")
    (analysis_path := tmp_path / "panel.json").write_bytes(app.download_file("Save the analysis")[1])
    assert (
        subprocess.check_output(
            [installation.command, "fit", "--analysis", analysis_path, "--format", "tex"],
            **installation.process_options,
        )
        == latex
    )
    (frame := lr.EXAMPLES["gapminder"].frame()).to_csv(data_path := tmp_path / "gapminder.csv", index=False)
    output = subprocess.check_output(
        [installation.command, "fit", data_path, "--analysis", analysis_path, "--format", "json"],
        **installation.process_options,
    )
    reference_fit = smf.ols("lifeExp ~ np.log(gdpPercap) + C(year) + continent", frame)
    reference_fit = reference_fit.fit(cov_type="cluster", cov_kwds={"groups": frame["country"].factorize()[0]})
    np.testing.assert_allclose(
        sorted(term["std_error"] for term in json.loads(output)["terms"]), sorted(reference_fit.bse)
    )


def test_lesson_workflow(open_app, installation):
    teacher = open_app(f"{installation.url}simulate?n=40&noise=1&seed=7")
    teacher.press_slider_key("Noise", "PageUp")
    teacher.press_slider_key("Sample size", "PageUp")
    expect(teacher.page).to_have_url(f"{installation.url}simulate?n=150&noise=1.5&seed=7&axes=-5,8,5")
    app = open_app(teacher.page.url)
    script = "plot => plot.chartView.figure"
    assert app.get_chart("Data and fit").evaluate(script) == teacher.get_chart("Data and fit").evaluate(script)
    app.click_text("Repeat it 1,000 times")
    app.expect_text(
        f"Classical coverage{100 * lr.repeat(lr.Synthetic(noise=1.5, n=150, seed=7)).coverage['classical']:.1f}%"
    )
    app.click_text("Break an assumption")
    app.press_slider_key("Growing noise", "End")
    app.expect_text("heteroscedasticity (unequal scatter)")
    app.save_screenshot("lesson-break")
    frame = app.download_frame("Download the data")
    pd.testing.assert_frame_equal(frame, lr.Synthetic(noise=1.5, n=150, seed=7, growth=100).frame())
    app.click_button("Fix it")
    app.click_button("Use robust errors (HC3)")
    app.expect_text("The robust errors already allow for this")
