"""Errors on rows that a model was not fitted on: in folds, leaving one row out, and in a hold-out."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Values, Vector, compute_root_mean_square, divide_or_nan
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.model_selection.folds import Folds, Splitter
from linreg_core.results.fit import Fit


def cross_validate(fit: Fit, folds: int = 10, seed: int = 0) -> pd.Series[float]:
    """Return each fold's RMSE, unweighted and on the response's original scale, over the rows that it can predict."""
    assigned = Splitter.from_fits([fit], folds, seed).assign_folds(fit.training_indices)
    errors = fit.get_training_values(fit.spec.y) - predict_out_of_fold(fit, assigned)
    return pd.Series(
        compute_fold_rmse(errors, assigned.labels, assigned.count), range(1, assigned.count + 1), name="rmse"
    )


def scores(fit: Fit) -> pd.DataFrame:
    """Return n, mse, rmse, mae and r2 on the model's scale, in a row "train" and, with a hold-out, a row "test".

    Test R² compares the errors with the test rows' variation about their own mean (about zero without an intercept),
    so it can be negative. It is NaN where those rows do not vary. Only R² is weighted.
    """
    summary = fit.summary
    rows = {"train": (summary.n, summary.rmse, summary.mae, summary.r2)}
    if fit.spec.holdout:
        rows["test"] = _score_test_rows(fit) if len(fit.scored_indices) else (0, math.nan, math.nan, math.nan)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["n", "rmse", "mae", "r2"])
    table.insert(1, "mse", table["rmse"] * table["rmse"])
    return table


def predict_out_of_fold(fit: Fit, folds: Folds) -> Vector:
    """Return a prediction on the original scale for each training row. Only folds that need it are refitted."""
    labels = np.zeros(len(fit.frame), dtype=np.int8)
    labels[fit.rows.training] = folds.labels
    residuals, is_solved = fit.compute_fold_residuals(labels, folds.is_trained_on)
    predictions = fit.to_original_scale(np.subtract(fit.observed[fit.rows.training], residuals, out=residuals))
    for fold_fit, test in iterate_fold_fits(fit, folds, np.flatnonzero(~is_solved).tolist()):
        predictions[test] = predict_test_rows(fold_fit)
    return predictions


def iterate_fold_fits(fit: Fit, folds: Folds, fold_numbers: Iterable[int]) -> Iterator[tuple[Fit, Indices]]:
    """Yield the model refitted for each fold that has enough rows, and that fold's indices among the training rows."""
    for fold in fold_numbers:
        training, test = folds.split_rows(fold)
        with suppress(ModelError):
            yield fit.refit_rows(fit.training_indices[training], fit.training_indices[test]), test


def predict_fold_means(y: Vector, folds: Folds) -> Vector:
    """Return for each row the mean of `y` over its fold's training rows."""
    counts = np.bincount(folds.labels, minlength=folds.count + 1)
    sums = np.bincount(folds.labels, y - y[0], folds.count + 1)
    means = [y[0] + sums[is_training].sum() / counts[is_training].sum() for is_training in folds.is_trained_on]
    return np.array([*means, np.nan])[folds.labels]


def compute_fold_rmse(errors: Vector, labels: Values, fold_count: int) -> Vector:
    """Return the root mean square of the `errors` in each fold, skipping NaN and without overflow."""
    if (is_missing := np.isnan(errors)).any():
        errors, labels = errors[~is_missing], labels[~is_missing]
    largest = max(errors.max(initial=0), -errors.min(initial=0)) or 1
    with np.errstate(invalid="ignore"):
        squares = np.bincount(labels, np.square(errors / largest), fold_count)[:fold_count].astype(np.float64)
    counts = np.bincount(labels, minlength=fold_count)[:fold_count].astype(np.float64)
    return largest * np.sqrt(divide_or_nan(squares, counts))


def pool_fold_rmse(fold_rmse: Vector, fold_sizes: Values) -> float:
    """Return the RMSE over the rows of all folds, from each fold's RMSE and row count. Folds of no rows are skipped."""
    is_used = fold_sizes > 0
    sizes = fold_sizes[is_used]
    return compute_root_mean_square(fold_rmse[is_used] * np.sqrt(sizes * len(sizes) / sizes.sum()))


def predict_test_rows(fit: Fit) -> Vector:
    """Return a prediction on the original scale for each test row. It is NaN for an unseen level."""
    return expand_to_test_rows(fit, fit.observed[fit.scored_indices] - fit.compute_residuals(fit.scored_indices))


def expand_to_test_rows(fit: Fit, scored_values: Vector) -> Vector:
    """Map values on the model's scale at `fit.scored_indices` to the original scale and to all test rows."""
    values = np.full(len(fit.rows.test), np.nan)
    values[np.searchsorted(fit.rows.test, fit.scored_indices)] = fit.to_original_scale(scored_values)
    return values


def predict_leave_one_out(fit: Fit) -> Vector:
    """Return a prediction for each training row from all others, by its leverage. It is NaN where that is 1."""
    if not fit.has_capability(Capability.PROJECTION):
        return np.full(fit.row_count, np.nan)
    rows = fit.rows.training
    return fit.to_original_scale(fit.observed[rows] - divide_or_nan(fit.residuals[rows], 1 - fit.leverage[rows]))


def _score_test_rows(fit: Fit) -> tuple[int, float, float, float]:
    rows = fit.scored_indices
    errors, observed = fit.residuals[rows], fit.observed[rows].astype(np.float64)
    weights = np.ones(len(errors)) if fit.weights is None else fit.weights[rows]
    if fit.spec.intercept:
        observed = observed - observed[0]  # so that equal values leave exactly zero
        observed -= np.average(observed, weights=weights)
    error_rms, total_rms = (compute_root_mean_square(values * np.sqrt(weights)) for values in (errors, observed))
    r2 = 1 - (error_rms / total_rms) * (error_rms / total_rms) if total_rms else math.nan
    return len(errors), compute_root_mean_square(errors), float(np.abs(errors).mean()), r2
