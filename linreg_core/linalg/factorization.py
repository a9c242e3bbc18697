"""The upper triangular factor R of the design matrix, with R'R = Z'Z, and the columns that can be estimated.

W is the inverse of R without the response, so Q = ZW has orthonormal columns and (Z'Z)⁻¹ = WW'.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from linreg_core.arrays import Mask, Matrix, Vector, compute_row_norms
from linreg_core.errors import ModelError
from linreg_core.linalg.block import QuadraticForm
from linreg_core.linalg.design_matrix import DesignMatrix

EPSILON = float(np.finfo(np.float64).eps)
SUM_ERROR = 8 * EPSILON  # of an inner product summed in blocks, relative to the product of the norms
TOLERANCE = 1e-10  # the relative error that a large problem may have
MAX_SMALL_CELLS = 50_000  # a problem up to this size is always solved to full precision

_COLLINEAR = 1e-9  # a column is aliased if the earlier ones leave less than this fraction of its centered norm
_MIN_PIVOT = 1e-11  # a Cholesky pivot below this fraction of the column's sum of squares counts as zero

type Method = Literal["cholesky", "householder"]


@dataclass(frozen=True)
class Factorization:
    """The factor of the `rank` independent columns, in the design's scaled units.

    is_kept: shape (p + 1,), marks those columns and the response.
    triangle: R, shape (rank + 1, rank + 1), with the response last.
    input_errors: shape (rank + 1,), the norm of the rounding error that each column's input may carry.
    inverse: W, shape (rank, rank).
    aliases: shape (p - rank, p + 1), a null vector of Z for each column that is dropped.
    """

    design: DesignMatrix
    method: Method
    is_kept: Mask
    triangle: Matrix
    input_errors: Vector
    inverse: Matrix
    aliases: Matrix

    @property
    def rank(self) -> int:
        return len(self.triangle) - 1

    @cached_property
    def column_norms(self) -> Vector:
        return compute_row_norms(self.triangle.T)

    @cached_property
    def raw_inverse(self) -> Matrix:
        """The map from coordinates in Q to raw coefficients, shape (p, rank)."""
        return np.asarray(self.design.raw_transform.high @ self.padded_inverse)

    @cached_property
    def padded_inverse(self) -> Matrix:
        """W with a row of zeros for the response and for each dropped column, shape (p + 1, rank)."""
        padded = np.zeros((self.design.column_count, self.rank))
        padded[:-1][self.is_kept[:-1]] = self.inverse
        return padded

    @cached_property
    def coordinates(self) -> Matrix:
        """Q'Z, shape (rank, p + 1), for every working column including the dropped ones, and the response."""
        coordinates = np.zeros((self.rank, len(self.is_kept)))
        coordinates[:, self.is_kept] = self.triangle[:-1]
        coordinates[:, ~self.is_kept] = -self.triangle[:-1] @ self.aliases[:, self.is_kept].T
        return coordinates

    @cached_property
    def scaled_aliases(self) -> Matrix:
        """`aliases`, scaled so that the summands which cancel in a row of Z add up to about 1 in absolute value."""
        magnitudes = np.abs(self.aliases[:, self.is_kept][:, :-1]) @ self.column_norms[:-1]
        magnitudes /= self.design.total_weight**0.5
        return np.asarray(self.aliases / np.where(magnitudes > 0, magnitudes, 1)[:, None])

    @cached_property
    def gram_error(self) -> float:
        """The relative error of WW' as the inverse of Z'Z: rounding times the squared condition number."""
        return SUM_ERROR * float(np.square(self.inverse.T * self.column_norms[:-1]).sum())

    @cached_property
    def unit_errors(self) -> Vector:
        """The classical standard error of each raw coefficient at σ = 1, shape (p,)."""
        return compute_row_norms(self.raw_inverse)

    def compute_leverage(self, design: DesignMatrix) -> Vector:
        """Return z'(Z'Z)⁻¹z for each row z of `design`, which has the same columns as Z."""
        return design.map_rows(QuadraticForm(self.padded_inverse).evaluate_rows)

    def find_unidentified(self, full: Factorization) -> Mask:
        """Mark the raw coefficients that these rows do not determine, though the superset of rows in `full` does."""
        aliases, contrasts = self.aliases[full.is_kept[~self.is_kept]], self.design.raw_transform.high.T
        return np.asarray((np.abs(aliases @ contrasts) > 1e-9 * np.abs(aliases) @ np.abs(contrasts)).any(axis=0))


