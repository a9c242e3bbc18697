"""A numeric column: transformed, then centered or standardized, then raised to its powers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from linreg_core.arrays import Selector, Values
from linreg_core.errors import ModelError
from linreg_core.formatting import format_number, quote_text, to_single_line
from linreg_core.linalg.basis import PolynomialBasis
from linreg_core.spec_value import SavedForm, format_call
from linreg_core.terms.base import Alternative, Encoder, Term, TermLike, Variable, format_constant

MAX_DEGREE = 15
SCALINGS = ("centred", "standardized")

_MAX_SUGGESTED_DEGREE = 4


@dataclass(frozen=True)
class Transform:
    """A function of one column. The texts are format strings, but `domain` describes the values that it accepts.

    Only a transform with an `inverse` can apply to the response.
    """

    label: str
    function: Callable[[Values], Values]
    formula: str
    domain: str
    inverse: Callable[[Values], Values] | None = None
    inverse_formula: str = ""


TRANSFORMS: Mapping[str, Transform] = {
    "log": Transform("log({})", np.log, "LN({})", "above zero", np.exp, "EXP({})"),
    "sqrt": Transform(
        "sqrt({})", np.sqrt, "SQRT({})", "zero or above", lambda roots: np.square(np.maximum(roots, 0)), "MAX({},0)^2"
    ),
    "reciprocal": Transform("1/{}", np.reciprocal, "1/({})", "other than zero"),
}


class Moments(NamedTuple):
    """Of some rows: `norm` is the square root of the sum of squares about `mean`."""

    row_count: int
    mean: float
    norm: float


@dataclass(frozen=True)
class Numeric(Variable):
    """`transform` is a key of `TRANSFORMS` and `scaling` one of `SCALINGS`. A `degree` of None takes the model's."""

    transform: str | None = None
    scaling: str | None = None
    degree: int | None = None

    class Saved(SavedForm):
        column: str
        transform: str | None = None
        scaling: str | None = None
        degree: int | None = None

    def __post_init__(self) -> None:
        if (self.transform is not None and self.transform not in TRANSFORMS) or self.scaling not in (None, *SCALINGS):
            raise ModelError(f"{self!r} has an unknown transform or scaling.")
        if self.degree is not None:
            check_degree(self.degree)

    def __str__(self) -> str:
        label = format_transformed(self.column, self.transform)
        return f"{self.scaling}({label})" if self.scaling else label

    @property
    def transform_name(self) -> str | None:
        return self.transform

    @property
    def needs_summary(self) -> bool:
        return self.scaling is not None

    def with_default_degree(self, degree: int) -> Numeric:
        return replace(self, degree=degree) if self.degree is None else self

    def iterate_alternatives(self, default_degree: int, is_positive: bool) -> Iterator[Alternative]:
        if self.transform:
            yield Alternative(f"Take {quote_text(self.column)} as it is", replace(self, transform=None))
        elif is_positive:
            yield Alternative(f"Take the log of {quote_text(self.column)}", replace(self, transform="log"))
        degree = self.degree or default_degree
        powers = {2: "the square", 3: "the cube" if degree == 2 else "the square and cube", 4: "powers up to 4"}
        for higher in range(degree + 1, min(degree + 2, _MAX_SUGGESTED_DEGREE) + 1):
            label = f"Add {powers[higher]} of {quote_text(self)}"
            yield Alternative(label, replace(self, degree=higher), must_beat_previous=higher > degree + 1)

    def summarize_rows(self, column: Values, rows: Selector) -> Moments:
        values = apply_transform(column[rows], self.transform).astype(np.float64, copy=False)
        mean = float(np.clip(values.mean(), values.min(), values.max()))
        return Moments(len(values), mean, float(np.hypot.reduce(values - mean, initial=0)))

    def learn_encoder(self, summaries: Sequence[Moments]) -> NumericEncoder:
        if not self.scaling:
            return NumericEncoder(self)
        row_counts, means, norms = np.array(summaries).T
        mean = float(means[0] + np.average(means - means[0], weights=row_counts))
        deviation = math.hypot(*norms, *np.sqrt(row_counts) * (means - mean)) / max(1, row_counts.sum() - 1) ** 0.5
        return NumericEncoder(self, mean, float(deviation or 1.0) if self.scaling == "standardized" else 1.0)

    def to_source(self) -> str:
        source = format_call(self.transform, self.column) if self.transform else repr(self.column)
        source = f"lr.{self.scaling}({source})" if self.scaling else source
        return f"lr.poly({source}, {int(self.degree)})" if self.degree else source


