"""The linearity check, by added-variable tests.

The added variables are a natural spline in each predictor and in the fitted values, and a slope for each group.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched

import numpy as np
lazy from scipy import interpolate

from linreg_core.arrays import Indices, Matrix, Vector
from linreg_core.diagnostics.base import (
    CONFIRMATION_ALPHA,
    MIN_CONFIRMED_FRACTION,
    OK,
    PROBLEM,
    WARNING,
    Check,
    Subsample,
    format_change,
    format_regressor,
    make_unknown_check,
)
from linreg_core.diagnostics.derived_columns import find_derived_columns
from linreg_core.diagnostics.fixes import find_linearity_fixes, make_interaction_fix
from linreg_core.diagnostics.focal_effect import build_focal_effect, find_focal_effect
from linreg_core.diagnostics.residuals import (
    AddedVariableTest,
    collect_regressors,
    compute_autocorrelations,
    compute_scaled_residuals,
    run_added_variable_test,
)
from linreg_core.diagnostics.saturation import Saturation, classify_saturation
from linreg_core.formatting import format_number, format_rounded_p_value, quote_text
from linreg_core.postestimation import effects
from linreg_core.postestimation.focus import find_focus, find_focus_coefficient
from linreg_core.results.fit import Fit

_CHECK_NAME = "linearity"
_CURVATURE_ALPHA = 0.007
_UNEQUAL_SLOPES_ALPHA = 0.015
_MIN_EFFECT_SIZE = 0.15
_MIN_CAVEAT_RATIO = 0.1  # a curve's size relative to the trend; a parabola of this size changes the slope by ±40%
_MIN_RELATIVE_BIAS = 0.1
_LOW_POWER_DF = 20  # with fewer residual df, a spline of three knots can miss a plateau
_MIN_GROUP_ROWS = 5
_MAX_GROUPS = 12
_MAX_SLOPE_TESTS = 12
_NONLINEAR_ADVICE = (
    "Fit a nonlinear model in another tool, such as Michaelis–Menten or a four-parameter logistic, or filter the rows "
    "to a range in which the relationship is straight."
)
_SPLINE_BATCH_SIZE = 25  # limits the number of spline bases in memory


@dataclass(frozen=True)
class Curvature:
    """The added-variable `test` of a spline in `column`, or in the fitted values if that is None.

    With a `group_column`, it tests a slope of `column` for each group instead. `basis`, shape (k, n), holds the
    weighted added columns, and `projections` is their coordinates in Q.
    """

    column: str | None
    test: AddedVariableTest
    basis: Matrix
    projections: Matrix
    group_column: str | None = None

    @property
    def score(self) -> float:
        """The sum of squares explained beyond chance. The fitted values are handicapped, as they name no column."""
        return (self.test.f_statistic - 1) * self.test.df * (0.8 if self.column is None else 1)

    @property
    def effect_size(self) -> float:
        """The SD of the curve about the fit divided by that of the noise, corrected for chance."""
        return math.sqrt(max(self.test.f_statistic - 1, 0) * self.test.df / self.basis.shape[1])


def check_linearity(subsample: Subsample) -> Check:
    return replace(_evaluate_curvature(subsample), compute_statistics=partial(_run_reset_test, subsample.full_fit))


def check_saturation(fit: Fit) -> Check | None:
    """Return the alarm for a straight line through a response that levels off, or None."""
    is_straight = len(fit.spec.x) == 1 and fit.design_info.encoders[0].is_linear and fit.design_info.encoders[0].is_raw
    is_saturating = is_straight and not fit.spec.transform and classify_saturation(fit) is Saturation.CLEAR
    return _make_saturation_check(fit) if is_saturating else None


def get_group_codes(fit: Fit, name: str) -> Indices | None:
    """Return each training row's level of a category, or 0 or 1 for a predictor with two values, or else None."""
    values = fit.columns[name][fit.rows.training]
    if name in fit.design_info.categories:
        return values.astype(np.intp)
    low, high = fit.ranges[name]
    return (values == high).astype(np.intp) if np.all((values == low) | (values == high)) else None


