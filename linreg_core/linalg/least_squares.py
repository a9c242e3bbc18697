"""Least squares by the cheapest method whose error estimate is small enough.

A large problem tries the factorization alone, then one refinement in double precision, and keeps the first result
that promises ten digits. Any other, and every small problem, is refined in double-double precision.
docs/methods.md gives the reasoning.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from linreg_core.arrays import Mask, Matrix, Selector, Values, Vector, compute_row_norms
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.double_double import DoubleDouble, add_elements, multiply_matrix_vector
from linreg_core.linalg.factorization import EPSILON, SUM_ERROR, TOLERANCE, Factorization, factorize_design, is_large

_MAX_REFINEMENTS = 6
_MAX_FOLD_CELLS = 45_000_000
_MAX_FOLD_CONDITION = 1e8  # of a fold's Gram matrix, scaled to a unit diagonal

type Refinement = Literal["none", "double", "double-double"]


@dataclass(frozen=True)
class Solution:
    """Coefficients on a factorized design, in its scaled units.

    `multipliers`, shape (p + 1,), has the working coefficients and then -1, so Z @ multipliers is minus the residuals.
    """

    factorization: Factorization
    multipliers: DoubleDouble
    computed_residual_norm: float
    refinement: Refinement = "none"

    @property
    def design(self) -> DesignMatrix:
        return self.factorization.design

    @property
    def df_resid(self) -> int:
        return self.design.row_count - self.factorization.rank - self.design.absorbed_df

    @property
    def response_scale(self) -> float:
        """One scaled unit, in the units of the response."""
        return math.ldexp(1.0, self.design.response_basis.exponent)

    @cached_property
    def raw_coefficients(self) -> Vector:
        if self.refinement == "none":  # the multipliers have no more than double precision
            return np.asarray(self.design.raw_transform.high @ self.multipliers.high)
        return multiply_matrix_vector(self.design.raw_transform, self.multipliers).high

    @cached_property
    def kept_multipliers(self) -> Vector:
        return self.multipliers.high[self.factorization.is_kept]

    @cached_property
    def effects(self) -> Vector:
        """The coordinates of the fitted values in Q, shape (rank,)."""
        return np.asarray(self.factorization.triangle[:-1, :-1] @ self.kept_multipliers[:-1])

    @cached_property
    def rounding_norm(self) -> float:
        """The residual norm that rounding the input to floats could cause by itself."""
        return float(np.abs(self.kept_multipliers) @ self.factorization.input_errors)

    @property
    def is_perfect(self) -> bool:
        return self.computed_residual_norm <= self.rounding_norm

    @property
    def residual_norm(self) -> float:
        """The norm of the weighted residuals, or 0 if they are only rounding."""
        return 0.0 if self.is_perfect or not self.df_resid else self.computed_residual_norm

    @property
    def explained_norm(self) -> float:
        """The square root of the model sum of squares."""
        return float(np.linalg.norm(self.effects[int(self.design.has_intercept) :]))

    def compute_residuals(self, design: DesignMatrix, rows: Selector) -> Vector:
        """Return observed minus fitted, unweighted and in the response's units, on `rows` of a design like this one.

        Both are centered when they are subtracted, so a large offset cancels no digit.
        """
        unweighted = replace(design, rows=rows, sqrt_weights=None)
        return unweighted.map_rows(lambda block: block.multiply_vector(-self.multipliers.high)) * self.response_scale

    def compute_means(self, design: DesignMatrix) -> Vector:
        """Return the fitted value, in the response's units, at each row of a result of `DesignMatrix.with_values`."""
        centered = design.map_rows(lambda block: block.multiply_vector(self.multipliers.high))
        return (centered + design.response_basis.shift) * self.response_scale


def solve_least_squares(design: DesignMatrix) -> Solution:
    factorization = factorize_design(design)
    if (repaired := _repair_bases(factorization)) is not design:
        return solve_least_squares(repaired)
    if design.absorbed_df and design.row_count <= factorization.rank + design.absorbed_df:
        raise ModelError(
            f"Too few rows: {design.row_count:,} leave no degree of freedom beside {design.absorbed_df + 1:,} fixed "
            f"effects and {format_count(factorization.rank - 1, 'coefficient')}. "
            "Absorb fewer columns, or choose fewer predictors."
        )
    multipliers = np.full(design.column_count, -1.0)
    multipliers[:-1] = factorization.padded_inverse[:-1] @ factorization.triangle[:-1, -1]
    solution = Solution(factorization, DoubleDouble.from_floats(multipliers), abs(factorization.triangle[-1, -1]))
    if is_large(design):
        if _is_accurate_unrefined(solution):
            return solution
        solution = _refine_once(solution, *design.compute_gradient(multipliers), "double")[0]
        if _is_accurate_refined(solution):
            return solution
    return _refine_exactly(solution)


