"""The predictor of interest, which the finding, the checks' consequences and the sensitivity analysis follow."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from linreg_core.postestimation.effects import get_representative_values, list_supported_values
from linreg_core.postestimation.importance import compute_shares
from linreg_core.postestimation.penalized import find_largest_contributor
from linreg_core.postestimation.structure import find_products
from linreg_core.results.fit import Fit

_UNIT_NAME = re.compile(
    r"(?i)(.*[\W_])?(id|subj|subject|participant|patient|person|individual|respondent|firm|unit|block)([\W_]?(id|no))?"
)
_MIN_UNIT_LEVELS = 15
_MAX_ROWS_PER_UNIT = 15  # on average, unless the panel is balanced

_FOCUS_BY_FIT = WeakKeyDictionary[Fit, str | None]()


def find_focus(fit: Fit) -> str | None:
    """Return `spec.focus`, or else the predictor with the largest share of R². It is None if no predictor varies.

    By default it is not the cluster column, a unit column, a product of other columns, or a column whose values are
    nearly all the same, unless there is no other.
    """
    if fit.spec.focus is not None:
        return fit.spec.focus
    if fit not in _FOCUS_BY_FIT:
        _FOCUS_BY_FIT[fit] = find_largest_contributor(fit) if fit.is_penalized else _choose_default_focus(fit)
    return _FOCUS_BY_FIT[fit]


def find_focus_coefficient(fit: Fit) -> str:
    """Return the name of the coefficient with the largest |t| in the first term of the focus.

    Only levels with enough rows count. The product of two 0/1 columns, a difference in differences, comes first.
    """
    info, focus = fit.design_info, find_focus(fit)
    if focus is None:
        return info.coefficient_names[int(fit.spec.intercept)]
    terms = info.find_terms(focus)
    if (product := _find_difference_in_differences(fit, focus)) is not None:
        terms = [product]
    term_slice = fit.term_slices[terms[0]]
    names = info.coefficient_names[term_slice]
    statistics = fit.design_terms["statistic"].iloc[term_slice].abs().fillna(0).to_numpy()
    if category := info.categories.get(focus):
        supported = {category.format_level_name(int(code)) for code in list_supported_values(fit, focus)}
        statistics = np.where([name in supported for name in names], statistics, -1 / (1 + statistics))
    return names[int(statistics.argmax())]


def is_unit_column(fit: Fit, name: str) -> bool:
    """Return whether a predictor identifies the clusters, or units such as persons: it is a control, not a subject."""
    if name in fit.spec.cluster_columns or name in fit.cluster_effects:
        return True
    if (category := fit.design_info.categories.get(name)) is None:
        return False
    counts = np.array(category.row_counts)
    if len(counts) >= _MIN_UNIT_LEVELS and (counts.mean() <= _MAX_ROWS_PER_UNIT or counts.min() == counts.max()):
        return True
    return len(counts) > 2 and _UNIT_NAME.fullmatch(name) is not None


def _choose_default_focus(fit: Fit) -> str | None:
    info, predictors = fit.design_info, fit.spec.predictors
    shares = dict(zip(predictors, compute_shares(fit) if len(predictors) > 1 else [1.0], strict=True))
    products = find_products(fit)
    for name, factors in products.items():
        for factor in factors:
            shares[factor] += shares[name] / len(factors)
    estimated = {
        name
        for names, columns in zip(info.term_columns, info.term_slices, strict=True)
        if fit.is_estimated[columns].any()
        for name in names
    }
    candidates = [name for name in sorted(predictors, key=lambda name: -shares[name]) if name in estimated]
    candidates = [name for name in candidates if _has_variation(fit, name)]
    absorbed = {name for name in predictors if fit.is_absorbed[info.term_slices[info.find_terms(name)[0]]].any()}
    preferred = (name for name in candidates if name not in {*products, *absorbed} and not is_unit_column(fit, name))
    fallback = min(candidates, key=lambda name: is_unit_column(fit, name), default=None)
    return next((name for name in preferred if len(list_supported_values(fit, name)) > 1), fallback)


def _has_variation(fit: Fit, name: str) -> bool:
    if category := fit.design_info.categories.get(name):
        return len(category.levels) > 1
    return fit.ranges[name][0] < fit.ranges[name][1]


def _find_difference_in_differences(fit: Fit, focus: str) -> int | None:
    """Return the index of the term that multiplies `focus` by one other column, if both have two values."""
    info, products = fit.design_info, find_products(fit)
    for index, names in enumerate(info.term_columns):
        factors = products.get(names[0], names) if len(names) == 1 else names
        is_pair = len(set(factors)) == 2 and focus in factors
        if is_pair and all(len(get_representative_values(fit, name)) == 2 for name in factors):
            return index
    return None
