"""Finds the numbers that stand for a missing value, such as -999, by whether they can be a measurement."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from linreg_core.data.reader.columns.affixes import is_currency
from linreg_core.data.reader.columns.number_format import get_accepted
from linreg_core.data.reader.columns.scan import ColumnScan, get_range
from linreg_core.data.schema import ColumnSchema

_MIN_OTHER_ROWS = 3
_MIN_RATIO = 7  # of a code to the largest other value: 77 on a scale of 0 to 10
_MIN_MONEY_RATIO = 100  # prices do end in nines
_MONEY_NAME = re.compile(r"(?i)pri[cx]|preis|precio|cost|kosten|amount|fee|fare|rent|sales|revenue|spend|paid|[$€£]")
_FAR, _VERY_FAR = 3, 10  # as `_get_distance` measures it


@dataclass(frozen=True)
class ValueRange:
    """A column's values in its own scale: the range and row count without `code_counts`, which are its extremes."""

    low: float
    high: float
    row_count: int
    is_whole: bool
    code_counts: Counter[float]


def get_value_range(scan: ColumnScan, schema: ColumnSchema) -> ValueRange:
    bounds, code_counts, row_count, is_whole = list[float](), Counter[float](), 0, True
    for pattern, factor in get_accepted(scan, schema).items():
        cells = scan.patterns[pattern]
        bounds += [cells.low * factor, cells.high * factor]
        for value, count in cells.code_counts.items():
            if factor == 1 or value != round(value):
                code_counts[round(value * factor, 6)] += count
            else:  # 99K
                bounds.append(value * factor)
        row_count, is_whole = row_count + cells.count, is_whole and (cells.is_whole or factor > 1)
    low, high = get_range(bounds)
    return ValueRange(low, high, row_count - code_counts.total(), is_whole, code_counts)


def find_missing_codes(name: str, values: ValueRange, unit: str = "") -> tuple[list[float], list[float]]:
    """Return the codes that cannot be a measurement of the column, and those that can but stand apart."""
    certain, doubtful, is_money = list[float](), list[float](), is_currency(unit) or bool(_MONEY_NAME.search(name))
    if values.row_count < _MIN_OTHER_ROWS or not values.low < values.high:
        return certain, doubtful
    for code in sorted(values.code_counts, key=abs):
        if _is_impossible(code, values, is_money):
            certain.append(code)
        elif _is_off_scale_code(code, values):
            doubtful.append(code)
        else:  # a measurement, which widens the range for the codes beyond it
            values = replace(values, low=min(values.low, code), high=max(values.high, code))
    return certain, doubtful


def _is_impossible(code: float, values: ValueRange, is_money: bool) -> bool:
    is_repeated, is_nines = values.code_counts[code] > 1, _is_nines(code)
    ratio, distance = abs(code) / max(abs(values.low), abs(values.high)), _get_distance(code, values)
    if abs(code) < 10:
        return code < -1 and values.low >= 0 and values.is_whole and (is_repeated or values.high <= 10)
    if code < 0:
        has_other_sign = values.low >= 0 and (is_nines or (is_repeated and code < -100))
        return has_other_sign or ratio >= _MIN_RATIO or (is_nines and distance > _FAR)
    if is_money:
        return ratio >= _MIN_MONEY_RATIO
    if is_nines and code >= 999:
        return ratio >= _MIN_RATIO or distance > _VERY_FAR
    return values.is_whole and ratio >= _MIN_RATIO


def _is_off_scale_code(code: float, values: ValueRange) -> bool:
    is_repeated_whole = values.code_counts[code] > 1 and values.is_whole and values.high > 2
    is_off_scale = (code < 0 and values.low >= 1) or (code == 9 and values.low >= 0 and values.high <= 5)
    return (_is_nines(code) and _get_distance(code, values) > _FAR) or (is_repeated_whole and is_off_scale)


def _is_nines(code: float) -> bool:
    return bool(re.fullmatch(r"-?9{2,}(?:\.9+)?", f"{code:.12g}"))


def _get_distance(code: float, values: ValueRange) -> float:
    """Return the distance of `code` from the other values, in multiples of their range."""
    return max(code - values.high, values.low - code) / (values.high - values.low)
