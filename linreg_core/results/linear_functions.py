"""Linear functions of a fit's coefficients: how they are built from the terms, estimated and tested jointly.

A function is given as a *row*, shape (p,), of multipliers of the solver's centered columns.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import solve_triangular

from linreg_core.arrays import Mask, Matrix, Values, Vector, compute_row_norms
from linreg_core.inference.covariance import Covariance
from linreg_core.inference.tables import JointTest
from linreg_core.linalg.basis import Basis, IndicatorBasis, TermColumns
from linreg_core.linalg.least_squares import Solution

_ALIAS_TOLERANCE = 1e-7
_SUM_BLOCK_ROWS = 2_048


@dataclass(frozen=True)
class Estimands:
    """k linear functions. Those of one fit can be subtracted from each other.

    estimates: shape (k,), in the response's units.
    coordinates: shape (k, rank), in the orthonormal basis of `Covariance`.
    violations: shape (k, p - rank), the products with the design's null vectors, which are 0 if estimable.
    scales: shape (k,), or one for all: the response's units in one unit of `coordinates`.
    """

    estimates: Vector
    coordinates: Matrix
    violations: Matrix
    scales: Vector | float

    @property
    def is_estimable(self) -> Mask:
        return np.asarray((np.abs(self.violations) <= _ALIAS_TOLERANCE).all(axis=1))

    def subtract_pairs(self, first: Values, second: Values) -> Estimands:
        """Return the functions at the indices `first` minus those at `second`. All must have one scale."""
        estimates, coordinates, violations = (
            values[first] - values[second] for values in (self.estimates, self.coordinates, self.violations)
        )
        return Estimands(estimates, coordinates, violations, self.scales)


class LinearFunctions:
    """Builds rows, and estimates and tests them under the fit's own covariance."""

    def __init__(self, solution: Solution, covariance: Covariance) -> None:
        self._solution, self._covariance, self._design = solution, covariance, solution.design
        self.df = covariance.df

    def build_grid_rows(self, values: Sequence[Values], averaged: Mapping[int, Values]) -> Matrix:
        """Return the rows, shape (k, p), at `values` of each variable, shape (k,).

        A variable whose index is in `averaged` takes each of those values instead, with equal weights. A term is a
        product of its variables' columns, so its mean over the grid is the product of their means, and the grid's
        combinations are never listed.
        """
        row_count = len(values[0])
        blocks = [np.ones((row_count, int(self._design.has_intercept)))]
        for term in self._design.terms[:-1]:
            factors = [
                _average_basis(basis, averaged[basis.variable])
                if basis.variable in averaged
                else _evaluate_basis(basis, values[basis.variable])
                for basis in term.bases
            ]
            blocks.append(np.broadcast_to(reduce(_multiply_rows, factors), (row_count, term.size)))
        return np.hstack(blocks)

    def build_type_3_rows(self, term_index: int, averaged: Mapping[int, Values]) -> Matrix:
        """Return rows that span a term's coefficients under sum-to-zero contrasts.

        Of the other variables, those in `averaged` are averaged as by `build_grid_rows`, and the rest are 0.
        """
        design = self._design
        own_bases = {basis.variable: basis for basis in design.terms[term_index].bases}
        # A category with a column for every level also takes up the terms that lack it.
        required = {
            key for key, own in own_bases.items() if not isinstance(own, IndicatorBasis) or own.size < own.level_count
        }
        row_shape = [own.size for own in own_bases.values()]
        rows = np.zeros((math.prod(row_shape), design.column_count - 1))
        for term, columns in zip(design.terms[:-1], design.slices, strict=False):
            bases = {basis.variable: basis for basis in term.bases}
            if not required <= bases.keys():
                continue
            # One axis for the rows of each own variable, and the last for the term's columns.
            block = np.ones((*row_shape, 1))
            for variable, basis in bases.items():
                if variable in own_bases:
                    factor = _build_coefficient_functionals(own_bases[variable], basis)
                else:
                    factor = _average_basis(basis, averaged.get(variable, np.zeros(1)))
                shape = [len(factor) if other == variable else 1 for other in own_bases]
                block = _multiply_rows(block, factor.reshape(*shape, basis.size))
            rows[:, columns] = block.reshape(len(rows), term.size)
        # The size of a row of the design, whatever the variables' units, as `evaluate_rows` requires.
        norms = compute_row_norms(rows @ self._solution.factorization.padded_inverse[:-1]) * design.total_weight**0.5
        return np.asarray(rows / np.where(norms > 0, norms, 1)[:, None])

    def sum_term_rows(
        self, term_indices: Sequence[int], values: Sequence[Values], weights: Vector, fixed: Mapping[int, Values]
    ) -> Matrix:
        """Return the sum of the rows at `values` of each variable times `weights`, shape (n,), in some terms' columns.

        The result has a row for each of the k values that the variables in `fixed` take instead, or else one row.
        """
        design = self._design
        rows = np.zeros((max(map(len, fixed.values()), default=1), design.column_count - 1))
        for index in term_indices:
            bases = design.terms[index].bases
            varying = TermColumns(tuple(basis for basis in bases if basis.variable not in fixed))
            cells, sums = varying.locate_cells(values, slice(None)), np.zeros(varying.size)
            for offset, products in varying.iterate_products(values, slice(None)):
                if cells is None:
                    sums[offset] = np.sum(products * weights)
                else:
                    sums += _sum_by_column(cells, offset, products * weights, varying.size)
            block = sums.reshape(1, *[1 if basis.variable in fixed else basis.size for basis in bases[::-1]])
            for basis in (basis for basis in bases if basis.variable in fixed):
                shape = [basis.size if other is basis else 1 for other in bases[::-1]]
                block = block * _evaluate_basis(basis, fixed[basis.variable]).reshape(-1, *shape)
            rows[:, design.slices[index]] = block.reshape(len(block), -1)
        return rows

    def evaluate_rows(self, rows: Matrix, scales: Vector | float = 1.0) -> Estimands:
        """Return `rows` times `scales`, without the response's offset, which cancels in a difference.

        Each row should be about as large as a row of the design, since the test of estimability is absolute.
        """
        solution, factorization = self._solution, self._solution.factorization
        scales = scales * solution.response_scale
        return Estimands(
            rows @ solution.multipliers.high[:-1] * scales,
            rows @ factorization.padded_inverse[:-1],
            rows @ factorization.scaled_aliases[:, :-1].T,
            scales,
        )

    def evaluate_combinations(self, weights: Matrix, coefficients: Vector) -> Estimands:
        """Return `weights`, shape (k, p), times the reported `coefficients`, which are NaN where dropped."""
        is_dropped = np.isnan(coefficients)
        scaled_weights = self._design.to_original_units(weights)
        scales = np.abs(scaled_weights).max(axis=1)
        return Estimands(
            weights[:, ~is_dropped] @ coefficients[~is_dropped],
            scaled_weights / scales[:, None] @ self._solution.factorization.raw_inverse,
            (weights[:, is_dropped] != 0).astype(np.float64),
            scales,
        )

    def test_each(self, estimands: Estimands, level: float, values: Vector | None = None) -> dict[str, Vector]:
        """Return the numeric columns of `Fit.terms`, NaN where not estimable. The tests are against `values`, or 0."""
        factors = np.where(estimands.is_estimable, 1.0, np.nan)
        errors = self._covariance.compute_errors(estimands.coordinates) * estimands.scales
        columns = self._covariance.test_estimates(estimands.estimates * factors, errors * factors, level)
        if values is None:
            return columns
        shifted = self._covariance.test_estimates(columns["estimate"] - values, columns["std_error"], level)
        return columns | {name: shifted[name] for name in ("statistic", "p_value")}

    def test_jointly(self, estimands: Estimands, values: Vector | float = 0.0) -> JointTest:
        """Return the Wald test that the linearly independent `estimands` equal `values`."""
        count, rank = estimands.coordinates.shape
        if count > rank or not estimands.is_estimable.all() or not compute_row_norms(estimands.coordinates).all():
            return JointTest(count, math.nan, math.nan, math.nan)
        directions, triangle = np.linalg.qr(estimands.coordinates.T)
        if not triangle.diagonal().all():
            return JointTest(count, math.nan, math.nan, math.nan)
        departures = solve_triangular(
            triangle, (estimands.estimates - values) / estimands.scales, trans="T", check_finite=False
        )
        norm = math.hypot(*departures) * self._solution.response_scale
        with np.errstate(over="ignore"):
            return JointTest(count, norm, *self._covariance.run_wald_test(directions, directions @ departures, count))


