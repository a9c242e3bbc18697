"""Sorts the rows between a table's header and its footer into data, blank rows, comments and repeated headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from linreg_core.arrays import Indices
from linreg_core.data.reader.cells import get_rows, is_filled
from linreg_core.data.reader.columns.numbers import match_cells
from linreg_core.data.reader.layout.shape import RowType, TableShape, has_repeats, is_blank
from linreg_core.data.reader.tokens import NUMERIC_TYPES, CellType, Row, is_numeric_cell, is_remark, is_word, trim_row
from linreg_core.errors import ReadError
from linreg_core.formatting import format_count

_MAX_INSPECTED_CELLS = 200_000  # in rows without numbers; any further rows stay, and their words get a note
_PYTHON_CELLS = 1_000  # few enough to classify one by one
_NUMBER_START = r"^[^\pL#]*\d|^\W*\pL{1,3}\W+\d"
_SPLIT_NUMBER = re.compile(r"\W?[1-9]\d{0,2},\d{3}(?:\.\d+)?")


@dataclass(frozen=True)
class SkippedRows:
    """Ascending row indices. `column_orders` has, by the index of a reordered header, where each column moved to."""

    blank: Indices
    comments: Indices
    repeated_headers: Indices
    column_orders: dict[int, list[int]]


def find_skipped_rows(frame: pl.DataFrame, shape: TableShape, header_rows: Sequence[Row], names: Row) -> SkippedRows:
    candidates = _find_rows_without_numbers(frame, shape)
    blank = candidates
    if len(candidates):
        blank = candidates[~is_filled(frame[candidates].select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series())]
    others = np.setdiff1d(candidates, blank, assume_unique=True)[
        : _get_row_limit(frame) if shape.numeric_columns else 0
    ]
    drawn_lines, repeated, column_orders = [], [], dict[int, list[int]]()
    header_rows, names = [trim_row(row) for row in header_rows], trim_row(names)
    for index, cells in zip(others.tolist(), get_rows(frame, others), strict=True):
        row = trim_row(cells)
        if is_blank(cells):
            drawn_lines.append(index)
        elif sorted(row) == sorted(names) and not has_repeats(names) and "" not in names:
            repeated.append(index)
            if row != names or column_orders:
                column_orders[index] = [row.index(name) for name in names]
        elif row in header_rows:
            repeated.append(index)
    blank = np.union1d(blank, np.array(drawn_lines, dtype=np.intp))
    return SkippedRows(blank, _find_comments(frame, shape), np.array(repeated, dtype=np.intp), column_orders)


def realign_columns(frame: pl.DataFrame, column_orders: dict[int, list[int]]) -> pl.DataFrame:
    """Return `frame` with the rows below each reordered header moved into the order of the first header."""
    starts, text = list(column_orders), frame.cast(pl.String)
    blocks = [text[: starts[0]]]
    for start, end in pairwise([*starts, frame.height]):
        order = [*column_orders[start], *range(len(column_orders[start]), frame.width)]
        blocks.append(
            text[start:end].select(
                pl.nth(source).alias(name) for source, name in zip(order, frame.columns, strict=True)
            )
        )
    return pl.concat(blocks)


def check_row_widths(frame: pl.DataFrame, width: int, shape: TableShape, long_rows: Indices, lines: Indices) -> None:
    """Refuse a row whose cells have shifted past the header's `width`. A remark there is one more column.

    `long_rows` has the rows with more separators than is usual, whose surplus cells can be empty.
    """
    is_long = np.zeros(frame.height, dtype=bool)
    is_long[long_rows] = shape.width <= width
    for column in frame.get_columns()[width:]:
        is_long |= is_filled(column)
    indices = np.flatnonzero(is_long)[: _get_row_limit(frame)]
    for index, row in zip(indices.tolist(), get_rows(frame, indices), strict=True):
        if any(row[width:]):
            has_shifted = any(map(is_numeric_cell, row[width:])) or CellType.WORD in shape.classify_numeric_cells(
                row[:width]
            )
        else:
            has_shifted = _has_shifted_into_last_column(row[:width], shape, frame.to_series(width - 1))
        if has_shifted:
            cell_count = max(len(trim_row(row)), width + 1)
            raise ReadError(
                f"Line {lines[index]:,} has {format_count(cell_count, 'cell')}, but the table has {width:,} columns. "
                "Put quotes around cells that hold the separator, such as numbers with a comma in them."
            )


def _has_shifted_into_last_column(row: Row, shape: TableShape, last_column: pl.Series) -> bool:
    """Return whether an unquoted separator, rather than a trailing one, explains the empty surplus cell of a row."""
    if not row[-1] or is_filled(last_column.head(1_000)).all():
        return False
    has_split_number = any(_SPLIT_NUMBER.fullmatch(f"{left},{right}") for left, right in pairwise(row))
    has_misplaced_number = is_numeric_cell(row[-1]) and len(row) - 1 not in shape.numeric_columns
    return has_split_number or has_misplaced_number or CellType.WORD in shape.classify_numeric_cells(row)


def _get_row_limit(frame: pl.DataFrame) -> int:
    return max(10, _MAX_INSPECTED_CELLS // max(10, frame.width))


def _find_rows_without_numbers(frame: pl.DataFrame, shape: TableShape) -> Indices:
    """Return the rows that have no number in any numeric column. Each column narrows the search."""
    columns = sorted(map(frame.to_series, shape.numeric_columns), key=lambda column: column.dtype == pl.String)
    rows = None
    for column in columns:
        cells = column if rows is None else column.gather(rows)
        has_number = match_cells(cells, _NUMBER_START) if cells.dtype == pl.String else cells.is_not_null().to_numpy()
        rows = np.flatnonzero(~has_number) if rows is None else rows[~has_number]
        if len(rows) * len(columns) < _PYTHON_CELLS:
            types = map(shape.classify_numeric_cells, get_rows(frame, rows))
            return np.compress([not any(kind in NUMERIC_TYPES for kind in row) for row in types], rows)
    return np.arange(frame.height) if rows is None else rows


def _find_comments(frame: pl.DataFrame, shape: TableShape) -> Indices:
    if (first_column := frame.to_series(0)).dtype != pl.String:
        return np.empty(0, dtype=np.intp)
    indices = np.flatnonzero(match_cells(first_column, "^(?:#|//)"))[: _get_row_limit(frame)]
    rows = get_rows(frame, indices)
    return np.compress(
        [is_remark(row) and shape.classify_row(row) != RowType.DATA and is_word(row[0]) for row in rows], indices
    )