def compute_fold_residuals(solution: Solution, folds: Values, is_trained_on: Mask) -> tuple[Vector, Mask]:
    """Return each row's out-of-fold residual, shape (n,), and which of the k folds could be solved.

    `folds` has a fold from 0 to k for each row of the input, and fold k is never tested. Fold j is predicted from the
    folds that `is_trained_on[j]` marks, shape (k, k + 1). One pass gives each fold's Gram matrix, and these are added.
    The residuals are NaN in a fold whose sum is too ill-conditioned, and for a level that no training row has.
    """
    factorization, design, fold_count = solution.factorization, solution.design, len(is_trained_on) + 1
    full = solution.multipliers.high
    multipliers, is_unseen = np.full((fold_count, len(full)), np.nan), np.zeros((fold_count, len(full)), dtype=bool)
    if factorization.rank and factorization.gram_error <= TOLERANCE and fold_count * len(full) ** 2 <= _MAX_FOLD_CELLS:
        grams, is_level = design.compute_fold_grams(folds, fold_count), _mark_level_columns(design)
        for fold, is_training in enumerate(is_trained_on):
            gram = np.tensordot(is_training.astype(np.float64), grams, 1)
            is_unseen[fold] = is_level & (gram.diagonal() == 0)
            columns = np.flatnonzero(factorization.is_kept & ~is_unseen[fold])[:-1]
            if (step := _solve_if_well_conditioned(gram[np.ix_(columns, columns)], (gram @ full)[columns])) is not None:
                multipliers[fold] = full
                multipliers[fold, columns] -= step
    is_solved = ~np.isnan(multipliers[:-1, 0])
    if not is_solved.any():
        return np.full(design.row_count, np.nan), is_solved
    unweighted = replace(design, sqrt_weights=None)

    def multiply_rows(vectors: Matrix) -> Vector:
        return unweighted.map_rows(lambda block: block.multiply_by_group(vectors, folds[block.rows]))

    residuals = multiply_rows(-multipliers)
    residuals *= solution.response_scale
    if is_unseen.any():
        residuals[multiply_rows(is_unseen.astype(np.float64)) > 0] = np.nan
    return residuals, is_solved


def _mark_level_columns(design: DesignMatrix) -> Mask:
    """Mark the columns of each category's main effect, shape (p + 1,)."""
    is_level = np.zeros(design.column_count, dtype=bool)
    for term, columns in zip(design.terms, design.slices, strict=True):
        is_level[columns] = len(term.bases) == 1 and not term.numeric_bases
    return is_level


def _solve_if_well_conditioned(gram: Matrix, right_side: Vector) -> Vector | None:
    """Return the solution of `gram` @ x = `right_side`, or None if it would have too few correct digits."""
    if not (len(gram) and (norms := np.sqrt(gram.diagonal())).all()):
        return None
    scaled = gram / norms / norms[:, None]
    upper, has_failed = lapack.dpotrf(scaled)
    if has_failed or lapack.dpocon(upper, np.abs(scaled).sum(axis=0).max())[0] < 1 / _MAX_FOLD_CONDITION:
        return None
    return np.asarray(lapack.dpotrs(upper, right_side / norms)[0] / norms)


def _repair_bases(factorization: Factorization) -> DesignMatrix:
    """Return the design with raw columns for each term whose working columns contain a raw column that is dropped."""
    design, is_kept = factorization.design, factorization.is_kept
    if not len(factorization.aliases):
        return design
    contains_dropped = design.raw_transform.high[~is_kept[:-1]].any(axis=0) & is_kept
    terms = []
    for term, columns in zip(design.terms, design.slices, strict=True):
        unswapped = term.to_raw(only_indicators=True)
        if unswapped != term and (contains_dropped[columns].any() or not is_kept[columns].all()):
            terms.append(unswapped)
        else:
            terms.append(term.to_raw() if contains_dropped[columns].any() else term)
    return design if tuple(terms) == design.terms else design.rebuild(terms=tuple(terms))


