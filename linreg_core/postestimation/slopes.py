"""Simple slopes: what a two-way interaction comes to at particular values of one of its columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from linreg_core.arrays import Matrix
from linreg_core.postestimation.effects import format_predictor_value, get_representative_values
from linreg_core.postestimation.focus import find_focus
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.results.fit import Fit
from linreg_core.results.prediction import Points

_MAX_SLOPES = 200


def simple_slopes(fit: Fit) -> pd.DataFrame:
    """For each two-way interaction, test one variable's slope or level differences at several values of the other.

    The columns are term, moderator and at, and then those of `fit.terms`. A curve has no single slope, so no rows.
    The slopes are those of the focus, in an interaction that has it.
    """
    fit = make_products_explicit(fit)
    info = fit.design_info
    labels, contrasts = list[tuple[str, str, str]](), [np.empty((0, info.coefficient_count))]
    for term in (term for term in info.terms if len(term) == 2):
        focal, other = sorted(term, key=lambda variable: _rank_as_moderator(fit, variable))
        moderator = info.encoders[other].column
        for value in get_representative_values(fit, moderator):
            if len(labels) >= _MAX_SLOPES:
                break
            for label, contrast in _iterate_slopes(fit, focal, {**fit.typical_values, moderator: value}):
                labels.append((label, moderator, format_predictor_value(fit, moderator, value)))
                contrasts.append(contrast)
    tests = fit.predictor.test_contrasts(np.vstack(contrasts))
    return pd.DataFrame(labels, columns=["term", "moderator", "at"]).assign(**tests)


def _rank_as_moderator(fit: Fit, variable: int) -> int:
    """Return -1 for the focus unless it is a curve, 2 for a category, 1 for a column of two values, and else 0."""
    encoder = fit.design_info.encoders[variable]
    if encoder.column == find_focus(fit) and (encoder.is_linear or encoder.variable.is_categorical):
        return -1
    if encoder.variable.is_categorical:
        return 2
    return int(len(get_representative_values(fit, encoder.column)) == 2)


def _iterate_slopes(fit: Fit, focal: int, point: Points) -> Iterator[tuple[str, Matrix]]:
    """Yield the label and the contrast, shape (1, p), of each slope or level difference of variable `focal`."""
    encoder, values = fit.design_info.encoders[focal], fit.predictor.transform_points(point)

    def build_contrast(start: float, end: float) -> Matrix:
        pairs = [np.array([start, end]) if index == focal else np.repeat(item, 2) for index, item in enumerate(values)]
        return np.diff(fit.predictor.compute_centered_columns(pairs), axis=0)

    if category := fit.design_info.categories.get(encoder.column):
        for code in range(len(category.levels)):
            if code != category.reference:
                yield category.format_level_name(code), build_contrast(category.reference, code)
    elif encoder.is_linear:
        start = float(values[focal][0])
        end = start + (abs(start) or 1.0)
        yield str(encoder.variable), build_contrast(start, end) / (end - start)
