"""How variables become columns of the design matrix.

The solver uses well-conditioned *working* columns. Coefficients are reported on *raw* columns: plain powers, and
indicators against the reference level. Each working column is an exact linear combination of raw ones.
A basis finds its variable by `variable`, an index into `DesignMatrix.values`.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, reduce
from itertools import product
from typing import Self

import numpy as np

from linreg_core.arrays import Indices, Matrix, Selector, Values, Vector
from linreg_core.linalg.double_double import DoubleDouble, add_floats, multiply_elements

# A working column as pairs of a raw column's index (None for the constant 1) and its exact coefficient.
type Expansion = list[tuple[int | None, Fraction | int]]


@dataclass(slots=True)
class NumericBasis(ABC):
    """`size` columns that are functions of one numeric variable x.

    The variable is scaled to t = x / 2^`exponent`, which is exact. `center` is a middle value of t, and `shift` is
    what the first column subtracts from t.
    """

    variable: int
    size: int
    exponent: int
    center: float
    shift: float

    @property
    @abstractmethod
    def exponents(self) -> list[int]:
        """The power of two by which each raw column is divided."""

    @abstractmethod
    def fill_columns(self, values: Values, out: Matrix) -> None:
        """Write the working columns at `values`, shape (n,), into `out`, shape (size, n)."""

    @abstractmethod
    def compute_exact_columns(self, values: Values) -> list[DoubleDouble]:
        """Return the working columns in double-double precision."""

    @abstractmethod
    def compute_magnitudes(self, values: Values) -> Vector:
        """Return the largest absolute value of each raw column over `values`."""

    @abstractmethod
    def expand_columns(self) -> list[Expansion]:
        """Return each working column in terms of the raw ones."""

    def compute_columns(self, values: Values) -> Matrix:
        out = np.empty((self.size, len(values)))
        self.fill_columns(values, out)
        return out

    def to_raw(self) -> Self:
        return replace(self, center=0.0, shift=0.0)

    def to_linear(self) -> PolynomialBasis:
        """Return the basis of a centered straight line in the same variable."""
        return PolynomialBasis(self.variable, 1, self.exponent, self.center, self.center)


def locate_sample(sample: Values, degree: int = 1) -> tuple[int, float]:
    """Return the `exponent` and `center` of a basis whose highest power is `degree`.

    The center is the sample's middle value and not its mean, so that a constant column centers to exactly 0.
    """
    ordered = np.sort(sample)
    middle = float(ordered[len(ordered) // 2])
    exponent = math.frexp(float(ordered[-1]) / 2 - float(ordered[0]) / 2 or middle)[1]
    if abs(exponent) * degree < 100:  # far from overflow, so the scaling is skipped
        return 0, middle
    return exponent, math.ldexp(middle, -exponent)


@dataclass(slots=True)
class PolynomialBasis(NumericBasis):
    """The columns (t - shift) (t - center)^j for j < size. With a constant, they span x, ..., x^size."""

    @classmethod
    def from_sample(cls, variable: int, sample: Values, degree: int, is_centered: bool) -> Self:
        """`is_centered` is false where the model has no term that could absorb a shift."""
        exponent, center = locate_sample(sample, degree)
        return cls(variable, degree, exponent, center, center if is_centered else 0.0)

    @property
    def exponents(self) -> list[int]:
        return [self.exponent * power for power in range(1, self.size + 1)]

    def fill_columns(self, values: Values, out: Matrix) -> None:
        scaled = self._scale_values(values)
        np.subtract(scaled, self.shift, out=out[0], dtype=np.float64)
        if self.size > 1:
            centered = np.subtract(scaled, self.center, dtype=np.float64)
            for power in range(1, self.size):
                np.multiply(out[power - 1], centered, out=out[power])

    def compute_exact_columns(self, values: Values) -> list[DoubleDouble]:
        scaled = self._scale_values(values).astype(np.float64, copy=False)
        columns = [add_floats(scaled, -self.shift)]
        while len(columns) < self.size:
            columns.append(multiply_elements(columns[-1], add_floats(scaled, -self.center)))
        return columns

    def compute_magnitudes(self, values: Values) -> Vector:
        largest = max(abs(float(values.min())), abs(float(values.max())))
        return self.to_raw().compute_columns(np.array([largest]))[:, 0]

    def expand_columns(self) -> list[Expansion]:
        polynomials = [[Fraction(-self.shift), Fraction(1)]]  # coefficients by ascending power
        center = Fraction(self.center)
        while len(polynomials) < self.size:
            pairs = zip([Fraction(0), *polynomials[-1]], [*polynomials[-1], Fraction(0)], strict=True)
            polynomials.append([raised - center * unchanged for raised, unchanged in pairs])
        return [
            [(power - 1 if power else None, coefficient) for power, coefficient in enumerate(polynomial) if coefficient]
            for polynomial in polynomials
        ]

    def _scale_values(self, values: Values) -> Values:
        return np.ldexp(values.astype(np.float64), -self.exponent) if self.exponent else values


@dataclass(slots=True)
class FunctionBasis(NumericBasis):
    """The columns that `function` returns, shape (size, n). They are their own raw columns, so keep them near 1."""

    function: Callable[[Values], Matrix]

    @property
    def exponents(self) -> list[int]:
        return [0] * self.size

    def fill_columns(self, values: Values, out: Matrix) -> None:
        out[:] = self.function(values)

    def compute_exact_columns(self, values: Values) -> list[DoubleDouble]:
        return [DoubleDouble.from_floats(column) for column in self.function(values)]

    def compute_magnitudes(self, values: Values) -> Vector:
        return np.asarray(np.abs(self.function(np.linspace(float(values.min()), float(values.max()), 200))).max(axis=1))

    def expand_columns(self) -> list[Expansion]:
        return [[(index, 1)] for index in range(self.size)]


@dataclass(frozen=True)
class IndicatorBasis:
    """One 0/1 column for each of `levels`, which are codes below `level_count`.

    `swap` is (most frequent level, reference). The reference then takes that level's column while solving, because
    with a rare reference the other columns would add up to nearly the intercept.
    """

    variable: int
    level_count: int
    levels: tuple[int, ...]
    swap: tuple[int, int] | None = None

    @property
    def size(self) -> int:
        return len(self.levels)

    @property
    def exponents(self) -> list[int]:
        return [0] * self.size

    @cached_property
    def column_by_code(self) -> Indices:
        """The working column of each level, or -1 for none. The last entry serves the code -1."""
        columns = np.full(self.level_count + 1, -1)
        columns[list(self.levels)] = np.arange(self.size)
        if self.swap:
            columns[list(self.swap)] = columns[list(self.swap[::-1])]
        return columns

    def to_raw(self) -> Self:
        return replace(self, swap=None)

    def expand_columns(self) -> list[Expansion]:
        swapped = self.swap[0] if self.swap else None
        reference: Expansion = [(None, 1), *((index, -1) for index in range(self.size))]
        return [reference if level == swapped else [(index, 1)] for index, level in enumerate(self.levels)]


type Basis = NumericBasis | IndicatorBasis


@dataclass(slots=True)
class TermColumns:
    """The `size` columns of one term: every product of one column from each of `bases`, the first varying fastest.

    Of the `cell_count` products of its indicators, at most one is nonzero in any row.
    """

    bases: tuple[Basis, ...]
    numeric_bases: list[NumericBasis] = field(init=False, compare=False)
    strides: dict[int, int] = field(init=False, compare=False)  # by variable
    size: int = field(init=False, compare=False)
    cell_count: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self.numeric_bases, self.strides, self.size, self.cell_count = [], {}, 1, 1
        for basis in self.bases:
            self.strides[basis.variable] = self.size
            self.size *= basis.size
            if isinstance(basis, IndicatorBasis):
                self.cell_count *= basis.size
            else:
                self.numeric_bases.append(basis)

    @property
    def only_numeric_basis(self) -> NumericBasis | None:
        """The basis of a term that has one numeric variable and no other, which needs no products."""
        return self.numeric_bases[0] if len(self.bases) == len(self.numeric_bases) == 1 else None

    @property
    def exponents(self) -> list[int]:
        if len(self.bases) == 1:
            return self.bases[0].exponents
        return [sum(exponents) for exponents in product(*(basis.exponents for basis in self.bases[::-1]))]

    def to_raw(self, only_indicators: bool = False) -> TermColumns:
        return TermColumns(
            tuple(
                basis if only_indicators and isinstance(basis, NumericBasis) else basis.to_raw() for basis in self.bases
            )
        )

    def locate_cells(self, values: Sequence[Values], rows: Selector) -> Indices | None:
        """Return each row's first nonzero column, negative if it has none; or None if the term has no indicators."""
        total = None
        for basis in self.bases:
            if isinstance(basis, IndicatorBasis):
                columns = np.take(basis.column_by_code, values[basis.variable][rows])
                if len(self.bases) > 1:
                    columns = np.where(columns < 0, -self.size, columns * self.strides[basis.variable])
                total = columns if total is None else total + columns
        return total

    def iterate_products(self, values: Sequence[Values], rows: Selector) -> Iterator[tuple[int, Values | float]]:
        """Yield each product of numeric columns, with its offset from the column that `locate_cells` returns."""
        columns = [list(basis.compute_columns(values[basis.variable][rows])) for basis in self.numeric_bases]
        for offset, factors in self._combine_columns(columns):
            yield offset, reduce(np.multiply, factors) if factors else 1.0

    def iterate_exact_products(self, values: Sequence[Values], rows: Selector) -> Iterator[tuple[int, DoubleDouble]]:
        """Yield what `iterate_products` does, in double-double precision."""
        columns = [basis.compute_exact_columns(values[basis.variable][rows]) for basis in self.numeric_bases]
        for offset, factors in self._combine_columns(columns):
            yield offset, reduce(multiply_elements, factors) if factors else DoubleDouble.from_floats(np.ones(1))

    def compute_magnitudes(self, values: Sequence[Values], rows: Selector) -> Vector:
        """Return a bound on the absolute value of each raw column, shape (size,)."""
        magnitudes = [list(basis.compute_magnitudes(values[basis.variable][rows])) for basis in self.numeric_bases]
        bounds = {offset: math.prod(factors) for offset, factors in self._combine_columns(magnitudes)}
        if self.cell_count > 1:
            return np.full(self.size, max(bounds.values()), dtype=np.float64)
        return np.array([bounds[offset] for offset in range(self.size)], dtype=np.float64)

    def _combine_columns[Column](self, columns: list[list[Column]]) -> Iterator[tuple[int, list[Column]]]:
        """Yield each choice of one column from each numeric basis, with the offset of their product."""
        strides = [self.strides[basis.variable] for basis in self.numeric_bases]
        for indices in product(*(range(len(options)) for options in columns)):
            offset = sum(stride * index for stride, index in zip(strides, indices, strict=True))
            yield offset, [options[index] for options, index in zip(columns, indices, strict=True)]


