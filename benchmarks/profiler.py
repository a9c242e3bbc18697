"""Measures the profiler's updates per second during a drag in Chromium, and the time of an update and of a search."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from browser import launch_chromium, measure_drag_rate, serve_app
from common import format_duration, make_frame, mark_if_missed, measure_median_seconds, print_header, print_row
from playwright.sync_api import Browser
from screens import measure_action, open_dashboard, upload_file

import linreg_core as lr
from linreg_core.api import Profiler, TermLike
from linreg_core.report.profiler import ProfileBuilder

ROW_COUNTS = (1_000, 1_000_000)
MIN_UPDATE_RATE = 15  # per second, with ten predictors


def make_profiled_frame(row_count: int) -> pd.DataFrame:
    """Return nine numeric predictors, a category of five levels, and the response y."""
    frame = make_frame(row_count, 9, correlation=0.3).round(4)
    frame.insert(9, "group", np.random.default_rng(1).choice(list("abcde"), row_count))
    return frame


def measure_browser(browser: Browser, url: str, path: Path) -> tuple[float, float]:
    """Return the seconds to open the Effects screen on the file at `path`, and the updates per second of a drag."""
    with open_dashboard(browser, url) as page:
        measure_action(page, partial(upload_file, page, path))
        measure_action(page, page.get_by_role("button", name="Add all").filter(visible=True).click)
        seconds = measure_action(page, page.get_by_role("link", name="Effects", exact=True).click)
        page.locator(".profiler-panel").nth(9).wait_for()
        page.evaluate("window.updateCount = 0; addEventListener('profilerdraw', () => updateCount++)")
        return seconds, measure_drag_rate(page, slider_name="x0")


def measure_update(fit: lr.Fit) -> float:
    """Return the seconds that the server takes for ten panels."""
    builder = ProfileBuilder(profiler := Profiler(fit))
    point, names = profiler.default_point, profiler.ranked_inputs[:10]
    return measure_median_seconds(lambda: builder.build_profile(names, point, profiler.create_new_rows(point), point))


def benchmark_models() -> None:
    names = [f"x{index}" for index in range(9)]
    print_header("Model", "One update", "Find the highest")
    for row_count in ROW_COUNTS:
        frame = make_profiled_frame(row_count)
        curves: list[TermLike] = [
            *map(lr.spline, names),
            "group",
            lr.interaction("x0", "x1"),
            lr.interaction("x0", "group"),
        ]
        fits = {
            "Ten straight terms": lr.fit(frame, "y", [*names, "group"]),
            "Splines and interactions": lr.fit(frame, "y", curves),
        }
        if row_count == ROW_COUNTS[0]:
            wide = make_frame(row_count, 80)
            fits["80 predictors"] = lr.fit(wide, "y", list(wide.columns[:-1]))
            fits["300 levels"] = lr.fit(frame.assign(group=(frame.index % 300).astype(str)), "y", [*names, "group"])
        for label, fit in fits.items():
            update_seconds, start = measure_update(fit), time.perf_counter()
            lr.find_settings(fit)
            durations = map(format_duration, (update_seconds, time.perf_counter() - start))
            print_row(f"{label}, {row_count:,} rows", *durations)


def main() -> None:
    print_header("Rows, with ten predictors", "Open the screen", "Updates per second")
    with launch_chromium() as browser, tempfile.TemporaryDirectory() as directory, serve_app() as (url, _):
        for row_count in ROW_COUNTS:
            pl.from_pandas(make_profiled_frame(row_count)).write_csv(path := Path(directory) / "data.csv")
            seconds, rate = measure_browser(browser, url, path)
            print_row(f"{row_count:,}", format_duration(seconds), mark_if_missed(f"{rate:.0f}", rate < MIN_UPDATE_RATE))
    benchmark_models()


if __name__ == "__main__":
    main()
