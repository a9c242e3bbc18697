"""One diagnostic plot per assumption check, and the forest plot of a robustness analysis."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from linreg_core.arrays import Values
from linreg_core.charts import style
from linreg_core.charts.points import Axis, create_point_traces, create_predictor_axis, create_row_figure
from linreg_core.charts.style import Shape, Trace, escape_label, format_rgba
from linreg_core.data.numbering import get_row_numbers
from linreg_core.diagnostics import collinearity
from linreg_core.diagnostics.card import Card
from linreg_core.diagnostics.normality import compute_normal_quantiles, compute_qq_envelope
from linreg_core.diagnostics.residuals import compute_autocorrelations, compute_loess
from linreg_core.diagnostics.row_order import find_row_order
from linreg_core.diagnostics.sensitivity import METHOD_LABELS, Robustness
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.formatting import format_number, format_percent
from linreg_core.postestimation.effects import format_predictor_value
from linreg_core.results.fit import Fit

_MAX_VIF_BARS = 25
_MAX_LAGS = 24
_MAX_ROW_LABELS = 3
_QQ_TAIL_POINTS = 100
_QQ_GRID_POINTS = 400
_ENVELOPE_COLOR = format_rgba(style.NEUTRAL_COLOR, 0.18)


def has_diagnostic(card: Card, name: str) -> bool:
    """Return whether the check `name` has data to plot."""
    if not card.fit.has_capability(Capability.PROJECTION):
        return False
    if name == "collinearity":
        return len(card[name].statistics) > 1
    if name == "normality" and card.fit.is_linear_probability:
        return False
    return card.fit.df_resid > 1 and card.fit.has_residuals


def diagnostic(card: Card, name: str) -> go.Figure:
    """Plot the check `name`. Residuals are plotted against the column that the check flagged, if there is one."""
    if not has_diagnostic(card, name):
        raise ModelError(f"This fit has nothing to plot for {name}.")
    fit, result = card.fit, card[name]
    match name:
        case "linearity":
            y_axis = Axis(style.get_residual_label(fit), fit.weighted_residuals)
            return _plot_with_smoother(
                fit, result.column, y_axis, [style.create_horizontal_line(0)], result.group_column
            )
        case "constant_variance":
            y_axis = Axis("√|standardized residual|", np.sqrt(np.abs(fit.standardized_residuals)))
            return _plot_with_smoother(fit, result.column, y_axis)
        case "independence":
            return _plot_autocorrelation(fit, result.statistics.get("durbin_watson"), result.lag)
        case "normality":
            return _plot_normal_quantiles(fit)
        case "collinearity":
            return _plot_vif(fit)
    return _plot_leverage(fit, result.rows)


def forest(result: Robustness) -> go.Figure:
    """Plot the estimate and the confidence interval of one term under each method in `result`."""
    table = result.table
    colors = [style.FIT_COLOR] + [style.TRAIN_COLOR] * (len(table) - 1)
    trace = {
        "type": "scatter",
        "x": table["estimate"].to_numpy(),
        "y": [METHOD_LABELS[name] for name in table.index],
        "mode": "markers",
        "marker": {"color": [format_rgba(color) for color in colors], "size": 10},
        "error_x": {
            "array": (table["ci_high"] - table["estimate"]).to_numpy(),
            "arrayminus": (table["estimate"] - table["ci_low"]).to_numpy(),
            "width": 0,
            "color": format_rgba(style.TRAIN_COLOR),
        },
        "hovertemplate": "%{y}: %{x:.5~g}<extra></extra>",
    }
    values = table[["estimate", "ci_low", "ci_high"]].to_numpy()
    low, high = np.nanmin(values), np.nanmax(values)
    is_near_zero = max(low, -high) < 3 * (high - low)  # including a distant zero would make the intervals unreadable
    return style.create_figure(
        [trace],
        f"{escape_label(result.term)}, with {escape_label(format_percent(result.level))} intervals",
        "",
        yaxis={"range": [len(table) - 0.5, -0.5]},
        height=280,
        shapes=[style.create_vertical_line(0)] if is_near_zero else [],
    )


def _plot_with_smoother(
    fit: Fit, column: str | None, y_axis: Axis, shapes: Sequence[Shape] = (), group_column: str | None = None
) -> go.Figure:
    """Plot `y_axis` against `column`, which defaults to the only predictor or else to the fitted values.

    With a `group_column`, a line for each group replaces the smoother.
    """
    if column is None and len(fit.spec.predictors) == 1:
        column = fit.spec.predictors[0]
    layout: dict[str, object] = {}
    if column is None:
        x_axis = Axis("Fitted", fit.fitted)
        x_title = style.format_response_title(fit, "Fitted ")
    elif column not in fit.design_info.categories and (transformed_axis := _find_transformed_axis(fit, column)):
        x_axis = transformed_axis
        x_title = x_axis.label
    else:
        x_axis, layout = create_predictor_axis(fit, column)
        x_title = style.format_axis_title(fit, column)
    axes = [x_axis, y_axis]
    traces = create_point_traces(fit, axes, include_test=False)
    if group_column is not None:
        traces += _iterate_group_lines(fit, x_axis, y_axis, group_column)
    elif not x_axis.levels:
        x, y = compute_loess(x_axis.values[fit.rows.training].astype(np.float64), y_axis.values[fit.rows.training])
        trace = style.create_line_trace(x, y, "Smoother", color=format_rgba(style.FIT_COLOR), width=2.5)
        traces.append({**trace, "showlegend": False})
    return create_row_figure(fit, axes, traces, x_title, y_axis.label, shapes=list(shapes), **layout)


def _iterate_group_lines(fit: Fit, x_axis: Axis, y_axis: Axis, group_column: str) -> Iterator[Trace]:
    """Yield the least-squares line of each group in which x varies."""
    x, y = (axis.values[fit.rows.training].astype(np.float64) for axis in (x_axis, y_axis))
    groups = fit.get_training_values(group_column)
    for group, color in zip(np.unique(groups), cycle(style.GROUP_COLORS), strict=False):
        is_member = groups == group
        if np.ptp(x[is_member]) > 0:
            name = escape_label(f"{group_column}: {format_predictor_value(fit, group_column, group)}")
            ends = np.polynomial.Polynomial.fit(x[is_member], y[is_member], 1).linspace(2)
            yield style.create_line_trace(*ends, name, color=format_rgba(color), width=2.5)


def _find_transformed_axis(fit: Fit, column: str) -> Axis | None:
    """Return the axis of the first term that transforms `column`, such as log(x), or None."""
    for encoder, values in zip(fit.design_info.encoders, fit.variable_values, strict=True):
        if encoder.column == column and encoder.variable.transform_name:
            return Axis(escape_label(encoder.variable), values, is_imputed=fit.imputed_masks.get(column))
    return None


def _plot_autocorrelation(fit: Fit, durbin_watson: float | None, seasonal_lag: int | None) -> go.Figure:
    """Plot the autocorrelation of the residuals by lag, with the 95% band for independent residuals."""
    residuals = (fit.weighted_residuals[fit.rows.training] / fit.summary.sigma)[find_row_order(fit).indices]
    row_count = max(len(residuals), 1)
    max_lag = max(min(row_count // 4, _MAX_LAGS), min((seasonal_lag or 0) + 1, row_count - 1), 1)
    correlations = compute_autocorrelations(residuals, max_lag)
    bound = 1.96 / math.sqrt(row_count)
    null_band = style.create_band_trace(
        np.array([0.5, max_lag + 0.5]), np.full(2, -bound), np.full(2, bound), "Chance", _ENVELOPE_COLOR
    )
    bars = {
        "type": "bar",
        "x": np.arange(1, max_lag + 1),
        "y": correlations,
        "width": 0.4,
        "showlegend": False,
        "marker": {"color": format_rgba(style.TRAIN_COLOR)},
        "hovertemplate": "Lag %{x}: %{y:.3f}<extra></extra>",
    }
    x_title = "Lag, in rows apart"
    if fit.spec.absorb:
        x_title += " (within model: the fixed effects alone make it negative)"
    if durbin_watson is not None:
        x_title += f" (Durbin–Watson {durbin_watson:.2f}; 2 is independent)"
    y_limit = max(0.3, 1.1 * bound, 1.1 * np.nan_to_num(np.abs(correlations)).max())
    return style.create_figure(
        [null_band, bars],
        x_title,
        "Autocorrelation of residuals",
        yaxis={"range": [-y_limit, y_limit]},
        xaxis={"dtick": 1 + max_lag // 13},
        showlegend=False,
        shapes=[style.create_horizontal_line(0)],
    )


def _plot_normal_quantiles(fit: Fit) -> go.Figure:
    """Return the Q–Q plot of the standardized residuals.

    Above 600 rows, it shows the 100 rows in each tail and 400 that are evenly spaced on the x axis.
    """
    residuals = fit.standardized_residuals
    row_count = int(np.count_nonzero(np.isfinite(residuals)))
    sorted_rows = np.argsort(residuals)[:row_count]
    plotted_ranks: Values = np.arange(row_count)
    sorted_quantiles = compute_normal_quantiles(plotted_ranks, row_count)
    quantiles = np.full(len(residuals), np.nan)
    quantiles[sorted_rows] = sorted_quantiles

    grid = np.linspace(sorted_quantiles[0], sorted_quantiles[-1], _QQ_GRID_POINTS)
    grid_ranks = np.searchsorted(sorted_quantiles, grid).clip(max=row_count - 1)
    if row_count > 2 * _QQ_TAIL_POINTS + _QQ_GRID_POINTS:
        plotted_ranks = np.unique([*plotted_ranks[:_QQ_TAIL_POINTS], *grid_ranks, *plotted_ranks[-_QQ_TAIL_POINTS:]])

    envelope_ranks = np.unique([*grid_ranks[::8], 0, row_count - 1])
    envelope_x = sorted_quantiles[envelope_ranks]
    lower, upper = compute_qq_envelope(envelope_ranks, row_count)
    axes = [Axis("Normal quantile", quantiles), Axis("Residual", residuals)]
    traces = [
        style.create_band_trace(envelope_x, lower, upper, "Envelope", _ENVELOPE_COLOR),
        *create_point_traces(fit, axes, include_test=False, training_rows=sorted_rows[plotted_ranks]),
    ]
    identity_line = style.create_identity_line(envelope_x[0], envelope_x[-1])
    return create_row_figure(
        fit, axes, traces, "Normal quantile", "Standardized residual", shapes=[identity_line], showlegend=False
    )


def _plot_vif(fit: Fit) -> go.Figure:
    """Plot the 25 largest variance inflation factors. The bar of an infinite value spans the axis."""
    vif = collinearity.compute_vif(fit)["vif"].nlargest(_MAX_VIF_BARS)
    threshold = collinearity.VIF_THRESHOLD
    x_limit = 1.25 * max(threshold, vif[np.isfinite(vif)].max())
    positions = np.arange(len(vif))
    colors = [style.TEST_COLOR if value >= threshold else style.TRAIN_COLOR for value in vif]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": np.minimum(vif.to_numpy(), x_limit),
        "y": positions,
        "text": ["infinite" if math.isinf(value) else format_number(value, 3) for value in vif],
        "marker": {"color": [format_rgba(color) for color in colors]},
        "width": 0.6,
        "hoverinfo": "skip",
    }
    labels = [escape_label(name, 24) for name in vif.index]
    return style.create_figure(
        [bars],
        "Variance inflation factor (VIF)",
        "",
        yaxis={"tickvals": positions, "ticktext": labels, "autorange": "reversed"},
        xaxis={"range": [0, x_limit]},
        shapes=[style.create_vertical_line(threshold)],
    )


def _plot_leverage(fit: Fit, flagged_row_numbers: Sequence[int]) -> go.Figure:
    """Plot the standardized residuals against leverage, with the contours of Cook's distance 0.5.

    A row of leverage 1 has no standardized residual, and is drawn at zero. The flagged rows are labeled if there are
    at most three.
    """
    residuals = np.where(fit.leverage == 1, 0, fit.standardized_residuals)
    axes = [Axis("Leverage", fit.leverage), Axis("Residual", residuals)]
    x_limit = 1.08 * (np.nanmax(fit.leverage) or 1)
    y_limit = 1.15 * max(3, np.nanmax(np.abs(residuals)))

    contour_x = np.linspace(0, min(x_limit, 1), 60)[1:]
    contour_y = np.sqrt(0.5 * fit.rank * (1 - contour_x) / contour_x)
    line_style = {"color": format_rgba(style.NEUTRAL_COLOR), "width": 1, "dash": "dash"}
    contours = [
        style.create_line_trace(contour_x, sign * contour_y, "Cook's distance 0.5", **line_style) for sign in (1, -1)
    ]

    row_numbers = get_row_numbers(fit.frame)
    labeled_numbers = flagged_row_numbers if len(flagged_row_numbers) <= _MAX_ROW_LABELS else ()
    annotations = [
        {
            "x": fit.leverage[row],
            "y": residuals[row],
            "text": f"Row {row_numbers[row]}",
            "showarrow": False,
            "yshift": 13,
        }
        for row in np.flatnonzero(np.isin(row_numbers, labeled_numbers))
    ]
    return create_row_figure(
        fit,
        axes,
        [*create_point_traces(fit, axes, include_test=False), *contours],
        "Leverage",
        "Standardized residual",
        xaxis={"range": [0, x_limit]},
        yaxis={"range": [-y_limit, y_limit]},
        shapes=[style.create_horizontal_line(0)],
        annotations=annotations,
        showlegend=False,
    )
