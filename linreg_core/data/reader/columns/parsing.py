"""Parses the cells of every column once, for both the scan and the conversion."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, product

import numpy as np
import polars as pl

from linreg_core.arrays import Indices, Mask, Values
from linreg_core.data.options import DATE, NUMBER, ColumnType
from linreg_core.data.reader.cells import CellTable, drop_name
from linreg_core.data.reader.columns.dates import ParsedDates, is_date_like, parse_dates
from linreg_core.data.reader.columns.numbers import AMBIGUOUS_STYLES, ParsedNumbers, Pattern, parse_numbers
from linreg_core.data.reader.tokens import PADDING, NumberStyle
from linreg_core.threads import map_in_threads

_EXACT_LIMIT = 2**53
_DATE_SAMPLE_CELLS = 200
_BATCH_CELLS = 500_000
_MIN_THREADED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    """One column's cells, parsed but not yet typed.

    Attributes:
        cells: An unnamed Series, null where the user's missing codes match.
        values: The number in each cell, NaN where there is none. None for stored dates, booleans and levels.
        groups: The rows of each pattern. A typed column has one pattern, for all its non-null rows.
        matched_codes: The user's missing codes, and the CSV engine's mark, that occur.
    """

    cells: pl.Series
    values: Values | None
    groups: Mapping[Pattern, Indices | slice]
    matched_codes: Sequence[str] = ()
    dates: ParsedDates | None = None
    is_given_as_dates: bool = False

    @cached_property
    def trimmed(self) -> pl.Series:
        """The cells as trimmed strings."""
        return format_cells(self.cells).str.strip_chars(PADDING)

    def get_filled_cells(self) -> pl.Series:
        """Return `trimmed` with null for every empty cell and every mark for a missing value."""
        is_missing = np.zeros(len(self.cells), dtype=bool)
        for style in (NumberStyle.EMPTY, NumberStyle.MARK):
            is_missing[self.groups.get(Pattern(style), slice(0))] = True
        return self.trimmed.set(pl.Series(is_missing), None) if is_missing.any() else self.trimmed


def parse_columns(
    table: CellTable, types: Mapping[str, ColumnType], missing_codes: Mapping[str, Sequence[str]]
) -> dict[str, ParsedColumn]:
    """Parse every column. `types` has the types that are given, and `missing_codes` the user's codes, by column."""
    columns = {column.name: _cast_to_parse(drop_name(column), types.get(column.name)) for column in table.frame}
    arrays = _copy_numeric_columns(columns, count_threaded_cells(table))
    for name, values in arrays.items():
        if columns[name].dtype == pl.Int64 and (
            np.fmin.reduce(values) <= -_EXACT_LIMIT or np.fmax.reduce(values) >= _EXACT_LIMIT
        ):
            columns[name] = format_cells(columns[name])  # a float would round these integers
    text_columns = {name: column for name, column in columns.items() if column.dtype == pl.String}
    numbers = _parse_in_batches(text_columns)

    def parse_column(name: str) -> ParsedColumn:
        codes = missing_codes.get(name, ())
        if name not in numbers:
            return _parse_typed(name, columns[name], arrays.get(name), codes, table)
        column = _parse_text(columns[name], numbers[name], codes, name in table.stored_columns)
        return _with_dates(column, types.get(name))

    return dict(zip(columns, map_in_threads(parse_column, columns, count_threaded_cells(table)), strict=True))


def format_cells(cells: pl.Series) -> pl.Series:
    """Return a column of any type as strings, with whole numbers and midnights in their short form."""
    text = drop_name(cells).cast(pl.String)
    if cells.dtype == pl.Datetime:
        return text.str.replace(r"(?: 00:00:00)?\.0+$", "")
    return text.str.strip_suffix(".0") if cells.dtype == pl.Float64 else text


def count_threaded_cells(table: CellTable) -> int:
    """Return the size of a job on each column, or 0 where the columns are too short for threads to help."""
    return table.frame.height * table.frame.width if table.frame.height > _MIN_THREADED_ROWS else 0


def parse_numeric_codes(codes: Sequence[str]) -> dict[str, float]:
    """Return the value of each of `codes` that is a number."""
    values = {}
    for code in codes:
        with suppress(ValueError):
            values[code] = float(code.replace(",", "."))
    return values


def _cast_to_parse(cells: pl.Series, given_type: ColumnType | None) -> pl.Series:
    """Return a typed column as text if its type is overridden."""
    if cells.dtype.is_numeric():
        is_retyped = given_type not in (None, NUMBER)
    elif cells.dtype == pl.Datetime:
        is_retyped = given_type not in (None, DATE)
    else:
        is_retyped = cells.dtype in (pl.Enum, pl.Categorical) and given_type in (NUMBER, DATE)
    return format_cells(cells) if is_retyped else cells


