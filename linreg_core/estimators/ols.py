"""Ordinary and weighted least squares."""

from dataclasses import dataclass

from linreg_core.estimators.base import Capability, Estimator
from linreg_core.inference.covariance import Covariance
from linreg_core.inference.covariance_types import CovarianceType
from linreg_core.inference.sandwich import RowKeys, estimate_sandwich
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.least_squares import Solution, solve_least_squares


@dataclass(frozen=True)
class LeastSquares(Estimator):
    """The default, which is therefore never saved or scripted."""

    capabilities = Capability.PROJECTION | Capability.STREAMING

    def describe_method(self, is_weighted: bool) -> str:
        return "weighted least squares" if is_weighted else "ordinary least squares"

    def solve_design(self, design: DesignMatrix) -> Solution:
        return solve_least_squares(design)

    def estimate_covariance(self, solution: Solution, covariance_type: CovarianceType, keys: RowKeys) -> Covariance:
        return estimate_sandwich(solution, covariance_type, keys)
