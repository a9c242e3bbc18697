"""The first things to show about a fit: its finding and its two main charts. None of them needs the checks."""

from dataclasses import dataclass

import plotly.graph_objects as go

from linreg_core import charts
from linreg_core.charts.curves import MAX_GROUPS, has_fit_line
from linreg_core.charts.points import MAX_MARKERS
from linreg_core.datasets.synthetic import Synthetic
from linreg_core.postestimation.effects import find_moderator
from linreg_core.report.charts import add_equation
from linreg_core.report.equation import format_equation
from linreg_core.report.finding import describe_finding
from linreg_core.report.penalized import NO_INTERVALS
from linreg_core.report.result_table import Metric
from linreg_core.report.tables import build_primary_metrics
from linreg_core.results.fit import Fit
from linreg_core.spec_value import get_column_name

_HEIGHT_REDUCTION = 130  # pixels, so that a laptop's screen has room for the finding and the coefficients too


@dataclass(frozen=True)
class Finding:
    headline: str
    equation: str
    metrics: list[Metric]


@dataclass(frozen=True, eq=False)
class CaptionedChart:
    """A figure with its title, and a `hint` on how to read it."""

    title: str
    figure: go.Figure
    hint: str


def build_finding(fit: Fit) -> Finding:
    return Finding(describe_finding(fit), format_equation(fit), build_primary_metrics(fit))


def build_main_chart(fit: Fit, truth: Synthetic | None, predictor: str | None, show_equation: bool) -> CaptionedChart:
    """Return the effect plot of `predictor`, or a chart of the whole model if that is None."""
    if predictor is not None:
        title, figure, hint = "Effect plot", charts.effect(fit, predictor, truth), _describe_effect_plot(fit, predictor)
    elif has_fit_line(fit):
        title, figure, hint = "Data and fit", charts.fit_line(fit, truth), _describe_intervals(fit)
    else:
        title, figure = "Observed against predicted", charts.observed_against_predicted(fit)
        hint = "The nearer the diagonal, the better the fit."
    if fit.spec.absorb:
        is_within = predictor is not None or has_fit_line(fit)
        hint += (
            " This is the within model: rows are moved to the average fixed effect."
            if is_within
            else " Predictions include the fixed effects."
        )
    if max(fit.summary.n, len(fit.rows.test)) > MAX_MARKERS:
        hint += " Shading shows the density of rows, and dots mark the extreme ones."
    _reduce_height(figure)
    return CaptionedChart(title, add_equation(figure, fit) if show_equation else figure, hint)


def build_residual_chart(fit: Fit) -> CaptionedChart:
    hint = "Look for an even band, with no curve or funnel. Click or lasso points to select rows."
    figure = charts.residuals(fit)
    _reduce_height(figure)
    return CaptionedChart("Residuals", figure, hint)


def _reduce_height(figure: go.Figure) -> None:
    figure.layout.height -= _HEIGHT_REDUCTION


def _describe_effect_plot(fit: Fit, predictor: str) -> str:
    typical_values = "means or commonest levels" if fit.design_info.categories else "means"
    hint = f"Partial residuals, with the other predictors at their {typical_values}."
    return hint + _describe_omitted_levels(fit, find_moderator(fit, predictor))


def _describe_intervals(fit: Fit) -> str:
    if fit.is_penalized:
        return NO_INTERVALS
    center = "median" if fit.spec.transform else "mean"
    categories = fit.design_info.categories
    if categories:
        hint = f"{'Bands' if fit.ranges else 'Bars'} are confidence intervals for each group's {center}."
        group_by = min(categories, key=lambda name: len(categories[name].levels))
        return hint + _describe_omitted_levels(fit, group_by) if len(fit.spec.predictors) > 1 else hint
    if fit.spec.weights is None or get_column_name(fit.spec.weights) in fit.ranges:
        return f"The inner band is for the {center} response, the outer for one new row."
    return f"The band is for the {center} response."


def _describe_omitted_levels(fit: Fit, group_by: str | None) -> str:
    categories = fit.design_info.categories
    if group_by in categories and len(categories[group_by].levels) > MAX_GROUPS:
        return f" Only the {MAX_GROUPS} commonest levels are drawn."
    return ""
