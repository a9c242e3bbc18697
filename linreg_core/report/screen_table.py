"""Tables as the dashboard draws them: cells with consistent decimals, sort ranks, and marks on clear effects."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Values, Vector
from linreg_core.data.answers import Answers, get_answers
from linreg_core.data.levels import find_calendar_positions
from linreg_core.data.reader.formats.stored import widen_float32
from linreg_core.data.series import is_datetime, is_numeric, to_numbers
from linreg_core.formatting import (
    UNDEFINED,
    count_required_digits,
    format_date,
    format_number,
    format_percent,
    format_proportion,
    format_rounded_p_value,
    to_single_line,
)
from linreg_core.report.result_table import CellKind, Column, Record, ResultTable

type ColumnStyle = Literal["text", "verbatim", "number", "interval", "histogram"]

_MAX_PADDED_DIGITS = 10  # a column's largest number is not given more digits for the sake of its smallest
_MAX_DIGITS = 15
_MIN_FIXED, _MAX_FIXED = 1e-4, 1e15  # the magnitudes outside take an exponent, as in `format_number`
_MIN_GROUPED = 10_000
_PROPORTION_DECIMALS = 4
_LEADING_NUMBER = re.compile(r"(?:[<>] )?(-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)(?=$|[ %])")


@dataclass(frozen=True)
class ScreenColumn:
    """One column, with an entry of `cells` for each row.

    Attributes:
        style: A number is aligned on its decimal point, and an interval on both. A histogram's cell has its bin counts,
            separated by spaces.
        ranks: Each row's position in ascending order, or -1 for a row without a value. If None, `cells` sort as text.
        clear_rows: The rows whose cell is marked as a clear effect.
        tooltips: By row, a cell's explanation, or its value before rounding.
    """

    label: str
    cells: Sequence[str]
    style: ColumnStyle = "text"
    ranks: Sequence[int] | None = None
    help_text: str = ""
    clear_rows: Sequence[int] = ()
    tooltips: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ScreenTable:
    """The first of `columns` has the row headers. The last `footer_row_count` rows stay last in every order.

    `legend` explains the mark of a clear effect, and is empty if no cell has one.
    """

    columns: Sequence[ScreenColumn]
    legend: str = ""
    footer_row_count: int = 0
    shaded_rows: Sequence[int] = ()


def build_screen_table(table: ResultTable) -> ScreenTable:
    rows = table.merged_rows
    alpha = math.nan if table.level is None else 1 - table.level
    columns = [
        replace(
            _build_result_column(column, rows, alpha),
            help_text=column.help_text,
            clear_rows=table.clear_rows.get(column.key, ()),
        )
        for column in table.labelled_columns
    ]
    columns[0] = replace(columns[0], style="text", tooltips=table.row_help_texts)
    legend = ""
    if table.level is not None and any(column.clear_rows for column in columns):
        legend = (
            f"Clear effect: p < {alpha:.10g} ({format_percent(table.level)} confidence), "
            f"{'adjusted' if table.is_adjusted else 'not adjusted'} for the number of tests."
        )
    return ScreenTable(columns, legend, table.footer_row_count)


def build_frame_table(frame: pd.DataFrame, row_numbers: Indices, digits: int) -> ScreenTable:
    """Return `frame` after a column of `row_numbers`, with up to `digits` significant digits. Missing is blank."""
    series = [column for _, column in frame.items()]
    answers = get_answers(frame, series)
    columns = [_build_frame_column(column, answers.get(str(column.name)), digits) for column in series]
    return ScreenTable([build_integer_column("Row", row_numbers), *columns])


def build_integer_column(label: str, values: Values) -> ScreenColumn:
    """Return whole numbers without separators, since they may be years or IDs."""
    return ScreenColumn(label, list(map(str, values.tolist())), "number", rank_values(values))


def rank_values(values: Any) -> list[int]:
    """Return each value's position among the distinct `values` in ascending order, or -1 for a missing value."""
    ranks: list[int] = pd.factorize(pd.Series(values), sort=True)[0].tolist()
    return ranks


