"""The rows that the user has excluded. They belong to one file, and every screen shows them."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import format_ranges, refit_with_excluded, to_upper_initial
from linreg_core.report.comparison import build_contrast_table, summarize_estimates
from pages.components.state.actions import set_excluded_rows
from pages.components.state.session import get_session
from pages.components.widgets.table import show_table

_MAX_LISTED_ROWS = 30


def show_exclusions(fit: lr.Fit | None = None) -> None:
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if not (rows := get_session().excluded_rows):
            return
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            verb = "is" if len(rows) == 1 else "are"
            total = f", {len(rows):,} in all" if len(rows) > 3 else ""
            text = f"**{to_upper_initial(format_ranges('row', rows, 12))} {verb} excluded from the fit**{total}."
            st.markdown(f":orange[:material/block:] {text}", width="stretch")
            popover = st.popover("With and without", key="exclusion details", on_change="rerun")
            st.button("Put back all" if len(rows) > 1 else "Put back", on_click=set_excluded_rows, args=((),))
        if popover.open:
            with popover:
                _show_details(fit, rows)


def _show_details(fit: lr.Fit | None, rows: tuple[int, ...]) -> None:
    if fit and (full_fit := refit_with_excluded(fit)):
        columns = {"With them": summarize_estimates(full_fit), "Without them": summarize_estimates(fit)}
        show_table(build_contrast_table("Figure", columns), "With and without the excluded rows")
    with st.container(horizontal=True, gap="xsmall"):
        for row in rows[:_MAX_LISTED_ROWS]:
            st.button(f"Put back row {row}", on_click=_include_row, args=(row,))


def _include_row(row: int) -> None:
    set_excluded_rows(set(get_session().excluded_rows) - {row})
