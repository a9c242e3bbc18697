"""Finds where a table starts among the first records: the titles, the header and the first row of data."""

import re
from itertools import pairwise

from linreg_core.data.options import ReadOptions
from linreg_core.data.reader.layout.header_rows import Header, assign_header_rows, assign_units_row
from linreg_core.data.reader.layout.shape import RowType, TableShape, infer_shape, is_blank
from linreg_core.data.reader.tokens import (
    CellType,
    Row,
    classify_cell,
    count_filled,
    is_numeric_cell,
    is_remark,
    is_word,
    trim_row,
)
from linreg_core.errors import ReadError
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

NO_ROWS_MESSAGE = "The file has a header but no rows of data. Add the rows below the header."

_NEIGHBOUR_ROWS = 50


def find_header(rows: list[Row], options: ReadOptions) -> Header:
    if not any(re.search(r"\w", cell) for row in rows for cell in row):
        raise ReadError("The file is empty. Choose one with a header row and rows of numbers.")
    start = options.first_line - 1 if options.first_line else options.header_line or 0
    chosen_rows = [row if start <= index < (options.last_line or len(rows)) else [] for index, row in enumerate(rows)]
    if not any(map(any, chosen_rows)):
        raise ReadError("No data was found on the chosen lines. Choose other line numbers.")
    shape = infer_shape(chosen_rows)
    is_given = options.header_line or options.first_line
    header = _apply_given_lines(rows, shape, options) if is_given else _detect_header(rows, shape, options.header)
    while header.first_data_row < len(rows) and (
        is_blank(rows[header.first_data_row])
        or (not options.first_line and _is_metadata_row(rows, header.first_data_row, shape))
    ):
        header.first_data_row += 1
    if header.first_data_row >= len(rows):
        raise ReadError(NO_ROWS_MESSAGE)
    header.notes[:0] = _describe_rows_above(rows, header)
    return header


def _get_typical_rows_below(rows: list[Row], index: int, shape: TableShape) -> list[Row]:
    return [rows[other] for other in shape.typical_rows if other > index][:_NEIGHBOUR_ROWS]


def _is_metadata_row(rows: list[Row], index: int, shape: TableShape) -> bool:
    """Return whether a row below the header has letters where numbers belong, and no number like those below."""
    row, below = rows[index], _get_typical_rows_below(rows, index, shape)
    types = {
        column: classify_cell(row[column]) for column in shape.numeric_columns if column < len(row) and row[column]
    }
    if len(below) <= 2 or any(
        kind in (CellType.MARK, *(classify_cell(other[column]) for other in below)) for column, kind in types.items()
    ):
        return False
    lettered = [column for column in types if re.search(r"[^\W\d]", row[column])]
    return (lettered[:1] == [0] or len(lettered) > 1) and not shape.is_observation(row, below)


def _describe_rows_above(rows: list[Row], header: Header) -> list[Note]:
    shape, header_rows = header.shape, header.rows
    above = [index for index in range(header.first_data_row) if index not in header_rows and not is_blank(rows[index])]
    if not above:
        return []
    data_like = [
        index for index in above if index in shape.typical_rows and shape.classify_row(rows[index]) == RowType.DATA
    ]
    if not data_like and header.names_row is not None:
        data_like = [index for index in above if index > header.names_row and not is_remark(rows[index])]
    options = {"first_line": data_like[0] + 1} if data_like else None
    start = " ".join(filter(None, rows[above[0]]))
    return [
        create_note(
            "lines_above", (), options, lines=[index + 1 for index in above], start=start, is_certain=not data_like
        )
    ]


def _apply_given_lines(rows: list[Row], shape: TableShape, options: ReadOptions) -> Header:
    if options.header_line is not None:
        header = Header(shape, options.header_line, options.header_line - 1)
        end = options.first_line - 1 if options.first_line else len(rows)
        assign_units_row(rows, header, end)
        header.first_data_row = end if options.first_line else header.first_data_row
        return header
    first = (options.first_line or 1) - 1
    spanning = [index for index in range(first) if not is_blank(rows[index]) and shape.is_spanning(rows[index])]
    labels = [
        index for index in spanning if shape.classify_row(rows[index]) != RowType.DATA or shape.is_year_row(rows, index)
    ]
    if options.header is False or not labels:
        return Header(shape, first)
    header = assign_header_rows(rows, shape, labels[-1])
    header.first_data_row, header.description_rows = (
        first,
        [index for index in header.description_rows if index < first],
    )
    header.units_row = header.units_row if header.units_row is not None and header.units_row < first else None
    return header


