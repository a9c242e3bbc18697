"""Sensitivity analysis of one effect: as fitted, robust errors, bootstrap, row deletion and Huber regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Matrix, Vector
from linreg_core.data.lookup import find_name
from linreg_core.data.numbering import format_row_numbers
from linreg_core.diagnostics.card import Card, check
from linreg_core.diagnostics.fixes import make_robust_fix
from linreg_core.diagnostics.focal_effect import FocalEffect, find_focal_effect, select_coefficient
from linreg_core.diagnostics.residuals import compute_scaled_residuals
from linreg_core.diagnostics.row_order import find_row_order
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.estimators.huber import Huber
from linreg_core.formatting import (
    format_count,
    format_interval,
    format_percent,
    join_items,
    quote_text,
    to_lower_initial,
)
from linreg_core.results.fit import Fit
from linreg_core.spec.holdout import check_seed

METHOD_LABELS = {
    "as_fitted": "As fitted",
    "robust": "With robust errors",
    "bootstrap": "By bootstrap",
    "without_influential": "Without the most influential rows",
    "huber": "By Huber regression",
}

_MAX_DELETED_ROWS = 10
_BOOTSTRAP_REPLICATES = 1_999
_BOOTSTRAP_BATCH_SIZE = 250
_MIN_BOOTSTRAP_UNITS = 5
_MAX_BOOTSTRAP_UNITS = 2_000  # more are merged at random, which preserves the distribution of their sum
_MAX_REFITTED_COEFFICIENTS = 60
_MAX_ABSORBED_SHARE = 0.05  # of the rows. With more effects, drawing rows of the within model gives too short intervals

ProgressCallback = Callable[[float], object]


class MethodResult(NamedTuple):
    """One row of `Robustness.table`. `note` says how the method was applied, or why a value is NaN."""

    estimate: float
    ci_low: float
    ci_high: float
    note: str


@dataclass(frozen=True, eq=False)
class Robustness:
    """The sensitivity analysis of `term`, a coefficient or the focal effect, with intervals at the confidence `level`.

    `table` has a `MethodResult` for each key of `METHOD_LABELS`. `holds` is whether all intervals agree on the sign
    or all contain zero, and `sentence` states that conclusion.
    """

    term: str
    level: float
    table: pd.DataFrame
    holds: bool
    sentence: str


def robustness(
    model: Fit | Card, term: str | None = None, seed: int = 0, progress: ProgressCallback | None = None
) -> Robustness:
    """Estimate the coefficient `term` by five methods, and compare its sign and significance among them.

    Without `term`, it is the effect of the focus. `model` is a fit, or its card to avoid running the checks again.
    `seed` seeds the bootstrap, and `progress` is called with the fraction completed.
    """
    card = model if isinstance(model, Card) else check(model)
    fit = card.fit
    report_progress = progress or (lambda _: None)
    check_seed(seed)
    if not fit.has_capability(Capability.PROJECTION):
        raise ModelError("The sensitivity analysis starts from least squares. Fit the model without `estimator`.")
    if term is None:
        effect = find_focal_effect(fit)
    else:
        effect = select_coefficient(fit, find_name(term, fit.terms["term"].tolist(), ModelError, "term"))
    if fit.spec.absorb and effect.coefficient_index == 0:
        raise ModelError("No predictor varies within the fixed effects, so there is no estimate to test.")
    if not fit.has_residuals or math.isnan(effect.estimate_in(fit)["estimate"].iloc[0]):
        raise ModelError(f"{effect.label} has no uncertainty to test: it has no estimate, or the fit has no residuals.")
    robust_fit = _refit_with_robust_errors(card)
    results = [
        _get_method_result(effect.estimate_in(fit), f"The errors are {fit.errors_description}."),
        _get_method_result(effect.estimate_in(robust_fit), f"The errors are {robust_fit.errors_description}."),
        _estimate_by_bootstrap(robust_fit, effect, seed, lambda fraction: report_progress(0.3 * fraction)),
        _estimate_without_influential_rows(fit, effect),
        _estimate_by_huber(fit, effect, lambda fraction: report_progress(0.4 + 0.6 * fraction)),
    ]
    table = pd.DataFrame(results, list(METHOD_LABELS))
    holds, sentence = _summarize_methods(card, effect.label, table)
    return Robustness(effect.name, fit.spec.level, table, holds, sentence)


def draw_bootstrap_estimates(
    fit: Fit, effect: FocalEffect, unit_codes: Indices, seed: int, progress: ProgressCallback
) -> Vector:
    """Return `effect` in each bootstrap replicate, or NaN where the replicate cannot estimate it.

    `unit_codes`, shape (n,), numbers the resampling unit of each training row from 0. Each unit's cross-products are
    computed once, and a replicate solves the normal equations of their sum. In a model with over 60 coefficients,
    the other columns are partialled out once instead of in each replicate.
    """
    rng = np.random.default_rng(seed)
    unit_count = int(unit_codes.max()) + 1
    if unit_count > _MAX_BOOTSTRAP_UNITS:
        unit_codes = (rng.permutation(unit_count) % _MAX_BOOTSTRAP_UNITS)[unit_codes]
        unit_count = _MAX_BOOTSTRAP_UNITS
    contrast = effect.direction
    if len(contrast) <= _MAX_REFITTED_COEFFICIENTS:
        basis = np.eye(len(contrast))
    else:
        basis = contrast[:, None] / np.linalg.norm(contrast)
    dimension = basis.shape[1]
    unit_products = _sum_cross_products_by_unit(fit, unit_codes, unit_count, basis)
    changes = []
    for start in range(0, _BOOTSTRAP_REPLICATES, _BOOTSTRAP_BATCH_SIZE):
        progress(start / _BOOTSTRAP_REPLICATES)
        frequencies = _draw_frequencies(rng, min(_BOOTSTRAP_BATCH_SIZE, _BOOTSTRAP_REPLICATES - start), unit_count)
        normal_equations = (frequencies @ unit_products).reshape(-1, dimension, dimension + 1)
        changes.append(_solve_contrast(normal_equations, contrast @ basis))
    return np.asarray(effect.estimate_in(fit)["estimate"].iloc[0] + np.concatenate(changes) * effect.classical_error)


def _sum_cross_products_by_unit(fit: Fit, unit_codes: Indices, unit_count: int, basis: Matrix) -> Matrix:
    """Return each unit's [X'X, X'e], flattened to shape (unit_count, k * (k + 1)).

    X is the fit's orthonormal basis Q times `basis`, shape (rank, k), and e is the residuals over their SD.
    """
    order = np.argsort(unit_codes, kind="stable")
    residuals = compute_scaled_residuals(fit)
    products = np.zeros((unit_count, basis.shape[1], basis.shape[1] + 1))
    offset = 0
    for rows in fit.column_space.iterate_rows(fit.training_indices[order], basis):
        block_order = order[offset : offset + rows.shape[1]]
        offset += len(block_order)
        block_codes = unit_codes[block_order]
        starts = np.flatnonzero(np.diff(block_codes, prepend=-1))
        columns_by_unit = np.split(np.vstack([rows, residuals[block_order]]), starts[1:], axis=1)
        for code, columns in zip(block_codes[starts], columns_by_unit, strict=True):
            products[code] += columns[:-1] @ columns.T
    return products.reshape(unit_count, -1)


def _draw_frequencies(rng: np.random.Generator, replicate_count: int, unit_count: int) -> Indices:
    """Return how often each replicate draws each unit, shape (replicate_count, unit_count)."""
    draws = rng.integers(unit_count, size=(replicate_count, unit_count))
    flat_indices = draws + unit_count * np.arange(replicate_count)[:, None]
    return np.bincount(flat_indices.ravel(), minlength=draws.size).reshape(draws.shape)


def _solve_contrast(normal_equations: Matrix, contrast: Vector) -> Vector:
    """Return c'A⁺b for each [A, b] in `normal_equations`, shape (m, k, k + 1), or NaN where c is not estimable."""
    eigenvalues, eigenvectors = np.linalg.eigh(normal_equations[:, :, :-1])
    rotated_contrast = contrast @ eigenvectors
    rotated_score = np.einsum("di,dij->dj", normal_equations[:, :, -1], eigenvectors)
    is_identified = eigenvalues > 1e-9
    is_aliased = np.square(np.where(is_identified, 0, rotated_contrast)).sum(axis=1) > 1e-12 * (contrast @ contrast)
    solutions = (rotated_contrast * rotated_score / np.where(is_identified, eigenvalues, np.inf)).sum(axis=1)
    return np.asarray(np.where(is_aliased, np.nan, solutions))