def is_large(design: DesignMatrix) -> bool:
    return design.row_count * design.column_count > MAX_SMALL_CELLS


def factorize_design(design: DesignMatrix) -> Factorization:
    """Factorize by Cholesky if `design` is large and well conditioned, and otherwise by Householder QR."""
    factorization = _factorize_gram(design) if is_large(design) else None
    # Refinement does not improve the standard errors, so the factor itself must be accurate enough for them.
    if factorization and factorization.gram_error <= TOLERANCE:
        return factorization
    return _factorize_rows(design)


def factorize_regularized(design: DesignMatrix, gram: Matrix) -> Factorization:
    """Factorize Z'Z, given as `gram`, with its diagonal slightly raised so that no column is dropped.

    That suits an estimator which gives every column a coefficient, however collinear the columns are.
    """
    regularized, indices = gram.copy(), np.arange(len(gram) - 1)
    diagonal = gram[indices, indices]
    regularized[indices, indices] = np.where(diagonal > 0, diagonal * (1 + 10 * _MIN_PIVOT), 1)
    triangle = _compute_cholesky(regularized)
    input_errors = _estimate_input_errors(design, compute_row_norms(triangle.T))
    is_kept, inverse = np.ones(len(gram), dtype=bool), _invert_triangle(triangle[:-1, :-1])
    return Factorization(design, "cholesky", is_kept, triangle, input_errors, inverse, np.empty((0, len(gram))))


def _factorize_gram(design: DesignMatrix) -> Factorization | None:
    """Return the Cholesky factorization of Z'Z, or None if that leaves the rank in doubt."""
    check_finite(design.gram)
    triangle = _compute_cholesky(design.gram)
    factorization = _drop_aliased_columns(design, "cholesky", triangle)
    if (factorization.is_kept[:-1] != (triangle.diagonal()[:-1] > 0)).any():
        return None
    if len(factorization.aliases):  # Z'Z cannot tell collinear from nearly collinear, but one pass over the rows can
        norms = _compute_centered_norms(design, triangle, compute_row_norms(triangle.T))[~factorization.is_kept]
        mixture = np.random.default_rng(0).uniform(1, 2, len(norms)) / np.where(norms > 0, norms, 1)
        if not design.compute_gradient(mixture @ factorization.aliases)[1] <= _COLLINEAR**2:
            return None
    return factorization


def _compute_cholesky(gram: Matrix) -> Matrix:
    """Return R, with a row of zeros for each column whose pivot vanishes."""
    triangle, min_pivots = np.zeros(gram.shape), _MIN_PIVOT * gram.diagonal()[:-1]
    upper, has_failed = lapack.dpotrf(gram[:-1, :-1])
    if not has_failed:
        triangle[:-1, :-1], triangle[:-1, -1] = upper, lapack.dtrtrs(upper, gram[:-1, -1], trans=1)[0]
    if not (triangle.diagonal()[:-1] ** 2 > min_pivots).all():
        for index, min_pivot in enumerate(min_pivots):
            row = gram[index, index:] - triangle[:index, index] @ triangle[:index, index:]
            triangle[index, index:] = row / np.sqrt(row[0]) if row[0] > min_pivot else 0
    # The response is appended separately, because a close fit can round its pivot below zero.
    triangle[-1, -1] = max(gram[-1, -1] - triangle[:-1, -1] @ triangle[:-1, -1], 0) ** 0.5
    return triangle


def _factorize_rows(design: DesignMatrix) -> Factorization:
    """Return the factorization from a QR decomposition of each block stacked on the factor so far."""

    def stack_rows(triangle: Matrix, rows: Matrix) -> Matrix:
        return _compute_triangle(np.concatenate([rows.T, triangle.T], axis=1).T)

    def factorize_part(part: DesignMatrix) -> Matrix:
        blocks = (block.to_dense().T for block in part.iterate_blocks(as_dense=True))
        return reduce(stack_rows, blocks, np.zeros((part.column_count,) * 2))

    triangle = design.reduce_parts(factorize_part, stack_rows)
    check_finite(compute_row_norms(triangle))
    return _drop_aliased_columns(design, "householder", triangle)


def check_finite(sums: Matrix) -> None:
    if not np.isfinite(sums).all():
        raise ModelError(
            "Some values are too large to compute with beside the others. "
            "Look for an extreme value in the model's columns, or lower the degree."
        )


