"""The pinned models and the current one, as columns of one table."""

from collections.abc import Iterator
from typing import Any, override

from linreg_core.formatting import to_single_line
from linreg_core.report.blocks import Block
from linreg_core.report.comparison import build_comparison_table, build_model_records
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import Section


class ModelsSection(Section):
    name = "models"
    heading = "Models"

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        if not (comparison := content.comparison):
            return
        sentences = [
            "Standard errors are in parentheses. All models are fitted on the same rows.",
            *(str(note) for note in comparison.notes if note.kind in ("common_rows", "scales", "excluded", "holdout")),
            "* p < .05. ** p < .01. *** p < .001.",
        ]
        table = build_comparison_table(comparison, content.digits, journal_style=True)
        yield table.to_block(f"Models of {to_single_line(content.fit.spec.y)}", content.digits, " ".join(sentences))

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        return {"models": build_comparison_table(content.comparison).to_text()} if content.comparison else {}

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        return {"models": build_model_records(content.comparison)} if content.comparison else {}
