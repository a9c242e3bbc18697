"""Reduces many points to a histogram and a few extreme points, and draws the histogram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linreg_core.arrays import Indices, Vector
from linreg_core.charts.style import Color, Trace, format_rgba

_MAX_ISOLATED_POINTS = 400
_MAX_SPARSE_BIN_COUNT = 3  # a point is isolated if its bin holds no more points than this
_TAIL_SIZE = 10


@dataclass(frozen=True)
class Histogram:
    """Counts of points on a regular grid in two or three dimensions.

    `extreme_indices` are the points to draw individually: the isolated points, and those in both tails of each
    coordinate and of the residuals.
    """

    bin_centers: list[Vector]  # one array per axis
    counts: NDArray[np.intp]
    extreme_indices: Indices


def compute_histogram(coordinates: Sequence[Vector], residuals: Vector, bin_count: int) -> Histogram:
    """Bin the points into `bin_count` bins per axis. `residuals` and each of `coordinates` have shape (n,)."""
    bin_indices = np.zeros(len(residuals), dtype=np.intp)
    bin_centers = []
    for values in coordinates:
        minimum = values.min()
        bin_width = (values.max() - minimum) / bin_count or 1e-3 * (abs(minimum) or 1)
        bin_centers.append(minimum + bin_width * (np.arange(bin_count) + 0.5))
        bin_indices *= bin_count
        bin_indices += np.minimum(((values - minimum) / bin_width).astype(np.intp), bin_count - 1)
    counts = np.bincount(bin_indices, minlength=bin_count ** len(coordinates))

    isolated = np.flatnonzero((counts <= _MAX_SPARSE_BIN_COUNT)[bin_indices])
    isolated = isolated[np.argsort(counts[bin_indices[isolated]], kind="stable")[:_MAX_ISOLATED_POINTS]]
    tails = [_find_tail_indices(values) for values in (*coordinates, residuals)]
    extreme_indices = np.unique(np.concatenate([isolated, *tails]))
    return Histogram(bin_centers, counts.reshape([bin_count] * len(coordinates)), extreme_indices)


def _find_tail_indices(values: Vector) -> Indices:
    """Return the indices of the lowest and highest `values`. A subsample gives thresholds, which avoids a full sort."""
    subsample = np.sort(values[:: max(1, len(values) // 5_000)])
    candidates = np.flatnonzero((values < subsample[_TAIL_SIZE]) | (values > subsample[-_TAIL_SIZE - 1]))
    candidates = candidates[np.argsort(values[candidates])]
    return np.concatenate([candidates[:_TAIL_SIZE], candidates[-_TAIL_SIZE:], [values.argmin(), values.argmax()]])


def create_heatmap_trace(histogram: Histogram, color: Color) -> Trace:
    """Draw a 2D `histogram` as cells whose opacity increases with the count."""
    x, y = histogram.bin_centers
    opacity_stops = ((0, 0.15), (0.05, 0.25), (0.3, 0.5), (1, 0.85))
    return {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": np.where(histogram.counts > 0, histogram.counts, np.nan).T.astype(np.float32),
        "zmin": 0,
        "zmax": histogram.counts.max(),
        "colorscale": [[fraction, format_rgba(color, alpha)] for fraction, alpha in opacity_stops],
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "%{z:,} rows near here<extra></extra>",
    }


def create_contour_trace(histogram: Histogram, color: Color) -> Trace:
    """Draw a 2D `histogram` as unfilled contour lines."""
    x, y = histogram.bin_centers
    max_count = histogram.counts.max()
    return {
        "type": "contour",
        "x": x,
        "y": y,
        "z": histogram.counts.T,
        "contours": {"coloring": "none", "start": max(max_count / 25, 3), "end": max_count, "size": max_count / 3},
        "line": {"color": format_rgba(color), "width": 1.5},
        "showscale": False,
        "hoverinfo": "skip",
    }


def create_bubble_trace(histogram: Histogram, color: Color) -> Trace:
    """Draw a 3D `histogram` as one marker per nonempty bin, whose volume increases with the count."""
    nonempty_bins = np.nonzero(histogram.counts)
    counts = histogram.counts[nonempty_bins]
    x, y, z = (centers[indices] for centers, indices in zip(histogram.bin_centers, nonempty_bins, strict=True))
    return {
        "type": "scatter3d",
        "x": x,
        "y": y,
        "z": z,
        "mode": "markers",
        "marker": {
            "color": format_rgba(color),
            "opacity": 0.3,
            "size": 2 + 11 * np.cbrt(counts / counts.max()),
            "line": {"width": 0},
        },
        "customdata": counts,
        "hovertemplate": "%{customdata:,} rows near here<extra></extra>",
    }
