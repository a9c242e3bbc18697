"""A requested effect on the screen, from the same tables that the report has."""

from functools import partial

import streamlit as st

import linreg_core as lr
from linreg_core.api import Effect, to_upper_initial
from linreg_core.report.effects import EffectResult, EffectTable, try_effect_result
from linreg_core.report.serialization import encode_csv
from pages.components.server.downloads import show_download_button, uses_decimal_comma
from pages.components.state.derived import Analysis
from pages.components.state.effects import record_viewed_request
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import show_screen_link
from pages.components.widgets.table import show_table


def get_effect_result(analysis: Analysis, request: Effect) -> EffectResult | lr.Note:
    """Return the result, or the note on why `request` does not suit the model."""
    return analysis.cache.get_or_compute(repr(request), lambda: try_effect_result(analysis.fit, request))


def show_inference_notice(analysis: Analysis) -> bool:
    """Say so if the fit has no standard errors, and return whether that is the case."""
    if analysis.fit.is_penalized:
        st.info("This needs standard errors, which ridge and lasso do not have. Choose least squares in the sidebar.")
    return analysis.fit.is_penalized


def include_in_report(request: Effect) -> None:
    if record_viewed_request(request):
        st.rerun()  # the state is sent to the browser before a screen is drawn


def show_effect(analysis: Analysis, request: Effect, chart_title: str = "", chart_hint: str = "") -> None:
    result = get_effect_result(analysis, request)
    if isinstance(result, lr.Note):
        st.warning(escape_markdown(result.parameters["reason"]), icon=":material/warning:")
        return
    if result.summary:
        st.markdown(f"**{escape_markdown(''.join(result.summary))}**")
    if chart := result.chart:
        show_chart(chart_title, analysis.cache.get_or_compute(chart, chart.draw_figure), chart_hint)
    for item in result.tables:
        _show_effect_table(item)
    show_screen_link("Report", "This is in the report, where you can remove it")


def _show_effect_table(item: EffectTable) -> None:
    name = "ANOVA" if item.key == "anova" else item.key.replace("_", " ")
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.header(escape_markdown(item.title), anchor=False)
            build_csv = partial(encode_csv, item.frame, uses_decimal_comma())
            show_download_button(f"CSV of the {name}", f"{name.replace(' ', '-')}.csv", build_csv)
        show_table(item.table, to_upper_initial(name))
        for note in item.notes:
            if not note.routine:
                st.markdown(f":orange[:material/info:] {escape_markdown(note)}")
        if sentences := [str(note) for note in item.notes if note.routine]:
            st.caption(escape_markdown(" ".join(sentences)))
