"""The cells of an SPSS or Stata file, with the meaning of its date formats and value labels."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from linreg_core.data.options import NUMBER, TEXT
from linreg_core.data.reader.cells import CellTable, make_names_unique
from linreg_core.data.reader.columns.parsing import parse_numeric_codes
from linreg_core.data.reader.formats.isolation import run_isolated
from linreg_core.data.reader.formats.readstat import open_statistics_file
from linreg_core.data.reader.formats.stored import check_has_rows, normalize_numbers, to_declared_levels
from linreg_core.data.reader.tokens import PADDING
from linreg_core.data.schema import ReadSchema
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_SPSS_EPOCH, _STATA_EPOCH = np.datetime64("1582-10-14", "us"), np.datetime64("1960-01-01", "us")
_SPSS_DATE = re.compile(r"(?:[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS)[\d.]*")
_SPSS_DURATION = re.compile(r"[DM]?TIME[\d.]*")
_STATA_DATE = re.compile(r"%-?(?:t([cCdwmqhy])|d)(.*)")
_STATA_CALENDAR_CODE = re.compile(r"CC|cc|YY|yy|JJJ|jjj|[Mm]on|NN|nn|DD|dd|[Dd]a")
_MONTHS_PER_PERIOD = {"m": 1, "q": 3, "h": 6}
_MAX_DAYS = 3_000_000  # from an epoch; a larger value is no date
_NO_ANSWER_LABEL = re.compile(
    r"(?i)\b(?:don.?t know|do not know|dk|refus\w*|no answer|not (?:answered|applicable|asked|stated|ascertained)"
    r"|missing|inapplicable|n/a|keine angabe|weiß nicht)\b"
)


def read_statistics_cells(content: bytes, file_format: str, schema: ReadSchema) -> CellTable:
    file = run_isolated(
        f"{file_format} file", open_statistics_file, content, file_format, schema.options.get("encoding")
    )
    names, notes = make_names_unique([name.strip() for name in file.frame.columns])
    types, given_codes = (schema.get_column_options(keyword, names) for keyword in ("types", "missing_codes"))
    columns, labels, units, level_codes = [], {}, {}, {}
    for name, stored in zip(names, file.frame, strict=True):
        column, labels[name] = stored.alias(name), file.labels.get(stored.name) or ""
        value_labels = {code: label for code, label in file.value_labels.get(stored.name, {}).items() if label}
        if column.dtype != pl.String:
            column = normalize_numbers(
                column.cast(pl.Float32) if file.storage_types.get(stored.name) == "float" else column
            )
        if types.get(name) == NUMBER:
            value_labels = {}
        elif column.dtype != pl.String:
            column, units[name] = _apply_display_format(column, file.display_formats.get(stored.name) or "")
        if value_labels and column.dtype != pl.Datetime:
            codes = [*schema.options.get("missing", ()), *given_codes.get(name, ())]
            column = _drop_no_answers(column, value_labels, codes, name not in given_codes, notes)
            column, level_codes[name] = _apply_value_labels(column, value_labels, types.get(name) == TEXT, notes)
        columns.append(column)
    check_has_rows(columns)
    lines = np.arange(1, file.frame.height + 1)
    return CellTable(pl.DataFrame(columns), lines, notes, units=units, labels=labels, level_codes=level_codes)


def _apply_display_format(column: pl.Series, display_format: str) -> tuple[pl.Series, str]:
    """Return the column as dates if its format is for dates or periods, and "s" as the unit of a duration."""
    if _SPSS_DURATION.fullmatch(display_format):
        return column, "s"
    values = column.cast(pl.Float64).to_numpy()
    if _SPSS_DATE.fullmatch(display_format):
        return _to_dates(column.name, _SPSS_EPOCH, values), ""
    if not (match := _STATA_DATE.fullmatch(display_format)):
        return column, ""
    period, details = (match[1] or "d").lower(), match[2]
    if period == "c" and details and not _STATA_CALENDAR_CODE.search(details):  # only the time is displayed
        return column / 1_000, "s"
    if period in "cd":
        return _to_dates(column.name, _STATA_EPOCH, values / 1_000 if period == "c" else values * 86_400), ""
    is_valid = np.abs(values) < _MAX_DAYS / 365 * {"y": 1, "h": 2, "q": 4, "m": 12, "w": 52}[period]
    counts = np.floor(np.where(is_valid, values, 0)).astype(np.int64)
    if period == "w":  # a Stata year has 52 weeks, of which the last is longer
        months, days = 12 * (counts // 52), 7 * (counts % 52)
    else:
        months, days = 12 * (counts - 1960) if period == "y" else counts * _MONTHS_PER_PERIOD[period], 0 * counts
    starts = _STATA_EPOCH.astype("datetime64[M]") + months.astype("timedelta64[M]")
    seconds = (starts - _STATA_EPOCH) / np.timedelta64(1, "s") + 86_400 * days
    return _to_dates(column.name, _STATA_EPOCH, np.where(is_valid, seconds, np.nan)), ""


def _to_dates(name: str, epoch: np.datetime64, seconds: np.typing.NDArray[np.float64]) -> pl.Series:
    is_valid = np.abs(seconds) < 86_400 * _MAX_DAYS
    milliseconds = np.rint(1_000 * np.where(is_valid, seconds, 0)).astype("timedelta64[ms]")
    return pl.Series(name, np.where(is_valid, epoch + milliseconds, np.datetime64("NaT", "us")))


def _drop_no_answers(
    column: pl.Series, value_labels: Mapping[Any, str], given_codes: Sequence[str], detect: bool, notes: list[Note]
) -> pl.Series:
    """Return `column` without the user's codes and, if `detect`, those outside the scale whose label says no answer."""
    if column.dtype == pl.String:
        return column
    counts: dict[float, int] = dict(column.drop_nulls().alias("code").value_counts().rows())
    codes = [code for code in parse_numeric_codes(given_codes).values() if code in counts]
    if codes:
        notes.append(create_note("missing_marks", [column.name], marks=[f"{code:.12g}" for code in codes]))
    no_answers = {code for code in counts if _NO_ANSWER_LABEL.search(value_labels.get(code, ""))} - set(codes)
    if detect and (answers := counts.keys() - no_answers - set(codes)):
        low, high = min(answers), max(answers)
        if detected := {code: counts[code] for code in sorted(no_answers) if code < min(low, 0) or code > high + 1}:
            notes.append(
                create_note("missing_code", [column.name], {"missing_codes": {column.name: []}}, counts=detected)
            )
            codes += detected
    return column.set(column.cast(pl.Float64).is_in([float(code) for code in codes]).fill_null(False), None)


