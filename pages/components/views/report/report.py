"""The report's options, downloads and preview, and the analysis as a file and as a script."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core.report.report import DIGIT_RANGE
from linreg_core.report.sections import SECTIONS
from linreg_core.report.writers import html
from pages.components.server.downloads import show_download_button
from pages.components.state.actions import set_report_option
from pages.components.state.derived import Analysis
from pages.components.state.loading import receive_analysis
from pages.components.state.session import get_session
from pages.components.views.common.effect_results import get_effect_result
from pages.components.views.common.options import show_equation_toggle, show_level_select
from pages.components.views.predict.calibration import get_reading_keywords
from pages.components.views.predict.new_rows import get_new_rows
from pages.components.views.report.effects import show_included_effects
from pages.components.widgets.inputs import bind_widget, show_integer_input, show_toggle, show_uploader
from pages.components.widgets.markdown import escape_markdown

# By suffix: the button's label and help text.
_FORMATS = {
    "docx": ("Word", "APA 7 tables and a results paragraph."),
    "xlsx": ("Excel", "Real numbers, every observation, and a sheet that predicts from typed inputs."),
    "html": ("Web page", "One file with interactive charts. It works offline, and prints to PDF."),
    "tex": ("LaTeX", "A whole document with booktabs tables."),
    "md": ("Markdown", "With tables as on GitHub."),
    "csv": ("CSV", "The coefficients at full precision."),
    "json": ("JSON", "Every figure at full precision."),
}
_FORMAT_REMARKS: dict[str | None, str] = {"html": " (web page)", "xlsx": " (Excel)"}
_DEFAULT_OPTIONS = {
    "sections": tuple(SECTIONS),
    "digits": 3,
    "title": "",
    "decimal_comma": False,
    "equation_on_charts": False,
}


def build_report(analysis: Analysis) -> lr.Report:
    """Return the report of the state. Pinned models that cannot be compared are left out, with a warning."""
    choices, options, readings = get_session().choices, _get_options(), get_reading_keywords(analysis)
    new_rows = get_new_rows(analysis)
    effects = [request for request in choices.effects if not isinstance(get_effect_result(analysis, request), lr.Note)]
    report = analysis.cache.get_or_compute(
        (lr.Report, *options.values(), *choices.pinned.items(), repr(choices.new_rows), repr(readings), repr(effects)),
        lambda: lr.Report(
            analysis.fit,
            analysis.dataset.table,
            models=dict(choices.pinned),
            cached_card=analysis.card,
            new_rows=new_rows,
            effects=effects,
            **readings,
            **options,
        ),
    )
    try:
        report.comparison  # noqa: B018
    except lr.LinregError as error:
        st.warning(escape_markdown(f"The pinned models are left out. {error}"), icon=":material/warning:")
        return replace(report, models={})
    return report


def show_report_options(analysis: Analysis) -> None:
    options = _get_options()
    with st.expander("Sections, digits and level"):
        sections = list(options["sections"])
        st.pills(
            "Sections",
            list(SECTIONS),
            selection_mode="multi",
            default=sections,
            format_func=lambda name: SECTIONS[name].heading + _FORMAT_REMARKS.get(SECTIONS[name].only_format, ""),
            help="Models are those that are pinned. Predictions are those made on the Predict screen.",
            **bind_widget("Sections", sections, partial(set_report_option, "sections")),
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                "Title",
                options["title"],
                placeholder=f"Regression of {analysis.fit.spec.response}",
                width=320,
                **bind_widget("Title", options["title"], partial(set_report_option, "title")),
            )
            set_digits = partial(set_report_option, "digits")
            show_integer_input(
                "Significant digits", options["digits"], set_digits, DIGIT_RANGE[0], DIGIT_RANGE[-1], width=160
            )
            show_level_select("Level of the intervals", width=180)
        show_toggle(
            "CSV with semicolons and decimal commas",
            options["decimal_comma"],
            partial(set_report_option, "decimal_comma"),
            help="For an Excel that writes 1,5 for one and a half. It holds for every CSV of this data.",
        )
        show_equation_toggle()
    show_included_effects(analysis)


def show_downloads(report: lr.Report) -> None:
    with st.container(horizontal=True):
        for suffix, (label, help_text) in _FORMATS.items():
            show_download_button(
                label,
                f"coefficients.{suffix}" if suffix == "csv" else f"report.{suffix}",
                partial(report.to_bytes, suffix),
                help=help_text,
                type="primary" if suffix in ("docx", "xlsx", "html") else "secondary",
            )


def show_preview(report: lr.Report) -> None:
    body = html.render_html_body(
        report.document, lambda chart: f'<p class="note">Chart, in the web page: {escape(chart.title)}</p>', 2
    )
    st.container(border=True, width=860).html(body)


def show_saving(report: lr.Report) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("The file holds every choice, and none of the rows. Rerun it on new data with:")
        st.code("linreg fit next-month.csv --analysis analysis.json --output report.xlsx", None, wrap_lines=True)
        show_download_button(
            "Save the analysis", "analysis.json", lambda: lr.SavedAnalysis.of(report).to_bytes(), type="primary"
        )
    with right:
        help_text = "Upload its data before or after. The sidebar's upload box takes an analysis too."
        show_uploader("Open a saved analysis", "analysis file", _receive_analysis_file, help=help_text)


def show_script(report: lr.Report) -> None:
    script = lr.script(lr.SavedAnalysis.of(report))
    st.code(script, "python")
    show_download_button("Download the script", "analysis.py", script.encode)


def _get_options() -> Mapping[str, Any]:
    options: dict[str, Any] = {**_DEFAULT_OPTIONS, **get_session().choices.report_options}
    return options | {"sections": tuple(options["sections"])}


def _receive_analysis_file(_: str, content: bytes) -> None:
    receive_analysis(content)
