"""A registered section reaches every output, and one result table gives every rendering."""

import io
import json

import openpyxl
import pytest

import linreg_core as lr
from linreg_core import cli
from linreg_core.report import glossary
from linreg_core.report.blocks import make_paragraph
from linreg_core.report.calibration import build_sample_table
from linreg_core.report.comparison import build_comparison_table
from linreg_core.report.report import DOCUMENT_FORMATS
from linreg_core.report.result_table import CellKind, Column, ResultTable
from linreg_core.report.screen_table import build_screen_table
from linreg_core.report.sections import SECTIONS
from linreg_core.report.sections.base import Section
from tests.report.parsers import parse_html, parse_tables


def build_custom_table(content):
    columns = [
        Column("column", "Column", "Response", CellKind.TEXT),
        Column("count", "Rows", "Count", CellKind.COUNT),
        Column("ratio", "Ratio", "Third"),
    ]
    return ResultTable([{"column": content.fit.spec.y, "count": content.fit.summary.n, "ratio": 1 / 3}], columns)


class CustomSection(Section):
    name = "custom"
    heading = "Counts & <ratios>"

    def build_blocks(self, content):
        yield build_custom_table(content).to_block("Custom Table", content.digits)
        yield make_paragraph("A custom paragraph.")

    def build_text(self, content):
        return {"custom": build_custom_table(content).to_text()}

    def build_json(self, content):
        return {"custom": build_custom_table(content).records}


@pytest.fixture
def report(tips, monkeypatch):
    """A report with the default sections, after `CustomSection` is registered."""
    monkeypatch.setitem(SECTIONS, CustomSection.name, CustomSection())
    return lr.Report(lr.fit(tips, "tip", "total_bill"))


@pytest.mark.parametrize("file_format", DOCUMENT_FORMATS)
def test_a_registered_section_appears_in_every_document_format(report, file_format):
    expected_row = ["tip", 244, pytest.approx(1 / 3, rel=1e-15)] if file_format == "xlsx" else ["tip", "244", "0.333"]
    tables = parse_tables(report.to_bytes(file_format), file_format)
    assert [["Response", "Count", "Third"], expected_row] in [table[:2] for table in tables]


def test_the_heading_of_a_registered_section_is_escaped_and_names_its_sheet(report):
    for file_format in ("html", "md"):
        assert (
            parse_html(report.to_bytes(file_format), file_format).find_all("h2")[-1].get_text() == CustomSection.heading
        )
    assert r"\subsection*{Counts \& \textless{}ratios\textgreater{}}" in report.to_bytes("tex").decode()
    sheet = openpyxl.load_workbook(io.BytesIO(report.to_bytes("xlsx")))[CustomSection.heading]
    assert "A custom paragraph." in [cell.value for cell in sheet["A"]]


def test_a_registered_section_appears_in_text_and_json(report):
    assert report.to_bytes("text").decode().endswith("Column  Rows   Ratio\ntip      244  0.3333\n")
    assert json.loads(report.to_bytes("json"))["custom"] == [{"column": "tip", "count": 244, "ratio": 1 / 3}]


def test_the_command_accepts_a_registered_section(report, tmp_path, capsys):
    report.fit.frame.to_csv(path := tmp_path / "tips.csv", index=False)
    assert cli.main(["fit", str(path), "--y=tip", "--x=size", "--format=md", "--sections", "custom"]) == 0
    tables = parse_tables(capsys.readouterr().out.encode(), "md")
    assert tables == [[["Response", "Count", "Third"], ["tip", "244", "0.333"]]]


def test_help_text_belongs_to_a_statistic_and_not_to_a_predictor_of_the_same_name(tips):
    table = build_comparison_table(lr.compare(tips.rename(columns={"size": "AIC"}), [lr.Spec("tip", ("AIC",))]))
    indices = [index for index, cells in enumerate(table.text_rows) if cells[0] == "AIC"]
    assert [table.row_help_texts.get(index) for index in indices] == [None, glossary.AIC]


def test_a_predictor_with_the_label_of_another_column_does_not_replace_it(tips):
    fit = lr.fit(tips.assign(Reading=tips["total_bill"].to_numpy()), "tip", "Reading")
    columns = build_screen_table(build_sample_table(fit, lr.inverse_predict(fit, [3.0]))).columns
    assert [column.label for column in columns[:3]] == ["Reading", "Replicates", "Reading"]
    assert columns[0].cells == ["3"]
