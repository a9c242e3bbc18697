"""A download has the state of the screen at the click, and completes despite other activity on the server."""

import sys
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from starlette.requests import Request
from streamlit.testing.v1 import AppTest

from pages.components.server import downloads
from pages.components.server.visits import GRACE_SECONDS

DOWNLOAD_URL_PATTERN = "**/download/*"
TWO_BUTTON_SCRIPT = """
from pages.components.server import downloads

for name in ("old", "new"):
    downloads.show_download_button(name, name, bytes)
"""


@pytest.fixture
def report_app(open_app, server_url):
    return open_app(server_url + "report", None)


def test_download_includes_uncommitted_input(report_app):
    report_app.click_text("Sections, digits and level")
    # Leaving the field starts a rerun. Each delay releases the mouse button at a different stage of it.
    for delay_ms in (0, 30, 60, 120, 250):
        report_app.page.get_by_role("textbox", name="Title").fill(f"Held for {delay_ms} ms")
        with report_app.page.expect_download() as download:
            report_app.get_button("Markdown").click(delay=delay_ms)
        assert download.value.path().read_text().startswith(f"# Held for {delay_ms} ms")


def test_prediction_download_uses_uncommitted_input(app):
    app.open_screen("Predict")
    app.get_field("total_bill").fill("33")
    assert list(app.download_frame()["total_bill"]) == [33]


def test_rapid_clicks_give_one_file_each(report_app):
    names = []
    report_app.page.on("download", lambda download: names.append(download.suggested_filename))
    for name in ("Word", "Excel", "LaTeX"):
        report_app.get_button(name).click()
    report_app.click_text("Show as Python")
    report_app.download_file("Markdown")
    expect(report_app.page.locator(".notices p")).to_have_count(0)
    report_app.wait_until_idle()  # for the browser to report the last file
    assert sorted(names) == [f"Restaurant-tips-report.{suffix}" for suffix in ("docx", "md", "tex", "xlsx")]


def test_slow_download_persists_across_reruns_and_url_is_single_use(report_app, open_app, server_url):
    other_app, pending_routes = open_app(server_url), []
    report_app.page.route(DOWNLOAD_URL_PATTERN, lambda route: pending_routes.append(route))
    report_app.get_button("Markdown").click()
    expect(report_app.page.locator(".notices")).to_have_text("Preparing Restaurant-tips-report.md…")
    report_app.save_screenshot("preparing")
    for screen in ("Data", "Report", "Fit"):
        other_app.open_screen(screen)
    report_app.open_screen("Data")
    (route,) = pending_routes
    with report_app.page.expect_download() as download:
        route.continue_()
    assert download.value.path().read_text().startswith("# Regression of tip")
    expect(report_app.page.locator(".notices p")).to_have_count(0)
    assert other_app.page.request.post(route.request.url).status == 404


def test_failed_download_is_reported_and_can_be_retried(report_app):
    report_app.page.route(DOWNLOAD_URL_PATTERN, lambda route: route.abort(), times=1)
    report_app.get_button("Markdown").click()
    expect(report_app.page.locator(".notices")).to_contain_text("Restaurant-tips-report.md could not be downloaded")
    report_app.save_screenshot("failed")
    assert report_app.download_file("Markdown")[1].startswith(b"# Regression of tip")


def test_unfetched_download_expires_after_grace_period(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    app_test = AppTest.from_string(TWO_BUTTON_SCRIPT, default_timeout=30).run()
    app_test.button("old").click().run()
    time_between_clicks = time.monotonic()
    app_test.button("new").click().run()

    monkeypatch.setattr(downloads, "time", SimpleNamespace(monotonic=lambda: time_between_clicks + GRACE_SECONDS))
    downloads.expire_downloads()

    status_codes = {
        name: downloads.serve_download(Request({"type": "http", "path_params": {"ticket": ticket}})).status_code
        for name, ticket in app_test.session_state["session"].download_tickets.items()
    }
    assert status_codes == {"old": 404, "new": 200}
