"""Converts a worksheet to delimited text, so that it is read as the same sheet saved as CSV would be.

This module runs in the child process of `isolation`.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any

lazy import python_calamine as calamine

from linreg_core.data.reader import limits
from linreg_core.data.reader.formats.isolation import create_damage_error, create_size_error
from linreg_core.data.reader.formats.sheet_markup import Position, SheetMarkup, read_markup
from linreg_core.data.reader.tokens import UNIT_SEPARATOR
from linreg_core.errors import ReadError
lazy from linreg_core.data.lookup import find_name

_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_NUMERIC_TEXT = re.compile(r"\W{0,2}\d[\d.,\s]*\W?")
_SAMPLE_CELLS = 20_000


@dataclass
class SheetText:
    """A sheet's cells and markup. Rows count from 1, as lines do, and columns from 0 at the left of `text`.

    If the sheet cannot be read, `error` says why, and `sheet_names` still lists the choices.
    """

    sheet_names: list[str]
    name: str | None = None
    text: bytes = b""
    hidden_lines: list[int] = field(default_factory=list)
    uncalculated_cells: list[Position] = field(default_factory=list)
    percent_columns: set[int] = field(default_factory=set)
    fraction_columns: set[int] = field(default_factory=set)  # those with a stored number that is not whole
    is_markup_known: bool = True
    error: ReadError | None = None


def convert_sheet(content: bytes, given_name: str | None, default_name: str | None) -> SheetText:
    """Convert the sheet `given_name`; or else `default_name`, if it exists; or else the first with numbers."""
    if _is_encrypted(content):
        raise _create_password_error()
    with _translate_calamine_errors():
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    result = SheetText([sheet.name for sheet in sheets])
    names = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible] or result.sheet_names
    try:
        if given_name is not None and given_name not in result.sheet_names:
            given_name = find_name(given_name, result.sheet_names, ReadError, "sheet")
        if (name := given_name or default_name) in result.sheet_names:
            names = [str(name)]
        is_ods = b"opendocument" in content[:100]  # for which calamine reports no merged cells
        sheet = _choose_sheet(book, names, is_ods, result)
        markup = read_markup(content, sheet.name)
        _write_text(sheet, markup, markup.merged_ranges if is_ods else sheet.merged_cell_ranges, result)
    except ReadError as error:
        result.error = error
    return result


def _is_encrypted(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return _ENCRYPTED_STREAM in content
    archive, manifest = zipfile.ZipFile(io.BytesIO(content)), "META-INF/manifest.xml"
    return manifest in archive.namelist() and b"encryption-data" in archive.read(manifest)


def _create_password_error() -> ReadError:
    return ReadError("The workbook is locked with a password. Save a copy without one.")


@contextmanager
def _translate_calamine_errors() -> Iterator[None]:
    """Report what calamine raises for a bad file. It must enclose nothing but calls into calamine."""
    try:
        yield
    except calamine.PasswordError as error:
        raise _create_password_error() from error
    except BaseException as error:
        if not (isinstance(error, calamine.CalamineError | OSError) or type(error).__name__ == "PanicException"):
            raise
        raise (create_size_error if "limit exceeded" in str(error) else create_damage_error)("workbook") from error


def _choose_sheet(book: Any, names: Sequence[str], is_ods: bool, result: SheetText) -> Any:
    """Return the first of `names` that has several rows of numbers, or else the one that comes nearest."""
    best_score, best_sheet = -1, None
    for result.name in names:
        with _translate_calamine_errors():
            sheet = book.get_sheet_by_name(result.name, load_merged_cells=not is_ods)
        row_count, column_count = (index + 1 for index in sheet.end or (0, 0))
        limits.check_shape(row_count, column_count, limits.MAX_SHEET_CELLS)
        with _translate_calamine_errors():
            rows = sheet.to_python(nrows=max(5, _SAMPLE_CELLS // column_count))
        score = 3 * sum(sum(map(_is_numeric, row)) > 1 for row in rows) + min(2, sheet.height)
        if score > best_score:
            best_score, best_sheet = score, sheet
        if score > 9:
            break
    if best_sheet is None:
        raise ReadError("The workbook has no worksheet. Choose one with a table of cells.")
    result.name = best_sheet.name
    return best_sheet


def _write_text(
    sheet: Any, markup: SheetMarkup, merged_ranges: Sequence[tuple[Position, Position]], result: SheetText
) -> None:
    left, text = sheet.start[1] if sheet.start else 0, io.StringIO()
    writer = csv.writer(text, delimiter=UNIT_SEPARATOR, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    columns = set(range(sheet.width))
    uncalculated = dict[int, list[int]]()
    for row_index, column in markup.uncalculated_cells:
        uncalculated.setdefault(row_index, []).append(column)
        result.uncalculated_cells.append((row_index + 1, column - left))

    def format_rows() -> Iterator[list[Any]]:
        for row_index, cells in enumerate(
            sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.end else ()
        ):
            row = list(map(_format_cell, cells))
            for column in markup.percent_columns.get(row_index, ()):
                if 0 <= column - left < len(row) and type(cells[column - left]) in (int, float):
                    row[column - left] = f"{Decimal(f'{cells[column - left]:.15g}').scaleb(2):f}%"
                    result.percent_columns.add(column - left)
            result.fraction_columns |= {
                column for column in columns - result.fraction_columns if type(row[column]) is float
            }
            for column in uncalculated.get(row_index, ()):
                if 0 <= column - left < len(row):
                    row[column - left] = None
            yield row

    for row in _fill_merged_cells(format_rows(), merged_ranges, left):
        writer.writerow(row if row != [None] else [""])
        limits.check_unpacked_size(text.tell())  # one long string can be shared by any number of cells
    result.text, result.is_markup_known = text.getvalue().encode(errors="replace"), markup.is_known
    result.hidden_lines = [row_index + 1 for row_index in markup.hidden_rows]


def _format_cell(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell  # a sheet stores 2018 as 2018.0
    if type(cell) is timedelta:
        minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell < timedelta(0) else clock
    return cell.value if type(cell) is calamine.CellError else cell


def _fill_merged_cells(
    rows: Iterator[list[Any]], merged_ranges: Sequence[tuple[Position, Position]], left: int
) -> Iterator[list[Any]]:
    """Repeat a cell that is merged down one column in each of its rows that has a number."""
    starts, open_ranges = dict[int, list[tuple[int, int]]](), list[tuple[int, int, Any]]()
    for (top, first_column), (bottom, last_column) in merged_ranges:
        if first_column == last_column >= left:
            starts.setdefault(top, []).append((first_column - left, bottom))
    for row_index, row in enumerate(rows):
        open_ranges = [(column, bottom, value) for column, bottom, value in open_ranges if bottom >= row_index]
        for column, _, value in open_ranges if open_ranges and any(map(_is_numeric, row)) else ():
            row[column] = value if row[column] is None else row[column]
        open_ranges += [
            (column, bottom, row[column]) for column, bottom in starts.get(row_index, ()) if column < len(row)
        ]
        yield row


def _is_numeric(cell: object) -> bool:
    return bool(_NUMERIC_TEXT.fullmatch(cell)) if isinstance(cell, str) else cell is not None
