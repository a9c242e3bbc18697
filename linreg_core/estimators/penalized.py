"""Ridge and lasso, on the standardized raw columns. `linalg/penalized.py` states their objectives."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from linreg_core.arrays import Matrix, Vector
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Estimator
from linreg_core.inference.covariance import NO_COVARIANCE, Covariance
from linreg_core.inference.covariance_types import CovarianceType
from linreg_core.inference.folds import FoldKeys, Folds
from linreg_core.inference.sandwich import RowKeys
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.double_double import DoubleDouble
from linreg_core.linalg.factorization import check_finite, factorize_regularized
from linreg_core.linalg.least_squares import Solution
from linreg_core.linalg.penalized import (
    LASSO_GRID_SIZE,
    StandardizedGram,
    compute_fold_errors,
    compute_lasso_path,
    compute_ridge_path,
    list_lasso_penalties,
    list_ridge_penalties,
)
from linreg_core.spec_value import SavedForm, format_call

TUNING_FOLDS = 10
TUNING_SEED = 0

_MIN_FINAL_DECREASE = 0.002  # the fraction of the error that the last step of the lasso's grid must save to extend it
_MIN_GRAM_RESIDUAL = 1e-5  # a residual sum of squares below this fraction of its summands is summed from the rows


@dataclass(frozen=True)
class Tuning:
    """The folds that chose a penalty. `keys` has no values."""

    fold_count: int
    keys: FoldKeys


@dataclass(frozen=True, eq=False)
class Penalization:
    """What a penalized fit has beyond its coefficients.

    penalty: as `Ridge` and `Lasso` take it.
    tuning: None if the penalty was given.
    slopes: shape (k,), of the standardized columns, in the design's scaled units.
    """

    estimator: PenalizedEstimator
    penalty: float
    tuning: Tuning | None
    slopes: Vector
    _problem: StandardizedGram
    _penalty_unit: float

    def compute_contribution(self, columns: list[int]) -> float:
        """Return the variance that the slopes at `columns` add to the fitted values, in scaled units."""
        slopes = self.slopes[columns]
        return float(slopes @ self._problem.correlations[np.ix_(columns, columns)] @ slopes)

    def compute_path(self) -> tuple[Vector, Matrix]:
        """Return descending penalties that include `penalty`, and the slopes at each in SDs of the response."""
        problem, penalty = self._problem, self.penalty / self._penalty_unit
        grid = self.estimator.list_penalties(problem)
        penalties = np.union1d(grid[grid >= min(penalty, grid[LASSO_GRID_SIZE - 1])], penalty)[::-1]
        path = self.estimator.solve_path(problem, penalties) / (math.sqrt(problem.response_variance) or 1)
        return penalties * self._penalty_unit, path


@dataclass(frozen=True, kw_only=True)
class PenalizedSolution(Solution):
    """`total_norm` is the square root of the total sum of squares."""

    penalization: Penalization
    total_norm: float

    @property
    def df_resid(self) -> int:
        nonzero_count = self.design.has_intercept + int(np.count_nonzero(self.penalization.slopes))
        return max(self.design.row_count - nonzero_count, 0)

    @property
    def residual_norm(self) -> float:
        return 0.0 if self.is_perfect else self.computed_residual_norm

    @property
    def explained_norm(self) -> float:
        """The square root of the total minus the residual sum of squares."""
        if not self.penalization.slopes.any():
            return 0.0
        return math.sqrt(max(self.total_norm**2 - self.residual_norm**2, 0))

    @property
    def raw_coefficients(self) -> Vector:
        """A slope of 0 stays exactly 0, which the way back from the working columns would round."""
        coefficients: Vector = self.design.raw_transform.high @ self.multipliers.high
        coefficients[int(self.design.has_intercept) :][self.penalization.slopes == 0] = 0
        return coefficients


@dataclass(frozen=True)
class PenalizedEstimator(Estimator):
    """Without a `penalty`, it is the one with the lowest cross-validated error on the training rows."""

    penalty: float | None = None

    is_penalized = True
    format_version = 4
    has_response_units: ClassVar[bool]  # whether the penalty scales with the response

    def __post_init__(self) -> None:
        if (penalty := self.penalty) is None:
            return
        if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 < penalty <= sys.float_info.max:
            raise ModelError(
                f"The penalty must be a finite number above 0, not {penalty!r}. "
                "Leave it out to choose it by cross-validation. For no penalty, use least squares."
            )
        object.__setattr__(self, "penalty", float(penalty))

    def to_source(self) -> str:
        return format_call(self.public_name, **({} if self.penalty is None else {"penalty": self.penalty}))

    def describe_method(self, is_weighted: bool) -> str:
        return f"{'weighted ' if is_weighted else ''}{self.public_name.lower()} regression"

    def list_penalties(self, problem: StandardizedGram) -> Vector:
        """Return the descending penalties that tuning tries, in scaled units."""
        raise NotImplementedError

    def solve_path(self, problem: StandardizedGram, penalties: Vector) -> Matrix:
        raise NotImplementedError

    def choose_index(self, penalties: Vector, compute_errors: Callable[[Vector], Vector]) -> int:
        """Return the index of the penalty to use. `compute_errors` gives the cross-validated error of each."""
        return int(compute_errors(penalties).argmin())

    def solve_design(self, design: DesignMatrix) -> PenalizedSolution:
        return self.tune_and_solve(design, FoldKeys)

    def tune_and_solve(self, design: DesignMatrix, find_fold_keys: Callable[[], FoldKeys]) -> PenalizedSolution:
        terms = tuple(term.to_raw(only_indicators=True) for term in design.terms)
        design = design if terms == design.terms else replace(design, terms=terms)
        basis = _compute_raw_basis(design)
        unit = math.ldexp(1.0, design.response_basis.exponent) if self.has_response_units else 1.0

        def standardize_gram(gram: Matrix) -> StandardizedGram:
            check_finite(gram)
            return StandardizedGram.from_gram(gram, design.has_intercept, design.total_weight, basis)

        if self.penalty is None:
            keys = find_fold_keys()
            folds = _assign_tuning_folds(design, keys)
            fold_grams, fold_weights = _sum_folds(design, folds)
            problem = standardize_gram(gram := fold_grams.sum(axis=0))
            penalties = self.list_penalties(problem)

            def compute_errors(grid: Vector) -> Vector:
                errors = compute_fold_errors(
                    fold_grams, folds.is_trained_on, self.solve_path, grid, design.has_intercept, fold_weights, basis
                )
                return np.asarray(errors.sum(axis=0))

            penalty = float(penalties[self.choose_index(penalties, compute_errors)]) * unit
            tuning = Tuning(folds.count, replace(keys, values=None))
        else:
            problem, penalty, tuning = standardize_gram(gram := design.gram), self.penalty, None

        path = self.solve_path(problem, np.array([penalty / unit]))
        multipliers = problem.to_multipliers(path)[0]
        total_squares = problem.response_variance * design.total_weight
        summand_squares = float(np.square(multipliers) @ gram.diagonal())
        if (residual_squares := float(multipliers @ gram @ multipliers)) < _MIN_GRAM_RESIDUAL * summand_squares:
            residual_squares = design.compute_gradient(multipliers)[1]
        return PenalizedSolution(
            factorize_regularized(design, gram),
            DoubleDouble.from_floats(multipliers),
            math.sqrt(residual_squares),
            penalization=Penalization(self, penalty, tuning, path[0], problem, unit),
            total_norm=math.sqrt(total_squares),
        )

    def estimate_covariance(self, solution: Solution, covariance_type: CovarianceType, keys: RowKeys) -> Covariance:
        return NO_COVARIANCE


@dataclass(frozen=True)
class Ridge(PenalizedEstimator):
    """Shrinks every slope towards 0. `penalty` is scikit-learn's `alpha` over the row count."""

    public_name = "Ridge"
    has_response_units = False

    class Saved(SavedForm):
        ridge: float | None

    def list_penalties(self, problem: StandardizedGram) -> Vector:
        return list_ridge_penalties()

    def solve_path(self, problem: StandardizedGram, penalties: Vector) -> Matrix:
        return compute_ridge_path(problem, penalties)


