"""The Fit screen."""

import numpy as np
import pytest
from playwright.sync_api import expect

import linreg_core as lr
from tests.browser.driver import serve_checkout
from tests.support import HOSTILE_NAMES, create_noisy_frame

TEN_POINTS = lr.EXAMPLES["ten_points"].frame()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_opens_on_fitted_example_with_uploader_in_viewport(open_app, server_url, scheme):
    app = open_app(server_url, color_scheme=scheme)
    app.expect_text("tip is on average higher by $0.105")
    expect(app.page.get_by_test_id("stFileUploaderDropzone")).to_be_in_viewport()
    for title in ("Data and fit", "Residuals"):
        expect(app.get_chart(title)).to_be_in_viewport(ratio=1)
    expect(app.get_table("Coefficients").get_by_role("row").nth(1)).to_be_in_viewport(ratio=1)
    background = {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 28)"}[scheme]
    expect(app.page.get_by_test_id("stApp")).to_have_css("background-color", background)


def test_ten_points_from_upload_to_download(app):
    app.upload_file("ten.csv", TEN_POINTS)
    app.expect_text("y = 154.5 + 117.88 × x")
    assert app.download_frame()["estimate"].tolist() == pytest.approx(
        [154.5454545454545, 117.87878787878788], rel=1e-15
    )
    app.hover_point("Data and fit", 4, 750)
    expect(app.page.locator(".hovertext")).to_contain_text("Row 6x: 4y: 750")
    app.click_text("Show the working")
    app.expect_text("= 9725")
    app.expect_text("= 82.5")


def test_diabetes_with_last_30_rows_held_out(app):
    app.select_option("Example", "Diabetes")
    app.expect_text("442 patients")
    app.click_text("Hold out test rows")
    app.click_text("Last rows")
    app.enter_number("Rows to hold out", 30)
    app.expect_text("412 training rows alone")
    test_row = app.get_table("Training and test error").get_by_role("row").last
    expect(test_row).to_contain_text("3035.06")
    assert round(float(test_row.get_by_role("cell").last.inner_text()), 2) == 0.41
    slope = app.download_frame().iloc[1]
    assert slope["estimate"] == pytest.approx(941.43097333, abs=5e-9)
    assert "412 training rows" in slope["fitted_on"]


def test_boston_with_all_predictors_and_random_holdout(app, boston_csv):
    app.upload_file("boston.csv", boston_csv)
    app.click_text("Add all")
    app.expect_text("13 predictors account")
    app.click_text("Hold out test rows")
    app.click_text("Random share")
    app.enter_number("Test share", 0.7)
    app.enter_number("Split seed", 1)
    app.expect_text("a random 70%, seed 1")
    expect(app.get_table("Training and test error").get_by_role("row").last).to_contain_text("0.7095")
    traces = app.get_traces("Residuals")
    assert (traces["Training"]["n"], traces["Test"]["n"]) == (151, 355)
    assert traces["Training"]["color"] != traces["Test"]["color"]
    app.page.get_by_role("radio", name="NOX", exact=True).click()
    expect(app.get_chart("Effect plot").locator(".xtitle")).to_have_text("NOX")


def test_synthetic_predictions_outside_range_are_flagged(app):
    frame = lr.Synthetic().frame()
    line = np.polyfit(frame.x, frame.y, 1)
    app.click_text("Synthetic")
    expect(app.get_table("Coefficients")).to_contain_text("True value")
    app.expect_text("True line")
    for x in (2, 3, 0.5):
        app.enter_number("x", x)
        app.expect_text(f"Predicted y{np.polyval(line, x):.3f}")
        expect(app.main.get_by_text("Outside the data's range")).to_have_count(int(x > 1))


def test_million_rows_give_density_plot_and_two_predictors_give_plane(app):
    app.click_text("Synthetic")
    app.press_slider_key("Noise", "ArrowRight")
    app.expect_text("noise with SD 1.1")
    app.press_slider_key("Sample size", "End")
    app.expect_text("Fitted on 1,000,000 rows")
    assert app.get_traces("Data and fit")["Rows (density)"]["type"] == "heatmap"
    app.click_text("True line and seed")
    app.enter_number("Number of predictors", 2)
    app.expect_text("The 2 predictors")
    app.open_screen("Effects")
    app.click_text("Effect plots")
    assert app.get_traces("Fitted plane")["Fit"]["type"] == "surface"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "binary data"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n", "Too few rows"),
        (b"a,b\n1,pear\n2,plum\n", "two columns of numbers"),
    ],
    ids=["empty", "binary", "header only", "one row", "text"],
)
def test_unreadable_file_shows_error_and_keeps_previous_fit(app, content, message):
    app.upload_file("good.csv", create_noisy_frame(30, 3))
    app.click_text("Add all")
    app.expect_text("The 3 predictors")
    previous_terms = app.download_frame()
    app.upload_file("bad.csv", content)
    app.expect_text(message)
    assert app.download_frame().equals(previous_terms)


def test_invalid_model_shows_error_and_can_be_corrected(app):
    app.select_option("Example", "Ten points")
    app.click_text("Curve, intercept and level")
    app.enter_number("Polynomial degree", 10)
    app.expect_text("Too few rows")
    app.enter_number("Polynomial degree", 2)
    app.click_text("Remove all")
    app.expect_text("No predictor is chosen")
    app.click_text("Add all")
    app.expect_text("x^2")