def _evaluate_curvature(subsample: Subsample) -> Check:
    fit = subsample.fit
    regressors = collect_regressors(fit)
    for name in find_derived_columns(fit):
        del regressors[name]
    if fit.is_linear_probability:  # any probability curves along the fitted values, as it is bounded
        regressors.pop(None, None)
    curvature, test_count = _find_strongest(_iterate_curvatures(fit, regressors))
    if curvature is None:
        return make_unknown_check(_CHECK_NAME, "No predictor takes enough different values for a curve to show.")
    slopes, pair_count = _find_strongest(_iterate_slope_tests(fit, _list_slope_pairs(subsample, regressors)))
    departures = [
        departure
        for departure, alpha in (
            (curvature, _CURVATURE_ALPHA / test_count),
            (slopes, _UNEQUAL_SLOPES_ALPHA / (pair_count or 1)),
        )
        if departure is not None
        and departure.effect_size >= _MIN_EFFECT_SIZE
        and _compute_robust_p_value(fit, departure) <= alpha
        and _is_confirmed_without_outliers(subsample, departure)
    ]
    if not departures:
        if fit.df_resid < _LOW_POWER_DF and (result := check_saturation(fit)):
            return result
        seen = "The residuals show no curve that matters" + (", nor unequal slopes among groups." if slopes else ".")
        return Check(_CHECK_NAME, OK, seen, "The model's shape suits these rows.")
    min_score = max(departure.score for departure in departures) / 2  # a weaker one may only reflect the other
    departures.sort(key=lambda departure: -departure.score)
    results = [_describe_departure(subsample, item) for item in departures if item.score >= min_score]
    first, *others = sorted(results, key=lambda result: not result.caveat)
    if not others:
        return first
    return replace(
        first,
        verdict=PROBLEM if any(result.verdict == PROBLEM for result in results) else WARNING,
        seen=f"{first.seen} {others[0].seen}",
        find_fixes=lambda: (*first.fixes, *others[0].fixes[:1]),
    )


def _describe_departure(subsample: Subsample, departure: Curvature) -> Check:
    fit = subsample.fit
    if departure.group_column is not None:
        return _make_unequal_slopes_check(subsample, departure)
    if (saturation := classify_saturation(fit)) is Saturation.CLEAR:
        return _make_saturation_check(fit)
    result = _make_curve_check(subsample, departure)
    if saturation is Saturation.POSSIBLE:
        advice = (
            f"The curve flattens. If it saturates at a plateau, a linear model does not suit it. {_NONLINEAR_ADVICE}"
        )
        return replace(result, consequence=f"{result.consequence} {advice}")
    return result


def _make_curve_check(subsample: Subsample, curvature: Curvature) -> Check:
    fit, column, effect_size = subsample.fit, curvature.column, curvature.effect_size
    focus, regressor = find_focus(subsample.full_fit), format_regressor(column)
    # Both norms are square roots of a sum of squares: that of the curve, and that which the model's terms explain.
    curve_norm = math.sqrt(curvature.test.explained_sum_sq) * fit.sigma
    model_norm = fit.explained_norm if column is None else effects.run_predictor_test(fit, column).norm
    curve_ratio = curve_norm / (model_norm if model_norm > 0 else 1e-300)
    if column not in (None, focus):
        caveat = _describe_bias(subsample, curvature, "the curve")
    elif focus is None or (curve_ratio < _MIN_CAVEAT_RATIO and effect_size < 1):
        caveat = ""
    elif column is None:
        caveat = f"The estimate for {quote_text(focus)} is an average of effects that vary."
    elif _has_one_slope(fit, column):
        caveat = f"The estimate for {regressor} is an average over a curve."
    else:
        caveat = f"The fitted curve in {regressor} misses the shape of the data."
    is_problem = effect_size >= 1 or (effect_size >= 2 * _MIN_EFFECT_SIZE and curve_ratio >= 0.5 and bool(caveat))
    multiple = format_number(effect_size, 2) if effect_size < 100 else "over 100"
    return Check(
        _CHECK_NAME,
        PROBLEM if is_problem else WARNING,
        f"The residuals curve along {regressor}. "
        f"The curve departs from the fit by {multiple} times the SD of the noise.",
        f"{caveat} Predictions are too high in some ranges of {regressor} and too low in others.".lstrip(),
        "a nonlinear relationship" + ("" if column is None or (column == focus and caveat) else f" with {regressor}"),
        caveat=caveat,
        side_effect="Predictions are biased in places.",
        column=column,
        find_fixes=partial(find_linearity_fixes, subsample, column),
    )


