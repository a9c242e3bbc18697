"""The reference grid of R's emmeans, on which marginal means, simple slopes and type III tests are defined.

A *factor* is a category, or a number with two values. The grid has every combination of the factors' levels, with
equal weights, and each other number at its mean.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from linreg_core.arrays import Matrix, Values, Vector
from linreg_core.computed.columns import get_source_columns
from linreg_core.data.lookup import find_name
from linreg_core.data.series import format_level
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation.effects import (
    format_predictor_value,
    get_representative_values,
    list_moderators,
    resolve_predictor_name,
)
from linreg_core.postestimation.structure import find_products, make_products_explicit
from linreg_core.results.fit import Fit
from linreg_core.results.prediction import Points

MAX_GRID_ROWS = 5_000

_FACTORS_BY_FIT = WeakKeyDictionary[Fit, dict[str, Values]]()


def find_factors(fit: Fit) -> dict[str, Values]:
    """Return the level codes, or the two values, of each factor."""
    if fit not in _FACTORS_BY_FIT:
        levels = {name: _find_levels(fit, name) for name in fit.spec.predictors}
        _FACTORS_BY_FIT[fit] = {name: values for name, values in levels.items() if len(values)}
    return _FACTORS_BY_FIT[fit]


def list_levels(fit: Fit, factor: str) -> list[str]:
    return [format_predictor_value(fit, factor, value) for value in find_factors(fit)[factor]]


def find_level_index(fit: Fit, factor: str, level: Hashable) -> int:
    """Return the index in `list_levels` of a level that is given by its label or its value."""
    if category := fit.design_info.categories.get(factor):
        indices = category.index_levels()
    else:
        indices = {format_level(float(value)): index for index, value in enumerate(find_factors(fit)[factor])}
        indices |= {label: index for index, label in enumerate(list_levels(fit, factor))}
        if isinstance(level, bool | np.bool_) or (level in ("False", "True") and level not in indices):
            level = int(str(level) == "True")
    return indices[find_name(format_level(level), indices, ModelError, f"{quote_text(factor)} level")]


def list_grid_values(fit: Fit, predictor: str) -> Values:
    """Return the levels of a factor, or else the representative values of a number."""
    factors = find_factors(fit)
    return factors[predictor] if predictor in factors else np.unique(get_representative_values(fit, predictor))


def require_inference(fit: Fit, subject: str) -> None:
    """Raise ModelError unless `fit` has standard errors. `subject` names what needs them, in the plural."""
    if not isinstance(fit, Fit):
        raise ModelError(f"{subject} need the result of fit, not a {type(fit).__name__}.")
    if fit.is_penalized:
        raise ModelError(
            f"{subject} need standard errors, which a {fit.spec.estimator.public_name.lower()} fit does not have. "
            "Fit the model by least squares."
        )


def resolve_grid_model(fit: Fit, predictor: str, by: str | None) -> tuple[Fit, str, str | None]:
    """Return the fit to evaluate, and the two names in its spelling.

    A column that is the product of others cannot be held fixed while one of them varies, so it becomes a term.
    """
    predictor, by = resolve_predictor_name(fit, predictor), None if by is None else resolve_predictor_name(fit, by)
    products, varying = find_products(fit), {predictor, by, *find_factors(fit)}
    if predictor in products or by in products or all(varying.isdisjoint(pair) for pair in products.values()):
        return fit, predictor, by
    return make_products_explicit(fit), predictor, by


def transform_grid_points(fit: Fit, points: Points) -> list[Values]:
    """Return the values of each variable at `points`, with the other predictors at their typical values."""
    return fit.predictor.transform_points({**fit.typical_values, **points})


def get_averaged_variables(fit: Fit, fixed: Collection[str] = ()) -> dict[int, Values]:
    """Return the values of each variable of a factor that is not in `fixed`, by its index."""
    factors = find_factors(fit)
    return {
        index: encoder.transform(factors[encoder.column])
        for index, encoder in enumerate(fit.design_info.encoders)
        if encoder.column in factors and encoder.column not in fixed
    }


def build_grid_rows(fit: Fit, points: Points) -> Matrix:
    """Return a row for each of `points`, shape (k, p), averaged over the grid of the other predictors."""
    return fit.linear_functions.build_grid_rows(transform_grid_points(fit, points), get_averaged_variables(fit, points))


def check_grid_size(row_count: int, predictor: str, by: str | None) -> None:
    if row_count > MAX_GRID_ROWS:
        raise ModelError(
            f"{quote_text(predictor)} within {quote_text(by)} gives {row_count:,} combinations, and the limit is "
            f"{MAX_GRID_ROWS:,}. Pool the rare levels, or leave out the second column."
        )


def describe_grid(fit: Fit, names: Collection[str]) -> list[Note]:
    """Return the note on how the grid treats the predictors `names`, unless there are none."""
    factors = find_factors(fit)
    averaged = [name for name in names if name in factors]
    held = {name: format_predictor_value(fit, name, fit.typical_values[name]) for name in names if name not in factors}
    has_indicators = any(name in fit.design_info.indicator_columns for name in names)
    return [create_note("reference_grid", averaged=averaged, held=held, has_indicators=has_indicators)] if names else []


def describe_derived_predictors(fit: Fit, predictor: str) -> list[Note]:
    """Return the note on the other predictors that are made from `predictor` and yet are held fixed, if any."""
    products, computed = find_products(fit), fit.spec.computed
    names = [
        name
        for name in fit.spec.predictors
        if name != predictor and predictor in (*products.get(name, ()), *get_source_columns(computed, [name]))
    ]
    return [create_note("derived_held_fixed", name=predictor, derived=names)] if names else []


def list_other_moderators(fit: Fit, predictor: str, by: str | None) -> list[str]:
    return [name for name in list_moderators(fit, predictor) if name != by]


def describe_undefined(labels: Sequence[str], columns: Mapping[str, Vector]) -> list[Note]:
    """Return the reasons for the NaN in `columns`, whose rows have `labels`."""
    is_inestimable = np.isnan(columns["estimate"])
    masks = {"not_estimable": is_inestimable, "no_effect_error": ~(columns["std_error"] > 0) & ~is_inestimable}
    return [
        create_note(kind, labels=[labels[index] for index in np.flatnonzero(mask)[:5].tolist()], count=int(mask.sum()))
        for kind, mask in masks.items()
        if mask.any()
    ]


def attach_notes(table: pd.DataFrame, notes: Sequence[Note]) -> pd.DataFrame:
    table.attrs["notes"] = tuple(notes)
    return table


def _find_levels(fit: Fit, name: str) -> Values:
    """Return no values for a predictor that is not a factor."""
    if category := fit.design_info.categories.get(name):
        return np.arange(len(category.levels))
    if len(np.unique(fit.columns[name][fit.training_indices[:100]])) > 3:  # an imputed median can be a third value
        return np.empty(0)
    values, (low, high) = fit.get_present_values(name), fit.ranges[name]
    return np.array([low, high] if low < high and ((values == low) | (values == high)).all() else [])
