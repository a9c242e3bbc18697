"""The constant-variance check, by gamma regressions of the residuals' magnitude.

A magnitude is |standardized residual|^1.5, scaled to a mean of 1. It is regressed on each predictor, the fitted
values and the weights.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from linreg_core.arrays import Indices, Vector
from linreg_core.diagnostics.base import (
    CONFIRMATION_ALPHA,
    MIN_CONFIRMED_FRACTION,
    MIN_DF_TO_PASS,
    OK,
    PROBLEM,
    WARNING,
    Check,
    Subsample,
    format_regressor,
    make_too_few_rows_check,
)
from linreg_core.diagnostics.covariance_sensitivity import compute_interval_change
from linreg_core.diagnostics.fixes import find_variance_fixes, make_robust_fix
from linreg_core.diagnostics.residuals import collect_regressors, compute_scaled_residuals
from linreg_core.formatting import format_number, quote_text
from linreg_core.results.fit import Fit
from linreg_core.spec_value import get_column_name

_CHECK_NAME = "constant_variance"
_SUMMARY_CLAUSE = "heteroscedasticity (unequal scatter)"
_HETEROSCEDASTICITY_ALPHA = 0.024
_MIN_EFFECT_SIZE = 0.11  # about that of a noise SD that rises linearly by 50%
_LARGE_EFFECT_SIZE = 0.5

# Bonferroni weights. A trend in a predictor, or a comparison of levels, has weight 1.
_QUADRATIC_ALPHA_WEIGHT = 0.05
_FITTED_VALUES_ALPHA_WEIGHT = 0.4

_MAGNITUDE_EXPONENT = 1.5  # as powerful as squared residuals, and more stable under heavy tails
_MIN_FITTED_MAGNITUDE = 0.25  # keeps a few residuals near zero from counting as strong evidence
_MIN_LEVEL_ROWS = 5
_NEWTON_STEPS = 3
_MAX_LOG_RATIO_STEP = 3  # the most that one step adds to log(largest fitted magnitude / smallest)

_QUINTILE_LABELS = ("the low end", "the lower middle", "the middle", "the upper middle", "the high end")


@dataclass(frozen=True)
class VarianceTest:
    """One test for heteroscedasticity.

    Attributes:
        column: The regressor, or None for the fitted values.
        p_value: That of the gamma regression's F test.
        effect_size: The coefficient of variation of the noise's SD, corrected for chance.
        alpha_weight: The test's relative part of the significance level.
        group_codes: The level, or the quintile of a numeric regressor, of each row with a finite residual.
        is_trend: Whether the alternative is monotonic.
    """

    column: str | None
    p_value: float
    effect_size: float
    alpha_weight: float
    group_codes: Indices
    is_trend: bool


def check_variance(subsample: Subsample) -> Check:
    compute_statistics = partial(_run_breusch_pagan_test, subsample.full_fit)
    fit = subsample.full_fit
    result = _evaluate_binary_response(fit) if fit.is_linear_probability else _evaluate_heteroscedasticity(subsample)
    return replace(result, compute_statistics=compute_statistics)


def _evaluate_binary_response(fit: Fit) -> Check:
    """Return the check of a linear probability model, whose heteroscedasticity needs no test."""
    seen = (
        "A 0/1 response is heteroscedastic (its scatter is unequal) by nature: "
        "its variance is p(1 − p) where its probability is p."
    )
    if fit.spec.covariance_type.is_robust:
        return Check(_CHECK_NAME, OK, seen, "The robust errors already allow for this.", answered=True)
    fix = make_robust_fix(fit.spec)
    change = compute_interval_change(fit, fix.spec)
    return Check(
        _CHECK_NAME,
        PROBLEM if change.changes_conclusion else WARNING,
        seen,
        f"A linear probability model is reported with robust errors. {change.describe_effect('Those')}",
        _SUMMARY_CLAUSE,
        caveat=change.caveat,
        side_effect="A 0/1 response calls for robust errors.",
        find_fixes=lambda: [fix],
    )


def _evaluate_heteroscedasticity(subsample: Subsample) -> Check:
    fit, full_fit = subsample.fit, subsample.full_fit
    test = _find_most_significant_test(fit)
    if test is None or not _is_confirmed_without_outliers(subsample, test):
        if fit.df_resid < MIN_DF_TO_PASS:
            return make_too_few_rows_check(_CHECK_NAME)
        seen = f"The {_get_residuals_label(fit)} show no heteroscedasticity (unequal scatter) that matters."
        return Check(
            _CHECK_NAME, OK, seen, "One residual SD serves for the standard errors and the prediction intervals."
        )

    has_robust_errors = full_fit.spec.covariance_type.is_robust
    if has_robust_errors:
        verdict, caveat = WARNING, ""
        effect_on_tests = "The robust errors already allow for this, in the coefficients' intervals only."
    else:
        change = compute_interval_change(full_fit, make_robust_fix(full_fit.spec).spec)
        verdict, caveat = PROBLEM if change.changes_conclusion else WARNING, change.caveat
        effect_on_tests = change.describe_effect("Robust errors")
    effect_on_predictions = (
        "Prediction intervals are too narrow where the scatter is large, and too wide where it is small."
    )
    return Check(
        _CHECK_NAME,
        verdict,
        _describe_heteroscedasticity(fit, test),
        f"{effect_on_tests} {effect_on_predictions}",
        _SUMMARY_CLAUSE,
        caveat=caveat,
        side_effect="Prediction intervals are too narrow in places.",
        column=test.column,
        answered=has_robust_errors,
        find_fixes=partial(find_variance_fixes, subsample, test.column),
    )


def _find_most_significant_test(fit: Fit) -> VarianceTest | None:
    """Return the most significant test with a large effect, after a weighted Bonferroni correction.

    The fitted values are chosen over a column only if their p-value is 100 times smaller.
    """
    tests = list(_iterate_variance_tests(fit))
    df = fit.df_resid
    total_alpha = _HETEROSCEDASTICITY_ALPHA * df / (df + 35)  # the p-values are too small in small samples
    unit_alpha = total_alpha / (sum(test.alpha_weight for test in tests) or 1)
    return min(
        (
            test
            for test in tests
            if test.effect_size >= _MIN_EFFECT_SIZE and test.p_value <= unit_alpha * test.alpha_weight
        ),
        key=lambda test: (test.p_value * (100 if test.column is None else 1), -test.effect_size),
        default=None,
    )


def _iterate_variance_tests(fit: Fit) -> Iterator[VarianceTest]:
    """Yield the tests of each numeric regressor and of each categorical predictor."""
    residuals = fit.standardized_residuals[fit.rows.training]
    finite_indices = np.flatnonzero(np.isfinite(residuals))
    residuals = residuals[finite_indices]
    regressors = collect_regressors(fit)
    if fit.spec.weights is not None and fit.weights is not None:
        weight_column = get_column_name(fit.spec.weights)
        regressors.setdefault(weight_column, fit.get_training_values(weight_column))
    magnitudes = _compute_magnitudes(residuals)
    effective_size = min(len(residuals), fit.df_resid + 2)
    for name, values in regressors.items():
        yield from _iterate_numeric_tests(name, values[finite_indices], magnitudes, effective_size)
    for name in fit.design_info.categories:
        level_codes = fit.columns[name][fit.rows.training][finite_indices]
        if test := _run_level_test(name, level_codes, residuals, effective_size):
            yield test


def _iterate_numeric_tests(
    column: str | None, values: Vector, magnitudes: Vector, effective_size: int
) -> Iterator[VarianceTest]:
    """Yield the tests of a linear and an orthogonal quadratic contrast in the normal scores of `values`."""
    ranks = _compute_fractional_ranks(values)
    quintiles = np.minimum((5 * ranks).astype(np.intp), 4)
    linear = special.ndtri(ranks.clip(0.005, 0.995))
    linear -= linear.mean()
    quadratic = np.square(linear) - np.square(linear).mean()
    quadratic -= linear * (quadratic @ linear) / (linear @ linear or 1)
    linear_weight = _FITTED_VALUES_ALPHA_WEIGHT if column is None else 1
    for contrast, alpha_weight in ((linear, linear_weight), (quadratic, _QUADRATIC_ALPHA_WEIGHT)):
        if contrast @ contrast > 1e-9:
            fitted = _fit_gamma_regression(contrast, magnitudes)
            p_value, effect_size = _run_gamma_f_test(magnitudes, fitted, 1, effective_size)
            yield VarianceTest(column, p_value, effect_size, alpha_weight, quintiles, is_trend=contrast is linear)


def _run_level_test(column: str, level_codes: Indices, residuals: Vector, effective_size: int) -> VarianceTest | None:
    """Test for equal variance across levels. Return None if only one is left after pooling the rare levels."""
    # The residuals of a small level sum to zero, so their magnitudes are correlated. Such levels share one new code.
    counts = np.bincount(level_codes)
    group_codes = np.where(counts[level_codes] >= _MIN_LEVEL_ROWS, level_codes, len(counts))
    counts = np.bincount(group_codes)
    df = int(np.count_nonzero(counts)) - 1
    if not df:
        return None
    # Centre on the median (Brown–Forsythe), because one outlier shifts the mean and with it all residuals of a level.
    medians = pd.Series(residuals).groupby(group_codes).transform("median").to_numpy()
    magnitudes = _compute_magnitudes(residuals - medians)
    group_means = np.bincount(group_codes, magnitudes)[group_codes] / counts[group_codes]
    p_value, effect_size = _run_gamma_f_test(magnitudes, group_means, df, effective_size)
    return VarianceTest(column, p_value, effect_size, 1, group_codes, is_trend=False)


def _compute_magnitudes(residuals: Vector) -> Vector:
    magnitudes = np.abs(residuals) ** _MAGNITUDE_EXPONENT
    return np.asarray(magnitudes / magnitudes.mean() if magnitudes.mean() > 1e-12 else magnitudes + 1)


def _compute_fractional_ranks(values: Vector) -> Vector:
    """Return mid-ranks scaled to lie between 0 and 1 with a mean of 0.5. Ties get equal ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[inverse] / len(values))


