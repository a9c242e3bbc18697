"""The simulator's experiments on a single sample: the least-squares fit, fitting a line manually, and overfitting."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Matrix, Vector
from linreg_core.datasets.synthetic import (
    CONFOUNDER_CORRELATION,
    OUTLIER_SHIFT,
    PREDICTOR_MEAN,
    RandomStreams,
    Synthetic,
)
from linreg_core.fitting import fit
from linreg_core.model_selection.cross_validation import scores
from linreg_core.postestimation.teaching import compute_true_means
from linreg_core.results.fit import Fit
from linreg_core.spec.holdout import LastRows
from linreg_core.terms.numeric import MAX_DEGREE

LINE_GRID = np.linspace(0, 1, 41)
CURVE_GRID = np.linspace(0, 1, 161)
TEST_ROW_COUNT = 1_000

_MAX_EXERCISE_ROWS = 25


class AxisLimits(NamedTuple):
    """The y range of the plot of the data. The plot of the residuals runs from −`max_residual` to `max_residual`."""

    y_min: float
    y_max: float
    max_residual: float


@lru_cache(maxsize=4)
def get_cached_streams(seed: int) -> RandomStreams:
    """Return the random streams of `seed`. All sessions share the cache, which holds no user data."""
    return RandomStreams(seed)


def compute_true_line(truth: Synthetic, x: Vector = LINE_GRID) -> Vector:
    """Return the true mean response at the values `x` of the first predictor, with the others at their means."""
    return compute_true_means(truth, {truth.x[0]: x})


def compute_axis_limits(truth: Synthetic) -> AxisLimits:
    """Return whole-number limits for the plots of `truth`, with a margin so that they can stay fixed during a drag."""
    true_line = compute_true_line(truth)
    rate = math.log(truth.growth)
    max_noise = truth.noise * (math.sqrt(-2 * rate / math.expm1(-2 * rate)) if rate else 1)  # the SD at x = 1
    margin = max(5.0, 3.5 * max_noise + abs(truth.curvature) + abs(truth.confounder) / 2)
    outlier_shift = OUTLIER_SHIFT * (truth.noise or 1) if truth.outliers else 0
    return AxisLimits(
        math.floor(true_line.min() - margin - outlier_shift),
        math.ceil(true_line.max() + margin),
        math.ceil(margin + outlier_shift),
    )


def compute_slope_bias(truth: Synthetic) -> float:
    """Return the large-sample bias of the first slope's estimate. Only the confounder and the outliers cause one."""
    # An outlier has probability 4 × `outliers` where x > 0.75, and that indicator has a slope of 9/8 on x.
    outlier_bias = -OUTLIER_SHIFT * (truth.noise or 1) * 4 * truth.outliers * 9 / 8
    return CONFOUNDER_CORRELATION * truth.confounder + outlier_bias


@dataclass(frozen=True, eq=False)
class Sample:
    """One sample from `truth`, and its fit. Rows are never sorted, so each keeps its index when a setting changes."""

    truth: Synthetic

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.truth.generate_columns(get_cached_streams(self.truth.seed)), copy=False)

    @cached_property
    def fit(self) -> Fit:
        return fit(self.frame, self.truth.y, self.truth.x)

    @property
    def x(self) -> Vector:
        """The first predictor."""
        return self.frame[self.truth.x[0]].to_numpy()

    @cached_property
    def y(self) -> Vector:
        """The response, adjusted by the true slopes to the means of the other predictors."""
        y: Vector = self.frame[self.truth.y].to_numpy()
        for name, slope in zip(self.truth.x[1:], self.truth.slopes[1:], strict=False):
            y = y - slope * (self.frame[name].to_numpy() - PREDICTOR_MEAN)
        return y

    def get_row_numbers(self, row_count: int) -> Indices:
        """Return the numbers, from 1, that the first `row_count` rows have in `truth.frame()`, which can be sorted."""
        if self.truth.autocorrelation:
            return np.searchsorted(self._sorted_x, self.x[:row_count]) + 1
        return np.arange(1, row_count + 1)

    @cached_property
    def _sorted_x(self) -> Vector:
        return np.sort(self.x)

    def count_clipped_rows(self, axis_limits: AxisLimits) -> int:
        """Return the number of rows that are outside the plot of the data or the plot of the residuals."""
        residuals = self.fit.residuals
        is_clipped = (self.y < axis_limits.y_min) | (self.y > axis_limits.y_max)
        is_clipped |= (residuals < -axis_limits.max_residual) | (residuals > axis_limits.max_residual)
        return int(np.count_nonzero(is_clipped))

    def predict_line(self) -> dict[str, Vector]:
        """Return the predictions and their intervals on `LINE_GRID`, with the other predictors at their means."""
        means = dict.fromkeys(self.truth.x, PREDICTOR_MEAN)
        return self.fit.predictor.compute_intervals({**means, self.truth.x[0]: LINE_GRID})


