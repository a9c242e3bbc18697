"""Charts of marginal means, and of a slope across its moderator."""

import math

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from linreg_core.charts import style
from linreg_core.charts.points import MILLISECONDS_PER_DAY
from linreg_core.charts.style import escape_label, format_axis_title, format_rgba
from linreg_core.formatting import format_percent
from linreg_core.postestimation.effects import resolve_predictor_name
from linreg_core.postestimation.marginal_slopes import JohnsonNeyman
from linreg_core.postestimation.means import compute_marginal_means
from linreg_core.results.fit import Fit

MAX_MEAN_GROUPS = len(style.GROUP_COLORS)

_MAX_TICKS = 30
_MAX_LARGE_MARKERS = 30
_SYMBOLS = ("circle", "square", "diamond", "triangle-up")


def marginal_means(fit: Fit, predictor: str, by: str | None = None) -> go.Figure:
    """Plot the result of `compute_marginal_means` with intervals, for the first `MAX_MEAN_GROUPS` values of `by`."""
    table = compute_marginal_means(fit, predictor, by)
    levels = [escape_label(level, 24) for level in table["level"].unique()]
    groups = [("Adjusted mean", table)] if by is None else list(table.groupby("by", sort=False))[:MAX_MEAN_GROUPS]
    traces = [
        _create_means_trace(rows, escape_label(name, 24), index, 0.4 * ((index + 0.5) / len(groups) - 0.5))
        for index, (name, rows) in enumerate(groups)
    ]
    tick_step = math.ceil(len(levels) / _MAX_TICKS)
    ticks = {"tickvals": list(range(0, len(levels), tick_step)), "ticktext": levels[::tick_step], "showgrid": False}
    return style.create_figure(
        traces,
        escape_label(resolve_predictor_name(fit, predictor)),
        format_axis_title(fit, fit.spec.y, "Adjusted "),
        xaxis={**ticks, "range": [-0.5, len(levels) - 0.5]},
        showlegend=by is not None,
        legend={"title": {"text": escape_label(by or "", 20)}},
    )


def johnson_neyman(fit: Fit, result: JohnsonNeyman) -> go.Figure:
    """Plot each slope of `result` with its confidence band across the moderator, and a line at each bound."""
    is_date = result.moderator in fit.date_columns
    x_scale, terms = MILLISECONDS_PER_DAY if is_date else 1, list(result.curve["term"].unique())
    traces = []
    for term, color in zip(terms, style.GROUP_COLORS, strict=False):
        curve, name = result.curve[result.curve["term"] == term].dropna(subset="estimate"), escape_label(term, 40)
        if len(terms) > 1:
            bands = [(name, format_rgba(color, 0.14), curve)]
        else:
            bands = [
                (label, fill_color, _slice_curve(curve, start, end))
                for start, end, sign in result.regions[["start", "end", "sign"]].to_numpy()
                for label, fill_color in [_describe_band(sign, fit.spec.level)]
            ]
        shown_labels = {name}
        for label, fill_color, rows in bands:
            x, lower, upper = rows[["at", "ci_low", "ci_high"]].dropna().to_numpy().T
            if len(x):
                band = style.create_band_trace(x * x_scale, lower, upper, label, fill_color)
                traces.append({**band, "showlegend": label not in shown_labels, "legendgroup": label})
                shown_labels.add(label)
        x, y = curve["at"].to_numpy() * x_scale, curve["estimate"].to_numpy()
        line = style.create_line_trace(x, y, name, color=format_rgba(color), width=2.5)
        traces.append({**line, "legendgroup": name, "showlegend": True})
    bounds = [style.create_vertical_line(bound * x_scale) for bound in result.bounds]
    return style.create_figure(
        traces,
        format_axis_title(fit, result.moderator),
        f"Effect of {escape_label(result.predictor)} on {escape_label(fit.spec.response)}",
        xaxis={"type": "date"} if is_date else {},
        shapes=[
            style.create_horizontal_line(0),
            *({**line, "line": {**line["line"], "dash": "dash"}} for line in bounds),
        ],
    )


def _create_means_trace(rows: pd.DataFrame, name: str, index: int, x_offset: float) -> style.Trace:
    means, color = rows["estimate"].to_numpy(), format_rgba(style.GROUP_COLORS[index])
    size = 11 if len(means) <= _MAX_LARGE_MARKERS else 5
    return {
        "type": "scatter",
        "mode": "markers",
        "x": np.arange(len(means)) + x_offset,
        "y": means,
        "name": name,
        "text": [escape_label(level) for level in rows["level"]],
        "marker": {"color": color, "size": size, "symbol": _SYMBOLS[index % len(_SYMBOLS)]},
        "error_y": {
            "array": rows["ci_high"].to_numpy() - means,
            "arrayminus": means - rows["ci_low"].to_numpy(),
            "thickness": size / 5,
            "width": size / 2,
            "color": color,
        },
        "hovertemplate": "%{text}: %{y:.6~g}<extra></extra>",
    }


def _describe_band(sign: str, level: float) -> tuple[str, str]:
    """Return the legend's label and the fill color of a region."""
    if sign in ("positive", "negative"):
        return f"Significant ({format_percent(level)} band excludes 0)", format_rgba(style.TRAIN_COLOR, 0.3)
    return "Not significant", format_rgba(style.NEUTRAL_COLOR, 0.16)


def _slice_curve(curve: pd.DataFrame, start: float, end: float) -> pd.DataFrame:
    """Return the band from `start` to `end`, interpolated at both."""
    x = np.array([start, *curve["at"][curve["at"].between(start, end)], end] if len(curve) else [])
    limits = {name: np.interp(x, curve["at"], curve[name]) if len(x) else x for name in ("ci_low", "ci_high")}
    return pd.DataFrame({"at": x, **limits})
