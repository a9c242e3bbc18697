"""The tables and further charts of a fit, below its main plots."""

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.api import format_percent
from linreg_core.charts.fit import MAX_PLOTTED_TERMS
from linreg_core.report import tables
from pages.components.server.downloads import show_download_button, uses_decimal_comma
from pages.components.state.derived import Analysis
from pages.components.widgets.chart import show_chart
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.metrics import show_metrics
from pages.components.widgets.screens import show_screen_link
from pages.components.widgets.table import show_table


def show_coefficients(analysis: Analysis) -> None:
    fit, dataset = analysis.fit, analysis.dataset
    report = lr.Report(fit, dataset.table, decimal_comma=uses_decimal_comma())
    with st.container(gap="xsmall", key="coefficients"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.header("Coefficients", anchor=False)
            show_download_button("Download CSV", "coefficients.csv", lambda: report.to_bytes("csv"), type="primary")
            show_screen_link("Report", "Word, Excel and more")
        show_table(analysis.compute_once(tables.build_coefficient_table, dataset.truth), "Coefficients")
        sentences = [
            f"Fitted on {tables.describe_fitted_rows(fit)}.",
            *(str(note) for note in fit.notes if note.routine),
            "A relationship between columns does not show that one causes the other.",
        ]
        st.caption(escape_markdown(" ".join(sentences)))


def show_term_tables(analysis: Analysis) -> None:
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if (slopes := analysis.compute_once(tables.build_simple_slopes_table)).records:
            st.header("Simple slopes", anchor=False)
            show_table(slopes, "Simple slopes")
            st.caption("The interaction as one predictor's slope or difference at values of the other.")
        if tables.has_anova(analysis.fit):
            st.header("ANOVA: a test for each predictor", anchor=False)
            show_table(analysis.compute_once(tables.build_anova_table), "ANOVA")
            st.caption(
                "Type II: what each adds to all the others, leaving out the interactions that it is part of. "
                "The unique share is the R² that only it accounts for."
            )


def show_holdout_errors(analysis: Analysis) -> None:
    with st.container():
        if analysis.fit.spec.holdout:
            st.header("Training and test error", anchor=False)
            show_table(analysis.compute_once(tables.build_holdout_table), "Training and test error")
            st.caption("Test error is the fairer guide to new rows. Its R² is undefined if the test rows never vary.")


def show_coefficient_plot(analysis: Analysis) -> None:
    fit, spec = analysis.fit, analysis.fit.spec
    with st.container():
        if len(spec.predictors) == 1:
            return
        hint = "" if fit.is_penalized else f"With {format_percent(spec.level)} confidence intervals. "
        hint += "A numeric term is shown per standard deviation, so that terms in different units can be compared."
        if fit.design_info.coefficient_count - spec.intercept > MAX_PLOTTED_TERMS:
            hint += f" These are the largest {MAX_PLOTTED_TERMS}."
        show_chart("Coefficient plot", analysis.compute_once(charts.coefficients), hint)


def show_more_statistics(analysis: Analysis) -> None:
    expander = st.expander("More statistics", key="more statistics", on_change="rerun")
    if expander.open:
        with expander:
            show_metrics(tables.build_secondary_metrics(analysis.fit))
            show_table(analysis.compute_once(tables.build_standardized_table), "Standardized coefficients")