def _get_method_result(estimates: pd.DataFrame, note: str) -> MethodResult:
    row = estimates.iloc[0]
    return MethodResult(row["estimate"], row["ci_low"], row["ci_high"], note)


def _refit_with_robust_errors(card: Card) -> Fit:
    """Return the fit with clustered or Newey–West errors if it has them or its card suggests them, or robust ones."""
    fit = card.fit
    for fix in card["independence"].fixes:
        if fix.spec.x == fit.spec.x:
            return fit.with_errors(fix.spec)
    allows_for_dependence = fit.spec.cluster is not None or fit.spec.errors == "HAC"
    return fit if allows_for_dependence else fit.with_errors(make_robust_fix(fit.spec).spec)


def _estimate_by_bootstrap(fit: Fit, effect: FocalEffect, seed: int, progress: ProgressCallback) -> MethodResult:
    """Return the percentile interval. It is NaN if there are too few units, or a fifth of the replicates fail."""
    unit_codes, units_label = _assign_resampling_units(fit)
    estimate = effect.estimate_in(fit)["estimate"].iloc[0]
    if unit_codes.max() + 1 < _MIN_BOOTSTRAP_UNITS:
        return MethodResult(estimate, math.nan, math.nan, f"There are too few {units_label} to draw from.")
    replicates = draw_bootstrap_estimates(fit, effect, unit_codes, seed, progress)
    replicates_label = f"{len(replicates):,} draws of {units_label}"
    failure_count = int(np.isnan(replicates).sum())
    if failure_count > len(replicates) / 5:
        return MethodResult(estimate, math.nan, math.nan, f"{failure_count:,} of {replicates_label} give no estimate.")
    tail_probability = (1 - fit.spec.level) / 2
    low, high = np.nanquantile(replicates, [tail_probability, 1 - tail_probability], method="weibull")
    note = f"Percentiles of {replicates_label}, seed {seed}."
    if failure_count:
        note += f" {failure_count:,} gave no estimate."
    return MethodResult(estimate, low, high, note)


