"""The colors, layout, axis titles and text escaping that all charts share."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from linreg_core.arrays import Values
from linreg_core.data.attributes import get_unit
from linreg_core.formatting import to_single_line
from linreg_core.results.fit import Fit

Color = tuple[int, int, int]
Trace = dict[str, Any]
Shape = dict[str, Any]

DEFAULT_HEIGHT = 390

# Blue, orange and gray are distinguishable under each type of color blindness, on white and on black.
# Marker symbols and dash styles encode the same distinctions as the colors.
TRAIN_COLOR: Color = (47, 127, 209)
TEST_COLOR: Color = (230, 126, 0)
FIT_COLOR: Color = (194, 69, 128)
NEUTRAL_COLOR: Color = (128, 134, 145)
SELECTION_COLOR: Color = (235, 170, 0)
# The Okabe–Ito palette, darkened where its contrast on white is too low.
GROUP_COLORS: Sequence[Color] = (
    TRAIN_COLOR,
    TEST_COLOR,
    (0, 158, 115),
    FIT_COLOR,
    (125, 95, 200),
    (86, 180, 233),
    (170, 150, 20),
)
DASH_STYLES = ("solid", "dash", "dashdot", "dot")

_CHARACTER_WIDTH = 6  # pixels
_X_TITLE_LINE_LENGTH = 56
_Y_TITLE_LINE_LENGTH = 30
# Plotly's own templates are large, and are copied into every figure.
_TEMPLATE = {"layout": {"font": {"color": "#1c2430"}, "hoverlabel": {"align": "left"}}}


def format_rgba(color: Color, alpha: float = 1.0) -> str:
    red, green, blue = color
    return f"rgba({red},{green},{blue},{alpha})"


def escape_label(text: object, max_length: int = 60) -> str:
    """Return `text` on one line, escaped so that Plotly interprets no HTML tag, %{field} or $TeX$ in it.

    All user-supplied text must pass through this function. Text over `max_length` is truncated in the middle,
    because term names often differ only in their suffix.
    """
    label = to_single_line(text)
    if len(label) > max_length:
        label = f"{label[: max_length // 2]}…{label[1 - max_length // 2 :]}"
    return html.escape(label, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def format_axis_title(fit: Fit, column: str, prefix: str = "") -> str:
    """Return `prefix`, the escaped name of `column`, and its unit if it has one."""
    title = prefix + escape_label(column)
    unit = get_unit(fit.frame, column)
    return f"{title} ({escape_label(unit)})" if unit else title


def format_response_title(fit: Fit, prefix: str) -> str:
    """Return the axis title of the response on the model's scale. A transformed response has no unit."""
    if fit.spec.transform:
        return prefix + escape_label(fit.spec.response)
    return format_axis_title(fit, fit.spec.y, prefix)


def get_residual_label(fit: Fit) -> str:
    return "Residual" if fit.spec.weights is None else "Weighted residual"


def create_figure(
    traces: Sequence[Trace], x_title: str, y_title: str, figure_class: type = go.Figure, **layout: Any
) -> Any:
    """Return a `figure_class` with the default layout, updated by `layout`. The titles must already be escaped.

    `traces` and `layout` are not validated, so they must be nested as in plotly.js, with no shorthand keys.
    """
    axis = {"zeroline": False, "ticks": "", "automargin": True, "exponentformat": "power", "minexponent": 10}
    default_layout: dict[str, Any] = {
        "xaxis": {"title": {"text": _wrap_label(x_title, _X_TITLE_LINE_LENGTH)}, **axis},
        "yaxis": {"title": {"text": _wrap_label(y_title, _Y_TITLE_LINE_LENGTH)}, **axis},
        "height": DEFAULT_HEIGHT,
        "margin": {"l": 10, "r": 30, "t": 28, "b": 10},
        "legend": {"orientation": "h", "traceorder": "normal", "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        "modebar": {"orientation": "v"},
        "template": _TEMPLATE,
    }
    for key, value in layout.items():
        default_layout[key] = {**default_layout.get(key, {}), **value} if isinstance(value, dict) else value
    return create_unvalidated_figure(traces, default_layout, figure_class)


def create_unvalidated_figure(traces: Sequence[Trace], layout: Mapping[str, Any], figure_class: type) -> Any:
    """Return a `figure_class` without Plotly's validation, which costs more than a fit. Later edits are validated."""
    figure = figure_class(list(traces), layout, _validate=False)
    for node in (figure, figure.layout, *figure.data):
        node._validate = True
    return figure


def estimate_label_width(labels: Sequence[str]) -> int:
    """Return the approximate width in pixels of the longest of the escaped `labels`.

    Plotly widens a margin that is too narrow for its tick labels, but it must then draw the chart again.
    """
    return _CHARACTER_WIDTH * max((len(html.unescape(label)) for label in labels), default=0)


def _wrap_label(label: str, line_length: int) -> str:
    """Return the escaped `label` with line breaks, so that it fits along its axis."""
    lines = textwrap.wrap(html.unescape(label), line_length)
    return "<br>".join(map(escape_label, lines)) if len(lines) > 1 else label


def create_line_trace(x: Values, y: Values, name: str, **line_style: object) -> Trace:
    """Return a line without hover labels, so that a data point on the line still shows its label."""
    return {"type": "scatter", "x": x, "y": y, "mode": "lines", "name": name, "line": line_style, "hoverinfo": "skip"}


def create_band_trace(x: Values, lower: Values, upper: Values, name: str, fill_color: str) -> Trace:
    """Return the filled polygon between the curves `lower` and `upper`."""
    outline = create_line_trace(np.concatenate([x, x[::-1]]), np.concatenate([upper, lower[::-1]]), name, width=0)
    return {**outline, "fill": "toself", "fillcolor": fill_color}


def create_vertical_line(x: float) -> Shape:
    return _create_reference_line(yref="paper", x0=x, x1=x, y0=0, y1=1)


def create_horizontal_line(y: float) -> Shape:
    return _create_reference_line(xref="paper", x0=0, x1=1, y0=y, y1=y)


def create_identity_line(start: float, stop: float) -> Shape:
    """Return the line y = x from `start` to `stop`."""
    return _create_reference_line(x0=start, x1=stop, y0=start, y1=stop)


def _create_reference_line(**position: Any) -> Shape:
    return {"type": "line", "line": {"color": format_rgba(NEUTRAL_COLOR), "width": 1.5}, **position}
