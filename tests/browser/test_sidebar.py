"""The sidebar's controls show what is in force, through edits, undo and redo."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

from tests.support import create_noisy_frame


def get_chosen_names(app):
    return app.page.get_by_role("list", name="Chosen predictors").locator(".picker-name").all_inner_texts()


def test_undo_and_redo_move_the_controls_with_the_model(app):
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Robust (HC3)")
    app.add_predictor("size")
    app.select_option("Response", "total_bill")
    expected = app.download_frame()
    for _ in range(3):
        app.get_button("Undo").click()  # without waiting, as a user would
    expect(app.get_button("Undo")).to_be_disabled()
    app.wait_until_idle()
    expect(app.page.get_by_role("combobox", name="Standard errors")).to_have_value("Classical")
    expect(app.page.get_by_role("combobox", name="Response")).to_have_value("tip")
    assert get_chosen_names(app) == ["total_bill"]
    for _ in range(3):
        app.click_button("Redo")
    expect(app.page.get_by_role("combobox", name="Standard errors")).to_have_value("Robust (HC3)")
    assert app.download_frame().equals(expected)


def test_clustered_errors_wait_for_their_column(app, tips):
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Clustered")
    app.expect_text("Clustered errors need a column")
    app.select_option("Cluster by", "size")
    expected = smf.ols("tip ~ total_bill", tips).fit(cov_type="cluster", cov_kwds={"groups": tips["size"]}).bse
    np.testing.assert_allclose(app.download_frame()["std_error"], expected)


def test_picker_searches_counts_missing_values_and_loses_no_rapid_click(app):
    frame = create_noisy_frame(200, 30)
    frame.loc[:6, "x21"] = np.nan
    app.upload_file("wide.csv", frame)
    search = app.page.get_by_role("searchbox", name="Search columns")
    search.fill("X2")
    expect(app.page.get_by_role("button", name="Add x21")).to_contain_text("drops 7 rows")
    app.click_button("Add matches")
    search.fill("")
    app.expect_text("The 12 predictors")
    for number in range(20, 28):
        app.page.get_by_role("button", name=f"Remove x{number}").click()
    app.expect_text("The 4 predictors")
    assert get_chosen_names(app) == list(app.download_frame()["term"][1:]) == ["x0", "x2", "x28", "x29"]
    app.click_button("Remove all")
    app.expect_text("No predictor is chosen")
    app.click_button("Add all")
    app.expect_text("The 30 predictors")


def test_column_names_stay_text_in_the_picker(app, tips):
    name = "<img src=x onerror=alert(1)> **b**"
    app.upload_file("names.csv", tips[["total_bill", "size", "tip"]].rename(columns={"size": name}))
    app.add_predictor(name)
    assert get_chosen_names(app) == ["total_bill", name]
    expect(app.page.locator(".picker img")).to_have_count(0)


def test_typed_decimal_comma_is_a_decimal_mark(app):
    app.open_screen("Predict")
    app.enter_number("total_bill", "30,5")
    assert app.download_frame()["total_bill"].tolist() == [30.5]
    app.enter_number("total_bill", "1,000")
    expect(app.page.get_by_test_id("stToast")).to_contain_text("not one unambiguous number")
    expect(app.get_field("total_bill")).to_have_value("30.5")


def test_files_in_use_are_named_and_can_be_removed(app, tips):
    app.upload_file("mine.csv", tips)
    app.send_file("words.csv", tips[["day"]])
    app.expect_text("was not loaded")
    sidebar = app.page.get_by_test_id("stSidebar")
    expect(sidebar).to_contain_text("mine.csv")
    expect(sidebar).not_to_contain_text("words.csv")
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file("new.csv", tips[:3], app.main)
    app.click_button("Remove the file")
    expect(app.main).not_to_contain_text("new.csv")
    app.click_button("Close the file")
    app.expect_text("Restaurant tips")


def test_compare_returns_to_a_pinned_model(app, tips):
    app.click_button("Pin this model")
    app.add_predictor("size")
    app.open_screen("Checks")
    app.click_button("Pin this model")
    app.open_screen("Compare")
    app.expect_text("Model 2: tip on total_bill, size. check In use")
    app.click_button("Use this model")
    app.expect_text("Model 1: tip on total_bill. check In use")
    app.open_screen("Fit")
    assert app.download_frame()["estimate"].tolist() == pytest.approx(
        smf.ols("tip ~ total_bill", tips).fit().params.tolist()
    )