def _compute_exact_gradient(solution: Solution) -> tuple[Vector, float]:
    """Return Z'r and r'r, computed in double-double precision."""
    type Sums = tuple[DoubleDouble, float]
    multipliers = solution.multipliers

    def sum_block(block: DoubleDouble) -> Sums:
        negated_residuals = multiply_matrix_vector(block.transposed, multipliers)
        return multiply_matrix_vector(block, negated_residuals), np.square(negated_residuals.high).sum()

    def add_sums(first: Sums, second: Sums) -> Sums:
        return add_elements(first[0], second[0]), first[1] + second[1]

    def sum_part(part: DesignMatrix) -> Sums:
        return reduce(add_sums, map(sum_block, part.iterate_exact_blocks()))

    negated_gradient, residual_squares = solution.design.reduce_parts(sum_part, add_sums)
    return -negated_gradient.high, residual_squares


def _refine_once(
    solution: Solution, gradient: Vector, residual_squares: float, refinement: Refinement
) -> tuple[Solution, float]:
    """Add the solution d of R'R d = `gradient`. Also return the norm of the change in the fitted values."""
    inverse = solution.factorization.padded_inverse
    step = gradient @ inverse
    multipliers = add_elements(solution.multipliers, DoubleDouble.from_floats(inverse @ step))
    step_norm = math.sqrt(step @ step)
    residual_norm = max(residual_squares - step_norm**2, 0) ** 0.5
    return Solution(solution.factorization, multipliers, residual_norm, refinement), step_norm


def _refine_exactly(solution: Solution) -> Solution:
    """Refine until the error that the last step can have left is below the last bit of every coefficient."""
    contraction = min(solution.factorization.gram_error, 1e-4)  # QR at the limit of rank gains four digits a step
    unit_errors = solution.factorization.unit_errors
    for _ in range(_MAX_REFINEMENTS):
        solution, step_norm = _refine_once(solution, *_compute_exact_gradient(solution), "double-double")
        magnitudes = np.maximum(np.abs(solution.raw_coefficients), solution.rounding_norm * unit_errors)
        if (contraction * step_norm * unit_errors <= EPSILON / 4 * magnitudes).all():
            break
    return solution


def _compute_sensitivity(factorization: Factorization) -> Vector:
    """Return how far each raw coefficient moves for a unit relative error in the entries of Z'y."""
    return compute_row_norms(factorization.raw_inverse @ factorization.inverse.T * factorization.column_norms[:-1])


def _compute_cancelled_norm(solution: Solution) -> float:
    """Return the norm of the summands that cancel to leave the residuals."""
    summands = solution.kept_multipliers * solution.factorization.column_norms
    return math.sqrt(summands @ summands)


def _is_within_tolerance(solution: Solution, errors: Vector) -> bool:
    """Return whether each coefficient's error is negligible beside the coefficient or its standard error."""
    sigma = solution.computed_residual_norm / solution.design.row_count**0.5
    magnitudes = np.maximum(np.abs(solution.raw_coefficients), solution.factorization.unit_errors * sigma)
    return bool((errors <= TOLERANCE * magnitudes).all())


def _is_accurate_unrefined(solution: Solution) -> bool:
    cancelled_norm = _compute_cancelled_norm(solution)
    if not SUM_ERROR * cancelled_norm**2 <= TOLERANCE * solution.computed_residual_norm**2:
        return False
    return _is_within_tolerance(solution, SUM_ERROR * cancelled_norm * _compute_sensitivity(solution.factorization))


def _is_accurate_refined(solution: Solution) -> bool:
    factorization, residual_norm = solution.factorization, solution.computed_residual_norm
    residual_error = EPSILON * _compute_cancelled_norm(solution)
    # Rounding averages out over distinct rows, but repeats in repeated rows.
    fitted = solution.design.sample_block().multiply_vector(np.append(solution.multipliers.high[:-1], 0))
    errors = residual_error / len(np.unique(fitted)) ** 0.5 * factorization.unit_errors
    errors += SUM_ERROR * residual_norm * _compute_sensitivity(factorization)
    return residual_error <= TOLERANCE * residual_norm and _is_within_tolerance(solution, errors)
