"""The interface of an estimator."""

from collections.abc import Callable
from enum import Flag, auto
from typing import ClassVar

from linreg_core.inference.covariance import Covariance
from linreg_core.inference.covariance_types import CovarianceType
from linreg_core.inference.folds import FoldKeys
from linreg_core.inference.sandwich import RowKeys
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.least_squares import Solution
from linreg_core.spec_value import SpecValue


class Capability(Flag):
    """What holds for some estimators only. Coefficients, tests, predictions and charts work with all."""

    # The fitted values are an orthogonal projection. R², sums of squares, the likelihood, the checks, influence,
    # leave-one-out errors and cross-validation from Gram matrices rest on that.
    PROJECTION = auto()
    # It reads the rows only through `DesignMatrix.reduce_parts`.
    STREAMING = auto()


class Estimator(SpecValue):
    """If `is_penalized`, there can be more coefficients than rows, and none has a standard error."""

    capabilities: ClassVar[Capability] = Capability(0)
    is_penalized: ClassVar[bool] = False

    def describe_method(self, is_weighted: bool) -> str:
        """Return the end of the sentence "The model is fitted by ..."."""
        raise NotImplementedError

    def solve_design(self, design: DesignMatrix) -> Solution:
        """Return the coefficients, on the factorization of `design` itself. Raises ModelError if there are none."""
        raise NotImplementedError

    def tune_and_solve(self, design: DesignMatrix, find_fold_keys: Callable[[], FoldKeys]) -> Solution:
        """Return what `solve_design` does. An estimator that tunes itself overrides this, to use the model's folds."""
        return self.solve_design(design)

    def estimate_covariance(self, solution: Solution, covariance_type: CovarianceType, keys: RowKeys) -> Covariance:
        """Return the covariance of a result of `solve_design`. Raises ModelError for a type that does not apply."""
        raise NotImplementedError
