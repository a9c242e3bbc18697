"""One whole search on given rows: learn the design, find a model of each size, score the sizes, and choose one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from linreg_core.arrays import Indices, Mask, Matrix, Vector, divide_or_nan
from linreg_core.design.model_frame import ModelFrame
from linreg_core.errors import ModelError
from linreg_core.linalg.sweep import MIN_RSS
from linreg_core.model_selection.folds import Folds, Splitter
from linreg_core.model_selection.search.candidates import CandidateDesign
from linreg_core.model_selection.search.paths import METHODS, Model, Problem, check_subset_size
from linreg_core.terms.numeric import invert_transform

type Progress = Callable[[float], object]

_MAX_FOLD_CELLS = 60_000_000


class Scores(NamedTuple):
    """The criterion of each model of a path, and its standard error, which is NaN for AIC and BIC."""

    values: Vector
    std_errors: Vector


@dataclass(frozen=True, eq=False)
class Outcome:
    """`path` has the models by ascending size, and `chosen_index` is an index into it. AIC and BIC use no folds."""

    design: CandidateDesign
    problem: Problem
    path: Sequence[Model]
    scores: Scores
    chosen_index: int
    fold_count: int = 0

    @property
    def chosen(self) -> Model:
        return self.path[self.chosen_index]

    def predict_rows(self, rows: Indices) -> Vector:
        """Return the chosen model's predictions for the input's `rows`, on the response's original scale."""
        [multipliers] = self.problem.gram.to_multipliers(self.chosen.slopes[None])
        matrix = replace(self.design.matrix, rows=rows, sqrt_weights=None)
        excess = matrix.map_rows(lambda block: block.multiply_vector(multipliers))
        fitted = matrix.values[-1][rows] + np.ldexp(excess, matrix.response_basis.exponent)
        return invert_transform(fitted, self.design.data.model_frame.spec.transform)


@dataclass(frozen=True, eq=False)
class Procedure:
    """Everything about a search but its rows. The candidates are the terms of `model_frame`."""

    model_frame: ModelFrame
    requires: Mask
    is_locked: Mask
    method: str
    criterion: str
    splitter: Splitter

    def run_search(self, rows: Indices, progress: Progress = lambda _: None) -> Outcome:
        """Search on the input's `rows`, with nothing learned from any other row."""
        is_every_row = len(rows) == self.model_frame.row_count
        design = CandidateDesign.from_rows(self.model_frame, slice(None) if is_every_row else rows)
        if self.method == "best_subset":
            check_subset_size(list(map(len, compress(design.groups, ~self.is_locked))))
        if self.criterion != "cv":
            problem = self._create_problem(design, design.matrix.gram, len(rows))
            path = METHODS[self.method](problem)
            scores = _compute_information_criterion(design, problem, path)
            return Outcome(design, problem, path, scores, _choose_by_criterion(scores.values, self.method))
        folds = self.splitter.assign_folds(rows)
        grams = _compute_fold_grams(design, rows, folds)
        problem = self._create_problem(design, grams.sum(axis=0), len(rows))
        path = METHODS[self.method](problem)
        row_counts, errors = np.bincount(folds.labels, minlength=len(grams)), np.empty((folds.count, len(path)))
        for fold, is_training in enumerate(folds.is_trained_on):
            progress((fold + 1) / (folds.count + 1))
            training_gram = np.tensordot(is_training.astype(np.float64), grams, 1)
            fold_problem = self._create_problem(design, training_gram, int(row_counts[is_training].sum()))
            fold_path = METHODS[self.method](fold_problem)
            slopes = [fold_path[min(index, len(fold_path) - 1)].slopes for index in range(len(path))]
            multipliers = fold_problem.gram.to_multipliers(np.array(slopes))
            errors[fold] = np.vecdot(multipliers @ grams[fold], multipliers)
        weights = grams[: folds.count, 0, 0]
        mean_squares = np.maximum(errors / weights[:, None], MIN_RSS * problem.gram.response_variance)
        scores = _pool_fold_errors(mean_squares, weights, design.matrix.response_basis.exponent)
        if self.splitter.method == "random":
            # Outliers that every size misses alike widen the spread between folds, and would hide real differences.
            # So a standard error is at most that of the RMSE of independent normal errors.
            scores = Scores(scores.values, np.minimum(scores.std_errors, scores.values / math.sqrt(2 * len(rows))))
        return Outcome(design, problem, path, scores, _choose_within_one_std_error(scores), folds.count)

    def _create_problem(self, design: CandidateDesign, gram: Matrix, row_count: int) -> Problem:
        penalty = math.log(row_count) if self.criterion == "bic" else 2.0
        return Problem(design.standardize_gram(gram), design.groups, self.requires, self.is_locked, row_count, penalty)


