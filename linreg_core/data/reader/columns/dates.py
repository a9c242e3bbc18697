"""Parses cells as dates, both with the day first and with the month first."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from linreg_core.data.reader.columns.numbers import extract_fields, match_cells, parse_floats
from linreg_core.data.reader.tokens import MONTH, MONTH_PREFIXES

type Dates = NDArray[np.datetime64]
type Integers = NDArray[np.int64]

POSIX_FIRST_YEAR = 1969

_NOT_A_TIME = np.datetime64("NaT", "us")
_SERIAL_EPOCH = np.datetime64("1899-12-30", "us")  # a spreadsheet's day 0
_ZONE_HOURS = {
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11},
}
# Applied in order to the lowercase cell, to leave a date followed by a time.
_REWRITES = (
    (r"\s+", " "),
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([^()]*\)$|\[[a-z_/]+\]$", ""),
    (r"^([a-z]+ \d\d?) (\d\d:\d\d:\d\d(?: [a-z]+| [-+]\d{4})?) (\d{4})$", "$1 $3 $2"),  # as C's ctime writes it
    (r"^(\d{4})(\d\d)(\d\d)[t_](\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6"),
    (r"^(\d{4}-\d\d-\d\d|\d\d?\.\d\d?\.\d{4}),?[ t_](\d\d?)[-.](\d\d)[-.](\d\d)", "$1 $2:$3:$4"),
    (r"^(\d\d?\.\d\d?\.\d{4}),? (\d\d?)\.(\d\d)$", "$1 $2:$3"),
    (r"^(\d{4})\. (\d\d?)\. (\d\d?)\.", "$1-$2-$3"),
    (r"(\d{4},?(?: at)?) (\d\d?) ?([ap]\.?m)", "$1 $2:00$3"),
)
_TIME = (
    r",?(?: at | um | - |[ t_:])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?|uhr)? ?(?P<zone>z|utc|mes?z|[a-z]{2,3}t)?"
    r" ?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: [a-z]{3,4})?$"
)
_DATE_LIKE = re.compile(r"[0-9][-/.年 ,QqMmT_].*[0-9]|[-/. Qq'][0-9]{2}|[0-9][A-Za-z]{3}[0-9]|[0-9]{4}[-/ ]")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FULL_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_NAME = rf"(?P<name>{MONTH})\.?"
_FORMS = (
    rf"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?{_YEAR}",  # the day and the month in either order
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?(?: de | of |[-/ ])?{_NAME},?(?: de |[-/ ])?{_YEAR}",
    rf"{_NAME}[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ]){_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ](?P<day>\d\d?))?",
    rf"{_NAME}(?:[-/ ]|, )'?(?P<year>\d{{4}})",
    rf"{_NAME}(?:-| ')(?P<year>\d\d)",
    rf"{_FULL_YEAR}(?:[-/](?P<month>\d\d)|m(?P<short_month>\d\d?))",
    rf"(?P<month>\d\d?)/{_FULL_YEAR}",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- ](?P<year>\d{4})",
)
_FORCED_FORMS = (r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)", r"(?P<year>\d{4})(?P<month>\d\d)?")


@dataclass(frozen=True)
class ParsedDates:
    """A column under both orders, in UTC, with NaT where that order gives no date.

    Attributes:
        utc_offsets: Each cell's offset in minutes, or None if no cell has one other than zero.
        short_years: The two-digit years that occur.
    """

    day_first: Dates
    month_first: Dates
    utc_offsets: Integers | None = None
    short_years: frozenset[int] = frozenset()


def is_date_like(cell: str) -> bool:
    """Return whether `cell` passes a quick test that every date passes."""
    return len(cell) < 100 and bool(_DATE_LIKE.search(cell))


def parse_dates(cells: pl.Series, is_forced: bool, first_year: int = POSIX_FIRST_YEAR) -> ParsedDates:
    """Parse trimmed cells, which are null where missing. A plain number is a date only if `is_forced`."""
    with suppress(pa.ArrowInvalid):  # ISO 8601 throughout
        cells.head(20).to_arrow().cast(pa.timestamp("us"))  # a failing cast is slow, so fail on few cells
        dates = cells.to_arrow().cast(pa.timestamp("us")).to_numpy(zero_copy_only=False, writable=True)
        return ParsedDates(dates, dates)
    encoded = cells.fill_null("").to_arrow().dictionary_encode()
    text, text_indices = pl.Series(encoded.dictionary).str.to_lowercase(), encoded.indices.to_numpy()
    for pattern, replacement in _REWRITES:
        text = text.str.replace_all(pattern, replacement)
    times, offsets = np.zeros(len(text), "timedelta64[us]"), np.zeros(len(text), np.int64)
    if text.str.contains(":", literal=True).any():
        times, offsets = _parse_times(text)
        text = text.str.replace(_TIME, "")
    days = text.to_arrow().dictionary_encode()
    parsed, day_indices = _parse_days(pl.Series(days.dictionary), is_forced, first_year), days.indices.to_numpy()
    day_first, month_first = (
        (dates[day_indices] + times)[text_indices] for dates in (parsed.day_first, parsed.month_first)
    )
    return ParsedDates(day_first, month_first, offsets[text_indices] if offsets.any() else None, parsed.short_years)


def _parse_days(text: pl.Series, is_forced: bool, first_year: int) -> ParsedDates:
    day_first, month_first = np.full((2, len(text)), _NOT_A_TIME)
    remaining, short_years = np.flatnonzero((text != "").to_numpy()), set[int]()
    for form in (*_FORMS, *_FORCED_FORMS) if is_forced else _FORMS:
        if not len(remaining):
            break
        if not (is_match := match_cells(text.gather(remaining), f"^{form}$")).any():
            continue
        rows, remaining = remaining[is_match], remaining[~is_match]
        fields = extract_fields(text.gather(rows), f"^{form}$")
        years, is_short = _get_integers(fields, "year"), (fields["year"].str.len_bytes() == 2).to_numpy()
        short_years.update(years[is_short].tolist())
        years = np.where(is_short, first_year + (years - first_year) % 100, years)
        day_first[rows] = _build_dates(years, _get_months(fields, "second"), _get_integers(fields, "first", "day"))
        month_first[rows] = _build_dates(years, _get_months(fields, "first"), _get_integers(fields, "second", "day"))
    if is_forced:
        serials = parse_floats(text.gather(remaining), np.nan)
        is_valid = (serials > 60) & (serials < 100_000)
        seconds = np.rint(serials[is_valid] * 86_400).astype("timedelta64[s]")
        day_first[remaining[is_valid]] = month_first[remaining[is_valid]] = _SERIAL_EPOCH + seconds
    return ParsedDates(day_first, month_first, short_years=frozenset(short_years))


def _get_integers(fields: pl.DataFrame, *names: str) -> Integers:
    """Return the first of the fields `names` that each cell has, or 1 where it has none."""
    present = [name for name in names if name in fields.columns]
    if not present:
        return np.ones(fields.height, np.int64)
    return parse_floats(fields.select(pl.coalesce(present)).to_series(), 1).astype(np.int64)


def _get_months(fields: pl.DataFrame, ambiguous_field: str) -> Integers:
    if "quarter" in fields.columns:
        return 3 * _get_integers(fields, "quarter") - 2
    months = _get_integers(fields, ambiguous_field, "month", "short_month")
    for month, prefixes in enumerate(MONTH_PREFIXES if "name" in fields.columns else (), 1):
        months = np.where(match_cells(fields["name"], f"^(?:{prefixes})"), month, months)
    return months


def _build_dates(years: Integers, months: Integers, days: Integers) -> Dates:
    month_starts = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
    dates = month_starts.astype("datetime64[D]") + (days - 1).astype("timedelta64[D]")
    is_valid = (years >= 1) & (months >= 1) & (months <= 12) & (dates.astype("datetime64[M]") == month_starts)
    return np.where(is_valid, dates.astype("datetime64[us]"), _NOT_A_TIME)


def _parse_times(text: pl.Series) -> tuple[NDArray[np.timedelta64], Integers]:
    """Return each cell's time of day less its offset from UTC, and that offset in minutes."""
    fields = extract_fields(text, _TIME)
    names = ("hour", "minute", "second", "zone_hour", "zone_minute")
    hours, minutes, seconds, zone_hours, zone_minutes = (parse_floats(fields[name], 0) for name in names)
    is_valid = (hours <= 24) & (minutes < 60) & (seconds < 61)
    is_afternoon = fields["half"].eq_missing("p").to_numpy()
    hours = np.where(fields["half"].is_null().to_numpy(), hours, hours % 12 + 12 * is_afternoon)
    offsets = np.where(fields["sign"].eq_missing("-").to_numpy(), -1, 1) * (60 * zone_hours + zone_minutes)
    named_hours = fields["zone"].replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Int64).to_numpy()
    offsets = np.where(fields["sign"].is_null().to_numpy(), 60 * named_hours, offsets)
    times = np.rint(1e6 * (60 * (60 * hours + minutes - offsets) + seconds)).astype("timedelta64[us]")
    return np.where(is_valid, times, np.timedelta64("NaT", "us")), offsets.astype(np.int64)
