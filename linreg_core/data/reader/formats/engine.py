"""Chooses the columns that the CSV engine may parse as numbers, which is several times faster than parsing text.

A sample of rows only proposes a column. The engine raises at any cell that is not a number, and `is_parse_exact`
rules out the spellings that it would accept with another meaning.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linreg_core.data.reader.columns.numbers import AMBIGUOUS_NUMBER
from linreg_core.data.reader.formats.source import Content
from linreg_core.data.reader.tokens import CellType, NumberStyle, Row, classify_cell
from linreg_core.threads import map_in_threads

_MIN_RETRY_ROWS = 10_000
_BLOCK_BYTES = 2**19
_MAX_LABELS = 30
_WHOLE = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})", re.ASCII)
_FRACTION = {mark: re.compile(rf"[-+]?(?:\d*[{mark}]\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)", re.ASCII) for mark in ".,"}
_AMBIGUOUS = re.compile(AMBIGUOUS_NUMBER)
_DOTTED_LABEL = re.compile(r"\d+[.,](?:\d|[1-3]\d)")
_STYLE_BY_MARK = {".": NumberStyle.POINT, ",": NumberStyle.COMMA}


@dataclass(frozen=True)
class EnginePlan:
    """The style of each column that the engine parses, by position, and one mark that it reads as missing."""

    styles: Mapping[int, NumberStyle] = field(default_factory=dict)
    missing_mark: str = ""

    @property
    def has_decimal_comma(self) -> bool:
        return NumberStyle.COMMA in self.styles.values()

    def get_dtype(self, position: int) -> type[pl.DataType]:
        return (
            pl.String
            if position not in self.styles
            else pl.Int64
            if self.styles[position] == NumberStyle.WHOLE
            else pl.Float64
        )


def create_engine_plan(
    rows: Sequence[Row],
    separator: str,
    text_positions: Collection[int],
    has_only_points: Callable[[], bool],
    has_possible_tens: Callable[[], bool],
) -> EnginePlan:
    """Propose the columns of plain numbers in `rows`, apart from `text_positions`.

    The functions return whether nothing in the file could make 1.234 a thousand, and whether the job could have a
    cell such as 1.10. They scan the whole file, and are called only if a column depends on them.
    """
    columns = [set(cells) - {""} for cells in zip_longest(*rows, fillvalue="")]
    numeric_columns = [cells for cells in columns if CellType.NUMBER in map(classify_cell, cells)]
    marks = sorted(
        {cell for cells in numeric_columns for cell in cells if not cell[-1].isdigit() and _is_engine_mark(cell)}
    )[:1]
    styles = {}
    for position, cells in enumerate(columns):
        cells -= set(marks)
        if position in text_positions or _has_label_spellings(cells, has_possible_tens):
            continue
        if style := _suggest_style(cells, separator, has_only_points):
            styles[position] = style
    # The engine takes one decimal mark for all columns.
    first = next((style for style in styles.values() if style in _STYLE_BY_MARK.values()), NumberStyle.POINT)
    allowed = (NumberStyle.WHOLE, first, NumberStyle.POINT_OR_GROUP if first == NumberStyle.POINT else first)
    return EnginePlan({position: style for position, style in styles.items() if style in allowed}, "".join(marks))


def is_parse_exact(plan: EnginePlan, frame: pl.DataFrame, text: memoryview, separator: str) -> bool:
    """Return whether the engine has kept the meaning of every cell of `text`.

    It reads the code 007 as 7, and among decimal commas 1.250 as 1.25. Neither is in a numeric column if the text
    columns account for all that the bytes have of them.
    """
    if plan.missing_mark and _has_null_row(frame):
        return False  # a row of missing marks can no longer be told from an empty line
    if plan.has_decimal_comma and not _is_count_in_text_columns(count_bytes(text, "."), r"\.", frame):
        return False
    if any(_has_possible_thousands(frame.to_series(position), style) for position, style in plan.styles.items()):
        return False
    if NumberStyle.WHOLE not in plan.styles.values():
        return True
    pattern = rf"(?:^|[\x00-\x22\x{ord(separator):02x}])0[0-9]"
    return _is_count_in_text_columns(_count_leading_zeros(text, separator), pattern, frame)


def parse_remaining_columns(plan: EnginePlan, frame: pl.DataFrame) -> pl.DataFrame:
    """Parse each planned column that came as text because of a stray word in another column, or between the rows."""

    def parse_column(position: int) -> pl.Expr:
        text = pl.nth(position).replace(plan.missing_mark, None) if plan.missing_mark else pl.nth(position)
        if plan.styles[position] == NumberStyle.WHOLE:
            numbers: pl.Expr = pl.when(~text.str.contains("^0[0-9]")).then(text.cast(pl.Int64, strict=False))
        elif plan.has_decimal_comma:  # the first replacement invalidates a cell that has a point
            numbers = text.str.replace_many([".", ","], ["x", "."]).cast(pl.Float64, strict=False)
        else:
            numbers = text.cast(pl.Float64, strict=False)
        return pl.struct(numbers=numbers, is_lost=numbers.is_null() & text.is_not_null()).alias(str(position))

    columns = frame.get_columns()
    positions = [position for position in plan.styles if columns[position].dtype == pl.String]
    if len(frame) < _MIN_RETRY_ROWS or not positions:
        return frame
    for position, parsed in zip(positions, frame.select(map(parse_column, positions)), strict=True):
        numbers = parsed.struct.field("numbers").alias(columns[position].name)
        if not parsed.struct.field("is_lost").any() and not _has_possible_thousands(numbers, plan.styles[position]):
            columns[position] = numbers
    return pl.DataFrame(columns)


def count_bytes(text: Content | memoryview, character: str) -> int:
    """Count an ASCII character, several times faster than `bytes.count`."""
    return _sum_over_blocks(text, lambda block: int(np.count_nonzero(block == ord(character))))


def _has_label_spellings(cells: set[str], has_possible_tens: Callable[[], bool]) -> bool:
    """Return whether the spelling of `cells` could matter: 1.1 and 1.10 as two levels, or 1,2 as a list of options."""
    fractions = [cell for cell in cells if not cell.isdecimal()]
    if not fractions or not all(map(_DOTTED_LABEL.fullmatch, fractions)):
        return False
    if all("," in cell for cell in fractions):
        return all(int(left) < int(right) for left, right in (cell.split(",") for cell in fractions))
    return any(cell.endswith(".10") for cell in fractions) or (len(cells) <= _MAX_LABELS and has_possible_tens())


def _suggest_style(cells: set[str], separator: str, has_only_points: Callable[[], bool]) -> NumberStyle | None:
    fractions = [cell for cell in cells if not _WHOLE.fullmatch(cell)]
    if not fractions:
        return NumberStyle.WHOLE if cells else None
    for mark in "." if separator == "," else ".,":
        if all(map(_FRACTION[mark].fullmatch, fractions)):
            if any(mark in cell and not _AMBIGUOUS.match(cell) for cell in fractions):
                return _STYLE_BY_MARK[mark]
            if mark == "." and len(fractions) == len(cells) and has_only_points():
                return NumberStyle.POINT_OR_GROUP
    return None


def _is_engine_mark(cell: str) -> bool:
    return classify_cell(cell) == CellType.MARK and "." not in cell and "__" not in cell


def _has_null_row(frame: pl.DataFrame) -> bool:
    """Return whether some row is null in every column. Each column narrows the search."""
    rows = np.flatnonzero(frame.to_series(0).is_null().to_numpy())
    for column in frame.get_columns()[1:]:
        if not len(rows):
            break
        rows = rows[column.gather(rows).is_null().to_numpy()]
    return bool(len(rows))


def _has_possible_thousands(column: pl.Series, style: NumberStyle) -> bool:
    """Return whether a column of cells such as 1.200 goes on to a whole number such as 980."""
    if style != NumberStyle.POINT_OR_GROUP or not column.count():
        return False
    largest, first_largest = (float(part.abs().max() or 0) for part in (column, column.head(100)))  # type: ignore[arg-type]
    return largest.is_integer() and 3 * first_largest < largest < 1_000


def _count_leading_zeros(text: memoryview, separator: str) -> int:
    """Count the places where a zero and another digit follow a separator, a space, a quote or a line break."""

    def count_in_block(block: NDArray[np.uint8]) -> int:
        previous, is_pair = block[:-2], (block[1:-1] == ord("0")) & (block[2:] - np.uint8(ord("0")) < 10)
        return int(np.count_nonzero(is_pair & ((previous <= ord('"')) | (previous == ord(separator)))))

    return _sum_over_blocks(text, count_in_block, overlap=2)


def _is_count_in_text_columns(count: int, pattern: str, frame: pl.DataFrame) -> bool:
    return not count or count <= frame.select(pl.col(pl.String).str.count_matches(pattern).sum()).to_numpy().sum()


def _sum_over_blocks(text: Content | memoryview, count: Callable[[NDArray[np.uint8]], int], overlap: int = 0) -> int:
    """Sum `count` over blocks of `text` that stay in the cache, on two threads."""
    codes, starts = np.frombuffer(text, np.uint8), range(0, len(text), _BLOCK_BYTES)

    def sum_half(half: range) -> int:
        return sum(count(codes[start : start + _BLOCK_BYTES + overlap]) for start in half)

    return sum(map_in_threads(sum_half, [starts[: len(starts) // 2], starts[len(starts) // 2 :]], len(text)))
