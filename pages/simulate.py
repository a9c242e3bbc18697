"""How does regression behave when I know the truth?"""

import streamlit as st

from pages.components.state.session import get_session
from pages.components.views.simulate.controls import show_controls
from pages.components.views.simulate.experiments import show_experiment
from pages.components.views.simulate.toolbar import show_toolbar
from pages.components.views.simulate.url import apply_link, show_link_warning

apply_link()
settings = get_session().state.simulator
with st.sidebar:
    show_controls(settings)
show_toolbar(settings)
show_link_warning()
show_experiment(settings)
