"""Recognizes a response that levels off along its only predictor, as a detector's does when it saturates."""

import math
from enum import Enum, auto

import numpy as np
from scipy import special

from linreg_core.arrays import Matrix, Vector
from linreg_core.results.fit import Fit

_MIN_ROWS = 6
_MAX_ROWS = 500
_PARAMETER_COUNT = 4  # baseline, plateau, midpoint and steepness
_SATURATION_ALPHA = 0.002
_MIN_R2 = 0.9
_MIN_PLATEAU_FRACTION = 0.6  # of the way from baseline to plateau, at the largest x
_MAX_FINAL_SLOPE = 0.5  # relative to the mean slope over the range
_LOG_MIDPOINT_BOUNDS = (-7.0, 2.0)  # with x scaled to end at 1
_STEEPNESS_BOUNDS = (0.8, 5.0)
_GRID_SIZE = 12


class Saturation(Enum):
    ABSENT = auto()
    POSSIBLE = auto()  # a line in log x, which has no plateau, fits about as well
    CLEAR = auto()


def classify_saturation(fit: Fit) -> Saturation:
    """Return whether a curve with a plateau describes the rows closely, and better than a line or a parabola.

    It applies to a model of one numeric predictor. The curves are the four-parameter logistic in log x, of which
    Michaelis–Menten is a case, and the exponential approach to a limit.
    """
    name = fit.spec.predictors[0]
    if fit.spec.absorb:  # the rows of different levels lie on different curves
        return Saturation.ABSENT
    if len(fit.spec.predictors) > 1 or name not in fit.ranges or name in fit.date_columns or fit.row_count < _MIN_ROWS:
        return Saturation.ABSENT
    rows = np.random.default_rng(0).choice(fit.training_indices, min(fit.row_count, _MAX_ROWS), replace=False)
    x, y = (fit.columns[column][rows].astype(np.float64) for column in (name, fit.spec.y))
    if x.min() < 0 or len(np.unique(x)) <= _PARAMETER_COUNT or len(np.unique(y)) <= _PARAMETER_COUNT:
        return Saturation.ABSENT
    x, y = x / x.max(), y / np.abs(y).max()
    y -= y.mean()
    unexplained, curve = _fit_plateau_curve(x, y)
    last, previous = np.unique(x, return_index=True)[1][[-1, -2]]
    final_slope = (curve[last] - curve[previous]) / (x[last] - x[previous])
    if not (
        unexplained < 1 - _MIN_R2
        and curve[last] >= _MIN_PLATEAU_FRACTION
        and final_slope <= _MAX_FINAL_SLOPE * np.ptp(curve) / np.ptp(x)
    ):
        return Saturation.ABSENT
    df = len(x) - _PARAMETER_COUNT
    f_statistic = (_compute_unexplained(x[None], y)[0] / unexplained - 1) * df / 2
    parabola_residuals = y - np.polynomial.Polynomial.fit(x, y, 2, domain=[x.min(), 1])(x)
    beats_parabola = unexplained < np.square(parabola_residuals).sum() / (y @ y)
    if not (special.fdtrc(2, df, max(f_statistic, 0)) < _SATURATION_ALPHA and beats_parabola):
        return Saturation.ABSENT
    beats_log = x.min() == 0 or unexplained < math.exp(-4 / len(x)) * _compute_unexplained(np.log(x)[None], y)[0]
    return Saturation.CLEAR if beats_log else Saturation.POSSIBLE


def _fit_plateau_curve(x: Vector, y: Vector) -> tuple[float, Vector]:
    """Return 1 - R² of the best curve on a grid that is refined twice, and its values at `x`, which rise towards 1."""
    results = []
    bounds = np.array([_LOG_MIDPOINT_BOUNDS, _STEEPNESS_BOUNDS])
    for is_logistic in (True, False):
        low, high = bounds.T
        for _ in range(3):
            grid = np.array(np.meshgrid(*np.linspace(low, high, _GRID_SIZE).T)).reshape(2, -1)
            powers = (x / np.exp(grid[0, :, None])) ** grid[1, :, None]
            curves = powers / (1 + powers) if is_logistic else -np.expm1(-powers)
            unexplained = _compute_unexplained(curves, y)
            best = unexplained.argmin()
            results.append((float(unexplained[best]), curves[best]))
            step = (high - low) / (_GRID_SIZE - 1)
            low, high = np.maximum(grid[:, best] - step, bounds[:, 0]), np.minimum(grid[:, best] + step, bounds[:, 1])
    return min(results, key=lambda result: result[0])


def _compute_unexplained(regressors: Matrix, centered_y: Vector) -> Vector:
    """Return 1 - R² of the line in each row of `regressors`, shape (k, n)."""
    centered = regressors - regressors.mean(axis=1, keepdims=True)
    r2 = np.square(centered @ centered_y) / (np.square(centered).sum(axis=1).clip(1e-20) * (centered_y @ centered_y))
    return np.asarray((1 - r2).clip(1e-14))