def _assign_resampling_units(fit: Fit) -> tuple[Indices, str]:
    """Return each training row's unit code, and a label for the units: clusters, blocks of a series, or rows."""
    if fit.clusters:
        return pd.factorize(fit.clusters.codes[fit.rows.training])[
            0
        ], f"clusters of {quote_text(fit.spec.first_cluster)}"
    if fit.absorbed_df > _MAX_ABSORBED_SHARE * fit.row_count:
        name = max(fit.spec.absorb, key=fit.absorbed_level_counts.__getitem__)
        return pd.factorize(fit.absorbed_columns[name].codes[fit.rows.training])[0], f"levels of {quote_text(name)}"
    row_count = fit.row_count
    indices = np.arange(row_count)
    order = find_row_order(fit)
    if fit.spec.errors != "HAC" and (fit.spec.time is None or order.times is None):
        return indices, "rows"
    ordered_indices = order.indices
    untimed_indices = np.setdiff1d(indices, ordered_indices, assume_unique=True)
    block_length = max(round(1.5 * row_count ** (1 / 3)), (fit.spec.lags or 0) + 1)
    block_codes = np.empty_like(indices)
    block_codes[np.append(ordered_indices, untimed_indices)] = indices // block_length
    return block_codes, f"blocks of {format_count(block_length, 'row')}"


