"""The sampling distribution of the first slope: by Monte Carlo simulation, and its theoretical power.

Samples are generated and fitted in batches, as arrays of shape (samples, n).
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import special

from linreg_core.arrays import Mask, Matrix, Values, Vector
from linreg_core.datasets.synthetic import PREDICTOR_MEAN, RandomStreams, Synthetic
from linreg_core.errors import ModelError
from linreg_core.inference.covariance import compute_critical_t
from linreg_core.inference.covariance_types import COVARIANCE_TYPES, Scores
from linreg_core.linalg.column_space import MAX_LEVERAGE

MAX_SAMPLE_SIZE = 10**9

_MAX_REPEATS = 100_000
_MAX_BATCH_CELLS = 100_000
_MAX_BATCH_SIZE = 1_000
_MAX_DENSITY_SAMPLES = 1_000
_QUADRATURE_NODES = (np.arange(32) + 0.5) / 32  # probabilities, for the midpoint rule


@dataclass(frozen=True, eq=False)
class Repeats:
    """The fits to repeated samples from `truth`, with confidence intervals at `level`.

    `table` has one row per sample. `slope` is the first predictor's estimate, `height` is the prediction where every
    predictor is 0.5, and `theory` is the slope's standard deviation if the assumptions hold. The remaining columns
    are the slope's standard errors, one per covariance type.
    """

    truth: Synthetic
    level: float
    table: pd.DataFrame

    @property
    def covariance_types(self) -> list[str]:
        return list(self.table.columns[3:])

    @property
    def coverage(self) -> dict[str, float]:
        """The fraction of intervals that contain the true slope, by covariance type."""
        return {name: 1 - float(self.flag_noncovering(name).mean()) for name in self.covariance_types}

    @property
    def power(self) -> float:
        """The fraction of classical intervals that exclude zero."""
        return float(np.mean(self.table["slope"].abs() > self.compute_margins("classical")))

    def compute_margins(self, covariance_type: str) -> Vector:
        """Return the half-width of each sample's confidence interval."""
        critical_value = compute_critical_t(_count_residual_df(self.truth), self.level)
        return np.asarray(critical_value * self.table[covariance_type].to_numpy())

    def flag_noncovering(self, covariance_type: str) -> Mask:
        """Return, for each sample, whether its confidence interval excludes the true slope."""
        absolute_errors = np.abs(self.table["slope"].to_numpy() - self.truth.slopes[0])
        return np.asarray(absolute_errors > self.compute_margins(covariance_type))

    def compute_density(self, slopes: Vector) -> Vector:
        """Return the estimate's probability density at `slopes` if the assumptions hold.

        It is a mixture of normal densities, one per sample, because the standard deviation depends on the predictors.
        """
        std_deviations = self.table["theory"].to_numpy()[:_MAX_DENSITY_SAMPLES, None]
        z = (slopes - self.truth.slopes[0]) / std_deviations
        return np.asarray((np.exp(-z * z / 2) / std_deviations).mean(axis=0) / np.sqrt(2 * np.pi))

    def sample(self, index: int) -> pd.DataFrame:
        """Regenerate the data of the sample in row `index` of `table`."""
        batch_index, offset = divmod(index, _compute_batch_size(self.truth))
        return pd.DataFrame({name: values[offset] for name, values in _generate_batch(self.truth, batch_index).items()})


