"""Splits delimited text into records with Python's csv module, which tolerates what polars refuses."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from linreg_core.data.reader import limits
from linreg_core.data.reader.formats.source import Content
from linreg_core.data.reader.tokens import PADDING, Row, is_numeric_cell, is_word
from linreg_core.errors import ReadError

HEAD_BYTES = 2**22

csv.field_size_limit(limits.MAX_BYTES)


@dataclass(frozen=True)
class Record:
    """A row's trimmed cells and its text. `has_stray_quote` says that a quotation mark in it is no quoting."""

    cells: Row
    text: str
    has_stray_quote: bool = False


def get_first_lines(text: Content, byte_count: int) -> bytes:
    """Return the whole lines among the first `byte_count` bytes."""
    if len(text) <= byte_count:
        return text[:]
    if (end := max(text.rfind(b"\n", 0, byte_count), text.rfind(b"\r", 0, byte_count))) < 0:
        raise ReadError(
            f"The first line is over {byte_count // 2**20} MB long, so this is not a table. Check the file."
        )
    return text[: end + 1]


def iterate_records(text: Content, separator: str) -> Iterator[Record]:
    consumed_lines, previous = list[str](), list[str]()

    def iterate_lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", errors="replace", newline=""):
            consumed_lines.append(line)
            yield line

    for cells in csv.reader(iterate_lines(), delimiter=separator, skipinitialspace=True):
        records = [Record([cell.strip(PADDING) for cell in cells], "".join(consumed_lines))]
        if len(consumed_lines) > 1 or (len(cells) < len(previous) and '"' in consumed_lines[0]):
            records = _split_swallowed_rows(consumed_lines, separator, previous) or records
        consumed_lines.clear()
        previous = records[-1].cells or previous
        yield from records


def has_balanced_quotes(record: Record, separator: str) -> bool:
    """Return whether the record is well formed. A cell may span lines only inside a proper pair of quotes."""
    if record.has_stray_quote or (len(record.text.splitlines()) == 1 and record.text.count('"') % 2 == 0):
        return True
    trimmed = re.sub(rf'" +(?=[{re.escape(separator)}\r\n])', '"', record.text)
    try:
        return any(
            csv.reader(io.StringIO(trimmed, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
        )
    except csv.Error:
        return False


def _split_swallowed_rows(lines: Sequence[str], separator: str, previous: Row) -> list[Record]:
    """Return a record for each of `lines` if they are full rows that a stray quotation mark has joined, or else none.

    A lone quotation mark in a cell is a ditto mark, and stands for the cell above.
    """
    if len(previous) < 2:
        return []
    escaped, records = re.escape(separator), []
    cell_pattern = re.compile(rf'{escaped}(?: *"(?!{escaped}")((?:[^"]|"")*)" *(?={escaped}|$)|([^{escaped}]*))')
    numeric_columns, above = set(range(len(previous))), previous
    for line in lines:
        if not (text := line.rstrip("\r\n")):
            records.append(Record([], line))
            continue
        matches = cell_pattern.findall(separator + text)
        cells = [(quoted.replace('""', '"') or bare).strip(PADDING) for quoted, bare in matches]
        stray_columns = [index for index, (_, bare) in enumerate(matches) if '"' in bare]
        if len(cells) != len(previous):
            return []
        above = [above[index] if cell == '"' else cell for index, cell in enumerate(cells)]
        if stray_columns and any(
            is_numeric_cell(old) and is_word(new) for old, new in zip(previous, above, strict=True)
        ):
            return []
        if any(is_numeric_cell(previous[index]) and cells[index] != '"' for index in stray_columns):
            return []
        is_required = is_numeric_cell if stray_columns else lambda cell: not is_word(cell)
        numeric_columns = {index for index in numeric_columns if is_required(above[index])}
        records.append(Record(above, line, bool(stray_columns)))
    return records if numeric_columns and any(record.has_stray_quote for record in records) else []
