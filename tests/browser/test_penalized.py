"""Ridge and lasso on every screen."""

import re

import numpy as np
from playwright.sync_api import expect

import linreg_core as lr


def test_lasso_is_chosen_in_the_sidebar_and_every_screen_follows(app, tips):
    for name in ("size", "day", "smoker"):
        app.add_predictor(name)
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Robust (HC3)")
    app.click_text("Estimator")
    app.click_text("Lasso")
    app.expect_text("The lasso keeps")
    expect(app.page.get_by_text("Also in force: lasso regression.")).to_be_visible()
    expect(app.get_chart("Lasso path")).to_be_visible()
    expect(app.get_table("Coefficients")).not_to_contain_text("p-value")
    expect(app.get_table("ANOVA")).to_have_count(0)
    app.save_screenshot("lasso-fit")

    app.enter_number("Penalty", 0)
    expect(app.page.get_by_text("It must be above 0")).to_be_visible()
    app.enter_number("Penalty", 0.1)
    app.expect_text("is 0.1, as given")
    expected = lr.fit(tips, "tip", ["total_bill", "size", "day", "smoker"], estimator=lr.Lasso(0.1))
    np.testing.assert_allclose(app.download_frame()["estimate"], expected.coefficients)

    for screen, text in (
        ("Data", "total_bill"),
        ("Predict", "Predicted tip"),
        ("Compare", "lasso regression, penalty 0.1"),
        ("Report", "Kept: total_bill and size"),
        ("Checks", "need least squares"),
    ):
        app.open_screen(screen)
        app.expect_text(text)
        expect(app.main).not_to_contain_text(re.compile(r"(confidence|prediction) interval|Std\. error|Traceback"))
        app.save_screenshot(f"lasso-{screen.lower()}")
    app.click_button("Switch to least squares")
    app.expect_text("Does my conclusion hold?")


def test_rival_is_adopted_and_restored_after_a_reload(app):
    app.add_predictor("size")
    app.open_screen("Compare")
    app.click_button("Pin this model")
    app.click_text("Add ridge and lasso")
    app.click_button("Use Ridge on Model 1")
    expect(app.get_table("Models")).to_contain_text("ridge regression, penalty")
    app.save_screenshot("ridge-compare")
    app.open_screen("Fit")
    app.page.reload()
    app.expect_text("Ridge regression on 2 predictors")
    app.remove_predictor("size")
    app.expect_text("Ridge regression on 1 predictor")
    expect(app.main).not_to_contain_text("Show the working")
    app.save_screenshot("ridge-fit")
