"""`Grid`: delimited text, with its first and last records in Python and its body in polars."""

import codecs
import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import polars as pl

from linreg_core.data.reader import limits
from linreg_core.data.reader.formats.engine import EnginePlan, count_bytes, is_parse_exact
from linreg_core.data.reader.formats.records import (
    HEAD_BYTES,
    Record,
    get_first_lines,
    has_balanced_quotes,
    iterate_records,
)
from linreg_core.data.reader.formats.source import Content, MappedFile
from linreg_core.data.reader.tokens import count_filled
from linreg_core.errors import ReadError

_HEAD_RECORDS, _HEAD_CELLS, _MIN_RECORDS = 1_000, 6_000, 12
_TAIL_RECORDS, _TAIL_CELLS, _TAIL_BYTES = 300, 3_000, 2**16
_ZLIB_SIGNATURES = (b"x^", b"x\xda")  # polars takes a header such as "x^2" for the start of zlib data
_ENGINE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class Body:
    """A row for each record. `stray_quote_rows` and `long_rows` are indices; the latter have too many cells."""

    frame: pl.DataFrame
    stray_quote_rows: list[int] = field(default_factory=list)
    long_rows: list[int] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Grid:
    """UTF-8 text and its separator.

    Attributes:
        min_head: The number of records that `head` must extend beyond.
        original: The aligned text that `text` was made from, line for line.
        short_lines: The lines of `original` that lack a cell, with no alignment to show which.
    """

    text: Content
    separator: str
    min_head: int = 0
    original: bytes = b""
    short_lines: tuple[int, ...] = ()

    @cached_property
    def head(self) -> list[Record]:
        """The first records: fewer of a wide table."""
        records, filled_count = list[Record](), 0
        for record in iterate_records(get_first_lines(self.text, HEAD_BYTES), self.separator):
            limits.check_shape(1, len(record.cells) - record.cells[-1:].count(""))
            records.append(record)
            filled_count += count_filled(record.cells) if len(records) > self.min_head else 0
            if len(records) - self.min_head >= (_MIN_RECORDS if filled_count > _HEAD_CELLS else _HEAD_RECORDS):
                break
        return records

    def get_tail(self, first: int) -> list[Record]:
        """Return the last records, but none before index `first`."""
        width = max(len(record.cells) for record in self.head)
        record_count, head_end = (
            max(_MIN_RECORDS, min(_TAIL_RECORDS, _TAIL_CELLS // max(1, width))),
            self.get_offset(len(self.head)),
        )
        start = len(self.text) - max(_TAIL_BYTES, 2 * _MIN_RECORDS * len(self.head[-1].text))
        if start <= head_end:
            return [*self.head[first:], *iterate_records(self.text[head_end:], self.separator)][-record_count:]
        lines = self.text[start:].splitlines(keepends=True)[1:][-2 * record_count :]
        # An odd number of quotes up to the end means that the first line starts inside a quoted cell.
        quote_count = sum(line.count(b'"') for line in lines)
        while quote_count % 2 and len(lines) > 1:
            quote_count -= lines.pop(0).count(b'"')
        return list(iterate_records(b"".join(lines), self.separator))[-record_count:]

    def get_offset(self, index: int) -> int:
        """Return the byte offset of the record `index` of `head`."""
        return sum(len(record.text.encode()) for record in self.head[:index])

    def has_only_points(self, first: int) -> bool:
        """Return whether the records from `first` on have no sign of a decimal comma."""
        sign = b'"' if self.separator == "," else b","
        return self.separator != ";" and self.text.find(sign, self.get_offset(first)) < 0

    def read_body(self, first: int, end: int, width: int, plan: EnginePlan, first_line: int) -> Body:
        """Read the records from index `first` up to the byte offset `end`, in at least `width` columns.

        Either the columns of `plan` are numbers throughout and come as such, or all columns come as text.
        `first_line` is the line number of the first of them, for errors.
        """
        start, text = self.get_offset(first), self.text if end == len(self.text) else self.text[:end]
        sample, offset = list[Record](), start
        for record in self.head[first:]:
            if (offset := offset + len(record.text.encode())) <= end:
                sample.append(record)
        full_width = max([width, *(len(record.cells) for record in sample)])
        line_count = count_bytes(memoryview(text)[start:], self._line_end)
        limits.check_shape(line_count, min(full_width, limits.MAX_COLUMNS))
        if not self._needs_csv_module(text, sample, width):
            skipped_lines = text[:start].count(self._line_end.encode())
            for attempt in (plan, EnginePlan()) if plan.styles else (plan,):
                with suppress(*_ENGINE_ERRORS):
                    frame = _read_csv(text, self.separator, self._line_end, skipped_lines, full_width, attempt)
                    if frame.height < line_count and self._has_possible_joined_rows(frame, width):
                        break
                    if is_parse_exact(attempt, frame, memoryview(text)[start:], self.separator):
                        return Body(frame)
        return self._read_with_csv_module(text, first, width, first_line)

    @cached_property
    def _line_end(self) -> str:
        return "\n" if self.text.find(b"\n", 0, HEAD_BYTES) >= 0 else "\r"

    def _needs_csv_module(self, text: Content, sample: list[Record], width: int) -> bool:
        """Return whether polars would misread the text, or lose the lengths of records that may have shifted."""
        has_mixed_ends = self._line_end == "\n" and any(re.search("\r(?!\n)", record.text) for record in self.head)
        has_open_end = re.search(rb'(?:^|[^\w"])"\r?\Z', text[-3:]) and count_bytes(text, '"') % 2  # polars panics
        return bool(has_mixed_ends or has_open_end) or any(
            record.has_stray_quote
            or f'{self.separator} "' in record.text
            or (len(record.cells) > width and not record.cells[-1])
            for record in sample
        )

    def _has_possible_joined_rows(self, frame: pl.DataFrame, width: int) -> bool:
        """Return whether some quoted cell spans lines and holds a number between separators, as joined rows would."""
        separator = rf"\x{ord(self.separator):02x}"
        pattern = rf'{separator}"?[-+]?[0-9][0-9.,]*"?[{separator}\r\n]|[\r\n]"?[-+]?[0-9][0-9.,]*"?{separator}'
        cell = pl.col(pl.String)
        is_long = cell.str.count_matches(self.separator, literal=True) >= width - 1
        flags = frame.select(
            (cell.str.contains(self._line_end, literal=True) & is_long & cell.str.contains(pattern)).any()
        )
        return bool(flags.to_numpy().any())

    def _read_with_csv_module(self, text: Content, first: int, width: int, first_line: int) -> Body:
        """Rewrite what polars refuses: inch marks, spaces around quotes, mixed line ends and overlong lines."""
        buffer, body, full_width = io.StringIO(), Body(pl.DataFrame()), width
        writer = csv.writer(buffer, delimiter=self.separator)
        writer.writerow(["header"])
        for index, record in enumerate(islice(iterate_records(text, self.separator), first, None)):
            if '"' in record.text and not has_balanced_quotes(record, self.separator):
                raise ReadError(
                    f"A quotation mark on line {first_line + index:,} is not closed at the end of its cell. "
                    "Close or remove it."
                )
            if record.has_stray_quote:
                body.stray_quote_rows.append(index)
            if len(record.cells) > width:
                body.long_rows.append(index)
                full_width = max(full_width, len(record.cells))
                limits.check_shape(index + 1, full_width - 1)
            writer.writerow(record.cells)
        frame = _read_csv(buffer.getvalue().encode(), self.separator, "\n", 1, full_width, EnginePlan())
        return Body(frame, body.stray_quote_rows, body.long_rows)


def _read_csv(
    text: Content, separator: str, line_end: str, skipped_lines: int, width: int, plan: EnginePlan
) -> pl.DataFrame:
    if text[:2] in _ZLIB_SIGNATURES:
        text = codecs.BOM_UTF8 + text[:]
    return pl.read_csv(
        text.path if isinstance(text, MappedFile) else text,
        glob=False,
        has_header=False,
        skip_lines=skipped_lines,
        separator=separator,
        eol_char=line_end,
        schema={str(position): plan.get_dtype(position) for position in range(width)},
        null_values={str(position): plan.missing_mark for position in plan.styles} if plan.missing_mark else None,
        decimal_comma=plan.has_decimal_comma,
        missing_columns="insert",
    )
