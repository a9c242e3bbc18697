"""Times a fit from a frame to the coefficient table, against each peer on its native type of frame."""

import compileall
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import statsmodels.api as sm
from common import (
    DEFAULT_ROUNDS,
    LINREG_COMMAND,
    Job,
    build_statsmodels_table,
    format_duration,
    make_frame,
    mark_if_missed,
    measure_interleaved,
    measure_median_seconds,
    print_header,
    print_row,
)
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

import linreg_core as lr

SMALL_FRAME_ROUNDS = 201
PEER_SCRIPT = (
    "import sys, pandas as pd, statsmodels.api as sm; frame = pd.read_csv(sys.argv[1]);"
    "print(sm.OLS(frame.pop('y'), sm.add_constant(frame)).fit().summary())"
)


def add_missing_values(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.002)


make_large_frame = partial(make_frame, 1_000_000, 20)

# By label: a function that makes the frame, and the target speedup over polars-ds.
POLARS_DS_CASES: dict[str, tuple[Callable[[], pd.DataFrame], float]] = {
    "1,000,000 × 20": (make_large_frame, 2),
    "… correlation 0.9": (partial(make_large_frame, correlation=0.9), 2),
    "… R² = 0.999999": (partial(make_large_frame, noise_sd=0.004), 2),
    "… integers": (lambda: (100 * make_large_frame()).astype(np.int32), 2),
    "… float32": (lambda: make_large_frame().astype(np.float32), 2),
    "… 4% of rows with a missing value": (lambda: add_missing_values(make_large_frame()), 2),
    "… nullable, with those missing values": (lambda: add_missing_values(make_large_frame()).astype("Float64"), 2),
    "200,000 × 20": (partial(make_frame, 200_000, 20), 2),
    "200,000 × 200": (partial(make_frame, 200_000, 200), 2),
    "10,000,000 × 20": (partial(make_frame, 10_000_000, 20), 2),
    "10,000 × 10": (partial(make_frame, 10_000, 10), 1),
    "12,000 × 9": (partial(make_frame, 12_000, 9), 1),
}


def fit_with_linreg(frame: pd.DataFrame) -> pd.DataFrame:
    return lr.fit(frame, "y", frame.columns[:-1].tolist()).terms


def fit_with_polars_ds(frame: pl.DataFrame, errors: Any = "se") -> pl.DataFrame:
    null_policy: Any = "skip" if any(column.has_nulls() for column in frame) else "raise"
    predictors = [name for name in frame.columns if name != "y"]
    report = polars_ds.lin_reg_report(*predictors, target="y", add_bias=True, null_policy=null_policy, std_err=errors)
    return frame.select(report.alias("report")).unnest("report")


def fit_with_statsmodels(frame: pd.DataFrame) -> pd.DataFrame:
    return build_statsmodels_table(sm.OLS(frame["y"], sm.add_constant(frame.iloc[:, :-1])).fit())


def measure_added_memory(frame: pd.DataFrame) -> float:
    """Return the peak memory that a fit allocates, as a fraction of the size of `frame`."""
    tracemalloc.start()
    fit_with_linreg(frame)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return float(peak_bytes / frame.memory_usage().sum())


def print_result(label: str, peer: str, durations: tuple[float, float], target: float, memory: str = "") -> None:
    """Print one table row. `durations` are Linreg's and the peer's, in seconds, and `target` is a speedup."""
    linreg_seconds, peer_seconds = durations
    speedup = peer_seconds / linreg_seconds
    print_row(
        label,
        format_duration(linreg_seconds),
        f"{peer}: {format_duration(peer_seconds)}",
        f"{speedup:.1f}x",
        mark_if_missed(f"{target:g}x", speedup < target),
        memory,
    )


def benchmark_against_polars_ds() -> None:
    for label, (create_frame, target) in POLARS_DS_CASES.items():
        frame = create_frame()
        linreg_job = partial(fit_with_linreg, frame)
        peer_job = partial(fit_with_polars_ds, pl.from_pandas(frame))
        np.testing.assert_allclose(linreg_job()["estimate"][1:], peer_job()["beta"][:-1], rtol=1e-6, atol=1e-8)
        rounds = SMALL_FRAME_ROUNDS if len(frame) < 100_000 else DEFAULT_ROUNDS
        durations = measure_interleaved(linreg_job, peer_job, rounds)
        print_result(label, "polars-ds", durations, target, f"{measure_added_memory(frame):.0%}")


def benchmark_against_statsmodels() -> None:
    frame = make_frame(300, 2)
    linreg_job, peer_job = partial(fit_with_linreg, frame), partial(fit_with_statsmodels, frame)
    np.testing.assert_allclose(linreg_job()["estimate"], peer_job().iloc[:, 0], rtol=1e-6, atol=1e-8)
    print_result("300 × 2", "statsmodels", measure_interleaved(linreg_job, peer_job, SMALL_FRAME_ROUNDS), 2)


def benchmark_against_fastest_peer() -> None:
    frame = make_frame(300, 5)
    peer_jobs: dict[str, Job] = {
        "statsmodels": partial(fit_with_statsmodels, frame),
        "scikit-learn": lambda: LinearRegression().fit(frame[frame.columns[:-1]], frame["y"]),
    }
    peer = min(peer_jobs, key=lambda name: measure_median_seconds(peer_jobs[name], SMALL_FRAME_ROUNDS))
    durations = measure_interleaved(partial(fit_with_linreg, frame), peer_jobs[peer], SMALL_FRAME_ROUNDS)
    print_result("300 × 5", peer, durations, 2)


def benchmark_command() -> None:
    frame = make_frame(300, 5)
    compileall.compile_dir(Path(lr.__file__).parent, quiet=1)  # as pip does on installation
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "small.csv")
        frame.to_csv(path, index=False)
        linreg_command = [*LINREG_COMMAND, "fit", path, "--y=y", *(f"--x={name}" for name in frame.columns[:-1])]
        peer_command = [sys.executable, "-c", PEER_SCRIPT, path]
        durations = measure_interleaved(
            partial(subprocess.check_output, linreg_command), partial(subprocess.check_output, peer_command)
        )
    print_result("`linreg fit` on 300 × 5, whole process", "pandas and statsmodels", durations, 2)


def benchmark_cross_validation() -> None:
    frame = make_large_frame()
    x = frame.iloc[:, :-1]

    def validate_with_linreg() -> Any:
        return lr.cross_validate(lr.fit(frame, "y", x.columns))

    def validate_with_scikit_learn() -> Any:
        splitter = KFold(10, shuffle=True, random_state=0)
        return -cross_val_score(LinearRegression(), x, frame["y"], cv=splitter, scoring="neg_root_mean_squared_error")

    np.testing.assert_allclose(validate_with_linreg(), validate_with_scikit_learn())
    durations = measure_median_seconds(validate_with_linreg), measure_median_seconds(validate_with_scikit_learn, 1)
    print_result("Fit and 10 folds, 1,000,000 × 20", "scikit-learn", durations, 20)


def main() -> None:
    print_header("Work", "Linreg", "Peer", "Ratio", "Target", "Memory added")
    benchmark_against_polars_ds()
    benchmark_against_statsmodels()
    benchmark_against_fastest_peer()
    benchmark_command()
    benchmark_cross_validation()


if __name__ == "__main__":
    main()
