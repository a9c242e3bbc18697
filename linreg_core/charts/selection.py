"""A figure that stores the coordinates of each row, so that rows selected in one chart can be marked in another."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linreg_core.arrays import Indices, Mask, Values, Vector
from linreg_core.charts.style import SELECTION_COLOR, Trace, format_rgba

_MAX_MARKED_ROWS = 3_000


class RowFigure(go.Figure):  # type: ignore[misc]
    """A figure whose markers are rows. A row is an index into the input frame, which its marker has as `customdata`."""

    _x: Values
    _y: Values
    _rows: Indices

    def set_coordinates(self, x: Values, y: Values, rows: Indices) -> Self:
        """Store `x` and `y`, which have one value per input row, and the `rows` that can be selected."""
        self._x = x
        self._y = y
        self._rows = rows
        return self

    def copy_with_coordinates(self) -> RowFigure:
        return RowFigure(self).set_coordinates(self._x, self._y, self._rows)

    def create_selection_trace(self, rows: Indices) -> Trace:
        """Return a trace with a ring around each of `rows`, thinned to 3,000."""
        rows = rows[:: 1 + len(rows) // _MAX_MARKED_ROWS]
        rows = rows[np.isfinite(self._x[rows]) & np.isfinite(self._y[rows])]
        return {
            "type": "scatter",
            "x": self._x[rows].astype(np.float64),
            "y": self._y[rows].astype(np.float64),
            "mode": "markers",
            "name": "Selected",
            "marker": {
                "symbol": "circle-open",
                "color": format_rgba(SELECTION_COLOR),
                "size": 13 if len(rows) < 100 else 7,
                "line": {"width": 2},
            },
            "hoverinfo": "skip",
            "showlegend": False,
        }

    def find_selected_rows(self, selection: Mapping[str, Any]) -> Indices:
        """Return the rows in a Plotly `selection`, which has the keys "points", "box" and "lasso".

        A box or a lasso also selects the rows that are drawn only as density.
        """
        polygons = [(lasso["x"], lasso["y"]) for lasso in selection.get("lasso", ())]
        polygons += [(np.repeat(box["x"], 2), np.array(box["y"])[[0, 1, 1, 0]]) for box in selection.get("box", ())]
        if not polygons:
            rows = [np.ravel(point["customdata"])[0] for point in selection.get("points", ()) if "customdata" in point]
            return np.unique(self._rows[np.isin(self._rows, rows)])
        x, y = self._x[self._rows], self._y[self._rows]
        masks = [
            _is_in_polygon(x, y, _parse_coordinates(vertex_x), _parse_coordinates(vertex_y))
            for vertex_x, vertex_y in polygons
        ]
        return np.asarray(self._rows[np.any(masks, axis=0)])


def _parse_coordinates(values: Sequence[Any]) -> Vector:
    """Return `values` as floats. A date axis reports ISO strings, which become milliseconds since the epoch."""
    if isinstance(values[0], str):
        return np.asarray(pd.to_datetime(list(values), format="ISO8601").as_unit("us").astype(np.int64) / 1000)
    return np.asarray(values, dtype=np.float64)


def _is_in_polygon(x: Values, y: Values, vertex_x: Vector, vertex_y: Vector) -> Mask:
    """Test each point by the even-odd rule: it is inside if a ray to its left crosses an odd number of edges."""
    in_bounding_box = (x >= vertex_x.min()) & (x <= vertex_x.max()) & (y >= vertex_y.min()) & (y <= vertex_y.max())
    candidates = np.flatnonzero(in_bounding_box)
    candidates = candidates[np.argsort(y[candidates])]
    sorted_y = y[candidates]
    is_inside = np.zeros(len(x), dtype=bool)
    for x0, y0, x1, y1 in zip(vertex_x, vertex_y, np.roll(vertex_x, 1), np.roll(vertex_y, 1), strict=True):
        start, stop = np.searchsorted(sorted_y, sorted([y0, y1]))
        rows = candidates[start:stop]
        is_inside[rows] ^= x[rows] > x0 + (y[rows] - y0) / ((y1 - y0) or 1) * (x1 - x0)
    return is_inside
