"""The simulator's plots, which are redrawn continuously while a slider is dragged.

They have fixed axes and only markers, lines and polygons, so the dashboard redraws them without calling Plotly.
"""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from linreg_core.arrays import Indices, Values, Vector
from linreg_core.charts import style
from linreg_core.charts.style import FIT_COLOR, NEUTRAL_COLOR, TEST_COLOR, TRAIN_COLOR, Color, Trace, format_rgba
from linreg_core.simulation.experiments import (
    CURVE_GRID,
    LINE_GRID,
    TEST_ROW_COUNT,
    AxisLimits,
    ManualFitExercise,
    OverfittingResult,
    Sample,
    compute_true_line,
)

MAX_ROWS_WITHOUT_DENSITY = 2_000
DENSITY_MARKER_COUNT = 300

_HEIGHT = 420
_MARGIN = {"l": 52, "r": 26, "t": 41, "b": 46}  # the top fits a legend, so plots with and without one are aligned
_X_BIN_COUNT = 48
_Y_BIN_COUNT = 96
_DENSITY_THRESHOLDS = np.linspace(0, 1, 8, endpoint=False) ** 2  # as fractions of the largest count in a bin
_UNIT_INTERVAL = np.array([0.0, 1.0])
_X_RANGE = (-0.03, 1.03)

type Range = tuple[float, float]


def plot_sample(sample: Sample, axis_limits: AxisLimits) -> tuple[go.Figure, go.Figure]:
    """Return the plot of the data and the plot of the residuals."""
    predictions = sample.predict_line()
    x_title = sample.truth.x[0]
    y_title = "y" if len(sample.truth.slopes) == 1 else "y, with the others at their means"
    y_range = (axis_limits.y_min, axis_limits.y_max)
    residual_range = (-axis_limits.max_residual, axis_limits.max_residual)
    x_bins = (sample.x * _X_BIN_COUNT).astype(np.intp) if len(sample.x) > MAX_ROWS_WITHOUT_DENSITY else None
    band_color = format_rgba(FIT_COLOR, 0.2)
    data_traces = [
        *_create_row_traces(sample, sample.y, "y", y_range, x_bins),
        style.create_band_trace(LINE_GRID, predictions["ci_low"], predictions["ci_high"], "95% confidence", band_color),
        _create_line(LINE_GRID, compute_true_line(sample.truth), NEUTRAL_COLOR, "True line", dash="dash"),
        _create_line(LINE_GRID, predictions["prediction"], FIT_COLOR, "Fit"),
    ]
    residual_traces = [
        *_create_row_traces(sample, sample.fit.residuals, "Residual", residual_range, x_bins),
        _create_line(np.array(_X_RANGE), np.zeros(2), NEUTRAL_COLOR, width=1.5),
    ]
    return (
        _create_figure(data_traces, x_title, y_title, y_range),
        _create_figure(residual_traces, x_title, "Residual", residual_range),
    )


def _create_row_traces(sample: Sample, y: Vector, y_label: str, y_range: Range, x_bins: Indices | None) -> list[Trace]:
    """Return a marker for each row. With `x_bins`, return the density of all rows and markers for the first 300."""
    marker_count = len(y) if x_bins is None else DENSITY_MARKER_COUNT
    size = 9 if len(y) <= 50 else 6 if len(y) <= 600 else 4
    markers = _create_markers(sample.x[:marker_count], y[:marker_count], TRAIN_COLOR, size)
    markers = _label_rows(markers, sample.get_row_numbers(marker_count), sample.truth.x[0], y_label)
    return [markers] if x_bins is None else [*_create_density_traces(_count_bins(x_bins, y, y_range), y_range), markers]


def _count_bins(x_bins: Indices, y: Vector, y_range: Range) -> Values:
    """Return the number of rows in each bin of `y_range`, shape (x bins, y bins)."""
    y_min, y_max = y_range
    # The operations are in place, because they run on up to 1,000,000 rows at each step of a drag.
    # The first and the last y bin count the rows below and above the range.
    bin_height = (y_max - y_min) / _Y_BIN_COUNT
    scaled_y = np.subtract(y, y_min - bin_height)
    scaled_y *= 1 / bin_height
    bin_indices = scaled_y.clip(0, _Y_BIN_COUNT + 1, out=scaled_y).astype(np.intp)
    bin_indices *= _X_BIN_COUNT
    bin_indices += x_bins
    return np.bincount(bin_indices, minlength=(_Y_BIN_COUNT + 2) * _X_BIN_COUNT).reshape(-1, _X_BIN_COUNT)[1:-1].T


