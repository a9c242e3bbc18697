"""Extracts a table's cells from the lines of a text file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from linreg_core.arrays import Indices
from linreg_core.data.options import NUMBER, ReadOptions
from linreg_core.data.reader import limits
from linreg_core.data.reader.cells import CellTable, get_given_types, get_rows, is_filled, make_names_unique
from linreg_core.data.reader.formats.engine import EnginePlan, create_engine_plan, parse_remaining_columns
from linreg_core.data.reader.formats.grid import Body, Grid
from linreg_core.data.reader.formats.records import Record
from linreg_core.data.reader.layout.body import SkippedRows, check_row_widths, find_skipped_rows, realign_columns
from linreg_core.data.reader.layout.excerpt import get_excerpt, get_first_excerpt
from linreg_core.data.reader.layout.footer import count_table_rows, find_second_table
from linreg_core.data.reader.layout.header import NO_ROWS_MESSAGE, find_header
from linreg_core.data.reader.layout.header_rows import Header
from linreg_core.data.reader.layout.names import Headings, read_headings
from linreg_core.data.reader.layout.shape import RowType, TableShape
from linreg_core.data.reader.tokens import Row
from linreg_core.data.schema import ReadSchema
from linreg_core.data.table import Receipt
from linreg_core.errors import ReadError
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_FOOTER_CELLS = 3_000


@dataclass(frozen=True)
class TableLayout:
    """What the first records of a file show. `top_rows` are those above the first row of data."""

    header: Header
    headings: Headings
    top_rows: Sequence[Row]


@dataclass(frozen=True)
class Block:
    """The position of a grid's rows in their file and their job.

    Attributes:
        line_offset: The number of lines that are skipped between the file's top and these rows.
        is_last: Whether the file ends with these rows, which can then include its footer.
        column_positions: The table's columns, if the file's start has shown them.
        is_whole_job: Whether no other block or file is read with these rows.
    """

    line_offset: int = 0
    is_last: bool = True
    column_positions: tuple[int, ...] = ()
    is_whole_job: bool = False


@dataclass(frozen=True)
class Extraction:
    """`names` maps the position of a column in the grid to its name."""

    cells: CellTable
    names: dict[int, str]


def find_layout(grid: Grid, options: ReadOptions, receipt: Receipt) -> TableLayout:
    receipt.lines = get_first_excerpt(grid)
    rows = [record.cells for record in grid.head]
    header = find_header(rows, options)
    receipt.header_line = None if header.names_row is None else header.names_row + 1
    receipt.first_line = header.first_data_row + 1
    return TableLayout(header, read_headings(grid.head, header, grid.separator), rows[: header.first_data_row])


def extract_cells(grid: Grid, layout: TableLayout, schema: ReadSchema, receipt: Receipt, block: Block) -> Extraction:
    """Return the table's rows. Columns that `schema` gives a type other than number keep their text."""
    header, names, last_line = layout.header, layout.headings.names, schema.options.get("last_line")
    first_line = header.first_data_row + 1 + block.line_offset
    tail = grid.get_tail(header.first_data_row)
    footer = _find_footer(tail, header.shape) if block.is_last and not last_line else []
    body, plan = _read_body(grid, layout, schema, block, tail, footer)
    frame = body.frame.head(max(0, last_line - header.first_data_row)) if last_line else body.frame
    skipped = find_skipped_rows(frame, header.shape, [layout.top_rows[index] for index in header.rows], names)
    if skipped.column_orders:
        _check_can_realign(block, first_line + min(skipped.column_orders))
        frame, plan = realign_columns(frame, skipped.column_orders), EnginePlan()
    indices, row_count = _find_data_rows(frame, layout, skipped, has_fixed_end=bool(last_line))
    lines, line_count, ends_table = (
        indices + first_line,
        first_line - 1 + body.frame.height + len(footer),
        row_count < frame.height,
    )
    rows_below = [*get_rows(frame, slice(row_count, row_count + 20)), *(record.cells for record in footer)]
    notes = [
        *_describe_body(body, skipped, int(indices[-1]), first_line, block),
        *_describe_rows_below(rows_below, header.shape, first_line + row_count, line_count, ends_table),
    ]

    frame = frame.head(len(indices)) if indices[-1] < len(indices) else frame[indices]
    _check_short_lines(grid.short_lines, lines, block.line_offset)
    long_rows = np.flatnonzero(np.isin(indices, body.long_rows)) if body.long_rows else indices[:0]
    check_row_widths(frame, len(names), header.shape, long_rows, lines)

    rows_by_role = {"empty": skipped.blank, "comment": skipped.comments, "repeated header": skipped.repeated_headers}
    lines_by_role = {role: rows + first_line for role, rows in rows_by_role.items()} | {"data": lines}
    receipt.last_line, receipt.lines = int(lines[-1]), get_excerpt(grid, header, tail, line_count, lines_by_role)
    table = CellTable(
        parse_remaining_columns(plan, frame), lines, notes, receipt.separator, has_lines=True, ends_table=ends_table
    )
    return _apply_header(table, layout, plan, block.column_positions or _find_used_columns(frame, names))


