"""The sensitivity analysis of one coefficient."""

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.report.checks import build_robustness_table, describe_robustness_methods, get_robustness_choices
from pages.components.state.session import get_session
from pages.components.widgets.chart import draw_chart
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_table

# A larger model waits for a click.
MAX_AUTOMATIC_CELLS, MAX_AUTOMATIC_TERMS = 50_000, 25


@st.fragment
def show_robustness() -> None:
    if not (analysis := get_session().analysis):
        return
    fit = analysis.fit
    st.header("Does my conclusion hold?", anchor=False)
    labels = analysis.compute_once(get_robustness_choices)
    choice = st.selectbox("Coefficient", list(labels), format_func=labels.__getitem__, width=400)
    term = choice or None
    key, slot, term_count = (lr.robustness, term), st.empty(), fit.design_info.coefficient_count
    is_automatic = fit.row_count * term_count <= MAX_AUTOMATIC_CELLS and term_count <= MAX_AUTOMATIC_TERMS
    if not (is_automatic or key in analysis.cache or slot.button("Estimate it in five ways", type="primary")):
        return
    progress = None if is_automatic else lambda fraction: slot.progress(fraction, "Resampling and refitting")
    try:
        result = analysis.cache.get_or_compute(key, lambda: lr.robustness(analysis.card, term, progress=progress))
    except lr.LinregError as error:
        slot.info(escape_markdown(error), icon=":material/info:")
        return
    slot.subheader(escape_markdown(result.sentence), anchor=False)
    hint = "The more the intervals agree, the less the result depends on one method."
    draw_chart("Five ways", charts.forest(result), hint)
    show_table(build_robustness_table(result), "Five ways")
    st.caption("  \n".join(map(escape_markdown, describe_robustness_methods(result))))
