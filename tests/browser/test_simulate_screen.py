"""The Simulate screen."""

import base64
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import linreg_core as lr
from linreg_core.formatting import format_number


@pytest.fixture
def open_simulator(open_app, server_url):
    return lambda query, chart="Residuals", **options: open_app(f"{server_url}simulate?{query}", chart, **options)


def get_plotted_y(app):
    script = "plot => plot.chartView.figure.data.find(trace => trace.mode === 'markers').y.bdata"
    return np.frombuffer(base64.b64decode(app.get_chart("Data and fit").evaluate(script)))


def get_y_range(app):
    return app.get_chart("Data and fit").evaluate("plot => plot.layout.yaxis.range")


def get_slider(app, label):
    return app.page.get_by_role("slider", name=label, exact=True)


def get_slider_value(app, label):
    return float(get_slider(app, label).get_attribute("aria-valuetext").replace(",", ""))


def get_query(app):
    return dict(parse_qsl(urlsplit(app.page.url).query))


def expect_fitted_slope(app, synthetic):
    frame = synthetic.frame()
    expected = format_number(np.polyfit(frame["x"], frame["y"], 1)[0])
    expect(app.get_table("Estimates beside the truth")).to_contain_text(expected)
    app.wait_until_idle()


def test_plots_follow_drag_and_link_restores_the_axes(open_simulator):
    app = open_simulator("n=137&seed=7")
    initial_range = get_y_range(app)
    mouse, box = app.page.mouse, get_slider(app, "Noise").bounding_box()
    center_y = box["y"] + box["height"] / 2
    mouse.move(box["x"] + 0.2 * box["width"], center_y)
    mouse.down()
    for fraction in (0.5, 0.9, 0.1, 0.7):
        mouse.move(box["x"] + fraction * box["width"], center_y, steps=5)
        synthetic = lr.Synthetic(noise=get_slider_value(app, "Noise"), n=137, seed=7)
        expect_fitted_slope(app, synthetic)
        np.testing.assert_allclose(get_plotted_y(app), synthetic.frame()["y"])
    mouse.up()
    app.page.wait_for_url("**axes=**")
    assert get_y_range(app) == initial_range
    assert get_query(app) == {"n": "137", "noise": f"{synthetic.noise:g}", "seed": "7", "axes": "-5,8,5"}

    visitor = open_simulator(urlsplit(app.page.url).query)
    expect_fitted_slope(visitor, synthetic)
    assert get_y_range(visitor) == initial_range
    visitor.expect_text("rows out of view")
    visitor.click_button("Rescale the axes")
    expect(visitor.main).not_to_contain_text("out of view")
    assert "axes" not in get_query(visitor)

    app.click_button("Undo")
    expect_fitted_slope(app, lr.Synthetic(n=137, seed=7))
    assert get_slider_value(app, "Noise") == 1


def test_touch_and_keys_move_sliders_and_data_reaches_other_screens(open_simulator):
    app = open_simulator("noise=-3&seed=4", has_touch=True)
    app.expect_text('noise cannot be "-3", so it is 1')
    app.press_slider_key("Sample size", "End")
    expect_fitted_slope(app, lr.Synthetic(n=1_000_000, seed=4))
    get_slider(app, "Sample size").tap()
    n = int(get_slider_value(app, "Sample size"))
    app.click_button("New sample")
    expect_fitted_slope(app, synthetic := lr.Synthetic(n=n, seed=5))
    pd.testing.assert_frame_equal(app.download_frame("Download the data"), synthetic.frame())
    app.click_button("Analyse this data")
    app.expect_text(f"{n:,}")
    app.press_slider_key("Noise", "ArrowRight")
    app.open_screen("Simulate")
    expect_fitted_slope(app, lr.Synthetic(noise=1.1, n=n, seed=5))


def test_first_view_fits_a_laptop_and_points_have_hover_labels(open_simulator):
    app = open_simulator("lesson=sample-size")
    app.expect_text("The band closes in")
    navigation = app.page.get_by_test_id("stHeader").bounding_box()
    assert app.get_button("Analyse this data").bounding_box()["y"] >= navigation["y"] + navigation["height"]
    expect(app.get_table("Estimates beside the truth")).to_be_in_viewport(ratio=1)
    expect(app.page.get_by_test_id("stSidebar").get_by_role("slider")).to_have_count(4)
    frame = lr.Synthetic(n=10, noise=2, seed=2).frame()
    residuals = frame["y"] - np.polyval(np.polyfit(frame["x"], frame["y"], 1), frame["x"])
    index = residuals.argmax()
    for title, y in (("Data and fit", frame["y"]), ("Residuals", residuals)):
        expect(app.get_chart(title)).to_be_in_viewport(ratio=1)
        app.hover_point(title, frame["x"][index], y[index])
        expect(app.get_chart(title).locator(".hovertext")).to_contain_text(f"Row {index + 1}x")
    file_name, content = app.download_file("SVG")
    assert (file_name, content.count(b'class="point ')) == ("synthetic-data-and-fit.svg", 10)


def test_checks_detect_violated_assumption_and_offer_fix(open_simulator):
    app = open_simulator("tab=break")
    app.expect_text("All six checks pass")
    app.press_slider_key("Curvature", "End")
    app.expect_text("a nonlinear relationship")
    expect(app.get_button("Fix it")).to_be_in_viewport(ratio=1)
    app.click_button("Fix it")
    app.click_button('Add the square of "x"')
    app.expect_text("All six checks pass")


def test_confounder_is_shown_on_every_tab_until_it_is_restored(open_simulator):
    app = open_simulator("")
    app.select_option("Lesson", "An omitted confounder")
    app.expect_text("x has no effect")
    open_simulator(urlsplit(app.page.url).query).expect_text("x has no effect")
    for tab in ("Fit it yourself", "Overfitting", "Repeat it 1,000 times", "Noise and sample size"):
        app.page.get_by_role("tab", name=tab).click()
        app.wait_until_idle()
        app.expect_text("Assumptions are broken by an omitted confounder")
        expect(get_slider(app, "Omitted confounder")).to_be_visible()
        assert get_slider_value(app, "Omitted confounder") == 4
    assert "lesson" not in get_query(app)
    app.click_button("Restore every assumption")
    expect_fitted_slope(app, lr.Synthetic(slopes=(0,), n=500))


def test_coverage_manual_fit_and_overfitting_lessons(open_simulator):
    app = open_simulator("")
    app.select_option("Lesson", "Why robust errors")
    coverage = lr.repeat(lr.Synthetic(n=200, growth=50)).coverage
    app.expect_text(f"Classical coverage{coverage['classical']:.1%}Robust (HC3) coverage{coverage['HC3']:.1%}")
    app.expect_text("If the assumptions held, you would need 28 rows")
    app.click_text("Fit it yourself")
    app.expect_text("Your sum of squares")
    expect(app.get_chart("Your line")).to_be_visible()
    app.drag_path("Your line", [(0.9, 1), (0.9, 3)])
    assert get_slider_value(app, "Your slope") == pytest.approx(2, abs=0.1)
    assert get_slider_value(app, "Your intercept") == 1
    app.click_button("Show me the best line")
    app.expect_text("very close to the least-squares line")
    app.select_option("Lesson", "Too many terms")
    app.press_slider_key("Degree", "End")
    app.expect_text("At degree 15")
    app.page.wait_for_url("**tab=overfit&degree=15*lesson=overfitting")
