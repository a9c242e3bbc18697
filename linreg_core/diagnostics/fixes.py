"""Changes to a model that address a violation. Each is fitted to the subsample, and offered only if it lowers AIC."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from linreg_core.data.series import require_numbers
from linreg_core.diagnostics.base import Fix, Subsample
from linreg_core.diagnostics.derived_columns import find_derived_columns
from linreg_core.diagnostics.residuals import compute_scaled_residuals, compute_skewness_and_kurtosis
from linreg_core.fitting import try_fit_all_rows
from linreg_core.formatting import quote_text
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Inverse, Spec
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import Part, TermLike, Variable, get_parts
from linreg_core.terms.interaction import Interaction
from linreg_core.terms.numeric import Numeric
from linreg_core.terms.spline import Spline

_MAX_FIXES = 2
_MIN_AIC_REDUCTION = 4
_MAX_CANDIDATE_PREDICTORS = 5
_MAX_WIDE_CANDIDATE_PREDICTORS = 2  # each costs about five refits
_MIN_WIDE_COEFFICIENTS = 150
_MIN_SPLINE_GAIN = 0.15  # beyond the best simpler fix, as a fraction of that fix's reduction in AIC
_SPLINE_DFS = (4, 6, 9)
_LOG_NAME = re.compile(r"(?i)(log|ln)(10|2)?[\W_]")


def find_linearity_fixes(subsample: Subsample, column: str | None) -> list[Fix]:
    """Return transforms and powers for curvature in `column`, or a spline if that fits clearly better than they do.

    For the fitted values (None), interactions are tried in place of the spline.
    """
    fit = subsample.full_fit
    derived = find_derived_columns(fit)
    predictors = (
        [column] if column is not None else [name for name in _rank_numeric_predictors(fit) if name not in derived]
    )
    candidates = list(_iterate_response_fixes(fit))
    for name in predictors:
        candidates += _iterate_predictor_fixes(subsample, name)
    if column is None:
        candidates += _iterate_interaction_fixes(fit, predictors[:3] + list(fit.design_info.categories)[:2])
        return _select_fixes(subsample, candidates)
    fixes = _select_fixes(subsample, candidates)
    powers = [name for name, item in derived.items() if item.base_columns == {column} and name != fit.spec.focus]
    spline_fix = _find_spline_fix(subsample, column, powers, fixes[0].spec if fixes else fit.spec)
    return fixes if spline_fix is None else _select_fixes(subsample, [spline_fix, *fixes])


def find_variance_fixes(subsample: Subsample, column: str | None) -> list[Fix]:
    """Return transforms and weights for heteroscedasticity in `column`, and last any robust errors."""
    fit, spec = subsample.full_fit, subsample.full_fit.spec
    candidates = list(_iterate_response_fixes(fit))
    if spec.weights is not None:
        candidates.append(Fix("Drop the weights", replace(spec, weights=None)))
    row_dropping_fixes = list[Fix]()
    if spec.weights is None or isinstance(spec.weights, Inverse):
        for name in [column] if column is not None else _rank_numeric_predictors(fit):
            if name in fit.design_info.categories or name in fit.date_columns:
                continue
            minimum = _compute_minimum(fit, name)
            if minimum > 0:
                candidates += _make_weight_fixes(spec, name)
                candidates += (
                    fix for fix in _iterate_predictor_fixes(subsample, name) if fix.spec.transform != spec.transform
                )
            elif minimum == 0 and column is not None:
                row_dropping_fixes = _find_weight_fixes_without_zeros(subsample, name)
    fixes = _select_fixes(subsample, candidates) + row_dropping_fixes
    if not fit.spec.covariance_type.is_robust:
        fixes.append(make_robust_fix(spec))
    return fixes


def find_normality_fixes(subsample: Subsample) -> list[Fix]:
    """Return the transforms of the response that also halve the residuals' departure from normality."""
    threshold = _measure_nonnormality(subsample.fit) / 2
    fixes = []
    for fix in _select_fixes(subsample, _iterate_response_fixes(subsample.full_fit)):
        refit = try_fit_all_rows(subsample.frame, fix.spec)
        if refit and refit.has_residuals and _measure_nonnormality(refit) < threshold:
            fixes.append(fix)
    return fixes


def make_robust_fix(spec: Spec) -> Fix:
    """Return HC3, or with absorbed effects HC1: their leverage makes HC3 too large."""
    errors = "HC1" if spec.absorb else "HC3"
    return Fix(f"Use robust errors ({errors})", replace(spec, errors=errors))


def make_interaction_fix(spec: Spec, first: str, second: str) -> Fix:
    label = f"Add the interaction of {quote_text(first)} and {quote_text(second)}"
    return Fix(label, replace(spec, x=(*spec.x, Interaction((first, second)))))


