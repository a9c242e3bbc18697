"""Notes on the file and the fit, with a button for each alternative reading."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core.api import format_count
from pages.components.state.actions import request_reading
from pages.components.state.analysis_state import FileReference
from pages.components.state.derived import Analysis
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import show_screen_link

type OnReread = Callable[[FileReference, Mapping[str, Any]], None]

_MAX_UNFOLDED_NOTES, _MAX_NOTES = 6, 100


def show_analysis_notes(analysis: Analysis, is_folded: bool = False) -> None:
    """Show the notes on this model. Routine notes are left to the Data screen and the coefficient table."""
    notes = [note for note in (*analysis.read_notes, *analysis.fit.notes) if needs_attention(note)]
    dataset = analysis.dataset
    with st.container(gap="xsmall"):  # present even when empty, so that the elements after it keep their positions
        if not is_folded:
            show_notes(notes, dataset.file)
            if dataset.table.notes:
                show_screen_link("Data", f"How the file was read: {format_count(len(dataset.table.notes), 'note')}")
        elif notes:
            with st.expander(f"{format_count(len(notes), 'note')} on the file and the fit", type="compact"):
                show_notes(notes, dataset.file)


def needs_attention(note: lr.Note) -> bool:
    """Exclusions do not, since they have their own banner."""
    return not note.routine and note.kind != "excluded"


def show_notes(
    notes: Sequence[lr.Note], file: FileReference | None = None, on_reread: OnReread = request_reading
) -> None:
    if not notes:
        return
    with st.container(border=True, gap="xsmall"):
        for index, note in enumerate(notes[:_MAX_UNFOLDED_NOTES]):
            _show_note(note, file, on_reread, index)
        if len(notes) > _MAX_UNFOLDED_NOTES:
            with st.expander(format_count(len(notes) - _MAX_UNFOLDED_NOTES, "more note")):
                for index, note in enumerate(notes[_MAX_UNFOLDED_NOTES:_MAX_NOTES], _MAX_UNFOLDED_NOTES):
                    _show_note(note, file, on_reread, index)
                if len(notes) > _MAX_NOTES:
                    st.caption("The notes on any other column show when it is in the model.")


def _show_note(note: lr.Note, file: FileReference | None, on_reread: OnReread, index: int) -> None:
    icon = ":gray[:material/check:]" if note.routine else ":orange[:material/info:]"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"{icon} {escape_markdown(note)}", width="stretch")
        if file and (alternative := note.alternative):
            label, key = escape_markdown(alternative.label), f"{on_reread.__name__} {index}"
            st.button(label, key=key, on_click=on_reread, args=(file, alternative.options))
