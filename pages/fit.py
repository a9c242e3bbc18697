"""What is the relationship?"""

import streamlit as st

from pages.components.views.common.header import require_analysis
from pages.components.views.common.prediction import show_prediction
from pages.components.views.common.selection import show_selection
from pages.components.views.fit import details
from pages.components.views.fit.overview import show_overview
from pages.components.views.fit.penalized import show_penalty
from pages.components.views.fit.working import show_working
from pages.components.widgets.screens import show_screen_link

analysis = require_analysis(has_missing_offer=True)

with st.container(gap="xsmall"):
    show_overview(analysis)
    show_selection(analysis)
    with st.container(key="fit-details"):
        details.show_coefficients(analysis)
        show_penalty(analysis)
        details.show_term_tables(analysis)
        details.show_holdout_errors(analysis)
        details.show_coefficient_plot(analysis)
        show_screen_link("Effects", "See how the prediction changes with each predictor")
        st.header("Predict", anchor=False)
        show_prediction(analysis)
        show_working(analysis)
        details.show_more_statistics(analysis)
