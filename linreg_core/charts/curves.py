"""Charts of the response against one predictor: the rows, and the fitted curve with its bands, one per group.

A `curve` is a frame with the columns `prediction`, `ci_low`, `ci_high`, `pi_low` and `pi_high`, indexed by x.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linreg_core.charts import style
from linreg_core.charts.points import (
    MILLISECONDS_PER_DAY,
    Axis,
    Group,
    create_point_traces,
    create_predictor_axis,
    create_row_figure,
)
from linreg_core.charts.style import Color, Trace, escape_label, format_axis_title, format_rgba
from linreg_core.datasets.synthetic import Synthetic
from linreg_core.errors import ModelError
from linreg_core.fitting import refit_with_excluded
from linreg_core.formatting import format_percent
from linreg_core.postestimation import effects
from linreg_core.postestimation.teaching import compute_true_means
from linreg_core.results.fit import Fit

MAX_GROUPS = len(style.GROUP_COLORS)

_MAX_LARGE_MEANS = 12  # more large markers would overlap


def has_fit_line(fit: Fit) -> bool:
    """Return whether one plot can show the whole model: one predictor, or two of which at least one is categorical."""
    return len(fit.spec.predictors) == 1 or (len(fit.spec.predictors) == 2 and bool(fit.design_info.categories))


def fit_line(fit: Fit, truth: Synthetic | None = None) -> go.Figure:
    """Plot the rows and the fitted curve on the original scales, and the true line if `truth` is given.

    Of two predictors, the numeric one, or else the one with more levels, is on the x axis.
    """
    if not has_fit_line(fit):
        raise ModelError("A fit line needs one predictor, or one and a category. Use an effect chart for more.")
    level_counts = {name: len(encoder.levels) for name, encoder in fit.design_info.categories.items()}
    predictor, *others = sorted(fit.spec.predictors, key=lambda name: -level_counts.get(name, np.inf))
    return _plot_response(fit, predictor, others[0] if others else None, "Adjusted " if fit.spec.absorb else "", truth)


def effect(fit: Fit, predictor: str, truth: Synthetic | None = None) -> go.Figure:
    """Plot the partial residuals and the fitted curve of `predictor`, with the other predictors at typical values.

    If `predictor` is in an interaction, there is one curve per representative value of the moderator.
    """
    predictor = effects.resolve_predictor_name(fit, predictor)
    return _plot_response(fit, predictor, effects.find_moderator(fit, predictor), "Adjusted ", truth)


def _plot_response(fit: Fit, predictor: str, group_by: str | None, y_prefix: str, truth: Synthetic | None) -> go.Figure:
    x_axis, layout = create_predictor_axis(fit, predictor)
    plotted_predictors = [predictor] if group_by is None else [predictor, group_by]
    y_axis = Axis(y_prefix + escape_label(fit.spec.y), effects.compute_partial_residuals(fit, *plotted_predictors))
    axes = [x_axis, y_axis]
    if group_by is not None:
        traces = _create_grouped_traces(fit, predictor, group_by, axes)
        layout["legend"] = {"title": {"text": escape_label(group_by, 20)}}
    elif x_axis.levels:
        name = "Fit" if fit.is_penalized else f"Fit, with {format_percent(fit.spec.level)} confidence"
        means = _create_means_trace(effects.compute_effect_curve(fit, predictor), name, style.FIT_COLOR, x_offset=0)
        traces = [*create_point_traces(fit, axes), means]
    else:
        traces = _create_ungrouped_traces(fit, predictor, axes, truth)
    x_title = format_axis_title(fit, predictor)
    y_title = format_axis_title(fit, fit.spec.y, y_prefix)
    return create_row_figure(fit, axes, traces, x_title, y_title, **layout)


def _create_ungrouped_traces(fit: Fit, predictor: str, axes: Sequence[Axis], truth: Synthetic | None) -> list[Trace]:
    """Return the rows, the curve and both bands for a `predictor` that is not categorical."""
    level = format_percent(fit.spec.level)
    curve = _convert_to_axis_units(effects.compute_effect_curve(fit, predictor), axes[0])
    traces = [
        *_create_bands(curve, "pi", f"{level} prediction", format_rgba(style.NEUTRAL_COLOR, 0.14), legendrank=1003),
        *create_point_traces(fit, axes),
        *_create_bands(curve, "ci", f"{level} confidence", format_rgba(style.FIT_COLOR, 0.22), legendrank=1002),
        _create_curve_trace(curve, "Fit", style.FIT_COLOR, width=2.5),
        *_create_full_fit_traces(fit, predictor, axes[0], {}, style.NEUTRAL_COLOR),
    ]
    if truth and truth.y == fit.spec.y and not fit.design_info.categories:
        x = curve.index.to_numpy()
        true_means = np.broadcast_to(compute_true_means(truth, {**fit.typical_values, predictor: x}), x.shape)
        color = format_rgba(style.NEUTRAL_COLOR)
        traces.append(style.create_line_trace(x, true_means, "True line", color=color, width=2.5, dash="dash"))
    return traces


def _create_grouped_traces(fit: Fit, predictor: str, group_by: str, axes: Sequence[Axis]) -> list[Trace]:
    """Return the rows and one curve per group. The curve of a level spans only the x range of that level's rows."""
    x_axis = axes[0]
    groups = _create_groups(fit, group_by)
    traces = create_point_traces(fit, axes, [group for _, group in groups])
    for index, (value, group) in enumerate(groups):
        x_range = None
        if group_by in fit.design_info.categories:
            x = fit.columns[predictor][group.mask & ~np.isnan(fit.residuals)]
            x_range = (float(x.min()), float(x.max()))
        curve = _convert_to_axis_units(effects.compute_effect_curve(fit, predictor, {group_by: value}, x_range), x_axis)
        if x_axis.levels:
            x_offset = 0.44 * ((index + 0.5) / len(groups) - 0.5)
            traces.append(_create_means_trace(curve, group.name, group.color, x_offset))
            continue
        dash = style.DASH_STYLES[index % len(style.DASH_STYLES)]
        curve_trace = _create_curve_trace(curve, group.name, group.color, width=2.5, dash=dash)
        traces += _create_bands(
            curve, "ci", "", format_rgba(group.color, 0.14), showlegend=False, legendgroup=group.name
        )
        traces.append({**curve_trace, "legendgroup": group.name})
        traces += _create_full_fit_traces(fit, predictor, x_axis, {group_by: value}, group.color)
    return traces


