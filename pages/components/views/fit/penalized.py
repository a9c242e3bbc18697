"""The kept predictors and the coefficient path of a ridge or lasso fit."""

import plotly.graph_objects as go
import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.report.penalized import describe_kept_predictors
from pages.components.state.derived import Analysis
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown


def show_penalty(analysis: Analysis) -> None:
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if not analysis.fit.is_penalized:
            return
        st.header("What the penalty does", anchor=False)
        st.markdown(escape_markdown(analysis.compute_once(describe_kept_predictors)))
        hint = "Each slope shrinks as the penalty grows. The vertical line is this fit's penalty."
        show_chart(f"{analysis.fit.spec.estimator.public_name} path", analysis.compute_once(_plot_path), hint)


def _plot_path(fit: lr.Fit) -> go.Figure:
    return charts.penalty_path(lr.compute_penalty_path(fit))
