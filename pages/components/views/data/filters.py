"""The Data screen's row filters, and its form to exclude a row by number."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

import linreg_core as lr
from linreg_core.api import (
    DATE,
    OPERATORS,
    TEXT,
    apply_filters,
    format_count,
    get_column_answers,
    get_column_type,
    get_row_numbers,
    list_frequent_levels,
)
from pages.components.state.actions import set_excluded_rows, update_model
from pages.components.state.derived import Dataset
from pages.components.state.session import get_session
from pages.components.widgets.inputs import parse_decimal
from pages.components.widgets.markdown import escape_markdown

MAX_LISTED_LEVELS = 1_000
_EQUALITY_OPERATORS = ["=", "!="]
_NUMERIC_OPERATORS = sorted(OPERATORS, key=_EQUALITY_OPERATORS.__contains__)


def show_filters(dataset: Dataset) -> bool:
    """Return whether any row passes the filters. A change of a column's type can make a filter invalid."""
    st.header("Filter rows", anchor=False)
    frame, filters = dataset.table.frame, get_session().model.fields["filters"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        new_filter = _show_filter_inputs(dataset)
        is_submitted = st.button("Add filter", type="primary")
    if is_submitted and new_filter and new_filter not in filters:
        _set_filters((*filters, new_filter))
        st.rerun()
    with st.container(horizontal=True):
        if is_submitted and not new_filter:
            st.warning("Give the filter a value first.", icon=":material/warning:")
        for index, row_filter in enumerate(filters):
            st.button(
                escape_markdown(row_filter),
                icon=":material/close:",
                help="Remove this filter",
                key=f"filter {index}",
                on_click=_set_filters,
                args=(tuple(other for other in filters if other != row_filter),),
            )
    try:
        match_count = dataset.cache.get_or_compute(filters, lambda: int(apply_filters(frame, filters).sum()))
    except lr.LinregError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return False
    summary = f"{match_count:,} of {format_count(len(frame), 'row')} pass, and every result says so."
    st.caption(summary if filters else "No filter is set.")
    return match_count > 0


def show_exclusion_form() -> None:
    with (
        st.form("exclude", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input("Row number", 1, value=None, key="row to exclude", width=260, help="As in the table above.")
        st.form_submit_button("Exclude this row", on_click=_exclude_typed_row)


def _exclude_typed_row() -> None:
    session, row = get_session(), st.session_state["row to exclude"]
    if row in get_row_numbers(session.current_dataset.table.frame):
        set_excluded_rows({*session.excluded_rows, row})
    elif row is not None:
        st.toast(f"The table has no row {row}.")


def _set_filters(filters: tuple[lr.Filter, ...]) -> None:
    update_model("Change the filters", filters=filters)


def _show_filter_inputs(dataset: Dataset) -> lr.Filter | None:
    """Show the column, the operator and the value of a new filter. Return it, or None while it has no value."""
    frame = dataset.table.frame
    name = st.selectbox("Keep rows where", frame.columns, key=f"{dataset.scope} filter column", width=260)
    has_levels = get_column_type(frame[name]) == TEXT or get_column_answers(frame[name])
    operators = _EQUALITY_OPERATORS if has_levels else _NUMERIC_OPERATORS
    operator = st.selectbox("Condition", operators, format_func=OPERATORS.__getitem__, width=160)
    value = _show_value_input(dataset, frame[name])
    return None if value in (None, ()) else lr.Filter(name, operator, value)


def _show_value_input(dataset: Dataset, column: pd.Series) -> Any:
    column_type, answers = get_column_type(column), get_column_answers(column)
    key = f"{dataset.scope} filter value {answers or column_type} {column.name}"
    if answers:
        return st.selectbox("Value", answers[::-1], None, key=key, width=200)
    if column_type == TEXT:
        levels = dataset.cache.get_or_compute(key, lambda: list_frequent_levels(column, MAX_LISTED_LEVELS))
        is_truncated = len(levels) == MAX_LISTED_LEVELS
        return tuple(st.multiselect("Value", levels, key=key, accept_new_options=is_truncated, width=300))
    if column_type == DATE:
        day = st.date_input("Value", None, date(1000, 1, 1), date(2999, 12, 31), key, format="YYYY-MM-DD", width=200)
        return day and day.isoformat()
    try:
        return parse_decimal(st.text_input("Value", key=key, width=200, autocomplete="off"))
    except lr.LinregError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return None
