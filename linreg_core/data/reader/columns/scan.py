"""Summaries of a column's cells, from which its schema and its notes follow.

The scans of consecutive parts merge into the scan of the whole. That is why a streamed file, and several files of one
job, are read as one table in memory would be.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa

from linreg_core.arrays import Indices, Mask, Values
from linreg_core.data.reader.cells import CellTable
from linreg_core.data.reader.columns.dates import Dates, ParsedDates
from linreg_core.data.reader.columns.numbers import AMBIGUOUS_STYLES, Pattern
from linreg_core.data.reader.columns.parsing import ParsedColumn, count_threaded_cells
from linreg_core.data.reader.tokens import PADDING, NumberStyle
from linreg_core.threads import map_in_threads

# Distinct cells, each with the line of its first occurrence. The line is None in the scan of several files.
type Examples = Mapping[str, int | None]

MAX_EXAMPLES = 200  # a pattern with no more distinct cells than this has them all

_SAMPLE_ROWS = 1_000
_FEW_EXAMPLES = 6
_MAX_EXAMPLE_LENGTH = 100
_MAX_CODES = 8
_CODE_DIGITS = re.compile(r"-?(?:9|9{2,}(?:\.9+)?|9+[5-8]|7{2,}|8{2,})|-(?:([1-6])\1{2,}|[18])")


@dataclass(frozen=True)
class Occurrences:
    """The cells of one pattern.

    Attributes:
        low, high: The range of their values apart from `code_counts`, or NaN if there is none.
        code_counts: The values at the ends of the range whose digits are those of a missing code, with their counts.
        is_whole: Whether every value is an integer.
        is_complete: Whether `examples` has every distinct cell.
    """

    count: int = 0
    examples: Examples = field(default_factory=dict)
    is_complete: bool = True
    low: float = np.nan
    high: float = np.nan
    code_counts: Counter[float] = field(default_factory=Counter)
    is_whole: bool = True

    @property
    def full_range(self) -> tuple[float, float]:
        """The range of all values, `code_counts` included."""
        return get_range([self.low, self.high, *self.code_counts])

    def merge(self, other: Occurrences) -> Occurrences:
        examples = _merge_examples(self.examples, other.examples)
        return Occurrences(
            self.count + other.count,
            dict(islice(examples.items(), MAX_EXAMPLES)),
            self.is_complete and other.is_complete and len(examples) <= MAX_EXAMPLES,
            float(np.fmin(self.low, other.low)),
            float(np.fmax(self.high, other.high)),
            self.code_counts + other.code_counts,
            self.is_whole and other.is_whole,
        )


_NO_OCCURRENCES = Occurrences()


@dataclass(frozen=True)
class DateSequence:
    """A column's dates under one order of day and month. Times and steps between rows are in microseconds."""

    count: int = 0
    first: int = 0
    last: int = 0
    min_step: float = np.inf
    max_step: float = -np.inf
    invalid_examples: Examples = field(default_factory=dict)

    def merge(self, other: DateSequence) -> DateSequence:
        invalid_examples = dict(islice(_merge_examples(self.invalid_examples, other.invalid_examples).items(), 10))
        if not (self.count and other.count):
            return replace(self if self.count else other, invalid_examples=invalid_examples)
        step = other.first - self.last
        min_step, max_step = min(self.min_step, other.min_step, step), max(self.max_step, other.max_step, step)
        return DateSequence(self.count + other.count, self.first, other.last, min_step, max_step, invalid_examples)


@dataclass(frozen=True)
class DateScan:
    """`ambiguous` is the first cell whose date depends on the order, and its dates with the day and the month first."""

    day_first: DateSequence = field(default_factory=DateSequence)
    month_first: DateSequence = field(default_factory=DateSequence)
    ambiguous: tuple[str, np.datetime64, np.datetime64] | None = None
    short_years: frozenset[int] = frozenset()
    has_zones: bool = False

    @property
    def count(self) -> int:
        return max(self.day_first.count, self.month_first.count)

    def merge(self, other: DateScan) -> DateScan:
        return DateScan(
            self.day_first.merge(other.day_first),
            self.month_first.merge(other.month_first),
            self.ambiguous or other.ambiguous,
            self.short_years | other.short_years,
            self.has_zones or other.has_zones,
        )


