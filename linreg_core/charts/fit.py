"""Charts of a whole fit: residuals, observed against predicted values, coefficients and the 3D surface."""

import html

import numpy as np
import plotly.graph_objects as go

from linreg_core.arrays import Vector
from linreg_core.charts import style
from linreg_core.charts.points import Axis, create_point_traces, create_row_figure
from linreg_core.charts.style import escape_label, format_axis_title, format_response_title, format_rgba
from linreg_core.errors import ModelError
from linreg_core.formatting import format_interval, format_number, format_percent
from linreg_core.results.fit import Fit

MAX_PLOTTED_TERMS = 40

_SURFACE_GRID_SIZE = 21


def residuals(fit: Fit) -> go.Figure:
    """Plot the residuals, each times the square root of its weight, against the fitted values on the model's scale."""
    label = style.get_residual_label(fit)
    axes = [Axis("Fitted", fit.fitted), Axis(label, fit.weighted_residuals)]
    return create_row_figure(
        fit,
        axes,
        create_point_traces(fit, axes),
        format_response_title(fit, "Fitted "),
        format_response_title(fit, "Residual in ") if fit.spec.weights is None else label,
        shapes=[style.create_horizontal_line(0)],
    )


def observed_against_predicted(fit: Fit) -> go.Figure:
    """Plot the observed against the predicted response on the original scale, with the line y = x."""
    predicted = fit.to_original_scale(fit.fitted)
    axes = [Axis("Predicted", predicted), Axis("Observed", fit.columns[fit.spec.y])]
    return create_row_figure(
        fit,
        axes,
        create_point_traces(fit, axes),
        format_axis_title(fit, fit.spec.y, "Predicted "),
        format_axis_title(fit, fit.spec.y, "Observed "),
        shapes=[style.create_identity_line(np.nanmin(predicted), np.nanmax(predicted))],
    )


def coefficients(fit: Fit) -> go.Figure:
    """Plot the 40 largest coefficients with any confidence intervals, without the intercept.

    Each is multiplied by the standard deviation of its term, so that terms in different units share an axis.
    A level's coefficient is not scaled: it is the difference from the reference level.
    """
    terms = fit.design_terms.assign(term=fit.design_info.coefficient_labels)
    terms = terms.iloc[int(fit.spec.intercept) :].assign(scale=_compute_term_scales(fit))
    terms = terms.assign(scaled_estimate=terms["estimate"] * terms["scale"]).dropna(subset="scaled_estimate")
    terms = terms.loc[terms["scaled_estimate"].abs().nlargest(MAX_PLOTTED_TERMS).index].sort_index()
    level = escape_label(format_percent(fit.spec.level))
    positions = np.arange(len(terms))
    trace = {
        "type": "scatter",
        "x": terms["scaled_estimate"].to_numpy(),
        "y": positions,
        "mode": "markers",
        "showlegend": False,
        "marker": {"color": format_rgba(style.FIT_COLOR), "size": 9},
        "error_x": {
            "array": ((terms["ci_high"] - terms["estimate"]) * terms["scale"]).to_numpy(),
            "width": 0,
            "color": format_rgba(style.FIT_COLOR),
        },
        "text": [
            f"<b>{escape_label(term)}</b><br>Per unit: {format_number(estimate)}"
            + ("" if fit.is_penalized else f"<br>{level} interval: {format_interval(low, high)}")
            for term, estimate, low, high in terms[["term", "estimate", "ci_low", "ci_high"]].to_numpy()
        ],
        "hovertemplate": "%{text}<br>As drawn: %{x:.4~g}<extra></extra>",
    }
    if fit.is_penalized:
        del trace["error_x"]
    unit = "SD or level" if fit.design_info.categories else "SD of the term"
    labels = [escape_label(term, 40) for term in terms["term"]]
    return style.create_figure(
        [trace],
        f"{format_response_title(fit, 'Change in ')} per {unit}",
        "",
        yaxis={
            "tickvals": positions,
            "ticktext": labels,
            "range": [len(terms) - 0.5, -0.5],
        },
        margin={"l": 24 + style.estimate_label_width(labels), "b": 50},
        height=max(style.DEFAULT_HEIGHT, 80 + 20 * len(terms)),
        shapes=[style.create_vertical_line(0)],
    )


def _compute_term_scales(fit: Fit) -> Vector:
    """Return the standard deviation of each design column but the intercept, or 1 for an indicator column."""
    info, scales = fit.design_info, fit.column_deviations
    for columns, span in zip(info.term_columns, info.term_slices, strict=True):
        if info.categories.keys() >= set(columns):
            scales[span] = 1
    scales[list(info.indicator_indices.values())] = 1
    return scales[int(fit.spec.intercept) :]


def has_plane(fit: Fit) -> bool:
    """Return whether the model has exactly two predictors, both numeric."""
    return len(fit.spec.predictors) == len(fit.ranges) == 2 and not fit.date_columns


def plane(fit: Fit) -> go.Figure:
    """Plot the rows and the fitted surface of two numeric predictors in 3D, on the original scales."""
    if not has_plane(fit):
        raise ModelError("A plane needs a model with exactly two predictors, both of numbers.")
    x, y = (np.linspace(low, high, _SURFACE_GRID_SIZE) for low, high in fit.ranges.values())
    grid = {name: values.ravel() for name, values in zip(fit.spec.predictors, np.meshgrid(x, y), strict=True)}
    color = format_rgba(style.FIT_COLOR)
    surface = {
        "type": "surface",
        "x": x,
        "y": y,
        "z": fit.predictor.compute_intervals(grid)["prediction"].reshape(len(y), len(x)),
        "name": "Fit",
        "colorscale": [[0, color], [1, color]],
        "opacity": 0.4,
        "showscale": False,
        "hoverinfo": "skip",
        "contours": {axis_name: {"highlight": False} for axis_name in "xyz"},
    }
    columns = (*fit.spec.predictors, fit.spec.y)
    axes = [
        Axis(escape_label(column), fit.columns[column], is_imputed=fit.imputed_masks.get(column)) for column in columns
    ]
    if fit.spec.absorb:
        axes[-1] = Axis(f"Adjusted {axes[-1].label}", fit.to_original_scale(fit.within_fitted + fit.residuals))
    axis_layouts = {
        f"{axis_name}axis": {"title": {"text": _format_3d_axis_title(fit, column)}, "showspikes": False}
        for axis_name, column in zip("xyz", columns, strict=True)
    }
    if fit.spec.absorb:
        axis_layouts["zaxis"]["title"] = {"text": f"{_format_3d_axis_title(fit, fit.spec.y)}, less its fixed effects"}
    camera = {"eye": {"x": -1.3, "y": -1.5, "z": 0.6}, "center": {"z": -0.15}}
    return style.create_figure(
        [surface, *create_point_traces(fit, axes)],
        "",
        "",
        scene={**axis_layouts, "aspectmode": "cube", "camera": camera},
        height=520,
    )


def _format_3d_axis_title(fit: Fit, column: str) -> str:
    """Return the title with full-width angle brackets, because a 3D axis interprets HTML tags but not entities."""
    return html.unescape(format_axis_title(fit, column)).replace("<", "\uff1c").replace(">", "\uff1e")
