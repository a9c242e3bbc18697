"""Least squares on subsets of the columns of one Gram matrix, by the sweep operator.

Columns are standardized, and a residual sum of squares (RSS) is a fraction of the response's total sum of squares.
A group is an array of column indices that enter and leave together. Groups may overlap.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from linreg_core.arrays import Indices, Mask, Matrix, Values, Vector
from linreg_core.linalg.penalized import StandardizedGram

MIN_RSS = 1e-13  # a Gram matrix cannot resolve less, so all exact fits tie

_MIN_PIVOT = 1e-10  # a column with less variance beside the swept ones is aliased
_MAX_INFLATION = 1e6  # past this variance inflation factor, reversing a sweep loses too many digits
_MIN_ALIAS_COEFFICIENT = 1e-6


class SweptGram:
    """A regression on the columns that `is_included` marks. Those that are not aliased are `is_swept`.

    With S the swept columns, `matrix` holds -inverse(C[S, S]); beside it the coefficients of every other column on S;
    and elsewhere the covariances of their residuals. The response is last.
    """

    def __init__(self, problem: StandardizedGram) -> None:
        size, self._response_scale = len(problem.covariances), problem.response_variance**0.5 or 1.0
        self._initial = np.ones((size + 1, size + 1))
        self._initial[:-1, :-1] = problem.correlations
        self._initial[-1, :-1] = self._initial[:-1, -1] = problem.covariances / self._response_scale
        self.matrix = self._initial.copy()
        self.is_included: Mask = np.zeros(size, dtype=bool)
        self.is_swept: Mask = np.zeros(size, dtype=bool)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.is_swept))

    @property
    def rss(self) -> float:
        return max(float(self.matrix[-1, -1]), MIN_RSS)

    @property
    def slopes(self) -> Vector:
        """Shape (k,), in the units of `StandardizedGram.to_multipliers`."""
        return np.where(self.is_swept, self.matrix[-1, :-1] * self._response_scale, 0.0)

    def add_columns(self, columns: Indices) -> None:
        self.is_included[columns] = True
        self._sweep_block(*self._factor_block(columns[~self.is_swept[columns]]), sign=1)

    def remove_columns(self, columns: Indices) -> None:
        """A remaining column that was aliased with the removed `columns` is swept in their place."""
        self.is_included[columns] = False
        swept = columns[self.is_swept[columns]]
        block = -self.matrix[swept[:, None], swept]
        if block.max(initial=0) > _MAX_INFLATION:
            self.matrix, self.is_swept[:] = self._initial.copy(), False
        else:
            self._sweep_block(swept, np.linalg.cholesky(block), sign=-1)
        self.add_columns(np.flatnonzero(self.is_included))

    def score_additions(self, groups: Sequence[Indices]) -> tuple[Vector, Values]:
        """Return the RSS and the rank after adding each of `groups` alone, each of shape (len(groups),)."""
        pivots, response = self.matrix.diagonal()[:-1], self.matrix[-1, :-1]
        is_free = pivots > _MIN_PIVOT  # a swept column's entry is negative
        first_columns = [group[0] for group in groups]
        gains = (np.square(response) / np.where(is_free, pivots, np.inf))[first_columns]
        dfs = is_free[first_columns].astype(np.intp)
        for index, group in enumerate(groups):
            if len(group) > 1:
                kept, lower = self._factor_block(group[is_free[group]])
                effects = blas.dtrsv(lower, response[kept], lower=True) if len(kept) else np.empty(0)
                gains[index], dfs[index] = effects @ effects, len(kept)
        return np.maximum(self.matrix[-1, -1] - gains, MIN_RSS), self.rank + dfs

    def score_removals(self, groups: Sequence[Indices]) -> tuple[Vector, Values]:
        """Return the RSS and the rank after removing each of `groups` alone, each of shape (len(groups),)."""
        aliased = np.flatnonzero(self.is_included & ~self.is_swept)
        aliases = self.matrix[:-1, aliased]
        aliases[np.abs(aliases) < _MIN_ALIAS_COEFFICIENT] = 0
        has_alias, response = aliases.any(axis=1), self.matrix[-1, :-1]
        single_losses = np.square(response) / np.where(self.is_swept, -self.matrix.diagonal()[:-1], np.inf)
        losses, dfs = np.zeros(len(groups)), np.zeros(len(groups), dtype=np.intp)
        for index, group in enumerate(groups):
            if len(group) == 1 and not has_alias[group[0]]:
                losses[index], dfs[index] = single_losses[group[0]], self.is_swept[group[0]]
            elif len(swept := group[self.is_swept[group]]):
                lower = lapack.dpotrf(-self.matrix[swept[:, None], swept], lower=True)[0]
                effects, dfs[index] = blas.dtrsv(lower, response[swept], lower=True), len(swept)
                if has_alias[swept].any():  # aliased columns outside the group restore some of its directions
                    is_outside = (aliased[:, None] != group).all(axis=1)
                    restored = blas.dtrsm(1.0, lower, aliases[swept][:, is_outside], lower=True)
                    vectors, singular_values, _ = np.linalg.svd(restored, full_matrices=False)
                    vectors = vectors[:, np.square(singular_values) > _MIN_PIVOT]
                    effects, dfs[index] = effects - vectors @ (effects @ vectors), len(swept) - vectors.shape[1]
                losses[index] = effects @ effects
        return np.maximum(self.matrix[-1, -1] + losses, MIN_RSS), self.rank - dfs

    def score_subsets(self, groups: Sequence[Indices]) -> tuple[Vector, Values]:
        """Return the RSS and the rank after adding each subset of `groups`. Bit j of a subset's index marks group j.

        The RSS is infinite if a group adds no rank to those before it. Each group doubles a batch of residual
        covariance matrices and removes its own columns from them, so the widest groups should come first.
        """
        columns = np.concatenate([*groups, [len(self.matrix) - 1]])
        batch = self.matrix[columns[:, None], columns, None]
        ranks, is_redundant = np.array([self.rank], dtype=np.int16), np.zeros(1, dtype=bool)
        for group in groups:
            reduced, dfs = batch, np.zeros_like(ranks)
            for _ in group:
                is_free = reduced[0, 0] > _MIN_PIVOT
                coefficients = reduced[1:, 0] / np.where(is_free, reduced[0, 0], np.inf)
                update = coefficients[:, None] * reduced[0, 1:]
                reduced = np.subtract(reduced[1:, 1:], update, out=update)
                dfs += is_free
            batch = np.concatenate([batch[len(group) :, len(group) :], reduced], axis=2)
            ranks, is_redundant = np.append(ranks, ranks + dfs), np.append(is_redundant, is_redundant | (dfs == 0))
        return np.where(is_redundant, np.inf, np.maximum(batch[0, 0], MIN_RSS)), ranks

    def _factor_block(self, columns: Indices) -> tuple[Indices, Matrix]:
        """Return those of the unswept `columns` that are not aliased, and their block's lower Cholesky factor."""
        block = self.matrix[columns[:, None], columns]
        if block.diagonal().max(initial=0) <= _MIN_PIVOT:  # LAPACK does not test the first pivot against `tol`
            return columns[:0], block[:0, :0]
        lower, order, rank, _ = lapack.dpstrf(block, tol=_MIN_PIVOT, lower=True)
        return columns[order[:rank] - 1], lower[:rank, :rank]

    def _sweep_block(self, columns: Indices, lower: Matrix, sign: int) -> None:
        """Sweep `columns`, or reverse that if `sign` is -1. `lower` is the factor of their block times `sign`."""
        if not len(columns):
            return
        roots = blas.dtrsm(1.0, lower, self.matrix[columns], lower=True)
        self.matrix = blas.dgemm(-sign, roots, roots, 1.0, self.matrix.T, trans_a=True, overwrite_c=True).T
        roots[:, columns] = -sign * np.tril(lapack.dtrtri(lower, lower=True)[0])
        coefficients = blas.dtrsm(1.0, lower, roots, lower=True, trans_a=True)
        self.matrix[columns], self.matrix[:, columns] = coefficients, coefficients.T
        self.is_swept[columns] = sign > 0


def estimate_subset_cost(widths: Sequence[int]) -> tuple[int, int]:
    """Return the multiplications and the largest array's cells in `score_subsets`, for groups of these `widths`."""
    cell_counts = [2**index * (1 + sum(widths[index:])) ** 2 for index in range(len(widths))]
    return sum(width * cells for width, cells in zip(widths, cell_counts, strict=True)), max(cell_counts, default=0)