@dataclass(frozen=True, eq=False)
class ManualFitExercise:
    """Rows to which the user fits a line manually, with their least-squares `intercept` and `slope`."""

    x: Vector
    y: Vector
    intercept: float
    slope: float

    @property
    def min_sum_of_squares(self) -> float:
        return self.compute_sum_of_squares(self.intercept, self.slope)

    def compute_residuals(self, intercept: float, slope: float) -> Vector:
        return self.y - intercept - slope * self.x

    def compute_sum_of_squares(self, intercept: float, slope: float) -> float:
        return float(np.square(self.compute_residuals(intercept, slope)).sum())

    def is_near_minimum(self, intercept: float, slope: float) -> bool:
        """Return whether the line's sum of squares exceeds the minimum by at most 2% plus 0.01."""
        return self.compute_sum_of_squares(intercept, slope) <= 1.02 * self.min_sum_of_squares + 0.01

    def compute_contour(self, excess: float) -> tuple[Vector, Vector]:
        """Return the slopes and intercepts on the ellipse where the sum of squares is `excess` above its minimum."""
        angles = np.linspace(0, 2 * np.pi, 61)
        radius = np.sqrt(excess / len(self.x))
        slope_offsets = radius * np.cos(angles) / self.x.std()
        return self.slope + slope_offsets, self.intercept + radius * np.sin(angles) - slope_offsets * self.x.mean()


def create_manual_fit_exercise(truth: Synthetic) -> ManualFitExercise:
    """Return the exercise on the first 25 rows of the sample from `truth`."""
    sample = Sample(replace(truth, n=min(truth.n, _MAX_EXERCISE_ROWS)))
    intercept, slope = fit(sample.frame.assign(y=sample.y), "y", truth.x[0]).terms["estimate"]
    return ManualFitExercise(sample.x, sample.y, intercept, slope)


@dataclass(frozen=True, eq=False)
class OverfittingResult:
    """Polynomial fits of every degree from 1 to `MAX_DEGREE`.

    `x` and `y` hold the training rows, followed by `TEST_ROW_COUNT` test rows. The other arrays are indexed by
    degree − 1, and each row of `curves` holds the predictions on `CURVE_GRID`.
    """

    truth: Synthetic
    x: Vector
    y: Vector
    curves: Matrix
    training_rmse: Vector
    test_rmse: Vector


@lru_cache(maxsize=32)
def fit_polynomials(truth: Synthetic, training_row_count: int) -> OverfittingResult:
    """Fit every degree to the first `training_row_count` rows from `truth`, and score it on the next 1,000."""
    sample = Sample(replace(truth, n=training_row_count + TEST_ROW_COUNT))
    frame = sample.frame.assign(y=sample.y)
    predictor = truth.x[0]
    holdout = LastRows(TEST_ROW_COUNT)
    models = [fit(frame, "y", predictor, degree=degree, holdout=holdout) for degree in range(1, MAX_DEGREE + 1)]
    curves = np.array([model.predictor.compute_means({predictor: CURVE_GRID}) for model in models])
    training_rmse, test_rmse = np.array([scores(model)["rmse"] for model in models]).T
    return OverfittingResult(truth, sample.x, sample.y, curves, training_rmse, test_rmse)
