"""What the Checks screen offers for a ridge or lasso fit, to which the checks do not apply."""

import streamlit as st

from linreg_core.report.overview import build_residual_chart
from pages.components.state.derived import Analysis
from pages.components.views.common.estimator import LEAST_SQUARES, set_estimator
from pages.components.views.common.selection import show_selection
from pages.components.widgets.chart import show_chart


def show_penalized_checks(analysis: Analysis) -> None:
    with st.container(border=True, gap="xsmall"):
        st.subheader("The checks and the sensitivity analysis need least squares", anchor=False)
        st.markdown(
            "They ask whether p-values and intervals can be trusted, and a penalized fit has none. "
            "Judge it by its error on unseen rows, on the Compare screen, and by its residuals below."
        )
        st.button("Switch to least squares", on_click=set_estimator, args=(LEAST_SQUARES,))
    chart = analysis.compute_once(build_residual_chart)
    show_chart(chart.title, chart.figure, chart.hint, analysis.dataset)
    show_selection(analysis)
