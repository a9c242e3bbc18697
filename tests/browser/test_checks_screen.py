"""The Checks screen, and the exclusion of rows."""

import numpy as np
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.support import create_noisy_frame

ANSCOMBE_3 = lr.EXAMPLES["anscombe_3"].frame()


def test_fix_is_applied_in_one_click_and_undone(app):
    app.select_option("Example", "Gapminder")
    app.expect_text("is an average over a curve")
    app.click_text("See the checks and fixes")
    app.click_button('Take the log of "gdpPercap"')
    expect(app.get_table("Checks before and after")).to_contain_text("LinearityProblemOK")
    app.click_button('Cluster the errors by "country"')
    app.expect_text("The clustered errors already allow for this")
    app.expect_text('Already in place before it: Take the log of "gdpPercap".')
    app.expect_text('draws of clusters of "country"')
    app.open_screen("Fit")
    frame = lr.EXAMPLES["gapminder"].frame()
    groups = {"groups": frame["country"].factorize()[0]}
    reference_fit = smf.ols("lifeExp ~ np.log(gdpPercap)", frame).fit(cov_type="cluster", cov_kwds=groups)
    np.testing.assert_allclose(app.download_frame()["std_error"], reference_fit.bse)
    app.open_screen("Checks")
    app.click_button("Undo")
    app.click_button("Undo")
    app.expect_text('The residuals curve along "gdpPercap"')
    app.click_text("Statistics")
    app.expect_text("RESET F =")


def test_clicked_row_is_highlighted_excluded_on_every_screen_and_restored(app):
    app.upload_file("third.csv", b"A title\n\n" + ANSCOMBE_3.to_csv(index=False).encode())
    app.click_point("Data and fit", 13, 12.74)
    expect(app.get_table("Selected rows")).to_contain_text("12.74")
    assert app.get_traces("Residuals")["Selected"]["n"] == 1
    app.click_button("Exclude from the fit")
    app.expect_text("Row 6 is excluded")
    assert {"Fit", "With the excluded rows", "Excluded"} <= app.get_traces("Data and fit").keys()
    table = app.download_frame()
    np.testing.assert_allclose(table["estimate"], smf.ols("y ~ x", ANSCOMBE_3.drop(2)).fit().params)
    assert "row 6" in table["notes"][0]
    for screen in ("Data", "Checks", "Predict", "Compare", "Fit"):
        app.open_screen(screen)
        app.expect_text("Row 6 is excluded")
    app.click_button("Put back")
    app.expect_text("Without row 6,")


def test_exclusion_ends_with_notice_and_returns_with_its_file(app):
    app.upload_file("third.csv", ANSCOMBE_3)
    app.open_screen("Checks")
    app.click_button("Exclude row 4")
    app.upload_file("third.csv", ANSCOMBE_3[::-1])
    expect(app.page.get_by_test_id("stToast")).to_contain_text("The exclusion of row 4 belongs to the earlier data")
    app.expect_text("Without row 10,")
    app.upload_file("third.csv", ANSCOMBE_3, expected_text="Row 4 is excluded")


def test_lasso_selects_rows_of_density_plot_and_robustness_runs_on_demand(app):
    frame = create_noisy_frame(40_000, 1)
    app.upload_file("many.csv", frame)
    app.open_screen("Checks")
    app.drag_lasso("Linearity", [(0, 0), (1, 0), (1, 1), (0, 1)])
    count = app.page.get_by_text("rows selected").inner_text().split()[0]
    assert 3_500 < int(count.replace(",", "")) < 5_800
    app.click_button("Clear the selection")
    app.click_button("Estimate it in five ways")
    app.expect_text("cannot be told from zero")
