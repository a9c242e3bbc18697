"""The covariance of the coefficients, from which every test, interval and band follows.

It is stored in the coordinates of Q = ZW and in the design's scaled units, so that no digit is lost. There a contrast c
of the coefficients is the row cW, and the classical covariance is σ² times the identity.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from linreg_core.arrays import Matrix, Vector, compute_row_norms, divide_or_nan
from linreg_core.linalg.block import QuadraticForm
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.factorization import Factorization

_NEGLIGIBLE = 1e-13  # a variance below this fraction of the largest is rounding


@dataclass(frozen=True)
class Covariance:
    """The matrix `root` @ `root`.T, or `sigma`² times the identity if `root` is None.

    description: the kind of standard errors, for a sentence.
    df: the degrees of freedom of t and F tests.
    sigma: the residual standard deviation.
    undefined_directions: shape (rank, k), the directions in which the variance is unknown. It is given with `root`.
    untestable_directions: shape (rank, k), those in which `root` is only the classical variance. It serves for
        predictions, and not for coefficients or tests.
    is_repaired: whether negative eigenvalues were set to zero.
    """

    description: str
    df: int
    sigma: float
    root: Matrix | None = None
    undefined_directions: Matrix | None = None
    untestable_directions: Matrix | None = None
    is_repaired: bool = False

    @classmethod
    def from_matrix(cls, description: str, df: int, sigma: float, matrix: Matrix, undefined_directions: Matrix) -> Self:
        variances, directions = np.linalg.eigh(matrix)
        root = directions * np.sqrt(np.where(variances > _NEGLIGIBLE * variances[-1] / 10, variances, 0))
        return cls(description, df, sigma, root, undefined_directions)

    def multiply_root(self, contrasts: Matrix) -> Matrix:
        """Return a square root of the covariance matrix of the rows of `contrasts`, shape (k, rank)."""
        return contrasts * self.sigma if self.root is None else contrasts @ self.root

    def compute_errors(self, contrasts: Matrix) -> Vector:
        """Return the standard error of each row of `contrasts`, shape (k, rank). It is NaN where undefined."""
        if self.root is None or self.undefined_directions is None:
            return compute_row_norms(contrasts) * self.sigma
        products = (contrasts, contrasts @ self.root, contrasts @ self._invalid_directions)
        return self._mask_undefined(*(compute_row_norms(product) ** 2 for product in products))

    def compute_row_errors(self, factorization: Factorization, design: DesignMatrix) -> Vector:
        """Return the standard error of the fitted value at each row of `design`."""
        leverage = factorization.compute_leverage(design)
        if self.root is None or self.undefined_directions is None:
            return np.asarray(np.sqrt(leverage) * self.sigma)
        forms = (QuadraticForm(factorization.padded_inverse @ root) for root in (self.root, self.undefined_directions))
        return self._mask_undefined(leverage, *(design.map_rows(form.evaluate_rows) for form in forms))

    def test_estimates(self, estimates: Vector, errors: Vector, level: float) -> dict[str, Vector]:
        """Return the numeric columns of a coefficient table: two-sided t tests, and intervals at `level`."""
        statistics, margins = divide_or_nan(estimates, errors), compute_critical_t(self.df, level) * errors
        return {
            "estimate": estimates,
            "std_error": errors,
            "statistic": statistics,
            "p_value": 2 * special.stdtr(self.df, -np.abs(statistics)),
            "ci_low": estimates - margins,
            "ci_high": estimates + margins,
        }

    def run_wald_test(self, directions: Matrix, effects: Vector, df: int) -> tuple[float, float]:
        """Return F and p for the last `df` of the orthonormal columns `directions`, adjusted for the earlier ones."""
        if not (df and self.sigma > 0):
            return math.nan, math.nan
        coordinates = effects @ directions
        if self.root is None or self.undefined_directions is None:
            coordinates /= self.sigma
        else:
            root = directions.T @ self.root
            is_singular = np.linalg.svd(root, compute_uv=False)[-1] ** 2 <= _NEGLIGIBLE * self._max_variance
            if is_singular or np.square(directions.T @ self._invalid_directions).sum() > _NEGLIGIBLE:
                return math.nan, math.nan
            coordinates = np.linalg.solve(np.asarray(np.linalg.qr(root.T, mode="r")).T, coordinates)
        statistic = float(np.square(coordinates[-df:]).sum()) / df
        return statistic, float(special.fdtrc(df, self.df, statistic))

    @property
    def _invalid_directions(self) -> Matrix:
        return np.hstack([item for item in (self.undefined_directions, self.untestable_directions) if item is not None])

    @property
    def _max_variance(self) -> float:
        return 0.0 if self.root is None else max(float(np.square(self.root[:, -1:]).sum()), self.sigma**2)

    def _mask_undefined(self, squared_norms: Vector, variances: Vector, undefined_parts: Vector) -> Vector:
        """Return the square roots of `variances`, with NaN where one is only rounding or has an undefined part."""
        thresholds = _NEGLIGIBLE * squared_norms
        is_defined = (variances >= thresholds * self._max_variance) & (undefined_parts <= thresholds)
        return np.where(is_defined, np.sqrt(variances), np.nan)


# Of an estimator that has no standard errors. Every test and interval is then NaN.
NO_COVARIANCE = Covariance("not estimated", 0, math.nan)


def compute_critical_t(df: int, level: float) -> float:
    """Return the half-width, in standard errors, of a two-sided interval at `level`. It is NaN for `df` = 0."""
    return -float(special.stdtrit(df, (1 - level) / 2)) if df else math.nan
