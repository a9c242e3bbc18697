"""The full ANOVA table."""

import streamlit as st

import linreg_core as lr
from pages.components.state.derived import Analysis
from pages.components.state.effects import list_requests, set_request
from pages.components.views.common.effect_results import include_in_report, show_effect, show_inference_notice
from pages.components.widgets.inputs import show_select


def show_anova(analysis: Analysis) -> None:
    if show_inference_notice(analysis):
        return
    request = (list_requests(lr.Anova) or [lr.Anova()])[-1]
    include_in_report(request)
    with st.container(horizontal=True):
        show_select(
            "Sums of squares",
            {2: "Type II", 3: "Type III"},
            request.ss_type,
            lambda ss_type: set_request("Change the sums of squares", lr.Anova(ss_type)),
            help="They differ only for a term that is part of an interaction. Type III is the default of SPSS and SAS.",
            width=200,
        )
    show_effect(analysis, request)
