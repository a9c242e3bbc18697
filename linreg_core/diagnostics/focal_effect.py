"""The one figure on which the checks report their consequences: the effect of the predictor of interest."""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Matrix, Vector
from linreg_core.diagnostics.derived_columns import find_derived_columns
from linreg_core.estimators.base import Estimator
from linreg_core.formatting import quote_text
from linreg_core.postestimation import effects
from linreg_core.postestimation.focus import find_focus, find_focus_coefficient
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.results.fit import Fit

_EFFECT_BY_FIT = WeakKeyDictionary[Fit, "FocalEffect"]()


@dataclass(frozen=True, eq=False)
class FocalEffect:
    """A coefficient, or a contrast of several.

    Attributes:
        name: The coefficient's name, or a description of the contrast.
        label: The same for a sentence, with its quotes.
        direction: Its unit vector in the fit's orthonormal basis, as in `ColumnSpace.coefficient_directions`.
        classical_error: Its standard error if the model's were classical.
        coefficient_index: Its row in `fit.design_terms`, if it is a coefficient.
        contrast: Otherwise its contrast, shape (1, p), as `Predictor.test_contrasts` takes it.
    """

    name: str
    label: str
    direction: Vector
    classical_error: float
    coefficient_index: int | None = None
    contrast: Matrix | None = None

    def estimate_in(self, fit: Fit) -> pd.DataFrame:
        """Return one row with the numeric columns of `fit.design_terms`. `fit` may have other standard errors."""
        if self.contrast is None:
            return self._select_row(fit.design_terms)
        return pd.DataFrame(fit.predictor.test_contrasts(self.contrast))

    def reestimate_in(
        self, fit: Fit, indices: Indices | None = None, estimator: Estimator | None = None
    ) -> pd.DataFrame:
        """Return that row from a subset of the training rows, or by another estimator."""
        return self._select_row(fit.reestimate_terms(indices, estimator, self.contrast))

    def _select_row(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[[self.coefficient_index or 0]]


def find_focal_effect(fit: Fit) -> FocalEffect:
    """Return the coefficient of the focus, or a contrast where no coefficient is its effect. It is cached per fit."""
    if fit not in _EFFECT_BY_FIT:
        _EFFECT_BY_FIT[fit] = build_focal_effect(fit, find_focus(fit), find_focus_coefficient(fit))
    return _EFFECT_BY_FIT[fit]


def build_focal_effect(fit: Fit, focus: str | None, coefficient_name: str) -> FocalEffect:
    """Return the effect of `focus`, given the results of `find_focus` and `find_focus_coefficient`.

    In an interaction or a curve, a main-effect coefficient is the effect at 0, so an average takes its place.
    """
    names = fit.design_info.coefficient_names
    if coefficient_name not in names:  # a level that a subsample lacks
        return FocalEffect(coefficient_name, quote_text(coefficient_name), np.zeros(fit.rank), math.nan, 0)
    coefficient = select_coefficient(fit, coefficient_name)
    if focus is None or not _get_conditional_mask(fit)[coefficient.coefficient_index]:
        return coefficient
    category, explicit_fit = fit.design_info.categories.get(focus), make_products_explicit(fit)
    products = [name for name, column in find_derived_columns(fit).items() if focus in column.base_columns]
    if (len(category.levels) > 2) if category else effects.is_curved(explicit_fit, focus):
        start, end = effects.find_extreme_values(explicit_fit, focus)
        start_label, end_label = (effects.format_predictor_value(fit, focus, value) for value in (start, end))
        subject, qualifier = focus, f"(from {start_label} to {end_label})"
        contrast, step = effects.build_contrast(fit, focus, start, end), 1.0
    else:
        subject, qualifier = coefficient_name, "(average effect)"
        start, end = fit.ranges.get(focus, (0, 1))
        contrast, step = effects.get_typical_contrast(fit, focus), end - start
    for name in products:
        changes = _evaluate_product(fit, name, focus, end) - _evaluate_product(fit, name, focus, start)
        contrast = contrast + effects.get_typical_contrast(fit, name) * changes.mean() / step
    direction = fit.column_space.to_coordinates(contrast)[0]
    norm = float(np.linalg.norm(direction))
    if not norm > 0 or math.isnan(effects.estimate_contrast(fit, contrast).estimate):
        return coefficient
    label = f"{quote_text(subject)} {qualifier}"
    return FocalEffect(f"{subject} {qualifier}", label, direction / norm, norm * fit.sigma, contrast=contrast)


def select_coefficient(fit: Fit, name: str) -> FocalEffect:
    """Return the last coefficient called `name`, as a column may be named "(Intercept)"."""
    names = fit.design_info.coefficient_names
    index = len(names) - 1 - names[::-1].index(name)
    direction = fit.column_space.coefficient_directions[index]
    return FocalEffect(name, quote_text(name), direction, float(fit.classical_errors[index]), index)


def get_nuisance_mask(fit: Fit) -> Mask:
    """Mark the intercept, and the coefficients of terms that have a category or a dummy but not the focus."""
    info, focus = fit.design_info, find_focus(fit)
    is_nuisance = np.ones(info.coefficient_count, dtype=bool)
    derived = {name for name, column in find_derived_columns(fit).items() if focus in column.base_columns}
    for names, span in zip(info.term_columns, info.term_slices, strict=True):
        has_dummy = any(name in info.categories or len(effects.count_value_rows(fit, name)) == 2 for name in names)
        is_nuisance[span] = has_dummy and {focus, *derived}.isdisjoint(names)
    return is_nuisance


def get_reportable_mask(fit: Fit) -> Mask:
    """Mark the coefficients that are neither a nuisance nor an effect at 0."""
    return ~get_nuisance_mask(fit) & ~_get_conditional_mask(fit)


def _get_conditional_mask(fit: Fit) -> Mask:
    """Mark the coefficients that mean nothing alone: those of a curve, and of a term within an interaction."""
    info = fit.design_info
    base_columns = {base for column in find_derived_columns(fit).values() for base in column.base_columns}
    is_conditional = np.zeros(info.coefficient_count, dtype=bool)
    for index, (names, span) in enumerate(zip(info.term_columns, info.term_slices, strict=True)):
        is_curved = any(name not in info.categories and effects.is_curved(fit, name) for name in names)
        is_conditional[span] = is_curved or bool(info.find_higher_terms(index)) or not base_columns.isdisjoint(names)
    return is_conditional


def _evaluate_product(fit: Fit, name: str, base: str, base_value: float) -> Vector:
    """Return the predictor `name` in each training row, if the column `base` that it derives from were `base_value`."""
    values = fit.get_training_values(name)
    if (column := find_derived_columns(fit).get(name)) is None:
        return np.full_like(values, base_value) if name == base else values
    largest = np.abs(values).argmax()
    first, second = (
        _evaluate_product(fit, factor, base, base_value) / fit.get_training_values(factor)[largest]
        for factor in column.factors
    )
    return np.asarray(values[largest] * first * second)
