"""Huber's M-estimator by iterative reweighting, with the tuning, scale and standard errors of R's MASS::rlm."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from linreg_core.arrays import Vector
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Estimator
from linreg_core.inference.covariance import Covariance
from linreg_core.inference.covariance_types import CovarianceType
from linreg_core.inference.sandwich import RowKeys, estimate_sandwich
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.least_squares import Solution, solve_least_squares

TUNING = 1.345

_MAX_ITERATIONS = 60
_NORMAL_MAD = 0.6745


@dataclass(frozen=True, kw_only=True)
class HuberSolution(Solution):
    """`reweighted` is the last weighted fit. `scaled_residuals` are in units of `scale`, which is in scaled units."""

    reweighted: Solution
    mean_weight: float
    scale: float
    scaled_residuals: Vector


@dataclass(frozen=True)
class Huber(Estimator):
    """`progress` is called with the estimated fraction done."""

    progress: Callable[[float], object] | None = field(default=None, compare=False)

    def describe_method(self, is_weighted: bool) -> str:
        return "weighted Huber regression" if is_weighted else "Huber regression"

    def solve_design(self, design: DesignMatrix) -> HuberSolution:
        start = solution = solve_least_squares(design)
        design, rows = start.design, design.rows
        weights = np.ones(len(design.values[-1]))
        sqrt_weights = np.ones(len(weights)) if design.sqrt_weights is None else design.sqrt_weights
        residual_factors = sqrt_weights[rows] / start.response_scale
        residuals = start.compute_residuals(design, rows) * residual_factors
        min_scale = 1e-9 * start.residual_norm / math.sqrt(start.df_resid) if start.residual_norm else math.inf
        for iteration in range(_MAX_ITERATIONS):
            if self.progress:
                self.progress(1 - 0.8**iteration)
            if not (scale := float(np.median(np.abs(residuals))) / _NORMAL_MAD) > min_scale:
                raise ModelError("Half the rows or more fit exactly.")
            weights[rows] = TUNING / np.maximum(np.abs(residuals) / scale, TUNING)
            solution = solve_least_squares(replace(design, sqrt_weights=sqrt_weights * np.sqrt(weights)))
            if not np.array_equal(solution.factorization.is_kept, start.factorization.is_kept):
                raise ModelError("The terms become collinear when the outliers are downweighted.")
            previous, residuals = residuals, solution.compute_residuals(design, rows) * residual_factors
            if np.square((residuals - previous) / scale).sum() < 1e-8:  # no estimate moved by 0.0001 standard errors
                break
        return HuberSolution(
            start.factorization,
            solution.multipliers,
            float(np.linalg.norm(residuals)),
            reweighted=solution,
            mean_weight=float(weights[rows].mean()),
            scale=scale,
            scaled_residuals=residuals / scale,
        )

    def estimate_covariance(self, solution: Solution, covariance_type: CovarianceType, keys: RowKeys) -> Covariance:
        """A robust `covariance_type` is applied to the last weighted fit."""
        assert isinstance(solution, HuberSolution)
        factorization, residuals = solution.factorization, solution.scaled_residuals
        weighted = estimate_sandwich(solution.reweighted, covariance_type, keys)
        inlier_fraction = float(np.mean(np.abs(residuals) <= TUNING))
        if weighted.root is None or weighted.undefined_directions is None:
            sigma = solution.scale * math.sqrt(np.square(residuals.clip(-TUNING, TUNING)).sum() / solution.df_resid)
            correction = 1 + factorization.rank * (1 - inlier_fraction) / (inlier_fraction * (len(residuals) - 1))
            root = np.eye(factorization.rank) * sigma * correction / inlier_fraction
            undefined_directions = root[:, :0]
        else:
            rotation = factorization.triangle[:-1, :-1] @ solution.reweighted.factorization.inverse
            root = rotation @ weighted.root * solution.mean_weight / inlier_fraction
            undefined_directions = rotation @ weighted.undefined_directions
        return Covariance(weighted.description, weighted.df, solution.scale, root, undefined_directions)
