"""Decides which of a header's rows has the names, the units, the groups above them, or descriptions."""

import re
from dataclasses import dataclass, field

from linreg_core.data.reader.layout.shape import RowType, TableShape, has_repeats
from linreg_core.data.reader.tokens import KNOWN_UNIT, Row, count_filled, is_remark
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_UNIT_CELL = re.compile(
    rf"(?:in )?[(\[].*[)\]]|-+|in .{{1,14}}|{KNOWN_UNIT.pattern}|(?i:text|hh:mm\S*|yyyy\S*|dd\.mm\S*)"
)
_MAX_HEADER_ROWS = 4


@dataclass
class Header:
    """Indices among the file's records. A table may lack any but `first_data_row`."""

    shape: TableShape
    first_data_row: int
    names_row: int | None = None
    groups_row: int | None = None  # above the names
    units_row: int | None = None
    description_rows: list[int] = field(default_factory=list)  # below the names
    notes: list[Note] = field(default_factory=list)

    @property
    def rows(self) -> list[int]:
        return sorted(
            row for row in (self.groups_row, self.names_row, self.units_row, *self.description_rows) if row is not None
        )


def assign_header_rows(rows: list[Row], shape: TableShape, last: int) -> Header:
    """Assign the header rows that end at `last`. The names are the fullest row that is neither units nor prose."""
    block = [last]
    while len(block) < _MAX_HEADER_ROWS and block[0] and _can_extend_header(rows[block[0] - 1], shape):
        block.insert(0, block[0] - 1)
    candidates = block[:1] + [
        index
        for index in block[1:]
        if not _is_units_row(rows[index]) or not _is_possible_name_row(rows[index - 1], shape)
    ]
    shortest = min(_get_mean_length(rows[index]) for index in candidates)
    candidates = [index for index in candidates if _get_mean_length(rows[index]) <= max(20, 2 * shortest)]
    # Of two equal rows, the upper could be a key and its value only in a table of two columns.
    ordered = candidates if shape.width > 2 else candidates[::-1]
    names_row = max(ordered, key=lambda index: (count_filled(rows[index]), len(set(rows[index]) - {""})))
    header = Header(shape, last + 1, names_row, description_rows=list(range(names_row + 1, last + 1)))
    if names_row and _is_groups_row(rows[names_row - 1], rows[names_row][: shape.width], shape):
        header.groups_row = names_row - 1
    others = [index for index in candidates if index not in (names_row, header.groups_row)]
    if rivals := [index + 1 for index in others if count_filled(rows[index]) == count_filled(rows[names_row])]:
        options = {"header_line": rivals[-1], "first_line": last + 2}
        header.notes.append(create_note("two_headers", (), options, line=names_row + 1, other_line=rivals[-1]))
    assign_units_row(rows, header, len(rows))
    return header


def assign_units_row(rows: list[Row], header: Header, end: int) -> None:
    """Find the units among the description rows, or in the next row if its index is below `end`."""
    candidates = list(header.description_rows)
    if header.first_data_row < end and header.shape.classify_row(rows[header.first_data_row]) == RowType.LABELS:
        candidates.append(header.first_data_row)
    if (index := next((index for index in candidates if _is_units_row(rows[index])), None)) is not None:
        header.units_row, header.first_data_row = index, max(header.first_data_row, index + 1)
        header.description_rows = [other for other in header.description_rows if other != index]


def _can_extend_header(row: Row, shape: TableShape) -> bool:
    if shape.classify_row(row) != RowType.LABELS or not shape.is_spanning(row):
        return False
    return not (is_remark(row) or row[0].endswith(":") or len(row) > shape.width + 1)


def _is_groups_row(row: Row, names: Row, shape: TableShape) -> bool:
    if not any(row[1:]) or row[0].endswith(":") or is_remark(row) or shape.classify_row(row) == RowType.DATA:
        return False
    return has_repeats(names) or any(group and not name for group, name in zip(row, names, strict=False))


def _is_units_row(row: Row) -> bool:
    unit_count = sum(bool(_UNIT_CELL.fullmatch(cell)) for cell in row if cell)
    return unit_count == count_filled(row) > 0 or 2 * unit_count >= max(4, count_filled(row))


def _is_possible_name_row(row: Row, shape: TableShape) -> bool:
    """Return whether `row` is complete. Names such as t and V look like units, so only then is the next row units."""
    return all(
        column < len(row) and row[column] for column in shape.numeric_columns[1:-1] or shape.numeric_columns[-1:]
    )


def _get_mean_length(row: Row) -> float:
    return len("".join(row)) / max(1, count_filled(row))
