"""The Simulate screen's tabs, and the experiments on a single sample."""

from html import escape
from pathlib import Path

import streamlit as st

import linreg_core as lr
from linreg_core.api import LESSONS, TABS, SimulatorSettings, create_manual_fit_exercise, get_cached_streams
from linreg_core.report.simulator import render_panel
from pages.components.server.simulator_preview import SIMULATOR_PREVIEW_PATH
from pages.components.state.actions import set_simulator_settings
from pages.components.state.session import get_session
from pages.components.views.common.verdicts import format_badges, format_verdict_icon
from pages.components.views.simulate.controls import change_parameters
from pages.components.views.simulate.repeats import show_repeats
from pages.components.views.simulate.toolbar import open_sample
from pages.components.widgets.chart import show_chart
from pages.components.widgets.inputs import bind_widget
from pages.components.widgets.markdown import escape_markdown

_INSTRUCTIONS = {  # by tab
    "line": "Drag a slider in the sidebar, and compare the fitted line with the true one.",
    "break": "Break an assumption in the sidebar, and see whether the residuals and the checks reveal it.",
    "repeat": "Each sample is drawn afresh from the same true model, and fitted.",
    "hand": "Drag either end of your line, or use the sliders, to make the squares as small as you can.",
    "overfit": "Raise the degree, and compare the error on the training rows with that on 1,000 test rows.",
}
_READOUT_HTML = (
    '<div class="simulate-readout"><table aria-label="Estimates beside the truth"></table><p role="status"></p></div>'
)
_READOUT_SCRIPT = "".join(
    (Path(__file__).parents[1] / name).read_text(encoding="utf-8") for name in ("fit/preview.js", "simulate/readout.js")
)


def show_experiment(settings: SimulatorSettings) -> None:
    label = TABS[settings.tab]
    with st.container(key="simulate-tabs"):
        tabs = st.tabs(list(TABS.values()), default=label, **bind_widget("experiment", label, _open_tab))
    with tabs[list(TABS).index(settings.tab)], st.container(gap="xsmall"):
        _show_advice(settings)
        if settings.tab == "repeat":
            show_repeats(settings.truth)
            return
        _show_panel(settings)
        if settings.tab == "break":
            _show_checks(settings.truth)
        elif settings.tab == "hand":
            st.button("Show me the best line", on_click=_solve_exercise)


def _open_tab(label: str) -> None:
    tab = next(tab for tab in TABS if TABS[tab] == label)
    settings, _ = get_session().state.simulator.apply_changes({"tab": tab})
    set_simulator_settings(settings)


def _show_advice(settings: SimulatorSettings) -> None:
    if settings.lesson:
        st.html(f'<p class="simulate-advice is-lesson">{escape(LESSONS[settings.lesson].advice)}</p>')
    else:
        st.html(f'<p class="simulate-advice">{escape(_INSTRUCTIONS[settings.tab])}</p>')


def _show_panel(settings: SimulatorSettings) -> None:
    panel = render_panel(settings)
    for column, chart in zip(st.columns(2, gap="medium"), panel.charts, strict=False):
        with column:
            show_chart(chart.title, chart.figure, chart.hint)
    readout = st.components.v2.component("readout", html=_READOUT_HTML, js=_READOUT_SCRIPT, isolate_styles=False)
    preview_options = {"url": SIMULATOR_PREVIEW_PATH, "request": {"query": settings.to_query_parameters()}}
    readout(
        key="simulator readout", data={"table": panel.table, "remark": panel.remark, "previewOptions": preview_options}
    )


def _show_checks(truth: lr.Synthetic) -> None:
    if truth.n <= len(truth.x):
        return
    card = lr.check(lr.fit(truth.frame(get_cached_streams(truth.seed)), truth.y, truth.x))
    caveat = " No check can detect the confounder." if truth.confounder else ""
    summary = f"{format_verdict_icon(card.verdict)} **{escape_markdown(card.summary)}**{caveat}"
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", key="simulate-checks"):
        st.markdown(f"{summary}  \n{format_badges(card)}", width="stretch")
        if card.alarms and st.button("Fix it", icon=":material/build:", help="Opens it on the Checks screen."):
            open_sample("Checks")


def _solve_exercise() -> None:
    exercise = create_manual_fit_exercise(get_session().state.simulator.truth)
    change_parameters({"my_intercept": round(exercise.intercept, 4), "my_slope": round(exercise.slope, 4)})
