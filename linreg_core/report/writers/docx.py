"""Writes a Word document in the style of the APA manual, seventh edition."""

import io
from collections.abc import Sequence
from typing import Any

lazy import docx
lazy from docx.enum.style import WD_STYLE_TYPE
lazy from docx.enum.text import WD_ALIGN_PARAGRAPH
lazy from docx.oxml import OxmlElement
lazy from docx.oxml.ns import qn
lazy from docx.shared import Inches, Pt, RGBColor

from linreg_core.report.blocks import (
    MAX_UNBROKEN_ROWS,
    Block,
    ChartBlock,
    Document,
    Equation,
    Italic,
    Paragraph,
    TableBlock,
)

_TEXT_WIDTH = 6.5  # inches between the margins
_MAX_TITLE_LENGTH = 255  # in the file's properties
_TABLE_STYLE = "Table Text"
# The font size in points and the line spacing of each style.
_STYLES = {"Normal": (12, 2), "Heading 1": (12, 2), "Heading 2": (12, 2), _TABLE_STYLE: (10, 1)}


def render_docx(document: Document) -> bytes:
    word_document = _create_word_document()
    word_document.core_properties.title = document.title[:_MAX_TITLE_LENGTH]
    word_document.add_heading(document.title, 1).alignment = WD_ALIGN_PARAGRAPH.CENTER
    for section in document.sections:
        if blocks := [block for block in section.blocks if not isinstance(block, ChartBlock)]:
            word_document.add_heading(section.heading, 2)
        for block in blocks:
            _add_block(word_document, block)
    buffer = io.BytesIO()
    word_document.save(buffer)
    return buffer.getvalue()


def _create_word_document() -> Any:
    word_document: Any = docx.Document()
    word_document.core_properties.author = word_document.core_properties.comments = ""
    word_document.sections[0].left_margin = word_document.sections[0].right_margin = Inches(1)
    word_document.styles.add_style(_TABLE_STYLE, WD_STYLE_TYPE.PARAGRAPH).base_style = word_document.styles["Normal"]
    for name, (font_size, line_spacing) in _STYLES.items():
        style = word_document.styles[name]
        style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # the theme's font would override ours
        style.font.name = "Times New Roman"
        style.font.size = Pt(font_size)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.line_spacing = line_spacing
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(3 if line_spacing == 1 else 0)
    return word_document


def _add_block(word_document: Any, block: Block) -> None:
    if isinstance(block, Paragraph):
        _add_runs(word_document.add_paragraph(), block.runs).paragraph_format.first_line_indent = Inches(0.5)
    elif isinstance(block, Equation):
        word_document.add_paragraph(block.text).alignment = WD_ALIGN_PARAGRAPH.CENTER
    elif isinstance(block, TableBlock):
        number = word_document.add_paragraph()
        number.add_run(f"Table {block.number}").bold = True
        title = _add_runs(word_document.add_paragraph(), [Italic(block.title)])
        number.paragraph_format.keep_with_next = title.paragraph_format.keep_with_next = True
        _add_table(word_document, block)
        note_runs = [Italic("Note. "), block.note] if block.note else []
        _add_runs(word_document.add_paragraph(style=_TABLE_STYLE), note_runs).paragraph_format.space_after = Pt(12)


def _add_runs(paragraph: Any, runs: Sequence[str]) -> Any:
    """Append `runs` to the Word `paragraph`, and return it."""
    for run in runs:
        paragraph.add_run(str(run)).italic = isinstance(run, Italic) or None
    return paragraph


def _add_table(word_document: Any, table: TableBlock) -> None:
    """Add `table` with borders only above, below and under the header, which repeats on each page."""
    widths = [min(length, 60 if table.is_prose else 30) + 3 for length in table.column_lengths]
    word_table = word_document.add_table(0, len(widths))
    word_table.autofit = False
    for column, width in zip(word_table.columns, widths, strict=True):
        column.width = Inches(_TEXT_WIDTH * width / sum(widths))
    style_id = word_document.styles[_TABLE_STYLE].style_id  # a lookup by name for each cell would take seconds
    rows = [table.header, *table.rows]
    for row_index, texts in enumerate(rows):
        row = word_table.add_row()
        row_properties = row._tr.get_or_add_trPr()
        row_properties.append(OxmlElement("w:cantSplit"))
        if row_index == 0:
            row_properties.append(OxmlElement("w:tblHeader"))
        for column_index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = _add_runs(cell.paragraphs[0], [text])
            paragraph._p.style = style_id
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column_index and not table.is_prose else None
            paragraph.paragraph_format.keep_with_next = len(rows) <= MAX_UNBROKEN_ROWS or None
            if row_index == 0:
                _add_borders(cell, ["top", "bottom"])
            elif row_index == len(rows) - 1:
                _add_borders(cell, ["bottom"])


def _add_borders(cell: Any, sides: Sequence[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    borders.extend(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}) for side in sides)
    cell._tc.get_or_add_tcPr().append(borders)
