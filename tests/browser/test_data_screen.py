"""The Data screen: how a file is read, overrides and filters."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.driver import serve_checkout
from tests.support import HOSTILE_NAMES, READER_CASES, create_noisy_frame, create_workbook

EXPORT = (
    "Umsatz 2024;;\n;;\nFiliale;Werbung;Umsatz\nKöln;1,5;1.200,50 €\nBonn;2,5;1.900,00 €\nUlm;4,0;3.100,25 €\n"
    "Trier;5,5;3.900,00 €\nKiel;7,0;5.400,00 €\nGesamt;20,5;15.500,75 €\n"
).encode("cp1252")
SPEND, SALES = [1.5, 2.5, 4, 5.5, 7], [1200.5, 1900, 3100.25, 3900, 5400]


def set_column_type(app, column_type):
    app.page.get_by_role("radio", name=column_type, exact=True).click()
    app.wait_until_idle()


def test_european_export_is_read_and_its_total_can_be_restored(app):
    app.upload_file("export.csv", EXPORT)
    app.expect_text('line 9 ("Gesamt")')
    np.testing.assert_allclose(app.download_frame()["estimate"], np.polyfit(SPEND, SALES, 1)[::-1])
    app.open_screen("Data")
    app.expect_text("with semicolons between the cells, and the header on line 3")
    expect(app.get_table("The file as saved")).to_contain_text("above the table")
    expect(app.get_table("The table as read")).to_contain_text("1200.5")
    summary = app.get_table("Columns").get_by_role("row", name="Werbung").get_by_role("cell")
    expect(summary).to_contain_text(["4.100", "2.219", "2.500", "4.000", "5.500", "1.5 to 7"])
    app.click_button("Put it back")
    app.expect_text("6 rows and 3 columns")
    app.click_button("Undo my changes")
    app.expect_text("5 rows and 3 columns")
    app.click_text("Change how the file is read")
    app.enter_number("Last line of data", 7)
    app.expect_text("4 rows and 3 columns")
    app.open_screen("Fit")
    app.expect_text("Fitted on 4 rows")


def test_ambiguity_note_offers_alternative_in_one_click(app):
    app.upload_file("doubt.tsv", b"x\ty\n1,200\t3\n2,500\t5\n4,100\t9\n")
    app.expect_text('"1,200" could mean 1200 or 1.2')
    slope = app.download_frame()["estimate"][1]
    app.click_button("Read it as 1.2")
    expect(app.main).not_to_contain_text("could mean")
    np.testing.assert_allclose(app.download_frame()["estimate"][1], 1000 * slope)


def test_clean_file_has_no_notes_and_model_persists_across_screens(app):
    app.upload_file("clean.csv", create_noisy_frame(30, 3))
    app.click_text("Add all")
    app.open_screen("Data")
    app.expect_text("30 rows and 4 columns, from UTF-8 text with commas")
    expect(app.main.get_by_test_id("stMarkdown").filter(has_text="read as")).to_have_count(0)
    expect(app.get_chart("Correlations").locator(".xtick text")).to_have_text(["x0", "x1", "x2", "y"])
    expect(app.get_chart("Scatter matrix")).to_be_visible()
    app.click_text("Example")
    expect(app.page.get_by_role("combobox", name="Response")).to_have_value("tip")
    app.click_text("Your file")
    app.open_screen("Fit")
    app.expect_text("The 3 predictors")


def test_filter_is_reported_in_results_and_download(app, tips):
    app.open_screen("Data")
    app.select_option("Keep rows where", "day")
    app.select_option("Value", "Sun")
    app.click_button("Add filter")
    app.expect_text("76 of 244 rows pass")
    app.open_screen("Fit")
    app.expect_text('those where "day" is "Sun"')
    report, sunday = app.download_frame(), tips[tips["day"] == "Sun"]
    np.testing.assert_allclose(report["estimate"], np.polyfit(sunday["total_bill"], sunday["tip"], 1)[::-1])
    assert "76 of 244" in report["notes"][0]
    app.open_screen("Data")
    app.click_button('"day" is "Sun"')
    app.expect_text("No filter is set")


def test_filter_offers_months_in_calendar_order_and_own_yes_no_words(app):
    frame = create_noisy_frame(24, 1).assign(month=["Mar", "Jan", "Feb", "Dec"] * 6, paved=["Y", "N", "N"] * 8)
    app.upload_file("roads.csv", frame)
    app.open_screen("Data")
    expect(app.get_table("Columns")).to_contain_text("Y: 8, N: 16")
    for column, expected in (("month", ["Jan", "Feb", "Mar", "Dec"]), ("paved", ["Y", "N"])):
        app.select_option("Keep rows where", column)
        field = app.page.get_by_role("combobox", name="Value")
        field.scroll_into_view_if_needed()
        app.wait_until_idle()  # a scroll that is reported after the click closes the dropdown
        field.click()
        expect(app.page.get_by_role("option")).to_contain_text(expected)
        app.page.keyboard.press("Escape")
    app.select_option("Value", "Y")
    app.click_button("Add filter")
    app.expect_text("8 of 24 rows pass")
    expect(app.get_button('"paved" is "Y"')).to_be_visible()


def test_unusable_file_can_be_corrected_while_previous_data_stays(app):
    app.upload_file("codes.csv", b"dose,y\n01,2\n02,5\n03,5\n")
    app.expect_text("The earlier data is still in use")
    app.expect_text("tip = ")
    app.click_text("See the file, and change how it is read")
    app.expect_text('codes such as "01"')
    set_column_type(app, "number")
    app.expect_text("3 rows and 2 columns")
    app.open_screen("Fit")
    app.expect_text("y = 1 + 1.5 × dose")


def test_sheet_can_be_selected(app):
    rows = [[1, 2], [2, 5], [3, 5]]
    app.upload_file("book.xlsx", create_workbook({"2023": [["a", "b"], *rows], "2024": [["c", "d"], *rows]}))
    app.expect_text('also holds "2024"')
    app.open_screen("Data")
    app.select_option("Sheet", "2024")
    app.expect_text('from the sheet "2024"')
    app.open_screen("Fit")
    app.expect_text("d = 1 + 1.5 × c")


def test_pasted_cells_are_fitted(app):
    app.click_button("Or paste cells")
    app.page.get_by_role("textbox", name="Cells").fill("x\ty\n1\t2\n2\t5\n3\t5\n")
    app.click_button("Use these cells")
    app.expect_text("y = 1 + 1.5 × x")


def test_hostile_names_are_rendered_as_text(app):
    frame = create_noisy_frame(30, len(HOSTILE_NAMES) - 1).set_axis(HOSTILE_NAMES, axis=1).astype(object)
    frame.iloc[9] = "![a](b.png)"
    app.upload_file("names.csv", frame)
    app.open_screen("Data")
    app.expect_text("![a](b.png)")
    expect(app.get_chart("Correlations").locator(".ytick text")).to_contain_text(HOSTILE_NAMES[:4])
    expect(app.main.locator("a[href], img")).to_have_count(0)


def test_direct_link_opens_data_screen_on_new_server(open_app):
    with serve_checkout() as url:
        app = open_app(f"{url}data", first_chart="Correlations")
        expect(app.page).to_have_title("Linreg")
        app.open_screen("Fit")
        app.expect_text("tip = ")
        app.page.goto("about:blank")


def test_column_type_of_example_can_be_changed(app):
    app.add_predictor("size")
    app.add_predictor("smoker")
    app.open_screen("Data")
    app.select_option("Change the type of", "size")
    set_column_type(app, "text")
    app.open_screen("Fit")
    expect(app.get_table("Coefficients")).to_contain_text("size[6]")
    expect(app.get_table("Coefficients")).to_contain_text("smoker[Yes]")


def test_missing_code_can_be_restored_and_set_per_column(app):
    app.upload_file("trust.csv", b"trust,score\n1,20\n5,41\n99,30\n3,33\n2,24\n4,99\n")
    app.expect_text('In "trust", 99 (1 row) is read as missing')
    app.expect_text("Fitted on 5 rows")
    app.save_screenshot("missing code")
    app.click_button("Put it back")
    app.expect_text("Fitted on 6 rows")
    app.open_screen("Data")
    expect(app.get_chart("Scatter matrix")).to_be_visible()  # also of only two columns
    app.select_option("Change the type of", "score")
    codes = app.page.get_by_role("combobox", name="Its codes for missing")
    codes.click()
    codes.fill("99")
    codes.press("Enter")
    app.expect_text('Cells that say "99" are read as missing in "score"')
    app.page.keyboard.press("Escape")  # an open dropdown hides the rest of the page from role queries
    app.save_screenshot("missing codes")
    app.open_screen("Fit")
    np.testing.assert_allclose(
        app.download_frame()["estimate"], np.polyfit([1, 5, 99, 3, 2], [20, 41, 30, 33, 24], 1)[::-1]
    )


def test_overrides_persist_for_files_with_same_columns(app):
    stores = b"store,size,sales\n101,1,3\n101,2,5\n205,3,9\n205,5,8\n310,4,7\n310,6,12\n"
    app.upload_file("january.csv", stores)
    app.open_screen("Data")
    app.select_option("Change the type of", "store")
    set_column_type(app, "text")
    app.open_screen("Fit")
    expect(app.get_table("Coefficients")).to_contain_text("store[205]")
    app.upload_file("february.csv", stores.replace(b"310", b"420"))
    expect(app.get_table("Coefficients")).to_contain_text("store[420]")
    app.upload_file("other.csv", b"store,y\n1,2\n2,5\n3,5\n")
    app.expect_text("y = 1 + 1.5 × store")
    app.upload_file("march.csv", stores.replace(b"310", b"530"))
    expect(app.get_table("Coefficients")).to_contain_text("store[530]")
    app.open_screen("Data")
    app.click_button("Undo my changes")
    app.open_screen("Fit")
    expect(app.get_table("Coefficients")).not_to_contain_text("store[")


def test_new_rows_use_training_schema_and_keep_spelling(app):
    app.upload_file("vans.csv", (READER_CASES / "new_rows_grouping_vans.csv").read_bytes())
    app.open_screen("Predict")
    app.click_text("Upload new rows")
    app.upload_file(
        "new.csv", b"km;seen;sim\n12.500;01/03/2026;89440000000000000017\n", app.main, expected_text="1 of 1 row"
    )
    app.save_screenshot("new rows")
    inputs, prediction = app.download_file("Download CSV")[1].decode().splitlines()[1].split(",198")[:2]
    assert (inputs, prediction[:6]) == ("12.500,01/03/2026,89440000000000000017", ".74801")


def test_labelled_response_can_be_selected(app):
    app.upload_file("survey.sav", (READER_CASES / "labelled_response_survey.sav").read_bytes())
    app.select_option("Response", "content")
    app.expect_text('"content" is fitted on its codes')
    app.save_screenshot("labelled response")
    np.testing.assert_allclose(app.download_frame()["estimate"], [-0.00853919350339398, 0.0644081455537303])
    for screen in ("Data", "Checks", "Predict", "Compare", "Report"):
        app.open_screen(screen)
        expect(app.page.get_by_test_id("stException")).to_have_count(0)
