"""The top of the Fit screen: the finding, the verdict of the checks, and the two main plots."""

import time
from dataclasses import asdict
from pathlib import Path

import streamlit as st

from linreg_core.report.overview import build_finding, build_main_chart, build_residual_chart
from pages.components.server.fit_preview import FIT_PREVIEW_PATH
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.views.common.notes import show_analysis_notes
from pages.components.views.common.options import show_equation_toggle
from pages.components.views.common.verdicts import show_verdict
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown

_FINDING_SCRIPT = "".join(
    Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("preview.js", "finding.js")
)
_FINDING_HTML = (
    '<div class="finding"><h2></h2><dl></dl><div class="finding-equation">'
    '<code></code><button type="button" aria-expanded="false" hidden></button></div></div>'
)
_MAX_EDIT_PREVIEW_ROWS = 200_000  # above this, fitting twice costs more time than the preview saves
_ALL_PREDICTORS = ""  # no column has an empty name


def show_overview(analysis: Analysis) -> None:
    """The checks run last, so that they delay nothing else. Their verdict has a reserved line above the plots."""
    finding_container = st.container(border=True, gap=None, key="finding")
    with st.container(key="fit-notes"):
        show_analysis_notes(analysis)
    with st.container(gap="xsmall"):
        with st.container(
            horizontal=True, horizontal_alignment="right", vertical_alignment="center", key="plot-options"
        ):
            predictor = _show_predictor_choice(analysis)
            show_equation = show_equation_toggle()
        charts = (
            analysis.compute_once(build_main_chart, analysis.dataset.truth, predictor, show_equation),
            analysis.compute_once(build_residual_chart),
        )
        for column, chart in zip(st.columns(2, gap="medium"), charts, strict=True):
            with column:
                show_chart(chart.title, chart.figure, chart.hint, analysis.dataset)
    with finding_container:
        _show_finding(analysis, predictor, show_equation)
        with st.container(key="verdict", horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            show_verdict(analysis.card)


def _show_predictor_choice(analysis: Analysis) -> str | None:
    """Return the predictor whose effect plot replaces the chart of the whole model, if the user has chosen one."""
    with st.container():  # present even when empty, so that the toggle keeps its position
        if len(predictors := analysis.fit.spec.predictors) == 1:
            return None
        choice = st.pills(
            "Predictor to plot",
            (_ALL_PREDICTORS, *predictors),
            default=_ALL_PREDICTORS,
            required=True,
            format_func=lambda name: escape_markdown(name) if name else "Whole model",
            key=f"plotted predictor {analysis.dataset.scope}",
            label_visibility="collapsed",
            persist_state="session",
            wrap=False,
        )
    return choice if choice in predictors else None


def _show_finding(analysis: Analysis, predictor: str | None, show_equation: bool) -> None:
    """`predictor` and `show_equation` are those of the main chart, which a preview must match."""
    preview_options = {
        "url": FIT_PREVIEW_PATH,
        "request": {"token": get_session().token, "predictor": predictor, "show_equation": show_equation},
        "allowsEdits": len(analysis.fit.frame) <= _MAX_EDIT_PREVIEW_ROWS,
        "runTime": time.monotonic(),  # makes every rerun update the component, which ends a preview
    }
    data = {"finding": asdict(analysis.compute_once(build_finding)), "previewOptions": preview_options}
    component = st.components.v2.component("finding", html=_FINDING_HTML, js=_FINDING_SCRIPT, isolate_styles=False)
    component(key="finding text", data=data)
