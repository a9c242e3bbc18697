"""The model's controls, and the Predict and Compare screens."""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.support import HOSTILE_NAMES, ROOT, create_noisy_frame

DATA = pd.read_csv(ROOT / "tests" / "model" / "r" / "data.csv")


def test_log_transform_interaction_and_clustered_errors(app):
    app.select_option("Example", "Gapminder")
    app.add_predictor("continent")
    app.set_predictor_option("gdpPercap", "Take it as", "Log")
    app.set_predictor_option("continent", "Reference level", "Europe")
    app.click_text("Interactions")
    app.select_option("Interactions", "gdpPercap × continent")
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Clustered")
    app.select_option("Cluster by", "country")
    app.open_screen("Data")
    app.open_screen("Fit")
    app.expect_text("Where gdpPercap is 10% higher")
    expect(app.get_table("Simple slopes")).to_contain_text("continent is Oceania")
    expect(app.get_table("ANOVA")).to_contain_text("log(gdpPercap) × continent")
    assert {"Africa", "Europe"} <= app.get_traces("Data and fit").keys()
    frame = lr.EXAMPLES["gapminder"].frame()
    reference_fit = smf.ols("lifeExp ~ np.log(gdpPercap) * C(continent, Treatment('Europe'))", frame)
    reference_fit = reference_fit.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(frame["country"])[0]})
    np.testing.assert_allclose(sorted(app.download_frame()["std_error"]), sorted(reference_fit.bse), rtol=1e-8)


def test_spline_is_fitted_and_kept_across_screens(app):
    app.select_option("Example", "Gapminder")
    app.set_predictor_option("gdpPercap", "Take it as", "A spline")
    app.set_predictor_option("gdpPercap", "Degrees of freedom", "6")
    app.open_screen("Checks")
    app.open_screen("Fit")
    app.expect_text("fitted curve is lowest where gdpPercap is about")
    expected = lr.fit(lr.EXAMPLES["gapminder"].frame(), "lifeExp", lr.spline("gdpPercap", 6)).terms
    np.testing.assert_allclose(app.download_frame()["estimate"], expected["estimate"], rtol=1e-10)


def test_predictions_for_typed_and_uploaded_rows(app, tips):
    app.add_predictor("day")
    app.open_screen("Predict")
    app.enter_number("total_bill", 30)
    app.select_option("day", "Fri")
    reference_fit = (
        smf.ols("tip ~ total_bill + day", tips).fit().get_prediction(pd.DataFrame([{"total_bill": 30, "day": "Fri"}]))
    )
    np.testing.assert_allclose(app.download_frame()[["pi_low", "pi_high"]], reference_fit.conf_int(obs=True))
    app.click_text("Upload new rows")
    app.upload_file("plan.csv", b"Day;total_bill\nFri;$30,0\nMon;$20,5\nSun;$99,5\n", within=app.main)
    app.expect_text('Row 3: The fit has not seen "Mon"')
    table = app.download_frame()
    np.testing.assert_allclose(table[["ci_low", "ci_high"]][:1], reference_fit.conf_int())
    assert table["extrapolated"].tolist() == [False, False, True]
    app.upload_file("other.csv", b"a,b\n1,2\n", within=app.main)
    app.expect_text('no column named "total_bill"')


def test_inverse_prediction_from_calibration_curve(app):
    app.upload_file("standards.csv", DATA[["dose", "signal"]])
    app.click_text("Weights and standard errors")
    app.select_option("Weights", "1/x²")
    app.open_screen("Predict")
    app.click_text("From a reading back to x")
    readings = app.page.get_by_role("textbox", name="Readings of signal")
    readings.fill("30\n3,9 4 4,1")
    readings.blur()
    expect(app.get_table("Samples")).to_contain_text("14.091 to 15.769")
    assert app.download_frame()["replicates"].tolist() == [1, 3]
    app.expect_text("Lack-of-fit p-value")
    app.expect_text("3.3 s / |slope|")


def test_pasted_sample_numbers_and_names_are_not_averaged(app):
    app.upload_file("standards.csv", DATA[["dose", "signal"]])
    app.open_screen("Predict")
    app.click_text("From a reading back to x")
    readings = app.page.get_by_role("textbox", name="Readings of signal")
    readings.fill("95 23.6")
    readings.blur()
    app.expect_text("could be a sample number or a reading")
    readings.fill("95\t23.6\n96\tn.d.\nLake Erie\t30.5\t31.5")
    readings.blur()
    expect(app.get_table("Samples")).to_contain_text("Lake Erie")
    expect(app.get_table("Samples")).to_contain_text("is not a number")
    app.save_screenshot("pasted-samples")
    samples = app.download_frame()
    assert samples["sample"].tolist() == ["95", "96", "Lake Erie"]
    np.testing.assert_allclose(samples["reading"], [23.6, np.nan, 31])
    app.open_screen("Report")
    assert "Lake Erie" in app.download_file("Markdown")[1].decode()


def test_pinned_models_are_compared(app, tips):
    app.open_screen("Compare")
    app.click_button("Pin this model")
    app.add_predictor("size")
    small, large = (smf.ols(formula, tips).fit() for formula in ("tip ~ total_bill", "tip ~ total_bill + size"))
    expect(app.get_table("Models")).to_contain_text(f"{large.compare_f_test(small)[0]:.3f} on 1 df")
    app.click_text("Add ridge and lasso")
    expect(app.get_table("Prediction errors")).to_contain_text("Lasso on Current")
    expect(app.get_chart("Lasso path")).to_be_visible()
    app.select_option("Taken as", "Log")
    expect(app.get_table("Models")).to_contain_text("AIC of log(tip)")
    app.select_option("Response", "size")
    app.expect_text("It is not compared")
    app.click_text("Remove")
    expect(app.main).not_to_contain_text("Model 1")


def test_hostile_levels_are_rendered_as_text_on_every_screen(app):
    frame = create_noisy_frame(42, 1).assign(**{HOSTILE_NAMES[2]: HOSTILE_NAMES * 6})
    app.upload_file("levels.csv", frame)
    app.click_text("Add all")
    for screen in ("Fit", "Predict", "Compare", "Report"):
        app.open_screen(screen)
        app.expect_text("[<b>x</b> &amp;]")
        expect(app.links_and_images).to_have_count(0)
