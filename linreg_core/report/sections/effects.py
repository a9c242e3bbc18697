"""The requested marginal means, slopes, hypothesis tests and ANOVA tables."""

import textwrap
from collections.abc import Iterator
from typing import Any, override

from linreg_core.report.blocks import Block, make_paragraph
from linreg_core.report.checks import LINE_WIDTH
from linreg_core.report.content import ReportContent
from linreg_core.report.effects import EffectResult
from linreg_core.report.result_table import describe_interval_columns
from linreg_core.report.sections.base import Section


class EffectsSection(Section):
    name = "effects"
    heading = "Effects"

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        interval_note, chart_titles = describe_interval_columns(content.fit.spec.level), set[str]()
        for result in content.effect_results:
            if result.summary:
                yield make_paragraph(*result.summary)
            for item in result.tables:
                sentences = [*([interval_note] if "ci_low" in item.frame else []), *map(str, item.notes)]
                yield item.table.to_block(item.title, content.digits, " ".join(sentences))
            if result.chart and result.chart.title not in chart_titles:
                chart_titles.add(result.chart.title)
                yield result.chart
        for note in content.omitted_effect_notes:
            yield make_paragraph(str(note))

    @override
    def build_text(self, content: ReportContent) -> dict[str, str]:
        parts = [
            *map(format_effect_text, content.effect_results),
            *(textwrap.fill(str(note), LINE_WIDTH) for note in content.omitted_effect_notes),
        ]
        return {"effects": "\n\n".join(parts)} if parts else {}

    @override
    def build_json(self, content: ReportContent) -> dict[str, Any]:
        entries: dict[str, Any] = {"effects": [result.to_json() for result in content.effect_results]}
        if content.omitted_effect_notes:
            entries["omitted_effects"] = list(map(str, content.omitted_effect_notes))
        return entries if content.effects else {}


def format_effect_text(result: EffectResult) -> str:
    parts = [textwrap.fill("".join(result.summary), LINE_WIDTH)] if result.summary else []
    for item in result.tables:
        notes = [textwrap.fill(str(note), LINE_WIDTH) for note in item.notes]
        parts.append("\n".join([item.title, item.table.to_text(), *notes]))
    return "\n\n".join(parts)
