"""The checks of the model's assumptions, with their statistics."""

from collections.abc import Iterator
from typing import Any, override

from linreg_core.report.blocks import Block, make_paragraph
from linreg_core.report.checks import build_checks_table, format_card, format_statistics
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import Section


class ChecksSection(Section):
    name = "checks"
    heading = "Checks"

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        card = content.card
        note = " ".join(f"{statistics}." for check in card if (statistics := format_statistics(check, card.fit)))
        yield make_paragraph(card.summary)
        if card.fit.is_penalized:
            return
        yield build_checks_table(card).to_block("Checks of the Assumptions", content.digits, note, is_prose=True)

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        return {"checks": content.card.summary if content.fit.is_penalized else format_card(content.card)}

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        """Add the fixes to the table's records. The table omits them because finding them can take refits."""
        pairs = zip(build_checks_table(content.card).records, content.card, strict=True)
        return {"checks": [{**record, "fixes": [fix.label for fix in check.fixes]} for record, check in pairs]}
