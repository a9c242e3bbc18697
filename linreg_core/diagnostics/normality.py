"""The normality check, by the Shapiro–Wilk test and the residuals' skewness and kurtosis; and Q–Q plot values."""

import math
from dataclasses import replace
from enum import Enum
from functools import partial

import numpy as np
from scipy import special
lazy from scipy import stats

from linreg_core.arrays import Indices, Matrix, Vector
from linreg_core.diagnostics.base import (
    CONFIRMATION_ALPHA,
    MIN_DF_TO_PASS,
    OK,
    PROBLEM,
    WARNING,
    Check,
    Subsample,
    make_too_few_rows_check,
    make_unknown_check,
)
from linreg_core.diagnostics.fixes import find_normality_fixes
from linreg_core.diagnostics.residuals import compute_scaled_residuals, compute_skewness_and_kurtosis
from linreg_core.formatting import format_number, format_percent
from linreg_core.inference.covariance import compute_critical_t
from linreg_core.results.fit import Fit

_CHECK_NAME = "normality"
_SHAPIRO_WILK_ALPHA = 0.003
_SHAPIRO_WILK_MIN_ROWS = 6
_SHAPIRO_WILK_MAX_ROWS = 5_000  # the p-value's approximation is not valid for more
_MIN_SKEWNESS = 0.5
_HEAVY_TAIL_KURTOSIS = 1.5  # kurtosis is excess kurtosis throughout
_LIGHT_TAIL_KURTOSIS = -1.0
_ASYMPTOTIC_DF = 30  # from this many residual df, the estimates are approximately normal whatever the errors


class Shape(Enum):
    """A departure from normality. The value completes the sentence "The residuals ..."."""

    RIGHT_SKEWED = "are skewed to the right"
    LEFT_SKEWED = "are skewed to the left"
    HEAVY_TAILED = "have heavy tails"
    LIGHT_TAILED = "have short tails or two humps"


# The `summary_clause` and the `side_effect` of each shape.
_SHAPE_SUMMARIES = {
    Shape.RIGHT_SKEWED: ("right-skewed residuals", "Prediction intervals understate how high values go."),
    Shape.LEFT_SKEWED: ("left-skewed residuals", "Prediction intervals understate how low values go."),
    Shape.HEAVY_TAILED: ("heavy-tailed residuals", "Prediction intervals understate the extremes."),
    Shape.LIGHT_TAILED: ("short-tailed or two-humped residuals", "Prediction intervals are too wide."),
}


def check_normality(subsample: Subsample) -> Check:
    if subsample.full_fit.is_linear_probability:
        reason = "A 0/1 response cannot have normal residuals, and with enough rows its tests do not need them."
        return make_unknown_check(_CHECK_NAME, reason)
    compute_statistics = partial(_compute_normality_statistics, subsample.full_fit)
    return replace(_evaluate_shape(subsample), compute_statistics=compute_statistics)


def compute_normal_quantiles(ranks: Indices, row_count: int) -> Vector:
    """Return Blom's approximate means of the order statistics `ranks`, from 0, of `row_count` normal values."""
    return np.asarray(special.ndtri((ranks + 0.625) / (row_count + 0.25)))


def compute_qq_envelope(ranks: Indices, row_count: int, level: float = 0.95) -> Matrix:
    """Return pointwise lower and upper bounds for the same order statistics, shape (2, len(ranks))."""
    probabilities = np.array([[1 - level], [1 + level]]) / 2
    return np.asarray(special.ndtri(special.betaincinv(ranks + 1, row_count - ranks, probabilities)))


def _evaluate_shape(subsample: Subsample) -> Check:
    fit = subsample.fit
    shape = _classify_shape(fit, _SHAPIRO_WILK_ALPHA)
    if shape is None or not _is_confirmed_without_outliers(subsample):
        if fit.df_resid < MIN_DF_TO_PASS:
            return make_too_few_rows_check(_CHECK_NAME)
        exception = "" if shape is None else ", but for the outliers under Influence"
        seen = f"The residuals are close enough to normal{exception}."
        return Check(_CHECK_NAME, OK, seen, "Their shape does not affect the tests or the prediction intervals.")

    residuals = _sort_standardized_residuals(fit)
    skewness, kurtosis = compute_skewness_and_kurtosis(residuals)
    if shape in (Shape.RIGHT_SKEWED, Shape.LEFT_SKEWED):
        statistic_text = f"skewness {format_number(skewness, 2)}"
    else:
        statistic_text = f"excess kurtosis {format_number(kurtosis, 2)}"
    if fit.df_resid >= _ASYMPTOTIC_DF:
        verdict = WARNING
        effect_on_tests = "With this many rows the coefficients' tests hold."
    else:
        verdict = PROBLEM if abs(skewness) >= 1.5 or kurtosis >= 3 else WARNING
        effect_on_tests = "With so few rows, the p-values and intervals are only rough."
    clause, side_effect = _SHAPE_SUMMARIES[shape]
    return Check(
        _CHECK_NAME,
        verdict,
        f"The residuals {shape.value} ({statistic_text}).",
        f"{effect_on_tests} {_describe_coverage(fit, residuals)}",
        clause,
        caveat="The p-values and intervals are unreliable with so few rows." if verdict == PROBLEM else "",
        side_effect=side_effect,
        find_fixes=partial(find_normality_fixes, subsample),
    )