def _create_groups(fit: Fit, column: str) -> list[tuple[float, Group]]:
    """Return pairs of a value of `column` and its group of rows.

    For a categorical column, the values are the codes of the `MAX_GROUPS` most frequent levels. For a numeric column,
    they are representative values, and each row is assigned to the nearest.
    """
    values = effects.get_representative_values(fit, column)
    assigned_values = fit.columns[column]
    if encoder := fit.design_info.categories.get(column):
        values = sorted(np.argsort(-np.array(encoder.row_counts), kind="stable")[:MAX_GROUPS].tolist())
    else:
        midpoints = [(low + high) / 2 for low, high in pairwise(values)]
        assigned_values = np.take(values, np.searchsorted(midpoints, assigned_values))
        assigned_values = np.where(fit.imputed_masks.get(column, False), np.nan, assigned_values)
    return [
        (
            value,
            Group(
                escape_label(effects.format_predictor_value(fit, column, value), 24), assigned_values == value, color
            ),
        )
        for value, color in zip(values, style.GROUP_COLORS, strict=False)
    ]


def _convert_to_axis_units(curve: pd.DataFrame, axis: Axis) -> pd.DataFrame:
    """Convert the index of `curve` from days to milliseconds if `axis` is a date axis."""
    return curve.set_axis(curve.index * MILLISECONDS_PER_DAY) if axis.is_date else curve


def _create_curve_trace(curve: pd.DataFrame, name: str, color: Color, **line_style: object) -> Trace:
    x, y = curve.index.to_numpy(), curve["prediction"].to_numpy()
    return style.create_line_trace(x, y, name, color=format_rgba(color), **line_style)


def _create_means_trace(curve: pd.DataFrame, name: str, color: Color, x_offset: float) -> Trace:
    """Return the prediction for each level as a marker, with its confidence interval as an error bar."""
    means = curve["prediction"].to_numpy()
    size = 11 if len(means) <= _MAX_LARGE_MEANS else 6
    return {
        "type": "scatter",
        "x": curve.index.to_numpy() + x_offset,
        "y": means,
        "mode": "markers",
        "name": name,
        "legendgroup": name,
        "showlegend": True,
        "marker": {
            "color": format_rgba(color),
            "size": size,
            "symbol": "square",
            "line": {"color": "white", "width": 1},
        },
        "error_y": {
            "array": curve["ci_high"].to_numpy() - means,
            "arrayminus": means - curve["ci_low"].to_numpy(),
            "thickness": 2.5,
            "width": size / 2,
            "color": format_rgba(color),
        },
        "hovertemplate": "Fit: %{y:.6~g}<extra></extra>",
    }


def _create_bands(curve: pd.DataFrame, interval: str, name: str, fill_color: str, **legend: object) -> list[Trace]:
    """Return the band of the `interval` "ci" or "pi", or no trace if that interval is undefined everywhere."""
    x, lower, upper = curve.index.to_numpy(), curve[f"{interval}_low"].to_numpy(), curve[f"{interval}_high"].to_numpy()
    is_defined = ~np.isnan(lower)
    if not is_defined.any():
        return []
    band = style.create_band_trace(x[is_defined], lower[is_defined], upper[is_defined], name, fill_color)
    return [{**band, **legend}]


def _create_full_fit_traces(
    fit: Fit, predictor: str, axis: Axis, fixed_values: Mapping[str, float], color: Color
) -> list[Trace]:
    """Return the curve of the fit that includes the excluded rows, or no trace if there is no such fit."""
    if not len(fit.rows.excluded) or axis.levels or (full_fit := refit_with_excluded(fit)) is None:
        return []
    values = {**fit.typical_values, **fixed_values}
    for name, encoder in fit.design_info.categories.items():  # `full_fit` can have more levels, so its codes can differ
        levels, level = full_fit.design_info.categories[name].levels, encoder.levels[int(values[name])]
        if level not in levels:  # a pooled level that the excluded rows dissolve
            return []
        values[name] = levels.index(level)
    curve = _convert_to_axis_units(effects.compute_effect_curve(full_fit, predictor, values), axis)
    trace = _create_curve_trace(curve, "With the excluded rows", color, width=2, dash="dot")
    return [{**trace, "showlegend": not fixed_values}]
