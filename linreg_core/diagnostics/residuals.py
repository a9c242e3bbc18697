"""The numerics of residual analysis: scaled residuals, their moments, added-variable tests and a smoother."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from linreg_core.arrays import Matrix, Vector
from linreg_core.results.fit import Fit

_RANK_TOLERANCE = 1e-9  # an added column is redundant if the model leaves less than this fraction of its sum of squares
_LOESS_MAX_ROWS = 5_000
_LOESS_GRID_SIZE = 41


@dataclass(frozen=True)
class AddedVariableTest:
    """The F test of adding k columns to a fitted model.

    Attributes:
        df: The rank that the columns add.
        df_resid: The residual degrees of freedom of the extended model.
        explained_sum_sq: The reduction in the residual sum of squares.
        residual_sum_sq: The residual sum of squares of the extended model.
        coefficients: The coefficients of the added columns, shape (k,).
    """

    df: int
    df_resid: int
    explained_sum_sq: float
    residual_sum_sq: float
    coefficients: Vector

    @property
    def f_statistic(self) -> float:
        if not self.df or self.df_resid < 1:
            return math.nan
        return self.explained_sum_sq / self.df / max(self.residual_sum_sq / self.df_resid, 1e-300)

    def compute_p_value(self, variance_inflation: float = 1.0) -> float:
        """Return the p-value of `f_statistic / variance_inflation`."""
        return float(special.fdtrc(self.df, self.df_resid, self.f_statistic / variance_inflation))


def run_added_variable_test(
    columns: Matrix, projections: Matrix, residuals: Vector, df_resid: int
) -> AddedVariableTest:
    """Test `columns`, shape (k, n), as further predictors without refitting (the Frisch–Waugh–Lovell theorem).

    `projections` is `ColumnSpace.project_vectors` of them. `residuals`, shape (n,), and `df_resid` are the fit's.
    """
    gram = np.einsum("in,jn->ij", columns, columns)
    norms = np.sqrt(np.where(np.diagonal(gram) > 0, np.diagonal(gram), 1))
    eigenvalues, eigenvectors = np.linalg.eigh((gram - projections @ projections.T) / np.outer(norms, norms))
    is_independent = eigenvalues > _RANK_TOLERANCE
    whitening = eigenvectors[:, is_independent] / np.sqrt(eigenvalues[is_independent]) / norms[:, None]
    effects = np.einsum("in,n->i", columns, residuals) @ whitening
    explained_sum_sq = float(effects @ effects)
    residual_sum_sq = max(float(np.square(residuals).sum()) - explained_sum_sq, 0)
    df = len(effects)
    return AddedVariableTest(df, df_resid - df, explained_sum_sq, residual_sum_sq, whitening @ effects)


def compute_scaled_residuals(fit: Fit) -> Vector:
    """Return the weighted residuals of the training rows divided by the residual SD, shape (n,)."""
    return np.asarray(fit.weighted_residuals[fit.rows.training] / fit.sigma)


def collect_regressors(fit: Fit) -> dict[str | None, Vector]:
    """Return the variables against which residuals are tested, each of shape (n,) on the training rows.

    They are each numeric predictor on the model's scale, by column name, and under None the fitted values of a model
    with several predictors. Those leave out any absorbed effects, which contain the rows' own errors.
    """
    regressors = dict[str | None, Vector]()
    for encoder, values in zip(fit.design_info.encoders, fit.variable_values, strict=True):
        if not encoder.variable.is_categorical:
            regressors.setdefault(encoder.column, values[fit.rows.training].astype(np.float64, copy=False))
    if len(fit.spec.predictors) > 1 and fit.explained_norm > 1e-6 * fit.sigma * math.sqrt(fit.df_resid):
        # Rows with equal predictors must tie, but the rounding error of a fitted value depends on the row's residual.
        fitted = fit.within_fitted[fit.rows.training]
        resolution = 1e-5 * np.abs(fit.residuals[fit.rows.training]).mean()
        regressors[None] = np.rint(fitted / resolution) * resolution if resolution else fitted
    return regressors


def compute_skewness_and_kurtosis(values: Vector) -> tuple[float, float]:
    """Return the skewness and the excess kurtosis, without bias correction. Both are NaN for constant `values`."""
    centred = values - values.mean()
    squares = centred * centred
    variance = float(squares.mean()) or math.nan
    return float((squares * centred).mean()) / variance**1.5, float(np.square(squares).mean()) / variance**2 - 3


def compute_autocorrelations(residuals: Vector, max_lag: int) -> Vector:
    """Return the autocorrelations about zero at lags 1 to `max_lag`. They are NaN if all `residuals` are zero."""
    products = [np.einsum("i,i", residuals[lag:], residuals[:-lag]) for lag in range(1, max_lag + 1)]
    return np.asarray(np.array(products) / (np.einsum("i,i", residuals, residuals) or math.nan))


def compute_loess(x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """Return a grid of quantiles of `x`, and the local linear regression of `y` at each.

    This is LOESS with tricube weights and no robustness iterations, on a seeded sample if there are many rows. Both
    arrays are empty if `x` is constant or fewer than six rows are finite.
    """
    indices = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(indices) > _LOESS_MAX_ROWS:
        indices = np.random.default_rng(0).choice(indices, _LOESS_MAX_ROWS, replace=False)
    if len(indices) < 6 or not np.ptp(x[indices]):
        return np.empty(0), np.empty(0)
    x, y = x[indices], y[indices]
    grid = np.unique(np.quantile(x, np.linspace(0, 1, _LOESS_GRID_SIZE), method="nearest"))
    offsets = (x - grid[:, None]) / np.ptp(x)
    span = 0.7 if len(x) < 300 else 0.35
    bandwidths = np.quantile(np.abs(offsets), span, axis=1, keepdims=True)
    weights = np.maximum(1 - np.abs(offsets / (1.0001 * bandwidths + 1e-12)) ** 3, 0) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    mean_offsets = (weights * offsets).sum(axis=1)
    offsets -= mean_offsets[:, None]
    slopes = (weights * offsets * y).sum(axis=1) / ((weights * offsets * offsets).sum(axis=1) + 1e-12)
    return grid, (weights * y).sum(axis=1) - slopes * mean_offsets
