"""Every candidate, ranked by what it adds to the current model. candidates.js draws the list."""

from pathlib import Path
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core.api import get_columns
from linreg_core.charts.thumbnails import build_thumbnails
from linreg_core.report.selection import describe_candidates
from pages.components.state.actions import update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.model import add_predictors, remove_predictors
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown

_KEY = "candidates"
_MAX_CANDIDATES = 1_000
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def show_candidates() -> None:
    session = get_session()
    dataset = session.current_dataset
    try:
        fields = session.model.get_complete_fields(session.excluded_rows)
        candidates, notes = dataset.cache.get_or_compute(
            (_KEY, *fields.items()), lambda: _rank_columns(dataset, fields)
        )
    except lr.LinregError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return
    component = st.components.v2.component("candidates", js=_SCRIPT, isolate_styles=False)
    component(key=_KEY, data={"candidates": candidates}, on_edit_change=_apply_edit)
    sentences = [
        "R² added is R² with the column minus R² without it, on the rows that both models can use. The order allows "
        "for the column's number of coefficients and the rows that it costs. The p-values are not adjusted for the "
        "number of candidates. Each plot is the response against the column, on a sample of rows.",
        *notes,
    ]
    st.caption(escape_markdown(" ".join(sentences)))


def _rank_columns(dataset: Dataset, fields: ModelFields) -> tuple[list[dict[str, Any]], list[str]]:
    frame = dataset.table.frame
    reserved = {fields[name] for name in ("y", "weights", "cluster")} - set(get_columns(fields["x"]))
    names = [name for name in dataset.roles.predictors if name not in reserved]
    ranking = lr.rank_candidates(frame, fields, names[:_MAX_CANDIDATES])
    thumbnails = build_thumbnails(frame, fields, names[:_MAX_CANDIDATES])
    notes = list(map(str, ranking.notes))
    if len(names) > _MAX_CANDIDATES:
        notes.append(f"Only the first {_MAX_CANDIDATES:,} of {len(names):,} columns are ranked.")
    return [{**row, "points": thumbnails[row["name"]]} for row in describe_candidates(ranking)], notes


def _apply_edit() -> None:
    edit, session = st.session_state[_KEY]["edit"], get_session()
    if not edit or (name := edit["name"]) not in session.current_dataset.roles.predictors:
        return
    if edit["isAdded"]:
        update_model(f"Add {name}", x=add_predictors(session.model, [name]))
    else:
        update_model(f"Remove {name}", x=remove_predictors(session.model, [name]))
