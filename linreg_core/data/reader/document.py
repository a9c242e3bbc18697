"""`Document`: one opened file of any format, which gives its cells."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from linreg_core.data.options import ReadOptions
from linreg_core.data.reader.cells import CellTable
from linreg_core.data.reader.formats.grid import Grid
from linreg_core.data.reader.formats.separator import find_separator, unwrap_lines
from linreg_core.data.reader.formats.source import PARQUET, TEXT, WORKBOOK, Content, decode_text, unpack_content
from linreg_core.data.reader.layout.extraction import Block, Extraction, TableLayout, extract_cells, find_layout
from linreg_core.data.reader.tokens import UNIT_SEPARATOR, NumberStyle
from linreg_core.data.schema import ColumnSchema, ReadSchema
from linreg_core.data.table import Receipt
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
lazy from linreg_core.data.reader.formats.aligned import split_aligned_text
lazy from linreg_core.data.reader.formats.isolation import run_isolated
lazy from linreg_core.data.reader.formats.parquet import ParquetSource
lazy from linreg_core.data.reader.formats.statistics import read_statistics_cells
lazy from linreg_core.data.reader.formats.workbook import SheetText, convert_sheet


class Document:
    """Fills in `receipt` stage by stage. A block of a streamed file is given the `layout` of the file's start."""

    def __init__(
        self,
        content: Content,
        base: ReadSchema,
        receipt: Receipt,
        layout: TableLayout | None = None,
        block: Block | None = None,
    ) -> None:
        self.base, self.receipt, self.layout, self.block = base, receipt, layout, block or Block()
        self.options = ReadOptions(**base.options)
        self.separator = receipt.separator  # of the file itself, whereas the receipt has that of unwrapped lines
        self.column_positions: tuple[int, ...] = ()
        self._content = unpack_content(content, self.options.sheet, base.sheet, receipt)
        self._grid: Grid | None = None
        self._sheet: SheetText | None = None
        self._cells: CellTable | None = None

    def read_cells(self, schema: ReadSchema | None = None) -> CellTable:
        """Return the cells, which are read again only if `schema` needs the text of a column that the engine typed."""
        if self._cells is None or (schema and self._cells.needs_text_for(schema)):
            cells = self._read_format(schema or self.base)
            self._cells = replace(cells, notes=[*self._describe_file(), *cells.notes])
        return self._cells

    def read_text(self) -> CellTable:
        """Return the cells with the file's own spelling in every column that the engine typed."""
        return self.read_cells(
            ReadSchema(dict.fromkeys(self.read_cells().frame.columns, ColumnSchema("text")), options=self.base.options)
        )

    def _read_format(self, schema: ReadSchema) -> CellTable:
        if self.receipt.format == PARQUET:
            return ParquetSource(self._content[:]).read_cells()
        if self.receipt.format not in (TEXT, WORKBOOK):
            return read_statistics_cells(self._content[:], self.receipt.format, schema)
        self._grid = grid = self._grid or self._open_grid()
        self.layout = self.layout or find_layout(grid, self.options, self.receipt)
        extraction = extract_cells(grid, self.layout, schema, self.receipt, self.block)
        self.column_positions = tuple(extraction.names)
        if self._sheet is None or self.receipt.separator:
            return extraction.cells
        notes = [*extraction.cells.notes, *_describe_markup(self._sheet, extraction)]
        positions = self._sheet.fraction_columns | self._sheet.percent_columns
        stored = {name for position, name in extraction.names.items() if position in positions}
        styles = {
            name: NumberStyle.STORED if name in stored else style
            for name, style in extraction.cells.engine_styles.items()
        }
        return replace(extraction.cells, stored_columns=stored, engine_styles=styles, notes=notes)

    def _open_grid(self) -> Grid:
        options, receipt = self.options, self.receipt
        min_head = max(options.header_line or 0, options.first_line or 0)
        if receipt.format == WORKBOOK:
            grid = Grid(self._convert_sheet(), UNIT_SEPARATOR, min_head)
        else:
            text = decode_text(self._content, options.encoding, self.base.encoding, receipt)
            skipped_lines = max(0, (options.header_line or min_head) - 1)
            receipt.separator = self.separator = separator = (
                options.separator or self.separator or find_separator(text, skipped_lines, self.base.columns)
            )
            grid = split_aligned_text(text[:], min_head) if separator == " " else Grid(text, separator, min_head)
        self._content = b""
        if (unwrapped := unwrap_lines(grid)) is not grid:
            receipt.separator = unwrapped.separator
        return unwrapped

    def _convert_sheet(self) -> bytes:
        is_archive_member = bool(self.receipt.sheets)  # then the option has chosen the file
        given = None if is_archive_member else self.options.sheet
        self._sheet = sheet = run_isolated("workbook", convert_sheet, self._content[:], given, self.base.sheet)
        if not is_archive_member:
            self.receipt.sheets, self.receipt.sheet = tuple(sheet.sheet_names), sheet.name
        if sheet.error:
            raise sheet.error
        return sheet.text

    def _describe_file(self) -> Iterator[Note]:
        if others := [name for name in self.receipt.sheets if name != self.receipt.sheet]:
            yield create_note("sheet", sheet=self.receipt.sheet, others=others)
        if self.receipt.encoding in ("cp1252", "latin-1"):
            yield create_note("encoding")


def add_constant_columns(table: CellTable, values: Mapping[str, str | None]) -> CellTable:
    """Add a text column for each of `values` that `table` lacks, such as the partition keys of a file's path."""
    columns = [pl.lit(value, pl.String).alias(name) for name, value in values.items() if name not in table.frame]
    return replace(table, frame=table.frame.with_columns(columns)) if columns else table


def _describe_markup(sheet: SheetText, extraction: Extraction) -> Iterator[Note]:
    lines, names = extraction.cells.lines, extraction.names
    if not sheet.is_markup_known:
        yield create_note("unknown_formats")
    if len(hidden := np.intersect1d(sheet.hidden_lines, lines)):
        yield create_note("hidden_rows", lines=hidden.astype(int).tolist())
    if columns := [names[position] for position in sorted(sheet.percent_columns) if position in names]:
        yield create_note("percent_cells", columns)
    lines_by_name = dict[str, list[int]]()
    for line, position in sorted(sheet.uncalculated_cells):
        if position in names and lines[0] <= line <= lines[-1]:
            lines_by_name.setdefault(names[position], []).append(line)
    for name, formula_lines in lines_by_name.items():
        yield create_note("uncalculated_formulas", [name], lines=formula_lines)
