"""Predictions for an uploaded file of new rows."""

import io
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import linreg_core as lr
from linreg_core.api import format_count, join_items, quote_text
from linreg_core.report.predictions import build_new_rows_table, collect_prediction_notes, encode_predictions_csv
from pages.components.server.downloads import show_download_button, uses_decimal_comma
from pages.components.state.actions import update_choices
from pages.components.state.analysis_state import FileReference
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.views.common.notes import show_notes
from pages.components.widgets.inputs import show_uploader
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import count_preview_rows, show_screen_table, show_truncation_caption

_RESULT_COLUMN_COUNT = 7  # the numbers in a row besides its inputs
_VISIBLE_ROW_COUNT = 12


def show_new_rows(analysis: Analysis) -> None:
    fit = analysis.fit
    required = join_items(
        [quote_text(name) for name in fit.spec.list_source_columns(fit.frame.columns, fit.spec.predictors)], limit=12
    )
    show_uploader(escape_markdown(f"A file with a row for each prediction, and {required}"), "new rows", _receive_file)
    if (file := get_session().choices.new_rows) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/description: {escape_markdown(file.name)}")
        st.button("Remove the file", type="tertiary", icon=":material/close:", on_click=_remove_file)
    try:
        table, predictions = _predict_file(analysis, file)
    except lr.LinregError as error:
        st.error(escape_markdown(f"{quote_text(file.name)} cannot be used. {error}"), icon=":material/error:")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        rows = f"{predictions['prediction'].count():,} of {format_count(len(predictions), 'row')}"
        kind = predictions["kind"].iloc[0]
        st.markdown(escape_markdown(f"Predicted {kind} of {fit.spec.y} for {rows} in {quote_text(file.name)}."))
        build_content = partial(encode_predictions_csv, fit, table, predictions, uses_decimal_comma())
        show_download_button("Download CSV", "predictions.csv", build_content, type="primary")
    columns = fit.spec.list_source_columns(table.frame.columns, fit.spec.predictors)
    read_notes = [note for note in table.get_notes_for(columns) if not note.routine]
    show_notes([*read_notes, *collect_prediction_notes(table.frame, predictions)], file, _reread_new_rows)
    row_count = count_preview_rows(len(fit.spec.predictors) + _RESULT_COLUMN_COUNT)
    show_screen_table(build_new_rows_table(fit, table.frame, predictions, row_count), "Predictions", _VISIBLE_ROW_COUNT)
    show_truncation_caption(row_count, len(predictions))


def get_new_rows(analysis: Analysis) -> lr.Table | None:
    """Return the uploaded rows, if there are any and this fit can predict for them."""
    file = get_session().choices.new_rows
    try:
        return _predict_file(analysis, file)[0] if file else None
    except lr.LinregError:
        return None


def _predict_file(analysis: Analysis, file: FileReference) -> tuple[lr.Table, pd.DataFrame]:
    def compute_predictions() -> tuple[lr.Table, pd.DataFrame]:
        if (content := get_session().files.get(file.digest)) is None:
            raise lr.ReadError("The browser has not kept a copy of it. Upload it again.")
        table = lr.read_new_rows(analysis.fit, io.BytesIO(content), **file.options)
        return table, analysis.fit.predict(table.frame)

    return analysis.cache.get_or_compute(repr(file), compute_predictions)


def _receive_file(name: str, content: bytes) -> None:
    update_choices(f"Predict for {name}", new_rows=get_session().add_file(name, content))


def _remove_file() -> None:
    update_choices("Remove the file of new rows", new_rows=None)


def _reread_new_rows(file: FileReference, changes: Mapping[str, Any]) -> None:
    update_choices("Change how the new rows are read", new_rows=file.with_options(changes))
