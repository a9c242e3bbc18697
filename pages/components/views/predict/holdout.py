"""The offer to end a hold-out: once a model has been judged on its test rows, predictions gain from using them too."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import format_count
from pages.components.state.actions import update_model


def show_refit_offer(fit: lr.Fit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if test_count := len(fit.rows.test):
            rows = format_count(test_count, "held-out row")
            st.markdown(f"These predictions come from a fit without the {rows}.", width="stretch")
            st.button("Refit on all rows", on_click=lambda: update_model("Refit on all rows", holdout=None))