def test_each_data_source_keeps_its_model(app):
    app.select_option("Response", "total_bill")
    app.expect_text("total_bill = 6.75")
    app.upload_file("mine.csv", create_noisy_frame(30, 2).reset_index(names="id"))
    app.click_text("Add all")
    app.expect_text("The 2 predictors")
    app.click_text("Example")
    app.expect_text("total_bill = 6.75")
    app.click_text("Your file")
    app.expect_text("The 2 predictors")


def test_hostile_names_are_rendered_as_text(app):
    requests = []
    app.page.on("request", lambda request: requests.append(request.url))
    app.upload_file("**a** [b].csv", create_noisy_frame(30, len(HOSTILE_NAMES) - 1).set_axis(HOSTILE_NAMES, axis=1))
    app.click_text("Add all")
    app.expect_text("The 6 predictors")
    terms = app.get_table("Coefficients").locator("tbody th").all_inner_texts()
    assert [term.replace("\u2060", "").strip() for term in terms[1:]] == HOSTILE_NAMES[:-1]
    expect(app.get_chart("Coefficient plot").locator(".ytick")).to_contain_text(HOSTILE_NAMES[:4])
    expect(app.links_and_images).to_have_count(0)
    assert not any("b.png" in url for url in requests)


def test_sessions_are_isolated(open_app, server_url):
    first_app, second_app = open_app(server_url), open_app(server_url)
    first_app.upload_file("data.csv", TEN_POINTS)
    expect(second_app.page.get_by_text("Your file")).to_have_count(0)
    second_app.upload_file("data.csv", TEN_POINTS * [1, -1])
    first_app.click_text("Example")
    first_app.click_text("Your file")
    first_app.expect_text("y = 154.5 + 117.88 × x")
    second_app.expect_text("y = -154.5 - 117.88 × x")


def test_long_equation_is_folded_and_coefficients_stay_in_viewport(app):
    app.upload_file("wide.csv", create_noisy_frame(200, 12))
    app.click_text("Add all")
    app.expect_text("The 12 predictors")
    equation = app.page.locator(".finding code")
    folded_height = equation.bounding_box()["height"]
    expect(app.get_table("Coefficients").get_by_role("row").nth(1)).to_be_in_viewport()
    app.click_button("Show the whole equation")
    assert equation.bounding_box()["height"] > folded_height


def test_slider_drag_redraws_under_the_current_model_and_is_one_undo_step(app):
    app.click_text("Synthetic")
    app.click_text("Curve, intercept and level")
    app.enter_number("Polynomial degree", 2)
    app.expect_text("x^2")
    slider, equation = app.page.get_by_role("slider", name="Noise"), app.page.locator(".finding code")
    slider.scroll_into_view_if_needed()
    box, initial_equation = slider.bounding_box(), equation.inner_text()
    y = box["y"] + box["height"] / 2
    app.page.mouse.move(box["x"] + 0.1 * box["width"], y)
    app.page.mouse.down()
    app.page.mouse.move(box["x"] + 0.5 * box["width"], y, steps=5)
    app.page.wait_for_timeout(600)
    app.page.mouse.move(box["x"] + box["width"], y, steps=5)
    frame = lr.Synthetic(noise=10).frame()
    coefficients = np.polyfit(frame.x, frame.y, 2)
    fitted = np.polyval(coefficients, frame.x)
    expect(equation).to_contain_text(f"{abs(coefficients[0]):.2f}")
    assert app.get_canvas_pixel("Data and fit", frame.x[0], frame.y[0])[3] > 180
    assert app.get_canvas_pixel("Residuals", fitted[0], frame.y[0] - fitted[0])[3] > 180
    expect(app.main).to_contain_text("noise with SD 1.")  # not committed yet
    app.page.mouse.up()
    app.expect_text("noise with SD 10.")
    app.click_button("Undo")
    expect(equation).to_have_text(initial_equation)
    expect(slider).to_have_attribute("aria-valuetext", "1")


def test_slider_commits_on_a_screen_without_a_preview(app):
    app.click_text("Synthetic")
    app.open_screen("Predict")
    app.press_slider_key("Noise", "ArrowRight")
    app.expect_text("noise with SD 1.1")


def test_overview_follows_rapid_predictor_edits_and_their_undo(app):
    app.upload_file("data.csv", create_noisy_frame(200, 5))
    app.click_text("Add all")
    for label in ("Remove x1", "Remove x2", "Add x1"):
        app.page.get_by_role("button", name=label, exact=True).click()
    app.expect_text("The 4 predictors")
    expect(app.page.locator("html.is-previewing")).to_have_count(0)
    app.click_button("Undo")
    app.expect_text("The 3 predictors")


@pytest.mark.parametrize(
    ("body", "status"),
    [("{", 400), ('{"token": "unknown", "predictor": null, "show_equation": false}', 404)],
)
def test_preview_route_refuses_invalid_requests(app, body, status):
    script = "body => fetch('fit/preview', {method: 'POST', body}).then(response => response.status)"
    assert app.page.evaluate(script, body) == status


def test_direct_link_opens_fit_screen_on_new_server(open_app):
    with serve_checkout() as url:
        app = open_app(f"{url}fit")
        expect(app.page).to_have_title("Linreg")
        expect(app.page.get_by_role("dialog")).to_have_count(0)
        app.page.goto("about:blank")
