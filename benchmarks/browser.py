"""Starts a Streamlit server on the loopback interface, and Chromium, for the browser benchmarks."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

APP_PATH = Path(__file__).parent.parent / "app.py"


@contextmanager
def serve_app(script: Path = APP_PATH) -> Iterator[tuple[str, psutil.Process]]:
    """Yield the server's URL and process. It runs in an empty directory, so only the config beside `script` applies."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--server.address 127.0.0.1 --server.port {port} --server.headless true --browser.gatherUsageStats false"
    command = [sys.executable, "-m", "streamlit", "run", str(script), *flags.split()]
    with (
        tempfile.TemporaryDirectory() as directory,
        subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/", psutil.Process(server.pid)
        finally:
            server.kill()


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    flags = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def open_page(browser: Browser, url: str, timeout_ms: int) -> Page:
    """Open `url` in a laptop-sized viewport. `timeout_ms` is the page's default timeout."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(timeout_ms)
    page.goto(url)
    return page


def measure_drag_rate(page: Page, seconds: float = 5, slider_name: str = "Noise") -> float:
    """Drag a slider back and forth for `seconds`, and return the plot updates per second.

    The page must count its updates in `updateCount`.
    """
    box = page.get_by_role("slider", name=slider_name).bounding_box()
    assert box
    y = box["y"] + box["height"] / 2
    cdp_session = page.context.new_cdp_session(page)
    page.mouse.move(box["x"] + 0.2 * box["width"], y)
    page.mouse.down()
    initial_count = page.evaluate("updateCount")
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        x = box["x"] + box["width"] * (0.15 + 0.7 * abs(elapsed % 2 - 1))
        # Playwright's mouse sends only 17 moves per second while a button is down.
        cdp_session.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": x, "y": y, "button": "left"})
    update_count = page.evaluate("updateCount") - initial_count
    page.mouse.up()
    return float(update_count) / elapsed