def make_drop_fix(spec: Spec, name: str) -> Fix:
    """Return the fix that removes every term that contains the predictor `name`."""
    terms = tuple(term for term in spec.x if name not in get_columns(term))
    return Fix(f"Drop {quote_text(name)}", replace(spec, x=terms))


def _select_fixes(subsample: Subsample, candidates: Iterable[Fix]) -> list[Fix]:
    """Return the `candidates` that lower AIC most, best first. Each achieves at least half of the best reduction."""
    baseline_aic = _compute_aic(subsample.fit)
    trials = ((_score_spec(subsample, fix.spec), fix) for fix in candidates)
    scored = [
        (baseline_aic - aic, fix)
        for (aic, aliased_count), fix in trials
        if aliased_count <= np.sum(~subsample.fit.is_estimated)  # no term is repeated
    ]
    improvements = [(reduction, fix) for reduction, fix in scored if reduction > _MIN_AIC_REDUCTION]
    if not improvements:
        return []
    improvements.sort(key=lambda pair: -pair[0])
    best_reduction = improvements[0][0]
    min_reduction = 0 if math.isinf(best_reduction) else best_reduction / 2
    return [fix for reduction, fix in improvements[:_MAX_FIXES] if reduction >= min_reduction]


def _find_spline_fix(subsample: Subsample, name: str, powers: list[str], rival: Spec) -> Fix | None:
    """Return a spline in place of the predictor `name` and its `powers`, if it fits clearly better than `rival`."""
    spec = subsample.full_fit.spec
    variable = _get_variable(spec, name)
    if isinstance(variable, Spline):  # it suggests its own alternatives
        return None
    for power in powers:
        spec = make_drop_fix(spec, power).spec
    best_fix, best_aic = None, _score_spec(subsample, rival)[0]
    best_aic -= _MIN_SPLINE_GAIN * (_compute_aic(subsample.fit) - best_aic)
    for df in (df for df in _SPLINE_DFS if 3 * df <= subsample.fit.df_resid):
        spline_spec = _replace_variable(spec, variable, Spline(name, df))
        aic = _score_spec(subsample, spline_spec)[0]
        if aic < best_aic - _MIN_AIC_REDUCTION:
            best_fix, best_aic = Fix(f"Fit a spline in {quote_text(name)} with {df} df", spline_spec), aic
    return best_fix


def _score_spec(subsample: Subsample, spec: Spec) -> tuple[float, int]:
    """Return the AIC of `spec` on the subsample, and its count of aliased coefficients. Each spec is fitted once."""
    if spec not in subsample.trial_scores:
        refit = try_fit_all_rows(subsample.frame, spec)
        subsample.trial_scores[spec] = _compute_aic(refit), int(np.sum(~refit.is_estimated)) if refit else 0
    return subsample.trial_scores[spec]


def _compute_aic(fit: Fit | None) -> float:
    """Return AIC on the response's original scale, by the Jacobian of its transform, so that transforms compare.

    It is inf for a failed or saturated fit, and -inf for an exact one.
    """
    if fit is None or not fit.df_resid:
        return math.inf
    if not fit.has_residuals:
        return -math.inf
    if fit.spec.transform is None:
        return fit.summary.aic
    y = fit.get_training_values(fit.spec.y)
    log_y = np.log(np.maximum(y, y[y > 0].min() / 2))  # the square root accepts zeros
    jacobian_terms = 2 * log_y if fit.spec.transform == "log" else log_y + math.log(4)
    return fit.summary.aic + float(jacobian_terms.sum())


def _measure_nonnormality(fit: Fit) -> float:
    """Return the Jarque–Bera statistic of the residuals without its factor n / 6."""
    skewness, kurtosis = compute_skewness_and_kurtosis(compute_scaled_residuals(fit))
    return skewness**2 + kurtosis**2 / 4


def _iterate_response_fixes(fit: Fit) -> Iterator[Fix]:
    spec, response = fit.spec, quote_text(fit.spec.y)
    if fit.is_linear_probability:
        return
    if _can_log_response(fit):
        yield Fix(f"Take the log of {response}", replace(spec, transform="log"))
    if spec.transform:
        yield Fix(f"Take {response} as it is", replace(spec, transform=None))
    elif spec.weights is None and _compute_minimum(fit, spec.y) == 0:
        yield Fix(f"Take the square root of {response}", replace(spec, transform="sqrt"))


