"""What every screen has around it: navigation, styles, the stored analysis, its data, and the sidebar."""

from pathlib import Path

import streamlit as st

from linreg_core.api import format_ranges, quote_text
from linreg_core.report.writers import html
from pages.components.server.storage import (
    MAX_STORED_FILE_BYTES,
    is_awaiting_state,
    list_awaited_digests,
    synchronize_storage,
)
from pages.components.sidebar.model import show_model_controls
from pages.components.sidebar.source import show_forget_button, show_source_controls
from pages.components.state.loading import load_requested_file
from pages.components.state.reading import UnusableFileError
from pages.components.state.session import Session, get_session
from pages.components.views.common.header import show_failure, show_header
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import PAGES_DIRECTORY, SCREEN_ICONS, create_page

_DIRECTORY = Path(__file__).parent
_STYLES = "".join(path.read_text(encoding="utf-8") for path in sorted((_DIRECTORY / "styles").glob("*.css")))


def run_dashboard() -> None:
    page = _set_up_navigation()
    hidden = st.container(key="hidden", height=1, border=False)
    hidden.html(f"<style>{_STYLES}{html.REPORT_CSS}</style>")
    hidden.html(f'<script type="module">{html.CHART_DOWNLOAD_SCRIPT}</script>', unsafe_allow_javascript=True)
    session, status, uses_data = get_session(), st.empty(), page.title != "Simulate"
    if uses_data and not is_awaiting_state():
        _load_data(session, status)
    with hidden:
        synchronize_storage()
    if is_awaiting_state() or (uses_data and list_awaited_digests(session)):
        status.caption("Restoring this tab's work…")
        return
    status.empty()
    if not uses_data:
        page.run()
        return
    with st.sidebar:
        show_source_controls()
        if session.dataset:
            show_model_controls()
        show_forget_button()
    if session.dataset or (session.failure and page.title == "Data"):
        page.run()
    else:
        _show_file_prompt(session)


def _set_up_navigation() -> st.Page:
    # The icon is a file of our own, because Streamlit fetches emoji and Material page icons from outside.
    icon = str(_DIRECTORY / "icon.svg")
    st.set_page_config(page_title="Linreg", page_icon=icon, layout="wide", initial_sidebar_state=330)
    st.logo(str(_DIRECTORY / "logo.svg"), icon_image=icon, size="large")
    # The default page has only the path /.
    fit_alias = st.Page(PAGES_DIRECTORY / "fit.py", title="Fit", url_path="fit", visibility="hidden")
    return st.navigation([*map(create_page, SCREEN_ICONS), fit_alias], position="top")


def _load_data(session: Session, status: st.delta_generator.DeltaGenerator) -> None:
    previous = session.dataset
    load_requested_file(status.progress)
    try:
        current = session.load_dataset(status.progress)
    except UnusableFileError as error:  # a stored file that an earlier release could read
        session.failure, current = error.failure, None
        session.set_dataset(None)
    session.release_unused_files()
    if previous and current and previous.scope == current.scope and previous.origin != current.origin:
        rows = session.choices.exclusions.get(previous.origin)
        if rows and not session.excluded_rows:
            message = f"The exclusion of {format_ranges('row', rows)} belongs to the earlier data, and returns with it."
            st.toast(message, duration="long")


def _show_file_prompt(session: Session) -> None:
    file = session.state.upload
    assert file
    show_failure()
    show_header(file.name)
    if file.size > MAX_STORED_FILE_BYTES:
        cause = f"The browser keeps files of up to {MAX_STORED_FILE_BYTES // 10**6} MB, and this one is larger."
    else:
        cause = "The browser has not kept a copy of this file."
    message = f"{cause} Upload {quote_text(file.name)} again in the sidebar. Your analysis is kept, and applies to it."
    st.info(escape_markdown(message), icon=":material/upload_file:")
