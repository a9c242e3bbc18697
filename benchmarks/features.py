"""Measures the time and peak memory of each API and command feature at each size, against the fastest peer."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.express as px
import polars as pl
import psutil
import statsmodels.api as sm
from checks import check_with_statsmodels
from common import LINREG_COMMAND, Job, format_duration, make_frame, print_header, print_row
from fit import fit_with_polars_ds
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import linreg_core as lr
from linreg_core import charts

SHAPES = {
    "100 × 20": (100, 20),
    "10,000 × 20": (10_000, 20),
    "1,000,000 × 20": (1_000_000, 20),
    "10,000,000 × 5": (10_000_000, 5),
    "5,000 × 500": (5_000, 500),
}
REPORT_FORMATS = ("csv", "json", "md", "tex", "docx", "html", "xlsx")
MIN_REPORTED_MEGABYTES = 50

JobPair = tuple[Job, Job | None]  # Linreg's job, and the peer's if there is one


def make_mixed_frame(row_count: int, predictor_count: int) -> pd.DataFrame:
    """Return correlated predictors with R² near 1: x1 is int32, x2 float32, and x3 Int64 with missing values."""
    frame = make_frame(row_count, predictor_count, correlation=0.6, noise_sd=0.05).round(4)
    return frame.assign(
        x1=(1e4 * frame["x1"]).round().astype(np.int32),
        x2=frame["x2"].astype(np.float32),
        x3=(1e4 * frame["x3"]).round().astype("Int64").mask(np.arange(row_count) % 50 == 7),
    )


def measure_time_and_memory(job: Job) -> tuple[float, float]:
    """Return the minimum seconds of up to five runs within two seconds, and the first run's peak added megabytes."""
    process = psutil.Process()
    baseline_bytes = process.memory_info().rss
    memory_samples = [0]
    first_run_finished = threading.Event()

    def sample_memory() -> None:
        while not first_run_finished.wait(0.01):
            try:
                child_bytes = [child.memory_info().rss for child in process.children()]
                memory_samples.append(max([process.memory_info().rss - baseline_bytes, *child_bytes]))
            except psutil.Error:
                continue

    threading.Thread(target=sample_memory, daemon=True).start()
    durations = list[float]()
    while len(durations) < 5 and sum(durations) < 2:
        start = time.perf_counter()
        job()
        durations.append(time.perf_counter() - start)
        first_run_finished.set()
    return min(durations), max(memory_samples) / 1e6


