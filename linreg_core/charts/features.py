"""Charts for choosing predictors: a search's criterion by size, how often each is chosen, and their importance."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linreg_core.charts import style
from linreg_core.charts.style import escape_label, format_rgba
from linreg_core.model_selection.search.selection import Selection

_MAX_CANDIDATES = 30


def selection_path(selection: Selection) -> go.Figure:
    """Plot each size's score, and mark the choice. Cross-validation adds a band and the one-standard-error line."""
    path = selection.path
    sizes, scores, std_errors = (path[name].to_numpy() for name in ("size", "score", "std_error"))
    is_chosen, traces = path["chosen"].to_numpy(), []
    y_title = selection.criterion.upper()
    if selection.criterion == "cv":
        y_title = f"Cross-validated RMSE of {escape_label(selection.full_spec.response)}"
        band_color, limit = format_rgba(style.TRAIN_COLOR, 0.15), (scores + std_errors)[scores.argmin()]
        line_style = {"color": format_rgba(style.NEUTRAL_COLOR), "dash": "dash", "width": 1.5}
        traces += [
            style.create_band_trace(sizes, scores - std_errors, scores + std_errors, "± 1 standard error", band_color),
            style.create_line_trace(sizes[[0, -1]], np.full(2, limit), "Best + 1 standard error", **line_style),
        ]
    line = style.create_line_trace(sizes, scores, "Path", color=format_rgba(style.TRAIN_COLOR), width=2)
    labels = np.array([escape_label(change or "No predictor", 80) for change in path["change"]], dtype=object)
    traces.append({**line, "showlegend": False})
    for name, rows, marker in (
        ("Other sizes", ~is_chosen, {"color": format_rgba(style.TRAIN_COLOR), "size": 6}),
        ("Chosen", is_chosen, {"color": format_rgba(style.FIT_COLOR), "symbol": "diamond", "size": 13}),
    ):
        points = {"x": sizes[rows], "y": scores[rows], "text": labels[rows].tolist(), "name": name, "marker": marker}
        hover = "Size %{x}: %{y:.5~g}<br>%{text}<extra></extra>"
        traces.append({"type": "scatter", "mode": "markers", "hovertemplate": hover, **points})
    xaxis = {"dtick": 1} if len(sizes) <= 12 else {}
    return style.create_figure(traces, "Predictors in the model", y_title, xaxis=xaxis)


def selection_frequencies(selection: Selection) -> go.Figure:
    """Plot the fraction of folds that chose each candidate, for the 30 most frequent that were ever chosen."""
    frequencies = selection.frequencies
    is_selected = frequencies.index.isin(list(map(str, selection.selected)))
    shown = np.flatnonzero(is_selected | (frequencies.to_numpy() > 0))[:_MAX_CANDIDATES]
    labels, positions = [escape_label(name, 30) for name in frequencies.index[shown]], np.arange(len(shown))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": frequencies.to_numpy()[shown][rows],
            "y": positions[rows],
            "name": name,
            "marker": {"color": format_rgba(color), "symbol": symbol, "size": 11},
            "hovertemplate": "%{x:.0%}<extra></extra>",
        }
        for name, rows, color, symbol in (
            ("In the chosen model", is_selected[shown], style.FIT_COLOR, "diamond"),
            ("Not in it", ~is_selected[shown], style.TRAIN_COLOR, "circle"),
        )
    ]
    return style.create_figure(
        traces,
        "Folds whose search chose the candidate",
        "",
        xaxis={"range": [-0.03, 1.03], "tickformat": ".0%"},
        yaxis={"tickvals": positions, "ticktext": labels, "range": [len(shown) - 0.5, -0.5]},
        height=140 + 22 * len(shown),
        showlegend=True,
    )


def importance(table: pd.DataFrame) -> go.Figure:
    """Plot the 30 largest shares in a result of `compute_importance`, sorted, with any spread as error bars."""
    rows = table.dropna().nlargest(_MAX_CANDIDATES, "importance")
    labels, positions = [escape_label(name, 30) for name in rows["term"]], np.arange(len(rows))
    bars = {
        "x": rows["importance"].to_numpy(),
        "y": positions,
        "marker": {"color": format_rgba(style.TRAIN_COLOR, 0.7)},
    }
    traces = [{"type": "bar", "orientation": "h", "name": "Share", "hovertemplate": "%{x:.4f}<extra></extra>", **bars}]
    if "low" in rows:
        separators = np.full(len(rows), np.nan)
        x = np.column_stack([rows["low"], rows["high"], separators]).ravel()
        y = np.column_stack([positions, positions, separators]).ravel()
        traces.append(style.create_line_trace(x, y, "Spread", color=format_rgba(style.FIT_COLOR), width=2.5))
    return style.create_figure(
        traces,
        "Share of R²",
        "",
        yaxis={"tickvals": positions, "ticktext": labels, "range": [len(rows) - 0.5, -0.5], "showgrid": False},
        height=120 + 26 * len(rows),
        showlegend=False,
    )
