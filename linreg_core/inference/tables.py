"""The statistics in a fit's tables: coefficients, joint tests, the summary and influence, each derived once."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from linreg_core.arrays import Matrix, Vector, divide_or_nan
from linreg_core.inference.covariance import NO_COVARIANCE, Covariance
from linreg_core.linalg.least_squares import Solution
from linreg_core.linalg.within_design import WithinDesign

_COEFFICIENT_COLUMNS = pd.Index(["term", "estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"])
_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


@dataclass(frozen=True)
class Summary:
    """Statistics of the training rows. Without an intercept, `r2` and `adj_r2` are uncentered."""

    n: int
    df_model: int
    df_resid: int
    r2: float
    adj_r2: float
    r2_centred: bool
    f_statistic: float
    f_p_value: float
    sigma: float
    rmse: float
    mae: float
    log_likelihood: float
    aic: float
    bic: float
    df_tests: int  # of t, F and the intervals: the cluster count minus 1, or else df_resid

    @property
    def predictors_r2(self) -> float:
        """The share that the predictors explain: of the variation within any absorbed effects, or else of all."""
        return self.r2


@dataclass(frozen=True)
class WithinSummary(Summary):
    """`r2` and `adj_r2` include the absorbed effects. `r2_within`, `df_model` and the F test are of the predictors."""

    r2_within: float

    @property
    def predictors_r2(self) -> float:
        return self.r2_within


class JointTest(NamedTuple):
    """A Wald test of `df` coefficients. `norm` is the square root of their sum of squares, in the response's units."""

    df: int
    norm: float
    statistic: float
    p_value: float


class ResidualSums(NamedTuple):
    """The training residuals' unweighted mean absolute value and RMS, and the sum of the logs of the weights' roots."""

    mae: float
    rmse: float
    log_sqrt_weights: float


def build_coefficient_table(solution: Solution, covariance: Covariance, names: list[str], level: float) -> pd.DataFrame:
    factorization = solution.factorization
    scaled = np.array([solution.raw_coefficients, covariance.compute_errors(factorization.raw_inverse)])
    if solution.is_perfect:  # with no noise to hide it, a true zero would show as 1e-17
        scaled[0, np.abs(scaled[0]) <= solution.rounding_norm * factorization.unit_errors] = 0
    if len(factorization.aliases):
        scaled[:, ~factorization.is_kept[:-1]] = np.nan
    estimates, errors = solution.design.to_original_units(scaled)
    numbers = np.array(list(covariance.test_estimates(estimates, errors, level).values()))
    # The usual constructors would take a fifth of a small fit's time.
    text = pd.arrays.ArrowStringArray(pa.array(names, pa.large_string()), dtype=_TEXT)  # type: ignore[call-arg]
    blocks = [(text, np.arange(1)), (numbers, np.arange(1, len(_COEFFICIENT_COLUMNS)))]
    table: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(len(names)), _COEFFICIENT_COLUMNS.view())
    return table


def compute_covariance_matrix(solution: Solution, covariance: Covariance, errors: Vector) -> Matrix:
    """Return the coefficients' covariance in original units, shape (p, p), with NaN where `errors` has NaN."""
    root = solution.design.to_original_units(covariance.multiply_root(solution.factorization.raw_inverse).T)
    with np.errstate(over="ignore", invalid="ignore"):
        matrix: Matrix = root.T @ root
    matrix[np.isnan(errors)] = matrix[:, np.isnan(errors)] = np.nan
    return matrix


def run_joint_test(
    solution: Solution, covariance: Covariance, terms: Sequence[int], omitted_terms: Sequence[int] = ()
) -> JointTest:
    """Test the coefficients of `terms` in the model without `omitted_terms`. Both are indices of the design's terms."""
    factorization, slices = solution.factorization, solution.design.slices

    def list_columns(indices: Sequence[int]) -> list[int]:
        columns = (column for index in indices for column in range(slices[index].start, slices[index].stop))
        return [column for column in columns if factorization.is_kept[column]]

    if not (df := len(tested_columns := list_columns(terms))):
        return JointTest(0, math.nan, math.nan, math.nan)
    directions = np.linalg.qr(factorization.padded_inverse[list_columns(omitted_terms) + tested_columns].T).Q
    return run_subspace_test(solution, covariance, directions, df)


