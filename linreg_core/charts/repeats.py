"""Charts of repeated sampling from one true model: fitted lines, the slope's distribution, intervals and power."""

import numpy as np
import plotly.graph_objects as go

from linreg_core.arrays import Values
from linreg_core.charts import style
from linreg_core.charts.style import Trace, format_rgba
from linreg_core.datasets.synthetic import PREDICTOR_MEAN, Synthetic
from linreg_core.simulation.experiments import LINE_GRID, compute_true_line
from linreg_core.simulation.repeats import MAX_SAMPLE_SIZE, Repeats, compute_power, rows_needed

MAX_PLOTTED_INTERVALS = 100

_MAX_PLOTTED_LINES = 1_000
_HISTOGRAM_BIN_COUNT = 40
_THEORY_NAME = "If the assumptions held"


def plot_fitted_lines(repeats: Repeats) -> go.Figure:
    """Plot the fitted lines of the first 1,000 samples, and the true line.

    The lines are divided among ten traces, because opacity does not accumulate within a trace.
    """
    x = np.array([0, 1, np.nan])  # NaN separates consecutive lines
    heights = repeats.table["height"].to_numpy()[:_MAX_PLOTTED_LINES, None]
    slopes = repeats.table["slope"].to_numpy()[:_MAX_PLOTTED_LINES, None]
    color = format_rgba(style.TRAIN_COLOR, 0.13)
    traces = []
    for index, y in enumerate(np.array_split(heights + slopes * (x - PREDICTOR_MEAN), 10)):
        trace = style.create_line_trace(np.tile(x, len(y)), y.ravel(), "One sample's fit", color=color, width=0.7)
        traces.append({**trace, "showlegend": index == 0})
    traces.append(_create_theory_trace(LINE_GRID, compute_true_line(repeats.truth), "Truth"))
    return style.create_figure(traces, repeats.truth.x[0], "y")


def plot_sampling_distribution(repeats: Repeats) -> go.Figure:
    """Plot a histogram of the fitted slopes, with their theoretical density and the true slope."""
    slopes = repeats.table["slope"].to_numpy()
    true_slope = repeats.truth.slopes[0]
    # The lower bound keeps the bin edges distinct when the noise is below the rounding error of the slope.
    half_width = max(4 * repeats.table["theory"].median(), 1e-12 * np.abs(slopes).max())
    low, high = np.quantile(slopes, [0.002, 0.998])
    low = min(low, true_slope - half_width)
    high = max(high, true_slope + half_width)
    counts, bin_edges = np.histogram(slopes, _HISTOGRAM_BIN_COUNT, (low, high))
    bars = {
        "type": "bar",
        "x": (bin_edges[1:] + bin_edges[:-1]) / 2,
        "y": counts,
        "name": "Samples",
        "marker": {"color": format_rgba(style.TRAIN_COLOR, 0.7)},
        "hovertemplate": "%{y} near %{x:.3~g}<extra></extra>",
    }
    grid = np.union1d(np.linspace(low, high, 100), true_slope + half_width * np.linspace(-1, 1, 60))
    expected_counts = repeats.compute_density(grid) * len(slopes) * (high - low) / _HISTOGRAM_BIN_COUNT
    return style.create_figure(
        [bars, _create_theory_trace(grid, expected_counts, _THEORY_NAME)],
        "Fitted slope",
        "Samples",
        shapes=[style.create_vertical_line(true_slope)],
        bargap=0.05,
    )


def plot_intervals(repeats: Repeats, covariance_type: str = "classical") -> go.Figure:
    """Plot the slope's confidence interval in the first 100 samples. Those that exclude the true slope are orange."""
    slopes = repeats.table["slope"].to_numpy()
    margins = repeats.compute_margins(covariance_type)
    is_noncovering = repeats.flag_noncovering(covariance_type)[:MAX_PLOTTED_INTERVALS]
    series = (
        ("Contains the true slope", np.flatnonzero(~is_noncovering), style.TRAIN_COLOR, 3, "circle"),
        ("Misses it", np.flatnonzero(is_noncovering), style.TEST_COLOR, 7, "diamond"),
    )
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": indices + 1,
            "y": slopes[indices],
            "marker": {"color": format_rgba(color), "size": size, "symbol": symbol},
            "error_y": {"array": margins[indices], "width": 0, "thickness": size / 3, "color": format_rgba(color)},
            "hovertemplate": "Sample %{x}: %{y:.3~g}<extra></extra>",
        }
        for name, indices, color, size, symbol in series
    ]
    true_line = style.create_horizontal_line(repeats.truth.slopes[0])
    y_axis = {"range": _compute_interval_range(repeats)}
    return style.create_figure(traces, "Sample", "Slope", shapes=[true_line], yaxis=y_axis)


def _compute_interval_range(repeats: Repeats) -> list[float]:
    """Return a y range that contains the true slope and the plotted intervals of every covariance type."""
    slopes = repeats.table["slope"].to_numpy()[:MAX_PLOTTED_INTERVALS]
    margins = np.array([repeats.compute_margins(name)[:MAX_PLOTTED_INTERVALS] for name in repeats.covariance_types])
    bounds = np.append([slopes - margins, slopes + margins], repeats.truth.slopes[0])
    low, high = float(np.nanmin(bounds)), float(np.nanmax(bounds))
    return [low - 0.03 * (high - low), high + 0.03 * (high - low)]


def plot_power_curve(truth: Synthetic, simulated_power: float | None = None) -> go.Figure:
    """Plot the theoretical power against the sample size, and `simulated_power` as a marker at `truth.n`."""
    max_size = min(max(2 * (rows_needed(truth, 0.99) or 500), 2 * truth.n, 30), MAX_SAMPLE_SIZE)
    sample_sizes = np.unique(np.geomspace(len(truth.x) + 2, max_size, 50).round())
    curve = {
        **_create_theory_trace(sample_sizes, compute_power(truth, sample_sizes), _THEORY_NAME),
        "hoverinfo": "x+y",
        "hovertemplate": "%{x:,} rows: %{y:.0%}<extra></extra>",
    }
    traces = [curve]
    if simulated_power is not None:
        marker = {"color": format_rgba(style.TRAIN_COLOR), "size": 11}
        traces.append(
            {
                **curve,
                "x": [truth.n],
                "y": [simulated_power],
                "mode": "markers",
                "marker": marker,
                "name": "These samples",
            }
        )
    return style.create_figure(
        traces,
        "Sample size",
        "Chance that p &lt; 0.05",
        xaxis={"type": "log", "tickformat": ",", "dtick": "D2" if max_size < 5_000 else 1},
        yaxis={"range": [0, 1.04], "tickformat": ".0%"},
        shapes=[style.create_horizontal_line(0.8)],
    )


def _create_theory_trace(x: Values, y: Values, name: str) -> Trace:
    return style.create_line_trace(x, y, name, color=format_rgba(style.FIT_COLOR), width=2.5, dash="dash")
