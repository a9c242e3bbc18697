"""The rows that are selected in the plots, in a bar at the bottom of the screen."""

import numpy as np
import pandas as pd
import streamlit as st

import linreg_core as lr
from linreg_core.api import Indices, format_count, get_row_numbers
from linreg_core.report.predictions import join_inputs
from pages.components.state.actions import set_excluded_rows
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.widgets.chart import select_rows
from pages.components.widgets.table import show_frame

_MAX_LISTED_ROWS = 1_000
_MAX_OTHER_COLUMNS = 30


def show_selection(analysis: Analysis) -> None:
    fit, rows = analysis.fit, analysis.dataset.selection.rows
    if not len(rows):
        return
    selected = set(get_row_numbers(fit.frame)[rows].tolist())
    excluded = set(get_session().excluded_rows)
    with st.bottom, st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{format_count(len(rows), 'row')} selected**", width="stretch")
            if selected - excluded:
                st.button("Exclude from the fit", type="primary", on_click=_set_exclusions, args=(excluded | selected,))
            if selected & excluded:
                st.button("Put back in the fit", on_click=_set_exclusions, args=(excluded - selected,))
            st.button("Clear the selection", type="tertiary", on_click=_clear_selection)
        _show_rows(fit, rows[:_MAX_LISTED_ROWS])


def _show_rows(fit: lr.Fit, rows: Indices) -> None:
    names = list(dict.fromkeys([fit.frame.columns[0], *fit.spec.columns, *fit.frame.columns[:_MAX_OTHER_COLUMNS]]))
    results = pd.DataFrame({"Fitted": fit.fitted[rows], "Residual": fit.residuals[rows]})
    table = join_inputs(fit.frame[names].iloc[rows].reset_index(drop=True), results)
    show_frame(table, "Selected rows", digits=6, numbers=get_row_numbers(fit.frame)[rows], max_lines=4)


def _set_exclusions(row_numbers: set[int]) -> None:
    set_excluded_rows(row_numbers)
    _clear_selection()


def _clear_selection() -> None:
    select_rows(np.empty(0, dtype=np.intp))
