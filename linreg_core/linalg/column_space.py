"""The geometry of a fit, for diagnostics: the space that its columns span, and the region that its rows occupy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from linreg_core.arrays import Indices, Mask, Matrix, Values, Vector
from linreg_core.linalg.basis import TermColumns
from linreg_core.linalg.block import QuadraticForm
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.factorization import Factorization, factorize_design

MAX_LEVERAGE = 1 - 1e-10  # any larger counts as 1

_LEVERAGE_MARGIN = 1 + 1e-6


class ColumnSpace:
    """An orthonormal basis Q, shape (n, rank), of the model's weighted columns on the training rows.

    Q is free of units and of the solver's centering. With an intercept, its first column is that of the intercept.
    Absorbed effects are not in Q: its other columns are orthogonal to them.
    """

    def __init__(self, factorization: Factorization) -> None:
        self._factorization = factorization
        self._design = factorization.design
        self._inverse = factorization.padded_inverse
        self.rank = factorization.rank

    @cached_property
    def coefficient_directions(self) -> Matrix:
        """A unit row for each coefficient, shape (p, rank).

        If the fitted values move by σ Q @ step, the coefficients move by `coefficient_directions` @ step classical
        standard errors.
        """
        unit_errors = self._factorization.unit_errors
        return np.asarray(self._factorization.raw_inverse / np.where(unit_errors > 0, unit_errors, 1)[:, None])

    @cached_property
    def column_coordinates(self) -> Matrix:
        """Q'Z, shape (rank, p), with zeros for a dropped column. Only the span of a term's columns is meaningful."""
        coordinates = np.zeros((self.rank, self._design.column_count - 1))
        coordinates[:, self._factorization.is_kept[:-1]] = self._factorization.triangle[:-1, :-1]
        return coordinates

    def to_coordinates(self, contrasts: Matrix) -> Matrix:
        """Return the coordinates in Q, shape (k, rank), of `contrasts` of the solver's columns, shape (k, p)."""
        return np.asarray(contrasts @ self._inverse[:-1])

    def project_vectors(self, vectors: Matrix) -> Matrix:
        """Return `vectors` @ Q, shape (k, rank), for `vectors` of shape (k, n)."""
        return np.asarray(self._design.multiply_transposed(vectors) @ self._inverse)

    def remove_effects(self, vectors: Matrix) -> Matrix:
        """Return the part of `vectors`, shape (k, n), that is orthogonal to any absorbed effects."""
        return self._design.remove_effects(vectors)

    def combine_columns(self, coordinates: Vector) -> Vector:
        """Return Q @ `coordinates`, shape (n,)."""
        coefficients = self._inverse @ coordinates
        return self._design.map_rows(lambda block: block.multiply_vector(coefficients))

    def compute_leverage(self) -> Vector:
        """Return the diagonal of the hat matrix, shape (n,): that of QQ', plus that of any absorbed effects."""
        leverage = self.compute_within_leverage()
        if (absorbed := self._design.absorbed_leverage) is not None:
            leverage += absorbed[self._design.rows]
        return np.where(leverage > MAX_LEVERAGE, 1.0, leverage)

    def compute_within_leverage(self) -> Vector:
        """Return the diagonal of QQ' alone, shape (n,)."""
        return self._factorization.compute_leverage(self._design)

    def iterate_rows(self, indices: Indices, directions: Matrix | None = None) -> Iterator[Matrix]:
        """Yield Q's rows at the input's `indices`, times any `directions` of shape (rank, k), as blocks (k, rows)."""
        matrix = self._inverse if directions is None else self._inverse @ directions
        for block in replace(self._design, rows=indices).iterate_blocks(as_dense=directions is None):
            yield block.multiply_matrix(matrix).dense

    def get_rows(self, indices: Indices, directions: Matrix | None = None) -> Matrix:
        """Return the blocks of `iterate_rows` as one matrix, shape (k, len(indices))."""
        return np.hstack(list(self.iterate_rows(indices, directions)))

    def to_unweighted(self) -> ColumnSpace:
        """Return the space of a constant and the same columns without weights."""
        design = self._design.to_pooled()
        if design is self._design and design.has_intercept and design.sqrt_weights is None:
            return self
        return ColumnSpace(factorize_design(replace(design, has_intercept=True, sqrt_weights=None)))

    def to_pooled(self) -> ColumnSpace:
        """Return the space of the same terms without any absorbed effects."""
        design = self._design.to_pooled()
        return self if design is self._design else ColumnSpace(factorize_design(design))

    def find_complement(self, inner: ColumnSpace) -> Matrix | None:
        """Return the coordinates, shape (rank, rank - inner.rank), of what this space adds to `inner`.

        Both have the same rows, weights and absorbed effects. The result is None unless `inner` is a proper subspace.
        """
        if inner.rank >= self.rank:
            return None
        first, second = inner._design, self._design
        shifted_terms = (
            TermColumns(tuple(replace(basis, variable=basis.variable + len(first.values)) for basis in term.bases))
            for term in second.terms
        )
        terms, values = (*first.terms, *shifted_terms), (*first.values, *second.values)
        gram = first.rebuild(has_intercept=True, terms=terms, values=values).gram
        boundary = 1 + first.column_count - first.has_intercept
        inner_columns = np.arange(0 if first.has_intercept else 1, boundary)
        outer_columns = np.r_[: int(second.has_intercept), boundary : len(gram)]
        directions, cosines, _ = np.linalg.svd(
            self._inverse.T @ gram[np.ix_(outer_columns, inner_columns)] @ inner._inverse
        )
        tolerance = max(1e-9, inner._factorization.gram_error + self._factorization.gram_error)
        return directions[:, inner.rank :] if np.all(np.abs(cosines - 1) <= tolerance) else None

    def find_extrapolated(self, values: Sequence[Values]) -> Mask:
        """Mark the new rows, given as `values` of each variable, whose combination is unlike any training row's."""
        is_outside = np.zeros(len(values[0]), dtype=bool)
        for space in (self, *self._linear_spaces):
            factorization, new_design = space._factorization, space._design.with_values(values)
            leverage = factorization.compute_leverage(new_design)
            # A comparison with the mean leverage saves the pass for the maximum in most calls.
            if (is_above_mean := leverage > space.rank / space._design.total_weight).any():
                is_outside |= is_above_mean & (leverage > _LEVERAGE_MARGIN * space._max_leverage)
            if len(factorization.aliases):  # every training row satisfies a linear constraint that these may violate
                is_outside |= new_design.map_rows(QuadraticForm(factorization.scaled_aliases.T).evaluate_rows) > 1e-12
        return is_outside

    @cached_property
    def _max_leverage(self) -> float:
        return float(self._factorization.compute_leverage(replace(self._design, sqrt_weights=None)).max())

    @cached_property
    def _linear_spaces(self) -> list[ColumnSpace]:
        """The space of the numeric variables alone, if it differs: a rare level can raise the top leverage to 1."""
        design = self._design
        bases = {basis.variable: basis for term in design.terms[:-1] for basis in term.numeric_bases}
        terms = tuple(TermColumns((basis.to_linear(),)) for basis in bases.values())
        if len(terms) < 2 or (terms == design.terms[:-1] and design.sqrt_weights is None):
            return []
        return [
            ColumnSpace(factorize_design(DesignMatrix(True, (*terms, design.terms[-1]), design.values, design.rows)))
        ]