def _sum_by_column(cells: Values, offset: int, summands: Vector, size: int) -> Vector:
    """Return the sum of `summands` in each column `cells` + `offset`, shape (size,). A negative cell has none."""
    is_present = cells >= 0
    cells, summands = cells[is_present] + offset, summands[is_present]
    sums = np.zeros(size)
    for start in range(0, len(cells), _SUM_BLOCK_ROWS):  # a running sum over all rows would lose digits
        block = slice(start, start + _SUM_BLOCK_ROWS)
        sums += np.bincount(cells[block], summands[block], size)
    return sums


def _evaluate_basis(basis: Basis, values: Values) -> Matrix:
    """Return the columns of `basis` at `values`, shape (len(values), size)."""
    if isinstance(basis, IndicatorBasis):
        return np.asarray(basis.column_by_code[values.astype(np.intp), None] == np.arange(basis.size), np.float64)
    return basis.compute_columns(values).T


def _average_basis(basis: Basis, values: Values) -> Matrix:
    return np.asarray(_evaluate_basis(basis, values).mean(axis=0, keepdims=True))


def _build_coefficient_functionals(own: Basis, basis: Basis) -> Matrix:
    """Return what each coefficient of `own` takes from the columns of `basis`, a basis of the same variable."""
    if not isinstance(own, IndicatorBasis):
        return np.eye(own.size)
    references = np.setdiff1d(np.arange(own.level_count), own.levels)
    return np.asarray(_evaluate_basis(basis, np.array(own.levels)) - _evaluate_basis(basis, references).sum(axis=0))


def _multiply_rows(first: Matrix, second: Matrix) -> Matrix:
    """Return each product of a column of `first` and one of `second`, the first varying fastest, in the last axis."""
    products = second[..., :, None] * first[..., None, :]
    return products.reshape(*products.shape[:-2], -1)
