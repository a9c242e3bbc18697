"""The component that draws every chart."""

import base64
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import create_noisy_frame

CHART = "Data and fit"
FRAME = pd.DataFrame({"x": [1.5, 2, 3, 4, 5, 6.5], "y": [10, 42, 21, 63, 34, 75]})


@pytest.fixture
def small_app(app):
    app.upload_file("small.csv", FRAME)
    return app


def test_click_toggles_a_row_and_lasso_and_box_only_add_rows(small_app):
    app = small_app
    app.click_point(CHART, 2, 42)
    expect(app.page.get_by_text("1 row selected")).to_be_visible()
    app.drag_lasso(CHART, [(1.7, 30), (2.3, 30), (2.3, 55), (1.7, 55)])
    expect(app.page.get_by_text("1 row selected")).to_be_visible()
    app.get_chart(CHART).locator("[data-val=select]").click()
    app.drag_path(CHART, [(1.7, 0), (3.5, 55)])
    expect(app.page.get_by_text("2 rows selected")).to_be_visible()
    expect(app.get_chart(CHART).locator(".selectionlayer path")).to_have_count(0)
    app.click_point(CHART, 2, 42)
    expect(app.page.get_by_text("1 row selected")).to_be_visible()
    assert app.get_traces("Residuals")["Selected"]["n"] == 1


def test_points_follow_a_zoom_that_survives_a_selection(small_app):
    app = small_app
    app.drag_path(CHART, [(1.7, 0), (4.5, 80)])
    app.click_point(CHART, 4, 63)
    expect(app.page.get_by_text("1 row selected")).to_be_visible()
    assert app.get_chart(CHART).evaluate("plot => plot.layout.xaxis.range") == pytest.approx([1.7, 4.5], abs=0.05)
    assert app.get_canvas_pixel(CHART, 3, 21)[3] > 180


def test_legend_click_hides_a_line(small_app):
    app = small_app
    point = (FRAME.x.mean(), FRAME.y.mean())
    assert app.get_canvas_pixel(CHART, *point)[3] > 180
    app.get_chart(CHART).locator(".legendtoggle").first.click()
    app.page.wait_for_timeout(1_000)  # Plotly first waits for a double click
    assert app.get_canvas_pixel(CHART, *point)[3] < 120


def test_exports_contain_the_points(small_app):
    app = small_app
    _, svg = app.download_file("SVG")
    assert len(re.findall(rb'class="point[^>]*fill: rgb\(47, 127, 209\)', svg)) == len(FRAME)
    _, png = app.download_file("PNG")
    script = """async (source) => {
        const image = Object.assign(new Image(), {src: `data:image/png;base64,${source}`});
        await image.decode();
        const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
        context.drawImage(image, 0, 0);
        const {data} = context.getImageData(0, 0, image.width, image.height);
        return data.filter((red, index) => index % 4 === 0 && data[index + 2] - red > 60).length;
    }"""
    blue_pixel_count = app.page.evaluate(script, base64.b64encode(png).decode())
    assert blue_pixel_count > 300 * len(FRAME)


def test_text_color_follows_the_theme(app):
    title = app.get_chart(CHART).locator(".xtitle")
    expect(title).to_have_css("fill", "rgb(28, 36, 48)")
    app.page.emulate_media(color_scheme="dark")
    expect(title).to_have_css("fill", "rgb(231, 235, 242)")


def test_dates_do_not_depend_on_the_time_zone(open_app, server_url):
    app = open_app(server_url, timezone_id="America/Los_Angeles")
    app.upload_file("dates.csv", FRAME.assign(x=pd.date_range("2024-03-01", periods=len(FRAME))))
    app.hover_point(CHART, "2024-03-04", 63)
    expect(app.page.locator(".hovertext")).to_contain_text("x: Mar 4, 2024y: 63")


def test_scatter_matrix_has_a_panel_per_pair(app):
    app.upload_file("data.csv", create_noisy_frame(50, 3))
    app.click_text("Add all")
    app.open_screen("Data")
    expect(app.get_chart("Scatter matrix").locator(".cartesianlayer > .subplot")).to_have_count(6)


def test_plotly_bundle_is_cacheable(app):
    script = """async () => {
        const response = await fetch(document.querySelector("script[src*='vendor/plotly']").src);
        return response.headers.get("Cache-Control");
    }"""
    assert "immutable" in app.page.evaluate(script)
