"""Renders a fit or its checks as HTML for a notebook cell."""

from dataclasses import replace

from linreg_core.diagnostics.card import Card
from linreg_core.report.blocks import Document, Paragraph
from linreg_core.report.report import Report
from linreg_core.report.writers.html import render_html_fragment
from linreg_core.results.fit import Fit


def render_notebook_html(subject: Fit | Card) -> str:
    if isinstance(subject, Card):
        document = Report(subject.fit, cached_card=subject, title="Checks", sections=["checks"]).document
    else:
        document = _build_fit_document(subject)
    return render_html_fragment(document)


def _build_fit_document(fit: Fit) -> Document:
    """Return the main sections, without the results paragraph, which repeats the coefficient table."""
    document = Report(fit, sections=["finding", "coefficients", "fit", "holdout"]).document
    sections = [
        replace(section, blocks=[block for block in section.blocks if not isinstance(block, Paragraph)])
        if section.name == "coefficients"
        else section
        for section in document.sections
    ]
    return replace(document, sections=sections)