def run_subspace_test(solution: Solution, covariance: Covariance, directions: Matrix, df: int) -> JointTest:
    """Test the last `df` of the orthonormal `directions`, shape (rank, k), adjusted for the earlier ones."""
    norm = float(np.linalg.norm(solution.effects @ directions[:, -df:])) * solution.response_scale
    return JointTest(df, norm, *covariance.run_wald_test(directions, solution.effects, df))


def compute_total_norm(solution: Solution) -> float:
    """Return the square root of the total sum of squares in scaled units, or NaN if the response is constant."""
    total_norm = math.hypot(solution.explained_norm, solution.residual_norm)
    return total_norm if total_norm > solution.factorization.input_errors[-1] else math.nan


def summarize_solution(solution: Solution, covariance: Covariance, sums: ResidualSums, is_projection: bool) -> Summary:
    """Return the summary. R² and the likelihood are NaN unless the fitted values are an orthogonal projection."""
    design, rank, df_resid = solution.design, solution.factorization.rank, solution.df_resid
    row_count, df_model = design.row_count, rank - design.has_intercept
    r2 = (solution.explained_norm / compute_total_norm(solution)) ** 2 if is_projection else math.nan
    slope_directions = np.eye(rank)[:, int(design.has_intercept) :]
    f_statistic, f_p_value = covariance.run_wald_test(slope_directions, solution.effects, df_model)
    weighted_rmse = solution.response_scale * solution.residual_norm / math.sqrt(row_count)
    log_likelihood = math.nan
    if weighted_rmse and is_projection:
        log_likelihood = sums.log_sqrt_weights - row_count * (math.log(weighted_rmse) + (math.log(math.tau) + 1) / 2)
    parameter_count = rank + design.absorbed_df + 1  # R counts the residual variance too
    summary = Summary(
        n=row_count,
        df_model=df_model,
        df_resid=df_resid,
        r2=r2,
        adj_r2=r2 - (1 - r2) * df_model / df_resid if df_resid else math.nan,
        r2_centred=design.has_intercept,
        f_statistic=f_statistic,
        f_p_value=f_p_value,
        sigma=solution.response_scale * covariance.sigma,
        rmse=weighted_rmse if design.sqrt_weights is None else sums.rmse,
        mae=sums.mae,
        log_likelihood=log_likelihood,
        aic=2 * parameter_count - 2 * log_likelihood,
        bic=math.log(row_count) * parameter_count - 2 * log_likelihood,
        df_tests=covariance.df,
    )
    return _add_absorbed_effects(summary, solution, design) if isinstance(design, WithinDesign) else summary


def _add_absorbed_effects(within: Summary, solution: Solution, design: WithinDesign) -> WithinSummary:
    has_variation = design.response_norm > solution.factorization.input_errors[-1]
    unexplained = (solution.residual_norm / design.response_norm) ** 2 if has_variation else math.nan
    overall: dict[str, Any] = {
        "r2": 1 - unexplained,
        "adj_r2": 1 - unexplained * (within.n - 1) / within.df_resid if within.df_resid else math.nan,
    }
    return WithinSummary(**asdict(within) | overall, r2_within=within.r2)


def summarize_penalized(solution: Solution, sums: ResidualSums) -> Summary:
    """Return the summary of a penalized fit. `df_model` counts its nonzero slopes, and no test or criterion applies."""
    summary = summarize_solution(solution, NO_COVARIANCE, sums, is_projection=False)
    return replace(
        summary,
        df_model=int(np.count_nonzero(solution.raw_coefficients[int(solution.design.has_intercept) :])),
        r2=(solution.explained_norm / compute_total_norm(solution)) ** 2,
    )


def studentize_residuals(standardized_residuals: Vector, df_resid: int) -> Vector:
    """Rescale each residual by σ as estimated without its row. The value is NaN where the other rows fit exactly."""
    remainders = df_resid - standardized_residuals**2
    is_defined = (remainders > 1e-12 * df_resid) & (df_resid > 1)
    return standardized_residuals * np.sqrt((df_resid - 1) / np.where(is_defined, remainders, math.nan))


def compute_cooks_distance(standardized_residuals: Vector, leverage: Vector, rank: int) -> Vector:
    """Return how far the fitted values move when each row is deleted. The value is NaN where `leverage` is 1."""
    return standardized_residuals**2 * divide_or_nan(leverage, (1 - leverage) * rank)
