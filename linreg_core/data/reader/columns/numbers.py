"""Parses each cell as a number on its own. The column's schema later decides which results are accepted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linreg_core.arrays import Mask, Vector
from linreg_core.data.reader.columns.affixes import PLACEHOLDER, Affix, Notation, parse_affix
from linreg_core.data.reader.tokens import CURRENCY, MISSING_IN_NUMBERS, PADDING, NumberStyle

type Styles = NDArray[np.int8]


class Pattern(NamedTuple):
    """All that is known of a cell apart from its value. Cells of one pattern are converted alike."""

    style: NumberStyle
    affix: Affix = Affix()


@dataclass(frozen=True)
class ParsedNumbers:
    """For each cell a value, a style and an index into `affixes`. Both 1.234 and 1,234 have the value 1.234."""

    values: Vector
    styles: Styles
    affix_indices: NDArray[np.int32]
    affixes: Sequence[Affix]

    def __getitem__(self, rows: slice) -> ParsedNumbers:
        return ParsedNumbers(self.values[rows], self.styles[rows], self.affix_indices[rows], self.affixes)

    def group_by_pattern(self) -> dict[Pattern, NDArray[np.intp]]:
        """Return the ascending row indices of each pattern. Rows past `MAX_AFFIXES` distinct affixes are words."""
        keys = self.styles.astype(np.int32)
        if self.affix_indices.any():
            used, counts = np.unique(self.affix_indices, return_counts=True)
            keys += len(NumberStyle) * self.affix_indices
            if len(used) > MAX_AFFIXES:
                keys[np.isin(self.affix_indices, used[np.argsort(-counts)[MAX_AFFIXES:]])] = NumberStyle.WORD
        groups = {}
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            affix_index, style = divmod(key, len(NumberStyle))
            groups[Pattern(NumberStyle(style), self.affixes[affix_index])] = np.flatnonzero(keys == key)
        return groups


AMBIGUOUS_STYLES = (NumberStyle.POINT_OR_GROUP, NumberStyle.COMMA_OR_GROUP)
MAX_AFFIXES = 50  # in a column of numbers
AMBIGUOUS_NUMBER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_MAX_TEMPLATES = 20_000  # that Python parses in one call; the rarer ones are words
_DIGITS = r"(?:[0-9]+(?:[.,' ][0-9]+)*\.?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_CONTAINS_ONE_NUMBER = (
    rf"^(?:[^\w]|{CURRENCY}|ca|approx|about){{0,6}}{_DIGITS}"
    r"(?:[^0-9]{0,60}|[^0-9]{0,9}(?:[m^][23]|\[\d\d?\])| ?(?:/|out of) ?[0-9]{1,3}(?:[.,]0+)?)$"
    r"|^[^0-9]{3,60}(?: \(| [-=] | )-?[0-9]{1,3}\)?$"
)
_GROUPINGS = (
    (r"^[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]*)?$", [","], NumberStyle.POINT_GROUPED),
    (r"^[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?$", ["."], NumberStyle.COMMA_GROUPED),
    (r"^[1-9][0-9]{0,2}(?:[' ][0-9]{3})+(?:[.,][0-9]*)?$", [" ", "'"], None),
)
_BELOW_LIMIT = r"^(?:[<>] ?[A-Za-z]{2,4}|(?i:bdl|bl[dq]|lo[dq]))$"
_ACCOUNTING_ZERO = rf"^(?:{CURRENCY} *-|- *{CURRENCY})$"
_SECONDS = r"(?P<s>[0-5][0-9](?:[.,][0-9]+)?)"
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_DURATIONS = (
    (rf"^(?P<sign>-)?(?:(?P<d>[0-9]+) ?d(?:ays?)?,? )?(?P<h>[0-9]+):(?P<m>[0-5][0-9]):{_SECONDS}$", Notation.DURATION),
    (rf"^(?P<sign>-)?(?P<m>[0-9]+):{_SECONDS}$", Notation.SHORT_DURATION),
    (
        rf"(?i)^(?P<sign>-)?P?(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?T?(?:(?P<h>{_AMOUNT}) ?h(?:ours?|rs?)?,? ?)?"
        rf"(?:(?P<m>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?$",
        Notation.DURATION,
    ),
)
_MAY_BE_DURATION = r"[0-9]:[0-9]|^-?P[T0-9]|[0-9] ?[dhm][a-z]*,? ?[0-9]+(?:\.[0-9]+)? ?[hms]"
_SECONDS_PER_FIELD = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_LOOK_ALIKES = {
    **dict.fromkeys("−–‒‐‑", "-"),
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("’‘ʼ", "'"),
    **{chr(ord(character) + 0xFEE0): character for character in "0123456789.,+-%"},  # full-width forms
    "℃": "°C",
    "μ": "µ",
}


def parse_numbers(cells: pl.Series) -> ParsedNumbers:
    """Parse a String series. Plain numbers take one pass, and each distinct other cell is parsed once."""
    values, styles = _parse_plain(cells)
    affix_indices, affixes = np.zeros(len(cells), dtype=np.int32), [Affix()]
    if len(rows := np.flatnonzero(styles == NumberStyle.WORD)):
        encoded = (cells if len(rows) == len(cells) else cells.gather(rows)).to_arrow().dictionary_encode()
        distinct, indices = _parse_affixed(pl.Series(encoded.dictionary)), encoded.indices.to_numpy()
        values[rows], styles[rows] = distinct.values[indices], distinct.styles[indices]
        affix_indices[rows], affixes = distinct.affix_indices[indices], list(distinct.affixes)
    return ParsedNumbers(values, styles, affix_indices, affixes)


def match_cells(cells: pl.Series, pattern: str, literal: bool = False) -> Mask:
    return cells.str.contains(pattern, literal=literal).fill_null(False).to_numpy()


def extract_fields(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return cells.str.extract_groups(pattern).struct.unnest()


def parse_floats(digits: pl.Series, default: float) -> Vector:
    """Parse digits with either decimal mark. Any other cell is `default`."""
    return digits.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(default).to_numpy()


def _parse_plain(cells: pl.Series) -> tuple[Vector, Styles]:
    """Parse digits with at most a sign, one point or comma, and an exponent. Any other cell gets the style WORD."""
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    has_point, has_comma = match_cells(cells, ".", literal=True), np.zeros(len(cells), dtype=bool)
    if len(rows := np.flatnonzero(np.isnan(values))):
        has_comma[rows] = match_cells(cells.gather(rows), ",", literal=True)
        with_points = cells.filter(has_comma).str.replace(",", ".", literal=True)
        values[has_comma] = with_points.cast(pl.Float64, strict=False).to_numpy()
    styles = np.full(len(cells), NumberStyle.WHOLE, dtype=np.int8)
    if has_point.any() or has_comma.any():
        is_ambiguous = match_cells(cells, AMBIGUOUS_NUMBER)
        styles[has_point], styles[has_comma] = NumberStyle.POINT, NumberStyle.COMMA
        styles[is_ambiguous & has_point] = NumberStyle.POINT_OR_GROUP
        styles[is_ambiguous & has_comma] = NumberStyle.COMMA_OR_GROUP
    whole_rows = np.flatnonzero((styles == NumberStyle.WHOLE) & ~np.isnan(values))
    styles[whole_rows[values[whole_rows] == 0]] = NumberStyle.ZERO
    styles[whole_rows[match_cells(cells.gather(whole_rows), "^0[0-9]+$")]] = NumberStyle.LEADING_ZERO
    if len(large_rows := whole_rows[np.abs(values[whole_rows]) >= 2**53]):
        styles[large_rows[match_cells(cells.gather(large_rows), "^[-+]?[1-9][0-9]{14,}[1-9]0*$")]] = NumberStyle.LONG
    styles[np.isnan(values)] = NumberStyle.WORD
    styles[cells.is_null().to_numpy()] = NumberStyle.EMPTY
    return values, styles


def _parse_grouped(digits: pl.Series) -> tuple[Vector, Styles]:
    """Parse as `_parse_plain` does, and also digits with marks between their thousands."""
    values, styles = _parse_plain(digits)
    for pattern, marks, style in _GROUPINGS:
        rows = np.flatnonzero(styles == NumberStyle.WORD)
        if len(rows := rows[match_cells(digits.gather(rows), pattern)]):
            values[rows], ungrouped_styles = _parse_plain(digits.gather(rows).str.replace_many(marks, [""]))
            styles[rows] = style or ungrouped_styles
    return values, styles


def _parse_affixed(cells: pl.Series) -> ParsedNumbers:
    """Parse distinct, non-null cells that are not plain numbers."""
    cells = cells.str.strip_chars(PADDING)
    is_mark = match_cells(cells, MISSING_IN_NUMBERS)
    cells = _normalize_spelling(cells)
    candidates = cells.set(~cells.str.contains(_CONTAINS_ONE_NUMBER), "")
    values, styles = _parse_grouped(candidates.str.extract(_DIGITS, 0).fill_null(""))
    templates = candidates.str.replace(_DIGITS, PLACEHOLDER).set(pl.Series(styles == NumberStyle.WORD), "")
    affix_numbers = {Affix(): 0}
    affix_indices = _parse_templates(templates, affix_numbers)
    styles[affix_indices < 0] = NumberStyle.WORD
    values[np.array([affix.is_negative for affix in affix_numbers])[affix_indices]] *= -1

    def assign_rows(rows: Mask | NDArray[np.intp], new_values: Vector | float, affix: Affix) -> None:
        values[rows], styles[rows] = new_values, NumberStyle.WHOLE
        affix_indices[rows] = affix_numbers.setdefault(affix, len(affix_numbers))

    is_infinite = match_cells(cells, r"(?i)^[-+]?inf(inity)?$")
    assign_rows(is_infinite, cells.filter(is_infinite).cast(pl.Float64, strict=False).to_numpy(), Affix())
    assign_rows(match_cells(cells, _BELOW_LIMIT), np.nan, Affix(notation=Notation.BOUND))
    rows = np.flatnonzero((styles == NumberStyle.WORD) & match_cells(cells, _MAY_BE_DURATION))
    for pattern, notation in _DURATIONS if len(rows) else ():
        matched_rows = rows[match_cells(cells.gather(rows), pattern)]
        assign_rows(matched_rows, _parse_seconds(cells.gather(matched_rows), pattern), Affix(notation=notation))
    styles[is_mark], styles[(cells == "").to_numpy()] = NumberStyle.MARK, NumberStyle.EMPTY
    is_number = styles >= NumberStyle.ZERO
    values[~is_number], affix_indices[~is_number] = np.nan, 0
    return ParsedNumbers(values, styles, affix_indices, list(affix_numbers))


def _normalize_spelling(cells: pl.Series) -> pl.Series:
    if (cells.str.len_bytes() != cells.str.len_chars()).any():
        cells = cells.str.replace_many(_LOOK_ALIKES)
    if cells.str.contains(r"-[^0-9]*$").any():  # "$ -" is zero, and "12,-" is twelve
        cells = cells.str.replace("-", "0", literal=True).zip_with(cells.str.contains(_ACCOUNTING_ZERO), cells)
        cells = cells.str.replace(r"([0-9])[.,]-+", "$1")
    if cells.str.contains(r"""^(?:'|=")|[0-9][dD][-+]""").any():  # a spreadsheet's text guards, and Fortran's 1.5D+03
        cells = cells.str.replace(r"""^(?:'([^']*)'?|="(.*)")$""", "$1$2")
        cells = cells.str.replace(r"([0-9])[dD]([-+][0-9]+)$", "${1}e$2")
    return cells


def _parse_templates(templates: pl.Series, affix_numbers: dict[Affix, int]) -> NDArray[np.int32]:
    """Add each template's affix to `affix_numbers`. Return its number for each cell, or -1 where there is none."""
    encoded = templates.to_arrow().dictionary_encode()
    indices, distinct = encoded.indices.to_numpy(), encoded.dictionary
    numbers = np.full(len(distinct), -1, dtype=np.int32)
    commonest = np.argsort(-np.bincount(indices))[:_MAX_TEMPLATES]
    for index, template in zip(commonest, distinct.take(commonest).to_pylist(), strict=True):
        if PLACEHOLDER in template and (affix := parse_affix(template)):
            numbers[index] = affix_numbers.setdefault(affix, len(affix_numbers))
    return np.asarray(numbers[indices])


def _parse_seconds(cells: pl.Series, pattern: str) -> Vector:
    fields = extract_fields(cells, pattern)
    seconds = np.zeros(len(cells))
    for name in fields.columns[1:]:
        seconds += _SECONDS_PER_FIELD[name] * parse_floats(fields[name], 0)
    return np.where(fields["sign"].is_null().to_numpy(), seconds, -seconds)