def _compute_fold_grams(design: CandidateDesign, rows: Indices, folds: Folds) -> Matrix:
    """Return a Gram matrix for each label of `folds`, shape (folds.count + 1, p + 1, p + 1)."""
    column_count = design.matrix.column_count
    if (folds.count + 1) * column_count**2 > _MAX_FOLD_CELLS:
        raise ModelError(
            f"{folds.count} folds of {column_count - 1:,} coefficients need too much memory. "
            f"Use at most {_MAX_FOLD_CELLS // column_count**2 - 1} folds, or fewer candidates."
        )
    labels = np.zeros(design.data.model_frame.row_count, dtype=np.int8)
    labels[rows] = folds.labels
    return design.matrix.compute_fold_grams(labels, folds.count + 1)


def _pool_fold_errors(mean_squares: Matrix, weights: Vector, exponent: int) -> Scores:
    """Return the pooled RMSE of each size, from `mean_squares` of shape (folds, sizes) and each fold's total weight.

    The standard error of the mean square is that of R's `cv.glmnet`, and the delta method takes it to the root.
    """
    if not len(weights):
        return Scores(*np.full((2, mean_squares.shape[1]), np.nan))
    pooled = np.average(mean_squares, axis=0, weights=weights)
    variances = np.average(np.square(divide_or_nan(mean_squares, pooled) - 1), axis=0, weights=weights)
    rmse = np.ldexp(np.sqrt(pooled), exponent)
    return Scores(rmse, rmse / 2 * np.sqrt(variances / (len(weights) - 1)))


def _choose_within_one_std_error(scores: Scores) -> int:
    """Return the first index within one standard error of the lowest value, or 0 if there are no values."""
    best = np.argmin(scores.values)
    return int(np.argmax(scores.values <= scores.values[best] + scores.std_errors[best]))


def _compute_information_criterion(design: CandidateDesign, problem: Problem, path: Sequence[Model]) -> Scores:
    """Return AIC or BIC as in `Summary`, where the residual variance counts as a parameter."""
    matrix, row_count = design.matrix, problem.row_count
    total_mean_square = (problem.gram.response_variance or 1.0) * matrix.total_weight / row_count
    log_variances = np.log([model.rss * total_mean_square for model in path])
    deviances = row_count * (log_variances + math.log(4) * matrix.response_basis.exponent + math.log(math.tau) + 1)
    if matrix.sqrt_weights is not None:
        deviances -= 2 * np.log(matrix.sqrt_weights[matrix.rows]).sum()
    parameter_counts = np.array([model.rank + 1 for model in path])
    return Scores(deviances + problem.penalty * parameter_counts, np.full(len(path), np.nan))


def _choose_by_criterion(values: Vector, method: str) -> int:
    """Forward and backward stop before the first step that raises the criterion, as R's `step` does."""
    is_rising = np.diff(values) > -1e-6  # a tie goes to the smaller model
    if method == "forward":
        return int(np.argmax(np.append(is_rising, True)))
    if method == "backward":
        return int(np.flatnonzero(np.append(True, ~is_rising))[-1])
    return int(np.argmin(values))
