"""The Simulate screen's experiment on 1,000 samples."""

import streamlit as st

import linreg_core as lr
from linreg_core.charts import repeats as repeat_charts
from linreg_core.report.simulator import (
    COVARIANCE_LABELS,
    describe_bias,
    describe_intervals,
    describe_power,
    describe_truth,
    summarize_repeats,
)
from pages.components.state.session import get_session
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.metrics import show_metrics

MAX_AUTOMATIC_ROWS = 5_000  # larger samples wait for a click


def show_repeats(truth: lr.Synthetic) -> None:
    status = st.empty()
    try:
        repeats = _get_repeats(truth, status)
    except lr.LinregError as error:
        status.info(escape_markdown(error), icon=":material/info:")
        return
    if repeats:
        with status.container():
            show_metrics(summarize_repeats(repeats))
    st.caption(escape_markdown(describe_truth(truth)))
    if repeats:
        _show_sampling_charts(repeats)
    power = repeats.power if repeats else None
    show_chart("How many rows do I need?", repeat_charts.plot_power_curve(truth, power), describe_power(truth, power))


def _get_repeats(truth: lr.Synthetic, status: st.delta_generator.DeltaGenerator) -> lr.Repeats | None:
    """Return the fits, or None while they await a click. The button and the progress bar are shown in `status`."""
    cache, key = get_session().cache, (lr.repeat, truth)
    if truth.n <= MAX_AUTOMATIC_ROWS or key in cache:
        return cache.get_or_compute(key, lambda: lr.repeat(truth))
    if not status.button(f"Draw 1,000 samples of {truth.n:,} rows", type="primary"):
        return None
    return cache.get_or_compute(
        key, lambda: lr.repeat(truth, progress=lambda fraction: status.progress(fraction, "Drawing and fitting"))
    )


def _show_sampling_charts(repeats: lr.Repeats) -> None:
    """Show the classical and the most robust intervals, and then the fitted lines and the slope's distribution."""
    covariance_types = (repeats.covariance_types[0], repeats.covariance_types[-1])
    for column, name in zip(st.columns(2, gap="medium"), covariance_types, strict=True):
        with column:
            figure = repeat_charts.plot_intervals(repeats, name)
            show_chart(f"{COVARIANCE_LABELS[name]} intervals", figure, describe_intervals(repeats, name))
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart("1,000 fitted lines", repeat_charts.plot_fitted_lines(repeats), "Each sample gives its own line.")
    with right:
        hint = f"The vertical line is the true slope. {describe_bias(repeats.truth)}"
        show_chart("The slope from sample to sample", repeat_charts.plot_sampling_distribution(repeats), hint)
