"""The tabs for adjusted means, slopes, hypotheses and ANOVA, each through to a downloaded report."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

import linreg_core as lr


def open_model(app, path, y, x):
    """Upload a file with a saved analysis of the model, and open the Effects screen."""
    app.upload_file(path.name, path.read_bytes())
    app.send_file("model.json", lr.SavedAnalysis(lr.Spec(y, tuple(x))).to_bytes())
    expect(app.page.get_by_text("The analysis is open.")).to_be_visible()
    app.wait_until_idle()
    app.open_screen("Effects")


def open_tab(app, name):
    app.page.get_by_role("tab", name=name, exact=True).click()
    app.wait_until_idle()


def download_effects(app):
    return json.loads(app.download_file("JSON")[1]).get("effects", [])


def test_anorexia_means_reach_the_report(app, reference):
    open_model(app, reference / "textbook" / "anorexia.csv", "Postwt", ["Treat", "Prewt"])
    open_tab(app, "Adjusted means")
    expect(app.get_table("Means")).to_contain_text("90.14")
    expect(app.get_table("Comparisons")).to_contain_text("Cont - FT")
    app.save_screenshot("effects-means")
    app.select_option("Compare", "Each with Cont")
    app.expect_text("Holm's method")
    app.click_button("Undo")
    app.expect_text("Tukey's method")
    open_tab(app, "ANOVA")
    app.select_option("Sums of squares", "Type III")
    expect(app.get_table("ANOVA")).to_contain_text("Residual")
    app.save_screenshot("effects-anova")
    app.page.reload()
    app.expect_text("anorexia.csv")
    app.open_screen("Report")
    means, anova = download_effects(app)
    # From emmeans and car.
    np.testing.assert_allclose([row["estimate"] for row in means["means"]], [85.57433, 81.47726, 90.13739], 1e-6)
    np.testing.assert_allclose([row["p_value"] for row in means["comparisons"]], [0.0849, 0.0896, 0.000548], 2e-3)
    assert (anova["ss_type"], anova["anova"][0]["statistic"]) == (3, pytest.approx(7.868, abs=1e-3))
    app.click_button("ANOVA, type III")
    assert len(download_effects(app)) == 1
    app.remove_predictor("Treat")
    app.expect_text("Left out of the report: Adjusted means by Treat")
    app.save_screenshot("effects-report")
    assert download_effects(app) == []


def test_garcia_moderation_reaches_the_report(app, reference):
    terms = ["prot2", "sexism", lr.interaction("prot2", "sexism")]
    open_model(app, reference / "textbook" / "garcia.csv", "liking", terms)
    open_tab(app, "Slopes")
    app.select_option("Effect of", "sexism")
    expect(app.get_table("Simple slopes")).to_contain_text("-0.4725")
    app.click_button("Swap")
    app.expect_text("not significant from 3.51 to 4.98")
    expect(app.get_chart("Johnson–Neyman plot")).to_be_visible()
    app.save_screenshot("effects-slopes")
    app.open_screen("Report")
    np.testing.assert_allclose(download_effects(app)[-1]["bounds"], [3.5087, 4.9753], atol=1e-4)
    assert "Johnson–Neyman plot of prot2 across sexism" in app.download_file("Web page")[1].decode()


def test_twoyear_equal_returns_reach_the_report(app, reference):
    path = reference / "textbook" / "twoyear.csv"
    open_model(app, path, "lwage", ["jc", "univ", "exper"])
    open_tab(app, "Hypothesis")
    app.select_option("Coefficients", "jc")
    app.select_option("Coefficients", "univ")
    app.expect_text("jc - univ = 0 is not rejected at the 5% level, F(1, 6759) = 2.15")
    app.click_button("Start another test")
    app.select_option("Coefficients", "exper")
    app.enter_number("Equals", "0,005")
    app.select_option("Coefficients, row 2", "jc")
    app.expect_text("exper = 0.005 and jc = 0 is rejected")
    app.save_screenshot("effects-hypothesis")
    app.open_screen("Report")
    assert "(1, 6759) = 2.15" in app.download_file("Markdown")[1].decode().replace("\\", "")
    app.click_text("Save and rerun")
    content = app.download_file("Save the analysis")[1]
    assert lr.SavedAnalysis.load(content).report_options["effects"] == [
        lr.Hypothesis({"jc": 1, "univ": -1}),
        lr.Hypothesis([{"exper": 1}, {"jc": 1}], [0.005, 0]),
    ]
    app.click_button("Test of jc")
    app.send_file("saved.json", content)
    expect(app.get_button("Test of jc")).to_be_visible()
