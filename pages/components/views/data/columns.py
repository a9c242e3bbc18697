"""The Data screen's summary of each column, and the controls for a column's type and missing codes."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import TYPES, get_column_type
from linreg_core.report.data_tables import build_profile_table
from pages.components.state.actions import request_reading
from pages.components.state.analysis_state import FileReference
from pages.components.state.derived import LruCache
from pages.components.widgets.inputs import bind_widget
from pages.components.widgets.table import show_screen_table

MAX_LISTED_COLUMNS = 200
_VISIBLE_ROW_COUNT = 15


def show_columns(table: lr.Table, file: FileReference | None, cache: LruCache) -> None:
    st.header("Columns", anchor=False)
    names = list(table.frame.columns)
    is_searchable = _VISIBLE_ROW_COUNT < len(names) <= MAX_LISTED_COLUMNS
    if len(names) > MAX_LISTED_COLUMNS:
        label = f"Find columns (the first {MAX_LISTED_COLUMNS} that match are listed)"
        query = st.text_input(label, width=400).casefold()
        names = [name for name in names if query in name.casefold()][:MAX_LISTED_COLUMNS]
    profiles = cache.get_or_compute((build_profile_table, *names), lambda: build_profile_table(table, names))
    show_screen_table(profiles, "Columns", _VISIBLE_ROW_COUNT, is_searchable)
    if file and names:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Change the type of", names, key="column to change", width=300)
            _show_type_control(table, file, name)
            _show_missing_code_control(table, file, name)


def _show_type_control(table: lr.Table, file: FileReference, name: str) -> None:
    column_type = table.receipt.types.get(name) or get_column_type(table.frame[name])
    binding = bind_widget(f"type of {name}", column_type, lambda value: request_reading(file, {"types": {name: value}}))
    st.segmented_control("Type", TYPES, default=column_type, required=True, label_visibility="collapsed", **binding)


def _show_missing_code_control(table: lr.Table, file: FileReference, name: str) -> None:
    """Show the codes in force for the column `name`, whether detected or given, and let the user change them."""
    detected_codes = [
        f"{code:.12g}"
        for note in table.notes
        if note.kind == "missing_code" and name in note.columns
        for code in note.parameters["counts"]
    ]
    codes = list(table.options.get("missing_codes", {}).get(name, detected_codes))
    st.multiselect(
        "Its codes for missing",
        codes,
        codes,
        accept_new_options=True,
        select_all=False,
        placeholder="Such as 99",
        width=260,
        **bind_widget(f"codes of {name}", codes, lambda value: request_reading(file, {"missing_codes": {name: value}})),
    )
