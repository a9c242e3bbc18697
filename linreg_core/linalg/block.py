"""A block of rows of the design matrix Z, and the products that every pass over the data is made of.

BLAS threads a narrow product badly: one core writes the block and another must fetch it. A narrow block is therefore
cut into tiles too small for BLAS to thread, and `DesignMatrix` gives each of its own threads separate blocks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linreg_core.arrays import Indices, Matrix, Selector, Values, Vector

MAX_NARROW_WIDTH = 30

_TILE_ROWS = 256


class SparseColumns(NamedTuple):
    """Columns with one nonzero entry in each row: its column in `indices` and its value in `values`, shape (n,)."""

    indices: Indices
    values: Values


@dataclass(slots=True)
class Block:
    """The input's `rows` of a matrix with `column_count` columns, stored transposed.

    `dense`, shape (k, n), holds the columns `dense_indices`. A category with many levels is in `sparse`.
    """

    rows: Selector
    column_count: int
    dense: Matrix
    dense_indices: Indices
    sparse: Sequence[SparseColumns] = ()

    @property
    def row_count(self) -> int:
        return int(self.dense.shape[1])

    def to_dense(self) -> Matrix:
        """Return every column, shape (column_count, n). The result may share memory with the block."""
        if len(self.dense) == self.column_count:
            return self.dense
        matrix = np.zeros((self.column_count, self.row_count))
        for indices, values in self.sparse:
            matrix[indices, np.arange(self.row_count)] += values
        matrix[self.dense_indices] = self.dense
        return matrix

    def multiply_vector(self, vector: Vector) -> Vector:
        """Return Z @ `vector`, shape (n,)."""
        result: Vector = _multiply_tiled(vector[None, self.dense_indices], self.dense)[0]
        for indices, values in self.sparse:
            result += vector[indices] * values
        return result

    def multiply_by_group(self, vectors: Matrix, groups: Values) -> Vector:
        """Return each row i of Z times `vectors[groups[i]]`, shape (n,)."""
        result: Vector = _multiply_tiled(vectors[:, self.dense_indices], self.dense)[groups, np.arange(self.row_count)]
        for indices, values in self.sparse:
            result += vectors[groups, indices] * values
        return result

    def multiply_matrix(self, matrix: Matrix) -> Block:
        """Return the dense block Z @ `matrix`, for `matrix` of shape (column_count, k)."""
        dense = _multiply_tiled(matrix[self.dense_indices].T, self.dense)
        for indices, values in self.sparse:
            dense += matrix[indices].T * values
        return Block(self.rows, len(dense), dense, np.arange(len(dense)))

    def multiply_transposed(self, vectors: Matrix) -> Matrix:
        """Return `vectors` @ Z, shape (k, column_count), for `vectors` of shape (k, n)."""
        result = np.zeros((len(vectors), self.column_count))
        pairs = zip(_iterate_tiles(self.dense), _iterate_tiles(vectors, len(self.dense)), strict=True)
        result[:, self.dense_indices] = sum((vector_tiles @ tiles.mT).sum(axis=0) for tiles, vector_tiles in pairs)
        for indices, values in self.sparse:
            for result_row, vector in zip(result, vectors, strict=True):
                result_row += np.bincount(indices, values * vector, self.column_count)
        return result

    def split_by_group(self, groups: Values, group_count: int) -> Iterator[Block]:
        """Yield the rows of each group in turn. `groups` numbers each row's group from 0."""
        order = np.argsort(groups, kind="stable")
        edges = np.append(0, np.cumsum(np.bincount(groups, minlength=group_count)))
        dense = self.dense.take(order, axis=1)
        sparse = [(indices[order], values[order]) for indices, values in self.sparse]
        for start, stop in pairwise(edges):
            group_sparse = [SparseColumns(indices[start:stop], values[start:stop]) for indices, values in sparse]
            yield Block(self.rows, self.column_count, dense[:, start:stop], self.dense_indices, group_sparse)

    def drop_response(self) -> Block:
        """Return the block with zero in its last column."""
        return replace(self, dense=self.dense[:-1], dense_indices=self.dense_indices[:-1])

    def scale_rows(self, factors: Vector) -> Block:
        """Return the block with each row times its entry in `factors`. The dense part is overwritten."""
        np.multiply(self.dense, factors, out=self.dense)
        return replace(self, sparse=[SparseColumns(indices, values * factors) for indices, values in self.sparse])

    def add_gram(self, total: Matrix) -> None:
        """Add Z'Z to `total`, shape (column_count, column_count)."""
        dense_indices, width = self.dense_indices, self.column_count
        dense_cells = np.ix_(dense_indices, dense_indices) if self.sparse else (slice(len(dense_indices)),) * 2
        total[dense_cells] += sum(map(_sum_tile_grams, _iterate_tiles(self.dense)))
        for position, (indices, values) in enumerate(self.sparse):
            products = np.reshape([np.bincount(indices, column * values, width) for column in self.dense], (-1, width))
            total[dense_indices] += products
            total[:, dense_indices] += products.T
            total.flat[:: width + 1] += np.bincount(indices, values * values, width)
            for other_indices, other_values in self.sparse[:position]:
                for cells in (indices * width + other_indices, other_indices * width + indices):
                    np.add.at(total.reshape(-1), cells, values * other_values)

    def add_group_sums(self, total: Matrix, groups: Indices) -> None:
        """Add each row to its group's column of `total`, shape (column_count, group count)."""
        group_count = total.shape[1]
        for index, column in zip(self.dense_indices, self.dense, strict=True):
            if group_count <= 8 * self.row_count:  # bincount is faster, but allocates an entry for every group
                total[index] += np.bincount(groups, column, group_count)
            else:
                np.add.at(total[index], groups, column)
        for indices, values in self.sparse:
            np.add.at(total.reshape(-1), indices * group_count + groups, values)


