"""Selects the charts of a report, and annotates a chart with the fitted equation."""

from collections.abc import Callable
from functools import partial

import plotly.graph_objects as go

from linreg_core import charts
from linreg_core.charts.curves import has_fit_line
from linreg_core.charts.diagnostics import has_diagnostic
from linreg_core.charts.selection import RowFigure
from linreg_core.charts.style import escape_label
from linreg_core.diagnostics.card import Card
from linreg_core.formatting import format_proportion, format_ranges
from linreg_core.postestimation.focus import find_focus
from linreg_core.report.equation import format_equation_terms
from linreg_core.results.fit import Fit

_MAX_LINE_LENGTH = 58
_MAX_EQUATION_LINES = 3
_LINE_HEIGHT = 16  # pixels


def build_chart_factories(card: Card, show_equation: bool) -> dict[str, Callable[[], go.Figure]]:
    """Return a function that draws each chart, by title. With `show_equation`, the first chart has the equation."""
    fit = card.fit
    main_title = "Data and fit" if has_fit_line(fit) else "Observed against predicted"
    factories: dict[str, Callable[[], go.Figure]] = {
        main_title: partial(_plot_main_chart, fit, show_equation),
        "Residuals": partial(charts.residuals, fit),
    }
    if len(fit.spec.predictors) > 1:
        factories["Coefficient plot"] = partial(charts.coefficients, fit)
        factories["Effect plot"] = partial(charts.effect, fit, find_focus(fit) or fit.spec.predictors[0])
    for result in card:
        if has_diagnostic(card, result.name):
            factories[result.title] = partial(charts.diagnostic, card, result.name)
    return factories


def _plot_main_chart(fit: Fit, show_equation: bool) -> go.Figure:
    figure = charts.fit_line(fit) if has_fit_line(fit) else charts.observed_against_predicted(fit)
    return add_equation(figure, fit) if show_equation else figure


def add_equation(figure: go.Figure, fit: Fit) -> go.Figure:
    """Return a copy of `figure` with the equation, R² and n above its plot."""
    lines = [*_wrap_equation(format_equation_terms(fit)), _format_fit_statistics(fit)]
    extra_height = _LINE_HEIGHT * len(lines) + 8
    annotated = figure.copy_with_coordinates() if isinstance(figure, RowFigure) else go.Figure(figure)
    title = {
        "text": "<br>".join(escape_label(line, _MAX_LINE_LENGTH + 10) for line in lines),
        "font": {"size": 12},
        "x": 0.01,
        "y": 1,
        "yanchor": "top",
        "pad": {"t": _LINE_HEIGHT},
    }
    margin = {"t": figure.layout.margin.t + extra_height}
    return annotated.update_layout(title=title, height=figure.layout.height + extra_height, margin=margin)


def _wrap_equation(segments: list[str]) -> list[str]:
    """Join the equation's `segments` into lines. An ellipsis replaces the lines after the third."""
    lines: list[str] = []
    for segment in segments:
        if lines and len(lines[-1] + segment) < _MAX_LINE_LENGTH:
            lines[-1] += f" {segment}"
        else:
            lines.append(segment)
    return lines if len(lines) <= _MAX_EQUATION_LINES else [*lines[:_MAX_EQUATION_LINES], "+ …"]


def _format_fit_statistics(fit: Fit) -> str:
    label = "R²" if fit.spec.intercept else "R² (uncentred)"
    text = f"{label} = {format_proportion(fit.summary.r2)}, n = {fit.row_count:,}"
    return f"{text}, without {format_ranges('row', fit.spec.exclude, 3)}" if fit.spec.exclude else text