def _make_unequal_slopes_check(subsample: Subsample, slopes: Curvature) -> Check:
    fit, column, group_column = subsample.full_fit, str(slopes.column), str(slopes.group_column)
    focus = find_focus(fit)
    if focus in (column, group_column):
        moderator = group_column if focus == column else column
        caveat = f"The estimate for {quote_text(focus)} is an average: it depends on {quote_text(moderator)}."
    else:
        caveat = _describe_bias(subsample, slopes, "the interaction")
    test, p_value = slopes.test, format_rounded_p_value(slopes.test.compute_p_value())
    return Check(
        _CHECK_NAME,
        PROBLEM if caveat and slopes.effect_size >= 2 * _MIN_EFFECT_SIZE else WARNING,
        f"The slope of {quote_text(column)} differs among the groups of {quote_text(group_column)}, where the model "
        f"has parallel lines: F({test.df}, {test.df_resid:,}) = {format_number(test.f_statistic, 3)}, "
        f"p {p_value if test.compute_p_value() < 0.001 else f'= {p_value}'}.",
        f"{caveat} Predictions are biased within the groups.".lstrip(),
        "unequal slopes (an interaction)",
        caveat=caveat,
        side_effect=f"Predictions are biased within the groups of {quote_text(group_column)}.",
        column=column,
        group_column=group_column,
        find_fixes=lambda: [make_interaction_fix(fit.spec, column, group_column)],
    )


def _make_saturation_check(fit: Fit) -> Check:
    column = fit.spec.predictors[0]
    return Check(
        _CHECK_NAME,
        PROBLEM,
        f"{quote_text(fit.spec.y)} saturates: it levels off as {quote_text(column)} rises.",
        f"A linear model does not suit this curve, as no power has a plateau. {_NONLINEAR_ADVICE}",
        "a saturating curve (it levels off)",
        caveat="A linear model does not suit these data.",
        column=column,
    )


def _has_one_slope(fit: Fit, column: str) -> bool:
    encoder, *others = fit.design_info.get_encoders(column)
    return (
        encoder.is_linear
        and not others
        and all(item.base_columns != {column} for item in find_derived_columns(fit).values())
    )


def _describe_bias(subsample: Subsample, departure: Curvature, label: str) -> str:
    """Return a sentence on how adding the columns of `departure` moves the focal estimate, or "" if it hardly does."""
    full_fit = subsample.full_fit
    effect = find_focal_effect(full_fit)
    sampled_effect = build_focal_effect(subsample.fit, find_focus(full_fit), find_focus_coefficient(full_fit))
    estimate, std_error = effect.estimate_in(full_fit).iloc[0][["estimate", "std_error"]]
    step = -departure.test.coefficients @ departure.projections
    shift = float(sampled_effect.direction @ step) * sampled_effect.classical_error
    if not abs(shift) >= max(std_error, sampled_effect.classical_error, _MIN_RELATIVE_BIAS * abs(estimate)):
        return ""
    return f"Fitting {label} moves the estimate for {effect.label} from {format_change(estimate, estimate + shift)}."


def _find_strongest(departures: Iterator[Curvature]) -> tuple[Curvature | None, int]:
    """Return the one of `departures` with the highest score, and their number."""
    strongest, count = None, 0
    for departure in departures:
        count += 1
        if strongest is None or departure.score > strongest.score:
            strongest = departure
    return strongest, count