class QuadraticForm:
    """The form z'Vz, where V = `root` @ `root`.T and `root` has shape (column_count, k)."""

    def __init__(self, root: Matrix) -> None:
        self._root = root

    @cached_property
    def _matrix(self) -> Matrix:
        return np.asarray(self._root @ self._root.T)

    def evaluate_rows(self, block: Block) -> Vector:
        """Return z'Vz for each row z of `block`, shape (n,)."""
        if not block.sparse or self._root.shape[1] <= MAX_NARROW_WIDTH:
            product = block.multiply_matrix(self._root).dense
            return np.asarray(np.einsum("ij,ij->j", product, product))
        matrix, dense_indices = self._matrix, block.dense_indices
        dense_product = _multiply_tiled(matrix[np.ix_(dense_indices, dense_indices)], block.dense)
        result = np.einsum("ij,ij->j", dense_product, block.dense)
        for indices, values in block.sparse:
            result += 2 * values * np.einsum("ji,ij->j", matrix[:, dense_indices][indices], block.dense)
            result += sum(values * other.values * matrix[indices, other.indices] for other in block.sparse)
        return np.asarray(np.maximum(result, 0))


def _sum_tile_grams(tiles: Values) -> Matrix:
    """Return the sum of the Gram matrices of `tiles`, shape (tile count, k, rows)."""
    width = tiles.shape[1]
    if width % 2 == 0 or width > MAX_NARROW_WIDTH:
        return np.asarray((tiles @ tiles.mT).sum(axis=0))
    gram = np.empty((width, width))  # BLAS is up to twice as slow on an odd width, so the first column goes apart
    gram[1:, 1:] = _sum_tile_grams(tiles[:, 1:])
    gram[0] = gram[:, 0] = np.vecdot(tiles, tiles[:, :1]).sum(axis=0)
    return gram


def _multiply_tiled(left: Matrix, dense: Matrix) -> Matrix:
    """Return `left` @ `dense`."""
    result = np.empty((len(left), dense.shape[1]))
    for tiles, result_tiles in zip(_iterate_tiles(dense), _iterate_tiles(result, len(dense)), strict=True):
        np.matmul(left, tiles, out=result_tiles)
    return result


def _iterate_tiles(matrix: Matrix, width: int | None = None) -> Iterator[Values]:
    """Yield views of shape (tile count, len(matrix), tile rows), cut as for a block of `width` dense columns."""
    row_count = matrix.shape[1]
    is_narrow = (len(matrix) if width is None else width) <= MAX_NARROW_WIDTH
    tiled_count = row_count // _TILE_ROWS * _TILE_ROWS if is_narrow else 0
    if tiled_count:
        yield matrix[:, :tiled_count].reshape(len(matrix), tiled_count // _TILE_ROWS, _TILE_ROWS).swapaxes(0, 1)
    if tiled_count < row_count:
        yield matrix[None, :, tiled_count:]
