"""The interactive charts of the web page."""

from collections.abc import Iterable, Iterator
from typing import override

from linreg_core.report.blocks import Block, ChartBlock
from linreg_core.report.content import ReportContent
from linreg_core.report.sections.base import Section
lazy from linreg_core.report.charts import build_chart_factories


class ChartsSection(Section):
    name = "charts"
    heading = "Charts"
    only_format = "html"

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        for title, draw_figure in build_chart_factories(content.card, content.equation_on_charts).items():
            yield ChartBlock(title, draw_figure)

    @override
    def build_sheet_blocks(self, content: ReportContent) -> Iterable[tuple[str, Block]]:
        return ()
