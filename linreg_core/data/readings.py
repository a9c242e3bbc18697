"""Parses the samples that a user types or pastes for inverse prediction: an optional name, then its readings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np
import polars as pl

from linreg_core.data.reader.columns.affixes import Notation
from linreg_core.data.reader.columns.numbers import parse_numbers
from linreg_core.data.reader.tokens import NumberStyle
from linreg_core.errors import ReadError
from linreg_core.formatting import quote_items, quote_text

_DELIMITER = re.compile(r"[\t;]")
_NON_DETECT = re.compile(
    r"(?i)(?:[<>≤≥]=? ?|(?:below|above) (?=[lu]?lo[dq]|range))\S+|not? (?:detected|peak|data)|n\. ?[daq]\.?|n/?[daq]"
    r"|nan|b\.?[dq]\.?l\.?|blq|#(?:n/a|\S+!)|[-–—?]+"
)
_TOKEN = re.compile(rf"(?i)(?:{_NON_DETECT.pattern.removeprefix('(?i)')})(?!\S)|\S+")
_GROUPED_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}(?:(?:,\d{3})+\.|(?:\.\d{3})+,)\d+|[-+−]?\d+,\d+[eE][-+]?\d+")
_NAME_HEADER = re.compile(
    r"(?i)(?=.)(?:sample|specimen|unknown|vial|well|tube|label|lab)?[ _.-]?(?:id|no|nr|num|number|name|code|#)?[.:]?"
)
_READING_HEADER = re.compile(
    r"(?i)(?:readings?|signal|response|abs|absorbance|od|(?:peak )?(?:area|height)|intensity|value|result)"
    r"(?:[ _]?\d+)?(?: ?\(.*\))?|rep(?:licate)?[ _.]?\d+"
)
_NUMBERED_HEADER = re.compile(r"(?i)\b(rep|replicate|reading|run|trial|abs|area|signal) (\d)\b(?![.,]\d)")

_REPLICATE_TOLERANCE = 0.25  # the relative difference up to which a value passes for a replicate
_UNRELATED_DIFFERENCE = 0.75  # the relative difference from which even a decimal is suspect


class AmbiguousSamplesError(ReadError):
    """The first number of each line could be a sample number or a reading. `cause` is the message without a remedy."""

    def __init__(self, cells: Sequence[str], remedy: str) -> None:
        self.cause = f"The leading {quote_items(cells, 3)} could be a sample number or a reading."
        super().__init__(f"{self.cause} {remedy}")


@dataclass(frozen=True)
class Sample:
    """`name` is "" if there is none. A reading that is not a number, such as "n.d.", stays text."""

    name: str
    readings: tuple[float | str, ...]


@dataclass
class _Row:
    """A line's tokens, divided into those of its `name` and its `cells`. An empty token is a blank cell."""

    name: list[str]
    cells: list[str]
    is_delimited: bool


def parse_readings(text: str, has_names: bool | None = None, *, allow_header: bool = True) -> list[Sample]:
    """Return a sample for each line of `text`, after any header line. Either decimal mark is accepted.

    Cells are separated by tabs, semicolons, spaces, or commas that cannot be decimal marks. Leading text is a name.
    `has_names` says whether a leading number is one too. By default the header or the values decide that, and
    `AmbiguousSamplesError` is raised if they cannot.
    """
    lines = text.splitlines()
    tokens = {token for line in lines for field in _DELIMITER.split(line) for token in _split_tokens(field)}
    numbers = parse_plain_numbers(sorted(tokens))
    rows = [_split_line(line, numbers) for line in lines]
    filled_indices = [index for index, row in enumerate(rows) if row.name or row.cells]
    if not filled_indices:
        return []
    first = filled_indices[0]
    header = _parse_header(lines[first], [rows[index] for index in filled_indices[1:]], numbers) if allow_header else []
    rows = rows[first + bool(header) : filled_indices[-1] + 1]
    if any(row.name or len(row.cells) > 1 for row in rows):  # in a single column, an empty line is a blank cell
        rows = [row for row in rows if row.name or row.cells]
    is_name_column = has_names
    if has_names is None and header and any(len(row.cells) > 1 for row in rows):
        if _NAME_HEADER.fullmatch(header[0]):
            is_name_column = True
        elif _READING_HEADER.fullmatch(header[0]):
            is_name_column = False
    _join_numbered_names(rows, numbers, has_names)
    _take_first_column_as_names(rows, numbers, is_name_column)
    if has_names is None and not any(map(_READING_HEADER.fullmatch, header[1:2])):
        _take_second_column_as_names(rows, numbers)
    return [
        Sample(" ".join(filter(None, row.name)), tuple(numbers.get(cell, cell) for cell in row.cells if cell))
        for row in rows
    ]


