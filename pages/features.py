"""Which predictors should I use, and which matter most?"""

import streamlit as st

from pages.components.state.session import get_session
from pages.components.views.common.exclusions import show_exclusions
from pages.components.views.common.header import show_failure, show_header
from pages.components.views.features.candidates import show_candidates
from pages.components.views.features.importance import show_importance
from pages.components.views.features.search import show_search, show_search_button

TAB_KEY = "features tab"
VIEWS = {"Candidates": show_candidates, "Suggested model": show_search, "Importance": show_importance}

dataset = get_session().current_dataset
with st.container(gap="xsmall"):
    show_failure()
    show_header(dataset.name, dataset.caption, has_pin_button=True)
show_exclusions()
if show_search_button():
    st.session_state[TAB_KEY] = "Suggested model"
for tab, show_view in zip(st.tabs(list(VIEWS), key=TAB_KEY, on_change="rerun"), VIEWS.values(), strict=True):
    if tab.open:
        with tab:
            show_view()
