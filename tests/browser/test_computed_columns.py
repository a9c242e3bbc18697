"""The Data screen's editor of computed columns."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support import HOSTILE_NAMES

SCORE = "mean(7 - [A1], [A2], [A3], [A4], [A5], min_count=4)"


def type_formula(app, formula):
    app.get_field("Formula").fill(formula)
    app.wait_until_idle()


def add_column(app, name, formula):
    app.get_field("Name").fill(name)
    app.get_field("Formula").fill(formula)
    app.click_button("Add column")
    expect(app.get_field("Formula")).to_have_value("")


def test_scale_score_from_reversed_items_is_the_response_of_a_report(app, reference):
    path = reference / "textbook" / "bfi.csv"
    app.upload_file("bfi.csv", path.read_bytes())
    app.open_screen("Data")
    expect(app.get_field("Formula")).to_have_count(0)
    app.click_text("Computed columns")
    type_formula(app, "=AVERAGE([A1]; [A2])")
    app.expect_text("At character 14")
    app.save_screenshot("computed-error")
    type_formula(app, SCORE.replace("7 - ", ""))
    app.expect_text("that is 7 - [A1]")
    app.click_text("How to write a formula")
    app.save_screenshot("computed-hint")
    type_formula(app, SCORE)
    app.expect_text("α = 0.704")
    first_row = app.get_table("Preview of the formula").get_by_role("row").nth(1)
    expect(first_row.get_by_role("cell")).to_contain_text(["4", "2", "4", "3", "4", "4"])
    add_column(app, "agreeableness", SCORE)
    app.select_option("Response", "agreeableness")
    app.click_button("Delete agreeableness")
    app.expect_text("because the model uses it")
    app.save_screenshot("computed-list")
    app.page.reload()
    app.open_screen("Fit")
    app.add_predictor("age")
    app.remove_predictor("A1")

    bfi = pd.read_csv(path)
    items = bfi[["A1", "A2", "A3", "A4", "A5"]].assign(A1=7 - bfi["A1"]).dropna(thresh=4)
    expected = np.polyfit(bfi["age"][items.index], items.mean(axis=1), 1)[::-1]
    np.testing.assert_allclose(app.download_frame()["estimate"], expected)
    app.open_screen("Report")
    report = app.download_file("Web page")[1].decode()
    assert SCORE in report
    assert f"{len(items):,}" in report


def test_column_is_edited_deleted_and_restored(app):
    app.open_screen("Data")
    app.click_text("Computed columns")
    add_column(app, HOSTILE_NAMES[2], "[tip] / [size]")
    add_column(app, "group", "bin([size], 3)")
    expect(app.links_and_images).to_have_count(0)
    app.click_button("Edit group")
    expect(app.get_field("Formula")).to_have_value("bin([size], 3)")
    type_formula(app, "bin([size], 4)")
    expect(app.get_table("Preview of the formula")).to_contain_text("under 4")
    app.click_button("Save column")
    app.expect_text("group = bin([size], 4)")
    app.click_button("Delete group")
    expect(app.main).not_to_contain_text("group = ")
    app.click_button("Undo")
    app.expect_text("group = bin([size], 4)")
