"""Writes text, JSON and CSV, which a streamed fit also supports. They do not depend on a report's `sections`."""

from collections.abc import Mapping, Sequence
from typing import Any

from linreg_core.report.content import ReportContent
from linreg_core.report.penalized import omit_inference_columns
from linreg_core.report.sections import SECTIONS, select_sections
from linreg_core.report.sections.base import Section
from linreg_core.report.sections.methods import MethodsSection
from linreg_core.report.serialization import encode_csv, format_json
from linreg_core.report.tables import describe_fitted_rows

PLAIN_FORMATS = ("text", "json", "csv")

# These keys come first, in this order, which is not that of the sections. Other keys follow in section order.
_TEXT_ORDER = (
    "finding",
    "equation",
    "terms",
    "summary",
    "simple_slopes",
    "anova",
    "effects",
    "holdout",
    "models",
    "checks",
)
_JSON_ORDER = (
    *("response", "level", "finding", "equation", "terms", "summary", "anova", "standardized", "simple_slopes"),
    *("checks", "excluded", "notes", "methods", "holdout", "models"),
)


def render_plain(content: ReportContent, file_format: str, with_methods: bool = True) -> bytes:
    """Return the file in one of `PLAIN_FORMATS`. Unless `with_methods`, text omits the methods and their notes."""
    if file_format == "csv":
        return _render_csv(content)
    sections = [section for section in select_sections(SECTIONS) if content.has_rows or not section.needs_rows]
    if file_format == "json":
        return _render_json(content, sections)
    if not with_methods:
        sections = [section for section in sections if section.name != MethodsSection.name]
    return _render_text(content, sections)


def _render_text(content: ReportContent, sections: Sequence[Section]) -> bytes:
    """Return text for a terminal, with the screen's digits, which are more than a document's."""
    parts: dict[str, str] = {}
    for section in sections:
        parts |= section.build_text(content)
    return ("\n\n".join(_sort_entries(parts, _TEXT_ORDER).values()) + "\n").encode()


def _render_json(content: ReportContent, sections: Sequence[Section]) -> bytes:
    """Return every result at full precision, under its name in the Python API."""
    entries: dict[str, Any] = {"response": content.fit.spec.response, "level": content.fit.spec.level}
    for section in sections:
        entries |= section.build_json(content)
    return format_json(_sort_entries(entries, _JSON_ORDER)).encode()


def _render_csv(content: ReportContent) -> bytes:
    """Return the coefficients at full precision, with the row counts and the notes so that the file stands alone."""
    fit = content.fit
    notes = [" ".join(map(str, content.notes))] + [""] * (len(fit.terms) - 1)
    frame = fit.terms.assign(
        level=fit.spec.level, response=fit.spec.response, fitted_on=describe_fitted_rows(fit), notes=notes
    )
    return encode_csv(omit_inference_columns(fit, frame), content.decimal_comma)


def _sort_entries[T](entries: Mapping[str, T], first_keys: Sequence[str]) -> dict[str, T]:
    return {key: entries[key] for key in (*first_keys, *entries) if key in entries}