def _fit_gamma_regression(contrast: Vector, magnitudes: Vector) -> Vector:
    """Return the fitted `magnitudes` of a gamma model with a log link in the centred `contrast`, by damped Newton."""
    contrast_variance, contrast_range = float(contrast.var()), float(np.ptp(contrast))
    slope = 0.0
    for _ in range(_NEWTON_STEPS):
        weights = magnitudes * np.exp(-slope * contrast)
        weights /= weights.sum()
        gradient = float(weights @ contrast)
        hessian = float(weights @ np.square(contrast - gradient))
        slope += gradient / max(hessian, contrast_variance, abs(gradient) * contrast_range / _MAX_LOG_RATIO_STEP)
    fitted = np.exp(slope * contrast)
    return np.asarray(fitted * np.mean(magnitudes / fitted))


def _run_gamma_f_test(magnitudes: Vector, fitted: Vector, df: int, effective_size: int) -> tuple[float, float]:
    """Return the p-value and effect size of a model with `df` parameters beyond the constant.

    The SD of a magnitude is proportional to its mean, so F is the gamma deviance over the Pearson dispersion.
    """
    fitted = np.maximum(fitted, _MIN_FITTED_MAGNITUDE)
    df_resid = max(effective_size - df - 1, 1)
    deviance_reduction = -2 * np.sum(np.log(fitted) + magnitudes / fitted - magnitudes)
    dispersion = np.sum(np.square(magnitudes / fitted - 1)) / df_resid
    p_value = special.fdtrc(df, df_resid, max(deviance_reduction, 0) / df / max(dispersion, 1e-300))
    excess_sum_sq = np.square(fitted - 1).sum() - df * np.square(magnitudes - 1).sum() / effective_size
    return float(p_value), math.sqrt(max(excess_sum_sq, 0) / len(magnitudes)) / _MAGNITUDE_EXPONENT


