"""Summarizes the columns of a frame: type, missing values, distribution and pairwise correlations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from linreg_core.arrays import Matrix, Vector
from linreg_core.data.answers import Answers
from linreg_core.data.levels import find_calendar_positions
from linreg_core.data.options import DATE, NUMBER, TEXT, ColumnType
from linreg_core.formatting import format_count, format_date, format_interval, format_number, join_items, to_single_line

_MAX_BIN_COUNT = 16
_EXAMPLE_COUNT = 3
_MAX_EXAMPLE_LENGTH = 30
_BLOCK_ROWS = 16_384
_SAMPLE_SIZE = 1_000
_CONSTANT_TOLERANCE = 1e-12  # of the centred sum of squares, relative to the uncentred one


class NumericSummary(NamedTuple):
    """Of the finite values. `sd` divides by n - 1, and the quartiles are those of R's `quantile` (type 7)."""

    mean: float
    sd: float
    lower_quartile: float
    median: float
    upper_quartile: float


@dataclass(frozen=True)
class ColumnProfile:
    """The summary of one column.

    Attributes:
        type: number, text or date.
        missing_count: The number of missing or infinite values.
        range_text: The minimum and maximum, or for text the number of levels and the most frequent ones.
        bin_counts: A histogram with equal bins, or for text the counts of the most frequent levels.
            Months and weekdays are in calendar order.
        summary: None unless the column has numbers.
    """

    type: ColumnType
    missing_count: int
    range_text: str
    bin_counts: list[int]
    summary: NumericSummary | None = None


def get_column_type(column: pd.Series) -> ColumnType:
    """Return date, number or text, by the dtype of `column`. A boolean column is a number."""
    if is_datetime64_any_dtype(column.dtype):
        return DATE
    return NUMBER if is_numeric_dtype(column.dtype) else TEXT


def compute_profile(column: pd.Series, answers: Answers | None = None) -> ColumnProfile:
    """Summarize `column`. `answers` has its words if it is a yes/no column."""
    column_type = get_column_type(column)
    if column_type == TEXT:
        return _compute_text_profile(column)
    values = _to_floats(column)
    values = values[np.isfinite(values)]
    if not len(values):
        return ColumnProfile(column_type, len(column), "empty", [])
    low, high = values.min(), values.max()
    if column_type == DATE:
        range_text = f"{format_date(column.min())} to {format_date(column.max())}"
    elif answers:
        yes_count = np.count_nonzero(values)
        range_text = to_single_line(f"{answers[1]}: {yes_count:,}, {answers[0]}: {len(values) - yes_count:,}")
    elif low < high:
        range_text = format_interval(low, high, 4)
    else:
        range_text = f"always {format_number(low, 6)}"
    bin_counts = _compute_histogram(values, low, high, is_integer=column.dtype.kind in "iub" or bool(answers))
    summary = None if column_type == DATE else _summarize_numbers(values, max(-low, high))
    return ColumnProfile(column_type, len(column) - len(values), range_text, bin_counts, summary)


def compute_correlations(frame: pd.DataFrame, names: Sequence[str]) -> Matrix:
    """Return Pearson's r for each pair of the k columns `names`, shape (k, k).

    Each pair uses the rows where both values are finite, and is NaN if either column is constant on those rows.
    """
    columns = [_rescale_by_sample(_to_floats(frame[name])) for name in names]
    # Entry (i, j) is a sum for column i over the rows where columns i and j are both finite.
    row_counts, sums, square_sums, product_sums = np.zeros((4, len(names), len(names)))
    for start in range(0, len(frame), _BLOCK_ROWS):
        block = np.array([values[start : start + _BLOCK_ROWS] for values in columns])
        is_finite = np.isfinite(block)
        block[~is_finite] = 0
        indicators = is_finite.astype(np.float64)
        row_counts += indicators @ indicators.T
        sums += block @ indicators.T
        square_sums += block**2 @ indicators.T
        product_sums += block @ block.T
    with np.errstate(divide="ignore", invalid="ignore"):
        centred_squares = square_sums - sums**2 / row_counts
        centred_squares[centred_squares <= _CONSTANT_TOLERANCE * square_sums] = np.nan
        centred_products = product_sums - sums * sums.T / row_counts
        return np.asarray(np.clip(centred_products / np.sqrt(centred_squares * centred_squares.T), -1, 1))


def _summarize_numbers(values: Vector, magnitude: float) -> NumericSummary:
    """`magnitude` is the largest absolute value. Scaling by its power of two is exact, and prevents overflow."""
    exponent = math.frexp(magnitude)[1]
    scaled = np.ldexp(values, -exponent)
    if scaled.min() == scaled.max():  # a sum of equal values has rounding error
        mean, sd = scaled[0], 0.0 if len(values) > 1 else np.nan
    else:
        mean, sd = scaled.mean(), scaled.std(ddof=1)
    with np.errstate(over="ignore"):
        return NumericSummary(*np.ldexp([mean, sd, *np.quantile(scaled, [0.25, 0.5, 0.75])], exponent).tolist())


def _compute_text_profile(column: pd.Series) -> ColumnProfile:
    level_counts = column.value_counts()
    level_counts = level_counts[level_counts > 0]  # a declared level can be unused
    if len(level_counts) <= _MAX_BIN_COUNT and (
        positions := find_calendar_positions(list(map(str, level_counts.index)))
    ):
        level_counts = level_counts.iloc[np.argsort(positions, kind="stable")]
    examples = [to_single_line(level)[:_MAX_EXAMPLE_LENGTH] for level in level_counts.index[:_EXAMPLE_COUNT]]
    range_text = f"{format_count(len(level_counts), 'value')}: {join_items(examples or ['none'], len(level_counts))}"
    missing_count = len(column) - level_counts.sum()
    return ColumnProfile(TEXT, missing_count, range_text, level_counts.iloc[:_MAX_BIN_COUNT].tolist())


def _compute_histogram(values: Vector, low: float, high: float, is_integer: bool) -> list[int]:
    """Return the counts of `values` in equal bins from `low` to `high`. A short range of integers gets a bin each."""
    half_range = high / 2 - low / 2  # the full range can overflow
    bin_count = int(2 * half_range) + 1 if is_integer and half_range < _MAX_BIN_COUNT / 2 else _MAX_BIN_COUNT
    bin_indices = np.minimum((values / 2 - low / 2) / (half_range or 1) * bin_count, bin_count - 1).astype(np.intp)
    bin_counts: list[int] = np.bincount(bin_indices).tolist()
    return bin_counts


def _to_floats(column: pd.Series) -> Vector:
    """Return the values with NaN for missing. Dates become seconds since the earliest one."""
    if get_column_type(column) == DATE:
        column = (column - column.min()).dt.total_seconds()
    return column.to_numpy(np.float64, na_value=np.nan)


def _rescale_by_sample(values: Vector) -> Vector:
    """Centre on a sample's median and divide by its largest deviation, so that sums neither cancel nor overflow."""
    sample = values[np.isfinite(values)][:: 1 + len(values) // _SAMPLE_SIZE]
    if not len(sample):
        return values
    median = np.sort(sample)[len(sample) // 2]
    return np.asarray((values - median) / (np.abs(sample - median).max() or 1))
