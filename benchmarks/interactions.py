"""Times the Fit screen against stock Streamlit apps, from a key press until both plots are redrawn.

python benchmarks/interactions.py [noise] [features]
"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from browser import launch_chromium, measure_drag_rate, open_page, serve_app
from common import format_duration, make_frame, mark_if_missed, print_header, print_row
from playwright.sync_api import Browser, Locator, Page
from screens import SCREENS, measure_action, open_dashboard, upload_file

STOCK_SIMULATOR_PATH = Path(__file__).with_name("stock_app.py")
STOCK_FIT_APP_PATH = Path(__file__).with_name("stock_fit_app.py")
NOISE_SPEEDUP_TARGET = 5
DRAG_RATE_TARGET = 15  # updates per second
FEATURE_SPEEDUP_TARGETS = {2_000: 3, 100_000: 15}  # by row count
FEATURE_COUNT = 12
SCREEN_ROW_COUNT = 2_000
WARM_UP_STEPS = 2
TIMEOUT_MS = 120_000

# Checks in each animation frame whether the first two plots have new points. A step ends when that frame is painted.
OBSERVE_PLOTS_SCRIPT = """() => {
    const signatures = new WeakMap();
    addEventListener("chartdrawn", ({target}) => {
        const plot = target.querySelector(".js-plotly-plot");
        const {x, y} = plot.chartView.figure.data.find((trace) => trace.mode === "markers");
        signatures.set(plot, x.bdata.slice(0, 40) + y.bdata.slice(0, 40));
    });
    const readSignature = (plot) => (
        plot.chartView ? signatures.get(plot) : `${plot._fullData?.[0].x[0]} ${plot._fullData?.[0].y[0]}`);
    const readSignatures = () => [...document.querySelectorAll(".js-plotly-plot")].slice(0, 2).map(readSignature);
    let previous = readSignatures(), keydownTime;
    Object.assign(window, {updateCount: 0, stepMs: undefined});
    addEventListener("keydown", (event) => { keydownTime = event.timeStamp; window.stepMs = undefined; }, true);
    const pollPlots = () => {
        const current = readSignatures();
        if (current.length === 2 && current.every((value, index) => value !== previous[index])) {
            previous = current;
            window.updateCount += 1;
            setTimeout(() => { window.stepMs ??= performance.now() - keydownTime; });
        }
        requestAnimationFrame(pollPlots);
    };
    pollPlots();
}"""


def wait_until_idle(page: Page) -> None:
    page.wait_for_timeout(600)  # a slider commits its value after a delay
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    page.wait_for_timeout(400)


def start_plot_observer(page: Page) -> None:
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot .xtitle').length >= 2")
    wait_until_idle(page)
    page.evaluate(OBSERVE_PLOTS_SCRIPT)


def measure_key_press(page: Page, control: Locator, key: str) -> float:
    """Return the seconds from a press of `key` on `control` until both plots are redrawn."""
    control.focus()
    page.wait_for_timeout(100)
    page.keyboard.press(key)
    milliseconds = page.wait_for_function("window.stepMs", polling=250).json_value()
    wait_until_idle(page)
    return float(milliseconds) / 1000


def measure_noise_step(page: Page) -> float:
    start_plot_observer(page)
    slider = page.get_by_role("slider", name="Noise")
    return statistics.median([measure_key_press(page, slider, "ArrowRight") for _ in range(13)][WARM_UP_STEPS:])


def measure_feature_removal(page: Page) -> float:
    """Return the median seconds to remove a feature. Each step removes another one, so no fit is cached."""
    start_plot_observer(page)
    durations = []
    for index in range(1, WARM_UP_STEPS + 6):
        remove_button = page.get_by_role("button", name=f"Remove x{index}", exact=True)
        durations.append(measure_key_press(page, remove_button, "Enter"))
        measure_key_press(page, page.get_by_role("button", name=f"Add x{index}", exact=True), "Enter")
    return statistics.median(durations[WARM_UP_STEPS:])


def measure_stock_feature_removal(page: Page) -> float:
    start_plot_observer(page)
    combobox = page.get_by_role("combobox", name="Features")
    durations = []
    for _ in range(WARM_UP_STEPS + 5):
        durations.append(measure_key_press(page, combobox, "Backspace"))
        combobox.fill(f"x{FEATURE_COUNT - 1}")
        page.get_by_role("option", name=f"x{FEATURE_COUNT - 1}", exact=True).click()
        page.keyboard.press("Escape")
        wait_until_idle(page)
    return statistics.median(durations[WARM_UP_STEPS:])


def print_comparison(label: str, seconds: float, stock_seconds: float, target: float) -> None:
    speedup = stock_seconds / seconds
    speedup_cell = mark_if_missed(f"{speedup:.1f}x", speedup < target)
    print_row(label, format_duration(seconds), format_duration(stock_seconds), speedup_cell, f"{target}x")


def benchmark_noise(browser: Browser, url: str) -> None:
    with (
        serve_app(STOCK_SIMULATOR_PATH) as (stock_url, _),
        open_page(browser, f"{stock_url}?n=100", TIMEOUT_MS) as page,
    ):
        stock_seconds = measure_noise_step(page)
    with open_dashboard(browser, url) as page:
        page.get_by_text("Synthetic", exact=True).click()
        page.get_by_role("slider", name="Noise").wait_for()
        print_comparison("A noise step, 100 rows", measure_noise_step(page), stock_seconds, NOISE_SPEEDUP_TARGET)
        rate = measure_drag_rate(page)
    rate_cell = mark_if_missed(f"{rate:.0f}", rate < DRAG_RATE_TARGET)
    print_row("Updates a second in a drag", rate_cell, "", "", str(DRAG_RATE_TARGET))


def benchmark_features(browser: Browser, url: str) -> None:
    with tempfile.TemporaryDirectory() as directory, serve_app(STOCK_FIT_APP_PATH) as (stock_url, _):
        for row_count, target in FEATURE_SPEEDUP_TARGETS.items():
            path = Path(directory) / f"rows-{row_count}.csv"
            make_frame(row_count, FEATURE_COUNT).to_csv(path, index=False)
            with open_page(browser, stock_url, TIMEOUT_MS) as page:
                page.locator("input[type=file]").set_input_files(path)
                stock_seconds = measure_stock_feature_removal(page)
            with open_dashboard(browser, url) as page:
                upload_file(page, path)
                page.get_by_role("button", name="Add all").click()
                label = f"Removing one of {FEATURE_COUNT} features, {row_count:,} rows"
                print_comparison(label, measure_feature_removal(page), stock_seconds, target)
                if row_count == SCREEN_ROW_COUNT:
                    benchmark_screens(page, stock_seconds)


def benchmark_screens(page: Page, stock_seconds: float) -> None:
    """Time the first visit to each screen, and the median of three later ones, until the whole screen is rendered."""
    open_screen = {screen: page.get_by_role("link", name=screen, exact=True).click for screen in (*SCREENS, "Simulate")}
    measure_visit = partial(measure_action, page)
    rounds = [{screen: measure_visit(action) for screen, action in open_screen.items()} for _ in range(4)]
    for screen in open_screen:
        first_seconds, *later_seconds = (durations[screen] for durations in rounds)
        print_comparison(f"Opening {screen}, first time", first_seconds, stock_seconds, 1)
        print_comparison(f"Opening {screen} again", statistics.median(later_seconds), stock_seconds, 1)


def main() -> None:
    benchmarks = {"noise": benchmark_noise, "features": benchmark_features}
    print_header("In the browser", "Linreg", "Stock app", "Speedup", "Target")
    with launch_chromium() as browser, serve_app() as (url, _):
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](browser, url)


if __name__ == "__main__":
    main()
