"""Least squares on the indicator columns D of up to three factors, without forming D.

The factor with the most levels, the *major* one, is eliminated by group means. That leaves the Schur complement S for
the m levels of the *minor* factors. A small S is inverted. A large one is solved by conjugate gradients, which are fast
if the levels are well mixed, or else by sparse LU, which has little fill-in if they are not.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.linalg import lapack
lazy from scipy import sparse
lazy from scipy.sparse.linalg import splu

from linreg_core.arrays import Indices, Mask, Matrix, Selector, Values, Vector, compute_row_norms
from linreg_core.threads import map_in_threads

ABSORBED_FRACTION = 1e-10  # a column is absorbed if the effects leave less than this fraction of its norm
MAX_EXACT_LEVELS = 2_000  # with more minor levels, S is not inverted for the variances of the effects

_MAX_INVERTED_LEVELS = 500
_MAX_DENSE_CELLS_PER_ROW = 4
_IMPLICIT_ITERATIONS = 20  # before S is formed
_EXPLICIT_ITERATIONS = 300  # before it is factorized
_REFINEMENT_STEPS = 4
_TOLERANCE = 1e-13  # of the residual, relative to the norm of the column
_MIN_PIVOT = 1e-11  # relative to the level's weight
_BATCH_CELLS = 2_000_000


class Absorption:
    """The factors on the training `rows`. A level's code may have no such row, and its effect is then 0.

    codes: for each factor, the level of each row of the input, or -1.
    level_weights: for each factor, the total weight of each level.
    level_counts: for each factor, the number of levels that have a training row.
    """

    def __init__(self, codes: Sequence[Indices], sizes: Sequence[int], rows: Selector, weights: Vector | None) -> None:
        """`sizes` bounds each factor's codes. `weights` has an entry for each row of the input."""
        self.codes, self.sizes, self.rows = codes, sizes, rows
        self.training_codes = [factor[rows] for factor in codes]
        self.weights = None if weights is None else weights[rows]
        self.level_weights = [
            np.bincount(factor, self.weights, size).astype(np.float64, copy=False)
            for factor, size in zip(self.training_codes, sizes, strict=True)
        ]
        self.level_counts = [int(np.count_nonzero(totals)) for totals in self.level_weights]
        self.total_weight = float(self.level_weights[0].sum())
        self._major, *self._minors = sorted(range(len(codes)), key=lambda index: -self.level_counts[index])
        self._major_inverse = _invert_positive(self.level_weights[self._major])
        # Minor levels are numbered consecutively, without the codes that have no row.
        self._minor_codes = [np.flatnonzero(self.level_weights[index]) for index in self._minors]
        self._offsets = np.cumsum([0, *map(len, self._minor_codes)])
        self._minor_count = int(self._offsets[-1])

    @property
    def df(self) -> int:
        """The number of effects beyond a constant. As in fixest, no redundancy but that constant is counted."""
        return sum(self.level_counts) - len(self.level_counts)

    @property
    def has_exact_variances(self) -> bool:
        return self._minor_count <= MAX_EXACT_LEVELS

    def solve_effects(self, columns: Matrix, norms: Vector, rows: Selector = slice(None)) -> list[Matrix]:
        """Return for each factor the effects, shape (k, size), in a regression of each of `columns` on D.

        `columns` are unweighted. `rows` selects their training rows, on which `norms` are their weighted norms.
        """

        def sum_levels(column: Vector) -> list[Values]:
            weighted = column[rows] if self.weights is None else column[rows] * self.weights
            return [
                np.bincount(codes, weighted, size) for codes, size in zip(self.training_codes, self.sizes, strict=True)
            ]

        sums = [np.array(part) for part in zip(*map_in_threads(sum_levels, columns, columns.size), strict=True)]
        effects = [np.zeros_like(part) for part in sums]
        effects[self._major] = sums[self._major] * self._major_inverse
        if not self._minors:
            return effects
        right_sides = self._stack_minor(sums).T - self._crossed.T @ effects[self._major].T
        solution = self._solve_schur(np.ascontiguousarray(right_sides), norms)
        effects[self._major] -= (self._crossed @ solution).T * self._major_inverse
        for index, codes, part in zip(
            self._minors, self._minor_codes, np.split(solution, self._offsets[1:-1]), strict=True
        ):
            effects[index][:, codes] = part.T
        return effects

    def compute_residuals(self, vectors: Matrix) -> Matrix:
        """Return what the weighted D leaves of `vectors`, shape (k, n), which are weighted as the design's rows are."""
        sqrt_weights = 1.0 if self.weights is None else np.sqrt(self.weights)
        columns, norms = vectors / sqrt_weights, compute_row_norms(vectors)
        effects = self.solve_effects(columns, norms)
        residuals: Matrix = (columns - sum_effects(effects, self.training_codes)) * sqrt_weights
        residuals[compute_row_norms(residuals) <= ABSORBED_FRACTION * norms] = 0
        return residuals

    def mark_estimable(self, codes: Sequence[Indices]) -> Mask:
        """Mark the combinations of levels whose total effect the training rows determine.

        A random null vector of D sums to zero on those, and on no other.
        """
        pairs = zip(self.level_weights, codes, strict=True)
        is_seen: Mask = np.all([(factor >= 0) & (totals[factor] > 0) for totals, factor in pairs], axis=0)
        if not self._minors or not is_seen.any():
            return is_seen
        return np.asarray(is_seen & (np.abs(sum_effects(self._null_vector, codes)[0]) < 1e-6))

    def compute_variances(self, codes: Sequence[Indices]) -> Vector:
        """Return d'(D'WD)⁻d for each estimable combination of levels d: the variance of its total effect at σ = 1.

        Unless `has_exact_variances`, S is replaced by its diagonal.
        """
        groups = codes[self._major]
        variances = self._major_inverse[groups]
        if not self._minors:
            return variances
        levels = self._number_minor_levels(codes)
        shares = sparse.csr_array(sparse.diags_array(self._major_inverse) @ self._crossed)
        if not self.has_exact_variances:
            variances += (shares.power(2) @ self._jacobi)[groups]
            return np.asarray(variances + sum((1 - 2 * shares[groups, item]) * self._jacobi[item] for item in levels))
        inverse = self._schur_inverse
        variances += sum(inverse[first, second] for first in levels for second in levels)
        order = np.argsort(groups, kind="stable")
        distinct, starts, positions = np.unique(groups[order], return_index=True, return_inverse=True)
        edges, step = np.append(starts, len(order)), max(1, _BATCH_CELLS // self._minor_count)
        for start in range(0, len(distinct), step):
            batch = shares[distinct[start : start + step]]
            products, span = batch @ inverse, slice(edges[start], edges[min(start + step, len(distinct))])
            rows, local = order[span], positions[span] - start
            variances[rows] += batch.multiply(products).sum(axis=1)[local]
            variances[rows] -= 2 * sum(products[local, item[rows]] for item in levels)
        return variances

    @cached_property
    def excess_leverage(self) -> Vector:
        """For each row of the input, the leverage that D adds to that of a constant. It is NaN outside `rows`."""
        weights = 1.0 if self.weights is None else self.weights
        leverage = np.full(len(self.codes[0]), np.nan)
        leverage[self.rows] = (self.compute_variances(self.training_codes) - 1 / self.total_weight) * weights
        return leverage

    @cached_property
    def _null_vector(self) -> list[Matrix]:
        rng = np.random.default_rng(0)
        effects = [rng.normal(size=(1, size)) for size in self.sizes]
        solved = self.solve_effects(sum_effects(effects, self.training_codes), np.sqrt([self.total_weight]))
        return [drawn - fitted for drawn, fitted in zip(effects, solved, strict=True)]

    def _stack_minor(self, arrays: Sequence[Values]) -> Values:
        """Join the minor factors' entries of `arrays`, which have each factor's codes on their last axis."""
        pairs = zip(self._minors, self._minor_codes, strict=True)
        return np.concatenate([arrays[index][..., codes] for index, codes in pairs], axis=-1)

    def _number_minor_levels(self, codes: Sequence[Indices]) -> list[Indices]:
        """Return for each minor factor the index in S of each of its `codes`."""
        return [
            (np.cumsum(self.level_weights[index] > 0) + (offset - 1)).take(codes[index])
            for index, offset in zip(self._minors, self._offsets, strict=False)
        ]

    def _tabulate(self, first: Indices, first_size: int, second: Indices) -> Matrix | sparse.csr_array:
        """Return the total weight of each pair of a code in `first` and a minor level in `second`."""
        shape = (first_size, self._minor_count)
        if shape[0] * shape[1] <= _MAX_DENSE_CELLS_PER_ROW * len(first):
            totals = np.bincount(first * shape[1] + second, self.weights, shape[0] * shape[1])
            return totals.reshape(shape).astype(np.float64, copy=False)
        weights = np.ones(len(first)) if self.weights is None else self.weights
        return sparse.csr_array((weights, (first.astype(np.int32), second.astype(np.int32))), shape)

    @cached_property
    def _crossed(self) -> Matrix | sparse.csr_array:
        """The block of D'WD with the major levels in its rows and the minor ones in its columns."""
        groups, size = self.training_codes[self._major], self.sizes[self._major]
        first, *others = (self._tabulate(groups, size, item) for item in self._number_minor_levels(self.training_codes))
        return sum(others, first)

    @cached_property
    def _minor_weights(self) -> Vector:
        return self._stack_minor(self.level_weights)

    @cached_property
    def _minor_gram(self) -> sparse.csr_array:
        gram = sparse.diags_array(self._minor_weights, format="csr")
        if len(self._minors) > 1:
            for first, second in combinations(self._number_minor_levels(self.training_codes), 2):
                block = sparse.csr_array(self._tabulate(second, self._minor_count, first))
                gram = gram + block + block.T
        return gram

    @cached_property
    def _schur(self) -> sparse.csr_array:
        scaled = sparse.diags_array(np.sqrt(self._major_inverse)) @ self._crossed
        return self._minor_gram - sparse.csr_array(scaled.T @ scaled)

    @cached_property
    def _jacobi(self) -> Vector:
        """The reciprocal of the diagonal of S, or 0 for a level that the major factor determines."""
        diagonal = self._minor_weights - self._major_inverse @ self._crossed**2
        return _invert_positive(np.where(diagonal > _MIN_PIVOT * self._minor_weights, diagonal, 0))

    @cached_property
    def _schur_inverse(self) -> Matrix:
        """A generalized inverse of S, by pivoted Cholesky factorization."""
        scales = self._minor_weights**-0.5
        scaled, inverse = self._schur.toarray() * scales * scales[:, None], np.zeros((self._minor_count,) * 2)
        if scaled.diagonal().max() > _MIN_PIVOT:
            factor, pivots, rank, _ = lapack.dpstrf(scaled, tol=_MIN_PIVOT)
            upper = np.triu(lapack.dpotri(factor[:rank, :rank])[0])
            inverse[np.ix_(pivots[:rank] - 1, pivots[:rank] - 1)] = upper + np.triu(upper, 1).T
        return np.asarray(inverse * scales * scales[:, None])

    @cached_property
    def _solve_regularized(self) -> Callable[[Matrix], Matrix]:
        """Solves S with a slightly raised diagonal, which makes it nonsingular."""
        matrix = (self._schur + sparse.diags_array(_MIN_PIVOT * self._minor_weights)).tocsc()
        solve: Callable[[Matrix], Matrix] = splu(
            matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        ).solve
        return solve

    def _solve_schur(self, right_sides: Matrix, norms: Vector) -> Matrix:
        """Return a solution of S x = `right_sides`, shape (m, k)."""
        if self._minor_count <= _MAX_INVERTED_LEVELS:
            solution = self._schur_inverse @ right_sides
            return np.asarray(solution + self._schur_inverse @ (right_sides - self._schur @ solution))
        crossed, gram, jacobi = self._crossed, self._minor_gram, self._jacobi
        solution, thresholds = np.zeros_like(right_sides), np.square(_TOLERANCE * norms)

        def multiply_implicitly(vectors: Matrix) -> Matrix:
            means = crossed @ vectors
            means *= self._major_inverse[:, None]
            return np.asarray(gram @ vectors - crossed.T @ means)

        def iterate(multiply: Callable[[Matrix], Matrix], limit: int) -> bool:
            def iterate_half(half: slice) -> bool:
                return _run_conjugate_gradients(
                    multiply, jacobi, right_sides[:, half], solution[:, half], thresholds[half], limit
                )

            halves = [slice(len(norms) // 2), slice(len(norms) // 2, None)] if len(norms) > 1 else [slice(None)]
            return all(map_in_threads(iterate_half, halves, crossed.size * len(norms)))

        if not (iterate(multiply_implicitly, _IMPLICIT_ITERATIONS) or iterate(self._schur.dot, _EXPLICIT_ITERATIONS)):
            solution[:] = 0
            for _ in range(_REFINEMENT_STEPS):
                solution += self._solve_regularized(right_sides - self._schur @ solution)
        return solution


def sum_effects(effects: Sequence[Matrix], codes: Sequence[Indices]) -> Matrix:
    """Return the total of each factor's `effects`, shape (k, size), at its `codes`. The result has shape (k, n)."""
    return np.asarray(sum(table.take(factor, axis=1) for table, factor in zip(effects, codes, strict=True)))


def is_nested(inner: Indices, outer: Values) -> bool:
    """Return whether all rows with one code in `inner` have the same value in `outer`. A code may be -1."""
    outer_by_level = np.zeros(inner.max(initial=0) + 2, dtype=outer.dtype)
    for rows in (slice(1_000), slice(None)):  # the first rows usually settle a negative answer
        outer_by_level[inner[rows]] = outer[rows]
        if not np.array_equal(outer_by_level[inner[rows]], outer[rows]):
            return False
    return True


def _invert_positive(values: Vector) -> Vector:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _run_conjugate_gradients(
    multiply: Callable[[Matrix], Matrix],
    jacobi: Vector,
    right_sides: Matrix,
    solution: Matrix,
    thresholds: Vector,
    limit: int,
) -> bool:
    """Improve each column of `solution` in place, and return whether all converge within `limit` iterations.

    A column has converged when its squared residual, weighted by `jacobi`, is at most its entry in `thresholds`.
    """
    residuals = right_sides - multiply(solution) if solution.any() else right_sides.copy()
    directions = residuals * jacobi[:, None]
    squares = np.einsum("ij,ij->j", residuals, directions)
    for _ in range(limit):
        if not (is_active := squares > thresholds).any():
            break
        products = multiply(directions)
        steps = is_active * squares * _invert_positive(np.einsum("ij,ij->j", directions, products))
        solution += directions * steps
        residuals -= products * steps
        preconditioned = residuals * jacobi[:, None]
        previous, squares = squares, np.einsum("ij,ij->j", residuals, preconditioned)
        directions = preconditioned + directions * (is_active * squares * _invert_positive(previous))
    return bool((squares <= thresholds).all())