def repeat(
    truth: Synthetic, times: int = 1_000, level: float = 0.95, progress: Callable[[float], object] | None = None
) -> Repeats:
    """Draw `times` samples from `truth` and fit each. `progress` is called with the fraction completed."""
    if not (isinstance(times, Integral) and 1 <= int(times) <= _MAX_REPEATS):
        raise ModelError(f"times must be an integer from 1 to {_MAX_REPEATS:,}, not {times!r}.")
    if not 0 < level < 1:
        raise ModelError(f"level must be between 0 and 1, not {level!r}.")
    if _count_residual_df(truth) < 1 or not truth.noise:
        raise ModelError(f"Intervals need some noise, and at least {len(truth.x) + 2} rows.")
    batch_count = math.ceil(times / _compute_batch_size(truth))
    batches = []
    for batch_index in range(batch_count):
        if progress and batch_index % (1 + batch_count // 50) == 0:
            progress(batch_index / batch_count)
        batches.append(_simulate_batch(truth, batch_index))
    table = {name: np.concatenate([batch[name] for batch in batches])[:times] for name in batches[0]}
    return Repeats(truth, level, pd.DataFrame(table))


def _count_residual_df(truth: Synthetic) -> int:
    return truth.n - len(truth.x) - 1


def _compute_batch_size(truth: Synthetic) -> int:
    return min(max(1, _MAX_BATCH_CELLS // truth.n), _MAX_BATCH_SIZE)


def _generate_batch(truth: Synthetic, batch_index: int) -> dict[str, Values]:
    """Return each column, shape (samples, n). With autocorrelation, each sample is sorted by its first predictor."""
    columns = truth.generate_columns(RandomStreams(truth.seed, _compute_batch_size(truth), (batch_index,)))
    if not truth.autocorrelation:
        return columns
    order = np.argsort(columns[truth.x[0]])
    return {name: np.take_along_axis(values, order, -1) for name, values in columns.items()}


def _simulate_batch(truth: Synthetic, batch_index: int) -> dict[str, Vector]:
    """Return the columns of `Repeats.table` for one batch."""
    batch_fit = _fit_batch(truth, _generate_batch(truth, batch_index))
    scores = _BatchScores(batch_fit, rank=len(truth.x) + 1)
    names = ("classical", "HC3", "HAC") if truth.autocorrelation else ("classical", "HC3")
    variances = {name: COVARIANCE_TYPES[name]().compute_variance(scores) for name in names}
    return {
        "slope": batch_fit.slope,
        "height": batch_fit.central_prediction,
        "theory": truth.noise / batch_fit.slope_column_norm,
        **{name: np.sqrt(variance) / batch_fit.slope_column_norm for name, variance in variances.items()},
    }


@dataclass(frozen=True, eq=False)
class _BatchFit:
    """The least-squares fits of one batch. A vector has shape (samples,), and a matrix (samples, n)."""

    slope: Vector  # of the first predictor
    central_prediction: Vector  # where every predictor is at its population mean
    slope_column: Matrix  # q: the first predictor, orthogonalized against all other columns and normalized
    slope_column_norm: Vector  # before normalization, so that slope = q'y / norm
    residuals: Matrix
    leverage: Matrix


def _fit_batch(truth: Synthetic, columns: dict[str, Values]) -> _BatchFit:
    """Fit every sample by modified Gram–Schmidt. The first predictor comes last, so its column of Q gives its slope.

    The point at which every predictor equals its population mean undergoes the same operations as the columns.
    """
    central_prediction = columns[truth.y].mean(axis=1, keepdims=True)
    residuals = columns[truth.y] - central_prediction
    leverage = np.full((1, 1), 1 / truth.n)
    basis: list[tuple[Matrix, Matrix]] = []
    for name in reversed(truth.x):
        mean = columns[name].mean(axis=1, keepdims=True)
        column = columns[name] - mean
        center = PREDICTOR_MEAN - mean
        for basis_column, basis_center in basis:
            projection = _compute_row_dots(basis_column, column)[:, None]
            column = column - projection * basis_column
            center = center - projection * basis_center
        norm = np.sqrt(_compute_row_dots(column, column))[:, None]
        column = column / norm
        center = center / norm
        basis.append((column, center))

        coefficient = _compute_row_dots(column, residuals)[:, None]
        residuals -= coefficient * column
        central_prediction = central_prediction + coefficient * center
        leverage = leverage + column * column
    return _BatchFit((coefficient / norm)[:, 0], central_prediction[:, 0], column, norm[:, 0], residuals, leverage)


class _BatchScores(Scores):
    """The scores of the slope's column q alone, so each sum is a variance of q'y, shape (samples,)."""

    def __init__(self, batch_fit: _BatchFit, rank: int) -> None:
        self._fit, self._scores = batch_fit, batch_fit.slope_column * batch_fit.residuals
        self.row_count, self.rank = self._scores.shape[1], rank

    @property
    def residual_squares(self) -> Vector:
        return _compute_row_dots(self._fit.residuals, self._fit.residuals)

    def sum_rows(self, scale_by_leverage: Callable[[Values], Values] | None = None) -> Vector:
        scores, leverage = self._scores, self._fit.leverage
        if scale_by_leverage:
            scores = scores * scale_by_leverage(np.where(leverage > MAX_LEVERAGE, np.nan, leverage))
        return _compute_row_dots(scores, scores)

    def sum_series(self, transform: Callable[[Iterator[Values]], Iterator[Values]]) -> Vector:
        return np.asarray(sum(_compute_row_dots(values, values) for values in transform(iter([self._scores]))))


def _compute_row_dots(left: Matrix, right: Matrix) -> Vector:
    """Return the dot product of each row of `left` with the same row of `right`."""
    return np.asarray(np.einsum("sn,sn->s", left, right))


def compute_power(truth: Synthetic, sample_sizes: Values, level: float = 0.95) -> Vector:
    """Return the power of the first slope's classical t test at each of `sample_sizes`, if the assumptions hold.

    The noncentral t probability is averaged over the predictor's sum of squares. That sum is modeled as gamma, with
    the mean and variance that a uniform predictor gives. After a correlated or further predictor is partialled out,
    the remainder is closer to normal.
    """
    n = np.asarray(sample_sizes, dtype=np.float64)[:, None]
    predictor_df = n - len(truth.x)
    df_resid = predictor_df - 1
    tolerance = 1 - truth.correlation**2
    excess_kurtosis = -1.2 * tolerance**2
    gamma_shape = predictor_df / (2 + excess_kurtosis * predictor_df / n)
    sums_of_squares = special.gammaincinv(gamma_shape, _QUADRATURE_NODES) / gamma_shape * predictor_df / 12 * tolerance
    noncentrality = np.minimum(abs(truth.slopes[0]) * np.sqrt(sums_of_squares) / max(truth.noise, 1e-100), 200)
    critical_value = -special.stdtrit(df_resid, (1 - level) / 2)
    type_ii_error = np.nan_to_num(special.ncfdtr(1, df_resid, noncentrality**2, critical_value**2))
    return np.asarray(1 - type_ii_error.mean(axis=1))


def rows_needed(truth: Synthetic, power: float = 0.8, level: float = 0.95) -> int | None:
    """Return the smallest sample size at which the first slope's test has `power`, or None if it is 10⁹ or more."""
    sample_sizes = range(len(truth.x) + 2, MAX_SAMPLE_SIZE)
    index = bisect_left(sample_sizes, power, key=lambda n: compute_power(truth, np.array([n]), level)[0])
    return sample_sizes[index] if index < len(sample_sizes) else None
