"""The names, units and labels of the columns, from the header's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from linreg_core.data.reader.formats.records import Record
from linreg_core.data.reader.layout.header_rows import Header
from linreg_core.data.reader.layout.shape import has_repeats
from linreg_core.data.reader.tokens import Row
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note


@dataclass(frozen=True)
class Headings:
    """A cell for each column that the header spans, which is "" where the header says nothing."""

    names: Row
    units: Row
    labels: Row
    notes: list[Note]


def read_headings(records: Sequence[Record], header: Header, separator: str) -> Headings:
    if header.names_row is None:
        return Headings([""] * header.shape.width, [], [], [])
    indent = [""] if _has_row_names(records, header, len(records[header.names_row].cells), separator) else []
    notes, width = [create_note("row_names")] if indent else [], len(indent + records[header.names_row].cells)

    def get_cells(index: int | None) -> Row:
        cells = [] if index is None else indent + records[index].cells
        return [" ".join(cell.split()) if "\n" in cell else cell for cell in (cells + [""] * width)[:width]]

    description_row = header.description_rows[0] if header.description_rows else None
    names, labels = get_cells(header.names_row), get_cells(description_row)
    if header.groups_row is not None or (description_row is not None and (has_repeats(names) or "" in names[1:])):
        names = (
            _join_rows(names, labels) if header.groups_row is None else _join_rows(get_cells(header.groups_row), names)
        )
        labels = get_cells(None)
        notes.append(create_note("two_row_header"))
    elif description_row is not None:
        options = {"header_line": header.names_row + 1, "first_line": description_row + 1}
        notes.append(create_note("second_header", (), options, line=description_row + 1))
    if header.units_row is not None:
        notes.append(create_note("units_row", line=header.units_row + 1))
    units = [cell[1:-1] if cell[:1] + cell[-1:] in ("()", "[]") else cell for cell in get_cells(header.units_row)]
    return Headings(names, [unit.strip("-") for unit in units], labels, notes)


def _has_row_names(records: Sequence[Record], header: Header, name_count: int, separator: str) -> bool:
    """Return whether the header lacks a cell for a first column of row names, as R writes it.

    In a comma file the extra cell could come from a decimal comma, so there R's quotation marks are required.
    """
    shape = header.shape
    rows = [records[index] for index in shape.typical_rows if index >= header.first_data_row]
    if name_count != shape.width - 1 or not rows or len({row.cells[0] for row in rows}) < len(rows):
        return False
    if not all(row.cells[-1] for row in rows):
        return False
    if all(row.text.startswith('"') for row in rows):
        return True
    is_name_or_count = 0 not in shape.numeric_columns or records[header.first_data_row].cells[0] in ("0", "1")
    return separator != "," and shape.width - 1 in shape.numeric_columns and is_name_or_count


def _join_rows(upper: Row, lower: Row) -> Row:
    """Join two header rows. A merged cell is saved once, at its left end, and prefixes names only if they repeat."""
    if not (has_repeats(lower) or has_repeats(upper)):
        return [name or group for group, name in zip(upper, lower, strict=True)]
    groups: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
    return [
        cell if name in ("", cell) else f"{group} {name}".strip()
        for cell, group, name in zip(upper, groups, lower, strict=True)
    ]
