"""What calamine does not report about a worksheet: percent formats, hidden rows, and formulas without a result.

Positions count from 0. This module runs in the child process of `isolation`.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from xml.parsers import expat
lazy from xml.etree import ElementTree

lazy import xlrd

type Position = tuple[int, int]
type Attributes = dict[str, str]

_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_CELL_REFERENCE = re.compile(r"([A-Z]+)(\d+)")
# A hidden row, and a formula that no value follows. Each starts with a literal, which makes the search fast.
_NO_VALUE = rb"(?!\s*<(?:\w+:)?v>[^<])"
_XLSX_FEATURES = [
    re.compile(pattern) for pattern in (rb"hidden=.(?:1|true)", rb"f>(?=<|\s)" + _NO_VALUE, rb"f t=[^>]*/>" + _NO_VALUE)
]
_MAX_REPEAT = 2**20


@dataclass
class SheetMarkup:
    """`merged_ranges` is for OpenDocument only. `is_known` is false for a format whose markup cannot be read."""

    percent_columns: dict[int, list[int]] = field(default_factory=dict)  # by row
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated_cells: list[Position] = field(default_factory=list)
    merged_ranges: list[tuple[Position, Position]] = field(default_factory=list)
    is_known: bool = True


def read_markup(content: bytes, sheet_name: str) -> SheetMarkup:
    """Return the markup of a sheet that calamine has read. A fault in the markup alone does not stop the read."""
    if not content.startswith(b"PK"):
        return _read_xls_markup(content, sheet_name)
    archive = zipfile.ZipFile(io.BytesIO(content))
    try:
        if "content.xml" in archive.namelist():
            return _OdsParser(sheet_name).parse_xml(archive.read("content.xml"))
        if "xl/workbook.xml" in archive.namelist():
            return _read_xlsx_markup(archive, sheet_name)
    except expat.ExpatError, ElementTree.ParseError:
        pass
    return SheetMarkup(is_known=False)


def _is_percent_format(format_code: str) -> bool:
    return "%" in _FORMAT_LITERAL.sub("", format_code)


def _read_xls_markup(content: bytes, sheet_name: str) -> SheetMarkup:
    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO())
        sheet = book.sheet_by_name(sheet_name)
    except Exception:  # xlrd raises any type for a record that it does not expect
        return SheetMarkup(is_known=False)
    percent_formats = {key for key, entry in book.format_map.items() if _is_percent_format(entry.format_str or "")}
    percent_styles = {index for index, style in enumerate(book.xf_list) if style.format_key in percent_formats}
    markup = SheetMarkup(hidden_rows=sorted(row for row, info in sheet.rowinfo_map.items() if info.hidden))
    for row in range(sheet.nrows if percent_styles else 0):
        if columns := [column for column, cell in enumerate(sheet.row(row)) if cell.xf_index in percent_styles]:
            markup.percent_columns[row] = columns
    return markup


def _read_xlsx_markup(archive: zipfile.ZipFile, sheet_name: str) -> SheetMarkup:
    members = {name.lower(): name for name in archive.namelist()}

    def find_elements(member: str, path: str) -> list[Attributes]:
        root = ElementTree.fromstring(archive.read(members[member]) if member in members else "<empty/>")
        return [{key.rpartition("}")[2]: value for key, value in element.items()} for element in root.iterfind(path)]

    sheets = {sheet.get("name"): sheet.get("id") for sheet in find_elements("xl/workbook.xml", "{*}sheets/{*}sheet")}
    targets = {link.get("Id"): link.get("Target", "") for link in find_elements("xl/_rels/workbook.xml.rels", "*")}
    member = posixpath.normpath(posixpath.join("/xl", targets.get(sheets.get(sheet_name), ""))).lstrip("/").lower()
    if member not in members:
        return SheetMarkup(is_known=False)
    codes = {
        entry.get("numFmtId"): entry.get("formatCode", "") for entry in find_elements("xl/styles.xml", "{*}numFmts/*")
    }
    formats = [style.get("numFmtId") for style in find_elements("xl/styles.xml", "{*}cellXfs/*")]
    percent_styles = {
        str(index)
        for index, key in enumerate(formats)
        if (_is_percent_format(codes[key]) if key in codes else key in _BUILT_IN_PERCENT_FORMATS)
    }
    xml = archive.read(members[member])
    calculation = find_elements("xl/workbook.xml", "{*}calcPr")
    is_stale = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in calculation) and b"</f>" in xml
    if not (percent_styles or is_stale or any(pattern.search(xml) for pattern in _XLSX_FEATURES)):
        return SheetMarkup()
    parser = _XlsxParser(percent_styles)
    markup = parser.parse_xml(xml)
    if is_stale and not parser.has_results:  # XlsxWriter stores 0 for every formula
        markup.uncalculated_cells += parser.zero_cells
    return markup


class _Parser:
    """Calls `start_element` with names that have no namespace prefix."""

    def __init__(self) -> None:
        self.markup, self.row, self.column, self.expat = SheetMarkup(), -1, -1, expat.ParserCreate()

    def parse_xml(self, xml: bytes) -> SheetMarkup:
        self.expat.StartElementHandler = lambda name, attributes: self.start_element(
            name.rpartition(":")[2], attributes
        )
        self.expat.Parse(xml, True)
        return self.markup

    def start_element(self, name: str, attributes: Attributes) -> None:
        raise NotImplementedError


class _XlsxParser(_Parser):
    def __init__(self, percent_styles: set[str]) -> None:
        super().__init__()
        self.percent_styles, self.cell, self.result = percent_styles, dict[str, str](), list[str]()
        self.zero_cells, self.has_results = list[Position](), False
        self.reference, self.offset = "", 0  # the last cell reference in the row, and the cells since

    def start_element(self, name: str, attributes: Attributes) -> None:
        if name == "c":
            self.cell = attributes
            self.reference, self.offset = (
                (attributes["r"], 0) if "r" in attributes else (self.reference, self.offset + 1)
            )
            if attributes.get("s", "0") in self.percent_styles:
                self.markup.percent_columns.setdefault(self.row, []).append(self._get_column())
        elif name == "row":
            number = attributes.get("r", "")
            self.row, self.reference, self.offset = int(number) - 1 if number.isdecimal() else self.row + 1, "", 0
            if attributes.get("hidden") in ("1", "true"):
                self.markup.hidden_rows.append(self.row)
        elif name == "f" and self.cell:
            self.result, self.expat.EndElementHandler = [], self._handle_formula_end
        elif name == "v" and self.expat.EndElementHandler:
            self.expat.CharacterDataHandler = self.result.append

    def _handle_formula_end(self, name: str) -> None:
        self.expat.CharacterDataHandler = None
        if name.rpartition(":")[2] != "c":
            return
        result, position = "".join(self.result), (self.row, self._get_column())
        if result == "0":
            self.zero_cells.append(position)
        elif result or self.cell.get("t") == "str":  # whose result can be the empty string
            self.has_results = True
        else:
            self.markup.uncalculated_cells.append(position)
        self.cell, self.expat.EndElementHandler = {}, None

    def _get_column(self) -> int:
        number = 0
        for letter in match[1] if (match := _CELL_REFERENCE.fullmatch(self.reference)) else "":
            number = 26 * number + ord(letter) - ord("A") + 1
        return number + self.offset - 1


class _OdsParser(_Parser):
    def __init__(self, sheet_name: str) -> None:
        super().__init__()
        self.sheet_name, self.is_active, self.rows = sheet_name, False, range(0)

    def start_element(self, name: str, attributes: Attributes) -> None:
        if name == "table":
            self.is_active, self.rows = attributes.get("table:name") == self.sheet_name, range(0)
        elif self.is_active and name == "table-row":
            self.rows = range(self.rows.stop, self.rows.stop + _get_count(attributes, "rows-repeated"))
            self.column = 0
            if attributes.get("table:visibility") in ("collapse", "filter") and self.rows.start < _MAX_REPEAT:
                self.markup.hidden_rows += self.rows
        elif self.is_active and name in ("table-cell", "covered-table-cell"):
            self._add_cell(attributes)

    def _add_cell(self, attributes: Attributes) -> None:
        columns = range(self.column, self.column + _get_count(attributes, "columns-repeated"))
        value_type, first_row, self.column = attributes.get("office:value-type"), self.rows.start, columns.stop
        if value_type == "percentage":
            for row in self.rows:
                self.markup.percent_columns.setdefault(row, []).extend(columns)
        if "table:formula" in attributes and value_type is None:
            self.markup.uncalculated_cells.append((first_row, columns.start))
        if (row_span := _get_count(attributes, "rows-spanned")) > 1:
            end = first_row + row_span - 1, columns.start + _get_count(attributes, "columns-spanned") - 1
            self.markup.merged_ranges.append(((first_row, columns.start), end))


def _get_count(attributes: Attributes, name: str) -> int:
    count = attributes.get(f"table:number-{name}", "1")
    return min(int(count), _MAX_REPEAT) if count.isdecimal() else 1