def _find_footer(tail: Sequence[Record], shape: TableShape) -> Sequence[Record]:
    row_count = count_table_rows([record.cells for record in tail], shape)
    return tail[row_count:] if row_count else []


def _read_body(
    grid: Grid, layout: TableLayout, schema: ReadSchema, block: Block, tail: Sequence[Record], footer: Sequence[Record]
) -> tuple[Body, EnginePlan]:
    """Read the rows above `footer`. Cutting that off first lets the engine parse the numeric columns."""
    first, footer_ids = layout.header.first_data_row, set(map(id, footer))
    sample = [record.cells for record in (*grid.head[first:], *tail) if id(record) not in footer_ids]
    plan = _choose_engine_plan(grid, layout, sample, schema, block)
    end = len(grid.text) - sum(len(record.text.encode()) for record in footer)
    width = max(len(layout.headings.names), layout.header.shape.width)
    return grid.read_body(first, end, width, plan, first + 1 + block.line_offset), plan


def _find_data_rows(
    frame: pl.DataFrame, layout: TableLayout, skipped: SkippedRows, has_fixed_end: bool
) -> tuple[Indices, int]:
    """Return the indices of the rows of data, and the number of rows above any second table and its titles."""
    shape, row_count, is_used = layout.header.shape, frame.height, np.ones(frame.height, dtype=bool)
    is_used[np.concatenate([skipped.blank, skipped.comments, skipped.repeated_headers])] = False
    if shape.numeric_columns and not has_fixed_end:
        second_table = find_second_table(frame, shape, skipped.blank, is_used, layout.top_rows)
        if second_table is not None:
            start = max(0, second_table - max(10, _FOOTER_CELLS // max(10, frame.width)))
            row_count = start + count_table_rows(get_rows(frame, slice(start, second_table)), shape)
    if not len(indices := np.flatnonzero(is_used[:row_count])):
        raise ReadError(NO_ROWS_MESSAGE)
    return indices, row_count


def _check_can_realign(block: Block, line: int) -> None:
    if not block.is_last:
        raise ReadError(f"The header on line {line:,} reorders the columns of a streamed file. Split the file there.")


def _choose_engine_plan(
    grid: Grid, layout: TableLayout, sample: Sequence[Row], schema: ReadSchema, block: Block
) -> EnginePlan:
    """Plan the engine's columns. Its numbers lose their spelling, which another type or a decimal comma needs."""
    cells = layout.headings.names
    names = make_names_unique(cells)[0]
    types = get_given_types(schema, names)
    text_positions = {
        position
        for position, name in enumerate(names)
        if types.get(name, NUMBER) != NUMBER or (not cells[position] and set(types.values()) - {NUMBER})
    }
    marks = {schema.options.get("decimal"), *(column.decimal for column in schema.columns.values())}
    has_only_points = cache(partial(grid.has_only_points, layout.header.first_data_row))
    has_possible_tens = cache(lambda: not block.is_whole_job or grid.text.find(b".10") >= 0)
    return create_engine_plan(
        sample, grid.separator, text_positions, lambda: "," not in marks and has_only_points(), has_possible_tens
    )


def _check_short_lines(short_lines: Sequence[int], lines: Indices, line_offset: int) -> None:
    if short_lines and len(faulty := np.intersect1d(np.add(short_lines, line_offset), lines)):
        raise ReadError(
            f"Line {faulty[0]:,} has fewer cells than the others, and the spaces do not show which is missing. "
            "Write NA in its place."
        )


def _describe_body(body: Body, skipped: SkippedRows, last_row: int, first_line: int, block: Block) -> list[Note]:
    reordered = np.array(list(skipped.column_orders), dtype=np.intp)
    rows_by_kind = {
        "empty_rows": skipped.blank[skipped.blank < last_row] if block.is_last else skipped.blank,
        "comments": skipped.comments,
        "repeated_header": np.setdiff1d(skipped.repeated_headers[skipped.repeated_headers < last_row], reordered),
        "reordered_header": reordered,
        "stray_quotes": np.array(body.stray_quote_rows, dtype=np.intp),
    }
    return [create_note(kind, lines=(rows + first_line).tolist()) for kind, rows in rows_by_kind.items() if len(rows)]


def _describe_rows_below(
    rows: Sequence[Row], shape: TableShape, first_line: int, last_line: int, is_table: bool
) -> list[Note]:
    """Return a note on `rows`, which start at `first_line` and are all that is below the table or a part of that."""
    if not (indices := [index for index, row in enumerate(rows) if any(row)]):
        return []
    last_line -= len(rows) - 1 - indices[-1]
    has_numbers = any(shape.classify_row(row) in (RowType.DATA, RowType.MIXED) for row in rows)
    parameters = {
        "line": first_line + indices[0],
        "start": " ".join(filter(None, rows[indices[0]])),
        "is_table": is_table,
    }
    return [
        create_note(
            "lines_below", (), {"last_line": last_line, "keep_totals": True}, **parameters, is_certain=not has_numbers
        )
    ]


def _find_used_columns(frame: pl.DataFrame, names: Row) -> Sequence[int]:
    """Return the positions of the columns, without those at either side that have neither a name nor a value."""

    def is_used(position: int) -> bool:
        return bool(any(names[position : position + 1]) or is_filled(frame.to_series(position)).any())

    positions = range(frame.width)
    return range(next(filter(is_used, positions), 0), next(filter(is_used, reversed(positions)), 0) + 1)


def _apply_header(table: CellTable, layout: TableLayout, plan: EnginePlan, positions: Sequence[int]) -> Extraction:
    """Keep the columns at `positions`, and give them the names, units and labels of the header."""
    limits.check_shape(1, len(positions))
    headings, columns = layout.headings, dict(enumerate(table.frame))

    def select_cells(row: Row) -> Row:
        return [row[position] if position < len(row) else "" for position in positions]

    unique_names, name_notes = make_names_unique(select_cells(headings.names))
    names, empty = dict(zip(positions, unique_names, strict=True)), pl.Series(dtype=pl.String).clear(table.frame.height)
    frame = pl.DataFrame([columns.get(position, empty).alias(name) for position, name in names.items()])
    table = replace(
        table,
        frame=frame,
        notes=[*layout.header.notes, *headings.notes, *name_notes, *table.notes],
        engine_styles={
            name: plan.styles[position]
            for position, name in names.items()
            if columns.get(position, empty).dtype != pl.String
        },
        engine_mark=plan.missing_mark,
        units=dict(zip(unique_names, select_cells(headings.units), strict=True)),
        labels=dict(zip(unique_names, select_cells(headings.labels), strict=True)),
    )
    return Extraction(table, names)