def _list_slope_pairs(subsample: Subsample, regressors: Mapping[str | None, Vector]) -> list[tuple[str, str]]:
    """Return the (numeric, grouping) pairs of main effects with no interaction. Of many, those with the focus."""
    fit = subsample.fit
    term_columns, categories = list(map(set, fit.design_info.term_columns)), fit.design_info.categories
    names = [
        name for name in fit.spec.predictors if (name in regressors or name in categories) and {name} in term_columns
    ]
    groups = [name for name in names if get_group_codes(fit, name) is not None]
    pairs = [
        (name, group)
        for group in groups
        if group not in categories or len(categories[group].levels) <= _MAX_GROUPS
        for name in names
        if name not in groups and {name, group} not in term_columns
    ]
    if len(pairs) > _MAX_SLOPE_TESTS:
        focus = find_focus(subsample.full_fit)
        pairs = [pair for pair in pairs if focus in pair]
    return pairs[: 2 * _MAX_SLOPE_TESTS]


def _iterate_slope_tests(fit: Fit, pairs: list[tuple[str, str]]) -> Iterator[Curvature]:
    """Yield the test of each of `pairs` whose slopes add to the model's rank. Small groups share one slope."""
    if not pairs:
        return
    residuals, regressors = compute_scaled_residuals(fit), collect_regressors(fit)
    for name, group_column in pairs:
        codes, values = get_group_codes(fit, group_column), regressors[name]
        if codes is None or len(groups := np.flatnonzero(np.bincount(codes) >= _MIN_GROUP_ROWS)) < 2:
            continue
        values = values / (np.abs(values).max() or 1)
        basis = (codes == groups[:, None]) * (values - values.mean())
        if fit.sqrt_weights is not None:
            basis *= fit.sqrt_weights[fit.rows.training]
        basis = fit.column_space.remove_effects(basis)
        projections = fit.column_space.project_vectors(basis)
        test = run_added_variable_test(basis, projections, residuals, fit.df_resid)
        if test.df and test.df_resid > 2:
            yield Curvature(name, test, basis, projections, group_column)


def _iterate_curvatures(fit: Fit, regressors: Mapping[str | None, Vector]) -> Iterator[Curvature]:
    """Yield the test of each regressor whose spline adds to the model's rank. Each further column adds a knot."""
    residuals = compute_scaled_residuals(fit)
    df_resid = fit.df_resid
    column_counts = {encoder.column: encoder.column_count for encoder in fit.design_info.encoders}
    knot_count = _choose_knot_count(df_resid)
    for names in batched(regressors, _SPLINE_BATCH_SIZE, strict=False):
        bases = [
            _build_spline_basis(regressors[name], knot_count + column_counts.get(name or "", 1) - 1) for name in names
        ]
        if fit.sqrt_weights is not None:
            bases = [basis * fit.sqrt_weights[fit.rows.training] for basis in bases]
        bases = list(map(fit.column_space.remove_effects, bases))
        boundaries = np.cumsum([len(basis) for basis in bases])[:-1]
        batch_projections = np.split(fit.column_space.project_vectors(np.vstack(bases)), boundaries)
        for name, basis, projections in zip(names, bases, batch_projections, strict=True):
            if not len(basis):
                continue
            test = run_added_variable_test(basis, projections, residuals, df_resid)
            if test.df and test.df_resid > 2:
                yield Curvature(name, test, basis, projections)


def _choose_knot_count(df_resid: int) -> int:
    if df_resid < 20:
        return 3
    if df_resid < 100:
        return 4
    return 5 if df_resid < 1_000 else 7


