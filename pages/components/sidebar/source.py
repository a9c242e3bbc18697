"""The controls for where the data comes from."""

import streamlit as st

import linreg_core as lr
from pages.components.server.storage import MAX_STORED_FILE_BYTES, forget_session
from pages.components.sidebar.synthetic import show_synthetic_controls
from pages.components.state.actions import dismiss_failure, update_state
from pages.components.state.loading import receive_upload
from pages.components.state.session import get_session
from pages.components.widgets.inputs import bind_widget, show_select, show_uploader
from pages.components.widgets.markdown import escape_markdown

_SOURCE_LABELS = {"example": "Example", "synthetic": "Synthetic", "upload": "Your file"}


def show_source_controls() -> None:
    state = get_session().state
    with st.container(gap="xsmall"):
        show_uploader(
            "Upload a file",
            "data file",
            receive_upload,
            help="CSV, TSV or other text, Excel, OpenDocument, Parquet, SPSS or Stata; also in a zip or gzip file. "
            "Or a saved analysis.",
        )
        if st.button("Or paste cells", icon=":material/content_paste:", type="tertiary"):
            _show_paste_dialog()
        sources = [source for source in _SOURCE_LABELS if source != "upload" or state.upload]
        st.segmented_control(
            "Data source",
            sources,
            default=state.source,
            format_func=_SOURCE_LABELS.__getitem__,
            required=True,
            label_visibility="collapsed",
            width="stretch",
            wrap=False,
            **bind_widget("Data source", state.source, lambda source: _change_data(source=source)),
        )
        if state.source == "example":
            titles = {name: example.title for name, example in lr.EXAMPLES.items()}
            show_select(
                "Example", titles, state.example, lambda name: _change_data(example=name), label_visibility="collapsed"
            )
        elif state.source == "upload" and state.upload:
            _show_file_in_use(state.upload.name)
    if state.source == "synthetic":
        show_synthetic_controls()


def show_forget_button() -> None:
    session = get_session()
    if session.history.undo_steps or session.state.choices or session.failure:
        st.button(
            "Forget my data",
            icon=":material/delete:",
            type="tertiary",
            on_click=forget_session,
            help=f"This tab keeps your analysis, and files of up to {MAX_STORED_FILE_BYTES // 10**6} MB, until it is "
            "closed. This removes them now, from the browser and the server. It cannot be undone.",
        )


def _show_file_in_use(name: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="file-in-use"):
        st.markdown(f":material/description: {escape_markdown(name)}", width="stretch")
        st.button(
            "Close the file",
            type="tertiary",
            on_click=lambda: _change_data(source="example", upload=None, upload_scope=""),
        )


def _change_data(**changes: object) -> None:
    dismiss_failure()
    update_state("Change the data", **changes)


@st.dialog("Paste cells", width="medium")
def _show_paste_dialog() -> None:
    with st.form("paste", border=False):
        placeholder = "Copy the cells in a spreadsheet, with their header, and paste them here."
        key = f"pasted cells {get_session().token}"  # so that forgetting the data forgets them too
        text = st.text_area("Cells", height=260, placeholder=placeholder, key=key, persist_state="session")
        if st.form_submit_button("Use these cells", type="primary") and text:
            receive_upload("Pasted cells", text.encode(errors="replace"))
            st.rerun()