def _classify_shape(fit: Fit, alpha: float) -> Shape | None:
    """Return the departure from normality if it is both significant at `alpha` and large, or else None."""
    residuals = _sort_standardized_residuals(fit)
    if len(residuals) < _SHAPIRO_WILK_MIN_ROWS:
        return None
    # The effective sample size is limited by the residual df, so test that many evenly spaced order statistics.
    effective_size = max(_SHAPIRO_WILK_MIN_ROWS, fit.df_resid + 2)
    sample_size = min(len(residuals), effective_size, _SHAPIRO_WILK_MAX_ROWS)
    _, p_value = _run_shapiro_wilk_test(residuals[np.linspace(0, len(residuals) - 1, sample_size).round().astype(int)])
    if not p_value <= alpha:
        return None
    skewness, kurtosis = compute_skewness_and_kurtosis(residuals)
    # Unlike the skewness, these quantiles are not moved by one extreme value.
    low, median, high = np.quantile(residuals, [0.05, 0.5, 0.95])
    has_skewed_quantiles = (high + low - 2 * median) * np.sign(skewness) > 0.1 * (high - low)
    if abs(skewness) >= _MIN_SKEWNESS and (has_skewed_quantiles or kurtosis < _HEAVY_TAIL_KURTOSIS):
        return Shape.RIGHT_SKEWED if skewness > 0 else Shape.LEFT_SKEWED
    if kurtosis >= _HEAVY_TAIL_KURTOSIS:
        return Shape.HEAVY_TAILED
    return Shape.LIGHT_TAILED if kurtosis <= _LIGHT_TAIL_KURTOSIS else None


def _is_confirmed_without_outliers(subsample: Subsample) -> bool:
    """Return whether the residuals are still not normal without the isolated outliers, if there are any."""
    fit = subsample.fit_without_outliers
    if fit is None:
        return True
    return fit.has_residuals and _classify_shape(fit, CONFIRMATION_ALPHA) is not None


def _sort_standardized_residuals(fit: Fit) -> Vector:
    """Return the finite standardized residuals of the training rows, ascending."""
    residuals = fit.standardized_residuals[fit.rows.training]
    return np.sort(residuals[np.isfinite(residuals)])


def _describe_coverage(fit: Fit, standardized_residuals: Vector) -> str:
    """Return a sentence with the percentage of rows on each side of the prediction interval."""
    tail_probability = (1 - fit.spec.level) / 2
    critical_t = compute_critical_t(fit.df_resid, fit.spec.level)
    percent_below = 100 * np.mean(standardized_residuals < -critical_t)
    percent_above = 100 * np.mean(standardized_residuals > critical_t)
    return (
        f"The {format_percent(fit.spec.level)} prediction interval has {percent_below:.1f}% of these rows below it "
        f"and {percent_above:.1f}% above, where each should be {format_percent(round(tail_probability, 10))}."
    )


def _compute_normality_statistics(fit: Fit) -> dict[str, float]:
    """Return the skewness, the kurtosis, Jarque–Bera, and Shapiro–Wilk if the number of rows allows."""
    residuals = compute_scaled_residuals(fit)
    skewness, kurtosis = compute_skewness_and_kurtosis(residuals)
    statistics = {"skewness": skewness, "excess_kurtosis": kurtosis}
    if _SHAPIRO_WILK_MIN_ROWS <= len(residuals) <= _SHAPIRO_WILK_MAX_ROWS:
        statistics["shapiro_wilk"], statistics["shapiro_wilk_p"] = _run_shapiro_wilk_test(residuals)
    jarque_bera = len(residuals) * (skewness**2 / 6 + kurtosis**2 / 24)
    return statistics | {"jarque_bera": jarque_bera, "jarque_bera_p": float(special.chdtrc(2, jarque_bera))}


def _run_shapiro_wilk_test(values: Vector) -> tuple[float, float]:
    """Return W and its p-value. Both are NaN for constant `values`, for which SciPy would warn."""
    if not np.ptp(values) > 0:
        return math.nan, math.nan
    statistic, p_value = stats.shapiro(values)
    return float(statistic), float(p_value)