def _create_density_traces(counts: Values, y_range: Range) -> list[Trace]:
    """Return one translucent trace per threshold, with a rectangle over each vertical run of bins that exceed it."""
    y_edges = np.linspace(*y_range, _Y_BIN_COUNT + 1)
    traces = []
    for threshold in _DENSITY_THRESHOLDS * counts.max():
        x_bins, edge_indices = np.nonzero(np.diff(counts > threshold, prepend=False, append=False))
        x = (x_bins[::2, None] + [0, 1, 1, 0, np.nan]) / _X_BIN_COUNT
        y = y_edges[edge_indices].reshape(-1, 2)[:, [0, 0, 1, 1, 1]]
        traces.append(_create_polygon(x.ravel(), y.ravel(), TRAIN_COLOR, opacity=0.11, outline_width=0))
    return traces


def plot_squared_residuals(
    exercise: ManualFitExercise, intercept: float, slope: float, show_solution: bool
) -> go.Figure:
    """Plot the user's line with each squared residual as a square, and the least-squares line if `show_solution`."""
    margin = 0.3 * np.ptp(exercise.y) + 1
    y_range = (exercise.y.min() - margin, exercise.y.max() + margin)
    x_per_y = np.ptp(_X_RANGE) / np.ptp(y_range)  # for equal lengths in a square plot area
    traces = []
    for x, y, residual in zip(exercise.x, exercise.y, exercise.compute_residuals(intercept, slope), strict=True):
        width = abs(residual) * x_per_y * (1 if x < 0.5 else -1)  # each square extends toward the center
        corner_x = x + width * np.array([0, 1, 1, 0, 0])
        corner_y = y - residual * np.array([0, 0, 1, 1, 0])
        traces.append(_create_polygon(corner_x, corner_y, TEST_COLOR, opacity=0.2, outline_width=1))
    markers = _create_markers(exercise.x, exercise.y, TRAIN_COLOR, size=9)
    traces.append(_label_rows(markers, np.arange(1, len(exercise.x) + 1), "x", "y"))
    if show_solution:
        solution_y = exercise.intercept + exercise.slope * _UNIT_INTERVAL
        traces.append(_create_line(_UNIT_INTERVAL, solution_y, FIT_COLOR, "Least squares"))
    endpoint_y = intercept + slope * _UNIT_INTERVAL
    traces.append(_create_line(_UNIT_INTERVAL, endpoint_y, TEST_COLOR, "Your line", width=3))
    traces.append(_create_markers(_UNIT_INTERVAL, endpoint_y, TEST_COLOR, size=18))
    y_axis = {"scaleanchor": "x", "scaleratio": x_per_y, "constrain": "domain"}
    return _create_figure(traces, "x", "y", y_range, xaxis={"constrain": "domain"}, yaxis=y_axis, dragmode=False)


def plot_loss_contours(exercise: ManualFitExercise, intercept: float, slope: float) -> go.Figure:
    """Plot contours of the residual sum of squares over slope and intercept, with its minimum and the user's line."""
    radius = max(3.0, float(np.ptp(exercise.y)))
    traces = []
    for step in range(1, 9):
        slopes, intercepts = exercise.compute_contour(len(exercise.x) * (radius * step / 10) ** 2)
        traces.append(_create_line(slopes, intercepts, TRAIN_COLOR, "Equal sums" if step == 1 else "", width=0.8))
    lines = (
        ("Minimum", exercise.intercept, exercise.slope, FIT_COLOR, 9),
        ("Your line", intercept, slope, TEST_COLOR, 14),
    )
    for name, line_intercept, line_slope, color, size in lines:
        marker = _create_markers(np.array([line_slope]), np.array([line_intercept]), color, size, name)
        sum_of_squares = exercise.compute_sum_of_squares(line_intercept, line_slope)
        traces.append(_add_hover(marker, f"{name}: %{{customdata:.4~g}}", "Slope", "Intercept", [sum_of_squares]))
    y_range = (exercise.intercept - radius, exercise.intercept + radius)
    x_range = (exercise.slope - 1.5 * radius, exercise.slope + 1.5 * radius)
    return _create_figure(traces, "Slope", "Intercept", y_range, x_range)


