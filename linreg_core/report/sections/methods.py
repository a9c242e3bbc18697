"""The methods paragraph, and the notes of the reader and the fit."""

import textwrap
from collections.abc import Iterator
from typing import Any, override

from linreg_core.report.blocks import Block, make_paragraph
from linreg_core.report.checks import LINE_WIDTH
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import SUMMARY_SHEET, Section


class MethodsSection(Section):
    """A streamed fit has no methods paragraph, only its notes."""

    name = "methods"
    heading = "Methods"
    sheet_name = SUMMARY_SHEET
    needs_rows = False

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        yield make_paragraph(content.methods)

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        if not content.has_rows:
            return {"notes": "\n\n".join(f"Note: {note}" for note in content.notes)}
        return {"methods": textwrap.fill(f"Methods. {content.methods}", LINE_WIDTH)}

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        entries: dict[str, Any] = {"notes": [str(note) for note in content.notes]}
        if content.has_rows:
            entries["excluded"] = content.fit.spec.exclude
            entries["methods"] = content.methods
        return entries