def parse_plain_numbers(cells: Sequence[str]) -> dict[str, float]:
    """Return the value of each cell that is a number with no unit. Raises `ReadError` for an ambiguous comma."""
    numbers = parse_numbers(pl.Series(cells, dtype=pl.String))
    is_plain_affix = np.array(
        [not affix.unit and affix.notation in (None, Notation.TRAILING_MINUS) for affix in numbers.affixes], dtype=bool
    )
    is_valid = np.isfinite(numbers.values) & is_plain_affix[numbers.affix_indices]
    is_ambiguous = is_valid & (numbers.styles == NumberStyle.COMMA_OR_GROUP)
    if is_ambiguous.any() and NumberStyle.COMMA not in numbers.styles:
        cell = cells[is_ambiguous.argmax()]
        raise ReadError(
            f"{quote_text(cell)} could be {cell.replace(',', '')} or {cell.replace(',', '.')}. Write one of those."
        )
    return {cells[index]: float(numbers.values[index]) for index in np.flatnonzero(is_valid).tolist()}


def _split_tokens(field: str) -> list[str]:
    """Split at whitespace, and at the commas that are neither decimal nor thousands marks."""
    tokens = list[str]()
    for match in _TOKEN.finditer(field):
        token = match[0].strip(",")
        has_separators = re.search(r"[^\W\d]|\.", token) and not _GROUPED_NUMBER.fullmatch(token)
        tokens += token.split(",") if has_separators else [token]
    return [token for token in tokens if token]


def _is_word(token: str, numbers: Mapping[str, float]) -> bool:
    return bool(token) and token not in numbers and not _NON_DETECT.fullmatch(token)


def _split_line(line: str, numbers: Mapping[str, float]) -> _Row:
    """Take as the name all up to the last word that a reading follows, or else the leading words."""
    fields, tokens = _DELIMITER.split(line), list[str]()
    is_delimited = len(fields) > 1
    for field in fields:
        parts = _split_tokens(field)
        is_one_cell = is_delimited and (not parts or any(_is_word(part, numbers) for part in parts))
        tokens += [field.strip()] if is_one_cell else parts
    while tokens and not tokens[-1]:
        tokens.pop()
    is_word = [_is_word(token, numbers) for token in tokens]
    reading_indices = [index for index, token in enumerate(tokens) if token and not is_word[index]]
    if reading_indices:
        # A word after a decimal is a failed replicate, except within a name such as "Std 0.5 ppm".
        can_span_decimal = is_word[0] and not is_delimited
        decimal_indices = (index for index in reading_indices if not (can_span_decimal or tokens[index].isdecimal()))
        stop = next(decimal_indices, reading_indices[-1])
        name_length = max((index + 1 for index in range(stop) if is_word[index]), default=0)
        if is_delimited and is_word[0]:
            name_length = min(name_length, reading_indices[0])
    elif is_delimited:
        name_length = 1
    else:
        name_length = 0 if re.match(r"\s*[-+−.]?\d", line) else len(tokens)
    return _Row(tokens[:name_length], tokens[name_length:], is_delimited)


def _parse_header(line: str, rows: Sequence[_Row], numbers: Mapping[str, float]) -> list[str]:
    """Return the labels in `line` if it is the header of `rows`, or else none."""
    is_delimited = bool(_DELIMITER.search(line))
    fields = _DELIMITER.split(line) if is_delimited else _split_tokens(_NUMBERED_HEADER.sub(r"\1_\2", line))
    labels = [field.strip() for field in fields]
    words = [label for label in labels if label]
    if not rows or re.match(r"[-+−.]?\d", words[0]):
        return []
    if not all(_is_word(word, numbers) for word in words):
        is_replicate_numbers = words[1:] == [str(number) for number in range(1, len(words))] and len(words) > 2
        return labels if is_replicate_numbers and is_delimited and _NAME_HEADER.fullmatch(words[0]) else []
    has_known_word = any(_NAME_HEADER.fullmatch(word) or _READING_HEADER.fullmatch(word) for word in words)
    is_like_next_name = any(name.split()[:1] == words[0].split()[:1] for name in rows[0].name[:1])
    is_header = (
        (is_delimited and len(words) > 1)
        or not any(row.name for row in rows)
        or (has_known_word and (not is_like_next_name or bool(_READING_HEADER.fullmatch(words[-1]))))
    )
    return labels if is_header else []


