"""A predictor's slope: on average, at values of a moderator, and the moderator's ranges where it is significant.

The "slopes" of a factor are the differences of its other levels from its reference level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
lazy from scipy.optimize import brentq

from linreg_core.arrays import Matrix, Values, Vector
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation import reference_grid as grid
from linreg_core.postestimation.effects import (
    count_value_rows,
    format_predictor_value,
    is_curved,
    is_transformed,
    list_moderators,
    resolve_predictor_name,
)
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.results.fit import Fit
from linreg_core.terms.numeric import NumericEncoder

MAX_JOHNSON_NEYMAN_LEVELS = 8

_CURVE_POINTS = 201
_RELATIVE_STEP = 2.0**-19  # of a central difference, whose truncation and rounding errors are then near 1e-10


@dataclass(frozen=True, eq=False)
class JohnsonNeyman:
    """Where the slope of `predictor` is significant, within the training range of `moderator`.

    bounds: the moderator's values at which a confidence limit crosses 0, in ascending order. A date is in days.
    regions: term, start, end, sign and row_share of each range between bounds. `sign` is "positive", "negative",
        "not significant" or "undefined".
    curve: term, at, and the numeric columns of `Fit.terms`, across the range.
    """

    predictor: str
    moderator: str
    bounds: tuple[float, ...]
    regions: pd.DataFrame
    curve: pd.DataFrame
    notes: tuple[Note, ...]


def compute_slopes(fit: Fit, predictor: str, by: str | None = None, at: Sequence[float] | None = None) -> pd.DataFrame:
    """Return `term` and the numeric columns of `Fit.terms` for the slope of `predictor`, on the model's scale.

    Without `by`, it is averaged over the training rows. With `by`, it is taken on the reference grid at each level or
    representative value of that predictor, or at the numbers `at`; the columns `moderator` and `at` then say where.
    `attrs["notes"]` has the conventions and the reasons for NaN.
    """
    fit, predictor, by = _resolve_model(fit, predictor, by)
    terms = _list_terms(fit, predictor)
    if by is None:
        if at is not None:
            raise ModelError(f"The values {at!r} need a moderator to apply to. Give by as well.")
        columns = _test_average_slopes(fit, predictor)
        parameters = {
            "is_factor": predictor in grid.find_factors(fit),
            "is_constant": not list_slope_moderators(fit, predictor),
        }
        notes = [create_note("average_slope", name=predictor, **parameters), *_describe_slope(fit, predictor)]
        return grid.attach_notes(
            pd.DataFrame({"term": terms, **columns}), notes + grid.describe_undefined(terms, columns)
        )
    values = grid.list_grid_values(fit, by) if at is None else _check_moderator_values(fit, by, at)
    grid.check_grid_size(len(values) * len(terms), predictor, by)
    columns = _test_simple_slopes(fit, predictor, by, values)
    positions = [format_predictor_value(fit, by, value) for value in values for _ in terms]
    table = pd.DataFrame({"term": terms * len(values), "moderator": by, "at": positions, **columns})
    notes = _describe_simple_slopes(fit, predictor, by)
    if at is None and by not in grid.find_factors(fit) and not count_value_rows(fit, by):
        notes.append(create_note("representative_values", name=by))
    elif at is not None and (values.min() < fit.ranges[by][0] or values.max() > fit.ranges[by][1]):
        notes.append(create_note("extrapolated_slope", name=by))
    labels = [f"{term} where {by} is {position}" for term, position in zip(table["term"], positions, strict=True)]
    return grid.attach_notes(table, notes + grid.describe_undefined(labels, columns))


def compute_johnson_neyman(fit: Fit, predictor: str, by: str) -> JohnsonNeyman:
    """Return the ranges of the numeric moderator `by` where the slope of `predictor` differs from 0."""
    fit, predictor, moderator = _resolve_model(fit, predictor, by)
    if moderator is None or not has_johnson_neyman(fit, predictor, moderator):
        raise ModelError(
            f"Johnson–Neyman bounds need a numeric moderator with over two values, on which the slope depends, and a "
            f"predictor with at most {MAX_JOHNSON_NEYMAN_LEVELS} levels. That does not hold for "
            f"{quote_text(predictor)} and {quote_text(by)}: use simple slopes."
        )
    terms, (low, high) = _list_terms(fit, predictor), fit.ranges[moderator]
    values = np.linspace(low, high, _CURVE_POINTS)
    if is_transformed(fit, moderator) and low > 0:
        values = np.union1d(values, np.geomspace(low, high, _CURVE_POINTS)[1:-1])
    test_slopes = partial(_test_simple_slopes, fit, predictor, moderator)
    columns = test_slopes(values)
    observed = fit.get_present_values(moderator)

    def evaluate_limit(value: float, name: str, term_index: int) -> float:
        return float(np.nan_to_num(test_slopes(np.array([value]))[name][term_index]))

    regions, all_bounds = [], set[float]()
    for index, term in enumerate(terms):
        bounds = set[float]()
        for name in ("ci_low", "ci_high"):
            limits = columns[name][index :: len(terms)]
            is_crossing = ((limits[:-1] > 0) != (limits[1:] > 0)) & np.isfinite(limits[:-1]) & np.isfinite(limits[1:])
            for start, end in zip(values[:-1][is_crossing], values[1:][is_crossing], strict=True):
                if (evaluate_limit(start, name, index) > 0) == (evaluate_limit(end, name, index) > 0):
                    continue  # the limit is 0 up to rounding
                bounds.add(brentq(evaluate_limit, start, end, (name, index), xtol=(end - start) * 1e-12))
        all_bounds |= bounds
        for start, end in pairwise(sorted({low, *bounds, high})):
            middle = test_slopes(np.array([start / 2 + end / 2]))
            share = float(((observed >= start) & ((observed < end) | (end == high))).mean())
            regions.append((term, start, end, _classify_sign(middle["ci_low"][index], middle["ci_high"][index]), share))
    term_maxima = {name: column.reshape(-1, len(terms)).max(axis=0) for name, column in columns.items()}
    notes = [create_note("johnson_neyman", name=moderator, level=fit.spec.level)]
    return JohnsonNeyman(
        predictor,
        moderator,
        tuple(sorted(all_bounds)),
        pd.DataFrame(regions, columns=["term", "start", "end", "sign", "row_share"]),
        pd.DataFrame({"term": terms * len(values), "at": values.repeat(len(terms)), **columns}),
        (*notes, *_describe_simple_slopes(fit, predictor, moderator), *grid.describe_undefined(terms, term_maxima)),
    )


def list_slope_moderators(fit: Fit, predictor: str) -> list[str]:
    """Return the predictors on which the slope of `predictor` depends. That of a curve depends on itself."""
    fit = make_products_explicit(fit)
    if predictor not in fit.spec.predictors:
        return []
    is_curve = predictor not in grid.find_factors(fit) and is_curved(fit, predictor)
    return [*list_moderators(fit, predictor), *([predictor] if is_curve else [])]


def has_johnson_neyman(fit: Fit, predictor: str, by: str) -> bool:
    """Return whether `compute_johnson_neyman` applies to these two predictors."""
    predictor, by = resolve_predictor_name(fit, predictor), resolve_predictor_name(fit, by)
    factors = grid.find_factors(fit)
    is_continuous = by in list_slope_moderators(fit, predictor) and by not in factors
    return (
        is_continuous
        and fit.ranges[by][0] < fit.ranges[by][1]
        and len(factors.get(predictor, ())) <= MAX_JOHNSON_NEYMAN_LEVELS
    )


def _resolve_model(fit: Fit, predictor: str, by: str | None) -> tuple[Fit, str, str | None]:
    grid.require_inference(fit, "Slopes")
    fit, predictor, by = grid.resolve_grid_model(fit, predictor, by)
    levels = grid.find_factors(fit).get(predictor)
    if len(set(fit.ranges[predictor]) if levels is None else levels) < 2:
        raise ModelError(f"{quote_text(predictor)} has one value in the rows used, so it has no slope. Choose another.")
    if levels is not None and by == predictor:
        raise ModelError(f"{quote_text(predictor)} cannot be compared within itself. Choose another predictor for by.")
    return fit, predictor, by


def _check_moderator_values(fit: Fit, by: str, at: Sequence[float]) -> Values:
    if by in fit.design_info.categories:
        raise ModelError(f"{quote_text(by)} is a category, so each of its levels is used. Leave out at.")
    try:
        values = np.atleast_1d(np.asarray(at, dtype=np.float64))
    except TypeError, ValueError:
        values = np.empty(0)
    encoders = fit.design_info.get_encoders(by)
    if values.ndim > 1 or not len(values) or not all(np.isfinite(item.transform(values)).all() for item in encoders):
        raise ModelError(f"The values of {quote_text(by)} must be numbers that its term accepts, not {at!r}.")
    return values


def _is_slope_per_variable(fit: Fit, predictor: str) -> bool:
    """Return whether every term has the same function of `predictor`, such as log(x), which is the slope's unit."""
    encoders = fit.design_info.get_encoders(predictor)
    return all(
        isinstance(item, NumericEncoder) and str(item.variable) == str(encoders[0].variable) for item in encoders
    )


