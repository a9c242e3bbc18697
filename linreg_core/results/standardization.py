"""The data of a model with products or powers, with each number standardized before it is multiplied."""

from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from linreg_core.arrays import Vector
from linreg_core.design.design_info import DesignInfo
from linreg_core.design.model_data import ModelData
from linreg_core.linalg.basis import Basis, PolynomialBasis, TermColumns
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.terms.numeric import NumericEncoder


def has_products(info: DesignInfo) -> bool:
    """Return whether a term is an interaction or a polynomial, in a model that centring leaves as it is."""
    has_powers = any(isinstance(encoder, NumericEncoder) and not encoder.is_linear for encoder in info.encoders)
    return (has_powers or any(len(term) > 1 for term in info.terms)) and _absorbs_shifts(info)


def standardize_variables(data: ModelData) -> tuple[ModelData, Vector]:
    """Return the same model on standardized numbers, and the factor that standardizes each of its coefficients.

    Means and SDs are weighted. The factor has the SD of any indicator or spline column in the coefficient's product,
    over the SD of the response.
    """
    info, design = data.design_info, data.design
    weights = None if design.sqrt_weights is None else np.square(design.sqrt_weights[design.rows])
    encoders = list(info.encoders)
    for index, encoder in enumerate(encoders):
        if isinstance(encoder, NumericEncoder):
            values = design.values[index]
            mean = float(np.average(values[design.rows], weights=weights))
            deviation = _compute_deviations(design, PolynomialBasis.from_sample(index, values[design.rows], 1, False))
            variable = replace(encoder.variable, scaling="standardized")
            scale = encoder.scale * (float(deviation[0]) or 1.0)
            encoders[index] = NumericEncoder(variable, encoder.center + mean * encoder.scale, scale)
    info = info.with_encoders(encoders)
    pooled = info.build_design(data.model_frame, data.columns, design.rows)
    design = design.rebuild(terms=pooled.terms, values=pooled.values)

    def compute_factors(basis: Basis) -> Vector:
        is_standardized = basis.variable < len(encoders) and isinstance(encoders[basis.variable], NumericEncoder)
        return np.ones(basis.size) if is_standardized else _compute_deviations(design, basis)

    factors = [reduce(np.kron, map(compute_factors, term.bases[::-1])) for term in design.terms[:-1]]
    response_deviation = float(_compute_deviations(design, design.response_basis)[0]) or np.nan
    scales = np.concatenate([np.ones(int(info.has_intercept)), *factors]) / response_deviation
    return replace(data, design_info=info, design=design), scales


def _absorbs_shifts(info: DesignInfo) -> bool:
    """Return whether the model has an intercept, and every lower-order term of each interaction."""
    terms = set(map(frozenset, info.terms))
    lower_terms = (lower for term in info.terms for size in range(1, len(term)) for lower in combinations(term, size))
    return info.has_intercept and all(frozenset(lower) in terms for lower in lower_terms)


def _compute_deviations(design: DesignMatrix, basis: Basis) -> Vector:
    """Return the weighted SD of each raw column of `basis`, in the variable's own units."""
    alone = replace(design.to_pooled(), has_intercept=False, terms=(TermColumns((basis,)), design.terms[-1]))
    return np.asarray(np.ldexp(alone.compute_deviations()[:-1], alone.exponents))
