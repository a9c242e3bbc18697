"""The Data screen's correlation map and scatter matrix."""

from collections.abc import Callable, Sequence

import plotly.graph_objects as go
import streamlit as st

from linreg_core import charts
from linreg_core.api import apply_filters
from linreg_core.charts.correlations import SCATTER_MATRIX_SAMPLE_SIZE
from pages.components.state.derived import Dataset
from pages.components.state.model import ResolvedModel
from pages.components.widgets.chart import show_chart

MAX_CORRELATION_COLUMNS = 40
MAX_SCATTER_COLUMNS = 6
_DEFAULT_SCATTER_COLUMNS = 3


def show_relationships(dataset: Dataset, model: ResolvedModel) -> None:
    numeric = [name for name in dataset.roles.numeric if name not in dataset.roles.constant]
    if len(numeric) < 2:
        return
    st.header("Correlations between columns", anchor=False)
    in_model = [name for name in (model.fields["y"], *model.predictors) if name in numeric]
    others = [name for name in numeric if name not in in_model and name not in dataset.roles.identifiers]
    default_count = min(max(len(in_model), _DEFAULT_SCATTER_COLUMNS), MAX_SCATTER_COLUMNS)
    scatter_names = st.multiselect(
        "Columns in the scatter matrix",
        numeric,
        [*in_model, *others][:default_count][::-1],  # the response is on the lowest row
        max_selections=MAX_SCATTER_COLUMNS,
        select_all=False,
    )
    by_priority = list(dict.fromkeys([*in_model, *scatter_names, *others]))
    correlation_names = sorted(by_priority[:MAX_CORRELATION_COLUMNS], key=numeric.index)
    correlation_hints = ["Pearson's r of each pair, on the rows that have both."]
    if len(by_priority) > MAX_CORRELATION_COLUMNS:
        correlation_hints.append(f"These are {MAX_CORRELATION_COLUMNS} of the columns, starting with the model's.")
    scatter_hints = []
    if len(dataset.table.frame) > SCATTER_MATRIX_SAMPLE_SIZE:
        scatter_hints.append(f"A random {SCATTER_MATRIX_SAMPLE_SIZE:,} rows, and those at the ends of each column.")
    left, right = st.columns(2, gap="medium")
    with left:
        _show_figure("Correlations", charts.correlation_map, dataset, model, correlation_names, correlation_hints)
    with right:
        _show_figure("Scatter matrix", charts.scatter_matrix, dataset, model, scatter_names, scatter_hints)


def _show_figure(
    title: str,
    create_figure: Callable[..., go.Figure],
    dataset: Dataset,
    model: ResolvedModel,
    names: list[str],
    hints: Sequence[str],
) -> None:
    """Show the figure of the columns `names` on the rows that pass the model's filters, if there are two or more."""
    if len(names) < 2:
        return
    frame, filters = dataset.table.frame, model.fields["filters"]
    figure = dataset.cache.get_or_compute(
        (title, filters, *names),
        lambda: create_figure(frame.loc[apply_filters(frame, filters), names] if filters else frame, names),
    )
    show_chart(title, figure, " ".join([*hints, "Only rows that pass the filter are used."] if filters else hints))
