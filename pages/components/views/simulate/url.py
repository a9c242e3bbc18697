"""Reads the simulator's settings from the page's URL. controls.js writes them there."""

from collections import deque

import streamlit as st

from linreg_core.api import SimulatorSettings
from pages.components.state.actions import set_simulator_settings
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown

_KNOWN_QUERIES_KEY = "simulator known queries"
_LINK_KEY = "simulator link"  # the settings of the latest link, and the messages about its invalid parameters
_MAX_KNOWN_QUERIES = 10_000
_MAX_MESSAGES = 5


def register_query(query: dict[str, str]) -> bool:
    """Record that the browser has had `query` in this session, and return whether it is new."""
    known_queries = st.session_state.setdefault(_KNOWN_QUERIES_KEY, deque(maxlen=_MAX_KNOWN_QUERIES))
    if query in known_queries:
        return False
    known_queries.append(query)
    return True


def apply_link() -> None:
    """Replace the settings with the URL's if it is a link. A known query is not one, and can lag behind the state."""
    query = st.query_params.to_dict()
    if query and register_query(query):
        settings, messages = SimulatorSettings.from_query_parameters(query)
        set_simulator_settings(settings)
        st.session_state[_LINK_KEY] = settings, messages


def show_link_warning() -> None:
    """Show which parameters of the latest link were ignored, until the settings change."""
    settings, messages = st.session_state.get(_LINK_KEY, (None, []))
    with st.container():
        if messages and settings == get_session().state.simulator:
            text = f"Part of this link is not usable. {' '.join(messages[:_MAX_MESSAGES])}"
            st.warning(escape_markdown(text), icon=":material/warning:")
