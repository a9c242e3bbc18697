"""`Report`, which joins the selected sections into a document and passes it to the writer of each format."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from numbers import Integral
from pathlib import Path

from linreg_core.data.table import Table
from linreg_core.errors import LinregError
from linreg_core.files import write_atomically
from linreg_core.formatting import join_items, quote_text, to_single_line
from linreg_core.postestimation.requests import EFFECT_TYPES
from linreg_core.report.blocks import Document, DocumentSection, TableBlock
from linreg_core.report.content import ReportContent
from linreg_core.report.sections import SECTIONS, select_sections
from linreg_core.report.sections.base import Section
from linreg_core.report.writers.docx import render_docx
from linreg_core.report.writers.html import render_html, render_html_fragment
from linreg_core.report.writers.md import render_markdown
from linreg_core.report.writers.plain import PLAIN_FORMATS, render_plain
from linreg_core.report.writers.tex import render_latex
from linreg_core.report.writers.xlsx import render_xlsx

_DOCUMENT_WRITERS = {"html": render_html, "docx": render_docx, "tex": render_latex, "md": render_markdown}

DOCUMENT_FORMATS = ("xlsx", *_DOCUMENT_WRITERS)
FORMAT_SUFFIXES = {name: ".txt" if name == "text" else f".{name}" for name in (*PLAIN_FORMATS, *DOCUMENT_FORMATS)}
DIGIT_RANGE = range(2, 16)


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(ReportContent):
    """A report on a fit. `sections` names those that documents include; `ReportContent` has the other fields."""

    sections: Sequence[str] = field(default_factory=lambda: tuple(SECTIONS))

    def __post_init__(self) -> None:
        if not self.has_rows or not isinstance(self.table, Table | None):
            raise LinregError("A report takes the result of fit, and then optionally that of read_table.")
        if unknown := [quote_text(name) for name in self.sections if name not in SECTIONS]:
            raise LinregError(f"A report has no section {join_items(unknown)}. The sections: {', '.join(SECTIONS)}.")
        if not isinstance(self.effects, list | tuple) or not all(
            isinstance(item, EFFECT_TYPES) for item in self.effects
        ):
            raise LinregError(
                f"A report's effects are a list of MarginalMeans, Slopes, Hypothesis or Anova, not {self.effects!r}."
            )
        if not (isinstance(self.digits, Integral) and self.digits in DIGIT_RANGE):
            raise LinregError(
                f"A report has {DIGIT_RANGE[0]} to {DIGIT_RANGE[-1]} significant digits, not {self.digits!r}."
            )

    @cached_property
    def document(self) -> Document:
        """The selected sections that have content, with their tables numbered from 1."""
        table_numbers = count(1)
        document_sections = []
        for section in self._selected_sections:
            blocks = [
                replace(block, number=next(table_numbers)) if isinstance(block, TableBlock) else block
                for block in section.build_blocks(self)
            ]
            if blocks:
                document_sections.append(DocumentSection(section.name, section.heading, blocks))
        title = self.title or f"Regression of {self.fit.spec.response}"
        return Document(to_single_line(title), document_sections)

    def to_bytes(self, file_format: str) -> bytes:
        """Return the file in `file_format`: text, json, csv, xlsx, html, docx, tex or md."""
        if file_format in PLAIN_FORMATS:
            return render_plain(self, file_format)
        if file_format == "xlsx":
            return render_xlsx(self, self._selected_sections)
        if file_format in _DOCUMENT_WRITERS:
            return _DOCUMENT_WRITERS[file_format](self.document)
        raise LinregError(f"There is no format {quote_text(file_format)}. The formats: {', '.join(FORMAT_SUFFIXES)}.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file atomically, in the format that the suffix of `path` names."""
        write_atomically(path, self.to_bytes(infer_format(path, list(FORMAT_SUFFIXES))))

    def _repr_html_(self) -> str:
        return render_html_fragment(self.document)

    @property
    def _selected_sections(self) -> list[Section]:
        return select_sections(self.sections)


def infer_format(path: str | os.PathLike[str], formats: Sequence[str]) -> str:
    """Return the one of `formats` that has the suffix of `path`, ignoring case."""
    formats_by_suffix = {FORMAT_SUFFIXES[name]: name for name in formats}
    suffix = Path(path).suffix.lower()
    if suffix not in formats_by_suffix:
        raise LinregError(f"{quote_text(path)} has no known suffix. End its name in {' or '.join(formats_by_suffix)}.")
    return formats_by_suffix[suffix]
