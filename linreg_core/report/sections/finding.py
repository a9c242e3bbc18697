"""The finding, the equation and the summary of the checks."""

import textwrap
from collections.abc import Iterator
from typing import Any, override

from linreg_core.report.blocks import Block, Equation, make_paragraph
from linreg_core.report.checks import LINE_WIDTH, format_headline
from linreg_core.report.content import ReportContent
from linreg_core.report.equation import format_equation
from linreg_core.report.sections.base import SUMMARY_SHEET, Section


class FindingSection(Section):
    name = "finding"
    heading = "Finding"
    sheet_name = SUMMARY_SHEET

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        yield make_paragraph(format_headline(content.card))
        yield Equation(format_equation(content.fit))
        exclusions = [str(note) for note in content.fit.notes if note.kind == "excluded"]
        yield make_paragraph(" ".join([content.card.diagnosis, *exclusions]))

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        return {
            "finding": textwrap.fill(format_headline(content.card), LINE_WIDTH),
            "equation": format_equation(content.fit),
        }

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        return {"finding": format_headline(content.card), "equation": format_equation(content.fit)}
