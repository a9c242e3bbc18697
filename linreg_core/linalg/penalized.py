"""Ridge and lasso paths, and their cross-validated errors, from Gram matrices alone.

A Gram matrix here is Z'Z, shape (p + 1, p + 1), of weighted columns: any intercept first, and the response last.
With weights that add up to 1, and b the slopes of the standardized columns, the objectives are

    ridge: Σ w r² / 2 + penalty Σ b² / 2        lasso: Σ w r² / 2 + penalty Σ |b|

A column is standardized by its weighted mean and population standard deviation; without an intercept, by its root
mean square. The response is not scaled. Each fold is standardized on its own training rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import blas

from linreg_core.arrays import Mask, Matrix, Vector
from linreg_core.errors import ModelError

LASSO_GRID_SIZE = 100  # the penalties down to 0.001 of the largest, as in scikit-learn

_MIN_VARIANCE = 1e-12  # relative to the mean square. A column with less is constant
_MIN_PIVOT = 1e-11  # a standardized column with less variance beside the active ones is collinear with them
_MAX_STEPS_PER_COLUMN = 100


@dataclass(frozen=True)
class StandardizedGram:
    """The moments of k standardized columns and the response.

    correlations: shape (k, k), with zeros for a constant column.
    covariances: shape (k,), of each standardized column with the response.
    scales: shape (k,), each column's standard deviation, or infinity for a constant column.
    means: shape (k + 1,), of the Gram matrix's columns and its response; None without an intercept.
    basis: shape (k, k); the penalized columns are the Gram matrix's times this. None stands for the identity.
    """

    correlations: Matrix
    covariances: Vector
    response_variance: float
    scales: Vector
    means: Vector | None
    basis: Matrix | None

    @classmethod
    def from_gram(
        cls, gram: Matrix, has_intercept: bool = True, total_weight: float | None = None, basis: Matrix | None = None
    ) -> Self:
        """`total_weight` is required without an intercept, whose sum of squares it otherwise is."""
        start = int(has_intercept)
        total_weight = gram[0, 0] if total_weight is None else total_weight
        moments = gram[start:, start:] / total_weight
        magnitudes = np.sqrt(moments.diagonal())
        means = gram[0, 1:] / total_weight if has_intercept else None
        if means is not None:
            moments -= np.outer(means, means)
        if basis is not None:
            moments[:-1] = basis.T @ moments[:-1]
            moments[:, :-1] = moments[:, :-1] @ basis
            magnitudes[:-1] = magnitudes[:-1] @ np.abs(basis)
        variances = moments.diagonal()
        is_varying = variances > _MIN_VARIANCE * magnitudes**2
        scales = np.sqrt(np.where(is_varying, variances, np.inf))[:-1]
        correlations = moments[:-1, :-1] / scales / scales[:, None]
        covariances = moments[-1, :-1] / scales if is_varying[-1] else np.zeros(len(scales))
        return cls(correlations, covariances, float(variances[-1]) if is_varying[-1] else 0.0, scales, means, basis)

    def to_multipliers(self, path: Matrix) -> Matrix:
        """Map standardized slopes, shape (m, k), to the Gram matrix's coefficients and then -1, shape (m, p + 1)."""
        slopes = path / self.scales if self.basis is None else (path / self.scales) @ self.basis.T
        intercepts = [] if self.means is None else [self.means[-1] - slopes @ self.means[:-1]]
        return np.column_stack([*intercepts, slopes, np.full(len(path), -1.0)])


type PathSolver = Callable[[StandardizedGram, Vector], Matrix]


def list_ridge_penalties() -> Vector:
    """Return ten penalties a decade, descending from 10⁴ to 10⁻⁸."""
    return np.logspace(4, -8, 121)


def list_lasso_penalties(problem: StandardizedGram) -> Vector:
    """Return descending penalties from the smallest that leaves every slope 0, to 10⁻⁶ of that.

    The first `LASSO_GRID_SIZE` are those of scikit-learn's `LassoCV`.
    """
    largest = float(np.abs(problem.covariances).max(initial=0)) or 1.0
    return largest * np.logspace(0, -6, 2 * LASSO_GRID_SIZE - 1)


def compute_ridge_path(problem: StandardizedGram, penalties: Vector) -> Matrix:
    """Return the standardized slopes at each of the positive `penalties`, shape (m, k)."""
    eigenvalues, eigenvectors = np.linalg.eigh(problem.correlations)
    is_positive = eigenvalues > len(eigenvalues) * np.finfo(np.float64).eps * eigenvalues.max(initial=0)
    eigenvalues, eigenvectors = eigenvalues[is_positive], eigenvectors[:, is_positive]
    path = (problem.covariances @ eigenvectors / (eigenvalues + penalties[:, None])) @ eigenvectors.T
    return np.asarray(np.where(np.isfinite(problem.scales), path, 0.0))


