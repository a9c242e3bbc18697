"""Charts of the pairwise relationships between the columns of a frame. They need no model."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from linreg_core.charts import style
from linreg_core.charts.style import escape_label, format_rgba
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.profile import compute_correlations
from linreg_core.data.series import Frame, require_frame

SCATTER_MATRIX_SAMPLE_SIZE = 2_000

_MAX_ANNOTATED_COLUMNS = 12


def correlation_map(frame: Frame, names: Sequence[str]) -> go.Figure:
    """Plot the correlation matrix of the columns `names` as a heatmap. Up to 12 columns, each cell shows its value."""
    correlations = compute_correlations(require_frame(frame), names)
    labels = [escape_label(name, 24) for name in names]
    trace = {
        "type": "heatmap",
        "z": correlations,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": [
            [0, format_rgba(style.TEST_COLOR)],
            [0.5, "rgb(244,245,247)"],
            [1, format_rgba(style.TRAIN_COLOR)],
        ],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "text": np.where(np.isnan(correlations), "", np.char.mod("%.2f", correlations)),
        "texttemplate": "%{text}" if len(names) <= _MAX_ANNOTATED_COLUMNS else "",
        "textfont": {"color": "#11151c"},
        "hovertext": [[f"{row_label}<br>{column_label}" for column_label in labels] for row_label in labels],
        "hovertemplate": "%{hovertext}<br>r = %{z:.3f}<extra></extra>",
        "hoverongaps": False,
    }
    axis = {"tickvals": list(range(len(names))), "ticktext": labels, "showgrid": False}
    height = max(460, 120 + 16 * len(names))
    label_margin = 24 + style.estimate_label_width(labels)
    margin = {"l": label_margin, "b": label_margin, "r": 70}
    yaxis = {**axis, "autorange": "reversed"}
    return style.create_figure([trace], "", "", xaxis=axis, yaxis=yaxis, height=height, margin=margin)


def scatter_matrix(frame: Frame, names: Sequence[str]) -> go.Figure:
    """Plot each pair of the columns `names`.

    Above 2,000 rows, it shows a seeded random sample and the rows with each column's minimum and maximum.
    """
    frame = require_frame(frame)
    columns = [frame[name].to_numpy(np.float64, na_value=np.nan) for name in names]
    rows = np.arange(len(frame))
    if len(frame) > SCATTER_MATRIX_SAMPLE_SIZE:
        sampled_rows = np.random.default_rng(0).choice(rows, SCATTER_MATRIX_SAMPLE_SIZE, replace=False)
        extreme_rows = [
            (np.nanargmin(values), np.nanargmax(values)) for values in columns if not np.isnan(values).all()
        ]
        rows = np.union1d(sampled_rows, np.array(extreme_rows, np.intp))
    trace = {
        "type": "splom",
        "dimensions": [
            {"label": escape_label(name, 16), "values": values[rows]}
            for name, values in zip(names, columns, strict=True)
        ],
        "showupperhalf": len(names) == 2,  # Plotly draws nothing for a matrix of one panel
        "diagonal": {"visible": False},
        "marker": {"color": format_rgba(style.TRAIN_COLOR), "opacity": 0.6, "size": 6 if len(rows) <= 300 else 3},
        "text": [f"Row {number}" for number in get_row_numbers(frame)[rows]],
    }
    layout = {"height": 460, "margin": {"l": 56, "r": 10, "t": 28, "b": 50}, "dragmode": "zoom"}
    return style.create_unvalidated_figure([trace], layout, go.Figure)
