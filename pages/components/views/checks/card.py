"""The report card, its fixes, and what the latest fix changed."""

from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
import streamlit as st

import linreg_core as lr
from linreg_core.api import SUBSAMPLE_ROWS, get_row_numbers
from linreg_core.charts.diagnostics import diagnostic, has_diagnostic
from linreg_core.report.checks import format_statistics, get_verdict_labels
from linreg_core.report.comparison import build_contrast_table, summarize_estimates
from pages.components.state.actions import adopt_spec
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.views.common.options import show_time_select
from pages.components.views.common.verdicts import format_badge, format_badges, format_verdict_icon
from pages.components.widgets.chart import draw_chart, select_rows
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_table

# What each check asks, and how to read its plot.
_HELP_TEXTS = {
    "linearity": (
        "Whether the model has the shape of the data.",
        "The smoother, or each group's line, should stay near zero.",
    ),
    "constant_variance": (
        "Whether rows scatter equally about the fit. Unequal scatter is heteroscedasticity.",
        "The smoother should be level.",
    ),
    "independence": (
        "Whether one row's error predicts a later one's. That is autocorrelation, and their distance is the lag.",
        "Most bars should stay within the grey band.",
    ),
    "normality": ("Whether the residuals follow a bell curve.", "Most points should stay within the grey envelope."),
    "collinearity": (
        "Whether predictors overlap. A VIF is the factor by which that inflates a coefficient's variance.",
        "Bars should end before the line at 10.",
    ),
    "influence": (
        "Whether a few outliers decide the result. Leverage is how unusual a row's predictors are.",
        "Rows to the right pull hardest. Dashes mark a Cook's distance of 0.5.",
    ),
}


@dataclass(frozen=True)
class AppliedFix:
    """The `labels` of consecutive fixes, and the figures from before the last. It is cached by the model it gave."""

    labels: tuple[str, ...]
    verdicts: dict[str, str]
    estimates: dict[str, str]


def show_card_summary(card: lr.Card) -> None:
    with st.container(border=True, gap="xsmall"):
        st.subheader(f"{format_verdict_icon(card.verdict)} {escape_markdown(card.summary)}", anchor=False)
        st.markdown(format_badges(card))


def show_applied_fix(analysis: Analysis) -> None:
    with st.container():
        if not (applied := _find_applied_fix(analysis)):
            return
        *earlier_labels, label = applied.labels
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**Applied:** {escape_markdown(label)}. **Undo**, above, takes it back.")
            if earlier_labels:
                st.caption(f"Already in place before it: {escape_markdown('; '.join(earlier_labels))}.")
            left, right = st.columns([2, 3], gap="medium")
            with left:
                verdicts = {"Before": applied.verdicts, "After": get_verdict_labels(analysis.card)}
                show_table(build_contrast_table("Check", verdicts), "Checks before and after")
            with right:
                estimates = {"Before": applied.estimates, "After": summarize_estimates(analysis.fit)}
                show_table(build_contrast_table("Figure", estimates), "Estimates before and after")


def show_checks(analysis: Analysis) -> None:
    """Alarms come first."""
    card = analysis.card
    checks = [*card.alarms, *(check for check in card if not check.is_alarm)]
    for start in range(0, len(checks), 2):
        for column, check in zip(st.columns(2, border=True), checks[start : start + 2], strict=True):
            with column:
                _show_check(analysis, check)
    if analysis.fit.row_count > SUBSAMPLE_ROWS:
        st.caption(f"Shapes are judged on a random sample of {SUBSAMPLE_ROWS:,} or more rows. All else uses every row.")


def _show_check(analysis: Analysis, check: lr.Check) -> None:
    help_text, hint = _HELP_TEXTS[check.name]
    card = analysis.card
    with st.container(gap="xsmall"):
        st.subheader(f"{check.title} {format_badge(check)}", anchor=False, help=help_text)
        st.markdown(escape_markdown(check.seen))
        st.markdown(escape_markdown(check.consequence))
        with st.container(horizontal=True, gap="xsmall"):
            for index, fix in enumerate(check.fixes):
                st.button(
                    escape_markdown(fix.label),
                    key=f"fix {check.name} {fix.label}",
                    type="primary" if index == 0 and check is card.alarms[0] else "secondary",
                    on_click=_apply_fix,
                    args=(fix,),
                )
            if check.rows:
                label = "Show the rows" if len(check.rows) > 1 else "Show the row"
                st.button(label, key=f"rows {check.name}", on_click=_select_row_numbers, args=(check.rows,))
        if has_diagnostic(card, check.name):
            figure = analysis.cache.get_or_compute(check, lambda: _plot_check(card, check.name))
            draw_chart(check.title, figure, hint, analysis.dataset)
        if check.name == "independence":
            show_time_select("Order the rows by")
        expander = st.expander("Statistics", key=f"statistics {check.name}", on_change="rerun", type="compact")
        if expander.open:
            expander.caption(escape_markdown(format_statistics(check, card.fit) or "There are none for this fit."))


def _plot_check(card: lr.Card, name: str) -> go.Figure:
    return diagnostic(card, name).update_layout(height=290, margin={"t": 14})


def _select_row_numbers(row_numbers: tuple[int, ...]) -> None:
    select_rows(np.flatnonzero(np.isin(get_row_numbers(get_session().current_dataset.table.frame), row_numbers)))


def _find_applied_fix(analysis: Analysis) -> AppliedFix | None:
    """Return the fix that gave this model, if it is the latest change."""
    session = get_session()
    applied, steps = (
        session.cache.get((AppliedFix, analysis.dataset.origin, analysis.fit.spec)),
        session.history.undo_steps,
    )
    return applied if isinstance(applied, AppliedFix) and steps and steps[-1].label == applied.labels[-1] else None


def _apply_fix(fix: lr.Fix) -> None:
    session = get_session()
    if not (analysis := session.analysis):
        return
    earlier = _find_applied_fix(analysis)
    labels = (*earlier.labels, fix.label) if earlier else (fix.label,)
    applied = AppliedFix(labels, get_verdict_labels(analysis.card), summarize_estimates(analysis.fit))
    session.cache[AppliedFix, analysis.dataset.origin, fix.spec] = applied
    adopt_spec(fix.label, fix.spec)
