"""The profiler and the effect plots of the Effects screen."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

import linreg_core as lr
from tests.support import HOSTILE_NAMES, create_noisy_frame


def open_profiler(app, frame):
    """Upload `frame`, whose response is y, and open the Effects screen with every other column as a predictor."""
    app.upload_file("data.csv", frame)
    app.select_option("Response", "y")
    app.click_text("Add all")
    app.open_screen("Effects")


def get_slider(app, name):
    return app.main.get_by_role("slider", name=name, exact=True)


def get_prediction(app):
    return app.main.locator(".profiler dd").first


def read_prediction(app):
    return float(get_prediction(app).inner_text().replace(",", ""))


def move_pointer(app, name, fraction):
    box = get_slider(app, name).bounding_box()
    app.page.mouse.move(box["x"] + fraction * box["width"], box["y"] + box["height"] / 2, steps=4)


def test_all_panels_follow_drag_which_is_one_undo_step_and_reaches_predict(app):
    frame = create_noisy_frame(200, 2)
    frame = frame.assign(product=frame.x0 * frame.x1, y=frame.y + 3 * frame.x0 * frame.x1)
    open_profiler(app, frame)
    expect(app.main.get_by_role("slider")).to_have_count(2)
    curve, initial_text = get_slider(app, "x1").locator(".curve"), get_prediction(app).inner_text()
    move_pointer(app, "x0", 0.5)
    app.page.mouse.down()
    for fraction, slope_sign in ((0.1, -1), (0.8, 1)):
        move_pointer(app, "x0", fraction)
        app.page.wait_for_timeout(700)  # longer than the delay of a commit
        heights = [float(point.split(",")[1]) for point in curve.get_attribute("d").split("L")]
        assert np.sign(heights[0] - heights[-1]) == slope_sign
    app.page.mouse.up()
    app.wait_until_idle()
    x0, text = float(app.get_field("x0").input_value()), get_prediction(app).inner_text()
    expected = smf.ols("y ~ x0 * x1", frame).fit().predict(frame.assign(x0=x0, x1=frame.x1.mean())).iloc[0]
    assert read_prediction(app) == pytest.approx(expected, rel=1e-3)
    app.click_button("Undo")
    expect(get_prediction(app)).to_have_text(initial_text)
    app.click_button("Redo")
    expect(get_prediction(app)).to_have_text(text)
    app.open_screen("Predict")
    app.expect_text(f"Predicted y{text}")
    assert float(app.get_field("x0").input_value()) == x0


def test_values_are_typed_chosen_and_moved_by_keyboard(app):
    frame = create_noisy_frame(90, 2).drop(columns="x0")
    frame = frame.assign(group=list("abc") * 30, paid=["yes", "no"] * 45, day=pd.date_range("2024-01-01", periods=90))
    open_profiler(app, frame)
    app.enter_number("x1", "0,5")
    app.enter_number("day", "2024-02-10")
    get_slider(app, "day").press("ArrowRight")
    get_slider(app, "group").press("End")
    app.main.get_by_role("combobox", name="paid").select_option(label="yes")
    app.get_field("x1").focus()
    app.wait_until_idle()
    expect(app.get_field("day")).to_have_value("2024-02-11")
    reference = smf.ols("y ~ x1 + group + paid + index", frame.reset_index()).fit()
    expected = reference.predict(pd.DataFrame([{"x1": 0.5, "group": "c", "paid": "yes", "index": 41}])).iloc[0]
    assert read_prediction(app) == pytest.approx(expected, rel=1e-3)
    app.enter_number("x1", "wide")
    expect(app.page.get_by_test_id("stToast")).to_contain_text("not one unambiguous number")
    expect(app.get_field("x1")).to_have_value("0.5")
    app.enter_number("x1", 50)
    app.expect_text("Outside the data's range")
    expect(get_slider(app, "x1").locator(".profiler-hatching")).to_be_visible()
    app.click_button("Reset values")
    expect(app.get_field("day")).to_have_value("2024-03-30")


def test_search_holds_predictor_and_reports_extrapolation_and_unreachable_target(app):
    frame = create_noisy_frame(300, 2, correlation=0.9, noise=0.1)
    open_profiler(app, frame := frame.assign(y=frame.y - frame.x0))
    app.click_button("Find settings")
    app.expect_text("They are an extrapolation")
    values = [float(app.get_field(name).input_value()) for name in ("x0", "x1")]
    assert values == pytest.approx([frame.x0.min(), frame.x1.max()], rel=1e-3)
    app.enter_number("x0", 0.5)
    app.select_option("Hold at the current value", "x0")
    app.click_text("Target")
    app.enter_number("Target value", 2.75)
    app.click_button("Find settings")
    expect(get_prediction(app)).to_have_text("2.75")
    expect(app.get_field("x0")).to_have_value("0.5")
    app.enter_number("Target value", 100)
    app.click_button("Find settings")
    app.expect_text("The target 100 is out of reach")


def test_many_predictors_are_ranked_and_folded(app):
    open_profiler(app, create_noisy_frame(2_000, 80).assign(y=lambda frame: frame.y + 100 * frame.x5))
    sliders = app.main.get_by_role("slider")
    expect(sliders).to_have_count(10)
    expect(sliders.first).to_have_accessible_name("x5")
    app.click_text("Show 70 more predictors")
    expect(sliders).to_have_count(80)


def test_hostile_names_stay_text(app):
    names = [*HOSTILE_NAMES, "__proto__", "a_b", "a-b"]
    frame = create_noisy_frame(60, len(names)).set_axis([*names, "y"], axis=1)
    open_profiler(app, frame)
    expect(app.main.locator(".profiler-title")).to_have_text(names)
    get_slider(app, "__proto__").press("End")
    app.page.wait_for_timeout(500)  # the delay of a commit
    app.wait_until_idle()
    assert float(app.get_field("__proto__").input_value()) == pytest.approx(frame["__proto__"].max(), rel=1e-3)
    app.click_text("Effect plots")
    for name in names[-2:]:
        expect(app.get_chart(f"Effect of {name}")).to_be_visible()
    expect(app.links_and_images).to_have_count(0)


def test_fit_links_to_effect_plots_and_plane(app):
    frame = lr.EXAMPLES["tips"].frame()
    app.add_predictor("size")
    app.click_text("See how the prediction changes with each predictor")
    app.click_text("Effect plots")
    assert app.get_traces("Fitted plane")["Fit"]["type"] == "surface"
    assert len(frame) in [trace["n"] for trace in app.get_traces("Effect of size").values()]


def test_profiler_averages_fixed_effects_and_predict_takes_level(app):
    frame = create_noisy_frame(120, 2).assign(unit=list("abcdef") * 20)
    frame = frame.assign(y=frame.y + 5 * (frame.unit == "c"))
    open_profiler(app, frame)
    app.page.get_by_test_id("stSidebar").get_by_text("Fixed effects").first.click()
    app.wait_until_idle()
    app.select_option("Absorb the effects of", "unit")
    app.expect_text("are at their average")
    assert read_prediction(app) == pytest.approx(frame.y.mean(), rel=1e-3)
    app.open_screen("Predict")
    app.enter_number("unit", "c")
    new_row = frame.assign(x0=frame.x0.mean(), x1=frame.x1.mean(), unit="c")
    app.expect_text(f"Predicted y{smf.ols('y ~ x0 + x1 + unit', frame).fit().predict(new_row).iloc[0]:.3f}")