@dataclass(frozen=True)
class ColumnScan:
    """`levels` has the declared levels in order, each with its stored code or None."""

    patterns: Mapping[Pattern, Occurrences]
    dates: DateScan = field(default_factory=DateScan)
    matched_codes: tuple[str, ...] = ()
    levels: Mapping[str, float | None] = field(default_factory=dict)

    @cached_property
    def filled_count(self) -> int:
        return sum(cells.count for pattern, cells in self.patterns.items() if pattern.style > NumberStyle.MARK)

    @cached_property
    def numbers(self) -> dict[Pattern, Occurrences]:
        return {pattern: cells for pattern, cells in self.patterns.items() if pattern.style >= NumberStyle.ZERO}

    @cached_property
    def merged_numbers(self) -> Occurrences:
        return self.select_patterns(self.numbers.__contains__)

    @cached_property
    def is_typed_numeric(self) -> bool:
        """Whether the file or the CSV engine typed every cell as a number, so that no spelling is left to judge."""
        return (
            bool(self.numbers)
            and len(self.patterns) == 1
            and not any(cells.examples for cells in self.numbers.values())
        )

    def count_styles(self, *styles: NumberStyle) -> int:
        return sum(cells.count for pattern, cells in self.patterns.items() if pattern.style in styles)

    def select_patterns(self, predicate: Callable[[Pattern], object]) -> Occurrences:
        """Return the merged occurrences of the patterns that satisfy `predicate`."""
        selected = [cells for pattern, cells in self.patterns.items() if predicate(pattern)]
        return reduce(Occurrences.merge, selected) if selected else _NO_OCCURRENCES

    def select_styles(self, *styles: NumberStyle) -> Occurrences:
        return self.select_patterns(lambda pattern: pattern.style in styles)

    def merge(self, other: ColumnScan) -> ColumnScan:
        patterns = dict(self.patterns)
        for pattern, cells in other.patterns.items():
            patterns[pattern] = patterns[pattern].merge(cells) if pattern in patterns else cells
        matched_codes = tuple(dict.fromkeys((*self.matched_codes, *other.matched_codes)))
        return ColumnScan(patterns, self.dates.merge(other.dates), matched_codes, _merge_levels(self, other))

    def drop_line_numbers(self) -> ColumnScan:
        patterns = {key: replace(cells, examples=dict.fromkeys(cells.examples)) for key, cells in self.patterns.items()}
        return replace(self, patterns=patterns)


@dataclass(frozen=True)
class TableScan:
    columns: Mapping[str, ColumnScan]
    separator: str | None = None

    def merge(self, other: TableScan) -> TableScan:
        columns = dict(self.columns)
        for name, column in other.columns.items():
            columns[name] = columns[name].merge(column) if name in columns else column
        return TableScan(columns, self.separator or other.separator)

    def drop_line_numbers(self) -> TableScan:
        return replace(self, columns={name: column.drop_line_numbers() for name, column in self.columns.items()})


def get_range(values: Iterable[float]) -> tuple[float, float]:
    """Return the lowest and the highest of `values` that are not NaN, or NaN twice."""
    numbers = [value for value in values if not math.isnan(value)]
    return min(numbers, default=np.nan), max(numbers, default=np.nan)


def scan_table(table: CellTable, columns: Mapping[str, ParsedColumn]) -> TableScan:
    scans = map_in_threads(lambda name: _scan_column(table, name, columns[name]), columns, count_threaded_cells(table))
    return TableScan(dict(zip(columns, scans, strict=True)), table.separator)


def is_whole(values: Values) -> bool:
    """Return whether every value is an integer or NaN. The first rows spare most columns a full pass."""
    return values.dtype.kind != "f" or not any((part > np.floor(part)).any() for part in (values[:100], values))


def _scan_column(table: CellTable, name: str, column: ParsedColumn) -> ColumnScan:
    text, patterns = column.cells.to_arrow() if column.cells.dtype == pl.String else None, {}
    for pattern, rows in column.groups.items():
        if pattern.style == NumberStyle.EMPTY and not isinstance(rows, slice):
            cells = Occurrences(len(rows))
        elif isinstance(rows, slice):
            cells = Occurrences(column.cells.count(), is_complete=False)
        else:
            limit = _FEW_EXAMPLES if pattern == Pattern(NumberStyle.WHOLE) else MAX_EXAMPLES
            cells = Occurrences(len(rows), *_collect_examples(text, rows, table.lines, limit))
        if cells.count and pattern.style >= NumberStyle.ZERO and column.values is not None:
            cells = _with_range(cells, column.values[rows], pattern.style)
        if cells.count:
            patterns[pattern] = cells
    levels: dict[str, float | None] = {}
    if isinstance(column.cells.dtype, pl.Enum):
        codes = table.level_codes.get(name, {})
        levels = {level: codes.get(level) for level in column.cells.dtype.categories}
    dates = _scan_dates(column, column.dates, table.lines) if column.dates else DateScan()
    return ColumnScan(patterns, dates, tuple(column.matched_codes), levels)


