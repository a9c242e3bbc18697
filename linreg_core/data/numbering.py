"""Numbers each row by its line in the file, which is the number that a spreadsheet shows beside it.

The line numbers are in `frame.attrs`, and are looked up by index label, so they stay valid after the frame is sorted or
filtered. pandas also keeps `attrs` where it replaces the labels, as `reset_index` does, so each lookup first compares
the rows with those that were read.
"""

from typing import Self

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask
from linreg_core.formatting import format_ranges

LINES = "lines"  # the key in `frame.attrs` of a `_LineRuns`

_PROBE_ROWS = 1_000


class _LineRuns(str):
    """Ranges of line numbers, such as "2-40,42-99". `source` is a shallow copy of the frame as it was read.

    It is a string because pandas writes `attrs` to Parquet as JSON. pandas deep-copies them in every operation.
    """

    __slots__ = ("source",)
    source: pd.DataFrame

    def __deepcopy__(self, memo: object) -> Self:
        return self


def set_line_numbers(frame: pd.DataFrame, lines: Indices) -> None:
    """Record the non-empty `lines`, shape (n,), as the line numbers of `frame`, which has the default index."""
    break_indices = np.flatnonzero(np.diff(lines) != 1)
    first_lines = lines[np.append(0, break_indices + 1)]
    last_lines = lines[np.append(break_indices, -1)]
    runs = _LineRuns(",".join(map("{}-{}".format, first_lines.tolist(), last_lines.tolist(), strict=True)))
    runs.source = frame.copy(deep=False)
    frame.attrs[LINES] = runs


def get_row_numbers(frame: pd.DataFrame) -> Indices:
    """Return the line number of each row, shape (n,), or 1 to n if the index does not refer to lines of a file."""
    if not has_line_numbers(frame):
        return np.arange(1, len(frame) + 1)
    lines = _decode_line_runs(frame.attrs[LINES])
    return lines if frame.index.equals(pd.RangeIndex(len(lines))) else np.asarray(lines[frame.index.to_numpy()])


def format_row_numbers(frame: pd.DataFrame, rows: Mask | Indices, limit: int = 5) -> str:
    """Return "row 3" or "rows 2 to 5 and 9" for the positions `rows`. Rows past `limit` ranges are counted."""
    return format_ranges("row", np.sort(get_row_numbers(frame)[rows]), limit)


def has_line_numbers(frame: pd.DataFrame) -> bool:
    """Return whether each index label of `frame` still names the row that had it when the file was read."""
    index, runs = frame.index, frame.attrs.get(LINES)
    if not (isinstance(runs, _LineRuns) and len(index) and index.dtype.kind == "i" and index.is_unique):
        return False
    return bool(index.min() >= 0 and index.max() < len(runs.source)) and _are_rows_aligned(frame, runs.source)


def has_lost_line_numbers(frame: pd.DataFrame) -> bool:
    return LINES in frame.attrs and not has_line_numbers(frame)


def are_values_equal(first: pd.Series, second: pd.Series) -> bool:
    """Return whether two columns have equal values in the same order, whatever their indices and types."""
    if len(first) != len(second):
        return False
    if first.dtype == second.dtype:
        return _shares_buffer(first, second) or first.array.equals(second.array)
    is_present = first.notna().to_numpy()
    if not np.array_equal(is_present, second.notna()):
        return False
    return np.array_equal(first.to_numpy()[is_present], second.to_numpy()[is_present])


def _are_rows_aligned(frame: pd.DataFrame, source: pd.DataFrame) -> bool:
    """Return whether the labels of `frame` index the same rows of `source`, allowing for edited columns.

    One unchanged column of distinct values proves it. Otherwise some column must be unchanged, and none reordered.
    """
    labels = None if frame.index.equals(source.index) else frame.index.to_numpy()
    has_unchanged_column, changed_pairs = False, []
    for position, name in enumerate(frame.columns):
        if name not in source and frame.shape[1] != source.shape[1]:
            continue
        column, original = frame.iloc[:, position], source[name] if name in source else source.iloc[:, position]
        if labels is None and _shares_buffer(column, original):
            return True
        if not are_values_equal(column, original if labels is None else original.take(labels)):
            changed_pairs.append((column, original))
        elif _has_distinct_values(original):
            return True
        else:
            has_unchanged_column = True
    return has_unchanged_column and not any(_is_reordered(*pair) for pair in changed_pairs)


def _shares_buffer(first: pd.Series, second: pd.Series) -> bool:
    if not (isinstance(first.dtype, np.dtype) and isinstance(second.dtype, np.dtype)):
        return False
    return first.to_numpy().__array_interface__ == second.to_numpy().__array_interface__


def _has_distinct_values(column: pd.Series) -> bool:
    """Probe the first rows, where a sorted column has ties, and evenly spaced ones, where a cyclic one has."""
    return column.iloc[:_PROBE_ROWS].is_unique and column.iloc[:: len(column) // _PROBE_ROWS + 1].is_unique


def _is_reordered(column: pd.Series, original: pd.Series) -> bool:
    """Return whether `column` has no value, missing ones included, more often than `original` has it."""
    values = pd.concat([column, original])
    codes, distinct = pd.factorize(
        values.astype(str) if values.dtype == object else values
    )  # objects may be unhashable
    counts, original_counts = (
        np.bincount(part + 1, minlength=len(distinct) + 1) for part in np.split(codes, [len(column)])
    )
    return bool((counts <= original_counts).all())


def _decode_line_runs(encoded_runs: str) -> Indices:
    bounds = np.array(encoded_runs.replace("-", ",").split(","), dtype=np.intp)
    first_lines, last_lines = bounds[::2], bounds[1::2]
    run_lengths = last_lines - first_lines + 1
    lines = np.arange(first_lines[0], first_lines[0] + run_lengths.sum())
    if len(run_lengths) > 1:
        skipped_counts = last_lines + 1 - first_lines[0] - np.cumsum(run_lengths)  # lines skipped before each run
        lines += np.repeat(skipped_counts, run_lengths)
    return np.asarray(lines)