def _compute_triangle(matrix: Matrix) -> Matrix:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _drop_aliased_columns(design: DesignMatrix, method: Method, triangle: Matrix) -> Factorization:
    norms = compute_row_norms(triangle.T)
    input_errors = _estimate_input_errors(design, norms)
    centered_norms = _compute_centered_norms(design, triangle, norms)
    is_kept = np.ones(len(triangle), dtype=bool)
    inverse = _invert_triangle(triangle[:-1, :-1])
    with np.errstate(over="ignore", invalid="ignore"):  # the inverse settles the usual case of full rank
        has_pivots = np.abs(triangle.diagonal()[:-1]) > _COLLINEAR * centered_norms[:-1]
        if not (has_pivots & (input_errors[:-1] @ np.abs(inverse) < 1 / 4)).all():
            is_kept[:-1] = _find_independent(triangle[:-1, :-1], centered_norms, input_errors)
    if is_kept.all():
        return Factorization(design, method, is_kept, triangle, input_errors, inverse, np.empty((0, len(triangle))))
    aliases, independent = np.eye(len(triangle))[~is_kept], np.flatnonzero(is_kept[:-1])
    orthonormal, upper = np.linalg.qr(triangle[:, independent])
    aliases[:, independent] = -np.linalg.solve(upper, orthonormal.T @ triangle[:, ~is_kept]).T
    kept_triangle = _compute_triangle(triangle[:, is_kept])
    inverse = _invert_triangle(kept_triangle[:-1, :-1])
    return Factorization(design, method, is_kept, kept_triangle, input_errors[is_kept], inverse, aliases)


def _invert_triangle(triangle: Matrix) -> Matrix:
    """Return the inverse of an upper triangular matrix. It is meaningless if a pivot is zero."""
    inverse: Matrix = lapack.dtrtri(triangle)[0] if len(triangle) else triangle
    return inverse


def _compute_centered_norms(design: DesignMatrix, triangle: Matrix, norms: Vector) -> Vector:
    """Return each column's norm about its mean, with a floor: an uncentered constant would have only rounding."""
    return np.maximum(compute_row_norms(triangle[int(design.has_intercept) :].T), 1e-3 * norms)


def _estimate_input_errors(design: DesignMatrix, norms: Vector) -> Vector:
    """Return the norm of each column's rounding error. Centering keeps the rounding of a value far from zero."""
    column_norms, errors = norms.tolist(), (EPSILON * design.get_input_norms(norms)).tolist()
    amplifications = dict[int, float]()  # by variable
    for term, columns in sorted(zip(design.terms, design.slices, strict=True), key=lambda pair: len(pair[0].bases)):
        amplification = 0.0
        if len(term.bases) > 1:
            amplification = sum(amplifications.get(basis.variable, 0) for basis in term.numeric_bases if basis.shift)
        elif term.numeric_bases and (basis := term.numeric_bases[0]).shift:
            offset_norm = abs(basis.shift) * column_norms[0]
            if linear_norm := column_norms[columns.start]:
                amplification = amplifications[basis.variable] = offset_norm / linear_norm
            else:
                errors[columns] = [EPSILON * offset_norm] * term.size
        for index in range(columns.start, columns.stop):
            errors[index] *= 1 + amplification
    return np.array(errors)


def _find_independent(triangle: Matrix, centered_norms: Vector, input_errors: Vector) -> Mask:
    """Mark each column that the marked ones before it do not explain, by Gram-Schmidt with reorthogonalization."""
    size = len(triangle)
    is_independent = np.zeros(size, dtype=bool)
    directions, inverse = np.zeros((2, size, size))
    for index in range(size):
        earlier, column = directions[:index, : index + 1], triangle[: index + 1, index]
        coordinates = earlier @ column
        remainder = column - coordinates @ earlier
        remainder -= (earlier @ remainder) @ earlier
        norm = np.sqrt(remainder @ remainder)
        coefficients = inverse[:index, :index] @ coordinates
        rounding = input_errors[index] + np.abs(coefficients) @ input_errors[:index]
        if norm > max(_COLLINEAR * centered_norms[index], 4 * rounding):
            is_independent[index] = True
            directions[index, : index + 1] = remainder / norm
            inverse[:index, index], inverse[index, index] = -coefficients / norm, 1 / norm
    return is_independent