def _join_numbered_names(rows: Sequence[_Row], numbers: Mapping[str, float], has_names: bool | None) -> None:
    """Add to each name the number that ends it, as in "Well 7 23.5". `has_names` settles an ambiguous one."""
    groups = defaultdict[tuple[str, ...], list[_Row]](list)
    for row in rows:
        if row.name and row.cells and row.cells[0].isdecimal() and not row.is_delimited:
            groups[tuple(row.name)].append(row)
    usual_width = min((len(row.cells) for row in rows if row.name and _is_decimal(row, numbers)), default=None)
    remedy = "Put a tab or a semicolon between each name and its readings."
    for group in groups.values():
        try:
            is_numbered = _has_sample_numbers(group, numbers, remedy, is_expected=True, usual_width=usual_width)
        except AmbiguousSamplesError:
            if has_names is None:
                raise
            is_numbered = has_names
        if is_numbered:
            _extend_names(group)


def _take_first_column_as_names(rows: Sequence[_Row], numbers: Mapping[str, float], has_names: bool | None) -> None:
    """Name each unnamed row by its first cell if `has_names`, or if that is None and the cells are sample numbers."""
    unnamed = [row for row in rows if not row.name and row.cells]
    if has_names is None:
        has_text_names = any(row.name and row.cells for row in rows)
        remedy = 'Add a header line that starts with "Sample" or with "Reading".'
        has_names = (
            has_text_names and all(row.is_delimited and row.cells[0].isdecimal() for row in unnamed)
        ) or _has_sample_numbers(unnamed, numbers, remedy, is_expected=has_text_names)
    if has_names:
        _extend_names(unnamed)


def _take_second_column_as_names(rows: Sequence[_Row], numbers: Mapping[str, float]) -> None:
    """Add to the names a column of vial or replicate numbers that follows them."""
    named = [row for row in rows if row.name and row.cells and row.is_delimited]
    remedy = 'If it is a reading, add the header line "Sample; Reading". If not, remove that column.'
    if len(named) > 1 and _has_sample_numbers(named, numbers, remedy):
        _extend_names(named)


def _extend_names(rows: Iterable[_Row]) -> None:
    for row in rows:
        row.name.append(row.cells.pop(0))


def _is_decimal(row: _Row, numbers: Mapping[str, float]) -> bool:
    """Return whether the first cell of `row` is a number that cannot be a sample number."""
    return bool(row.cells) and row.cells[0] in numbers and not row.cells[0].isdecimal()


def _has_sample_numbers(
    rows: Sequence[_Row],
    numbers: Mapping[str, float],
    remedy: str,
    is_expected: bool = False,
    usual_width: int | None = None,
) -> bool:
    """Return whether the first cells of `rows` number the samples. Raises `AmbiguousSamplesError` with `remedy`.

    They do if they are whole numbers unlike the readings beside them, and either count up or stand beside decimals.
    With `is_expected`, one row is enough. `usual_width` is the cell count of the rows that have readings only.
    """
    rows = [row for row in rows if row.cells[0] in numbers]
    firsts = [row.cells[0] for row in rows]
    differences = []
    for first, *others in (row.cells for row in rows):
        if values := [numbers[cell] for cell in others if cell in numbers]:
            value, typical = numbers[first], median(values)
            differences.append(abs(value - typical) / (max(abs(value), abs(typical)) or 1))
    are_whole = all(map(str.isdecimal, firsts))
    steps = {numbers[second] - numbers[first] for first, second in pairwise(firsts)}
    is_counting = are_whole and 1 in steps and steps <= {0, 1}
    if not differences:
        return is_counting and any(len(row.cells) > 1 for row in rows)
    if not are_whole:
        if len(differences) > 1 and min(differences) > _UNRELATED_DIFFERENCE:
            raise AmbiguousSamplesError(firsts, remedy)
        return False
    if any(len(first) > 1 and first.startswith("0") for first in firsts):
        return True
    has_decimals = any(not numbers[cell].is_integer() for row in rows for cell in row.cells[1:] if cell in numbers)
    if median(differences) > _REPLICATE_TOLERANCE:
        if is_counting or (has_decimals and (is_expected or len(differences) > 1)):
            return True
        raise AmbiguousSamplesError(firsts, remedy)
    is_wider = usual_width is not None and all(len(row.cells) > usual_width for row in rows)
    if is_counting or (has_decimals and (is_wider or len(differences) > (1 if is_expected else 2))):
        raise AmbiguousSamplesError(firsts, remedy)
    return False
