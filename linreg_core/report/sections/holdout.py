"""The training and test errors of a fit with a hold-out."""

from collections.abc import Iterator
from typing import Any, override

from linreg_core.formatting import to_single_line
from linreg_core.report.blocks import Block
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import MODEL_SHEET, Section
from linreg_core.report.tables import build_holdout_table


class HoldoutSection(Section):
    name = "holdout"
    heading = "Hold-out"
    sheet_name = MODEL_SHEET

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        spec = content.fit.spec
        if spec.holdout:
            note = f"The test rows are {spec.holdout}. Errors are in {to_single_line(spec.response)}."
            yield build_holdout_table(content.fit).to_block("Training and Test Error", content.digits, note)

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        return {"holdout": build_holdout_table(content.fit).to_text()} if content.fit.spec.holdout else {}

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        if not content.fit.spec.holdout:
            return {}
        training_scores, test_scores = build_holdout_table(content.fit).records
        return {"holdout": {"train": training_scores, "test": test_scores}}
