"""The interface of a term.

A `Variable` is a user's choice about one column. It summarizes training rows, and learns an `Encoder` from the
summaries of all parts of the data. The encoder turns the column into design columns, for training and new rows alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from linreg_core.arrays import Matrix, Selector, Values
from linreg_core.linalg.basis import Basis, FunctionBasis, locate_sample
from linreg_core.spec_value import ColumnValue, SpecValue


class Term(SpecValue):
    """An entry in a model's `x`. `str(term)` is its label in tables. A plain column name can stand there too."""

    @property
    def parts(self) -> tuple[Part, ...]:
        """The variables whose columns this term multiplies."""
        raise NotImplementedError


@dataclass(frozen=True)
class Alternative:
    """Another variable for the same column, to try when the residuals curve. `label` names the change.

    If `must_beat_previous`, it is offered only where it fits clearly better than the alternative before it.
    """

    label: str
    variable: Variable
    must_beat_previous: bool = False


@dataclass(frozen=True)
class Variable(ColumnValue, Term):
    """A term of one column.

    is_categorical: the column is read as a `CodedColumn`, and otherwise as numbers, with dates in days.
    supports_streaming: false if a summary grows with the number of rows.
    learns_from_imputed: false if its summary leaves out the rows whose value is imputed.
    """

    is_categorical: ClassVar[bool] = False
    supports_streaming: ClassVar[bool] = True
    learns_from_imputed: ClassVar[bool] = True

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self,)

    @property
    def transform_name(self) -> str | None:
        """The key in `TRANSFORMS` of the function that is applied first. A row outside its domain is dropped."""
        return None

    @property
    def needs_summary(self) -> bool:
        """Whether `learn_encoder` reads the training rows."""
        return True

    def with_default_degree(self, degree: int) -> Variable:
        """Return the variable as it is in a model whose keyword `degree` has this value."""
        return self

    def relax_for_refit(self) -> Variable:
        """Return the variable without any choice that changes no fitted value, but that a subset of rows may reject."""
        return self

    def iterate_alternatives(self, default_degree: int, is_positive: bool) -> Iterator[Alternative]:
        """Yield changes that could follow a curve better. `is_positive` says that every value is above zero."""
        yield from ()

    def summarize_rows(self, column: Any, rows: Selector) -> Any:
        """Return what `learn_encoder` needs of the training `rows` of one part. It must be picklable."""
        raise NotImplementedError

    def learn_encoder(self, summaries: Sequence[Any]) -> Encoder:
        """Merge the summaries of all parts, of which data in memory has one. Raises ModelError for unsuitable data."""
        raise NotImplementedError


type Part = str | Variable
type TermLike = str | Term


class Encoder(ABC):
    """What a variable has learned from the training rows. The defaults suit any curve in one numeric column."""

    __slots__ = ()

    variable: Variable

    @property
    def column(self) -> str:
        return self.variable.column

    @property
    def is_linear(self) -> bool:
        """Whether it has one slope, on the scale of `transform`."""
        return False

    @property
    def is_raw(self) -> bool:
        """Whether its design columns are plain powers of the column."""
        return False

    @property
    def column_count(self) -> int:
        return len(self.get_column_names(has_reference=True))

    @property
    def shape_description(self) -> str:
        """A phrase such as "degree 2" for the description of a model. It is empty for a straight line."""
        return ""

    @property
    def method_description(self) -> str:
        """A sentence for a report's methods with the learned values that a reader needs, or empty."""
        return ""

    @abstractmethod
    def get_column_names(self, has_reference: bool) -> list[str]:
        """Return the name of each design column. `has_reference` says that another term spans their sum."""

    def has_fixed_span(self, is_shift_absorbed: bool) -> bool:
        """Return whether other training rows give the same model, so that cross-validation need not learn it again.

        `is_shift_absorbed` says that the model has an intercept and no interaction.
        """
        return False

    def transform(self, column: Values) -> Values:
        """Return the variable's value in each row, shape (n,). The design columns are functions of this value."""
        return column

    def compute_columns(self, values: Values) -> Matrix:
        """Return the design columns at `values`, shape (column_count, n). Override this or `create_basis`."""
        raise NotImplementedError

    def create_basis(self, index: int, sample: Values, is_centered: bool, has_reference: bool) -> Basis:
        """Return the solver's columns for variable number `index`, from a `sample` of its values.

        `is_centered` says that other terms absorb a constant that is added to the columns.
        """
        return FunctionBasis(index, self.column_count, *locate_sample(sample), 0.0, self.compute_columns)

    def format_value_formula(self, cell: str) -> str:
        """Return `transform` of `cell` as a spreadsheet formula."""
        return cell

    @abstractmethod
    def format_column_formulas(self, basis: Any, cell: str) -> list[str]:
        """Return a spreadsheet formula for each column of the result of `create_basis`, with the value in `cell`."""


def get_parts(term: TermLike) -> tuple[Part, ...]:
    return term.parts if isinstance(term, Term) else (term,)


def format_constant(value: float) -> str:
    """Return `value` for a spreadsheet formula, with every digit."""
    return "NA()" if np.isnan(value) else f"({float(value)!r})".upper()
