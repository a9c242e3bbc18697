"""Starts the dashboard, and operates it through its controls with Playwright."""

import io
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
from playwright.sync_api import expect

from tests.browser.chart_driver import ChartDriver
from tests.support import ROOT

PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE_FLAGS = ["--no-deps", "--no-build-isolation", "--no-index"]
EXPANDERS_SETTLED_SCRIPT = "() => !document.getAnimations().some(({effect}) => effect.target.matches('details'))"

expect.set_options(timeout=30_000)


@contextmanager
def run_server(command, port=0, **options):
    """Run `command` on the loopback `port`, or a free one, and yield its URL. `options` go to `Popen`."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        port = listener.getsockname()[1]
    # The address is explicit, so that a build without its config file still binds to loopback only.
    flags = ["--server.address", "127.0.0.1", "--server.port", str(port), "--server.headless", "true"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + 60
            while not _is_listening(port):
                assert server.poll() is None, "The dashboard stopped."
                assert time.monotonic() < deadline, "The dashboard did not start."
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


def serve_checkout(port=0):
    return run_server([sys.executable, "-m", "streamlit", "run", "app.py"], port, cwd=ROOT)


@contextmanager
def install_package(source, directory):
    """Install `source` into `directory` and run its dashboard.

    Yields the `command`, the `process_options` that run it outside the checkout, and the dashboard's `url`.
    """
    site_directory = directory / "site"
    subprocess.run([*PIP, "install", *OFFLINE_FLAGS, "--target", site_directory, source], check=True)
    command = site_directory / "bin" / "linreg"
    process_options = {"cwd": directory, "env": {**os.environ, "PYTHONPATH": str(site_directory)}}
    script = "import linreg_core; print(linreg_core.__file__)"
    package_path = subprocess.check_output([sys.executable, "-c", script], **process_options)
    assert package_path.decode().startswith(str(site_directory))
    with run_server([command], **process_options) as url:
        yield SimpleNamespace(command=command, process_options=process_options, url=url)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Dashboard(ChartDriver):
    """One browser tab on the dashboard. Requests to any other origin are blocked and listed in `external_requests`."""

    def __init__(self, page, url, first_chart):
        """Open `url`, and wait for the chart titled `first_chart`, or for the heading if that is None."""
        self.page = page
        self.main = page.get_by_test_id("stMain")
        self.external_requests = []
        self._allowed_prefixes = (url.rpartition("/")[0] + "/", "data:", "blob:")
        page.route(lambda request_url: not request_url.startswith(self._allowed_prefixes), self._block_request)
        page.goto(url)
        expect(self.get_chart(first_chart) if first_chart else page.locator("h1").first).to_be_visible(timeout=90_000)
        self.wait_until_idle()
        expect(page.get_by_test_id("stSkeleton")).to_have_count(0)

    def _block_request(self, route):
        self.external_requests.append(route.request.url)
        route.abort()

    @property
    def links_and_images(self):
        """The links and images of the main area, except the links between screens."""
        return self.main.locator("a[href]:not([data-testid=stPageLink-NavLink]), img")

    def wait_until_idle(self):
        self.page.wait_for_timeout(300)  # a rerun starts shortly after the click
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        self.page.wait_for_function(
            EXPANDERS_SETTLED_SCRIPT
        )  # an opening expander scrolls the page, which closes dropdowns

    def expect_text(self, text):
        expect(self.main).to_contain_text(text)
        self.wait_until_idle()

    def click_text(self, text):
        self.page.get_by_text(text, exact=True).filter(visible=True).first.click()
        self.wait_until_idle()

    def open_screen(self, screen):
        self.page.get_by_role("link", name=screen, exact=True).click()
        self.wait_until_idle()

    def get_button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name).filter(visible=True).first

    def click_button(self, button):
        self.get_button(button).click()
        self.wait_until_idle()

    def select_option(self, label, option):
        combobox = self.page.get_by_role("combobox", name=label).first
        combobox.scroll_into_view_if_needed()
        self.page.wait_for_timeout(150)  # a scroll that is reported after the click closes the dropdown
        combobox.click()
        combobox.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.locator("h1").first.click()  # closes the dropdown of a multiselect
        self.wait_until_idle()

    def add_predictor(self, name):
        search = self.page.get_by_role("searchbox", name="Search columns")
        if search.is_visible():
            search.fill(name)
            search.press("Enter")
        else:
            self.page.get_by_role("button", name=f"Add {name}", exact=True).click()
        self.wait_until_idle()

    def remove_predictor(self, name):
        self.page.get_by_role("button", name=f"Remove {name}", exact=True).click()
        self.wait_until_idle()

    def set_predictor_option(self, name, label, option):
        settings = self.page.get_by_role("button", name=f"Settings of {name}", exact=True)
        if settings.get_attribute("aria-expanded") != "true":
            settings.click()
        self.page.get_by_role("combobox", name=label).select_option(label=option)
        self.wait_until_idle()

    def get_field(self, label):
        """Return the field for a whole number or a decimal."""
        spinbutton = self.page.get_by_role("spinbutton", name=label, exact=True)
        return spinbutton.or_(self.page.get_by_role("textbox", name=label, exact=True))

    def enter_number(self, label, value):
        field = self.get_field(label)
        field.fill(str(value))
        field.press("Enter")
        self.wait_until_idle()

    def press_slider_key(self, label, key):
        self.page.get_by_role("slider", name=label).press(key)
        self.wait_until_idle()

    def save_screenshot(self, name):
        """Save the full page as `name`.png in the directory that the environment variable SCREENSHOTS names, if any."""
        if directory := os.environ.get("SCREENSHOTS"):
            size = self.page.viewport_size
            self.page.set_viewport_size({**size, "height": min(self.main.evaluate("e => e.scrollHeight"), 2_400)})
            self.page.wait_for_timeout(1_000)
            self.page.screenshot(path=Path(directory) / f"{name}.png")
            self.page.set_viewport_size(size)

    def upload_file(self, name, content, within=None, expected_text=None):
        """Send a file, and wait for `expected_text`, which defaults to `name`."""
        self.send_file(name, content, within)
        self.expect_text(expected_text or name)

    def send_file(self, name, content, within=None):
        """Give bytes or a frame to the uploader in `within`, which defaults to the sidebar, without waiting."""
        content = content.to_csv(index=False).encode() if isinstance(content, pd.DataFrame) else content
        (within or self.page.get_by_test_id("stSidebar")).locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "text/csv", "buffer": content}
        )

    def download_frame(self, button="Download CSV"):
        return pd.read_csv(io.BytesIO(self.download_file(button)[1]))

    def download_file(self, button, within=None):
        """Click `button`, and return the name and the bytes of the downloaded file."""
        with self.page.expect_download(timeout=90_000) as download:
            self.get_button(button, within).click()
        self.wait_until_idle()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def get_table(self, name):
        return self.page.get_by_role("table", name=name)
