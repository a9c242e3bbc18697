"""The design matrix, which is never held whole: each pass writes it block by block from the input's columns."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from linreg_core.arrays import Indices, Matrix, Selector, Values, Vector
from linreg_core.linalg.basis import NumericBasis, TermColumns, build_raw_transform
from linreg_core.linalg.block import MAX_NARROW_WIDTH, Block, SparseColumns
from linreg_core.linalg.double_double import DoubleDouble, multiply_elements
from linreg_core.threads import map_in_threads

BLOCK_ROWS = 16_384
MAX_DENSE_CELLS = 8  # a term with more indicator cells is stored sparse

_SAMPLE_ROWS = 512
_MAX_BLOCK_CELLS = 4_000_000
_CACHE_CELLS = 500_000
_EXACT_BLOCK_CELLS = 16_000  # double-double arithmetic makes many temporaries, which should stay in cache
_THREAD_PARTS = 4  # the same on every machine, so that its core count changes no digit
_MIN_THREADED_ROWS = 100_000


@dataclass(frozen=True)
class DesignMatrix:
    """The matrix Z: the intercept, the working columns of `terms`, and last the response, on the input's `rows`.

    `values` has an array for each variable and then the response; the last of `terms` is the response's.
    Each row is multiplied by its entry in `sqrt_weights`. All arrays have an entry for every row of the input.
    """

    has_intercept: bool
    terms: tuple[TermColumns, ...]
    values: tuple[Values, ...]
    rows: Selector
    sqrt_weights: Vector | None = None
    cluster_codes: Indices | None = None

    @cached_property
    def row_count(self) -> int:
        return len(range(len(self.values[-1]))[self.rows] if isinstance(self.rows, slice) else self.rows)

    @property
    def row_indices(self) -> Indices:
        return np.arange(len(self.values[-1]))[self.rows] if isinstance(self.rows, slice) else self.rows

    @cached_property
    def total_weight(self) -> float:
        return self.row_count if self.sqrt_weights is None else float(np.square(self.sqrt_weights[self.rows]).sum())

    @cached_property
    def slices(self) -> list[slice]:
        """The columns of each of `terms`."""
        edges = accumulate([term.size for term in self.terms], initial=int(self.has_intercept))
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def column_count(self) -> int:
        return int(self.slices[-1].stop)

    @property
    def response_basis(self) -> NumericBasis:
        return self.terms[-1].numeric_bases[0]

    @cached_property
    def raw_transform(self) -> DoubleDouble:
        return build_raw_transform(self.terms, self.slices, self.has_intercept)

    @cached_property
    def exponents(self) -> Indices:
        """The power of two by which each raw column but the response is divided, shape (p,)."""
        exponents = [exponent for term in self.terms[:-1] for exponent in term.exponents]
        return np.array([0, *exponents] if self.has_intercept else exponents, dtype=np.intp)

    @cached_property
    def gram(self) -> Matrix:
        """Z'Z. It is finite only if every value in `rows` is."""
        return self.compute_gram()

    @property
    def dense_width(self) -> int:
        """The number of columns that a block stores densely."""
        return len(self._dense_indices)

    @property
    def absorbed_df(self) -> int:
        """The degrees of freedom of any absorbed effects, beyond the intercept."""
        return 0

    @property
    def absorbed_leverage(self) -> Vector | None:
        """What any absorbed effects add to the leverage of each row of the input."""
        return None

    def get_input_norms(self, norms: Vector) -> Vector:
        """Return the magnitudes to which the columns' rounding errors are relative, given the columns' `norms`."""
        return norms

    def remove_effects(self, vectors: Matrix) -> Matrix:
        """Return the part of `vectors`, shape (k, n), that is orthogonal to any absorbed effects."""
        return vectors

    def to_pooled(self) -> DesignMatrix:
        """Return the same terms without any absorbed effects."""
        return self

    def rebuild(self, **changes: Any) -> DesignMatrix:
        """Return the design for a fit with other `terms`, `rows` or `sqrt_weights`."""
        return replace(self, **changes)

    def to_original_units(self, coefficients: Values) -> Values:
        """Undo the scaling by powers of two in raw coefficients or their standard errors, shape (..., p)."""
        return np.asarray(np.ldexp(coefficients, self.response_basis.exponent - self.exponents))

    def with_values(self, values: Sequence[Values]) -> DesignMatrix:
        """Return the unweighted matrix at other `values` of the variables. Its response column is zero."""
        response = np.broadcast_to(np.ldexp(self.response_basis.shift, self.response_basis.exponent), len(values[0]))
        return DesignMatrix(self.has_intercept, self.terms, (*values, response), slice(None))

    def to_raw(self) -> DesignMatrix:
        return replace(self, terms=tuple(term.to_raw() for term in self.terms))

    def sample_block(self) -> Block:
        """Return one block of evenly spaced rows."""
        return next(replace(self, rows=sample_rows(self.row_indices, self.row_count)).iterate_blocks())

    def reduce_parts[Result](
        self, compute: Callable[[DesignMatrix], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Return `compute` of all rows. A streamed subclass calls it on each part, and merges the results."""
        return compute(self)

    def sum_parts[Result](
        self, compute: Callable[[DesignMatrix], Result], merge: Callable[[Any, Any], Any] = operator.add
    ) -> Result:
        """Return what `reduce_parts` does, with each part divided among threads."""
        result: Result = self.reduce_parts(lambda part: reduce(merge, part._map_in_threads(compute)), merge)
        return result

    def map_rows(self, compute: Callable[[Block], Vector]) -> Vector:
        """Return the concatenation of `compute` over the blocks, shape (n,)."""
        parts = self._map_in_threads(lambda part: [compute(block) for block in part.iterate_blocks()])
        return np.concatenate([np.empty(0), *(values for part in parts for values in part)])

    def compute_gram(self, transform: Callable[[Block], Block] | None = None, width: int | None = None) -> Matrix:
        """Return the Gram matrix of the blocks after `transform`. `width` is their column count, if that changes it."""

        def compute_part(part: DesignMatrix) -> Matrix:
            total = np.zeros((part.column_count if width is None else width,) * 2)
            for block in part._iterate_padded_blocks() if width is None else part.iterate_blocks(as_dense=True):
                (transform(block) if transform else block).add_gram(total)
            return total

        return self.sum_parts(compute_part)

    def compute_fold_grams(self, folds: Values, fold_count: int) -> Matrix:
        """Return Z'Z of each fold, shape (fold_count, p + 1, p + 1). `folds` has one for each row of the input."""

        def compute_part(part: DesignMatrix) -> Matrix:
            grams = np.zeros((fold_count, part.column_count, part.column_count))
            for block in part.iterate_blocks():
                for gram, fold_block in zip(grams, block.split_by_group(folds[block.rows], fold_count), strict=True):
                    fold_block.add_gram(gram)
            return grams

        return self.sum_parts(compute_part)

    def multiply_transposed(self, vectors: Matrix) -> Matrix:
        """Return `vectors` @ Z, shape (k, p + 1), for `vectors` of shape (k, n). `rows` must ascend."""

        def multiply_block(block: Block) -> Matrix:
            rows = block.rows
            start = rows.start if isinstance(rows, slice) else np.searchsorted(self.row_indices, rows[0])
            return block.multiply_transposed(vectors[:, start : start + block.row_count])

        return np.asarray(self.sum_parts(lambda part: sum(map(multiply_block, part.iterate_blocks()))))

    def compute_gradient(self, multipliers: Vector) -> tuple[Vector, float]:
        """Return Z'r and r'r for the residuals r = -Z @ `multipliers`."""

        def compute_block(block: Block) -> Vector:
            residuals = block.multiply_vector(-multipliers)
            return np.append(block.multiply_transposed(residuals[None]), np.square(residuals).sum())

        total = np.asarray(self.sum_parts(lambda part: sum(map(compute_block, part.iterate_blocks()))))
        return total[:-1], float(total[-1])

    def compute_deviations(self) -> Vector:
        """Return the weighted standard deviation of each raw column and the response, in scaled units."""
        row_count, rows = self.row_count, self.rows
        if self.sqrt_weights is None:
            weights = np.full(row_count, 1 / row_count)
        else:
            weights = np.square(self.sqrt_weights[rows]) / self.total_weight
        variances = np.zeros(self.column_count)
        with np.errstate(over="ignore", invalid="ignore"):
            for term, columns in zip(self.to_raw().terms, self.slices, strict=True):
                cells = term.locate_cells(self.values, rows)
                for offset, product in term.iterate_products(self.values, rows):
                    values = np.broadcast_to(product, row_count)
                    if cells is None:
                        centered = values - values[0]
                        centered -= np.einsum("i,i", weights, centered)
                        variances[columns.start + offset] = np.einsum("i,i,i", weights, centered, centered)
                    else:  # the zeros of the other levels keep this difference from cancelling
                        bins = np.where(cells < 0, term.size, cells + offset)
                        means = np.bincount(bins, weights * values, term.size + 1)[:-1]
                        mean_squares = np.bincount(bins, weights * values**2, term.size + 1)[:-1]
                        variances[columns] += np.maximum(mean_squares - means**2, 0)
        return np.asarray(np.sqrt(variances * row_count / max(1, row_count - 1)))

    def iterate_blocks(self, as_dense: bool = False) -> Iterator[Block]:
        """Yield consecutive blocks in one reused buffer. With `as_dense`, they are short enough for `to_dense`."""
        dense_indices, first_term = self._dense_indices, int(self.has_intercept)
        # Threads hold the GIL between calls, so a long, narrow matrix gets longer blocks.
        multiple = max(1, min(_CACHE_CELLS // len(dense_indices), len(self.values[-1]) // 20) // BLOCK_ROWS)
        max_rows = _MAX_BLOCK_CELLS // (self.column_count if as_dense else len(dense_indices))
        block_rows = min(self.row_count, BLOCK_ROWS * multiple, max_rows)
        buffer = np.empty((len(dense_indices), block_rows))
        for rows in self.split_rows(block_rows):
            dense, sparse, start = buffer[:, : _count_rows(rows)], list[SparseColumns](), first_term
            dense[:start] = 1
            for term, columns in zip(self.terms, self.slices, strict=True):
                if term.cell_count > MAX_DENSE_CELLS:
                    sparse += self._build_sparse_columns(term, columns.start, rows)
                else:
                    self.fill_term(term, rows, dense[start : start + term.size])
                    start += term.size
            block = Block(rows, self.column_count, dense, dense_indices, sparse)
            yield block if self.sqrt_weights is None else block.scale_rows(self.sqrt_weights[rows])

    def iterate_exact_blocks(self) -> Iterator[DoubleDouble]:
        """Yield consecutive blocks in double-double precision, each of shape (p + 1, rows)."""
        for rows in self.split_rows(max(512, _EXACT_BLOCK_CELLS // self.column_count)):
            block = DoubleDouble(*np.zeros((2, self.column_count, _count_rows(rows))))
            block.high[: self.has_intercept] = 1
            for term, columns in zip(self.terms, self.slices, strict=True):
                if basis := term.only_numeric_basis:
                    for index, column in enumerate(
                        basis.compute_exact_columns(self.values[basis.variable][rows]), columns.start
                    ):
                        block.high[index], block.low[index] = column
                    continue
                cells = term.locate_cells(self.values, rows)
                for offset, product in term.iterate_exact_products(self.values, rows):
                    _write_product(block.high[columns], cells, offset, product.high)
                    _write_product(block.low[columns], cells, offset, product.low)
            if self.sqrt_weights is not None:
                block = multiply_elements(block, DoubleDouble.from_floats(self.sqrt_weights[rows]))
            yield block

    @cached_property
    def _dense_indices(self) -> Indices:
        is_dense = np.ones(self.column_count, dtype=bool)
        for term, columns in zip(self.terms, self.slices, strict=True):
            if term.cell_count > MAX_DENSE_CELLS:
                is_dense[columns] = False
        return is_dense.nonzero()[0]

    def _map_in_threads[Result](self, compute: Callable[[DesignMatrix], Result]) -> list[Result]:
        """Return `compute` of consecutive ranges of the rows, in order."""

        def compute_quietly(part: DesignMatrix) -> Result:
            with np.errstate(over="ignore", invalid="ignore"):  # callers test the result for overflow
                return compute(part)

        if self.row_count < _MIN_THREADED_ROWS or self.dense_width > MAX_NARROW_WIDTH:
            return [compute_quietly(self)]
        parts = (replace(self, rows=rows) for rows in self.split_rows(-(-self.row_count // _THREAD_PARTS)))
        return map_in_threads(compute_quietly, parts, self.row_count * MAX_NARROW_WIDTH)

    def _iterate_padded_blocks(self) -> Iterator[Block]:
        """Yield blocks with the same Gram matrix. Zeroing a few unused rows is faster than gathering the others."""
        rows = self.rows
        if isinstance(rows, slice) or len(rows) < BLOCK_ROWS or rows.max() - rows.min() > 2 * len(rows):
            yield from self.iterate_blocks()
            return
        span = slice(int(rows.min()), int(rows.max()) + 1)
        is_unused = np.ones(_count_rows(span), dtype=bool)
        is_unused[rows - span.start] = False
        start = 0
        for block in replace(self, rows=span).iterate_blocks():
            unused = np.flatnonzero(is_unused[start : start + block.row_count])
            start += block.row_count
            for values in (block.dense.T, *(columns.values for columns in block.sparse)):
                values[unused] = 0
            yield block

    def fill_term(self, term: TermColumns, rows: Selector, out: Matrix) -> None:
        if basis := term.only_numeric_basis:
            basis.fill_columns(self.values[basis.variable][rows], out)
            return
        out[:] = 0
        cells = term.locate_cells(self.values, rows)
        for offset, product in term.iterate_products(self.values, rows):
            _write_product(out, cells, offset, product)

    def _build_sparse_columns(self, term: TermColumns, first_column: int, rows: Selector) -> list[SparseColumns]:
        cells = term.locate_cells(self.values, rows)
        assert cells is not None
        has_cell, indices = cells >= 0, first_column + np.maximum(cells, 0)
        products = term.iterate_products(self.values, rows)
        return [SparseColumns(indices + offset, has_cell * product) for offset, product in products]

    def split_rows(self, size: int) -> Iterator[Selector]:
        for start in range(0, self.row_count, max(size, 1)):
            if isinstance(self.rows, slice):
                offset = self.rows.start or 0
                yield slice(offset + start, offset + min(start + size, self.row_count))
            else:
                yield self.rows[start : start + size]


def sample_rows(rows: Selector, input_row_count: int) -> Selector:
    """Select at most 512 evenly spaced `rows`. A slice stands for all rows of the input."""
    if isinstance(rows, slice):
        return slice(0, None, 1 + input_row_count // _SAMPLE_ROWS)
    return rows[:: 1 + len(rows) // _SAMPLE_ROWS]


def _count_rows(rows: Selector) -> int:
    return int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)


def _write_product(out: Matrix, cells: Indices | None, offset: int, product: Values | float) -> None:
    """Write `product` into a term's columns `out`, at `offset` past each row's entry in `cells`."""
    if cells is None:
        out[offset] = product
    else:
        (rows,) = np.nonzero(cells >= 0)
        out[cells[rows] + offset, rows] = np.broadcast_to(product, len(cells))[rows]
