"""Simulated regressions with one known violation or none, for the checks' tests and for benchmarks/verdicts.py."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import linreg_core as lr


@dataclass(frozen=True)
class SimulatedDesign:
    """`draw_columns(rng, n)` returns the columns by name. Violations are applied to the predictor x."""

    draw_columns: Callable
    terms: list
    weights: str | None = None


def draw_correlated_columns(rng, n):
    columns = rng.normal(size=(5, n)) + rng.normal(size=n)
    return dict(zip("xabcd", columns, strict=True))


def draw_rare_dummies(rng, n):
    row_groups = np.array_split(rng.permutation(n)[: max(8, n // 5)], 4)
    return {name: np.isin(np.arange(n), rows).astype(int) for name, rows in zip("xabc", row_groups, strict=True)}


# The keys of these three tables are the row and column labels in docs/checks.md.
STANDARD_DESIGNS = {
    "Uniform": SimulatedDesign(lambda rng, n: {"x": rng.uniform(0, 10, n)}, ["x"]),
    "Normal": SimulatedDesign(lambda rng, n: {"x": rng.normal(50, 10, n)}, ["x"]),
    "A trend": SimulatedDesign(lambda rng, n: {"x": np.linspace(1990, 2020, n)}, ["x"]),
    "Skewed": SimulatedDesign(
        lambda rng, n: {"x": rng.exponential(size=n), "a": rng.lognormal(0, 0.75, n)}, ["x", "a"]
    ),
    "Five, correlated": SimulatedDesign(draw_correlated_columns, list("xabcd")),
    "Groups and an interaction": SimulatedDesign(
        lambda rng, n: {"x": rng.uniform(1, 5, n), "g": rng.choice(list("abc"), n), "a": rng.integers(0, 2, n)},
        ["x", "g", "a", lr.interaction("x", "a")],
    ),
    "Beside a quadratic": SimulatedDesign(
        lambda rng, n: {"x": rng.normal(size=n), "a": rng.uniform(9, 12, n)}, ["x", lr.poly("a", 2)]
    ),
    "Weighted replicates": SimulatedDesign(
        lambda rng, n: {"x": np.resize([1.0, 2, 3, 4, 5, 6], n), "w": rng.uniform(0.5, 4, n)}, ["x"], weights="w"
    ),
    "Parallel lines in three groups": SimulatedDesign(
        lambda rng, n: {"x": rng.normal(size=n), "g": rng.choice(list("abc"), n)}, ["x", "g"]
    ),
    "Monthly dates": SimulatedDesign(
        lambda rng, n: {"x": rng.uniform(0, 10, n), "date": pd.date_range("1700", periods=n, freq="MS")}, ["x", "date"]
    ),
    "Daily dates and two groups": SimulatedDesign(
        lambda rng, n: {
            "x": rng.normal(size=n),
            "g": rng.choice(list("ab"), n),
            "date": pd.date_range("2020", periods=n),
        },
        ["x", "g"],
    ),
}

# Ties, small groups and high-leverage rows can cause false alarms. These designs are simulated without a violation.
EDGE_CASE_DESIGNS = {
    "Four rare dummies": SimulatedDesign(draw_rare_dummies, list("xabc")),
    "Groups of five, or 100 groups": SimulatedDesign(
        lambda rng, n: {"x": rng.normal(size=n), "g": (np.arange(n) // max(5, n // 100)).astype(str)}, ["x", "g"]
    ),
    "Counts and uneven groups": SimulatedDesign(
        lambda rng, n: {"x": rng.poisson(0.8, n), "g": rng.geometric(0.25, n).astype(str)}, ["x", "g"]
    ),
    "Log-normal, σ = 1.5": SimulatedDesign(lambda rng, n: {"x": rng.lognormal(0, 1.5, n)}, ["x"]),
    "Three with tails of t(2)": SimulatedDesign(
        lambda rng, n: {name: rng.standard_t(2, n) for name in "xab"}, list("xab")
    ),
}

CHECK_BY_VIOLATION = {
    "Curve": "linearity",
    "Growing noise": "constant_variance",
    "AR(1)": "independence",
    "Exponential": "normality",
    "VIF 20": "collinearity",
    "Far-out row": "influence",
}


def simulate_fit(design_name, n, seed, violation=None):
    """Return the fit to `n` simulated rows. `violation` is a key of `CHECK_BY_VIOLATION`, or None."""
    rng = np.random.default_rng([seed, n])
    design = (STANDARD_DESIGNS | EDGE_CASE_DESIGNS)[design_name]
    terms = design.terms
    frame = pd.DataFrame(design.draw_columns(rng, n))
    x = frame["x"].to_numpy(np.float64, copy=True)
    noise = rng.normal(size=n)
    if violation == "Growing noise":
        noise *= 1 + 3 * (x - x.min()) / np.ptp(x)
    elif violation == "AR(1)":
        noise = lfilter([1], [1, -0.5], noise)
    elif violation == "Exponential":
        noise = rng.exponential(size=n) - 1
    elif violation == "VIF 20":
        frame["collinear"] = x + x.std() * rng.normal(size=n) / 19**0.5
        terms = [*terms, "collinear"]
    elif violation == "Far-out row":
        x[n // 2] = x.mean() + rng.uniform(5, 12) * x.std()
        frame["x"] = x
    predictors = frame.select_dtypes("number")
    if design.weights:
        noise /= np.sqrt(frame[design.weights].to_numpy())
        predictors = predictors.drop(columns=design.weights)
    slopes = rng.uniform(0.3, 1.5, predictors.shape[1])
    frame["y"] = 10 + (predictors / predictors.std()).to_numpy() @ slopes + noise
    if violation == "Curve":
        frame["y"] += 0.5 * noise.std() * compute_detrended_curve(x, seed)
    elif violation == "Far-out row":
        frame.loc[n // 2, "y"] += compute_influential_offset(frame, terms, design.weights, n // 2)
    return lr.fit(frame, "y", terms, weights=design.weights)


def compute_detrended_curve(x, seed):
    """Return a square, log, exponential or sine of `x`, chosen by `seed`, less its linear fit and with an SD of 1."""
    scaled = (x - x.min()) / np.ptp(x)
    curve = (scaled**2, np.log(scaled + 0.1), np.exp(3 * scaled), np.sin(2 * np.pi * scaled))[seed % 4]
    curve = curve - np.polyval(np.polyfit(scaled, curve, 1), scaled)
    return curve / curve.std()


def compute_influential_offset(frame, terms, weights, row_index):
    """Return the change in y at `row_index` that puts the slope of x two standard errors above its fit without it."""

    def fit_slope(offset):
        shifted = frame.assign(y=frame["y"] + offset * (frame.index == row_index))
        return lr.fit(shifted, "y", terms, weights=weights).terms["estimate"][1]

    without_row = lr.fit(frame, "y", terms, exclude=row_index + 1, weights=weights).terms.iloc[1]
    target_slope = without_row["estimate"] + 2 * without_row["std_error"]
    current_slope = fit_slope(0)
    return (target_slope - current_slope) / (fit_slope(1) - current_slope)
