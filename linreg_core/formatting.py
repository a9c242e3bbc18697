"""Formats numbers, names and lists for sentences and tables."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime

from linreg_core.arrays import Indices

UNDEFINED = "undefined"

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_MAX_QUOTED_LENGTH = 80


def format_number(value: float, digits: int = 4) -> str:
    """Return `value` to `digits` significant digits. Integer digits are kept, and only zero prints as 0."""
    if math.isnan(value):
        return UNDEFINED
    if value == 0:
        return "0"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    if "." in text and math.isclose(float(text.replace(",", "")), value, rel_tol=1e-14):  # 2, but 0.120 for 0.1198
        text = text.rstrip("0").rstrip(".")
    return text if abs(value) >= 10_000 else text.replace(",", "")  # a year takes no comma


def count_required_digits(value: float, resolution: float, minimum: int = 3) -> int:
    """Return the significant digits, from `minimum` to 15, at which a change of `resolution` shows in two digits."""
    if not (0 < resolution < math.inf and 0 < abs(value) < math.inf):
        return minimum
    return min(15, max(minimum, math.floor(math.log10(abs(value))) - math.floor(math.log10(resolution)) + 2))


def format_interval(low: float, high: float, min_digits: int = 3) -> str:
    """Return "low to high", with enough digits to distinguish the two bounds."""
    if math.isnan(low):
        return UNDEFINED
    bounds = (format_number(bound, count_required_digits(bound, high - low, min_digits)) for bound in (low, high))
    return " to ".join(bounds)


def format_p_value(p_value: float) -> str:
    """Return three significant digits, or an upper bound for a value that underflows."""
    return "< 1e-300" if p_value < 1e-300 else format_number(p_value, 3)


def format_rounded_p_value(p_value: float, alpha: float = math.nan) -> str:
    """Return three decimals, or "< 0.001". A value below the significance level `alpha` never rounds up to it."""
    if math.isnan(p_value):
        return UNDEFINED
    if p_value < 0.001:
        return "< 0.001"
    decimals = 3
    while p_value < alpha <= round(p_value, decimals) + 1e-15 and decimals < 8:
        decimals += 1
    return f"{p_value:.{decimals}f}"


def format_proportion(value: float, decimals: int = 4) -> str:
    """Format a statistic whose maximum is 1, such as R², with enough decimals that it never rounds up to 1."""
    if not 0.001 <= abs(value) < 1:
        return format_number(value, decimals if abs(value) >= 1 else 2)
    return f"{value:.{max(decimals, math.ceil(-math.log10(1 - value)))}f}"


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.10g}%"


def format_count(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def format_date(timestamp: datetime) -> str:
    """Return the ISO date, followed by the time unless that is midnight."""
    return timestamp.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def to_single_line(text: object) -> str:
    """Return `str(text)` with a space for each line break and control character."""
    return _UNPRINTABLE.sub(" ", str(text))


def quote_text(text: object) -> str:
    """Return `text` on one line in double quotes, truncated to 80 characters."""
    line = to_single_line(text)
    return f'"{line}"' if len(line) <= _MAX_QUOTED_LENGTH else f'"{line[: _MAX_QUOTED_LENGTH - 1]}…"'


def join_items(items: Sequence[str], total: int | None = None, limit: int = 5) -> str:
    """Return "a, b and c". Items past `limit` are counted. `total` is the full count if `items` is truncated."""
    shown = list(items[:limit])
    if omitted_count := (total or len(items)) - len(shown):
        shown.append(f"{omitted_count:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def quote_items(items: Iterable[object], limit: int = 5) -> str:
    """Quote each of `items`, and join them as `join_items` does."""
    items = list(items)
    return join_items([quote_text(item) for item in items[:limit]], len(items), limit)


def format_ranges(noun: str, numbers: Sequence[int] | Indices, limit: int = 5) -> str:
    """Return "line 3" or "lines 1 to 4 and 9" for ascending `numbers`. Numbers past `limit` ranges are counted."""
    items, start = list[str](), 0
    while start < len(numbers) and len(items) < limit:
        stop = bisect_right(range(len(numbers)), numbers[start] - start, key=lambda index: numbers[index] - index)
        stop = stop if stop - start > 2 else start + 1
        items.append(f"{numbers[start]} to {numbers[stop - 1]}" if stop - start > 1 else str(numbers[start]))
        start = stop
    return f"{noun}{'s' if len(numbers) > 1 else ''} {join_items(items, len(items) + len(numbers) - start, limit)}"


def format_line_numbers(lines: Iterable[int]) -> str:
    return format_ranges("line", list(lines))


def to_lower_initial(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def to_upper_initial(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
