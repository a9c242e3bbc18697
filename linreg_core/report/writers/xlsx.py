"""Writes an Excel workbook whose numbers are stored at full precision. No text is ever read as a formula."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from linreg_core.report.blocks import Block, ChartBlock, Equation, FormattedNumber, Paragraph, TableBlock
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import Section
from linreg_core.report.workbook import WorkbookBuilder

_LINE_HEIGHT = 15  # in points
_MAX_ROW_HEIGHT = 409  # Excel's limit, in points
_MAX_ROW_CHARACTERS = 2_500  # of a paragraph, so that the row stays within that height
_PROSE_WIDTH = 90  # in characters


def render_xlsx(content: ReportContent, sections: Sequence[Section]) -> bytes:
    blocks_by_sheet = defaultdict[str, list[Block]](list)
    for section in sections:
        for sheet_name, block in section.build_sheet_blocks(content):
            if not isinstance(block, ChartBlock):
                blocks_by_sheet[sheet_name].append(block)
    workbook = WorkbookBuilder()
    for sheet_name, blocks in blocks_by_sheet.items():
        writer = _SheetWriter(workbook, sheet_name, _choose_column_widths(blocks))
        for block in blocks:
            writer.write_block(block)
    for section in sections:
        section.add_sheets(workbook, content)
    return workbook.to_bytes()


class _SheetWriter:
    """Writes blocks down a new worksheet, with an empty row after each."""

    def __init__(self, workbook: WorkbookBuilder, name: str, column_widths: Sequence[int]) -> None:
        self._workbook = workbook
        self._sheet = workbook.add_sheet(name)
        self._column_widths = column_widths
        self._row = 0
        for column, width in enumerate(column_widths):
            self._sheet.set_column(column, column, width)

    def write_block(self, block: Block) -> None:
        if isinstance(block, Paragraph):
            self._write_paragraph("".join(block.runs))
        elif isinstance(block, Equation):
            self._write_paragraph(block.text)
        elif isinstance(block, TableBlock):
            self._write_row(block.header, block.is_prose, bold=True, bottom=1)
            for cells in block.rows:
                self._write_row(cells, block.is_prose, text_wrap=True, valign="top")
            self._row += 1
            self._write_paragraph(f"{block.title}. {block.note}")

    def _write_paragraph(self, text: str) -> None:
        """Wrap `text` across all the columns, continuing in further rows if it is long."""
        cell_format = self._workbook.get_format(text_wrap=True, valign="top")
        for start in range(0, len(text), _MAX_ROW_CHARACTERS):
            part = text[start : start + _MAX_ROW_CHARACTERS]
            if len(self._column_widths) > 1:
                self._sheet.merge_range(self._row, 0, self._row, len(self._column_widths) - 1, "", cell_format)
            self._sheet.write_string(self._row, 0, part, cell_format)
            line_count = math.ceil(1.05 * len(part) / sum(self._column_widths))
            self._sheet.set_row(self._row, min(_LINE_HEIGHT * line_count + 3, _MAX_ROW_HEIGHT))
            self._row += 1
        self._row += 1

    def _write_row(self, cells: Sequence[str], is_prose: bool, **properties: Any) -> None:
        for column, cell in enumerate(cells):
            properties["align"] = "left" if is_prose or column == 0 else "right"
            if isinstance(cell, FormattedNumber) and math.isfinite(cell.value):
                cell_format = self._workbook.get_format(num_format=_make_number_format(cell), **properties)
                self._sheet.write_number(self._row, column, cell.value, cell_format)
            elif cell:
                self._sheet.write_string(self._row, column, str(cell), self._workbook.get_format(**properties))
        if is_prose:
            self._sheet.set_row(self._row, _LINE_HEIGHT * math.ceil(len(cells[-1]) / (_PROSE_WIDTH - 5)))
        self._row += 1


def _choose_column_widths(blocks: Sequence[Block]) -> list[int]:
    tables = [block for block in blocks if isinstance(block, TableBlock)]
    if not tables:
        return [_PROSE_WIDTH + 3]
    name_length = max((len(cells[0]) for table in tables for cells in table.rows), default=_PROSE_WIDTH)
    name_width = min(name_length, 50) + 3
    if tables[0].is_prose:
        return [name_width, 16, _PROSE_WIDTH]
    column_count = max(len(table.header) for table in tables)
    return [name_width, *[14] * (column_count - 1)]


def _make_number_format(number: FormattedNumber) -> str:
    """Return the Excel format with the decimals, grouping and notation of `number`, and its stars or parentheses."""
    if number.relation == "<":
        return "0.00E+00" if number.value else '"< 1E-300"'
    mantissa, _, exponent = number.numeral.partition("e")
    code = "#,##0" if "," in mantissa else "0"
    if decimal_count := len(mantissa.partition(".")[2]):
        code += "." + "0" * decimal_count
    if exponent:
        code += "E+00"
    if number.star_count:
        code += f'"{"*" * number.star_count}"'
    return f'"("{code}")"' if number.in_parentheses else code
