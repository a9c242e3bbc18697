"""`CellTable`: the cells of a table's data rows, which every file format is reduced to."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from linreg_core.arrays import Indices, Mask, Values
from linreg_core.data.options import NUMBER, ColumnType
from linreg_core.data.reader.tokens import PADDING, NumberStyle, Row
from linreg_core.data.schema import ReadSchema
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note


@dataclass(frozen=True, eq=False)
class CellTable:
    """Named columns of cells.

    Attributes:
        frame: A column is String, or else was typed by the file or by the CSV engine: Int64, Float64, Boolean,
            Datetime, Categorical, or Enum where the file declares the order of its levels.
        lines: The line number of each row, ascending. In a file without lines, rows count from 1.
        notes: The notes on the file and on the position of the table.
        separator: The separator of a text file.
        stored_columns: A sheet's columns of stored numbers, which have a decimal point in any locale.
        has_lines: Whether the source is lines of cells, which can include totals.
        engine_styles: How the file spells the numbers of each column that the CSV engine typed.
        engine_mark: The mark that the CSV engine read as missing in those columns.
        units, labels: What the header or the file's metadata gives, by column.
        level_codes: The stored code of each level of a labelled column.
        utc_offsets: The offset in minutes of each row of a Datetime column that had a time zone.
        ends_table: Whether another table follows these rows.
    """

    frame: pl.DataFrame
    lines: Indices
    notes: Sequence[Note] = ()
    separator: str | None = None
    stored_columns: Collection[str] = ()
    has_lines: bool = False
    engine_styles: Mapping[str, NumberStyle] = field(default_factory=dict)
    engine_mark: str = ""
    units: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    level_codes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    utc_offsets: Mapping[str, Values] = field(default_factory=dict)
    ends_table: bool = False

    def needs_text_for(self, schema: ReadSchema) -> bool:
        """Return whether the CSV engine typed a column whose spelling `schema` needs."""
        columns = [
            (schema.columns[name], style) for name, style in self.engine_styles.items() if name in schema.columns
        ]
        return any(
            column.type != NUMBER or (column.decimal == "," and style == NumberStyle.POINT_OR_GROUP)
            for column, style in columns
        )

    def drop_lines(self, lines: Sequence[int]) -> CellTable:
        if not lines:
            return self
        is_kept = ~np.isin(self.lines, lines)
        return replace(self, frame=self.frame.filter(is_kept), lines=self.lines[is_kept])


def get_given_types(schema: ReadSchema, names: Sequence[str]) -> dict[str, ColumnType]:
    """Return the type of each of `names` that the user or an earlier file has set."""
    inherited = {name: column.type for name, column in schema.match_columns(names).items() if column.type}
    return inherited | schema.get_column_options("types", names)


def get_rows(frame: pl.DataFrame, indices: Indices | slice) -> list[Row]:
    """Return the rows at `indices` as lists of trimmed strings."""
    return [["" if cell is None else str(cell).strip(PADDING) for cell in row] for row in frame[indices].rows()]


def drop_name(column: pl.Series) -> pl.Series:
    """Return `column` unnamed. Most Series methods select it by name, and read a name such as ^a$ as a regex."""
    return column.alias("")


def is_filled(column: pl.Series) -> Mask:
    column = drop_name(column)
    if column.dtype == pl.String and column.null_count() < len(column):
        return (column.str.strip_chars(PADDING).str.len_bytes() > 0).fill_null(False).to_numpy()
    return column.is_not_null().to_numpy()


def make_names_unique(cells: Row) -> tuple[list[str], list[Note]]:
    """Name a blank cell "column 3", and a repeat "mass (2)"."""
    cells = [unicodedata.normalize("NFC", cell.replace("\0", "")) for cell in cells]
    names, given, copy_counts, renamed = dict[str, None](), set(cells), dict[str, int](), list[tuple[str, int, str]]()
    for position, cell in enumerate(cells, 1):
        name = base = cell or f"column {position}"
        while name in names or (name != cell and name in given):
            copy_counts[base] = copy_counts.get(base, 1) + 1
            name = f"{base} ({copy_counts[base]})"
        if cell and name != cell:
            renamed.append((cell, position, name))
        names[name] = None
    columns = [name for old_name, _, new_name in renamed for name in (old_name, new_name)]
    return list(names), [create_note("repeated_names", columns, renamed=renamed)] if renamed else []