def _list_terms(fit: Fit, predictor: str) -> list[str]:
    if predictor in grid.find_factors(fit):
        levels = grid.list_levels(fit, predictor)
        reference = levels.pop(_get_reference_index(fit, predictor))
        return [f"{predictor} ({level} vs {reference})" for level in levels]
    variable = fit.design_info.get_encoders(predictor)[0].variable
    return [str(variable) if _is_slope_per_variable(fit, predictor) else predictor]


def _get_reference_index(fit: Fit, factor: str) -> int:
    category = fit.design_info.categories.get(factor)
    return category.reference if category else 0


def _subtract_reference(fit: Fit, factor: str, rows: Matrix) -> Matrix:
    """Return each other level's row minus the reference's. In `rows` the level varies fastest."""
    by_level = rows.reshape(-1, len(grid.find_factors(fit)[factor]), rows.shape[1])
    reference = _get_reference_index(fit, factor)
    return (np.delete(by_level, reference, axis=1) - by_level[:, [reference]]).reshape(-1, rows.shape[1])


def _perturb_values(
    fit: Fit, predictor: str, values: Sequence[Values], column: Values
) -> tuple[list[Values], list[Values], Vector, float]:
    """Return `values` a step below and above where `predictor` is `column`, the distances, and the predictor's span.

    The distances and the span are in the slope's unit.
    """
    encoders = {index: item for index, item in enumerate(fit.design_info.encoders) if item.column == predictor}
    extent, centers = np.array(fit.ranges[predictor]), np.asarray(column, dtype=np.float64)
    if is_per_variable := _is_slope_per_variable(fit, predictor):
        index, encoder = next(iter(encoders.items()))
        extent, centers = encoder.transform(extent), np.asarray(values[index], dtype=np.float64)
    span = float(np.ptp(extent))
    if not is_per_variable and is_transformed(fit, predictor):
        steps = np.maximum(np.abs(centers), span * 1e-12) * _RELATIVE_STEP
    else:
        # A power of two, so that adding it to a large value is exact.
        step = math.ldexp(_RELATIVE_STEP if is_curved(fit, predictor) else 1.0, math.frexp(span)[1])
        steps = np.maximum(step, 4 * np.spacing(np.abs(centers)))
    below, above = list(values), list(values)
    for shifted, points in ((below, centers - steps), (above, centers + steps)):
        for index, encoder in encoders.items():
            shifted[index] = points if is_per_variable else encoder.transform(points)
    return below, above, (centers + steps) - (centers - steps), span


