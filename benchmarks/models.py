"""Times categorical predictors and robust standard errors at 1,000,000 rows, against statsmodels.

python benchmarks/models.py
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from common import build_statsmodels_table, format_outcome, make_frame, measure_median_seconds, print_header, print_row

import linreg_core as lr

ROW_COUNT = 1_000_000
TARGET_SPEEDUP = 10.0  # for all cases but Newey–West


class Case(NamedTuple):
    """A model with `numeric_count` numeric predictors, and one text predictor if `level_count` is positive."""

    numeric_count: int
    level_count: int = 0
    cluster_count: int = 0
    errors: str = "classical"


CASES = {
    "5 numbers and 50 levels": Case(5, level_count=50),
    "20 numbers and 50 levels": Case(20, level_count=50),
    "20 numbers, HC3": Case(20, errors="HC3"),
    "5 numbers, HC3": Case(5, errors="HC3"),
    "20 numbers, 1,000 clusters": Case(20, cluster_count=1_000),
    "5 numbers, 100,000 clusters": Case(5, cluster_count=100_000),
    "5 numbers and 50 levels, HC3": Case(5, level_count=50, errors="HC3"),
    "20 numbers, Newey–West": Case(20, errors="HAC"),
}


def fit_with_linreg(frame: pd.DataFrame, predictors: list[str], errors: str) -> pd.DataFrame:
    return lr.fit(frame, "y", predictors, errors=errors, cluster="firm" if "firm" in frame else None).terms


def fit_with_statsmodels(frame: pd.DataFrame, predictors: list[str], errors: str) -> pd.DataFrame:
    """Fit on dummies from pandas, which is faster than the formula interface."""
    model = sm.OLS(frame["y"], sm.add_constant(pd.get_dummies(frame[predictors], drop_first=True, dtype=float)))
    if "firm" in frame:
        result = model.fit(cov_type="cluster", cov_kwds={"groups": frame["firm"]})
    elif errors == "HAC":
        result = model.fit(cov_type="HAC", cov_kwds={"maxlags": 30, "use_correction": True})
    else:
        result = model.fit(cov_type="nonrobust" if errors == "classical" else errors)
    return build_statsmodels_table(result)


def main() -> None:
    print_header("1,000,000 rows", "Linreg", "statsmodels", "Ratio")
    rng = np.random.default_rng(1)
    missed_cases = []
    for label, case in CASES.items():
        frame = make_frame(ROW_COUNT, case.numeric_count)
        if case.level_count:
            frame["g"] = rng.choice([f"level {index:02}" for index in range(case.level_count)], ROW_COUNT)
        predictors = [column for column in frame.columns if column != "y"]
        if case.cluster_count:
            frame["firm"] = rng.integers(0, case.cluster_count, ROW_COUNT)
        linreg_job = partial(fit_with_linreg, frame, predictors, case.errors)
        peer_job = partial(fit_with_statsmodels, frame, predictors, case.errors)
        np.testing.assert_allclose(linreg_job()["std_error"], peer_job().iloc[:, 1], rtol=1e-8)
        linreg_seconds = measure_median_seconds(linreg_job)
        peer_seconds = measure_median_seconds(peer_job, rounds=3)
        speedup = peer_seconds / linreg_seconds
        if speedup < TARGET_SPEEDUP and case.errors != "HAC":
            missed_cases.append(label)
        print_row(label, f"{1000 * linreg_seconds:,.0f} ms", f"{1000 * peer_seconds:,.0f} ms", f"{speedup:.1f}x")
    print(f"\nThe target of {TARGET_SPEEDUP:g}x is {format_outcome(missed_cases)}.")


if __name__ == "__main__":
    main()