def plot_polynomial(result: OverfittingResult, degree: int) -> go.Figure:
    """Plot the training and test rows, the true curve, and the fitted polynomial of `degree`."""
    x, y = result.x, result.y
    margin = 0.15 * np.ptp(y) + 0.5
    row_numbers = np.arange(1, len(x) + 1)
    splits = (
        ("Test", slice(-TEST_ROW_COUNT, None), TEST_COLOR, 3),
        ("Training", slice(-TEST_ROW_COUNT), TRAIN_COLOR, 9),
    )
    traces = [
        *(
            _label_rows(_create_markers(x[rows], y[rows], color, size, name), row_numbers[rows], "x", "y")
            for name, rows, color, size in splits
        ),
        _create_line(CURVE_GRID, compute_true_line(result.truth, CURVE_GRID), NEUTRAL_COLOR, "Truth", dash="dash"),
        _create_line(CURVE_GRID, result.curves[degree - 1], FIT_COLOR, "Fit"),
    ]
    return _create_figure(traces, "x", "y", (y.min() - margin, y.max() + margin))


def plot_rmse_by_degree(result: OverfittingResult, degree: int) -> go.Figure:
    """Plot the training and test RMSE of every degree, with a vertical line at `degree`."""
    degrees = np.arange(1.0, len(result.curves) + 1)
    y_max = max(2.5 * result.test_rmse[:3].max(), 0.01)
    traces = [_create_line(np.full(2, degree), y_max * _UNIT_INTERVAL, NEUTRAL_COLOR, width=1.5)]
    splits = (("Training", result.training_rmse, TRAIN_COLOR, "solid"), ("Test", result.test_rmse, TEST_COLOR, "dash"))
    for name, rmse, color, dash in splits:
        markers = _add_hover(_create_markers(degrees, rmse, color, size=7), name, "Degree", "RMSE")
        traces += [
            {**trace, "legendgroup": name} for trace in (_create_line(degrees, rmse, color, name, dash=dash), markers)
        ]
    return _create_figure(traces, "Degree", "Root mean squared error (RMSE)", (0, y_max), (0.5, degrees[-1] + 0.5))


def _create_figure(
    traces: list[Trace], x_title: str, y_title: str, y_range: Range, x_range: Range = _X_RANGE, **layout: Any
) -> go.Figure:
    for axis_name, axis_range in (("xaxis", x_range), ("yaxis", y_range)):
        layout[axis_name] = {**layout.get(axis_name, {}), "range": list(map(float, axis_range))}
    return style.create_figure(traces, x_title, y_title, height=_HEIGHT, margin=_MARGIN, **layout)


def _create_markers(x: Values, y: Values, color: Color, size: float, name: str = "") -> Trace:
    """Return markers without hover labels. They have a legend entry if `name` is not empty."""
    marker = {"color": format_rgba(color, 0.8), "size": size}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "marker": marker,
        "name": name,
        "showlegend": bool(name),
        "hoverinfo": "skip",
    }


def _label_rows(markers: Trace, row_numbers: Indices, x_label: str, y_label: str) -> Trace:
    return _add_hover(markers, "Row %{customdata}", x_label, y_label, row_numbers)


def _add_hover(markers: Trace, heading: str, x_label: str, y_label: str, customdata: object = None) -> Trace:
    """Return `markers` with hover labels. `heading` is a Plotly template, which can refer to `customdata`."""
    template = f"<b>{heading}</b><br>{x_label}: %{{x:.4~g}}<br>{y_label}: %{{y:.4~g}}<extra></extra>"
    return {**markers, "hoverinfo": "all", "hovertemplate": template, "customdata": customdata}


def _create_line(x: Values, y: Values, color: Color, name: str = "", width: float = 2.5, dash: str = "solid") -> Trace:
    """Return a line, which has a legend entry if `name` is not empty."""
    trace = style.create_line_trace(x, y, name, color=format_rgba(color), width=width, dash=dash)
    return {**trace, "showlegend": bool(name)}


def _create_polygon(x: Values, y: Values, color: Color, opacity: float, outline_width: float) -> Trace:
    return {
        **_create_line(x, y, color, width=outline_width),
        "fill": "toself",
        "fillcolor": format_rgba(color, opacity),
    }
