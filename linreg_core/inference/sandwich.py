"""The scores of a least-squares solution, summed in passes over the design, and the covariance that they give."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg
lazy from scipy import sparse

from linreg_core.arrays import Indices, Matrix, Values, Vector
from linreg_core.errors import ModelError
from linreg_core.inference.covariance import Covariance
from linreg_core.inference.covariance_types import CovarianceType, Scores
from linreg_core.linalg.absorption import MAX_EXACT_LEVELS
from linreg_core.linalg.block import Block, QuadraticForm
from linreg_core.linalg.column_space import MAX_LEVERAGE
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.factorization import TOLERANCE
from linreg_core.linalg.least_squares import Solution
from linreg_core.linalg.within_design import WithinDesign

MAX_CLUSTER_CELLS = 8_000_000  # of the clusters' sums in memory. More clusters take several passes


class Clustering(NamedTuple):
    """The cluster of each row of the input. Training rows have codes below `size`. Streamed parts carry their own."""

    codes: Indices | None
    size: int


@dataclass(frozen=True)
class RowKeys:
    """The times and the clusters of the input's rows, where the model has them.

    clusterings: one for each cluster column, and with two columns a third for their intersection.
    cluster_columns: the design columns that span the clusters' own effects.
    nested_factors: the indices of the absorbed factors that lie within clusters.
    """

    times: Values | None = None
    clusterings: Sequence[Clustering] = ()
    cluster_columns: Sequence[int] = ()
    nested_factors: Sequence[int] = ()


class DesignScores(Scores):
    """Scores are summed in the design's own columns, and rotated into Q first only if those are ill-conditioned."""

    def __init__(self, solution: Solution, keys: RowKeys) -> None:
        self._solution, self._keys, self._design = solution, keys, solution.design
        self.row_count, self.rank = solution.design.row_count, solution.factorization.rank
        self.cluster_counts = [clustering.size for clustering in keys.clusterings]
        if isinstance(design := solution.design, WithinDesign):
            self.absorbed_df = design.absorbed_df
            self.nested_df = sum(design.absorption.level_counts[index] - 1 for index in keys.nested_factors)
        self.unit_leverage_rows = list[Vector]()  # the rows of Q that `sum_rows` found undefined
        self._inverse = solution.factorization.padded_inverse
        self._is_rotated = solution.factorization.gram_error > TOLERANCE
        self._width = self.rank if self._is_rotated else self._design.column_count

    @property
    def residual_squares(self) -> Values:
        return np.asarray(self._solution.residual_norm**2)

    def sum_rows(self, scale_by_leverage: Callable[[Values], Values] | None = None) -> Matrix:
        if scale_by_leverage is None:
            return self._to_q(self._design.compute_gram(self._compute_scores, self.rank if self._is_rotated else None))
        if isinstance(design := self._design, WithinDesign) and not design.absorption.has_exact_variances:
            raise ModelError(
                f"HC3 errors need each row's exact leverage, which allows at most {MAX_EXACT_LEVELS:,} absorbed levels "
                "beside those of the largest column. Choose HC1 or clustered errors."
            )
        hat_form, absorbed_leverage = QuadraticForm(self._inverse), design.absorbed_leverage

        def sum_part(part: DesignMatrix) -> tuple[Matrix, list[Vector]]:
            total, unit_rows = np.zeros((self._width,) * 2), list[Vector]()
            for block in part.iterate_blocks(as_dense=self._is_rotated):
                leverage = hat_form.evaluate_rows(block)
                if absorbed_leverage is not None:
                    leverage += absorbed_leverage[block.rows]
                is_unit = leverage > MAX_LEVERAGE
                if is_unit.any():
                    selectors = np.flatnonzero(is_unit)[:, None] == np.arange(block.row_count)
                    unit_rows += list(block.multiply_transposed(selectors.astype(np.float64)) @ self._inverse)
                    leverage[is_unit] = 0
                factors = scale_by_leverage(leverage)
                factors[is_unit] = 0
                self._compute_scores(block, factors).add_gram(total)
            return total, unit_rows

        total, self.unit_leverage_rows = self._design.sum_parts(
            sum_part, lambda first, second: (first[0] + second[0], first[1] + second[1])
        )
        return self._to_q(total)

    def sum_series(self, transform: Callable[[Iterator[Values]], Iterator[Values]]) -> Matrix:
        design, total = self._design, np.zeros((self._width,) * 2)
        if (times := self._keys.times) is not None:
            design = replace(design, rows=design.row_indices[np.argsort(times[design.rows], kind="stable")])
        blocks = design.iterate_blocks(as_dense=True)
        for values in transform(self._compute_scores(block).to_dense() for block in blocks):
            total += values @ values.T
        return self._to_q(total)

    def sum_clusters(self, index: int) -> Matrix:
        codes, count = self._keys.clusterings[index]
        if count == self.row_count:
            return self.sum_rows()
        design, total = replace(self._design, cluster_codes=codes), np.zeros((self._width,) * 2)
        # A category with many levels adds at most one nonzero sum for each row, however many clusters there are.
        sparse_width = design.dense_width + math.ceil(len(design.terms) * self.row_count / count)
        is_sparse = not self._is_rotated and count * self._width > MAX_CLUSTER_CELLS and 4 * sparse_width < self._width
        step = max(1, MAX_CLUSTER_CELLS // max(1, sparse_width if is_sparse else self._width))
        for start in range(0, count, step):
            clusters = range(start, min(start + step, count))
            sum_part = self._sum_sparsely if is_sparse else self._sum_densely
            sums = design.sum_parts(partial(sum_part, clusters, len(clusters) < count), operator.iadd)
            if is_sparse:
                total += _compute_sparse_gram(sums)
            else:
                Block(slice(None), self._width, sums, np.arange(self._width)).add_gram(total)
        return self._to_q(total)

    def _iterate_cluster_scores(
        self, clusters: range, is_subset: bool, part: DesignMatrix
    ) -> Iterator[tuple[Block, Indices]]:
        """Yield the scores of the rows in `clusters`, each block with its rows' indices into `clusters`."""
        codes = part.cluster_codes
        assert codes is not None
        if is_subset:
            row_codes = codes[part.rows]
            part = replace(part, rows=part.row_indices[(row_codes >= clusters.start) & (row_codes < clusters.stop)])
        for block in part.iterate_blocks(as_dense=self._is_rotated):
            yield self._compute_scores(block), codes[block.rows] - clusters.start

    def _sum_densely(self, clusters: range, is_subset: bool, part: DesignMatrix) -> Matrix:
        """Return the total score of each of `clusters`, shape (width, len(clusters))."""
        sums = np.zeros((self._width, len(clusters)))
        for scores, groups in self._iterate_cluster_scores(clusters, is_subset, part):
            scores.add_group_sums(sums, groups)
        return sums

    def _sum_sparsely(self, clusters: range, is_subset: bool, part: DesignMatrix) -> sparse.csr_array:
        """Return the transpose of what `_sum_densely` does, as a sparse matrix."""
        shape = (len(clusters), self._width)
        sums = sparse.csr_array(shape)
        for scores, groups in self._iterate_cluster_scores(clusters, is_subset, part):
            columns = [np.repeat(scores.dense_indices, scores.row_count), *(item.indices for item in scores.sparse)]
            values = np.concatenate([scores.dense.ravel(), *(item.values for item in scores.sparse)])
            cells = np.tile(groups, len(scores.dense) + len(scores.sparse)), np.concatenate(columns)
            sums += sparse.csr_array((values, cells), shape)
        return sums

    def _compute_scores(self, block: Block, factors: Vector | float = 1.0) -> Block:
        residuals = block.multiply_vector(-self._solution.multipliers.high) * factors
        columns = block.multiply_matrix(self._inverse) if self._is_rotated else block.drop_response()
        return columns.scale_rows(residuals)

    def _to_q(self, total: Matrix) -> Matrix:
        return total if self._is_rotated else self._inverse.T @ total @ self._inverse


def estimate_sandwich(solution: Solution, covariance_type: CovarianceType, keys: RowKeys) -> Covariance:
    """Return the covariance of a least-squares `solution`. Classical errors take no pass over the rows."""
    scores = DesignScores(solution, keys)
    covariance_type.check_scores(scores)
    description, df = covariance_type.describe_errors(scores), covariance_type.count_df(scores)
    sigma = solution.residual_norm / math.sqrt(solution.df_resid) if solution.df_resid else math.nan
    if not (covariance_type.is_robust and sigma > 0 and scores.rank):
        return Covariance(description, df, sigma)
    variance = covariance_type.compute_variance(scores)
    undefined_directions = np.reshape(scores.unit_leverage_rows, (-1, scores.rank)).T
    is_two_way, is_absorbed, is_repaired = len(keys.clusterings) > 1, scores.absorbed_df is not None, False
    if is_absorbed and (is_two_way or keys.nested_factors):
        # The residuals sum to zero within a level, so the sandwich misses the variance of the average effect.
        constant_variance = max(variance[0, 0], sigma**2)
        variance[0] = variance[:, 0] = 0
        variance[0, 0] = constant_variance
    directions = _find_cluster_directions(solution, keys.cluster_columns) if keys.cluster_columns else None
    if is_two_way:
        if directions is not None and not is_absorbed:  # the variance along them is invalid, and often negative
            projection = np.eye(scores.rank) - directions @ directions.T
            variance = projection @ variance @ projection
        is_repaired = _repair_variance(variance, solution, int(is_absorbed))
    if directions is not None:
        # Each cluster's scores sum to zero along its own effects, so the sandwich has none of their sampling variance.
        variance = variance + sigma**2 * directions @ directions.T
    covariance = Covariance.from_matrix(description, df, sigma, variance, undefined_directions)
    return replace(covariance, untestable_directions=directions, is_repaired=is_repaired)


def _find_cluster_directions(solution: Solution, columns: Sequence[int]) -> Matrix:
    """Return an orthonormal basis, in the coordinates of Q, of the design's `columns`."""
    coordinates = solution.factorization.coordinates[:, list(columns)]
    if solution.factorization.is_kept[list(columns)].all():
        return np.asarray(np.linalg.qr(coordinates).Q)
    norms = np.linalg.norm(coordinates, axis=0)
    return np.asarray(linalg.orth(coordinates / np.where(norms > 0, norms, 1), rcond=1e-9))


def _repair_variance(variance: Matrix, solution: Solution, start: int) -> bool:
    """Set any negative eigenvalue of the covariance of the coefficients from `start` on to zero, in place.

    Return whether there was one. As in fixest and in sandwich with `fix = TRUE`, they are those in the original units.
    """
    block, factorization = variance[start:, start:], solution.factorization
    if not len(block) or (eigenvalues := np.linalg.eigvalsh(block))[0] >= -1e-12 * abs(eigenvalues[-1]):
        return False
    to_raw = solution.design.to_original_units(factorization.raw_inverse.T).T[factorization.is_kept[:-1]]
    to_raw = to_raw[start:, start:] / np.abs(to_raw[start:]).max()
    eigenvalues, eigenvectors = np.linalg.eigh(to_raw @ block @ to_raw.T)
    correction = np.linalg.solve(to_raw, eigenvectors * np.sqrt(np.maximum(-eigenvalues, 0)))
    block += correction @ correction.T
    return True


def _compute_sparse_gram(matrix: sparse.csr_array) -> Matrix:
    """Return `matrix`.T @ `matrix`. Rows with many nonzero entries are faster as dense blocks."""
    width = matrix.shape[1]
    is_full = np.diff(matrix.indptr) > width // 10
    full_rows, others = matrix[is_full], matrix[~is_full]
    gram, step = (others.T @ others).toarray(), MAX_CLUSTER_CELLS // width
    for start in range(0, full_rows.shape[0], step):
        block = full_rows[start : start + step].toarray()
        gram += block.T @ block
    return np.asarray(gram)
