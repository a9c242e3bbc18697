"""The component that draws every chart, and the selection of rows in it. chart.js is its browser side."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from linreg_core.api import Indices
from linreg_core.charts.selection import RowFigure
from linreg_core.charts.serialization import serialize_figure
from pages.components.server.downloads import get_file_stem
from pages.components.state.derived import Dataset
from pages.components.state.session import get_session
from pages.components.widgets.chart_view import CHART_VIEW_SCRIPT

_SCRIPT = CHART_VIEW_SCRIPT + Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def show_chart(title: str, figure: go.Figure, hint: str, dataset: Dataset | None = None) -> None:
    """Draw `figure` under the heading `title`."""
    draw_chart(title, figure, hint, dataset, has_heading=True)


def draw_chart(
    title: str, figure: go.Figure, hint: str, dataset: Dataset | None = None, *, has_heading: bool = False
) -> None:
    """Draw `figure` above `hint`. With `dataset`, a plot of rows marks the selected rows, and the user can select more.

    `title` identifies the chart, so it must be unique on its screen.
    """
    key = f"chart {title}".replace("-", "--").replace("_", "-u")  # Streamlit reserves a double underscore
    is_selectable = False
    selection_traces = []
    if dataset and isinstance(figure, RowFigure):
        is_selectable = True
        dataset.cache.pop(key, None)
        dataset.cache.get_or_compute(key, lambda: figure)  # for the callback, which must not refer to it
        if len(dataset.selection.rows):
            selection_traces.append(figure.create_selection_trace(dataset.selection.rows))
    data = {
        "title": title,
        "hasHeading": has_heading,
        "figure": serialize_figure(figure, selection_traces),
        "height": figure.layout.height,
        "hint": hint,
        "fileName": f"{get_file_stem()} {title}",
        "isSelectable": is_selectable,
    }
    component = st.components.v2.component("chart", js=_SCRIPT, isolate_styles=False)
    component(key=key, data=data, on_select_change=lambda: _apply_selection_event(key))


def select_rows(rows: Indices) -> None:
    """Replace the selection with `rows`, which are indices into the current frame."""
    get_session().current_dataset.selection.rows = rows


def _apply_selection_event(key: str) -> None:
    """A click toggles its row. A lasso or a box adds its rows."""
    dataset, event = get_session().dataset, st.session_state[key]["select"]
    if dataset and event and isinstance(figure := dataset.cache.get(key), RowFigure):
        combine_rows = np.setxor1d if "points" in event else np.union1d
        select_rows(combine_rows(dataset.selection.rows, figure.find_selected_rows(event)))