def _parse_in_batches(columns: Mapping[str, pl.Series]) -> dict[str, ParsedNumbers]:
    """Parse short columns end to end, because each call into polars has a fixed cost."""
    row_count = max(map(len, columns.values()), default=0)
    batches = list(batched(columns, max(1, _BATCH_CELLS // max(1, row_count)), strict=False))
    results = map_in_threads(
        lambda batch: parse_numbers(pl.concat([columns[name] for name in batch], rechunk=True)),
        batches,
        row_count * len(columns),
    )
    return {
        name: parsed[index * row_count : (index + 1) * row_count]
        for batch, parsed in zip(batches, results, strict=True)
        for index, name in enumerate(batch)
    }


def _parse_text(cells: pl.Series, numbers: ParsedNumbers, codes: Sequence[str], is_stored: bool) -> ParsedColumn:
    styles = numbers.styles
    if is_stored and not (styles == NumberStyle.COMMA_GROUPED).any():
        styles[(styles == NumberStyle.POINT) | (styles == NumberStyle.POINT_OR_GROUP)] = NumberStyle.STORED
    matched_codes = list[str]()
    if codes:
        thousands = np.rint(1_000 * np.where(np.isin(styles, AMBIGUOUS_STYLES), numbers.values, np.nan))
        is_code, matched_codes = _match_codes(codes, cells.str.strip_chars(PADDING), numbers.values, thousands)
        cells = cells.set(pl.Series(is_code), None)
        numbers.values[is_code], styles[is_code], numbers.affix_indices[is_code] = np.nan, NumberStyle.EMPTY, 0
    return ParsedColumn(cells, numbers.values, numbers.group_by_pattern(), matched_codes)


def _parse_typed(
    name: str, cells: pl.Series, values: Values | None, codes: Sequence[str], table: CellTable
) -> ParsedColumn:
    dates, matched_codes = None, []
    if name in table.engine_styles and table.engine_mark and cells.has_nulls():
        matched_codes.append(table.engine_mark)
    if cells.dtype.is_numeric():
        style = table.engine_styles.get(name, NumberStyle.WHOLE if cells.dtype == pl.Int64 else NumberStyle.STORED)
    elif cells.dtype == pl.Datetime:
        style, times = NumberStyle.DATE, cells.to_numpy(writable=True)
        dates = ParsedDates(times, times, table.utc_offsets.get(name))
    else:
        style = NumberStyle.BOOLEAN if cells.dtype == pl.Boolean else NumberStyle.LEVEL
    if codes and (values is not None or style == NumberStyle.LEVEL):
        is_code, user_codes = _match_codes(codes, cells.cast(pl.String) if values is None else values)
        if user_codes:
            cells, matched_codes = cells.set(pl.Series(is_code), None), [*matched_codes, *user_codes]
            values = None if values is None else np.where(is_code, np.nan, values)
    return ParsedColumn(cells, values, {Pattern(style): slice(None)}, matched_codes, dates)


def _copy_numeric_columns(columns: Mapping[str, pl.Series], cell_count: int) -> dict[str, Values]:
    """Return the numeric columns as int64, or as float64 with NaN.

    They share one allocation, for which NumPy gets large pages. That halves the time of the copy.
    """
    names = [name for name, column in columns.items() if column.dtype.is_numeric()]
    numeric = [columns[name] for name in names]
    matrix = np.empty((len(numeric), len(numeric[0]) if numeric else 0))

    def copy_column(index: int) -> Values:
        column = numeric[index].cast(pl.Float64).fill_null(np.nan) if numeric[index].has_nulls() else numeric[index]
        target = matrix[index].view(np.int64 if column.dtype == pl.Int64 else np.float64)
        return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()], out=target)

    arrays = map_in_threads(copy_column, range(len(numeric)), cell_count)
    return dict(zip(names, arrays, strict=True))


def _match_codes(codes: Sequence[str], *readings: pl.Series | Values) -> tuple[Mask, list[str]]:
    """Return the rows that equal any of `codes` in any of `readings`, as text or as numbers, and those codes."""
    numeric_codes, is_code, matched_codes = parse_numeric_codes(codes), np.zeros(len(readings[0]), dtype=bool), []
    for code, reading in product(codes, readings):
        if isinstance(reading, pl.Series):
            is_match = reading.eq_missing(code).to_numpy()
        else:
            is_match = reading == numeric_codes.get(code, np.nan)
        if is_match.any():
            is_code |= is_match
            matched_codes.append(code)
    return is_code, list(dict.fromkeys(matched_codes))


def _with_dates(column: ParsedColumn, given_type: ColumnType | None) -> ParsedColumn:
    """Add the parsed dates to a column of text that is given as dates or could be dates."""
    if given_type != DATE and (given_type or not _has_date_candidates(column)):
        return column
    dates = parse_dates(column.get_filled_cells(), is_forced=given_type == DATE)
    return replace(column, dates=dates, is_given_as_dates=given_type == DATE)


def _has_date_candidates(column: ParsedColumn) -> bool:
    """Return whether a sample of the cells that are no numbers has many that look like dates. 2024m3 is one."""
    groups = (
        rows
        for pattern, rows in column.groups.items()
        if pattern.style == NumberStyle.WORD or pattern.affix.unit in ("m2", "m3")
    )
    if not (indices := [rows for rows in groups if not isinstance(rows, slice)]):
        return False
    rows = np.concatenate(indices)
    sample = [column.cells[row] for row in rows[:: 1 + len(rows) // _DATE_SAMPLE_CELLS].tolist()]
    return 4 * sum(map(is_date_like, sample)) > len(sample)