def _is_confirmed_without_outliers(subsample: Subsample, test: VarianceTest) -> bool:
    """Return whether the column of `test` still has a significant and sizeable effect without the isolated outliers."""
    fit = subsample.fit_without_outliers
    if fit is None:
        return True
    if not fit.has_residuals:
        return False
    min_effect_size = MIN_CONFIRMED_FRACTION * min(test.effect_size, _LARGE_EFFECT_SIZE)
    retests = (retest for retest in _iterate_variance_tests(fit) if retest.column == test.column)
    return any(retest.p_value < CONFIRMATION_ALPHA and retest.effect_size >= min_effect_size for retest in retests)


def _describe_heteroscedasticity(fit: Fit, test: VarianceTest) -> str:
    """Return a sentence that compares the residual SD of two groups: the outermost for a trend, or the extremes."""
    residuals = fit.standardized_residuals[fit.rows.training]
    counts = np.bincount(test.group_codes)
    sums_sq = np.bincount(test.group_codes, np.square(residuals[np.isfinite(residuals)]))
    codes = np.flatnonzero(counts)
    if test.is_trend:
        codes = codes[[0, -1]]
    group_sd = np.sqrt(sums_sq[codes] / counts[codes])
    low_index = int(group_sd.argmin())
    high_index = 1 - low_index if test.is_trend else int(group_sd.argmax())
    low_code, high_code = int(codes[low_index]), int(codes[high_index])

    if group_sd[high_index] < 100 * group_sd[low_index]:
        comparison, conjunction = f"{format_number(group_sd[high_index] / group_sd[low_index], 2)} times as", "as"
    else:
        comparison, conjunction = "far more", "than"
    prefix = f"The {_get_residuals_label(fit)} are heteroscedastic: they scatter {comparison} widely"
    regressor = format_regressor(test.column)
    if categorical := fit.design_info.categories.get(test.column or ""):
        labels = [*map(quote_text, categorical.levels), "rare"]
        return f"{prefix} where {regressor} is {labels[high_code]} {conjunction} where it is {labels[low_code]}."
    if test.is_trend:  # with ties, the outermost groups need not be the outermost quintiles
        low_code, high_code = (0, -1) if low_code <= high_code else (-1, 0)
    return f"{prefix} at {_QUINTILE_LABELS[high_code]} of {regressor} {conjunction} at {_QUINTILE_LABELS[low_code]}."


def _get_residuals_label(fit: Fit) -> str:
    return "residuals" if fit.spec.weights is None else "weighted residuals"


def _run_breusch_pagan_test(fit: Fit) -> dict[str, float]:
    """Return Koenker's statistic and its p-value: n R² of squared residuals on a constant and the unweighted design."""
    space = fit.column_space.to_unweighted()
    squares = np.square(compute_scaled_residuals(fit))
    squares -= squares.mean()
    variance = float(np.square(squares).mean())
    df = space.rank - 1
    statistic = math.nan
    if variance > 1e-20 and df:
        statistic = float(np.square(space.project_vectors(squares[None])).sum()) / variance
    return {"breusch_pagan": statistic, "breusch_pagan_p": float(special.chdtrc(df, statistic))}
