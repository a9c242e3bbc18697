"""Charts of a model comparison: cross-validated errors, and the regularization paths of ridge and lasso."""

import numpy as np
import plotly.graph_objects as go

from linreg_core.charts import style
from linreg_core.charts.style import escape_label, format_rgba
from linreg_core.model_selection.comparison import Validation
from linreg_core.model_selection.penalized import PenaltyPath

_MAX_PATHS = 30


def prediction_errors(validation: Validation) -> go.Figure:
    """Plot each model's RMSE in each fold, and over all folds. The vertical line is the RMSE of predicting the mean."""
    fold_errors = validation.by_fold
    pooled_errors = validation.errors["cv_rmse"]
    positions = np.arange(len(fold_errors))
    trace_defaults = {"type": "scatter", "mode": "markers", "hovertemplate": "%{x:.4~g}<extra></extra>"}
    fold_trace = {
        **trace_defaults,
        "x": fold_errors.to_numpy().ravel(),
        "y": positions.repeat(fold_errors.shape[1]),
        "name": "One fold",
        "marker": {"color": format_rgba(style.TRAIN_COLOR), "opacity": 0.5, "size": 7},
    }
    pooled_trace = {
        **trace_defaults,
        "x": pooled_errors.to_numpy(),
        "y": positions,
        "name": "Cross-validated RMSE",
        "marker": {"color": format_rgba(style.FIT_COLOR), "symbol": "diamond", "size": 12},
    }
    baseline_error = pooled_errors.iloc[-1]
    return style.create_figure(
        [fold_trace, pooled_trace],
        "Root mean squared error",
        "",
        yaxis={
            "tickvals": positions,
            "ticktext": [escape_label(name, 30) for name in fold_errors.index],
            "range": [len(positions) - 0.5, -0.5],
        },
        height=140 + 40 * len(positions),
        shapes=[] if np.isnan(baseline_error) else [style.create_vertical_line(baseline_error)],
    )


def penalty_path(path: PenaltyPath) -> go.Figure:
    """Plot the 30 largest standardized coefficients against the penalty. The vertical line is the chosen penalty.

    The seven largest have a color and a legend entry.
    """
    table = path.coefficients
    largest_columns = np.argsort(-table.abs().max().to_numpy(), kind="stable")[:_MAX_PATHS]
    traces = []
    for rank, column in enumerate(largest_columns):
        is_highlighted = rank < len(style.GROUP_COLORS)
        line_style = {
            "color": format_rgba(style.GROUP_COLORS[rank] if is_highlighted else style.NEUTRAL_COLOR),
            "width": 2 if is_highlighted else 1,
            "dash": style.DASH_STYLES[rank // 4 % 2],
        }
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": table.index.to_numpy(),
                "y": table.iloc[:, column].to_numpy(),
                "name": escape_label(table.columns[column], 24),
                "showlegend": is_highlighted,
                "line": line_style,
            }
        )
    return style.create_figure(
        traces,
        "Penalty",
        "Standardized coefficient",
        xaxis={"type": "log", "minexponent": 3},
        shapes=[style.create_vertical_line(path.chosen)],
    )