def _iterate_predictor_fixes(subsample: Subsample, name: str) -> Iterator[Fix]:
    """Yield the alternatives that the predictor's term suggests, and then its log with that of the response."""
    fit, spec = subsample.full_fit, subsample.full_fit.spec
    variable, previous_spec, log_spec = _get_variable(spec, name), spec, None
    for alternative in variable.iterate_alternatives(spec.degree, _can_take_log(fit, name)):
        new_spec = _replace_variable(spec, variable, alternative.variable)
        if alternative.must_beat_previous:
            previous_aic, aic = (_score_spec(subsample, item)[0] for item in (previous_spec, new_spec))
            if not aic < previous_aic - _MIN_AIC_REDUCTION:
                continue
        yield Fix(alternative.label, new_spec)
        previous_spec = new_spec
        if alternative.variable.transform_name == "log" != variable.transform_name:
            log_spec = new_spec
    if log_spec and _can_log_response(fit):
        yield Fix(f"Take the logs of {quote_text(spec.y)} and {quote_text(name)}", replace(log_spec, transform="log"))


def _iterate_interaction_fixes(fit: Fit, names: list[str]) -> Iterator[Fix]:
    """Yield each missing two-way interaction among those of `names` that have exactly one main-effect term."""
    term_columns = list(map(set, fit.design_info.term_columns))
    names = [name for name in fit.spec.predictors if name in names and term_columns.count({name}) == 1]
    for index, second in enumerate(names):
        for first in names[:index]:
            if {first, second} not in term_columns:
                yield make_interaction_fix(fit.spec, first, second)


def _make_weight_fixes(spec: Spec, name: str) -> list[Fix]:
    inverses = (Inverse(name, 1), Inverse(name, 2))
    return [Fix(f"Weight rows by {weights}", replace(spec, weights=weights)) for weights in inverses]


def _find_weight_fixes_without_zeros(subsample: Subsample, name: str) -> list[Fix]:
    """Return the inverse weights that improve the fit to the rows where `name` is positive, if those are 75% or more.

    A calibration's blanks have no weight 1/x, and are conventionally omitted from its curve.
    """
    spec = subsample.full_fit.spec
    positive_rows = subsample.frame[require_numbers(subsample.frame[name], "the weights") > 0]
    if len(positive_rows) < 0.75 * len(subsample.frame) or not (fit := try_fit_all_rows(positive_rows, spec)):
        return []
    fixes = _select_fixes(Subsample(fit), _make_weight_fixes(spec, name))
    return [replace(fix, label=f"{fix.label}, leaving out those at 0") for fix in fixes]


def _rank_numeric_predictors(fit: Fit) -> list[str]:
    """Return the numeric predictors of the terms with the largest sums of squares, largest first."""
    sums_sq = fit.anova["sum_sq"].head(len(fit.spec.x)).fillna(0).to_numpy()
    names = (name for term_index in np.argsort(-sums_sq) for name in fit.design_info.term_columns[term_index])
    is_wide = fit.design_info.coefficient_count >= _MIN_WIDE_COEFFICIENTS
    count = _MAX_WIDE_CANDIDATE_PREDICTORS if is_wide else _MAX_CANDIDATE_PREDICTORS
    return list(dict.fromkeys(name for name in names if name not in fit.design_info.categories))[:count]


def _get_variable(spec: Spec, name: str) -> Variable:
    """Return the first variable of the numeric column `name` in `spec`. A plain name is an untransformed one."""
    parts = (part for term in spec.x for part in get_parts(term))
    return next((part for part in parts if isinstance(part, Variable) and part.column == name), Numeric(name))


def _replace_variable(spec: Spec, old: Variable, new: Variable) -> Spec:
    """Return `spec` with `new` for `old`, and for the plain name of their column.

    If the column has a main effect, its interactions use the plain name, which inherits that term's treatment.
    """
    name = old.column
    main_effect: Part = name if new == Numeric(name) else new
    factor = name if name in spec.x or old in spec.x else main_effect

    def replace_term(term: TermLike) -> TermLike:
        if len(parts := get_parts(term)) > 1:
            return Interaction(tuple(factor if part in (name, old) else part for part in parts))
        return main_effect if term in (name, old) else term

    return replace(spec, x=tuple(dict.fromkeys(map(replace_term, spec.x))))


def _can_log_response(fit: Fit) -> bool:
    return fit.spec.transform != "log" and fit.spec.intercept and _can_take_log(fit, fit.spec.y)


def _can_take_log(fit: Fit, name: str) -> bool:
    return name not in fit.date_columns and _compute_minimum(fit, name) > 0 and not _is_logarithm(fit, name)


def _is_logarithm(fit: Fit, name: str) -> bool:
    """Return whether the column `name` is named as a log, or is the natural log of another column in the first rows."""
    if _LOG_NAME.match(str(name)):
        return True
    rows = fit.training_indices[:20]
    others = fit.frame.iloc[rows].select_dtypes("number").to_numpy(np.float64, na_value=np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return bool(np.isclose(np.log(others), fit.columns[name][rows, None], rtol=1e-4).all(axis=0).any())


def _compute_minimum(fit: Fit, name: str) -> float:
    """Return the minimum of the column `name` over training and test rows, because a fix must drop neither."""
    return float(fit.columns[name][np.append(fit.training_indices, fit.rows.test)].min())
