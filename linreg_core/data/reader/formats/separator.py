"""Finds the separator of a text file."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

import polars as pl

from linreg_core.data.lookup import normalize_name
from linreg_core.data.options import SEPARATORS
from linreg_core.data.reader.formats.engine import EnginePlan
from linreg_core.data.reader.formats.grid import Grid
from linreg_core.data.reader.formats.records import HEAD_BYTES, get_first_lines, iterate_records
from linreg_core.data.reader.formats.source import Content
from linreg_core.data.reader.tokens import (
    NUMERIC_TYPES,
    UNIT_SEPARATOR,
    CellType,
    Row,
    classify_cell,
    is_numeric_cell,
    is_word,
)

_DECLARATION = re.compile(rb'(?i)"?sep=([^"\r\n\x80-\xff])"?[\t,; ]*[\r\n]')
_SAMPLE_BYTES, _SAMPLE_LINES = 30_000, 60
# On a tie the earlier wins, as a comma is the likeliest inside a cell. Spaces and one column need a clear lead.
_WEIGHTS = {**dict.fromkeys(SEPARATORS, 1.0), " ": 0.8, UNIT_SEPARATOR: 0.75}


def find_separator(text: Content, skipped_lines: int, known_names: Collection[str] = ()) -> str:
    """Return the separator that a sep= line names, or else the one that leaves the most even rows of numbers.

    A file whose first line is one of `known_names`, the columns of an earlier file, has that column alone.
    """
    if declaration := _DECLARATION.match(text):
        return declaration[1].decode()
    sample = _sample_lines(text, skipped_lines)
    if normalize_name(sample.partition(b"\n")[0].decode(errors="replace").strip('"')) in map(
        normalize_name, known_names
    ):
        return UNIT_SEPARATOR
    rows = {mark: _split_sample(sample, mark) for mark in _WEIGHTS if mark.encode() in sample or mark == UNIT_SEPARATOR}
    scores = {mark: _score_rows(rows[mark], mark) for mark in rows}
    # A delimiter that splits a header and every row alike outranks the spaces inside cells such as "18 - 29".
    delimiters = [mark for mark in rows if mark not in (" ", UNIT_SEPARATOR)]
    if any(_has_even_header(rows[mark], len(rows[UNIT_SEPARATOR])) for mark in delimiters):
        scores = {mark: scores[mark] for mark in delimiters}
    return max(scores, key=scores.__getitem__)


def unwrap_lines(grid: Grid) -> Grid:
    """Split lines that stand whole in one cell each, as after opening a CSV file with the wrong separator."""
    if grid.separator != UNIT_SEPARATOR or any(any(record.cells[1:]) for record in grid.head):
        return grid
    lines = ["".join(record.cells) for record in grid.head]
    separator = find_separator("\n".join(lines).encode(), 0)
    if separator in (" ", UNIT_SEPARATOR) or separator not in next(filter(None, lines), ""):
        return grid
    frame = grid.read_body(0, len(grid.text), 1, EnginePlan(), first_line=1).frame
    return Grid(frame.select(pl.first().fill_null("").str.join("\n")).item().encode(), separator, grid.min_head)


def _sample_lines(text: Content, skipped_lines: int) -> bytes:
    """Return the first lines, and as many from further down in case the first are all titles."""
    matches = re.finditer(rb"([^\r\n]*)(?:\r\n?|\n|\Z)", get_first_lines(text, HEAD_BYTES))
    lines = [match[1] for match in islice(matches, skipped_lines, skipped_lines + 1_000) if match[1].strip()]
    lines = [line for line in lines if not line.startswith(b"# ")] or lines
    count = max(3, min(_SAMPLE_LINES, _SAMPLE_BYTES // max(map(len, lines), default=1)))
    return b"\n".join(lines[:count] + lines[count:][-count:])


def _split_sample(sample: bytes, separator: str) -> list[Row]:
    if separator == " ":
        sample = b"\n".join(b" ".join(line.split()) for line in sample.splitlines())
    rows = (record.cells for record in islice(iterate_records(sample, separator), 2 * _SAMPLE_LINES))
    return [row for row in rows if any(row) and (len(row) > 1 or separator == UNIT_SEPARATOR)]


def _has_even_header(rows: list[Row], line_count: int) -> bool:
    """Return whether the first of `rows` is words that are not aligned, and nearly all lines have its width."""
    if len(rows) < 3 or not all(is_word(cell) and "  " not in cell for cell in rows[0] if cell):
        return False
    return sum(len(row) == len(rows[0]) for row in rows) >= 0.9 * line_count


def _score_rows(rows: list[Row], separator: str) -> tuple[float, float]:
    """Return the number of rows of one width that have numbers, times the share of numbers that are left whole.

    A header adds half. The second element decides for a table without numbers.
    """
    types = [[classify_cell(cell) for cell in row[:200]] for row in rows]
    numeric_rows = [index for index, row in enumerate(types) if any(kind in NUMERIC_TYPES for kind in row)]
    if not numeric_rows:
        even_count = max(Counter(map(len, rows)).values(), default=0)
        return 0, 0 if separator == " " else even_count * _WEIGHTS[separator]
    width = Counter(len(rows[index]) for index in numeric_rows).most_common(1)[0][0]
    even_rows = [index for index in numeric_rows if len(rows[index]) == width or separator == " "]
    whole_count = sum(kind in NUMERIC_TYPES for index in even_rows for kind in types[index])
    unsplit_count = sum(
        _count_unsplit_numbers(cell) for index in even_rows for cell in rows[index][:200] if is_word(cell)
    )
    has_header = any(
        -1 <= len(rows[index]) - width <= (width if separator == " " else 0)
        and len(rows[index]) >= min(width, 2)
        and CellType.WORD in types[index]
        and not (width == 1 and re.search(r"[,;|\t]\S", rows[index][0]))
        for index in range(max(0, even_rows[0] - 3), even_rows[0])
    )
    share = whole_count / (whole_count + unsplit_count)
    return len(even_rows) * share * (1.5 if has_header else 1) * _WEIGHTS[separator], 0


def _count_unsplit_numbers(cell: str) -> int:
    words = cell[:200].split()
    return len(words) if all(map(is_numeric_cell, words)) else int(bool(re.search(r"\d", cell)))
