"""The first and last lines of a file as they are saved, each with how it was used."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from linreg_core.arrays import Indices
from linreg_core.data.reader.formats.grid import Grid
from linreg_core.data.reader.formats.records import HEAD_BYTES, Record
from linreg_core.data.reader.layout.header_rows import Header
from linreg_core.data.reader.tokens import UNIT_SEPARATOR
from linreg_core.data.table import Line

_LAST_LINES, _MAX_LENGTH = 30, 400


def get_first_excerpt(grid: Grid) -> tuple[Line, ...]:
    texts = [record.text for record in grid.head]
    if grid.original:
        texts = [line.decode(errors="replace") for line in grid.original[:HEAD_BYTES].splitlines()[: len(texts)]]
    return tuple(Line(number, _format_line(text)) for number, text in enumerate(texts, 1))


def get_excerpt(
    grid: Grid, header: Header, tail: Sequence[Record], line_count: int, lines_by_role: Mapping[str, Indices]
) -> tuple[Line, ...]:
    """Return the first and last of `line_count` lines. `lines_by_role` has ascending line numbers of the body."""
    lines = list(get_first_excerpt(grid))
    if last_count := min(_LAST_LINES, len(tail), max(0, line_count - len(lines))):
        texts = [record.text for record in tail]
        if grid.original:
            texts = [line.decode(errors="replace") for line in grid.original[-HEAD_BYTES // 16 :].splitlines()]
        texts = texts[-last_count:]
        lines += [Line(number, _format_line(text)) for number, text in enumerate(texts, line_count - len(texts) + 1)]
    numbers = np.array([line.number for line in lines])
    roles = {index + 1: "units" if index == header.units_row else "header" for index in header.rows}
    for role, role_lines in lines_by_role.items():
        is_among = np.searchsorted(role_lines, numbers, "right") > np.searchsorted(role_lines, numbers, "left")
        roles |= dict.fromkeys(numbers[is_among].tolist(), role)

    def get_role(line: Line) -> str:
        outside = "above the table" if line.number <= header.first_data_row else "below the table"
        return roles.get(line.number) or (outside if line.text else "empty")

    return tuple(replace(line, role=get_role(line)) for line in lines)


def _format_line(text: str) -> str:
    text = text.rstrip("\r\n")
    if UNIT_SEPARATOR in text:
        cells = text[: 4 * _MAX_LENGTH].split(UNIT_SEPARATOR)
        text = " │ ".join(cell.removeprefix('"').removesuffix('"') for cell in cells).rstrip(" │")
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…"