def format_numbers(
    values: Vector,
    digits: int,
    resolutions: Vector | float = math.nan,
    undefined: str = UNDEFINED,
    is_grouped: bool = True,
) -> list[str]:
    """Return `values`, shape (n,), with one number of decimals, at which the largest has `digits` significant digits.

    The decimals increase until every value has 3 or 4 significant digits, and shows its entry of `resolutions`, such as
    its standard error, to 3 digits. A value for which that would make the others too long gets decimals of its own.
    NaN becomes `undefined`. With `is_grouped`, large numbers have thousands separators.
    """
    magnitudes = np.abs(values)
    is_regular = np.isfinite(values) & (values != 0)
    exponents = np.floor(np.log10(np.where(is_regular, magnitudes, 1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        resolution_decimals = 2 - np.floor(np.log10(resolutions))
    min_digits = np.where(magnitudes < resolutions, 1, min(digits, 4 if digits > 4 else 3))
    required = np.fmax(min_digits - 1 - exponents, np.where(np.isinf(resolution_decimals), np.nan, resolution_decimals))
    required = np.minimum(required, _MAX_DIGITS - 1 - exponents)
    is_bounded = magnitudes < _MAX_FIXED
    is_fixed = is_bounded & (magnitudes >= _MIN_FIXED)
    decimals = _choose_decimals(values[is_fixed], required[is_fixed], digits) if is_fixed.any() else 0
    is_shown = is_bounded & ((required <= decimals) | _is_exact(np.where(is_bounded, values, 0), decimals))
    separator = "," if is_grouped and (magnitudes[is_fixed] >= _MIN_GROUPED).any() else ""
    cells = list(map(f"{{:z{separator}.{decimals}f}}".format, values.tolist()))
    for index in np.flatnonzero(~is_shown).tolist():
        own_digits = int(max(required[index] + exponents[index] + 1, min(digits, 3)))
        cells[index] = undefined if math.isnan(values[index]) else format_number(values[index], own_digits)
    return cells


def _choose_decimals(values: Vector, required: Vector, digits: int) -> int:
    """Return the decimals for nonzero `values`, each of which needs `required`. Zeros that all would end in are cut."""
    exponent = math.floor(math.log10(np.abs(values).max()))
    max_decimals = max(digits, _MAX_PADDED_DIGITS) - 1 - max(exponent, 0)
    decimals = int(required[required <= max_decimals].max(initial=max(digits - 1 - exponent, 0)))
    return next((fewer for fewer in range(decimals) if _is_exact(values, fewer).all()), decimals)


def _is_exact(values: Vector, decimals: int) -> Values:
    return np.asarray(np.abs(np.round(values, decimals) - values) <= 1e-14 * np.abs(values))


def _build_result_column(column: Column, rows: Sequence[Record], alpha: float) -> ScreenColumn:
    """`alpha` is the significance level, or NaN."""
    assert column.label is not None
    entries = [row[column.key] for row in rows]
    if column.kind == CellKind.TEXT:
        text_column = _build_text_column(column.label, [column.format_text_cell(row) for row in rows])
        if column.sort_key:
            return replace(text_column, ranks=rank_values([row[column.sort_key] for row in rows]))
        return text_column
    values = np.array(entries, dtype=np.float64)
    cells = _format_result_cells(column, rows, values, alpha)
    tooltips = {}
    if column.kind == CellKind.P_VALUE:
        tooltips = {index: column.format_text_cell(rows[index]) for index in np.flatnonzero(values < 0.001).tolist()}
    return ScreenColumn(
        column.label,
        ["" if entry is None else cell for entry, cell in zip(entries, cells, strict=True)],
        "interval" if column.kind == CellKind.INTERVAL else "number",
        rank_values(values),
        tooltips=tooltips,
    )


def _format_result_cells(column: Column, rows: Sequence[Record], values: Vector, alpha: float) -> list[str]:
    match column.kind:
        case CellKind.COUNT:
            return [f"{value:,.0f}" for value in values.tolist()]
        case CellKind.P_VALUE:
            return [format_rounded_p_value(value, alpha) for value in values.tolist()]
        case CellKind.STATISTIC:
            return [f"{value:z,.2f}" if abs(value) < 1e9 else format_number(value, 3) for value in values.tolist()]
        case CellKind.PROPORTION:
            return list(map(_format_proportion, values.tolist()))
        case CellKind.INTERVAL:
            return format_intervals(
                values, np.array([row[column.upper_key] for row in rows], np.float64), column.digits
            )
        case _:
            return format_numbers(values, column.digits, np.array(list(map(column.get_resolution, rows))))


def format_intervals(lows: Vector, highs: Vector, digits: int, undefined: str = UNDEFINED) -> list[str]:
    """Return "low to high" for each pair, with one number of decimals, at which the bounds differ clearly."""
    with np.errstate(invalid="ignore", over="ignore"):
        bounds = format_numbers(np.concatenate([lows, highs]), digits, np.tile(highs - lows, 2))
    return [
        undefined if low == UNDEFINED else f"{low} to {high}"
        for low, high in zip(bounds[: len(lows)], bounds[len(lows) :], strict=True)
    ]


def _format_proportion(value: float) -> str:
    """Return four decimals, unless that would round to 0 or 1 a value that is neither."""
    if 0 < value < 10**-_PROPORTION_DECIMALS:
        return f"< {10**-_PROPORTION_DECIMALS}"
    if 0.5 < value < 1 or not abs(value) < _MIN_GROUPED:
        return format_proportion(value, _PROPORTION_DECIMALS)
    return f"{value:z.{_PROPORTION_DECIMALS}f}"


def _build_text_column(label: str, cells: Sequence[str]) -> ScreenColumn:
    """Return cells that are already formatted. If most start with a number, they align and sort by that number."""
    matches = list(map(_LEADING_NUMBER.match, cells))
    if 2 * sum(map(bool, matches)) > sum(map(bool, cells)):
        numbers = [float(match[1].replace(",", "")) if match else math.nan for match in matches]
        return ScreenColumn(label, cells, "number", rank_values(numbers))
    return ScreenColumn(label, cells, ranks=_rank_calendar_names(cells))


def _rank_calendar_names(cells: Collection[str]) -> list[int] | None:
    names = [cell for cell in dict.fromkeys(cells) if cell]
    if not (positions := find_calendar_positions(names)):
        return None
    position_by_name = dict(zip(names, positions, strict=True))
    return [position_by_name.get(cell, -1) for cell in cells]


def _build_frame_column(column: pd.Series, answers: Answers | None, digits: int) -> ScreenColumn:
    label = to_single_line(column.name)
    if answers:
        words = dict(enumerate(answers))
        return ScreenColumn(
            label, [words.get(value, "") for value in to_numbers(column).tolist()], "text", rank_values(column)
        )
    if is_numeric(column):
        if (values := to_numbers(column)).dtype.kind in "iu":
            return build_integer_column(label, values)
        return ScreenColumn(label, _format_measurements(values, digits), "number", rank_values(values))
    is_date = is_datetime(column)
    format_cell = _format_timestamp if is_date else to_single_line
    codes, distinct = pd.factorize(column)
    cells = np.array([*map(format_cell, distinct), ""], dtype=object)[codes].tolist()
    has_order = is_date or isinstance(column.dtype, pd.CategoricalDtype)
    return ScreenColumn(label, cells, "text", rank_values(column) if has_order else _rank_calendar_names(cells))


def _format_measurements(values: Values, digits: int) -> list[str]:
    """Format a column of data, with enough digits to show its range however large its offset is."""
    values = widen_float32(values) if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    finite = values[np.isfinite(values)]
    half_range = float(np.ptp(finite / 2)) if len(finite) else math.nan
    digits = count_required_digits(float(np.abs(finite).max(initial=0)), half_range / 10, digits)
    return format_numbers(values, digits, undefined="", is_grouped=False)


def _format_timestamp(value: Any) -> str:
    return format_date(pd.Timestamp(value))
