"""Result tables on the screen: alignment, marks, sorting, labels and size."""

import calendar
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support import create_noisy_frame

# For each column, the x coordinate of the first and of the last decimal point in each cell.
DECIMAL_POINTS_SCRIPT = """table => [...table.tHead.rows[0].cells].slice(1).map(({cellIndex}) =>
    [...table.tBodies[0].rows].map(row => {
        const walker = document.createTreeWalker(row.cells[cellIndex], NodeFilter.SHOW_TEXT), positions = [];
        while (walker.nextNode()) {
            const index = walker.currentNode.data.indexOf("."), range = new Range();
            if (index < 0) continue;
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + 1);
            positions.push(range.getBoundingClientRect().x);
        }
        return positions;
    }))"""


def create_mixed_scale_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)) * [0.001, 1, 1000, 1], columns=["tiny", "unit", "huge", "noise"])
    return frame.assign(y=frame @ [-90_000, 12, 0.003, 0] + 50 + rng.normal(size=200))


def fit_all_columns(app, frame):
    app.upload_file("data.csv", frame)
    app.click_text("Add all")
    return app.get_table("Coefficients").first


def test_decimal_points_align_and_clear_effects_are_marked(app):
    table = fit_all_columns(app, create_mixed_scale_frame())
    expect(table.get_by_role("rowheader")).to_have_count(5)
    for column in table.evaluate(DECIMAL_POINTS_SCRIPT):
        for number_index in (0, -1):
            assert np.ptp([positions[number_index] for positions in column if positions]) < 0.6
    expect(table.get_by_role("cell", name=re.compile(r"< 0\.001.*clear effect"))).to_have_count(3)
    expect(table.get_by_role("row", name="noise").get_by_role("cell", name="clear effect")).to_have_count(0)
    app.expect_text("Clear effect: p < 0.05")


def test_header_sorts_by_value_with_a_click_or_a_key(app):
    table = fit_all_columns(app, create_mixed_scale_frame())
    names, header = table.get_by_role("rowheader"), table.get_by_role("columnheader", name="p-value")
    table.get_by_role("button", name="t", exact=True).click()
    expect(names.first).to_have_text("tiny")  # the only large negative t
    header.get_by_role("button").press("Enter")
    expect(header).to_have_attribute("aria-sort", "ascending")
    expect(names.nth(3)).to_have_text("huge")  # the largest of four p-values that all show as < 0.001
    app.page.keyboard.press("Space")
    expect(names.first).to_have_text("noise")
    app.click_text("More statistics")
    expect(names.first).to_have_text("noise")
    header.click()
    expect(names).to_have_text(["(Intercept)", "tiny", "unit", "huge", "noise"])


def test_months_yes_no_words_and_long_names(app):
    months, long_name = list(calendar.month_abbr)[1:], "How satisfied were you with the service " * 3 + "overall"
    frame = create_noisy_frame(120, 1).rename(columns={"x0": long_name})
    frame.insert(0, "month", months[::-1] * 10)
    frame.insert(1, "member", ["Y", "N", "N", "Y", "N"] * 24)
    table = fit_all_columns(app, frame)
    expect(table.get_by_role("rowheader", name="month")).to_have_text(
        [f"month[{name}]" for name in months if name != "Apr"]
    )
    expect(table.get_by_role("rowheader", name="member")).to_have_text("member[Y]")
    expect(table.get_by_role("rowheader", name=long_name)).to_be_visible()
    assert table.evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
    app.open_screen("Predict")
    app.select_option("member", "N")
    assert app.download_frame()["member"].tolist() == ["N"]


def test_new_rows_show_labels_and_download_documented_names(app):
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file("new.csv", b"total_bill\n9\n100\n20.5\n", app.main, expected_text="3 of 3 rows")
    table = app.get_table("Predictions")
    labels = ["Row", "Predicted tip", "95% confidence interval", "95% prediction interval", "total_bill", "Note"]
    expect(table.get_by_role("columnheader")).to_have_text(labels)
    table.get_by_role("button", name="Predicted tip").click()
    expect(table.get_by_role("rowheader")).to_have_text(["2", "4", "3"])
    assert {"prediction", "ci_low", "ci_high", "pi_low", "pi_high"} <= set(app.download_frame())


def test_long_table_draws_rows_on_demand_and_searches_all(app):
    rng = np.random.default_rng(0)
    sites = np.repeat([f"site {index:03}" for index in range(600)], 3)
    app.upload_file("sites.csv", pd.DataFrame({"site": sites, "x": rng.normal(size=1800), "y": rng.normal(size=1800)}))
    app.add_predictor("site")
    table = app.get_table("Coefficients")
    names = table.get_by_role("rowheader")
    expect(table).to_have_attribute("aria-rowcount", "602")
    initial_count = names.count()
    assert initial_count < 200
    names.last.scroll_into_view_if_needed()
    expect(names.nth(initial_count)).to_be_attached()
    app.page.get_by_role("searchbox", name="Find in Coefficients").fill("599")
    expect(names).to_have_text(["site[site 599]"])


def test_wide_table_draws_columns_on_demand(app):
    app.upload_file("wide.csv", create_noisy_frame(20, 50))
    app.open_screen("Data")
    headers = app.get_table("The table as read").get_by_role("columnheader")
    expect(headers).to_have_count(30)
    headers.last.scroll_into_view_if_needed()
    expect(headers.last).to_have_text("y")
