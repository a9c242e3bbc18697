"""Each predictor's share of R² in the current model, with its spread under resampling."""

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.report.selection import build_importance_table, describe_importance
from pages.components.state.session import get_session
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_table

RESAMPLE_COUNT = 100

# A larger model is resampled only after a click.
_MAX_AUTOMATIC_CELLS, _MAX_AUTOMATIC_COEFFICIENTS = 100_000, 16


def show_importance() -> None:
    try:
        analysis = get_session().fit_model()
        table = analysis.compute_once(lr.compute_importance)
    except lr.LinregError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return
    fit, chart_container, slot = analysis.fit, st.container(), st.empty()
    count, key = fit.design_info.coefficient_count, (lr.compute_importance, RESAMPLE_COUNT, "resamples")
    is_automatic = fit.row_count * count <= _MAX_AUTOMATIC_CELLS and count <= _MAX_AUTOMATIC_COEFFICIENTS
    if is_automatic or key in analysis.cache or slot.button("Show the spread under resampling"):
        table = analysis.cache.get_or_compute(
            key,
            lambda: lr.compute_importance(
                fit, resamples=RESAMPLE_COUNT, progress=lambda fraction: slot.progress(fraction, "Resampling")
            ),
        )
        slot.empty()
    with chart_container:
        hint = describe_importance(fit, RESAMPLE_COUNT if "low" in table else 0)
        show_chart("Share of R²", charts.importance(table), hint)
    show_table(build_importance_table(table), "Importance")
