"""The independence check, by the autocorrelation of the residuals at lag 1 and at seasonal lags."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from linreg_core.arrays import Indices, Vector
from linreg_core.diagnostics.base import (
    MIN_DF_TO_PASS,
    MIN_DF_TO_TEST,
    OK,
    PROBLEM,
    WARNING,
    Check,
    Fix,
    make_too_few_rows_check,
    make_unknown_check,
)
from linreg_core.diagnostics.covariance_sensitivity import MIN_WIDTH_FACTOR, compute_interval_change
from linreg_core.diagnostics.residuals import (
    compute_autocorrelations,
    compute_scaled_residuals,
    run_added_variable_test,
)
from linreg_core.diagnostics.row_order import (
    RowOrder,
    find_cluster_column,
    find_contiguous_factor,
    find_row_order,
    is_sorted_by_response,
)
from linreg_core.diagnostics.seasonality import Season, find_season
from linreg_core.formatting import format_count, quote_text, to_lower_initial
from linreg_core.inference.covariance_types import compute_default_lags
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec
from linreg_core.spec_value import get_columns
from linreg_core.terms.categorical import Category

_CHECK_NAME = "independence"
_AUTOCORRELATION_ALPHA = 0.003
_MIN_AUTOCORRELATION = 0.15
_PROBLEM_SEASONAL_AUTOCORRELATION = 0.5
_MAX_SAMPLED_PAIRS = 2_000
_PROBE_CELLS, _MAX_PROBES = 1_000_000, 100
_FORECAST_EFFECT = "Forecast intervals are unreliable."


def check_independence(fit: Fit) -> Check:
    order = find_row_order(fit)
    if order.times is None and fit.spec.time is None and is_sorted_by_response(fit):
        return make_unknown_check(
            _CHECK_NAME,
            f"The rows are sorted by {quote_text(fit.spec.y)}, which makes neighbours alike whatever their errors. "
            "If they are a series, name its time column.",
        )
    if len(order.indices) - fit.rank - fit.absorbed_df < MIN_DF_TO_TEST:
        return make_too_few_rows_check(_CHECK_NAME)
    residuals = compute_scaled_residuals(fit)[order.indices]
    result = _evaluate_autocorrelation(fit, order, residuals)
    if season := find_season(fit, order, residuals):
        result = _add_season(result, fit, order, season)
    return replace(result, compute_statistics=partial(_compute_serial_statistics, fit, order.indices))


def _evaluate_autocorrelation(fit: Fit, order: RowOrder, residuals: Vector) -> Check:
    df = len(residuals) - fit.rank - fit.absorbed_df
    observed_autocorrelation = compute_autocorrelations(residuals, 1)[0]
    null_autocorrelation = _compute_null_autocorrelation(fit, fit.training_indices[order.indices])
    null_autocorrelation += _compute_absorbed_autocorrelation(fit, order.indices)
    autocorrelation = observed_autocorrelation - null_autocorrelation
    is_significant = 2 * special.ndtr(-abs(autocorrelation) * math.sqrt(df)) <= _AUTOCORRELATION_ALPHA
    if not is_significant:
        return _make_passing_check(order, df)

    required_lags = _choose_lags(len(residuals), autocorrelation)
    cluster = order.unit_column or find_contiguous_factor(fit, order)
    if cluster is None and autocorrelation > 0:
        cluster = find_cluster_column(fit, order, residuals)
    if cluster in fit.spec.cluster_columns:
        cluster = None
    fix = _make_newey_west_fix(fit.spec, required_lags) if cluster is None else _make_cluster_fix(fit.spec, cluster)
    # In large clusters, even a small correlation changes the standard errors.
    if abs(autocorrelation) < _MIN_AUTOCORRELATION and (
        cluster is None or compute_interval_change(fit, fix.spec).width_factor < MIN_WIDTH_FACTOR**2
    ):
        return _make_passing_check(order, df)

    pattern = "run in streaks" if autocorrelation > 0 else "alternate in sign"
    baseline = f", where the fixed effects alone would make it {null_autocorrelation:.2f}" if fit.spec.absorb else ""
    seen = (
        f"In {order.description}, the residuals are autocorrelated (they {pattern}): "
        f"the autocorrelation at lag 1 is {observed_autocorrelation:.2f}{baseline}."
    )
    result = Check(_CHECK_NAME, WARNING, seen, "", f"autocorrelation (residuals {pattern})")
    if _has_adequate_errors(fit, order, residuals, required_lags):
        return _mark_as_answered(result, fit, order)
    if cluster is not None:
        seen = f"{seen} The dependence follows {quote_text(cluster)}."
        clause = f"correlated rows within {quote_text(cluster)}"
        result = replace(result, seen=seen, summary_clause=clause, column=cluster)
        return _add_errors_fix(result, fit, fix, f"Errors clustered by {quote_text(cluster)}")
    if order.is_single_series:
        return _add_errors_fix(result, fit, fix, "Newey–West errors")
    consequence = "Nothing shows that the rows are a series. If they are, name its time column."
    if autocorrelation > 0:
        consequence += " Otherwise they are sorted by something that the model omits: add it, or cluster by it."
    change = compute_interval_change(fit, fix.spec)  # these errors gauge the harm, but are not offered
    is_too_narrow = change.caveat and change.width_ratio > 1
    return replace(
        result,
        consequence=consequence,
        caveat=f"If adjacent rows are related, {to_lower_initial(change.caveat)}" if is_too_narrow else "",
        side_effect="The intervals may be too narrow." if autocorrelation > 0 else "The intervals may be too wide.",
        summary_clause="autocorrelation in the order of the rows",
    )


def _add_errors_fix(result: Check, fit: Fit, fix: Fix, errors_label: str) -> Check:
    """Return the alarm `result` with the `fix` that changes the standard errors, and with its effect."""
    change = compute_interval_change(fit, fix.spec)
    is_series = fix.spec.errors == "HAC"
    consequence = f"These standard errors assume independent rows. {change.describe_effect(errors_label)}"
    return replace(
        result,
        verdict=PROBLEM if change.changes_conclusion else WARNING,
        consequence=f"{consequence} They do not fix forecasts." if is_series else consequence,
        caveat=change.caveat,
        side_effect=_FORECAST_EFFECT if is_series else "The standard errors assume independent rows.",
        find_fixes=lambda: [fix],
    )


def _mark_as_answered(result: Check, fit: Fit, order: RowOrder) -> Check:
    """Return the alarm `result` for errors that allow for it. A series keeps a warning for its forecasts."""
    kind = "clustered" if fit.spec.cluster is not None else "Newey–West"
    consequence = f"The {kind} errors already allow for this, in the coefficients' intervals only."
    if order.is_single_series:
        consequence += " Forecasts ignore the latest residuals, and their prediction intervals are unreliable."
    elif not fit.spec.absorb:
        consequence += " Predictions do not use the other rows of a cluster."
    return replace(
        result,
        verdict=WARNING if order.is_single_series else OK,
        consequence=consequence,
        side_effect=_FORECAST_EFFECT,
        column=fit.spec.first_cluster,
        answered=True,
    )


def _add_season(lag_one_result: Check, fit: Fit, order: RowOrder, season: Season) -> Check:
    """Return the alarm for `season`, which no standard errors answer. It keeps the fix for lag 1."""
    cycle = season.cycle
    seen = (
        f"In {order.description}, the residuals have a {cycle.name} season: "
        f"the autocorrelation at lag {cycle.lag} is {season.autocorrelation:.2f}."
    )
    fixes = list(lag_one_result.fixes)
    is_too_narrow = fixes and compute_interval_change(fit, fixes[0].spec).width_ratio > 1
    caveat = lag_one_result.caveat if is_too_narrow else ""
    consequence = "Forecasts miss the season, whatever the standard errors."
    if season.column in fit.design_info.categories:
        consequence += f" {quote_text(season.column)} is in the model, so the season changes over time."
    else:
        consequence += f" Add the {cycle.position} as a categorical predictor."
        if season.column is not None:
            terms = (
                *(term for term in fit.spec.x if set(get_columns(term)) != {season.column}),
                Category(season.column),
            )
            fixes.insert(0, Fix(f"Add {quote_text(season.column)} as a category", replace(fit.spec, x=terms)))
    is_problem = season.autocorrelation >= _PROBLEM_SEASONAL_AUTOCORRELATION or lag_one_result.verdict == PROBLEM
    return Check(
        _CHECK_NAME,
        PROBLEM if is_problem else WARNING,
        seen,
        f"{consequence} {caveat}".rstrip(),
        f"a {cycle.name} season (autocorrelation at lag {cycle.lag})",
        caveat=caveat,
        side_effect="Forecasts miss the season.",
        lag=cycle.lag,
        find_fixes=lambda: fixes,
    )


def _make_passing_check(order: RowOrder, df: int) -> Check:
    if df < MIN_DF_TO_PASS:
        return make_too_few_rows_check(_CHECK_NAME)
    seen = f"In {order.description}, the residuals show no autocorrelation (streaks) that matters."
    return Check(_CHECK_NAME, OK, seen, "Each row counts as fresh evidence, unless rows are related in some other way.")


def _make_newey_west_fix(spec: Spec, lags: int | None) -> Fix:
    label = f"Use Newey–West errors with {format_count(lags, 'lag')}" if lags else "Use Newey–West errors"
    return Fix(label, replace(spec, errors="HAC", cluster=None, lags=lags))


def _make_cluster_fix(spec: Spec, column: str) -> Fix:
    label = f"Cluster the errors by {quote_text(column)}"
    return Fix(label, replace(spec, errors="classical", cluster=column, lags=None))


def _compute_null_autocorrelation(fit: Fit, row_indices: Indices) -> float:
    """Return the expected lag-1 autocorrelation of the residuals at `row_indices` if the errors are independent.

    It is minus the sum of the hat matrix over adjacent rows, divided by the residual df, and is estimated from a
    seeded sample of pairs. Fitting a trend or group means makes it negative.
    """
    pair_count = len(row_indices) - 1
    pair_starts = np.arange(pair_count)
    if pair_count > _MAX_SAMPLED_PAIRS:
        pair_starts = np.random.default_rng(0).choice(pair_starts, _MAX_SAMPLED_PAIRS, replace=False)
    first_rows = fit.column_space.get_rows(row_indices[pair_starts])
    second_rows = fit.column_space.get_rows(row_indices[pair_starts + 1])
    mean_hat_value = float(np.einsum("ij,ij", first_rows, second_rows)) / len(pair_starts)
    return -mean_hat_value * pair_count / fit.df_resid


def _compute_absorbed_autocorrelation(fit: Fit, order_indices: Indices) -> float:
    """Return what any absorbed effects add to `_compute_null_autocorrelation`, by removing them from seeded noise."""
    if not fit.spec.absorb:
        return 0.0
    probe_count = min(max(_PROBE_CELLS // fit.row_count, 1), _MAX_PROBES)
    noise = np.random.default_rng(0).normal(size=(probe_count, fit.row_count))
    before, after = (
        np.einsum("ij,ij", values[:, order_indices[1:]], values[:, order_indices[:-1]])
        for values in (noise, fit.column_space.remove_effects(noise))
    )
    return float(after - before) / probe_count / fit.df_resid


def _choose_lags(row_count: int, autocorrelation: float) -> int | None:
    """Return the lag at which an AR(1) correlation decays to 0.1, at most a fifth of `row_count` or 1,000.

    Return None if the default number of Newey–West lags is at least that.
    """
    decay_rate = min(max(abs(autocorrelation), 0.01), 0.999)
    lags = min(math.ceil(math.log(0.1) / math.log(decay_rate)), row_count // 5, 1_000)
    return lags if lags > compute_default_lags(row_count) else None


def _has_adequate_errors(fit: Fit, order: RowOrder, residuals: Vector, required_lags: int | None) -> bool:
    """Return whether the fit's standard errors allow for the autocorrelation of `residuals`, sorted by `order`.

    Clustered errors do if few adjacent rows lie in different clusters, or if those rows are uncorrelated. Newey–West
    errors do for a single series, if they have at least half of `required_lags`.
    """
    if clusterings := fit.cluster_columns.values():
        rows = fit.training_indices[order.indices]
        is_boundary = np.all([np.diff(clusters.codes[rows]) != 0 for clusters in clusterings], axis=0)
        if is_boundary.mean() < 0.25:
            return True
        products = (residuals[1:] * residuals[:-1])[is_boundary]
        return bool(abs(products.mean()) < max(_MIN_AUTOCORRELATION, 3 / math.sqrt(len(products))))
    lags = compute_default_lags(fit.row_count) if fit.spec.lags is None else fit.spec.lags
    return fit.spec.errors == "HAC" and order.is_single_series and 2 * lags >= (required_lags or 1)


def _compute_serial_statistics(fit: Fit, order_indices: Indices) -> dict[str, float]:
    """Return the lag-1 autocorrelation, Durbin–Watson and first-order Breusch–Godfrey, in the given row order."""
    residuals = compute_scaled_residuals(fit)
    ordered = residuals[order_indices]
    autocorrelation = compute_autocorrelations(ordered, 1)[0]
    if fit.spec.absorb:  # both tests would reject for the autocorrelation that removing the effects causes
        return {"autocorrelation": autocorrelation}
    lagged = np.zeros((1, len(residuals)))
    lagged[0, order_indices[1:]] = ordered[:-1]
    projections = fit.column_space.project_vectors(lagged)
    test = run_added_variable_test(lagged, projections, residuals, fit.df_resid)
    breusch_godfrey = len(residuals) * test.explained_sum_sq / (test.explained_sum_sq + test.residual_sum_sq)
    return {
        "autocorrelation": autocorrelation,
        "durbin_watson": np.square(np.diff(ordered)).sum() / np.square(ordered).sum(),
        "breusch_godfrey": breusch_godfrey,
        "breusch_godfrey_p": special.chdtrc(1, breusch_godfrey),
    }