def _build_spline_basis(values: Vector, knot_count: int) -> Matrix:
    """Return the nonlinear columns of a natural cubic spline in `values`, shape (knots - 2, n).

    The knots are up to `knot_count` quantiles of the distinct values. With fewer than three, there are no columns.
    """
    low, high = values.min(), values.max()
    half_range = high / 2 - low / 2  # halving first prevents overflow
    if not 0 < half_range < math.inf:
        return np.empty((0, len(values)))
    scaled = (values / 2 - low / 2) / half_range
    distinct = np.unique(np.append(scaled[:: 1 + len(scaled) // 1_000], [0, 1]).round(9))
    knots = np.unique(distinct[np.rint(np.linspace(0.02, 0.98, knot_count) * (len(distinct) - 1)).astype(int)])
    if len(knots) < 3:
        return np.empty((0, len(values)))
    return _evaluate_natural_splines(scaled, knots)


def _evaluate_natural_splines(values: Vector, knots: Vector) -> Matrix:
    """Return a basis of the natural cubic splines that are zero left of the first knot, shape (len(knots) - 2, n).

    `values` and `knots` lie in [0, 1]. The second derivative of column k rises linearly from knot k to the last
    interior knot, and falls to zero at the last knot. For a very skewed predictor, the rank that
    `run_added_variable_test` finds depends on this choice of basis.
    """
    breakpoints = np.concatenate([[-1], knots, [2]])
    start_knots = knots[:-2]
    second_derivatives = np.maximum(breakpoints[:, None] - start_knots, 0) / (knots[-1] - start_knots)
    second_derivatives[-2:] = 0
    slopes = np.diff(second_derivatives, axis=0) / np.diff(breakpoints)[:, None]
    splines = interpolate.PPoly(np.array([slopes, second_derivatives[:-1]]), breakpoints).antiderivative(2)
    return np.ascontiguousarray(splines(values).T)


def _compute_robust_p_value(fit: Fit, curvature: Curvature) -> float:
    """Return the p-value of the F test, corrected for heteroscedastic and autocorrelated noise.

    F is inflated if the noise is larger where the curve is, or if both the noise and the curve are autocorrelated.
    """
    test = curvature.test
    if not test.residual_sum_sq > 1e-12 * test.explained_sum_sq:
        return 0.0
    projected_curve = fit.column_space.combine_columns(test.coefficients @ curvature.projections)
    curve = test.coefficients @ curvature.basis - projected_curve
    noise = compute_scaled_residuals(fit) - curve
    heteroscedasticity_factor = np.square(curve * noise).mean() / (np.square(curve).mean() * np.square(noise).mean())
    autocorrelation = min(compute_autocorrelations(curve, 1)[0] * compute_autocorrelations(noise, 1)[0], 0.99)
    autocorrelation_factor = (1 + autocorrelation) / (1 - autocorrelation)
    return test.compute_p_value(max(1, heteroscedasticity_factor) * max(1, autocorrelation_factor))


def _is_confirmed_without_outliers(subsample: Subsample, departure: Curvature) -> bool:
    """Return whether `departure` is still significant and sizeable without the isolated outliers, if there are any."""
    fit = subsample.fit_without_outliers
    if fit is None:
        return True
    if not fit.has_residuals:
        return False
    if departure.group_column is None:
        regressors = {name: values for name, values in collect_regressors(fit).items() if name == departure.column}
        retests = _iterate_curvatures(fit, regressors)
    else:
        retests = _iterate_slope_tests(fit, [(str(departure.column), departure.group_column)])
    min_effect_size = MIN_CONFIRMED_FRACTION * min(departure.effect_size, 1)
    return any(
        retest.test.compute_p_value() < CONFIRMATION_ALPHA and retest.effect_size >= min_effect_size
        for retest in retests
    )


def _run_reset_test(fit: Fit) -> dict[str, float]:
    """Return F and p of Ramsey's RESET, the added-variable test of the squared and cubed fitted values."""
    fitted = fit.within_fitted[fit.rows.training]
    if fit.spec.intercept:
        fitted = fitted - fitted.mean()
    fitted = fitted / (np.abs(fitted).max() or 1)
    squares = fitted * fitted
    powers = np.array([squares, squares * fitted])
    if fit.sqrt_weights is not None:
        powers *= fit.sqrt_weights[fit.rows.training]
    powers = fit.column_space.remove_effects(powers)
    projections = fit.column_space.project_vectors(powers)
    test = run_added_variable_test(powers, projections, compute_scaled_residuals(fit), fit.df_resid)
    return {"reset_f": test.f_statistic, "reset_p": test.compute_p_value()}
