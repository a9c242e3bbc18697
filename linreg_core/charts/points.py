"""Draws the rows of a fit: one marker per row up to `MAX_MARKERS`, and above that a density and the extreme rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Values, Vector
from linreg_core.charts import density, style
from linreg_core.charts.selection import RowFigure
from linreg_core.charts.style import Color, Trace, escape_label, format_rgba
from linreg_core.data.numbering import get_row_numbers
from linreg_core.formatting import count_required_digits
from linreg_core.results.fit import Fit

MAX_MARKERS = 3_000
MILLISECONDS_PER_DAY = 86_400_000

_MAX_LEVEL_TICKS = 40
_LARGE_MARKER_SIZE = 9
_DEFAULT_SERIES_NAME = "Rows"
_MARGIN = {"l": 64, "b": 46}  # fits typical tick labels: Plotly draws twice if it must widen a margin
_MAX_UNROTATED_WIDTH = 360  # pixels, of all tick labels together


@dataclass(frozen=True)
class Axis:
    """One coordinate of the rows.

    `label` is already escaped, and `values` has one value per input row. A date is in milliseconds. On a categorical
    axis, a value is an index into `levels` plus jitter. `is_imputed` marks the values that are not data.
    """

    label: str
    values: Values
    is_date: bool = False
    levels: Sequence[str] = ()
    is_imputed: Mask | None = None


@dataclass(frozen=True)
class Group:
    """Rows that share a color. `mask` has one value per input row."""

    name: str
    mask: Mask
    color: Color


@dataclass(frozen=True)
class _Series:
    """Rows that share a legend entry and a marker style."""

    name: str
    rows: Indices
    color: Color
    symbol: str
    marker_size: int
    is_test: bool = False


def create_predictor_axis(fit: Fit, predictor: str) -> tuple[Axis, dict[str, Any]]:
    """Return `predictor` as an x axis, and the Plotly layout options that its type requires."""
    label = escape_label(predictor)
    values, is_imputed = fit.columns[predictor], fit.imputed_masks.get(predictor)
    if predictor in fit.date_columns:
        return Axis(label, values * MILLISECONDS_PER_DAY, is_date=True, is_imputed=is_imputed), {
            "xaxis": {"type": "date"}
        }
    if (encoder := fit.design_info.categories.get(predictor)) is None:
        answers = fit.design_info.answers.get(predictor)
        answer_ticks = answers and {"tickvals": [0, 1], "ticktext": [escape_label(word) for word in answers]}
        return Axis(label, values, is_imputed=is_imputed), {"xaxis": answer_ticks} if answer_ticks else {}
    levels = [escape_label(level, 24) for level in encoder.levels]
    tick_step = math.ceil(len(levels) / _MAX_LEVEL_TICKS)
    tick_labels = levels[::tick_step]
    ticks = {"tickvals": list(range(0, len(levels), tick_step)), "ticktext": tick_labels, "showgrid": False}
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(values))
    layout: dict[str, Any] = {"xaxis": ticks}
    label_width = style.estimate_label_width(tick_labels)
    if label_width * len(tick_labels) > _MAX_UNROTATED_WIDTH:  # rotated labels need more height
        layout["height"] = style.DEFAULT_HEIGHT + label_width
    return Axis(label, values + jitter, levels=levels), layout


def create_row_figure(
    fit: Fit, axes: Sequence[Axis], traces: Sequence[Trace], x_title: str, y_title: str, **layout: Any
) -> RowFigure:
    """Return a figure of `traces` in which the training, test and excluded rows can be selected on `axes`."""
    figure: RowFigure = style.create_figure(traces, x_title, y_title, RowFigure, margin=_MARGIN, **layout)
    selectable_rows = np.concatenate([fit.training_indices, fit.scored_indices, fit.rows.excluded])
    return figure.set_coordinates(axes[0].values, axes[1].values, selectable_rows)


def create_point_traces(
    fit: Fit,
    axes: Sequence[Axis],
    groups: Sequence[Group] = (),
    include_test: bool = True,
    training_rows: Indices | None = None,
) -> list[Trace]:
    """Return the traces of the training, test and excluded rows on two or three `axes`.

    `training_rows` defaults to all of them. The colors of `groups` apply only if every row has a marker; otherwise
    grouped rows are gray.
    """
    if training_rows is None:
        training_rows = fit.training_indices
    marker_size = _choose_marker_size(len(training_rows))
    training_name = "Training" if fit.spec.holdout else _DEFAULT_SERIES_NAME
    splits = [_Series(training_name, training_rows, style.TRAIN_COLOR, "circle", marker_size)]
    if include_test:
        splits.append(_Series("Test", fit.scored_indices, style.TEST_COLOR, "diamond", marker_size, is_test=True))
    imputed_traces = []
    if masks := {axis.label: axis.is_imputed for axis in axes if axis.is_imputed is not None}:
        name = f"{' or '.join(masks)} filled in"
        is_imputed, rows = np.any(list(masks.values()), axis=0), np.concatenate([split.rows for split in splits])
        imputed_traces = _create_marked_traces(fit, axes, name, rows[is_imputed[rows]], "circle-open", marker_size)
        splits = [replace(split, rows=split.rows[~is_imputed[split.rows]]) for split in splits]

    if groups and max(len(training_rows), len(fit.scored_indices)) <= MAX_MARKERS:
        traces = _create_group_traces(fit, axes, splits, groups)
    else:
        if groups:
            splits = [replace(split, color=style.NEUTRAL_COLOR) for split in splits]
        traces = [trace for split in splits for trace in _create_series_traces(fit, axes, split)]
    return (
        traces
        + imputed_traces
        + _create_marked_traces(fit, axes, "Excluded", fit.rows.excluded, "x", _LARGE_MARKER_SIZE)
    )


def _choose_marker_size(row_count: int) -> int:
    if row_count <= 50:
        return _LARGE_MARKER_SIZE
    return 6 if row_count <= 600 else 4


def _create_group_traces(
    fit: Fit, axes: Sequence[Axis], splits: Sequence[_Series], groups: Sequence[Group]
) -> list[Trace]:
    """Return one trace per group and split. The rows that are in no group are drawn first, in gray."""
    ungrouped = Group("Others", ~np.any([group.mask for group in groups], axis=0), style.NEUTRAL_COLOR)
    traces = []
    for group in (ungrouped, *groups):
        for split in splits:
            name = f"{group.name}, test" if split.is_test else group.name
            series = replace(split, name=name, rows=split.rows[group.mask[split.rows]], color=group.color)
            opacity = 1 if split.marker_size == _LARGE_MARKER_SIZE else 0.6
            for trace in _create_series_traces(fit, axes, series):
                traces.append({**trace, "showlegend": False, "legendgroup": group.name, "opacity": opacity})
    return traces


def _create_marked_traces(
    fit: Fit, axes: Sequence[Axis], name: str, rows: Indices, symbol: str, size: int
) -> list[Trace]:
    """Return `rows` in gray and with a legend entry, thinned to at most `MAX_MARKERS`."""
    rows = _filter_plottable_rows(axes, rows[:: 1 + len(rows) // MAX_MARKERS])
    series = _Series(name, rows, style.NEUTRAL_COLOR, symbol, size)
    return [{**trace, "showlegend": True} for trace in _create_series_traces(fit, axes, series)]


def _filter_plottable_rows(axes: Sequence[Axis], rows: Indices) -> Indices:
    """Return the `rows` that have finite coordinates and, on a categorical axis, a level that the fit knows."""
    is_plottable = np.all([np.isfinite(axis.values[rows]) for axis in axes], axis=0)
    if axes[0].levels:
        is_plottable &= axes[0].values[rows] > -0.5
    return np.asarray(rows[is_plottable])


def _create_series_traces(fit: Fit, axes: Sequence[Axis], series: _Series) -> list[Trace]:
    """Return no trace for an empty series, a marker trace for a small one, or a density and a marker trace."""
    rows = series.rows
    indexer = slice(None) if len(rows) == len(fit.frame) > MAX_MARKERS else rows  # a slice avoids a copy
    coordinates = [axis.values[indexer].astype(np.float64, copy=False) for axis in axes]
    if not all(np.isfinite(values).all() for values in coordinates):
        indexer = rows = _filter_plottable_rows(axes, rows)
        coordinates = [axis.values[rows].astype(np.float64) for axis in axes]
    if not len(rows):
        return []
    if len(rows) <= MAX_MARKERS:
        return [_create_marker_trace(fit, axes, series, rows, coordinates)]

    if len(axes) == 3:
        create_trace, bin_count = density.create_bubble_trace, 9
    elif series.is_test:  # contours leave the training rows visible beneath them
        create_trace, bin_count = density.create_contour_trace, 30
    else:
        create_trace, bin_count = density.create_heatmap_trace, 80
    histogram = density.compute_histogram(coordinates, fit.residuals[indexer], bin_count)
    legend = {"name": f"{series.name} (density)", "legendgroup": series.name, "showlegend": False}
    extremes = histogram.extreme_indices
    return [
        {**create_trace(histogram, series.color), **legend},
        _create_marker_trace(fit, axes, series, rows[extremes], [values[extremes] for values in coordinates]),
    ]


def _create_marker_trace(
    fit: Fit, axes: Sequence[Axis], series: _Series, rows: Indices, coordinates: Sequence[Vector]
) -> Trace:
    """Return a marker for each of `rows`, a subset of `series`. `coordinates` has their values on each of `axes`."""
    hover_fields = "".join(map(_format_hover_field, "xyz", axes, coordinates, strict=False))
    hover_name = "" if series.name == _DEFAULT_SERIES_NAME else series.name
    levels = axes[0].levels
    return {
        "type": "scatter" if len(axes) == 2 else "scatter3d",
        **dict(zip("xyz", coordinates, strict=False)),
        "mode": "markers",
        "name": series.name,
        "legendgroup": series.name,
        "showlegend": bool(fit.spec.holdout),
        "marker": {
            "color": format_rgba(series.color, 0.75),
            "symbol": series.symbol,
            "size": series.marker_size / (len(axes) - 1),
        },
        "text": np.array(_format_row_labels(fit.frame, rows)),  # Plotly copies a list element by element
        "customdata": rows,
        "hovertext": np.take(levels, coordinates[0].round().astype(np.intp)) if levels else None,
        "hovertemplate": f"<b>%{{text}}</b>{hover_fields}<extra>{hover_name}</extra>",
    }


def _format_hover_field(axis_name: str, axis: Axis, values: Vector) -> str:
    """Return the hover template's line for the axis "x", "y" or "z"."""
    if axis.levels:
        field = "hovertext"
    elif axis.is_date:
        field = axis_name
    else:
        # Values with a large offset, such as timestamps, need more than six digits to be distinguishable.
        digits = count_required_digits(np.abs(values).max(), np.ptp(values) / 100, minimum=6)
        field = f"{axis_name}:.{digits}~g"
    return f"<br>{axis.label}: %{{{field}}}"


def _format_row_labels(frame: pd.DataFrame, rows: Indices) -> list[str]:
    """Return a label such as "Row 7" for each of `rows`, followed by the first column's value if that is text."""
    labels = [f"Row {number}" for number in get_row_numbers(frame)[rows].tolist()]
    first_column = frame.iloc[:, 0]
    if not isinstance(first_column.dtype, pd.StringDtype):
        return labels
    texts = first_column.iloc[rows].fillna("").tolist()
    return [f"{label}: {escape_label(text, 40)}" if text else label for label, text in zip(labels, texts, strict=True)]
