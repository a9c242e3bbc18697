"""From a file with many missing values to a model, by the picker's costs, the offer and the sidebar."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import linreg_core as lr
from tests.support import create_noisy_frame


def test_ames_has_two_ways_on_after_add_all(app, reference):
    path = reference / "textbook" / "ames.csv"
    frame = lr.read_table(path).frame
    app.upload_file("ames.csv", path.read_bytes())
    app.select_option("Response", "price")
    app.click_button("Add all")
    app.expect_text("Missing values leave 0 of 2,930 rows")
    app.save_screenshot("missing-offer")
    sparse = frame.columns[frame.isna().mean() >= 0.1]
    app.click_button(f"Leave out the {len(sparse)} sparse columns")
    app.expect_text(f"{frame.drop(columns=sparse).isna().any(axis=1).sum()} of 2,930 rows are left out")
    expect(app.get_button("Fill in missing values")).to_have_count(0)
    app.click_button("Undo")
    app.open_screen("Checks")
    app.click_button("Fill in missing values")
    app.open_screen("Fit")
    app.expect_text("can bias coefficients")
    expect(app.page.get_by_test_id("stSidebar")).to_contain_text("Also in force: missing values filled in")
    assert "Lot.Frontage[missing]" in list(app.download_frame()["term"])
    app.save_screenshot("missing-filled")


def test_picker_costs_follow_the_model_and_the_sidebar_pools_levels(app):
    frame = create_noisy_frame(100, 3).assign(zone=[*"ab" * 47, *"ccddee"])[["x1", "x0", "x2", "zone", "y"]]
    frame.loc[:19, "x0"], frame.loc[15:29, "x2"] = np.nan, np.nan
    app.upload_file("survey.csv", frame)
    button = app.page.get_by_role("button", name="Add x2")
    expect(button).to_contain_text("drops 15 rows")
    app.add_predictor("x0")
    expect(button).to_contain_text("drops 10 rows")
    app.expect_text("Missing values leave 80 of 100 rows")
    app.save_screenshot("missing-costs")
    app.click_text("Missing values and rare levels")
    app.click_text("Fill in the value")
    expect(button).to_contain_text("15 missing")
    app.remove_predictor("x1")
    app.add_predictor("zone")
    app.click_text("Pool rare levels")
    app.expect_text("x0[missing]")
    expect(app.get_table("Coefficients")).to_contain_text("zone[")
    app.save_screenshot("missing-pooled")
    expected = lr.fit(frame, "y", ["x0", "zone"], missing="impute", min_level_count=10).terms
    pd.testing.assert_frame_equal(app.download_frame()[["term", "estimate"]], expected[["term", "estimate"]])


def test_predictor_that_is_computed_from_another_has_no_input(app, tips):
    spec = lr.Spec("tip", ("total_bill", "square"), computed={"square": "[total_bill] ^ 2"})
    app.upload_file("bills.csv", tips)
    app.send_file("analysis.json", lr.SavedAnalysis(spec).to_bytes())
    app.expect_text("is computed as")
    expect(app.get_field("square")).to_have_count(0)
    app.enter_number("total_bill", 30)
    app.expect_text(f"{np.polyval(np.polyfit(tips['total_bill'], tips['tip'], 2), 30):.3f}")
