"""Infers how a column writes its dates: whether the day comes first, and the century of two-digit years."""

import re
from collections.abc import Collection
from datetime import date

from linreg_core.data.reader.columns.dates import POSIX_FIRST_YEAR
from linreg_core.data.reader.columns.scan import DateScan, DateSequence
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_BIRTH_NAME = re.compile(r"(?i)birth|born|(?<![a-z])d\.?o\.?b|b_?day|geb(?:urt|oren|oorte)|naiss|nacim|nasc")
_NEAR_FUTURE_YEARS = 15
_FAR_FUTURE_YEARS = 50


def find_proven_order(scan: DateScan) -> bool | None:
    """Return whether the day comes first, if more cells are dates under one order than under the other."""
    lead = scan.day_first.count - scan.month_first.count
    return lead > 0 if lead else None


def infer_order(
    name: str, scan: DateScan, given: bool | None, other_orders: Collection[bool], decimal: str
) -> tuple[bool | None, list[Note]]:
    """Return whether the day comes first, and a note if that is a guess.

    `given` is the user's choice or an earlier file's, and `other_orders` what the file's other columns prove.
    """
    day_first = given if (proven := find_proven_order(scan)) is None else proven
    if day_first is not None or scan.ambiguous is None:
        return day_first, []
    cell, *dates = scan.ambiguous
    if len(other_orders) == 1:
        day_first, reason = next(iter(other_orders)), "other_dates"
    elif re.match(r"\d\d?\.", cell):
        day_first, reason = True, "points"
    elif (day_first := _find_sorted_order(scan)) is not None:
        reason = "sorted"
    else:
        day_first, reason = (True, "decimal_comma") if decimal == "," else (False, "convention")
    reading, other = dates if day_first else reversed(dates)
    parameters = {"cell": cell, "reading": reading, "other": other, "reason": reason}
    return day_first, [create_note("doubtful_date", [name], {"day_first": not day_first}, **parameters)]


def infer_first_year(name: str, short_years: Collection[int]) -> tuple[int, list[Note]]:
    """Return the first year of the century that two-digit years fall in, and a note unless all are recent.

    The years are kept contiguous, and placed as late as is plausible. A date of birth is never in the future.
    """
    this_year, years = get_current_year(), sorted(short_years)
    # The run of years starts after the largest step between consecutive years, modulo 100.
    max_step, start = max(((year - years[index - 1]) % 100 or 100, year) for index, year in enumerate(years))
    span, start = 100 - max_step, start + 100 * (this_year // 100 + 1)
    while start + span > this_year + (_FAR_FUTURE_YEARS if start <= this_year + 1 else _NEAR_FUTURE_YEARS):
        start -= 100
    is_birth = bool(_BIRTH_NAME.search(name))
    first_year = this_year - 99 if is_birth else start - max_step // 2
    full_years = sorted(first_year + (year - first_year) % 100 for year in years)
    if full_years[0] >= POSIX_FIRST_YEAR and full_years[-1] <= this_year + 1:
        return first_year, []
    other = first_year + 100 if full_years[0] < POSIX_FIRST_YEAR else first_year - 100
    parameters = {"earliest": full_years[0], "latest": full_years[-1], "shift": other - first_year}
    return first_year, [
        create_note(
            "two_digit_years", [name], None if is_birth else {"first_year": other}, **parameters, is_certain=is_birth
        )
    ]


def get_current_year() -> int:
    return date.today().year


def _find_sorted_order(scan: DateScan) -> bool | None:
    """Return the order under which alone the rows are sorted, or else are evenly spaced."""
    sequences = (scan.day_first, scan.month_first)
    is_better = [sequence.min_step >= 0 or sequence.max_step <= 0 for sequence in sequences]
    if all(is_better) and scan.count > 2:
        is_better = list(map(_is_evenly_spaced, sequences))
    return is_better[0] if is_better[0] != is_better[1] else None


def _is_evenly_spaced(sequence: DateSequence) -> bool:
    mean_step = abs(sequence.last - sequence.first) / (sequence.count - 1)
    return sequence.max_step - sequence.min_step < 0.2 * max(1, mean_step)
