"""The top of each screen: the data's name, undo and redo, pinning, and why there is no fit if there is none."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import SPSS, STATA, quote_text
from pages.components.state.actions import MAX_PINNED, find_pinned_name, pin_model, redo_change, undo_change
from pages.components.state.derived import Analysis
from pages.components.state.loading import dismiss_pending_analysis
from pages.components.state.session import get_session
from pages.components.views.common.absorb_offer import show_absorb_offer
from pages.components.views.common.exclusions import show_exclusions
from pages.components.views.common.missing import show_missing_offer
from pages.components.views.common.notes import show_notes
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import show_screen_link


def require_analysis(has_pin_button: bool = True, has_missing_offer: bool = False) -> Analysis:
    """Show the header, and return the current fit. If there is none, show the cause and end the run.

    Without `has_missing_offer`, the remedies for missing values show only if there is no fit.
    """
    session = get_session()
    dataset = session.current_dataset
    with st.container(gap="xsmall"):
        show_failure()
        show_header(dataset.name, dataset.caption, has_pin_button)
        with st.container():  # present even when empty, so that the elements after it keep their positions
            if has_missing_offer:
                show_missing_offer()
                show_absorb_offer()
    try:
        analysis = session.fit_model()
    except lr.LinregError as error:
        session.analysis = None
        if not has_missing_offer:
            show_missing_offer()
        show_exclusions()
        st.warning(escape_markdown(error), icon=":material/warning:")
        show_notes([note for note in dataset.table.notes if not note.routine], dataset.file)
        show_screen_link("Data", "See the data and its filters")
        st.stop()
    show_exclusions(analysis.fit)
    return analysis


def show_header(title: str, caption: str = "", has_pin_button: bool = False) -> None:
    get_session().data_name = title
    _show_pending_analysis()
    with st.container(gap=None, key="header"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.title(escape_markdown(title), anchor=False, width="stretch")
            show_history_buttons()
            if has_pin_button:
                show_pin_button()
        if caption:
            st.caption(escape_markdown(caption))


def show_history_buttons() -> None:
    history = get_session().history
    for name, steps, on_click in (("Undo", history.undo_steps, undo_change), ("Redo", history.redo_steps, redo_change)):
        st.button(
            name,
            key=name,
            icon=f":material/{name.lower()}:",
            type="tertiary",
            disabled=not steps,
            help=escape_markdown(f"{name}: {steps[-1].label}" if steps else f"There is nothing to {name.lower()}."),
            on_click=on_click,
        )


def show_pin_button(is_primary: bool = False) -> None:
    session = get_session()
    try:
        name, is_complete = find_pinned_name(session.model.to_spec()), True
    except lr.LinregError:
        name, is_complete = None, False
    is_full = len(session.choices.pinned) >= MAX_PINNED and not name
    is_clicked = st.button(
        escape_markdown(f"Pinned as {name}") if name else "Pin this model",
        key="pin",
        icon=":material/push_pin:",
        type="primary" if is_primary else "tertiary",
        disabled=bool(name) or is_full or not is_complete,
        help=f"Up to {MAX_PINNED} models can be pinned. Remove one on the Compare screen."
        if is_full
        else "The Compare screen shows pinned models side by side, and can return to any of them.",
    )
    if is_clicked:  # not a callback, which could run before that of a field whose edit this click commits
        pin_model()
        st.rerun()


def show_failure() -> None:
    session = get_session()
    if not (failure := session.failure):
        return
    ending = " The earlier data is still in use." if session.dataset else ""
    message = f"{quote_text(failure.file.name)} was not loaded. {failure.message}{ending}"
    st.error(escape_markdown(message), icon=":material/error:")
    receipt = failure.receipt
    if receipt.format in (SPSS, STATA) or receipt.encoding or receipt.sheets or failure.table:
        show_screen_link("Data", "See the file, and change how it is read")


def _show_pending_analysis() -> None:
    session = get_session()
    saved, sentences = session.pending_analysis, [session.open_error]
    if saved:
        name = quote_text(saved.files[0][0]) if saved.files else "its data"
        sentences.append(f"Upload {name}, or a file with the same columns, and the analysis will open.")
    if not any(sentences):
        return
    show_message = st.warning if session.open_error else st.info
    show_message(escape_markdown(" ".join(sentences).strip()), icon=":material/folder_open:")
    label = "Never mind the analysis" if saved else "Never mind"
    st.button(label, on_click=dismiss_pending_analysis, type="tertiary", icon=":material/close:")
