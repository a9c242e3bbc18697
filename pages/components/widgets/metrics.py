"""A row of labelled figures."""

from collections.abc import Sequence

import streamlit as st

from linreg_core.report.result_table import Metric
from pages.components.widgets.markdown import escape_markdown


def show_metrics(metrics: Sequence[Metric]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for metric in metrics:
            st.metric(
                escape_markdown(metric.label), escape_markdown(metric.value), help=metric.help_text, width="content"
            )
