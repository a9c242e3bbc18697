"""A sortable table. `table.js` draws it, and `styles/table.css` styles it."""

from pathlib import Path

import msgspec
import pandas as pd
import streamlit as st

from linreg_core.api import Indices, get_row_numbers
from linreg_core.report.result_table import ResultTable
from linreg_core.report.screen_table import ScreenTable, build_frame_table, build_screen_table

_MAX_PREVIEW_CELLS = 50_000
_MIN_PREVIEW_ROWS = 5
_VISIBLE_ROW_COUNT = 22
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def show_table(table: ResultTable, name: str) -> None:
    """Show a table of results. One that needs scrolling gets a search field for its first column."""
    show_screen_table(build_screen_table(table), name, is_searchable=len(table.records) > _VISIBLE_ROW_COUNT)


def show_frame(
    frame: pd.DataFrame, title: str, digits: int = 12, numbers: Indices | None = None, max_lines: int = 10
) -> None:
    """Show the first rows of `frame` under the row `numbers`, which default to its lines in the file."""
    row_count = count_preview_rows(frame.shape[1])
    row_numbers = get_row_numbers(frame) if numbers is None else numbers
    show_screen_table(build_frame_table(frame.iloc[:row_count], row_numbers[:row_count], digits), title, max_lines)
    show_truncation_caption(row_count, len(frame))


def show_screen_table(
    table: ScreenTable, name: str, visible_row_count: int = _VISIBLE_ROW_COUNT, is_searchable: bool = False
) -> None:
    """Show `table`, scrolling beyond `visible_row_count` rows. `name` is its accessible name, unique on the screen."""
    data = {"table": table, "name": name, "visible_row_count": visible_row_count, "is_searchable": is_searchable}
    component = st.components.v2.component("table", js=_SCRIPT, isolate_styles=False)
    component(key=f"table {name}", data=msgspec.json.encode(data).decode())


def count_preview_rows(column_count: int) -> int:
    return max(_MIN_PREVIEW_ROWS, _MAX_PREVIEW_CELLS // column_count)


def show_truncation_caption(shown_count: int, row_count: int) -> None:
    if shown_count < row_count:
        st.caption(f"Only the first {shown_count:,} of {row_count:,} rows are shown and sorted.")