def _apply_value_labels(
    column: pl.Series, value_labels: Mapping[Any, str], is_forced: bool, notes: list[Note]
) -> tuple[pl.Series, dict[str, float]]:
    """Replace the codes by their labels if every code has one, and return each level's code.

    A scale that has labels only at its ends stays numeric.
    """
    name, is_text = column.name, column.dtype == pl.String
    used = sorted(code for code in column.drop_nulls().unique() if code != "")
    if not is_forced and not all(code in value_labels for code in used):
        if labelled := {str(code).removesuffix(".0"): value_labels[code] for code in used if code in value_labels}:
            notes.append(create_note("some_labels", [name], labels=labelled))
        return column, {}
    declared = [code for code in value_labels if isinstance(code, str) == is_text]
    texts = {code: str(code).removesuffix(".0") for code in sorted({*used, *declared})}
    labels = {code: value_labels.get(code, text).strip(PADDING) or text for code, text in texts.items()}
    label_counts = Counter(labels[code] for code in used)
    # Codes that share a label stay separate levels.
    levels = {
        code: f"{label} ({texts[code]})" if label_counts[label] > (code in used) else label
        for code, label in labels.items()
    }
    notes.append(create_note("value_labels", [name], {"types": {name: NUMBER}}))
    labelled_column = column.replace_strict(used, [levels[code] for code in used], default=None, return_dtype=pl.String)
    return to_declared_levels(labelled_column, list(levels.values())), {} if is_text else {
        level: float(code) for code, level in levels.items()
    }
