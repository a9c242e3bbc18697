"""Parses the tables of each document format into rows of cells, with a library other than the one that wrote it."""

import io
import re
import zipfile
from xml.etree import ElementTree

import openpyxl
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def parse_html(content, file_format):
    """Return the element tree of an "html" file, or of the HTML that an "md" file renders to."""
    text = content.decode()
    return BeautifulSoup(MarkdownIt().enable("table").render(text) if file_format == "md" else text, "html.parser")


def parse_tables(content, file_format):
    """Return each table as a list of rows, the header first. In a workbook, each sheet is one table."""
    if file_format in ("html", "md"):
        return [_parse_html_table(table) for table in parse_html(content, file_format).find_all("table")]
    if file_format == "docx":
        body = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml"))
        return [_parse_word_table(table) for table in body.iter(f"{WORD_NAMESPACE}tbl")]
    if file_format == "tex":
        tables = re.findall(r"\\toprule\n(.*?)\n\\end\{longtable\}", content.decode(), re.DOTALL)
        return [[_parse_latex_row(line) for line in table.splitlines() if " & " in line] for table in tables]
    return [[list(row) for row in sheet.values] for sheet in openpyxl.load_workbook(io.BytesIO(content))]


def parse_coefficient_rows(content, file_format):
    """Return the rows of term, B, SE, β, t, p, LL and UL."""
    return next(table for table in parse_tables(content, file_format) if table[0][:3] == ["Term", "B", "SE"])[1:]


def _parse_html_table(table):
    return [[cell.get_text() for cell in row.find_all(["th", "td"])] for row in table.find_all("tr")]


def _parse_word_table(table):
    rows = table.iter(f"{WORD_NAMESPACE}tr")
    return [["".join(cell.itertext()) for cell in row.iter(f"{WORD_NAMESPACE}tc")] for row in rows]


def _parse_latex_row(line):
    row = line.rpartition(r" \\")[0].replace(r"\textless", "<").replace(r"\textgreater", ">")
    return [re.sub(r"\\textit|[${}]", "", cell) for cell in row.split(" & ")]
