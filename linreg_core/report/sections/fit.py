"""The summary statistics, and the ANOVA table of a model with several coefficients."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, override

from linreg_core.postestimation.requests import Anova
from linreg_core.report.blocks import Block
from linreg_core.report.content import ReportContent
from linreg_core.report.result_table import format_metrics
from linreg_core.report.sections.base import MODEL_SHEET, Section
from linreg_core.report.tables import (
    build_anova_table,
    build_summary_table,
    build_text_metrics,
    has_anova,
)


class FitSection(Section):
    name = "fit"
    heading = "Fit"
    sheet_name = MODEL_SHEET
    needs_rows = False

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        summary = build_summary_table(content.fit).to_block("Fit of the Model", content.digits)
        transposed_rows = list(zip(summary.header, *summary.rows, strict=True))
        yield replace(summary, header=["Figure", "Value"], rows=transposed_rows)
        if _needs_short_anova(content):
            note = "Type II tests: what each adds to the others, apart from the interactions that it is part of."
            yield build_anova_table(content.fit).to_block("ANOVA", content.digits, note)

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        fit = content.fit
        parts = {"summary": format_metrics(build_text_metrics(fit))}
        if content.has_rows and _needs_short_anova(content):
            parts["anova"] = f"ANOVA: each predictor, after the others (type II)\n{build_anova_table(fit).to_text()}"
        return parts

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        entries = {"summary": build_summary_table(content.fit).records[0]}
        return entries if content.fit.is_penalized else {**entries, "anova": build_anova_table(content.fit).records}


def _needs_short_anova(content: ReportContent) -> bool:
    """The full table of type II, if it is among the effects, has the same tests."""
    return has_anova(content.fit) and Anova(2) not in content.effects
