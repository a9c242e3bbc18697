"""The design matrix of a model with absorbed effects: each column less its effects, with its mean added back.

By the Frisch–Waugh–Lovell theorem, least squares on it gives the slopes and residuals of the model with an indicator
for every level. Its intercept is that model's average effect, so `with_values` predicts at the average.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linreg_core.arrays import Indices, Mask, Matrix, Selector, Values, Vector
from linreg_core.errors import ModelError
from linreg_core.linalg.absorption import ABSORBED_FRACTION, Absorption
from linreg_core.linalg.block import MAX_NARROW_WIDTH, Block
from linreg_core.linalg.design_matrix import BLOCK_ROWS, DesignMatrix
from linreg_core.linalg.double_double import DoubleDouble
from linreg_core.linalg.factorization import EPSILON, check_finite
from linreg_core.threads import map_in_threads

MAX_WITHIN_CELLS = 250_000_000

_ERROR_FACTOR = 1_000  # the error of the effects, in units of the input's rounding error


@dataclass(frozen=True, kw_only=True)
class WithinDesign(DesignMatrix):
    """Arrays over columns leave out the intercept. `replace` keeps the effects, and `rebuild` learns them anew.

    columns: shape (p, rows of the input), the unweighted transformed columns, with the response last.
    effects: for each factor, shape (p, size), what is subtracted from each column. The weighted mean of the total is 0.
    total_norms: shape (p,), each column's weighted norm before that.
    is_absorbed: shape (p,), marks the columns of which only the mean is left.
    response_norm: the weighted norm of the response about its mean, before the effects are subtracted.
    """

    absorption: Absorption
    columns: Matrix
    effects: Sequence[Matrix]
    total_norms: Vector
    is_absorbed: Mask
    response_norm: float

    @property
    def absorbed_df(self) -> int:
        return self.absorption.df

    @property
    def absorbed_leverage(self) -> Vector:
        return self.absorption.excess_leverage

    @property
    def dense_width(self) -> int:
        return self.column_count

    def get_input_norms(self, norms: Vector) -> Vector:
        return np.append(norms[0], self.total_norms * (_ERROR_FACTOR if len(self.effects) > 1 else 4))

    def remove_effects(self, vectors: Matrix) -> Matrix:
        return self.absorption.compute_residuals(vectors) if len(vectors) else vectors

    def to_pooled(self) -> DesignMatrix:
        return DesignMatrix(True, self.terms, self.values, self.rows, self.sqrt_weights)

    def to_raw(self) -> DesignMatrix:
        return self.to_pooled().to_raw()

    def rebuild(self, **changes: Any) -> DesignMatrix:
        pooled = replace(self.to_pooled(), **changes)
        if changes.keys().isdisjoint({"rows", "sqrt_weights"}):
            return _subtract_effects(pooled, self.absorption)
        return absorb_factors(pooled, self.absorption.codes, self.absorption.sizes)

    def at_levels(self, values: Sequence[Values], codes: Sequence[Indices]) -> DesignMatrix:
        """Return `with_values` less the effects at `codes`. The response column is minus the response's effects."""
        design = self.with_values(values)
        columns = _build_columns(design)
        _subtract_at_codes(columns, self.effects, codes)
        return replace(self, values=design.values, rows=slice(None), sqrt_weights=None, columns=columns)

    def iterate_blocks(self, as_dense: bool = False) -> Iterator[Block]:
        width = self.column_count
        block_rows = min(self.row_count, BLOCK_ROWS * MAX_NARROW_WIDTH // max(width // 4, MAX_NARROW_WIDTH))
        buffer, indices = np.empty((width, block_rows)), np.arange(width)
        for rows in self.split_rows(block_rows):
            columns = self.columns[:, rows]
            dense = buffer[:, : columns.shape[1]]
            dense[0], dense[1:] = 1, columns
            block = Block(rows, width, dense, indices)
            yield block if self.sqrt_weights is None else block.scale_rows(self.sqrt_weights[rows])

    def iterate_exact_blocks(self) -> Iterator[DoubleDouble]:
        return (DoubleDouble.from_floats(block.dense) for block in self.iterate_blocks())


def absorb_factors(design: DesignMatrix, codes: Sequence[Indices], sizes: Sequence[int]) -> WithinDesign:
    """Return `design`, which has an intercept, with the effects of the factors learned from its rows and removed."""
    weights = None if design.sqrt_weights is None else np.square(design.sqrt_weights)
    return _subtract_effects(design, Absorption(codes, sizes, design.rows, weights))


def _subtract_effects(design: DesignMatrix, absorption: Absorption) -> WithinDesign:
    columns, rows = _build_columns(design), design.rows
    norms = _compute_norms(columns, rows, absorption.weights)
    check_finite(norms)
    effects = absorption.solve_effects(columns, norms, rows)
    means = np.zeros(len(columns))
    for table, level_weights in zip(effects, absorption.level_weights, strict=True):
        mean = np.einsum("ij,j->i", table, level_weights) / absorption.total_weight
        table -= mean[:, None]
        means += mean
    response_norm = _compute_norm(columns[-1][rows] - means[-1], absorption.weights)
    _subtract_at_codes(columns, effects, absorption.codes)
    shifts = np.zeros(len(columns) + 1)
    for term, span in zip(design.terms, design.slices, strict=True):
        if term.size == 1 and (basis := term.only_numeric_basis):
            shifts[span] = abs(basis.shift)
    limits = ABSORBED_FRACTION * norms + 4 * EPSILON * shifts[1:] * absorption.total_weight**0.5
    is_absorbed = np.zeros(len(columns), dtype=bool)
    for index, (column, mean, limit) in enumerate(zip(columns, means, limits, strict=True)):
        deviations = (column[rows][:count] - mean for count in (1_000, None))  # the first rows usually settle it
        if all(_compute_norm(part, absorption.weights) <= limit for part in deviations):
            column[rows], is_absorbed[index] = mean, True
    return WithinDesign(
        True,
        design.terms,
        design.values,
        rows,
        design.sqrt_weights,
        absorption=absorption,
        columns=columns,
        effects=effects,
        total_norms=norms,
        is_absorbed=is_absorbed,
        response_norm=response_norm,
    )


def _build_columns(design: DesignMatrix) -> Matrix:
    """Return the unweighted columns but the intercept, on every row of the input."""
    shape = (design.column_count - 1, len(design.values[-1]))
    if shape[0] * shape[1] > MAX_WITHIN_CELLS:
        raise ModelError(
            f"With absorbed effects, rows × terms may be at most {MAX_WITHIN_CELLS:,}, and this is {shape[1]:,} × "
            f"{shape[0]:,}. Absorb the category with the most levels too, or choose fewer predictors."
        )
    columns = np.empty(shape)

    def fill_rows(start: int) -> None:
        rows = slice(start, start + 8 * BLOCK_ROWS)
        with np.errstate(over="ignore", invalid="ignore"):  # the norms are tested for overflow
            for term, span in zip(design.terms, design.slices, strict=True):
                design.fill_term(term, rows, columns[span.start - 1 : span.stop - 1, rows])

    map_in_threads(fill_rows, range(0, shape[1], 8 * BLOCK_ROWS), columns.size)
    return columns


def _subtract_at_codes(columns: Matrix, effects: Sequence[Matrix], codes: Sequence[Indices]) -> None:
    def subtract_column(index: int) -> None:
        for start in range(0, columns.shape[1], 4 * BLOCK_ROWS):
            rows = slice(start, start + 4 * BLOCK_ROWS)
            for table, factor in zip(effects, codes, strict=True):
                columns[index, rows] -= table[index].take(factor[rows], mode="clip")

    map_in_threads(subtract_column, range(len(columns)), columns.size)


def _compute_norms(columns: Matrix, rows: Selector, weights: Vector | None) -> Vector:
    return np.array(map_in_threads(lambda column: _compute_norm(column[rows], weights), columns, columns.size))


def _compute_norm(values: Vector, weights: Vector | None) -> float:
    """Return the weighted norm of `values`, which are the first of the training rows."""
    if weights is None:
        return float(np.einsum("i,i", values, values) ** 0.5)
    return float(np.einsum("i,i,i", values, values, weights[: len(values)]) ** 0.5)
