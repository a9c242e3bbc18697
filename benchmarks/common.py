"""Test data, timers and Markdown output for the benchmarks."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

DEFAULT_ROUNDS = 7
LINREG_COMMAND = [str(Path(sys.executable).with_name("linreg"))]

Job = Callable[[], Any]


def make_frame(row_count: int, predictor_count: int, correlation: float = 0.0, noise_sd: float = 1.0) -> pd.DataFrame:
    """Return seeded normal predictors x0, x1, ... with the given pairwise `correlation`, and last the response y."""
    rng = np.random.default_rng(0)
    common_factor = rng.normal(size=row_count)
    y = 1 + noise_sd * rng.normal(size=row_count)
    columns = {}
    for index in range(predictor_count):
        x = (
            (1 - correlation) ** 0.5 * rng.normal(size=row_count)
            + correlation**0.5 * common_factor
            + rng.uniform(-5, 5)
        )
        columns[f"x{index}"] = x
        y = y + rng.normal() * x
    return pd.DataFrame({**columns, "y": y})


def build_statsmodels_table(result: Any) -> pd.DataFrame:
    """Return a statsmodels result's estimate, standard error, p-value and interval, in that order of columns."""
    table: pd.DataFrame = pd.concat([result.params, result.bse, result.pvalues, result.conf_int()], axis=1)
    return table


def measure_median_seconds(job: Job, rounds: int = DEFAULT_ROUNDS) -> float:
    """Return the median duration of `rounds` calls of `job`, after one warm-up call."""
    time.sleep(0.3)  # the worker threads of the previous job busy-wait after it ends
    job()
    durations = []
    for _ in range(rounds):
        start = time.perf_counter()
        job()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def measure_interleaved(linreg_job: Job, peer_job: Job, rounds: int = DEFAULT_ROUNDS) -> tuple[float, float]:
    """Return each job's median of three `measure_median_seconds`. They alternate, as the machine's speed drifts."""
    durations = [[measure_median_seconds(job, rounds) for job in (linreg_job, peer_job)] for _ in range(3)]
    linreg_seconds, peer_seconds = np.median(durations, axis=0)
    return float(linreg_seconds), float(peer_seconds)


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{1000 * seconds:.1f} ms" if seconds < 0.01 else f"{1000 * seconds:.0f} ms"


def mark_if_missed(text: str, is_missed: bool) -> str:
    return f"{text} MISSED" if is_missed else text


def format_outcome(missed_cases: Sequence[str]) -> str:
    """Return "met", or the cases that missed their target."""
    return f"MISSED for: {'; '.join(missed_cases)}" if missed_cases else "met"


def print_header(*columns: str) -> None:
    """Start a Markdown table whose columns, after the first, are right-aligned."""
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}", flush=True)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
