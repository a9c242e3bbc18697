"""How a file was read: the reader's notes, the controls for its options, and the file's lines beside the table."""

from collections.abc import Mapping
from typing import Any

import streamlit as st
from msgspec.structs import replace

import linreg_core as lr
from linreg_core.api import SEPARATORS, SPSS, STATA, Receipt
from linreg_core.report.data_tables import build_line_table
from pages.components.state.actions import request_reading
from pages.components.state.analysis_state import FileReference
from pages.components.views.common.notes import show_notes
from pages.components.widgets.inputs import bind_widget, show_select
from pages.components.widgets.table import show_frame, show_screen_table

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16-le": "UTF-16",
    "cp1252": "Western European",
    "mac_roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_AUTOMATIC = ""  # None would give the control a button that clears it
_VISIBLE_ROW_COUNT = 10
_CONTROL_WIDTH = 215


def show_receipt(file: FileReference | None, receipt: Receipt, table: lr.Table | None) -> None:
    with st.container(gap="small"):
        if table:
            show_notes(sorted(table.notes, key=lambda note: note.routine), file)
        if file and not file.example:
            _show_controls(file, receipt, table.schema if table else lr.ReadSchema(), is_expanded=table is None)
    left, right = st.columns(2, gap="medium") if receipt.lines else (None, st.container())
    if left:
        with left:
            _show_lines(receipt)
    if table:
        with right:
            st.subheader("The table as read", anchor=False)
            show_frame(table.frame, "The table as read", max_lines=_VISIBLE_ROW_COUNT)


def _show_controls(file: FileReference, receipt: Receipt, schema: lr.ReadSchema, is_expanded: bool) -> None:
    if len(receipt.sheets) > 1:
        sheets = {name: name for name in receipt.sheets}
        show_select("Sheet", sheets, receipt.sheet, lambda sheet: _reset_reading(file, sheet), width=400)
    with (
        st.expander("Change how the file is read", expanded=is_expanded),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        if receipt.encoding or receipt.format in (SPSS, STATA):
            _show_option_select(file, "encoding", "Encoding", ENCODINGS, ENCODINGS.get(receipt.encoding or ""))
        if receipt.encoding:
            _show_option_select(file, "separator", "Separator", SEPARATORS, SEPARATORS.get(receipt.separator or ""))
        if receipt.lines:
            _show_option_select(
                file, "header", "Header", {True: "yes", False: "none"}, "yes" if receipt.header_line else "none"
            )
            _show_line_input(file, "header_line", "Header line", receipt.header_line)
            _show_line_input(file, "first_line", "First line of data", receipt.first_line)
            _show_line_input(file, "last_line", "Last line of data", receipt.last_line)
            _show_option_select(file, "keep_totals", "Rows of totals", {True: "keep them"}, "left out")
        _show_option_select(file, "decimal", "If in doubt, the decimal mark is", {".": "a point", ",": "a comma"})
        _show_option_select(file, "day_first", "If in doubt, dates start with", {True: "the day", False: "the month"})
        if first_years := [column.first_year for column in schema.columns.values() if column.first_year]:
            first_year = file.options.get("first_year")
            binding = _bind_option(file, "first_year", first_year)
            placeholder = f"Automatic ({first_years[0]})"
            st.number_input("Two-digit years start at", 1000, 9000, first_year, placeholder=placeholder, **binding)
        marks = list(file.options.get("missing", ()))
        st.multiselect(
            "More marks for missing",
            marks,
            marks,
            accept_new_options=True,
            placeholder="Such as -999",
            **_bind_option(file, "missing", marks),
        )
    if set(file.options) - {"sheet"} or (schema.is_inherited and file.inherited.columns):
        st.button("Undo my changes to the reading", on_click=_reset_reading, args=(file, None), icon=":material/undo:")


def _reset_reading(file: FileReference, sheet: str | None) -> None:
    """Read `sheet`, or else the current one, with no other option: line numbers and types belong to one sheet."""
    sheet = sheet or file.options.get("sheet") or file.inherited.sheet
    request_reading(replace(file, options={}, inherited=lr.ReadSchema()), {"sheet": sheet})


def _bind_option(file: FileReference, option: str, value: object) -> dict[str, Any]:
    return {
        **bind_widget(f"read {option}", value, lambda edited: request_reading(file, {option: edited})),
        "width": _CONTROL_WIDTH,
    }


def _show_option_select(
    file: FileReference, option: str, label: str, labels: Mapping[Any, str], detected: str | None = None
) -> None:
    """Show a select box for the keyword `option`. `labels` is by value, and `detected` labels the reader's choice."""
    automatic_label = f"Automatic ({detected})" if detected and option not in file.options else "Automatic"
    show_select(
        label,
        {_AUTOMATIC: automatic_label, **labels},
        file.options.get(option, _AUTOMATIC),
        lambda value: request_reading(file, {option: value}),
        name=f"read {option}",
        width=_CONTROL_WIDTH,
    )


def _show_line_input(file: FileReference, option: str, label: str, detected: int | None) -> None:
    line = file.options.get(option)
    placeholder = f"Automatic ({detected:,})" if detected else "Automatic"
    st.number_input(label, 1, value=line, placeholder=placeholder, **_bind_option(file, option, line))


def _show_lines(receipt: Receipt) -> None:
    st.subheader("The file as saved", anchor=False)
    table = build_line_table(receipt)
    show_screen_table(table, "The file as saved", _VISIBLE_ROW_COUNT)
    sentences = ["Shaded lines are left out."] if table.shaded_rows else []
    if receipt.lines[-1].number > len(receipt.lines):
        sentences.append("Only the first and last lines are shown.")
    st.caption(" ".join(sentences))
