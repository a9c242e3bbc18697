import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.driver import OFFLINE_FLAGS, PIP, Dashboard, install_package, serve_checkout
from tests.support import ROOT, skip_or_fail

BROWSER_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@pytest.hookimpl(tryfirst=True)  # before the option -m selects tests
def pytest_collection_modifyitems(items):
    """Mark every test in this directory as `browser`."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    with sync_playwright() as playwright:
        try:
            if not executable:
                install_command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
                subprocess.run(install_command, check=True, capture_output=True, timeout=600)
            browser = playwright.chromium.launch(executable_path=executable, args=BROWSER_FLAGS)
        except (Error, subprocess.SubprocessError) as error:
            skip_or_fail(f"No Chrome or Chromium could be started or installed. Put one on PATH. ({error})")
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server_url():
    with serve_checkout() as url:
        yield url


@pytest.fixture(scope="session")
def wheel_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE_FLAGS, "-w", directory, ROOT], check=True)
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="session")
def installation(wheel_path, tmp_path_factory):
    with install_package(wheel_path, tmp_path_factory.mktemp("installed")) as package:
        yield package


@pytest.fixture
def open_app(browser):
    """A function that opens a URL in a new session. Teardown fails on a displayed exception or an external request."""
    apps = []

    def open_url(url, first_chart="Residuals", size=(1366, 768), **options):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        apps.append(Dashboard(context.new_page(), url, first_chart))
        return apps[-1]

    yield open_url
    for app in apps:
        exception_count = app.page.get_by_test_id("stException").count()
        app.page.context.close()
        assert (exception_count, app.external_requests) == (0, [])


@pytest.fixture
def app(open_app, server_url):
    return open_app(server_url)
