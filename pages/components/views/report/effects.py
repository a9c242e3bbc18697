"""The results of the Effects screen that the report includes, each with a button that removes it."""

from functools import partial

import streamlit as st

import linreg_core as lr
from linreg_core.report.effects import describe_request
from pages.components.state.derived import Analysis
from pages.components.state.effects import remove_request
from pages.components.state.session import get_session
from pages.components.views.common.effect_results import get_effect_result
from pages.components.widgets.markdown import escape_markdown


def show_included_effects(analysis: Analysis) -> None:
    requests = get_session().choices.effects
    with st.container(gap="xsmall"):  # present even when empty, so that the elements after it keep their positions
        if not requests:
            return
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("From the Effects screen:", width="content")
            for index, request in enumerate(requests):
                st.button(
                    escape_markdown(describe_request(request)),
                    key=f"remove effect {index}",
                    icon=":material/close:",
                    help="Remove it from the report",
                    on_click=partial(remove_request, request),
                )
        for request in requests:
            if isinstance(note := get_effect_result(analysis, request), lr.Note):
                st.warning(escape_markdown(note), icon=":material/warning:")