def _detect_header(rows: list[Row], shape: TableShape, has_header: bool | None) -> Header:
    if not shape.numeric_columns:
        first = shape.typical_rows[0]
        return Header(shape, first) if has_header is False else Header(shape, first + 1, first)
    types = _classify_rows(rows, shape)
    typical = _find_longest_table(rows, types, shape)
    labels = [index for index in range(typical) if types[index] == RowType.LABELS and shape.is_spanning(rows[index])]
    numeric_rows = [
        index
        for index in range(labels[-1] + 1 if labels else 0, typical + 1)
        if types[index] in (RowType.DATA, RowType.MIXED) and shape.is_spanning(rows[index])
    ]
    full_rows = [index for index in numeric_rows if 2 * count_filled(rows[index]) >= shape.filled_count] or [typical]
    is_headed = bool(labels) and _is_header_of(rows, types, labels[-1], full_rows[0], shape)
    if has_header is False:
        return Header(shape, labels[-1] if is_headed else full_rows[0])
    names_row = next(
        (index for index in reversed(full_rows) if _has_numeric_names(rows, index, shape, is_headed)), None
    )
    if names_row is not None:
        header = assign_header_rows(rows, shape, names_row)
        if has_header is None and header.names_row == names_row and types[names_row] == RowType.DATA:
            numbers = list(filter(is_numeric_cell, rows[names_row]))
            is_certain = len(numbers) > 2 and shape.is_year_row(rows, names_row)
            options = {"header": False, "first_line": names_row + 1}
            header.notes.append(
                create_note("numeric_header", (), options, line=names_row + 1, cell=numbers[0], is_certain=is_certain)
            )
        return header
    if labels:
        return assign_header_rows(rows, shape, labels[-1])
    data_rows = (index for index in range(typical) if types[index] == RowType.DATA and len(rows[index]) == shape.width)
    first = min(next(data_rows, full_rows[0]), full_rows[0])
    if first and _is_partial_header(rows[first - 1], shape):
        return assign_header_rows(rows, shape, first - 1)
    if has_header:
        return Header(shape, first + 1, first)
    return Header(shape, first, notes=[create_note("no_header", (), {"header_line": first + 1}, line=first + 1)])


def _classify_rows(rows: list[Row], shape: TableShape) -> list[RowType]:
    """Classify each row. Below a header, a row of words that is an observation counts as SPARSE, not as LABELS."""
    types, is_in_table = list(map(shape.classify_row, rows)), False
    for index, row in enumerate(rows):
        if types[index] == RowType.LABELS:
            if is_in_table and (
                _has_repeated_level(rows, types, index)
                or shape.is_observation(row, rows[max(0, index - 5) : index + 6])
            ):
                types[index] = RowType.SPARSE
            else:
                is_in_table = (
                    count_filled(row) >= shape.filled_count and not is_remark(row) and not row[0].endswith(":")
                )
    return types


def _has_repeated_level(rows: list[Row], types: list[RowType], index: int) -> bool:
    """Return whether `rows[index]` has a cell of the row below it, or of a row above it that is an observation."""
    neighbours = [
        *rows[index + 1 : index + 2],
        *(rows[index - 1 : index] if types[index - 1] == RowType.SPARSE else ()),
    ]
    return any(
        cell and cell == other
        for row in neighbours
        if len(row) == len(rows[index])
        for cell, other in zip(rows[index], row, strict=True)
    )


def _is_header_of(rows: list[Row], types: list[RowType], labels: int, first_full: int, shape: TableShape) -> bool:
    """Return whether the row `labels` heads the row `first_full`, and is not a key and its value above a gap."""
    filled_count = count_filled(rows[labels])
    if filled_count < count_filled(rows[first_full]) and types[first_full - 1] == RowType.BLANK:
        return False
    return filled_count >= shape.filled_count - 1 or first_full - labels == 1


def _is_partial_header(row: Row, shape: TableShape) -> bool:
    """Return whether `row` has words over the text columns and few over the numbers, which only count the rows."""
    if (row_type := shape.classify_row(row)) == RowType.LABELS:
        return count_filled(row) > 1
    return row_type == RowType.SPARSE and not row[0] and shape.is_spanning(row) and any(map(is_word, row))


def _find_longest_table(rows: list[Row], types: list[RowType], shape: TableShape) -> int:
    """Return the first typical row of the longest table, where several stand one above another."""
    typical_rows, tables, headers = set(shape.typical_rows), [list[int]()], list[Row]()
    for index, row in enumerate(rows):
        if types[index] == RowType.LABELS and shape.is_spanning(row) and not is_remark(row):
            if not headers or (types[index - 1] != RowType.DATA and sorted(trim_row(row)) not in headers):
                headers.append(sorted(trim_row(row)))
                tables.append([])
        elif index in typical_rows:
            tables[-1].append(index)
    return (max(tables, key=len) or shape.typical_rows)[0]


def _has_numeric_names(rows: list[Row], index: int, shape: TableShape, is_headed: bool) -> bool:
    """Return whether a row with numbers is a header all the same: of years, of dates, or of steps such as doses."""
    row = rows[index]
    if shape.is_year_row(rows, index):
        return not is_headed or not row[0] or len(set(rows[index - 1])) < len(rows[index - 1])
    if is_headed:
        return False
    below = _get_typical_rows_below(rows, index, shape)
    for column in shape.numeric_columns:
        kind = classify_cell(row[column]) if column < len(row) else CellType.EMPTY
        if kind in (CellType.WORD, CellType.DATE, CellType.AFFIXED) and all(
            classify_cell(other[column]) != kind for other in below
        ):
            return bool(below) or kind == CellType.WORD
    has_blank_corner = not row[0] and all(row[1:]) and len(below) > 1 and all(other[0] for other in below)
    return has_blank_corner or (
        _is_ascending(row, shape) and not any(_is_ascending(other, shape) for other in below[:5])
    )


def _is_ascending(row: Row, shape: TableShape) -> bool:
    """Return whether the numbers of `row` are whole and in even steps, or are many and in ascending order."""
    cells = [row[column] for column in shape.numeric_columns if column < len(row) and row[column]]
    if len(cells) < (3 if cells[:1] == ["0"] else 4) or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    if cells[0] != "0" and len(cells) == len(row) < 6:  # 1, 2, 3, 4 may well be data
        return False
    steps = {int(second) - int(first) for first, second in pairwise(cells)}
    return min(steps) > 0 and (len(steps) == 1 or len(cells) >= 6)