def _collect_examples(text: pa.Array, rows: Indices, lines: Indices, limit: int) -> tuple[Examples, bool]:
    """Return the first `limit` distinct cells of `rows`, and whether they are all."""
    encoded = text.take(rows[:_SAMPLE_ROWS]).dictionary_encode()
    if len(encoded.dictionary) <= limit and len(rows) > _SAMPLE_ROWS:
        encoded = text.take(rows).dictionary_encode()
    # The dictionary is in order of first occurrence, so the running maximum of the indices rises at each new cell.
    first_rows = np.searchsorted(
        np.maximum.accumulate(encoded.indices.to_numpy()), range(len(encoded.dictionary[:limit]))
    )
    examples = dict[str, int | None]()
    for cell, line in zip(encoded.dictionary[:limit].to_pylist(), lines[rows[first_rows]].tolist(), strict=True):
        examples.setdefault(cell.strip(PADDING)[:_MAX_EXAMPLE_LENGTH], line)
    return examples, len(encoded.dictionary) <= limit


def _with_range(cells: Occurrences, values: Values, style: NumberStyle) -> Occurrences:
    """Add the range of `values`, after removing from its ends those that have the digits of a missing code."""
    scales = (1, 1_000) if style in AMBIGUOUS_STYLES else (1,)
    has_whole_values, code_counts = is_whole(values), Counter[float]()
    while True:
        low, high = (float(end.reduce(values)) for end in (np.fmin, np.fmax)) if len(values) else (np.nan, np.nan)
        codes = {end for end in (low, high) for scale in scales if _CODE_DIGITS.fullmatch(f"{end * scale:.12g}")}
        if not codes or len(code_counts) >= _MAX_CODES:
            return replace(cells, low=low, high=high, code_counts=code_counts, is_whole=has_whole_values)
        for code in codes:
            code_counts[code] = int(np.count_nonzero(is_code := values == code))
            values = values[~is_code]


def _scan_dates(column: ParsedColumn, dates: ParsedDates, lines: Indices) -> DateScan:
    cells = column.get_filled_cells() if column.cells.dtype == pl.String else column.cells
    is_filled: Mask = cells.is_not_null().to_numpy()

    def scan_sequence(times: Dates) -> DateSequence:
        is_valid, invalid_examples = ~np.isnat(times), {}
        if len(invalid_rows := np.flatnonzero(is_filled & ~is_valid)[:_SAMPLE_ROWS]):
            invalid_examples = dict(_collect_examples(cells.to_arrow(), invalid_rows, lines, _FEW_EXAMPLES)[0])
        if not len(ticks := times[is_valid].astype(np.int64)):
            return DateSequence(invalid_examples=invalid_examples)
        steps = np.diff(ticks).astype(np.float64)
        step_range = float(steps.min(initial=np.inf)), float(steps.max(initial=-np.inf))
        return DateSequence(len(ticks), int(ticks[0]), int(ticks[-1]), *step_range, invalid_examples)

    day_first = month_first = scan_sequence(dates.day_first)
    ambiguous = None
    if (differs := dates.day_first.view(np.int64) != dates.month_first.view(np.int64)).any():
        month_first, row = scan_sequence(dates.month_first), int(differs.argmax())
        ambiguous = cells[row], dates.day_first[row], dates.month_first[row]
    return DateScan(day_first, month_first, ambiguous, dates.short_years, dates.utc_offsets is not None)


def _merge_examples(first: Examples, second: Examples) -> Examples:
    return {**first, **{cell: line for cell, line in second.items() if cell not in first}}


def _merge_levels(first: ColumnScan, second: ColumnScan) -> Mapping[str, float | None]:
    """Return the declared levels of both. The order is undeclared if either has values and declares none."""
    if any(scan.filled_count and not scan.levels for scan in (first, second)):
        return {}
    if first.levels.keys() <= second.levels.keys() and len(first.levels) < len(second.levels):
        return second.levels
    levels = {**first.levels, **second.levels}
    return (
        dict(sorted(levels.items()))
        if all(list(scan.levels) == sorted(scan.levels) for scan in (first, second))
        else levels
    )
