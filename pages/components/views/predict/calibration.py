"""Inverse prediction: from typed readings of the response to the predictor, through a calibration curve."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import linreg_core as lr
from linreg_core.api import get_column_name, is_calibration
from linreg_core.report.calibration import build_sample_table, encode_samples_csv, summarize_calibration
from pages.components.server.downloads import show_download_button, uses_decimal_comma
from pages.components.state.actions import update_choices
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.widgets.inputs import bind_widget, show_decimal_input, show_integer_input
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.metrics import show_metrics
from pages.components.widgets.table import show_table


def show_calibration(analysis: Analysis) -> None:
    fit, choices = analysis.fit, get_session().choices
    if not is_calibration(fit):
        st.info("Calibration (inverse prediction) needs one predictor, a column of numbers.", icon=":material/info:")
        return
    left, right = st.columns([1, 2], gap="medium")
    with left:
        st.text_area(
            escape_markdown(f"Readings of {fit.spec.y}"),
            choices.readings,
            placeholder="One sample a line: its name, if any, and then its replicates.",
            help="Type, or paste from a spreadsheet. A header line is optional.",
            height=150,
            **bind_widget("Readings", choices.readings, partial(_set_choice, "readings")),
        )
        help_text = "If you typed the mean of several readings, give their number. It narrows the interval."
        on_change = partial(_set_choice, "replicate_count")
        show_integer_input("Each is the mean of", choices.replicate_count, on_change, 1, help=help_text)
        if _needs_weight(fit):
            on_change = partial(_set_choice, "reading_weight")
            show_decimal_input("A reading's weight", choices.reading_weight, on_change, low=0, is_optional=True)
    with right:
        try:
            samples = _estimate_samples(analysis)
        except lr.LinregError as error:
            st.error(escape_markdown(error), icon=":material/error:")
        else:
            if len(samples):
                show_table(build_sample_table(fit, samples), "Samples")
                build_content = partial(encode_samples_csv, fit, samples, uses_decimal_comma())
                show_download_button("Download CSV", "samples.csv", build_content, type="primary")
    metrics, sentences = analysis.compute_once(summarize_calibration)
    with st.container(border=True):
        show_metrics(metrics)
        st.markdown("  \n".join(map(escape_markdown, sentences)))


def get_reading_keywords(analysis: Analysis) -> dict[str, Any]:
    """Return the typed readings as keywords of `Report`. There are none unless this fit can answer them."""
    choices, weight = get_session().choices, _get_weight(analysis.fit)
    try:
        if choices.readings:
            _estimate_samples(analysis)
    except lr.LinregError:
        return {}
    return {"readings": choices.readings, "replicates": choices.replicate_count, "reading_weight": weight}


def _estimate_samples(analysis: Analysis) -> pd.DataFrame:
    choices, fit = get_session().choices, analysis.fit
    readings, replicates, weight = choices.readings, choices.replicate_count, _get_weight(fit)
    return analysis.cache.get_or_compute(
        (lr.inverse_predict, readings, replicates, weight),
        lambda: lr.inverse_predict(fit, readings, replicates=replicates, weight=weight),
    )


def _set_choice(name: str, value: object) -> None:
    update_choices("Change the readings", **{name: value})


def _get_weight(fit: lr.Fit) -> float | None:
    return get_session().choices.reading_weight if _needs_weight(fit) else None


def _needs_weight(fit: lr.Fit) -> bool:
    return fit.spec.weights is not None and get_column_name(fit.spec.weights) != fit.spec.predictors[0]