def _estimate_without_influential_rows(fit: Fit, effect: FocalEffect) -> MethodResult:
    """Refit without the 1% of rows, from one to ten, that have the largest absolute DFBETA for `effect`."""
    deleted_count = min(math.ceil(len(fit.training_indices) / 100), _MAX_DELETED_ROWS)
    deleted = np.argpartition(-_compute_abs_dfbeta(fit, effect), deleted_count - 1)[:deleted_count]
    prefix = f"Without {format_row_numbers(fit.frame, fit.training_indices[deleted], _MAX_DELETED_ROWS)}"
    try:
        estimates = effect.reestimate_in(fit, np.delete(fit.training_indices, deleted))
    except ModelError:
        return MethodResult(math.nan, math.nan, math.nan, f"{prefix} there are too few rows for these standard errors.")
    has_estimate = not math.isnan(estimates["estimate"].iloc[0])
    return _get_method_result(estimates, f"{prefix}." if has_estimate else f"{prefix} there is no estimate.")


def _compute_abs_dfbeta(fit: Fit, effect: FocalEffect) -> Vector:
    """Return each training row's |DFBETA| up to a common factor. It is inf for a row that the estimate requires."""
    row_weights = fit.column_space.combine_columns(effect.direction)
    leverage = fit.leverage[fit.training_indices]
    abs_dfbeta = np.abs(row_weights * fit.weighted_residuals[fit.training_indices]) / np.where(
        leverage < 1, 1 - leverage, 1
    )
    abs_dfbeta[(leverage == 1) & (np.abs(row_weights) > 1e-6)] = np.inf
    return np.asarray(abs_dfbeta)


def _estimate_by_huber(fit: Fit, effect: FocalEffect, progress: ProgressCallback) -> MethodResult:
    if fit.is_linear_probability:
        note = "It does not apply to a 0/1 response, whose rarer value it would treat as outliers."
        return MethodResult(math.nan, math.nan, math.nan, note)
    try:
        estimates = effect.reestimate_in(fit, estimator=Huber(progress))
    except ModelError as error:
        return MethodResult(math.nan, math.nan, math.nan, str(error))
    scope = " The fixed effects are those of least squares." if fit.spec.absorb else ""
    return _get_method_result(estimates, f"Rows far from the fit count for less.{scope}")


def _summarize_methods(card: Card, quoted_term: str, table: pd.DataFrame) -> tuple[bool, str]:
    """Return `Robustness.holds` and `Robustness.sentence`."""
    estimates, lows, highs = table["estimate"], table["ci_low"], table["ci_high"]
    if math.isnan(estimates["without_influential"]):
        return False, f"The conclusion does not hold: the estimate for {quoted_term} rests on too few rows."
    # The sign of each defined interval, or 0 if it contains zero.
    signs = (np.sign(lows).clip(lower=0) + np.sign(highs).clip(upper=0)).dropna()
    if len(signs) < 3 or "as_fitted" not in signs:
        return False, f"There are too few rows to say whether the conclusion about {quoted_term} holds."
    fitted_sign = int(signs["as_fitted"])
    predicate = {1: "is clearly positive", -1: "is clearly negative", 0: "cannot be told from zero"}[fitted_sign]
    finding = f"{quoted_term}{' in the within model' if card.fit.spec.absorb else ''} {predicate}"
    if disagreeing := [to_lower_initial(METHOD_LABELS[method]) for method in signs.index[signs != fitted_sign]]:
        return False, f"The conclusion is fragile: as fitted, {finding}, but not so {join_items(disagreeing)}."
    agreement = (
        f"{finding} in all {len(signs)} ways, whose {format_percent(card.fit.spec.level)} intervals span "
        f"{format_interval(lows.min(), highs.max())}"
    )
    is_outside_fitted_interval = (estimates < lows["as_fitted"]) | (estimates > highs["as_fitted"])
    if is_outside_fitted_interval.any() or not lows.max() <= estimates["as_fitted"] <= highs.min():
        return True, f"The direction holds, but not the size: {agreement}."
    caveat = " But all of them assume the model's shape, which fails its check." if card["linearity"].caveat else ""
    return True, f"The conclusion holds: {agreement}.{caveat}"