@dataclass(frozen=True)
class Lasso(PenalizedEstimator):
    """Shrinks the slopes, some to exactly 0. `penalty` is scikit-learn's `alpha` and glmnet's `lambda`."""

    public_name = "Lasso"
    has_response_units = True

    class Saved(SavedForm):
        lasso: float | None

    def list_penalties(self, problem: StandardizedGram) -> Vector:
        return list_lasso_penalties(problem)

    def solve_path(self, problem: StandardizedGram, penalties: Vector) -> Matrix:
        return compute_lasso_path(problem, penalties)

    def choose_index(self, penalties: Vector, compute_errors: Callable[[Vector], Vector]) -> int:
        """Keep to scikit-learn's grid, unless the error still falls at its end, as it does with little noise."""
        errors = compute_errors(penalties[:LASSO_GRID_SIZE])
        if errors.argmin() == len(errors) - 1 and errors[-1] < (1 - _MIN_FINAL_DECREASE) * errors[-2]:
            errors = compute_errors(penalties)
        return int(errors.argmin())


def _compute_raw_basis(design: DesignMatrix) -> Matrix | None:
    """Return the raw columns in terms of the working ones, apart from a constant; or None if they are the same."""
    start = int(design.has_intercept)
    transform = design.raw_transform.high[start:, start:-1]  # upper triangular, with a unit diagonal
    return None if np.count_nonzero(transform) == len(transform) else np.asarray(lapack.dtrtri(transform)[0])


def _assign_tuning_folds(design: DesignMatrix, keys: FoldKeys) -> Folds:
    folds = keys.assign_folds(design.row_indices, TUNING_FOLDS, TUNING_SEED)
    if not folds.count:
        minimum = {"random": "2 rows", "cluster": "2 clusters", "time": "3 distinct times"}[keys.method]
        raise ModelError(
            f"Choosing the penalty by cross-validation needs at least {minimum}, and the training rows have fewer. "
            "Add rows, or give the penalty."
        )
    return folds


def _sum_folds(design: DesignMatrix, folds: Folds) -> tuple[Matrix, Vector]:
    """Return the Gram matrix and the total weight of the rows with each label."""
    labels = np.zeros(len(design.values[-1]), dtype=np.int8)
    labels[design.rows] = folds.labels
    weights = None if design.sqrt_weights is None else np.square(design.sqrt_weights[design.rows])
    total_weights = np.bincount(folds.labels, weights, folds.count + 1).astype(np.float64)
    return design.compute_fold_grams(labels, folds.count + 1), total_weights
