"""Finds where a table's rows end, above its notes or another table. A full row with a number is never a note."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from linreg_core.arrays import Indices, Mask
from linreg_core.data.reader.cells import get_rows
from linreg_core.data.reader.layout.shape import RowType, TableShape, has_repeats, is_blank
from linreg_core.data.reader.tokens import CellType, Row, classify_cell, count_filled, is_remark, is_word

_RESULT_NAME = re.compile(r"(?i)(?:slope|gradient|(?:y.)?intercept|r2|r²|r\^2|r.squared|rsq|correl\w*|count|[nr])\W*")
_MAX_GAP_CELLS = 3_000


def count_table_rows(rows: Sequence[Row], shape: TableShape) -> int:
    """Return how many of `rows`, the last of a table, are above its notes and trailing blank rows.

    Notes are removed from the bottom up. So is a block of labelled results, if a blank row sets it apart.
    """
    indices = [index for index, row in enumerate(rows) if not is_blank(row)]
    filled_rows = [rows[index] + [""] * (shape.width - len(rows[index])) for index in indices]
    row_count, is_in_results = len(indices), False  # among `filled_rows`
    for position in range(len(indices) - 1, 0, -1) if shape.numeric_columns else ():
        row, above = filled_rows[position], filled_rows[:position]
        is_apart = indices[position] - indices[position - 1] > 1
        is_lone = count_filled(row) == 1 < len(row) and classify_cell(max(row)) in (CellType.WORD, CellType.AFFIXED)
        is_above_note = position + 1 == row_count < len(indices) and indices[row_count] == indices[position] + 1
        if is_lone and not (is_apart or is_remark(row) or is_above_note) and _is_like_rows_above(row, above):
            continue  # a row that has only its name, unless a note above it shows it to be a note too
        if is_lone or _is_note(row, above, shape):
            row_count = row_count if is_in_results else position
        elif _is_labelled_result(row, above, shape):
            is_in_results = True
        else:
            break
        if is_in_results and is_apart and shape.classify_row(above[-1]) == RowType.DATA:
            row_count = position
            break
    return indices[row_count - 1] + 1 if indices else 0


def find_second_table(
    frame: pl.DataFrame, shape: TableShape, blank_rows: Indices, is_used: Mask, titles: Sequence[Row]
) -> int | None:
    """Return the index of the blank row above the first other header, or above the same header under a new title."""
    known_titles = {"".join(row) for row in titles}
    for blank in np.setdiff1d(blank_rows, blank_rows - 1)[: max(10, _MAX_GAP_CELLS // frame.width)].tolist():
        rows = get_rows(frame, slice(blank + 1, blank + 8))
        index = next((index for index, row in enumerate(rows[:3]) if count_filled(row) > 1), len(rows))
        if index + 1 >= len(rows):
            continue
        is_new = is_used[blank + 1 + index] or any(
            any(row) and "".join(row) not in known_titles for row in rows[:index]
        )
        is_labels = shape.classify_row(rows[index]) == RowType.LABELS and not has_repeats(rows[index])
        neighbours = [*get_rows(frame, slice(max(0, blank - 5), blank)), *rows[index + 1 :]] if is_labels else []
        if is_new and (
            shape.is_year_row(rows, index) or (is_labels and not shape.is_observation(rows[index], neighbours))
        ):
            return int(blank)
    return None


def _is_like_rows_above(row: Row, above: Sequence[Row]) -> bool:
    """Return whether the first filled cell of `row` has the type and about the length of the cells above it."""
    column, cell = next((column, cell) for column, cell in enumerate(row) if cell)
    cells_above = [other[column] for other in above if count_filled(other) > 1 and column < len(other)]
    lengths = [len(other) for other in cells_above if classify_cell(other) == classify_cell(cell)]
    return len(cell) <= 1.5 * max(lengths, default=0) and not cell.endswith(":")


def _is_note(row: Row, above: Sequence[Row], shape: TableShape) -> bool:
    """Return whether `row` is a remark, a sentence that the separator has cut up, or a few scattered words."""
    row_type = shape.classify_row(row)
    if is_remark(row) and (row_type != RowType.DATA or count_filled(row) < 3):
        return True
    if row_type == RowType.LABELS and 2 * count_filled(row) <= shape.filled_count and not row[0]:
        return True
    words = [row[column] for column in shape.numeric_columns if column < len(row) and is_word(row[column])]
    if not any(cell.count(" ") > 1 or cell.endswith(":") for cell in words):
        return False
    if count_filled(row) < shape.filled_count - 1 or len(row) > shape.width + 1:
        return row_type == RowType.LABELS or (row_type == RowType.MIXED and not _is_like_rows_above(row, above))
    return row_type == RowType.LABELS and not (_is_like_rows_above(row, above) or shape.is_observation(row, above[-5:]))


def _is_labelled_result(row: Row, above: Sequence[Row], shape: TableShape) -> bool:
    if not is_word(row[0]):
        return False
    is_short = 2 * count_filled(row) <= shape.filled_count or (count_filled(row) == 2 < shape.filled_count)
    if _RESULT_NAME.fullmatch(row[0]) and not (
        len(row[0]) == 1 and any(len(other[0]) == 1 and is_word(other[0]) for other in above[:-1])
    ):
        return count_filled(row) <= 2 or is_short or 0 in shape.numeric_columns
    if 0 in shape.numeric_columns:
        return is_short or (shape.filled_count == 2 and shape.classify_row(row) == RowType.MIXED)
    return 2 * count_filled(row) <= shape.filled_count and not _is_like_rows_above(row, above)