@dataclass(slots=True)
class NumericEncoder(Encoder):
    """The variable's value is (transformed column - `center`) / `scale`."""

    variable: Numeric
    center: float = 0.0
    scale: float = 1.0

    @property
    def column_count(self) -> int:
        return self.variable.degree or 1

    @property
    def is_linear(self) -> bool:
        return self.column_count == 1

    @property
    def is_raw(self) -> bool:
        return not (self.variable.transform or self.variable.scaling)

    @property
    def shape_description(self) -> str:
        return "" if self.is_linear else f"degree {self.column_count}"

    @property
    def method_description(self) -> str:
        if not self.variable.scaling:
            return ""
        division = f" and divides by {format_number(self.scale, 8)}" if self.variable.scaling == "standardized" else ""
        return f"The term {to_single_line(self.variable)} subtracts {format_number(self.center, 8)}{division}."

    def get_column_names(self, has_reference: bool) -> list[str]:
        label = str(self.variable)
        if self.is_linear:
            return [label]
        base = f"({label})" if self.variable.transform == "reciprocal" and not self.variable.scaling else label
        return [label, *(f"{base}^{power}" for power in range(2, self.column_count + 1))]

    def has_fixed_span(self, is_shift_absorbed: bool) -> bool:
        return is_shift_absorbed or not self.variable.scaling

    def transform(self, column: Values) -> Values:
        values = apply_transform(column, self.variable.transform)
        return np.subtract(values, self.center, dtype=np.float64) / self.scale if self.variable.scaling else values

    def create_basis(self, index: int, sample: Values, is_centered: bool, has_reference: bool) -> PolynomialBasis:
        return PolynomialBasis.from_sample(index, sample, self.column_count, is_centered)

    def format_value_formula(self, cell: str) -> str:
        formula = TRANSFORMS[self.variable.transform].formula.format(cell) if self.variable.transform else cell
        if not self.variable.scaling:
            return formula
        return f"({formula}-{format_constant(self.center)})/{format_constant(self.scale)}"

    def format_column_formulas(self, basis: PolynomialBasis, cell: str) -> list[str]:
        scaled = f"{cell}*{format_constant(2.0**-basis.exponent)}" if basis.exponent else cell
        first, further = (f"({scaled}-{format_constant(offset)})" for offset in (basis.shift, basis.center))
        return ["*".join([first, *[further] * power]) for power in range(basis.size)]


def log(column: str) -> Numeric:
    """Return the term for the natural logarithm of `column`."""
    return _create_transformed(column, "log")


def sqrt(column: str) -> Numeric:
    return _create_transformed(column, "sqrt")


def reciprocal(column: str) -> Numeric:
    return _create_transformed(column, "reciprocal")


def centred(term: str | Numeric) -> Numeric:
    """Return `term` minus its mean over the training rows."""
    return _replace_options(term, scaling="centred")


def standardized(term: str | Numeric) -> Numeric:
    """Return `term` minus its mean, divided by its standard deviation, both over the training rows."""
    return _replace_options(term, scaling="standardized")


def poly(term: str | Numeric, degree: int) -> Numeric:
    """Return the raw powers of `term` from 1 to `degree`."""
    return _replace_options(term, degree=degree)


def apply_transform(values: Values, transform: str | None) -> Values:
    """Return the transform of `values`, with NaN outside its domain."""
    if transform is None:
        return values
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        result = TRANSFORMS[transform].function(values.astype(np.float64, copy=False))
    return np.where(np.isfinite(result) & np.isfinite(values), result, np.nan)


def invert_transform(values: Values, transform: str | None) -> Values:
    inverse = TRANSFORMS[transform].inverse if transform else None
    with np.errstate(over="ignore"):
        return inverse(values) if inverse else values


def format_transformed(column: str, transform: str | None) -> str:
    return TRANSFORMS[transform].label.format(column) if transform else str(column)


def split_response(response: TermLike) -> tuple[str, str | None]:
    """Return the column and the transform of a term that stands for the response."""
    if not isinstance(response, Term):
        return response, None
    if not isinstance(response, Numeric) or response.scaling or response.degree:
        raise ModelError("The response can be taken as it is, or as its log or its square root.")
    return response.column, response.transform


def check_degree(degree: Any) -> None:
    if not (isinstance(degree, int | Integral) and not isinstance(degree, bool) and 1 <= int(degree) <= MAX_DEGREE):
        raise ModelError(f"The degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}.")


def _create_transformed(column: str, transform: str) -> Numeric:
    if isinstance(column, Term):
        raise ModelError(
            f"A transform takes a column's name, and comes first: not {transform} of {quote_text(column)}."
        )
    return Numeric(column, transform)


def _replace_options(term: TermLike, **changes: Any) -> Numeric:
    if isinstance(term, Numeric):
        return replace(term, **changes)
    if isinstance(term, Term):
        raise ModelError(f"{quote_text(term)} is not one column of numbers, so it has no mean or powers.")
    return Numeric(term, **changes)
