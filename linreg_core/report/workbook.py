"""Builds an Excel workbook in memory, and writes long frames column by column."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
lazy import xlsxwriter

from linreg_core.data.series import is_datetime, is_numeric, to_days, to_numbers
from linreg_core.formatting import to_single_line

MAX_SHEET_ROWS = 1_048_575  # beneath the header
UNIX_EPOCH_SERIAL = 25_569  # Excel's day number of 1970-01-01

_MAX_CELL_LENGTH = 32_767
_CHUNK_CELL_COUNT = 2_000_000


class WorkbookBuilder:
    """Wraps an XlsxWriter workbook in which no text is converted to a formula or a link.

    XlsxWriter takes half a minute for a million rows. So it writes only the header of a frame, and `to_bytes` inserts
    the rows as XML that polars generates.
    """

    def __init__(self) -> None:
        options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
        self._buffer = io.BytesIO()
        self._workbook = xlsxwriter.Workbook(self._buffer, options)
        self._formats: dict[object, Any] = {}
        self._frames_by_member: dict[str, tuple[pd.DataFrame, list[Any]]] = {}

    def add_sheet(self, name: str) -> Any:
        """Return a new XlsxWriter worksheet that prints one page wide."""
        sheet = self._workbook.add_worksheet(name)
        sheet.fit_to_pages(1, 0)
        return sheet

    def get_format(self, **properties: Any) -> Any:
        """Return the XlsxWriter format with `properties`. Equal requests share one format."""
        key = tuple(sorted(properties.items()))
        if key not in self._formats:
            self._formats[key] = self._workbook.add_format(properties)
        return self._formats[key]

    def add_frame(self, name: str, frame: pd.DataFrame) -> None:
        """Add `frame` as a sheet. Rows past `MAX_SHEET_ROWS` continue on sheets named as in "Observations 2 of 3"."""
        starts = range(0, max(len(frame), 1), MAX_SHEET_ROWS)
        column_formats = [self.get_format(num_format=_choose_number_format(column)) for _, column in frame.items()]
        header_format = self.get_format(bold=True, bottom=1, align="right")
        for number, start in enumerate(starts, 1):
            sheet = self.add_sheet(name if len(starts) == 1 else f"{name} {number} of {len(starts)}")
            for index, (label, column_format) in enumerate(zip(frame.columns, column_formats, strict=True)):
                sheet.write_string(0, index, to_single_line(label), header_format)
                sheet.set_column(index, index, min(max(len(str(label)) + 2, 13), 40), column_format)
            sheet.freeze_panes(1, 0)
            member_name = f"xl/worksheets/sheet{sheet.index + 1}.xml"
            self._frames_by_member[member_name] = frame.iloc[start : start + MAX_SHEET_ROWS], column_formats

    def to_bytes(self) -> bytes:
        """Close the workbook and return the .xlsx file."""
        self._workbook.close()
        output = io.BytesIO()
        with (
            zipfile.ZipFile(self._buffer) as source,
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name in source.namelist():
                with archive.open(name, "w") as member:
                    if name in self._frames_by_member:
                        member.writelines(_insert_rows(source.read(name), *self._frames_by_member[name]))
                    else:
                        member.write(source.read(name))
        return output.getvalue()


def _insert_rows(sheet_xml: bytes, frame: pd.DataFrame, column_formats: list[Any]) -> Iterator[bytes]:
    """Yield `sheet_xml` in chunks, with the rows of `frame` after its header row."""
    head, closing_tag, tail = sheet_xml.partition(b"</sheetData>")
    yield head.replace(b'1"/><sheetViews>', b'%d"/><sheetViews>' % (len(frame) + 1))  # the last row in <dimension>
    chunk_size = max(1, _CHUNK_CELL_COUNT // frame.shape[1])
    for start in range(0, len(frame), chunk_size):
        chunk = frame.iloc[start : start + chunk_size]
        cells = [
            _encode_cells(chunk.iloc[:, index], column_format.xf_index)
            for index, column_format in enumerate(column_formats)
        ]
        rows = pl.select(pl.concat_str(pl.lit("<row>"), *cells, pl.lit("</row>")))
        buffer = io.BytesIO()
        rows.write_csv(buffer, include_header=False, quote_style="never", line_terminator="")
        yield buffer.getvalue()
    yield closing_tag + tail


def _choose_number_format(column: pd.Series) -> str:
    if not is_datetime(column):
        return "General"
    has_times = np.nan_to_num(to_days(column) % 1).any()
    return "yyyy-mm-dd hh:mm:ss" if has_times else "yyyy-mm-dd"


def _encode_cells(column: pd.Series, style_index: int) -> pl.Expr:
    """Return the <c> element of each cell in `column`."""
    if column.dtype == bool:
        codes = pl.lit(pl.Series(column.to_numpy())).cast(pl.Int8)
        return codes.replace_strict([0, 1], ['<c t="b"><v>0</v></c>', '<c t="b"><v>1</v></c>'])
    if is_datetime(column):
        return _encode_numbers(pl.Series(to_days(column) + UNIX_EPOCH_SERIAL), f'<c s="{style_index}">')
    has_long_ids = column.dtype.kind in "iu" and column.abs().max() >= 10**15  # Excel keeps 15 digits of a number
    if is_numeric(column) and not has_long_ids:
        return _encode_numbers(pl.Series(to_numbers(column)), "<c>")
    text = pl.lit(pl.Series(pl.from_pandas(column.astype("str")))).str.slice(0, _MAX_CELL_LENGTH)
    text = text.str.replace_all(r"[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]", " ")  # illegal in XML
    text = text.str.replace_all(r"_(x[0-9A-Fa-f]{4}_)", "_x005F_$1")  # Excel reads _x0041_ as a character escape
    text = text.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
    return pl.format('<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>', text).fill_null("<c/>")


def _encode_numbers(values: pl.Series, opening_tag: str) -> pl.Expr:
    numbers = pl.lit(values)
    return (
        pl.when(numbers.is_finite()).then(pl.format(opening_tag + "<v>{}</v></c>", numbers)).otherwise(pl.lit("<c/>"))
    )