def build_raw_transform(terms: Sequence[TermColumns], slices: Sequence[slice], has_intercept: bool) -> DoubleDouble:
    """Return the matrix, shape (p, p + 1), that maps (working coefficients, -1) to raw coefficients.

    The last of `terms` is the response, and `slices` has the columns of each.
    """
    size = slices[-1].start
    high, low = np.zeros((2, size, size + 1))
    if has_intercept:
        high[0, 0], high[0, -1] = 1, -terms[-1].numeric_bases[0].shift
    compound_terms = []
    for term, columns in zip(terms[:-1], slices, strict=False):
        if term.size == 1 and (linear := term.only_numeric_basis):  # the usual case needs no fractions
            high[0, columns.start], high[columns.start, columns.start] = -linear.shift, 1
        else:
            compound_terms.append((term, columns.start))
    if not compound_terms:
        return DoubleDouble(high, low)
    locations = {frozenset(term.strides): (span.start, term.strides) for term, span in zip(terms, slices, strict=True)}
    locations[frozenset()] = 0, {}
    for term, first_column in compound_terms:
        bases = term.bases[::-1]
        for column, expansions in enumerate(product(*(basis.expand_columns() for basis in bases)), first_column):
            for summand in product(*expansions):
                pairs = zip(bases, summand, strict=True)
                raw_indices = {basis.variable: index for basis, (index, _) in pairs if index is not None}
                start, strides = locations[frozenset(raw_indices)]
                row = start + sum(strides[variable] * index for variable, index in raw_indices.items())
                exact = reduce(operator.mul, (coefficient for _, coefficient in summand))
                high[row, column] = rounded = float(exact)
                low[row, column] = float(exact - Fraction(rounded))
    return DoubleDouble(high, low)
