"""Times the lasso against scikit-learn's LassoCV, and the slowest kinds of cross-validation.

python benchmarks/penalized.py
"""

import math
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from common import format_duration, make_frame, mark_if_missed, measure_median_seconds, print_header, print_row
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import linreg_core as lr

TARGET_SPEEDUP = 10.0
MAX_ADDED_MEMORY = 0.5  # of the frame's size


def list_predictors(frame: pd.DataFrame) -> list[str]:
    return [column for column in frame.columns if column != "y"]


def time_lasso() -> None:
    """The peer's time omits standardizing its columns. Half of the predictors are noise."""
    frame = make_frame(500_000, 30, correlation=0.3, noise_sd=5)
    rng = np.random.default_rng(1)
    frame = frame.assign(**{f"noise{index}": rng.normal(size=len(frame)) for index in range(30)})
    standardized = StandardScaler().fit_transform(frame[list_predictors(frame)])
    peer = LassoCV(cv=KFold(10, shuffle=True, random_state=0))
    fit_lasso = partial(lr.fit, frame, "y", list_predictors(frame), estimator=lr.Lasso())
    linreg_seconds = measure_median_seconds(fit_lasso)
    peer_seconds = measure_median_seconds(partial(peer.fit, standardized, frame["y"]), rounds=1)
    tracemalloc.start()
    penalty = fit_lasso().penalty or math.nan
    added_memory = tracemalloc.get_traced_memory()[1] / frame.memory_usage().sum()
    tracemalloc.stop()
    speedup = peer_seconds / linreg_seconds
    print_header("Lasso, 10 folds", "Linreg", "LassoCV", "Ratio", "Penalty", "Its penalty", "Added memory")
    print_row(
        "500,000 × 60",
        format_duration(linreg_seconds),
        format_duration(peer_seconds),
        mark_if_missed(f"{speedup:.1f}x", speedup < TARGET_SPEEDUP),
        mark_if_missed(f"{penalty:.6g}", not math.isclose(penalty, peer.alpha_)),
        f"{peer.alpha_:.6g}",
        mark_if_missed(f"{added_memory:.0%} of the frame", added_memory > MAX_ADDED_MEMORY),
    )


def time_validation() -> None:
    rng, narrow = np.random.default_rng(1), make_frame(20_000, 3)
    frequencies = 1 / np.arange(10, 1_510)
    skewed_codes = np.append(np.arange(1_500), rng.choice(1_500, 18_500, p=frequencies / frequencies.sum()))
    cases = {
        "3,000 × 200, with ridge and lasso": (make_frame(3_000, 200, correlation=0.3), True),
        "20,000 rows, 1,500 even levels": (narrow.assign(g=rng.integers(0, 1_500, 20_000).astype(str)), False),
        "20,000 rows, 1,500 levels, many rare": (narrow.assign(g=skewed_codes.astype(str)), False),
    }
    print_header("Comparison, 10 folds", "Linreg")
    for label, (frame, has_rivals) in cases.items():
        comparison = lr.compare(frame, [lr.Spec("y", tuple(list_predictors(frame)))])
        seconds = measure_median_seconds(partial(comparison.validate, rivals=has_rivals), rounds=1)
        print_row(label, format_duration(seconds))


if __name__ == "__main__":
    time_lasso()
    time_validation()
