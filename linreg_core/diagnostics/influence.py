"""The influence check: outliers and high-leverage rows whose deletion changes the fit.

Row indices are positions in the input frame. A shift is the change in a coefficient when rows are deleted, in
standard errors of the fit without them.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from linreg_core.arrays import Indices, Mask, Matrix, Vector, compute_row_norms, divide_or_nan
from linreg_core.data.numbering import format_row_numbers, get_row_numbers
from linreg_core.diagnostics.base import OK, PROBLEM, WARNING, Check, Fix, format_change
from linreg_core.diagnostics.focal_effect import FocalEffect, find_focal_effect, get_nuisance_mask, get_reportable_mask
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, join_items, quote_text, to_upper_initial
from linreg_core.inference.tables import compute_cooks_distance, studentize_residuals
from linreg_core.results.fit import Fit

MAX_ISOLATED_OUTLIERS = 3

_CHECK_NAME = "influence"
_OUTLIER_ALPHA = 0.006
_WARNING_SHIFT = 1.0
_PROBLEM_SHIFT = 2.0
_MAX_ROWS_TO_EXCLUDE = 1_000
_OK_CONSEQUENCE = "The result does not depend on a few rows."

# Rows inflate the residual SD if deleting them multiplies it by less than this.
_SIGMA_RATIO_THRESHOLD = 0.87
_ISOLATED_SIGMA_RATIO_THRESHOLD = 0.95
_CAVEAT_SIGMA_RATIO = 0.8

# A row's partial leverage for a slope is its fraction of that slope's variance.
_MAX_LEVERAGE_CANDIDATES = 300
_MIN_RATIO_TO_MEAN_LEVERAGE = 25
_MIN_RATIO_TO_NEXT_LEVERAGE = 8
_MIN_STUDENTIZED_RESIDUAL = 2
_MIN_DETERMINING_LEVERAGE = 0.25
_MIN_DETERMINING_VARIANCE_INCREASE = 50  # relative to the slope's variance with the row
_MIN_DETERMINING_WIDTH_RATIO = math.sqrt(_MIN_DETERMINING_VARIANCE_INCREASE)


@dataclass(frozen=True)
class DeletionResult:
    """The fit without certain rows.

    `estimates`, `std_errors` and `shifts` have an entry for each coefficient, and a last one for the focal effect. The
    first two are NaN for one that the other rows cannot estimate. A shift is absolute: 0 for the intercept and for a
    nuisance dummy, and inf for a slope that is lost.
    `sigma_ratio` is the new residual SD divided by the old.
    """

    estimates: Vector
    std_errors: Vector
    shifts: Vector
    sigma_ratio: float


def check_influence(fit: Fit) -> tuple[Check, Indices]:
    """Return the check, and the indices of the rows that it flags."""
    high_leverage_indices, determining_indices = _find_high_leverage_rows(fit)
    determines_slope = len(determining_indices) > 0
    row_indices = determining_indices if determines_slope else high_leverage_indices
    if not determines_slope and not fit.is_linear_probability:  # there a rare outcome always has a large residual
        row_indices = np.union1d(_find_outliers(fit), row_indices)
    result = _evaluate_deletion(fit, row_indices, determines_slope) if len(row_indices) else None
    if result is None:
        result = Check(_CHECK_NAME, OK, "No outlier or high-leverage (far-out) row changes the fit.", _OK_CONSEQUENCE)
        row_indices = row_indices[:0]
    return replace(result, compute_statistics=partial(_compute_influence_statistics, fit)), row_indices


def adjust_for_heavy_tail(result: Check, fit: Fit, outlier_indices: Indices) -> Check:
    """Return the influence check `result`, revised for residuals that are not normal even without isolated outliers.

    The outliers may then belong to the tail of the distribution. A warning stands only if deleting them shifts a
    coefficient, or if each of up to three inflates the residual SD.
    """
    if result.verdict == PROBLEM:
        return result
    deletion = compute_deletion(fit, outlier_indices)
    inflates_sigma = deletion.sigma_ratio < _SIGMA_RATIO_THRESHOLD ** min(len(outlier_indices), MAX_ISOLATED_OUTLIERS)
    if inflates_sigma or deletion.shifts.max() >= _WARNING_SHIFT:
        return result
    rows_text = format_row_numbers(fit.frame, outlier_indices)
    seen = f"The farthest from the fit, {rows_text}, can belong to the tail that Normality describes."
    return Check(_CHECK_NAME, OK, seen, _OK_CONSEQUENCE, compute_statistics=result.compute_statistics)


def compute_deletion(fit: Fit, row_indices: Indices) -> DeletionResult:
    """Return the fit without `row_indices`, with classical standard errors."""
    effect = find_focal_effect(fit)
    changes, std_errors, sigma_ratio, is_aliased = (_refit_without if fit.spec.absorb else _downdate)(fit, row_indices)
    with np.errstate(divide="ignore", invalid="ignore"):
        shifts = np.nan_to_num(np.abs(changes) / std_errors, nan=0, posinf=1e300)
    shifts[:-1][is_aliased[:-1] & _get_slope_mask(fit)] = np.inf
    shifts[:-1][get_nuisance_mask(fit)] = 0
    if effect.coefficient_index is not None:
        shifts[-1] = shifts[effect.coefficient_index]
    return DeletionResult(
        _list_estimates(fit, effect)["estimate"].to_numpy() + changes, std_errors, shifts, sigma_ratio
    )


def _downdate(fit: Fit, row_indices: Indices) -> tuple[Vector, Vector, float, Mask]:
    """Return the estimates' changes, their standard errors, the ratio of residual SDs, and which estimates are lost.

    Only the deleted rows are read: in the basis Q, the Gram matrix of the others is the identity minus theirs.
    """
    space, residuals = fit.column_space, fit.weighted_residuals[row_indices] / fit.sigma
    gram, score, start = np.eye(fit.rank), np.zeros(fit.rank), 0
    for rows in space.iterate_rows(row_indices):
        gram -= rows @ rows.T
        score += rows @ residuals[start : start + rows.shape[1]]
        start += rows.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_identified = eigenvalues > 1e-9
    whitening = eigenvectors[:, is_identified] / np.sqrt(eigenvalues[is_identified])

    effects = score @ whitening
    residual_sum_sq = max(fit.df_resid - float(residuals @ residuals) - float(effects @ effects), 0)
    df_resid = fit.row_count - len(row_indices) - int(is_identified.sum())
    sigma_ratio = math.sqrt(residual_sum_sq / df_resid) if df_resid > 0 else math.nan

    effect = find_focal_effect(fit)
    directions = np.vstack([space.coefficient_directions, effect.direction])
    is_aliased = compute_row_norms(directions @ eigenvectors[:, ~is_identified]) > 1e-6
    scales = np.where(is_aliased, np.nan, np.append(fit.classical_errors, effect.classical_error))
    covariance_root = directions @ whitening
    changes, std_errors = -covariance_root @ effects * scales, compute_row_norms(covariance_root) * sigma_ratio * scales
    return changes, std_errors, sigma_ratio, is_aliased


def _refit_without(fit: Fit, row_indices: Indices) -> tuple[Vector, Vector, float, Mask]:
    """Return what `_downdate` does, with the absorbed effects learned anew from the other rows."""
    effect, remaining = find_focal_effect(fit), np.setdiff1d(fit.training_indices, row_indices, assume_unique=True)
    classical = fit.with_errors(replace(fit.spec, errors="classical", cluster=None, lags=None))
    before = _list_estimates(fit, effect)["estimate"].to_numpy()
    try:
        after = pd.concat([classical.reestimate_terms(remaining), effect.reestimate_in(classical, remaining)])
    except ModelError:  # too few rows remain
        return before * np.nan, before * np.nan, math.nan, ~np.isnan(before)
    changes, sigma_ratio = after["estimate"].to_numpy() - before, fit.reestimate_sigma(remaining) / fit.sigma
    return changes, after["std_error"].to_numpy(), sigma_ratio, np.isnan(changes) & ~np.isnan(before)


def _list_estimates(fit: Fit, effect: FocalEffect) -> pd.DataFrame:
    """Return `fit.design_terms` and then the focal effect, as in a `DeletionResult`."""
    return pd.concat([fit.design_terms, effect.estimate_in(fit)], ignore_index=True)


def _find_outliers(fit: Fit) -> Indices:
    """Return the rows whose studentized residual is significant in a weighted Bonferroni test.

    Half of the significance level is divided equally. The other half is divided by squared leverage, because an
    error biases the fit most where leverage is high.
    """
    df = fit.df_resid
    train_leverage = fit.leverage[fit.rows.training]
    candidates = np.flatnonzero(np.abs(fit.standardized_residuals) > 2)
    leverage_weights = np.square(fit.leverage[candidates]) / np.einsum("i,i", train_leverage, train_leverage)
    alphas = _OUTLIER_ALPHA / 2 * (1 / fit.row_count + leverage_weights)
    abs_studentized = np.nan_to_num(
        np.abs(studentize_residuals(fit.standardized_residuals[candidates], df)), nan=np.inf
    )
    # The normal tail probability is a lower bound on Student's, and is much faster to compute.
    passes_filter = 2 * special.ndtr(-abs_studentized) < alphas
    p_values = 2 * special.stdtr(df - 1, -abs_studentized[passes_filter])
    return np.asarray(candidates[passes_filter][p_values < alphas[passes_filter]])


def _find_high_leverage_rows(fit: Fit) -> tuple[Indices, Indices]:
    """Return two sets of rows, among those that have the largest partial leverage for some slope.

    The first are far from all other rows and shift that slope. The second determine the slope by themselves.
    """
    leverage = fit.leverage
    if fit.spec.absorb:  # the effects' part marks the rows of small levels, and not those that are far out
        leverage = leverage.copy()
        leverage[fit.rows.training] = fit.column_space.compute_within_leverage()
    candidates = np.flatnonzero(leverage >= fit.rank / fit.row_count / 2)
    if len(candidates) > _MAX_LEVERAGE_CANDIDATES:
        partition = np.argpartition(-leverage[candidates], _MAX_LEVERAGE_CANDIDATES)
        candidates = candidates[partition[:_MAX_LEVERAGE_CANDIDATES]]
    if not _get_slope_mask(fit).any():
        return candidates[:0], candidates[:0]
    partial_leverage = _compute_partial_leverage(fit, candidates)
    sorted_leverage = np.sort(np.hstack([partial_leverage, np.zeros((len(partial_leverage), 1))]), axis=1)
    largest, second_largest = sorted_leverage[:, -1], sorted_leverage[:, -2]
    row_indices = candidates[partial_leverage.argmax(axis=1)]
    residual_variance = 1 - fit.leverage[row_indices]

    abs_studentized = np.abs(studentize_residuals(fit.standardized_residuals[row_indices], fit.df_resid))
    abs_dfbetas = abs_studentized * np.sqrt(divide_or_nan(largest, residual_variance))
    shifts_slope = (abs_studentized >= _MIN_STUDENTIZED_RESIDUAL) & (abs_dfbetas >= _WARNING_SHIFT)
    is_isolated = largest >= np.maximum(
        _MIN_RATIO_TO_MEAN_LEVERAGE / fit.row_count, _MIN_RATIO_TO_NEXT_LEVERAGE * second_largest
    )
    determines_slope = largest >= np.maximum(
        _MIN_DETERMINING_LEVERAGE, _MIN_DETERMINING_VARIANCE_INCREASE * residual_variance
    )
    if ((is_isolated & shifts_slope) | determines_slope).any():
        is_relevant = ~get_nuisance_mask(fit)[_get_slope_mask(fit)]
        is_isolated &= is_relevant
        determines_slope &= is_relevant
    return np.unique(row_indices[is_isolated & shifts_slope]), np.unique(row_indices[determines_slope])


def _compute_partial_leverage(fit: Fit, row_indices: Indices) -> Matrix:
    """Return the partial leverages, shape (slopes, len(row_indices)). Over all rows, those of a slope sum to 1."""
    directions = fit.column_space.coefficient_directions[_get_slope_mask(fit)]
    return np.square(fit.column_space.get_rows(row_indices, directions.T))


def _get_slope_mask(fit: Fit) -> Mask:
    """Mark the estimated coefficients of purely numeric terms. A rare level is expected to depend on its few rows."""
    info, is_slope = fit.design_info, np.zeros(fit.design_info.coefficient_count, dtype=bool)
    for columns, span in zip(info.term_columns, info.term_slices, strict=True):
        is_slope[span] = info.categories.keys().isdisjoint(columns)
    return is_slope & fit.is_estimated


def _evaluate_deletion(fit: Fit, row_indices: Indices, determines_slope: bool) -> Check | None:
    """Return the alarm for `row_indices`, or None if deleting them changes too little."""
    deletion = compute_deletion(fit, row_indices)
    max_shift = deletion.shifts.max()
    are_isolated = len(row_indices) <= MAX_ISOLATED_OUTLIERS
    inflates_sigma = deletion.sigma_ratio < (
        _ISOLATED_SIGMA_RATIO_THRESHOLD if are_isolated else _SIGMA_RATIO_THRESHOLD
    )
    if not determines_slope and max_shift < _WARNING_SHIFT and not inflates_sigma:
        return None

    effect = find_focal_effect(fit)
    before, focal_shift = _list_estimates(fit, effect), deletion.shifts[-1]
    was_significant = before["p_value"].iloc[-1] < 1 - fit.spec.level
    is_significant = abs(deletion.estimates[-1]) > fit.critical_t * deletion.std_errors[-1]
    changes_significance = focal_shift >= _WARNING_SHIFT and was_significant != is_significant
    rests_on_rows = (
        determines_slope
        and not deletion.std_errors[-1] < _MIN_DETERMINING_WIDTH_RATIO * effect.classical_error * deletion.sigma_ratio
    )

    def describe_change(index: int, label: str) -> str:
        if np.isnan(deletion.estimates[index]):
            return f"there is no estimate for {label}"
        change = format_change(before["estimate"].iloc[index], deletion.estimates[index])
        return f"the estimate for {label} goes from {change}"

    rows_label = _format_rows(fit, row_indices)
    changes, caveat, side_effect = [describe_change(-1, effect.label)], "", "Prediction intervals are too wide."
    other_shifts = np.where(get_reportable_mask(fit), deletion.shifts[:-1], 0)
    if (index := int(other_shifts.argmax())) != effect.coefficient_index and other_shifts[index] >= _WARNING_SHIFT:
        changes.append(describe_change(index, quote_text(fit.design_terms["term"].iloc[index])))
        side_effect = f"The estimate for {quote_text(fit.design_terms['term'].iloc[index])} depends on {rows_label}."
    elif not inflates_sigma:
        side_effect = f"Some estimates depend on {rows_label}."
    if inflates_sigma:
        changes.append(f"the residual SD shrinks by {min(100 * (1 - deletion.sigma_ratio), 99):.0f}%")
    if focal_shift >= _WARNING_SHIFT or rests_on_rows:
        caveat = f"Without {rows_label}, {changes[0]}."
    elif 0 < deletion.sigma_ratio < _CAVEAT_SIGMA_RATIO and not fit.spec.covariance_type.is_robust:
        ratio = deletion.std_errors[-1] / effect.classical_error
        if ratio < _CAVEAT_SIGMA_RATIO:
            caveat = (
                f"Without {rows_label}, the interval for {effect.label} is {min(100 * (1 - ratio), 99):.0f}% narrower."
            )

    row_numbers = tuple(np.sort(get_row_numbers(fit.frame)[row_indices]).tolist())
    fixes = []
    if len(row_indices) <= _MAX_ROWS_TO_EXCLUDE and not np.isinf(max_shift):
        label = f"Exclude {rows_label}" if are_isolated else f"Exclude these {rows_label}"
        fixes.append(Fix(label, replace(fit.spec, exclude=fit.spec.exclude + row_numbers)))
    seen, clause = _describe_rows(fit, row_indices, determines_slope)
    return Check(
        _CHECK_NAME,
        PROBLEM if rests_on_rows or changes_significance or focal_shift >= _PROBLEM_SHIFT else WARNING,
        seen,
        f"Without {_get_pronoun(row_indices)}, {join_items(changes)}.",
        clause,
        caveat=caveat,
        side_effect=side_effect,
        rows=row_numbers,
        find_fixes=lambda: fixes,
    )


def _format_rows(fit: Fit, row_indices: Indices) -> str:
    """Return the numbers of isolated rows, or else their count."""
    if len(row_indices) > MAX_ISOLATED_OUTLIERS:
        return format_count(len(row_indices), "row")
    return format_row_numbers(fit.frame, row_indices)


def _describe_rows(fit: Fit, row_indices: Indices, determines_slope: bool) -> tuple[str, str]:
    """Return the check's `seen` and `summary_clause`."""
    rows_text = format_row_numbers(fit.frame, row_indices)
    if determines_slope:
        reason = "the other rows hardly differ along it, so nothing can show a data error"
        return (
            f"A slope rests on {rows_text} alone: {reason}.",
            f"a slope that rests on {_format_rows(fit, row_indices)} alone",
        )
    if len(row_indices) > 1:
        location, clause = "are outliers: they lie far from the fit", f"{len(row_indices):,} outliers"
    elif fit.leverage[row_indices[0]] > 3 * (fit.rank + fit.absorbed_df) / fit.row_count:
        location, clause = (
            "is an outlier with high leverage: it lies far out from the others",
            "a high-leverage outlier",
        )
    else:
        location, clause = "is an outlier: it lies far from the fit", "an outlier"
    pronoun = _get_pronoun(row_indices)
    return (
        f"{to_upper_initial(rows_text)} {location}. Check {pronoun} for a data error before you exclude {pronoun}.",
        clause,
    )


def _get_pronoun(row_indices: Indices) -> str:
    return "it" if len(row_indices) == 1 else "them"


def _compute_influence_statistics(fit: Fit) -> dict[str, float]:
    """Return the largest Cook's distance, leverage and studentized residual, and the last's Bonferroni p-value."""
    standardized = fit.standardized_residuals[fit.rows.training]
    leverage = fit.leverage[fit.rows.training]
    df = fit.df_resid
    max_studentized = studentize_residuals(np.fmax.reduce(np.abs(standardized), keepdims=True), df)[0]
    return {
        "max_cooks_distance": np.fmax.reduce(
            compute_cooks_distance(standardized, leverage, fit.rank + fit.absorbed_df)
        ),
        "max_leverage": leverage.max(),
        "max_studentized": max_studentized,
        "outlier_p": np.minimum(2 * np.count_nonzero(leverage < 1) * special.stdtr(df - 1, -max_studentized), 1),
    }
