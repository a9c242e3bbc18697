"""States a fitted model as an equation on one line."""

import math
from collections.abc import Iterable

import numpy as np

from linreg_core.formatting import count_required_digits, format_number, to_single_line
from linreg_core.results.fit import Fit

MAX_EQUATION_TERMS = 30

# A coefficient, its significant digits, and the name of its column, which is None for the intercept.
type EquationTerm = tuple[float, int, str | None]


def format_equation(fit: Fit) -> str:
    return " ".join(format_equation_terms(fit))


def format_equation_terms(fit: Fit) -> list[str]:
    """Return the equation in parts, such as ["y = 1.2", "+ 3 × x"]. One part counts any omitted terms.

    The coefficients have enough digits to reproduce the fitted values to a small fraction of the RMSE.
    """
    names = (
        [None, *fit.design_info.coefficient_labels[1:]] if fit.spec.intercept else fit.design_info.coefficient_labels
    )
    rmse = fit.summary.rmse
    terms = [
        (estimate, count_required_digits(contribution, rmse / 10, minimum=4) if rmse else 10, name)
        for estimate, contribution, name in zip(
            fit.design_terms["estimate"], _compute_max_contributions(fit), names, strict=True
        )
        if not (math.isnan(estimate) or (fit.is_penalized and estimate == 0))
    ]
    if fit.spec.absorb:  # the intercept is only their average
        terms = terms[1:]
    parts = _format_terms(fit.spec.response, terms[:MAX_EQUATION_TERMS])
    if len(terms) > MAX_EQUATION_TERMS:
        parts.append(f"+ … ({len(terms) - MAX_EQUATION_TERMS:,} more terms)")
    parts += [f"+ fixed effect of {to_single_line(name)}" for name in fit.spec.absorb]
    return parts


def format_linear_equation(response: str, terms: Iterable[EquationTerm]) -> str:
    """Return an equation such as "y = 1 - 2 × x"."""
    return " ".join(_format_terms(response, terms))


def _format_terms(response: str, terms: Iterable[EquationTerm]) -> list[str]:
    left_side = f"{to_single_line(response)} ="
    parts = list[str]()
    for coefficient, digits, name in terms:
        product = format_number(abs(coefficient), digits)
        if name is not None:
            product += f" × {to_single_line(name)}"
        if parts:
            parts.append(f"{'-' if coefficient < 0 else '+'} {product}")
        else:
            parts.append(f"{left_side} {'-' if coefficient < 0 else ''}{product}")
    return parts or [f"{left_side} 0"]


def _compute_max_contributions(fit: Fit) -> list[float]:
    """Return the largest absolute amount that each coefficient adds to a fitted value."""
    with np.errstate(over="ignore", invalid="ignore"):
        return list(fit.column_magnitudes * fit.design_terms["estimate"].abs().to_numpy())
