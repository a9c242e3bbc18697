"""What a row of data looks like in one file, and how any other row compares with that."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from linreg_core.data.reader.tokens import (
    MISSING_REASON,
    NUMERIC_TYPES,
    CellType,
    Row,
    classify_cell,
    count_filled,
    is_numeric_cell,
    is_remark,
    is_word,
    mask_digits,
)

_DRAWN_LINE = re.compile(r"[-=_+~*:| ]*")
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")


class RowType(Enum):
    """What a row has in the numeric columns."""

    BLANK = auto()  # or only a drawn line
    DATA = auto()  # more numbers than words
    MIXED = auto()
    LABELS = auto()  # words alone
    SPARSE = auto()  # neither


@dataclass(frozen=True)
class TableShape:
    """`typical_rows` are the indices of the rows that it was learned from, and `filled_count` their median of cells."""

    width: int
    numeric_columns: tuple[int, ...]
    typical_rows: tuple[int, ...]
    filled_count: int

    def classify_numeric_cells(self, row: Row) -> list[CellType]:
        return [classify_cell(row[column]) for column in self.numeric_columns if column < len(row)]

    def classify_row(self, row: Row) -> RowType:
        if is_blank(row):
            return RowType.BLANK
        types = self.classify_numeric_cells(row)
        number_count, word_count = _count_numeric(types), types.count(CellType.WORD)
        if number_count:
            return RowType.DATA if number_count > word_count else RowType.MIXED
        return RowType.LABELS if word_count else RowType.SPARSE

    def is_spanning(self, row: Row) -> bool:
        """Return whether `row` has a cell over at least half of the numeric columns. A title fills only the first."""
        columns = [column for column in self.numeric_columns if column] or (
            range(1, self.width) if self.filled_count > 1 else [0]
        )
        return 2 * sum(bool(row[column]) for column in columns if column < len(row)) >= len(columns)

    def is_observation(self, row: Row, neighbours: Sequence[Row]) -> bool:
        """Return whether a row that has words in place of its numbers is a row of data all the same.

        It is if the words say why the values are missing, or if a text cell is like those of the data `neighbours`.
        """
        words = [row[column] for column in self.numeric_columns if column < len(row) and is_word(row[column])]
        if words and all(map(MISSING_REASON.search, words)) and not is_remark(row):
            return True
        data_rows = [other for other in neighbours if self.classify_row(other) == RowType.DATA]
        return any(
            mask_digits(cell) == mask_digits(other[column])
            for column, cell in enumerate(row)
            if cell and column not in self.numeric_columns
            for other in data_rows
            if column < len(other)
        )

    def is_year_row(self, rows: Sequence[Row], index: int) -> bool:
        """Return whether the numbers of `rows[index]` are years, above numbers that are not."""
        row = rows[index]
        columns = [column for column in self.numeric_columns if column < len(row) and is_numeric_cell(row[column])]
        if not columns or not all(_YEAR.fullmatch(row[column]) for column in columns):
            return False
        cells_below = [
            other[column] for other in rows[index + 1 : index + 30] for column in columns if column < len(other)
        ]
        numbers = list(filter(is_numeric_cell, cells_below))
        if len(columns) == 1:  # one year could be chance, so no number below may come near it
            return len(self.numeric_columns) == 1 and not any(re.fullmatch(r"[12]\d{3}", cell) for cell in numbers)
        return 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in numbers) < max(1, len(numbers))


def infer_shape(rows: Sequence[Row]) -> TableShape:
    """Learn from the rows of the width that has most numbers, and among them from those with the usual count."""
    types = [[classify_cell(cell) for cell in row] for row in rows]
    counts = [_count_numeric(row_types) for row_types in types]
    if not any(counts):
        counts = [count_filled(row) for row in rows]
    count_by_width = Counter[int]()
    for row, count in zip(rows, counts, strict=True):
        count_by_width[len(row)] += count
    width = max(count_by_width, key=lambda width: (count_by_width[width], width))
    ranked = sorted(
        (count for row, count in zip(rows, counts, strict=True) if len(row) == width and count), reverse=True
    )
    usual = next(
        count for count, total in zip(ranked, accumulate(ranked), strict=True) if 2 * total >= count_by_width[width]
    )
    minimum = min(usual, ranked[min(1, len(ranked) - 1)])  # one row alone can be a header of years
    typical_rows = tuple(index for index, row in enumerate(rows) if len(row) == width and counts[index] >= minimum)
    columns = enumerate(zip(*(types[index] for index in typical_rows), strict=True))
    numeric_columns = tuple(
        index for index, kinds in columns if _count_numeric(kinds) >= max(1, kinds.count(CellType.WORD))
    )
    filled_count = sorted(count_filled(rows[index]) for index in typical_rows)[len(typical_rows) // 2]
    return TableShape(width, numeric_columns, typical_rows, filled_count)


def is_blank(row: Row) -> bool:
    """Return whether `row` is empty or only a drawn line, which in a Markdown table can have three dashes a cell."""
    min_length = 3 if "" in row[:1] + row[-1:] else 4
    return bool(_DRAWN_LINE.fullmatch("".join(row))) and all(len(cell) >= min_length for cell in row if cell)


def has_repeats(row: Row) -> bool:
    return len(set(row) - {""}) < count_filled(row)


def _count_numeric(types: Sequence[CellType]) -> int:
    return sum(map(types.count, NUMERIC_TYPES))