def compute_lasso_path(problem: StandardizedGram, penalties: Vector) -> Matrix:
    """Return the standardized slopes at each of the descending, positive `penalties`, shape (m, k).

    The path is piecewise linear, and is followed exactly from one change of the active set to the next (the homotopy
    of Osborne, Presnell and Turlach). Unlike coordinate descent, that has no tolerance and is no slower on correlated
    columns. A column that is collinear with the active ones stays at 0.
    """
    size = len(problem.covariances)
    path, active_set = np.zeros((len(penalties), size)), _ActiveSet(problem.correlations)
    slopes, gradient = np.zeros(size), problem.covariances.copy()
    penalty = float(np.abs(gradient).max(initial=0))
    negated_penalties, sides = -penalties, np.array([[1.0], [-1.0]])
    filled_count = int(np.searchsorted(negated_penalties, -penalty, side="right"))
    for _ in range(_MAX_STEPS_PER_COLUMN * (size + 1)):
        if filled_count == len(penalties):
            return path
        # Row 0 has the decrease of the penalty at which a column enters with a positive slope; row 1, with a negative
        # slope; and row 2, that at which an active column leaves.
        decreases, direction, signs = np.full((3, size), np.inf), active_set.slope_rates, active_set.signs
        closing_rates = 1 - sides * active_set.gradient_rates
        can_enter = (closing_rates > _MIN_PIVOT) & (active_set.pivots > _MIN_PIVOT)
        np.divide(penalty - sides * gradient, closing_rates, out=decreases[:2], where=can_enter)
        np.divide(-slopes, direction, out=decreases[2], where=direction * signs < 0)
        # Rounding must not break a tie: the lowest index then goes first, which rules out a cycle.
        decreases[decreases < 1e-12 * penalty] = 0
        index, event = divmod(int(decreases.T.argmin()), 3)
        decrease = min(float(decreases[event, index]), penalty)
        stop = int(negated_penalties.searchsorted(decrease - penalty, side="right"))
        if stop > filled_count:
            path[filled_count:stop] = slopes + (penalty - penalties[filled_count:stop, None]) * direction
            filled_count = stop
        if filled_count < len(penalties):
            slopes += decrease * direction
            gradient -= decrease * active_set.gradient_rates
            penalty -= decrease
            if event == 2:
                slopes[index] = 0
                active_set.remove_column(index)
            else:
                active_set.add_column(index, sides[event, 0])
    raise ModelError("The lasso did not converge, because terms are nearly collinear. Remove some, or use ridge.")


def compute_fold_errors(
    fold_grams: Matrix,
    is_trained_on: Mask,
    solve_path: PathSolver,
    penalties: Vector,
    has_intercept: bool = True,
    fold_weights: Vector | None = None,
    basis: Matrix | None = None,
) -> Matrix:
    """Return the weighted sum of squared errors in each tested fold at each penalty, shape (folds, m).

    `fold_grams` has a Gram matrix for each label. Fold j is predicted from the labels that `is_trained_on[j]` marks.
    `fold_weights` has each label's total weight, and is required without an intercept.
    """
    errors = np.empty((len(is_trained_on), len(penalties)))
    for fold, is_training in enumerate(is_trained_on):
        gram = np.tensordot(is_training.astype(np.float64), fold_grams, 1)
        total_weight = None if fold_weights is None else float(fold_weights[is_training].sum())
        problem = StandardizedGram.from_gram(gram, has_intercept, total_weight, basis)
        multipliers = problem.to_multipliers(solve_path(problem, penalties))
        errors[fold] = np.vecdot(multipliers @ fold_grams[fold], multipliers)
    return np.maximum(errors, 0)


class _ActiveSet:
    """The lasso's nonzero columns A, with the rates at which the solution changes as the penalty decreases.

    With C the correlations, it keeps a square root W of the inverse of C[A, A], and beside it the product WC.

    signs: shape (k,), of each active slope, and otherwise 0.
    pivots: shape (k,), the variance of each column that the active ones leave unexplained.
    """

    def __init__(self, correlations: Matrix) -> None:
        self._correlations, self._size, self._count = correlations, len(correlations), 0
        self._factors = np.empty((self._size, 2 * self._size))  # the rows of [WC, W]
        self._rates = np.zeros(2 * self._size)
        self.gradient_rates, self.slope_rates = self._rates[: self._size], self._rates[self._size :]
        self.signs, self.pivots = np.zeros(self._size), correlations.diagonal().copy()

    def add_column(self, index: int, sign: float) -> None:
        size, factors, row = self._size, self._factors[: self._count], self._factors[self._count]
        np.matmul(-factors[:, index], factors, out=row)
        row[:size] += self._correlations[index]
        row[size + index] = 1
        if row[index] > _MIN_PIVOT:
            row /= math.sqrt(row[index])
            self._rates += row * ((sign - self.gradient_rates[index]) / row[index])
            self.pivots -= np.square(row[:size])
            self.signs[index] = sign
            self._count += 1
        self.pivots[index] = 0

    def remove_column(self, index: int) -> None:
        """Reflect the rows of W so that only the last involves column `index`, and delete that row."""
        size, factors = self._size, self._factors[: self._count]
        normal = factors[:, size + index].copy()
        normal[-1] += math.copysign(math.sqrt(normal @ normal), normal[-1])
        blas.dger(-2 / (normal @ normal), normal @ factors, normal, a=factors.T, overwrite_a=True)
        self.pivots += np.square(factors[-1, :size])
        self._count -= 1
        factors[:, size + index] = self.signs[index] = 0
        self._rates[:] = (factors[:-1, size:] @ self.signs) @ factors[:-1]