def build_api_jobs(frame: pd.DataFrame, csv_path: Path) -> dict[str, JobPair]:
    """Return the jobs by label. All but the first include the fit. Peers get the complete rows as floats."""
    predictors = list(frame.columns[:-1])
    fit_model = partial(lr.fit, frame, "y", predictors)
    float_frame = frame.dropna().astype(np.float64)
    polars_frame = pl.from_pandas(float_frame)
    levels = pd.array([f"level_{index}" for index in range(12)], dtype="str")
    categorical_frame = frame.assign(g=levels.take(np.arange(len(frame)) % 12))
    polars_categorical_frame = pl.from_pandas(categorical_frame.dropna())

    def predict_with_statsmodels() -> Any:
        design = sm.add_constant(float_frame[predictors].to_numpy())
        return sm.OLS(float_frame["y"].to_numpy(), design).fit().get_prediction(design).summary_frame()

    def plot_residuals_with_peers() -> Any:
        fitted = LinearRegression().fit(float_frame[predictors], float_frame["y"]).predict(float_frame[predictors])
        return px.scatter(x=fitted, y=float_frame["y"] - fitted).to_json()

    def make_chart_job(draw_chart: Callable[[lr.Fit], Any]) -> Job:
        return lambda: draw_chart(fit_model()).to_json()

    def make_report_job(format_name: str) -> Job:
        return lambda: lr.Report(fit_model()).to_bytes(format_name)

    def plot_diagnostics() -> Any:
        card = lr.check(fit_model())
        return [charts.diagnostic(card, check.name).to_json() for check in card]

    return {
        "Read a CSV (polars)": (partial(lr.read_table, csv_path), partial(pl.read_csv, csv_path)),
        "Fit (polars-ds)": (lambda: fit_model().terms, partial(fit_with_polars_ds, polars_frame)),
        "HC3 (polars-ds)": (lambda: fit_model(errors="HC3").terms, partial(fit_with_polars_ds, polars_frame, "hc3")),
        "12 levels (polars-ds)": (
            lambda: lr.fit(categorical_frame, "y", [*predictors, "g"]).terms,
            lambda: fit_with_polars_ds(polars_categorical_frame.to_dummies("g", drop_first=True).cast(pl.Float64)),
        ),
        "Checks (statsmodels)": (
            lambda: [check.statistics for check in lr.check(fit_model())],
            partial(check_with_statsmodels, float_frame),
        ),
        "10 folds (scikit-learn)": (
            lambda: lr.cross_validate(fit_model()),
            partial(cross_val_score, LinearRegression(), float_frame[predictors], float_frame["y"], cv=10),
        ),
        "Predict every row (statsmodels)": (lambda: fit_model().predict(frame), predict_with_statsmodels),
        "Residual plot (scikit-learn, Plotly)": (make_chart_job(charts.residuals), plot_residuals_with_peers),
        "Observed against predicted": (make_chart_job(charts.observed_against_predicted), None),
        "Fit line": (lambda: charts.fit_line(lr.fit(frame, "y", "x0")).to_json(), None),
        "Coefficient plot": (make_chart_job(charts.coefficients), None),
        "Effect plot": (make_chart_job(lambda fit: charts.effect(fit, "x0")), None),
        "Plane": (lambda: charts.plane(lr.fit(frame, "y", predictors[:2])).to_json(), None),
        "The checks' six plots": (plot_diagnostics, None),
        **{f"Report, {name}": (make_report_job(name), None) for name in REPORT_FORMATS},
    }


def build_command_jobs(frame: pd.DataFrame, csv_path: Path) -> dict[str, JobPair]:
    x_options = [f"--x={name}" for name in frame.columns[:-1]]

    def make_job(subcommand: str, *options: str) -> JobPair:
        arguments = [*LINREG_COMMAND, subcommand, str(csv_path), "--y=y", *options]
        return partial(subprocess.run, arguments, cwd=csv_path.parent, check=True, capture_output=True), None

    return {
        "`linreg fit`, with the checks": make_job("fit", *x_options),
        "`linreg fit --errors HC3`, to CSV": make_job("fit", *x_options, "--errors=HC3", "--output=out.csv"),
        "`linreg fit`, to Word": make_job("fit", *x_options, "--output=out.docx"),
        "`linreg compare`": make_job("compare", "--model=--x=x0", f"--model={' '.join(x_options)}"),
        "`linreg predict`, every row": make_job("predict", *x_options, f"--new={csv_path}", "--output=out.csv"),
    }


def benchmark_jobs(linreg_job: Job, peer_job: Job | None) -> str:
    """Return a table cell with Linreg's time, its speedup over any peer, and its memory if that is large."""
    seconds, megabytes = measure_time_and_memory(linreg_job)
    parts = [format_duration(seconds)]
    if peer_job:
        peer_seconds, _ = measure_time_and_memory(peer_job)
        parts.append(f"{peer_seconds / seconds:.1f}x")
    if megabytes > MIN_REPORTED_MEGABYTES:
        parts.append(f"{megabytes:,.0f} MB")
    return ", ".join(parts)


def main(shapes: dict[str, tuple[int, int]] = SHAPES) -> None:
    cells_by_feature = dict[str, list[str]]()
    for shape in shapes.values():
        with tempfile.TemporaryDirectory() as directory:
            frame = make_mixed_frame(*shape)
            csv_path = Path(directory, "data.csv")
            pl.from_pandas(frame).write_csv(csv_path)
            for feature, jobs in (build_api_jobs(frame, csv_path) | build_command_jobs(frame, csv_path)).items():
                cells_by_feature.setdefault(feature, []).append(benchmark_jobs(*jobs))
    print_header("Feature (peer)", *shapes)
    for feature, cells in cells_by_feature.items():
        print_row(feature, *cells)


if __name__ == "__main__":
    main()
