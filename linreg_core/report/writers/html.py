"""Writes HTML: a self-contained page with interactive charts, or a fragment for a notebook or the dashboard."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path

lazy from plotly.offline import get_plotlyjs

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

REPORT_CSS = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
CHART_DOWNLOAD_SCRIPT = Path(__file__).with_name("chart_download.js").read_text(encoding="utf-8")

_SECURITY_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_PAGE_CSS = "body { margin: 2rem auto; max-width: 46rem; padding: 0 1rem; font-family: system-ui, sans-serif; }"
_PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d"],
}


def render_html(document: Document) -> bytes:
    """Return a page that needs no network. It embeds plotly.js only if it has a chart."""
    scripts = ""
    if any(isinstance(block, ChartBlock) for section in document.sections for block in section.blocks):
        scripts = f'<script>{get_plotlyjs()}</script><script type="module">{CHART_DOWNLOAD_SCRIPT}</script>'
    body = render_html_body(document, partial(_render_chart, document_title=document.title))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_SECURITY_POLICY}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><title>{escape(document.title)}</title>'
        f"<style>{REPORT_CSS}{_PAGE_CSS}</style>{scripts}</head>\n<body><main>{body}</main></body></html>\n"
    ).encode()


def render_html_fragment(document: Document) -> str:
    """Return the document with its styles and without its charts, for a notebook cell."""
    body = render_html_body(document, lambda _: "", title_level=3)
    return f'<style>{REPORT_CSS}</style><div style="max-width: 48rem">{body}</div>'


def render_html_body(document: Document, render_chart: Callable[[ChartBlock], str], title_level: int = 1) -> str:
    """Return the document as one <div>. `title_level` is the heading level of its title."""
    parts = [f"<h{title_level}>{escape(document.title)}</h{title_level}>"]
    for section in document.sections:
        elements = (_render_block(block, render_chart) for block in section.blocks)
        if content := "\n".join(filter(None, elements)):
            parts += [f"<h{title_level + 1}>{escape(section.heading)}</h{title_level + 1}>", content]
    return f'<div class="linreg-report">{"\n".join(parts)}</div>'


def render_download_buttons(file_name: str) -> str:
    """Return PNG and SVG buttons. `CHART_DOWNLOAD_SCRIPT` saves the chart in their nearest ancestor that has one."""
    buttons = (
        f'<button type="button" data-save="{image_format}" data-name="{escape(file_name)}" '
        f'title="Download as {image_format.upper()}">{image_format.upper()}</button>'
        for image_format in ("png", "svg")
    )
    return f'<span class="save-chart">{"".join(buttons)}</span>'


def _render_block(block: Block, render_chart: Callable[[ChartBlock], str]) -> str:
    match block:
        case Paragraph():
            return f"<p>{''.join(map(_render_text, block.runs))}</p>"
        case Equation():
            return f'<p class="equation">{escape(block.text)}</p>'
        case TableBlock():
            return _render_table(block)
        case ChartBlock():
            return render_chart(block)


def _render_chart(chart: ChartBlock, document_title: str) -> str:
    figure = chart.draw_figure()
    figure.update_layout(template="plotly_white", width=680, height=figure.layout.height - 30)
    element_id = f"chart-{chart.title}".replace(" ", "-")
    plot = figure.to_html(_PLOTLY_CONFIG, include_plotlyjs=False, full_html=False, div_id=element_id)
    buttons = render_download_buttons(f"{document_title} {chart.title}")
    return f'<figure class="savable"><figcaption>{escape(chart.title)}{buttons}</figcaption>{plot}</figure>'


def _render_table(table: TableBlock) -> str:
    length_class = "short" if len(table.rows) <= MAX_UNBROKEN_ROWS else ""
    content_class = "prose" if table.is_prose else "figures"
    note = f'<p class="note"><i>Note.</i> {escape(table.note)}</p>' if table.note else ""
    return (
        f'<div class="grid {length_class}"><table class="{content_class}">'
        f"<caption><b>Table {table.number}</b> <i>{escape(table.title)}</i></caption>"
        f"<thead>{_render_row(table.header, 'th')}</thead>"
        f"<tbody>{''.join(_render_row(cells, 'td') for cells in table.rows)}</tbody>"
        f"</table>{note}</div>"
    )


def _render_row(cells: Sequence[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{_render_text(cell)}</{tag}>' for cell in cells)}</tr>\n"


def _render_text(text: str) -> str:
    return f"<i>{escape(text)}</i>" if isinstance(text, Italic) else escape(text)
