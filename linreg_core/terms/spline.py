"""A natural cubic spline in one column, with the knots and the basis of R's `splines::ns(x, df)`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
lazy from scipy.interpolate import BSpline, PPoly

from linreg_core.arrays import Matrix, Selector, Values, Vector
from linreg_core.errors import ModelError
from linreg_core.formatting import count_required_digits, format_number, join_items, quote_text, to_single_line
from linreg_core.linalg.basis import FunctionBasis
from linreg_core.spec_value import SavedForm
from linreg_core.terms.base import Alternative, Encoder, Term, Variable, format_constant

MAX_SPLINE_DF = 15


@dataclass(frozen=True)
class Spline(Variable):
    """`df` columns, from `df` - 1 interior knots at quantiles of the training rows and two at their extremes."""

    df: int = 4

    public_name = "spline"
    format_version = 3
    supports_streaming = False  # exact quantiles need every value
    learns_from_imputed = False  # several knots would fall on the median

    class Saved(SavedForm):
        spline: str
        df: int

    def __post_init__(self) -> None:
        if isinstance(self.column, Term):
            raise ModelError(f"A spline takes a column's name, not the term {quote_text(self.column)}.")
        if isinstance(self.df, bool) or not isinstance(self.df, Integral) or not 1 <= int(self.df) <= MAX_SPLINE_DF:
            raise ModelError(f"A spline's df must be a whole number from 1 to {MAX_SPLINE_DF}, not {self.df!r}.")

    def __str__(self) -> str:
        return f"spline({self.column})"

    def iterate_alternatives(self, default_degree: int, is_positive: bool) -> Iterator[Alternative]:
        for df in range(self.df + 2, min(self.df + 4, MAX_SPLINE_DF) + 1, 2):
            label = f"Give the spline of {quote_text(self.column)} {df} df"
            yield Alternative(label, replace(self, df=df), must_beat_previous=df > self.df + 2)

    def summarize_rows(self, column: Values, rows: Selector) -> Values:
        return column[rows]

    def learn_encoder(self, summaries: Sequence[Values]) -> SplineEncoder:
        knots = np.quantile(np.concatenate(summaries, dtype=np.float64), np.linspace(0, 1, self.df + 1))
        low, high, interior = knots[0], knots[-1], knots[1:-1]
        if low == high:
            raise ModelError(
                f"{quote_text(self.column)} has one value in the rows used, so it has no spline. Remove it."
            )
        for boundary in (low, high):
            if (is_tied := interior == boundary).any():
                if is_tied.all():
                    raise ModelError(
                        f"So many rows of {quote_text(self.column)} are {format_number(boundary)} that every knot of "
                        f"a spline with {self.df} df falls there. Use a polynomial or a category instead."
                    )
                # As in R, such a knot moves an eighth of the way to the next one.
                offsets = interior[~is_tied] - boundary
                interior[is_tied] += offsets[np.abs(offsets).argmin()] / 8
        return SplineEncoder(self, knots)


class SplineEncoder(Encoder):
    """The variable's value is the column rescaled so that the boundary knots are 0 and 1."""

    variable: Spline

    def __init__(self, variable: Spline, knots: Vector) -> None:
        self.variable, self.knots = variable, knots
        self._pieces = _build_natural_basis(self.transform(knots))

    @property
    def shape_description(self) -> str:
        return f"{self.variable.df} df"

    @property
    def method_description(self) -> str:
        resolution = (self.knots[-1] - self.knots[0]) / 1e5
        low, *interior, high = (format_number(knot, count_required_digits(knot, resolution)) for knot in self.knots)
        knots = f" and interior knots at {join_items(interior, limit=MAX_SPLINE_DF)}" if interior else ""
        return (
            f"The term {to_single_line(self.variable)} is a natural cubic spline in the basis of R's splines::ns, with "
            f"boundary knots at {low} and {high}{knots}. Its coefficients describe the curve only together."
        )

    def get_column_names(self, has_reference: bool) -> list[str]:
        return [f"{self.variable}[{number}]" for number in range(1, self.variable.df + 1)]

    def transform(self, column: Values) -> Values:
        with np.errstate(over="ignore"):
            return np.asarray(np.subtract(column, self.knots[0], dtype=np.float64) / (self.knots[-1] - self.knots[0]))

    def compute_columns(self, values: Values) -> Matrix:
        return np.asarray(self._pieces(values).T)

    def format_value_formula(self, cell: str) -> str:
        return f"({cell}-{format_constant(self.knots[0])})/{format_constant(self.knots[-1] - self.knots[0])}"

    def format_column_formulas(self, basis: FunctionBasis, cell: str) -> list[str]:
        """Each is a nested IF over the pieces, with a polynomial by Horner's rule in each."""
        formulas = []
        for column in self._pieces.c.T:
            formula = ""
            for start, coefficients in zip(self._pieces.x[:-1], column, strict=True):
                leading, *lower = map(format_constant, coefficients)
                for coefficient in lower:
                    leading = f"({leading}*({cell}-{format_constant(start)})+{coefficient})"
                formula = f"IF({cell}>={format_constant(start)},{leading},{formula})" if formula else leading
            formulas.append(formula)
        return formulas


def spline(column: str, df: int = 4) -> Spline:
    """Return the term for a natural cubic spline in `column`, which is a straight line beyond the training range."""
    return Spline(column, df)


def _build_natural_basis(knots: Vector) -> PPoly:
    """Return the basis for ascending `knots` from 0 to 1, as one piecewise polynomial with len(knots) - 1 columns.

    It spans the cubic B-splines but the first, projected onto those with no curvature at the boundary knots.
    """
    padded_knots = np.pad(knots, 3, mode="edge")
    b_splines = np.eye(len(knots) + 2)[:, 1:]
    curvatures = BSpline(padded_knots, b_splines, 3)([0, 1], nu=2)
    basis = BSpline(padded_knots, b_splines @ np.linalg.qr(curvatures.T, mode="complete").Q[:, 2:], 3)
    breakpoints = np.concatenate([[-1], np.unique(knots), [2]])
    starts = breakpoints[:-1].clip(0)
    coefficients = np.array([basis(starts, nu=power) / math.factorial(power) for power in (3, 2, 1, 0)])
    coefficients[:2, [0, -1]] = 0  # the outer pieces are tangents
    coefficients[3, 0] -= coefficients[2, 0]  # the first starts at -1
    return PPoly(coefficients, breakpoints)
