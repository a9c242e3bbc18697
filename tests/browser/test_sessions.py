"""Session state across reloads, screens and concurrent users, and accessibility."""

import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from pages.components.widgets.screens import SCREEN_ICONS
from tests.support import create_noisy_frame, find_program


def test_reload_and_back_keep_file_and_model(app, tips):
    app.upload_file("mine.csv", tips[["total_bill", "day", "tip"]])
    app.add_predictor("day")
    app.click_point("Data and fit", 50.81, 10)
    app.click_button("Exclude from the fit")
    app.click_text("Weights and standard errors")
    app.select_option("Standard errors", "Robust (HC3)")
    previous_terms = app.download_frame()
    app.open_screen("Compare")
    app.click_button("Pin this model")
    app.page.reload()
    app.expect_text("Model 1: tip on total_bill, day")
    app.page.go_back()
    app.expect_text("Row 172 is excluded")
    assert app.download_frame().equals(previous_terms)


def test_uncommitted_input_persists_across_screens_and_model_reset_is_reported(app, tips):
    app.upload_file("january.csv", tips[["total_bill", "tip"]])
    app.click_text("Curve, intercept and level")
    app.page.get_by_role("spinbutton", name="Polynomial degree").fill("2")
    app.open_screen("Report")
    app.expect_text("total_bill^2")
    app.upload_file("february.csv", tips[["total_bill", "tip"]][:100])
    app.expect_text("N = 100")
    app.expect_text("total_bill^2")
    app.upload_file("other.csv", create_noisy_frame(30, 1))
    expect(app.page.get_by_test_id("stToast")).to_contain_text("other columns")
    expect(app.main).not_to_contain_text("total_bill")


def test_ten_concurrent_sessions_are_isolated(open_app, server_url):
    apps, frames = (
        [open_app(server_url) for _ in range(10)],
        [create_noisy_frame(100_000, 2, seed) for seed in range(10)],
    )
    for number, (app, frame) in enumerate(zip(apps, frames, strict=True)):
        app.send_file("data.csv", frame.assign(y=frame["y"] + number * frame["x0"]))
    for app in apps:
        expect(app.main).to_contain_text("Fitted on 100,000 rows", timeout=120_000)
        app.get_button("Add all").click()
    for number, app in enumerate(apps):
        app.expect_text("The 2 predictors")
        np.testing.assert_allclose(app.download_frame()["estimate"], [3, number, 1], atol=0.02)


@pytest.fixture(scope="session")
def axe_source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("axe")
    subprocess.run([find_program("npm"), "install", "--silent", "--prefix", directory, "axe-core@4"], check=True)
    return (directory / "node_modules" / "axe-core" / "axe.min.js").read_text(encoding="utf-8")


# Audits the main area and the sidebar content. The toolbar and the navigation belong to Streamlit.
AUDIT_SCRIPT = """async () => {
    const regions = [...document.querySelectorAll("[data-testid=stMain], [data-testid=stSidebarUserContent]")];
    const {violations} = await axe.run(regions, {resultTypes: ["violations"]});
    const serious = violations.filter(({impact}) => ["serious", "critical"].includes(impact));
    return serious.flatMap(({id, nodes}) => nodes.map(({html, any}) => [id, html.slice(0, 150), any[0]?.message]));
}"""


@pytest.mark.parametrize(("scheme", "size"), [("light", (1366, 768)), ("dark", (820, 1180))])
def test_each_screen_opens_by_direct_link_fits_viewport_and_passes_axe(open_app, server_url, axe_source, scheme, size):
    violations = {}
    for screen in SCREEN_ICONS:
        app = open_app(server_url + screen.lower(), None, size=size, color_scheme=scheme)
        app.save_screenshot(f"{scheme}-{screen}")
        app.page.wait_for_timeout(1_000)  # for what fades in
        app.page.evaluate(axe_source)
        violations[screen] = app.page.evaluate(AUDIT_SCRIPT)
        if app.main.evaluate("e => e.scrollWidth > e.clientWidth"):
            violations[screen].append("too wide")
    assert violations == {screen: [] for screen in SCREEN_ICONS}


FOCUSED_LABEL_SCRIPT = """() => {
    const control = document.activeElement;
    return control.matches("a, button:not([aria-label^=Help]), input") ? control.ariaLabel ?? control.innerText : "";
}"""


def test_main_workflow_by_keyboard_only(app):
    def move_focus_to(name):
        for _ in range(150):
            app.page.keyboard.press("Tab")
            if name in app.page.evaluate(FOCUSED_LABEL_SCRIPT):
                return
        pytest.fail(f"Tab never reaches {name}.")

    def activate_control(name):
        move_focus_to(name)
        app.page.keyboard.press("Enter")
        app.wait_until_idle()

    activate_control("Add all")
    app.expect_text("The 6 predictors")
    activate_control("See the checks")
    app.expect_text("Does my conclusion hold?")
    activate_control("Use robust errors")
    activate_control("Data")
    move_focus_to("Row number")
    app.page.keyboard.type("171")
    app.page.keyboard.press("Enter")
    app.expect_text("Row 171 is excluded")
    activate_control("Report")
    with app.page.expect_download() as download:
        activate_control("Markdown")
    assert "HC3" in download.value.path().read_text()


def test_button_uses_uncommitted_input(app, tips):
    app.open_screen("Data")
    app.select_option("Keep rows where", "total_bill")
    app.select_option("Condition", "is at least")
    app.click_button("Add filter")
    app.expect_text("Give the filter a value")
    for minimum in (10, 20):
        app.get_field("Value").fill(str(minimum))
        app.click_button("Add filter")
        app.expect_text(f"{(tips['total_bill'] >= minimum).sum()} of 244 rows pass")
    app.open_screen("Compare")
    app.click_text("Curve, intercept and level")
    app.page.get_by_role("spinbutton", name="Polynomial degree").fill("2")
    app.click_button("Pin this model")
    app.expect_text("Model 1:")
    expect(app.page.get_by_role("button", name="Pin this model")).to_have_count(0)
