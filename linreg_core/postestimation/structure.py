"""Predictors that are the square or the product of others, such as a file's own column of squared experience.

Such a column cannot be held fixed while its factors change, so effects are described on the equivalent model that has
a polynomial or an interaction in its place.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from linreg_core.arrays import Vector
from linreg_core.errors import ModelError
from linreg_core.fitting import fit_spec
from linreg_core.results.fit import Fit
from linreg_core.terms.base import TermLike
from linreg_core.terms.interaction import Interaction
from linreg_core.terms.numeric import Numeric

_MAX_COLUMNS = 60
_SAMPLE_ROWS = 200
_MIN_ROWS = 10  # with fewer, a product can match by chance
_TOLERANCE = 1e-5  # of the norm, which allows for a product that is stored in single precision

_PRODUCTS_BY_FIT = WeakKeyDictionary[Fit, dict[str, tuple[str, str]]]()
_EXPLICIT_FITS = WeakKeyDictionary[Fit, Fit | None]()


def find_products(fit: Fit) -> dict[str, tuple[str, str]]:
    """Return, by predictor, the two predictors whose product it is, up to a constant factor. A square has one twice."""
    if fit not in _PRODUCTS_BY_FIT:
        _PRODUCTS_BY_FIT[fit] = _search_products(fit) if fit.has_rows and fit.row_count >= _MIN_ROWS else {}
    return _PRODUCTS_BY_FIT[fit]


def make_products_explicit(fit: Fit) -> Fit:
    """Return the same fitted values from powers and interactions in place of product columns, or else `fit`."""
    if fit not in _EXPLICIT_FITS:
        _EXPLICIT_FITS[fit] = _refit_with_terms(fit) if find_products(fit) else None
    return _EXPLICIT_FITS[fit] or fit


def _search_products(fit: Fit) -> dict[str, tuple[str, str]]:
    info = fit.design_info
    plain = (encoder.column for encoder in info.encoders if encoder.is_raw and encoder.is_linear)
    names = [name for name in plain if name in fit.spec.predictors and name not in fit.date_columns][:_MAX_COLUMNS]
    if len(names) < 2:
        return {}
    rows = fit.training_indices[:: 1 + fit.row_count // _SAMPLE_ROWS]
    sample = np.array([_normalize(fit.columns[name][rows].astype(np.float64)) for name in names])
    first, second = np.triu_indices(len(names))
    candidates = sample[first] * sample[second]
    norms = np.linalg.norm(candidates, axis=1, keepdims=True)
    is_match = np.abs(candidates @ sample.T) > (1 - _TOLERANCE**2) * norms
    # A product that equals a single column, as the square of an indicator does, says nothing.
    is_match[is_match[np.arange(len(first)), first] | is_match[np.arange(len(first)), second]] = False
    products: dict[str, tuple[str, str]] = {}
    for pair, column in np.argwhere(is_match):
        name, factors = names[column], (names[first[pair]], names[second[pair]])
        is_circular = name in products or any(name in products.get(factor, ()) for factor in factors)
        if not is_circular and _is_product(fit, name, factors):
            products[name] = factors
    return products


def _normalize(values: Vector) -> Vector:
    values = values / (np.abs(values).max() or 1)
    return np.asarray(values / (np.linalg.norm(values) or 1))


def _is_product(fit: Fit, name: str, factors: tuple[str, str]) -> bool:
    column, first, second = (_normalize(fit.get_training_values(item)) for item in (name, *factors))
    return bool(np.ptp(first) and np.ptp(second) and abs(_normalize(first * second) @ column) > 1 - _TOLERANCE**2)


def _refit_with_terms(fit: Fit) -> Fit | None:
    spec, info, products = fit.spec, fit.design_info, find_products(fit)

    def expand_factors(name: str) -> list[str]:
        return [item for factor in products[name] for item in expand_factors(factor)] if name in products else [name]

    factors_by_name = {name: expand_factors(name) for name in products}
    if any(len(info.find_terms(name)) > 1 for name in products):
        return None
    degrees: dict[str, int] = {}
    for factors in factors_by_name.values():
        if len(set(factors)) == 1:
            degrees[factors[0]] = max(degrees.get(factors[0], 1), len(factors))
    terms: list[TermLike] = []
    try:
        for term, (name, *others) in zip(spec.x, info.term_columns, strict=False):
            if others or name not in products:
                terms.append(Numeric(name, degree=degrees[name]) if name in degrees and not others else term)
            elif len(set(factors_by_name[name])) > 1:
                terms.append(Interaction(tuple(Numeric(factor, degree=1) for factor in factors_by_name[name])))
        focus = factors_by_name[spec.focus][0] if spec.focus in products else spec.focus
        explicit = fit_spec(fit.frame, replace(spec, x=tuple(terms), focus=focus))
    except ModelError:
        return None
    return explicit if (explicit.rank, explicit.row_count) == (fit.rank, fit.row_count) else None
