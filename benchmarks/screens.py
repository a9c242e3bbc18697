"""Times each screen of the dashboard in Chromium at each size, and measures the server's memory under load."""

import re
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl
import psutil
from browser import launch_chromium, open_page, serve_app
from common import Job, format_duration, mark_if_missed, print_header, print_row
from features import SHAPES, make_mixed_frame
from playwright.sync_api import Browser, Page

SCREENS = ("Data", "Features", "Effects", "Checks", "Predict", "Compare", "Report", "Fit")
SMALL_SHAPE = "1,000 × 20"
LARGE_SHAPE = "1,000,000 × 20"
MAX_SLOWDOWN = 3  # of the large shape against the small

# Resolves to the milliseconds from the next click or upload until the script has run and every chart is drawn.
START_TIMER_SCRIPT = """() => { window.elapsedMs = new Promise((resolve, reject) => {
    let start, hasRun;
    setTimeout(reject, 300000, "The screen did not finish rendering within 300 s.");
    const startTimer = () => { start ??= performance.now(); };
    for (const type of ["pointerdown", "change"]) addEventListener(type, startTimer, {once: true, capture: true});
    const app = document.querySelector("[data-testid=stApp]");
    new MutationObserver(() => { hasRun = true; }).observe(app, {attributeFilter: ["data-test-script-state"]});
    const pollState = () => {
        const charts = [...document.querySelectorAll(".chart-view")];
        const hasAxes = charts.every((chart) => chart.querySelector(".main-svg"));
        const isDrawn = hasAxes && !document.querySelector(".chart[aria-busy=true]");
        const isIdle = app.dataset.testScriptState === "notRunning";
        if (start && hasRun && isDrawn && isIdle) setTimeout(() => resolve(performance.now() - start));
        else requestAnimationFrame(pollState);
    };
    pollState();
}); }"""


def open_dashboard(browser: Browser, url: str) -> Page:
    page = open_page(browser, url, timeout_ms=300_000)
    page.wait_for_selector(".js-plotly-plot .main-svg")
    page.wait_for_timeout(1_000)
    return page


def measure_action(page: Page, action: Job) -> float:
    """Return the seconds from the input event of `action` until the screen is rendered."""
    page.locator("h1").first.click()  # a field may shrink when it loses focus, which would move the click target
    page.evaluate(START_TIMER_SCRIPT)
    action()
    seconds = float(page.evaluate("elapsedMs")) / 1000
    page.wait_for_timeout(500)
    return seconds


def upload_file(page: Page, path: Path) -> None:
    page.locator("[data-testid=stSidebar] input[type=file]").set_input_files(path)
    page.get_by_role("heading", name=path.name).wait_for()


def measure_steps(page: Page, path: Path) -> dict[str, float]:
    """Return the seconds to upload `path`, to add a predictor (the median of three), and to open each screen."""
    durations = {"Upload": measure_action(page, partial(upload_file, page, path))}
    add_all_button = page.get_by_role("button", name="Add all").filter(visible=True)
    remove_button = page.get_by_role("button", name=re.compile(r"^Remove x\d+$")).first
    measure_action(page, add_all_button.click)
    add_durations = []
    for _ in range(3):
        measure_action(page, remove_button.click)
        add_durations.append(measure_action(page, add_all_button.click))
    durations["Tick a predictor"] = statistics.median(add_durations)
    for screen in SCREENS:
        durations[screen] = measure_action(page, page.get_by_role("link", name=screen, exact=True).click)
    return durations


def benchmark_latency(browser: Browser, url: str, directory: Path) -> None:
    path = directory / "data.csv"
    durations = {}
    for label, shape in {"warm-up": (200, 20), SMALL_SHAPE: (1_000, 20), **SHAPES}.items():
        pl.from_pandas(make_mixed_frame(*shape)).write_csv(path)
        with open_dashboard(browser, url) as page:
            durations[label] = measure_steps(page, path)
    print_header("In the browser", SMALL_SHAPE, *SHAPES, f"{LARGE_SHAPE} over {SMALL_SHAPE}")
    for step in durations[SMALL_SHAPE]:
        slowdown = durations[LARGE_SHAPE][step] / durations[SMALL_SHAPE][step]
        slowdown_cell = "" if step == "Upload" else mark_if_missed(f"{slowdown:.1f}x", slowdown > MAX_SLOWDOWN)
        print_row(step, *(format_duration(durations[label][step]) for label in (SMALL_SHAPE, *SHAPES)), slowdown_cell)


def benchmark_memory(browser: Browser, url: str, server: psutil.Process, directory: Path) -> None:
    def print_memory(label: str) -> None:
        print(f"{label}: {server.memory_info().rss / 1e6:,.0f} MB", flush=True)

    def write_distinct_file(number: int) -> Path:
        path = directory / f"file-{number}.csv"
        pl.from_pandas(make_mixed_frame(100_000 + number, 20)).write_csv(path)
        return path

    with open_dashboard(browser, url) as page:
        for number in range(1, 51):
            upload_file(page, write_distinct_file(number))
            if number in (5, 25, 50):
                print_memory(f"After {number} uploads in one tab")
    pages = [open_dashboard(browser, url) for _ in range(10)]
    for number, page in enumerate(pages):
        upload_file(page, write_distinct_file(number))
    print_memory("With ten visitors")
    for page in pages:
        page.close()
    time.sleep(150)
    print_memory("150 s after they left")


def main() -> None:
    with launch_chromium() as browser, tempfile.TemporaryDirectory() as directory:
        with serve_app() as (url, _):
            benchmark_latency(browser, url, Path(directory))
        with serve_app() as (url, server):
            benchmark_memory(browser, url, server, Path(directory))


if __name__ == "__main__":
    main()
