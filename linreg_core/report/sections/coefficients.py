"""The results paragraph, the coefficients and any simple slopes."""

import textwrap
from collections.abc import Iterator
from typing import Any, override

from linreg_core.formatting import to_single_line
from linreg_core.report.apa import build_results_paragraph
from linreg_core.report.blocks import Block, Paragraph
from linreg_core.report.checks import LINE_WIDTH
from linreg_core.report.content import ReportContent
from linreg_core.report.penalized import build_penalized_paragraph, describe_kept_predictors
from linreg_core.report.result_table import describe_interval_columns
from linreg_core.report.sections.base import SUMMARY_SHEET, Section
from linreg_core.report.tables import (
    build_coefficient_table,
    build_simple_slopes_table,
    build_standardized_table,
    describe_fitted_rows,
)


class CoefficientsSection(Section):
    name = "coefficients"
    heading = "Coefficients"
    needs_rows = False

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        fit, digits = content.fit, content.digits
        if fit.is_penalized:
            yield build_penalized_paragraph(fit, digits)
        else:
            yield build_results_paragraph(fit, digits, content.comparison)
        interval_note = "" if fit.is_penalized else describe_interval_columns(fit.spec.level)
        sentences = [
            f"N = {fit.row_count:,}. B is the coefficient, and β the same standardized.",
            interval_note,
            *(str(note) for note in fit.notes if note.routine or note.kind == "excluded"),
        ]
        title = f"Regression Coefficients for {to_single_line(fit.spec.response)}"
        yield build_coefficient_table(fit, with_standardized=True).to_block(
            title, digits, " ".join(filter(None, sentences))
        )
        slopes = build_simple_slopes_table(fit)
        if slopes.records:
            yield slopes.to_block("Simple Slopes", digits, interval_note)

    @override
    def build_sheet_blocks(self, content: ReportContent) -> Iterator[tuple[str, Block]]:
        """Put the paragraph on the summary sheet, so that the coefficients start in the first row of theirs."""
        for block in self.build_blocks(content):
            yield SUMMARY_SHEET if isinstance(block, Paragraph) else self.heading, block

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        fit = content.fit
        parts = {
            "terms": f"Coefficients, fitted on {describe_fitted_rows(fit)}\n{build_coefficient_table(fit).to_text()}"
        }
        if fit.is_penalized:
            parts["terms"] += f"\n\n{textwrap.fill(describe_kept_predictors(fit), LINE_WIDTH)}"
        if content.has_rows and (slopes := build_simple_slopes_table(fit)).records:
            parts["simple_slopes"] = f"Simple slopes\n{slopes.to_text()}"
        return parts

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        entries = {"terms": build_coefficient_table(content.fit).records}
        if content.has_rows:
            entries["standardized"] = build_standardized_table(content.fit).records
            entries["simple_slopes"] = build_simple_slopes_table(content.fit).records
        return entries