def _test_simple_slopes(fit: Fit, predictor: str, by: str, by_values: Values) -> dict[str, Vector]:
    """Return the tests of each term at each of `by_values`, the term varying fastest."""
    functions = fit.linear_functions
    if (levels := grid.find_factors(fit).get(predictor)) is not None:
        rows = grid.build_grid_rows(
            fit, {predictor: np.tile(levels, len(by_values)), by: by_values.repeat(len(levels))}
        )
        return functions.test_each(functions.evaluate_rows(_subtract_reference(fit, predictor, rows)), fit.spec.level)
    column = by_values if by == predictor else np.full(len(by_values), fit.typical_values[predictor])
    values, averaged = grid.transform_grid_points(fit, {by: by_values}), grid.get_averaged_variables(fit, [by])
    below, above, distances, span = _perturb_values(fit, predictor, values, column)
    rows = functions.build_grid_rows(above, averaged) - functions.build_grid_rows(below, averaged)
    return functions.test_each(functions.evaluate_rows(rows * (span / distances)[:, None], 1 / span), fit.spec.level)


def _test_average_slopes(fit: Fit, predictor: str) -> dict[str, Vector]:
    functions, terms = fit.linear_functions, fit.design_info.find_terms(predictor)
    points = {name: fit.columns[name][fit.rows.training] for name in list_slope_moderators(fit, predictor)}
    values = grid.transform_grid_points(fit, points)
    row_count = len(values[0])
    if (levels := grid.find_factors(fit).get(predictor)) is not None:
        encoders = enumerate(fit.design_info.encoders)
        fixed = {index: encoder.transform(levels) for index, encoder in encoders if encoder.column == predictor}
        rows = functions.sum_term_rows(terms, values, np.full(row_count, 1 / row_count), fixed)
        return functions.test_each(functions.evaluate_rows(_subtract_reference(fit, predictor, rows)), fit.spec.level)
    column = points.get(predictor, np.full(row_count, fit.typical_values[predictor]))
    below, above, distances, span = _perturb_values(fit, predictor, values, column)
    below_sums, above_sums = (
        functions.sum_term_rows(terms, shifted, span / distances / row_count, {}) for shifted in (below, above)
    )
    return functions.test_each(functions.evaluate_rows(above_sums - below_sums, 1 / span), fit.spec.level)


def _classify_sign(low: float, high: float) -> str:
    if not low < high:
        return "undefined"
    return "positive" if low > 0 else "negative" if high < 0 else "not significant"


def _describe_slope(fit: Fit, predictor: str) -> list[Note]:
    notes = grid.describe_derived_predictors(fit, predictor)
    if predictor in fit.date_columns and predictor not in grid.find_factors(fit):
        notes.append(create_note("slope_per_day", name=predictor))
    if fit.spec.transform:
        notes.append(create_note("slope_scale", response=fit.spec.response, is_log=fit.spec.transform == "log"))
    return notes


def _describe_simple_slopes(fit: Fit, predictor: str, by: str) -> list[Note]:
    moderators = list_slope_moderators(fit, predictor)
    notes = [*grid.describe_grid(fit, [name for name in moderators if name != by]), *_describe_slope(fit, predictor)]
    return notes if by in moderators else [*notes, create_note("no_interaction", name=predictor, by=by)]
