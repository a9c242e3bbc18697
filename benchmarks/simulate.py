"""Times the simulator against a stock Streamlit app, and its repeated sampling against statsmodels.

python benchmarks/simulate.py [seconds of dragging for the memory test]
"""

import math
import statistics
import sys
from pathlib import Path

import numpy as np
import psutil
import statsmodels.api as sm
from browser import launch_chromium, measure_drag_rate, open_page, serve_app
from common import mark_if_missed, measure_median_seconds
from playwright.sync_api import Browser, Page

import linreg_core as lr

STOCK_APP_PATH = Path(__file__).with_name("stock_app.py")
STEP_SPEEDUP_TARGETS = {100: 5, 100_000: 40}  # by row count
DRAG_RATE_TARGETS = {1_000: 15, 1_000_000: 8}  # updates per second, by row count
REPEAT_SPEEDUP_TARGET = 10

# Checks in each animation frame whether both plots have new points. A step ends when that frame has been painted.
OBSERVE_PLOTS_SCRIPT = """() => {
    const drawnPreviews = new Map();  // the figure that each of Linreg's charts has drawn last, by title
    addEventListener("chartdrawn", ({target}) => {
        const title = target.closest("figure").ariaLabel;
        const preview = window.linregPreview?.content?.charts.find((chart) => chart.title === title);
        if (preview) drawnPreviews.set(title, preview.figure);
    });
    const readSignatures = () => [...document.querySelectorAll(".js-plotly-plot")].map(
        (plot) => plot.chartView ? drawnPreviews.get(plot.closest("figure").ariaLabel) : plot._fullData?.[0].y[0]);
    let previous = readSignatures(), keydownTime;
    Object.assign(window, {updateCount: 0, stepDurations: []});
    addEventListener("keydown", (event) => { keydownTime = event.timeStamp; }, true);
    const pollPlots = () => {
        const current = readSignatures();
        if (current.length === 2 && current.every((value, index) => value !== undefined && value !== previous[index])) {
            previous = current;
            window.updateCount += 1;
            if (keydownTime) setTimeout(() => window.stepDurations.push(performance.now() - keydownTime));
        }
        requestAnimationFrame(pollPlots);
    };
    pollPlots();
}"""


def open_simulator(browser: Browser, url: str) -> Page:
    page = open_page(browser, url, timeout_ms=120_000)
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot .xtitle').length === 2")
    page.wait_for_timeout(2_000)
    page.evaluate(OBSERVE_PLOTS_SCRIPT)
    return page


def measure_step_ms(browser: Browser, url: str) -> float:
    """Return the median milliseconds from a key press on the slider to the redraw, after two warm-up steps."""
    with open_simulator(browser, url) as page:
        page.get_by_role("slider", name="Noise").focus()
        for step_count in range(1, 14):
            page.keyboard.press("ArrowRight")
            page.wait_for_function(f"stepDurations.length >= {step_count}", polling=250)
            page.wait_for_timeout(300)
        return float(statistics.median(page.evaluate("stepDurations")[2:]))


def benchmark_repeats() -> None:
    synthetic = lr.Synthetic()
    samples = [lr.repeat(synthetic).sample(index).to_numpy() for index in range(1_000)]

    def fit_with_statsmodels() -> list[tuple[float, ...]]:
        results = (sm.OLS(sample[:, 1], sm.add_constant(sample[:, 0])).fit() for sample in samples)
        return [(result.params[1], result.bse[1], result.HC3_se[1]) for result in results]

    actual = lr.repeat(synthetic).table[["slope", "classical", "HC3"]]
    np.testing.assert_allclose(actual, fit_with_statsmodels(), rtol=1e-9)
    linreg_ms = 1000 * measure_median_seconds(lambda: lr.repeat(synthetic))
    peer_ms = 1000 * measure_median_seconds(fit_with_statsmodels, rounds=3)
    speedup = peer_ms / linreg_ms
    line = f"1,000 repeats: {linreg_ms:.1f} ms against {peer_ms:.0f} ms, {speedup:.0f}x."
    print(mark_if_missed(line, speedup < REPEAT_SPEEDUP_TARGET), flush=True)


def benchmark_steps(browser: Browser, url: str, stock_url: str) -> None:
    for row_count, target in STEP_SPEEDUP_TARGETS.items():
        linreg_ms = measure_step_ms(browser, f"{url}simulate?n={row_count}")
        peer_ms = measure_step_ms(browser, f"{stock_url}?n={row_count}")
        speedup = peer_ms / linreg_ms
        line = f"A step at {row_count:,} rows: {linreg_ms:.0f} ms against {peer_ms:,.0f} ms, {speedup:.1f}x."
        print(mark_if_missed(line, speedup < target), flush=True)


def benchmark_drags(browser: Browser, url: str, server: psutil.Process, memory_test_seconds: float) -> None:
    for row_count, target in DRAG_RATE_TARGETS.items():
        with open_simulator(browser, f"{url}simulate?n={row_count}") as page:
            rate = measure_drag_rate(page, 10)
            line = f"A drag at {row_count:,} rows: {rate:.1f} updates a second."
            print(mark_if_missed(line, rate < target), flush=True)
            if row_count == max(DRAG_RATE_TARGETS):
                benchmark_memory(page, server, memory_test_seconds)


def benchmark_memory(page: Page, server: psutil.Process, seconds: float) -> None:
    """Drag for `seconds`, and print the memory of the server and the page after each minute."""
    cdp_session = page.context.new_cdp_session(page)
    for minute in range(1, math.ceil(seconds / 60) + 1):
        measure_drag_rate(page, 60)
        cdp_session.send("HeapProfiler.collectGarbage")
        server_megabytes = server.memory_info().rss / 1e6
        page_megabytes = cdp_session.send("Runtime.getHeapUsage")["usedSize"] / 1e6
        print(f"After minute {minute}: {server_megabytes:.0f} MB on the server, {page_megabytes:.0f} MB in the page.")


def main(memory_test_seconds: float) -> None:
    benchmark_repeats()
    with launch_chromium() as browser, serve_app() as (url, server), serve_app(STOCK_APP_PATH) as (stock_url, _):
        benchmark_steps(browser, url, stock_url)
        benchmark_drags(browser, url, server, memory_test_seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 300)
