"""Converts a parsed column to the values that its schema prescribes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.compute as pc

from linreg_core.arrays import Values
from linreg_core.data.answers import NO_WORDS, YES_WORDS
from linreg_core.data.attributes import encode_utc_offsets
from linreg_core.data.options import DATE, NUMBER, YES_NO
from linreg_core.data.reader.columns.dates import POSIX_FIRST_YEAR, parse_dates
from linreg_core.data.reader.columns.number_format import Rejection, get_factor
from linreg_core.data.reader.columns.numbers import Pattern
from linreg_core.data.reader.columns.parsing import ParsedColumn
from linreg_core.data.reader.tokens import MISSING_IN_TEXT, NumberStyle
from linreg_core.data.schema import ColumnSchema

_TEXT_DTYPE = pd.StringDtype("pyarrow", np.nan)


@dataclass(frozen=True)
class ConvertedColumn:
    """`values` is a NumPy array, or for text a pandas array. `utc_offsets` is as `encode_utc_offsets` returns it."""

    values: Any
    utc_offsets: str | None = None


def convert_column(column: ParsedColumn, schema: ColumnSchema) -> ConvertedColumn:
    if schema.type == NUMBER:
        return ConvertedColumn(_to_integers_if_exact(_convert_numbers(column, schema)))
    if schema.type == YES_NO:
        return ConvertedColumn(_to_integers_if_exact(_convert_answers(column)))
    if schema.type == DATE:
        return _convert_dates(column, schema)
    return ConvertedColumn(_convert_text(column, schema))


def to_pandas_text(cells: pl.Series) -> pd.api.extensions.ExtensionArray:
    """Return a String series as pandas text, in which an empty string is missing."""
    text = cells.to_arrow()
    values: pd.api.extensions.ExtensionArray = pd.array(pc.if_else(pc.equal(text, ""), None, text), dtype=_TEXT_DTYPE)
    return values


def _convert_numbers(column: ParsedColumn, schema: ColumnSchema) -> Values:
    if (values := column.values) is None:
        return np.full(len(column.cells), np.nan)
    if Pattern(NumberStyle.LONG) in column.groups:  # int64 keeps the digits that a float rounds
        integers = column.trimmed.cast(pl.Int64, strict=False)
        if not integers.has_nulls():
            return integers.to_numpy(writable=True)
    factors = {pattern: get_factor(pattern, schema) for pattern in column.groups if pattern.style >= NumberStyle.ZERO}
    if factors := {pattern: factor for pattern, factor in factors.items() if factor != 1}:
        values = values.astype(np.float64)
    for pattern, factor in factors.items():
        rows = column.groups[pattern]
        values[rows] = np.nan if isinstance(factor, Rejection) else _scale_exactly(values[rows], factor)
    if schema.missing_codes and (is_code := np.isin(values, schema.missing_codes)).any():
        return np.where(is_code, np.nan, values)
    return values


def _scale_exactly(values: Values, factor: float) -> Values:
    """Multiply, and remove the rounding error where the product is a whole number, as 1.1 × 1000 is."""
    products = values * factor
    return np.where(np.isclose(products, np.rint(products), rtol=1e-14, atol=0), np.rint(products), products)


def _to_integers_if_exact(values: Values) -> Values:
    parts = (values[:100], values)  # the first rows spare most columns a full pass
    if values.dtype.kind == "f" and all(np.all((part == np.rint(part)) & (np.abs(part) < 2**53)) for part in parts):
        return values.astype(np.int64)
    return values


def _convert_answers(column: ParsedColumn) -> Values:
    if column.cells.dtype == pl.Boolean:
        return column.cells.cast(pl.Float64).to_numpy(writable=True)
    answers = column.trimmed.str.to_lowercase().fill_null("")
    conditions = [answers.is_in([*words, digit]).to_numpy() for words, digit in ((YES_WORDS, "1"), (NO_WORDS, "0"))]
    return np.select(conditions, [1.0, 0.0], np.nan)


def _convert_dates(column: ParsedColumn, schema: ColumnSchema) -> ConvertedColumn:
    if (dates := column.dates) is None or dates.short_years:
        dates = parse_dates(column.get_filled_cells(), column.is_given_as_dates, schema.first_year or POSIX_FIRST_YEAR)
    times = dates.day_first if schema.day_first else dates.month_first
    if dates.utc_offsets is None or np.isnat(times).all():
        return ConvertedColumn(times)
    return ConvertedColumn(times, encode_utc_offsets(times, dates.utc_offsets))


def _convert_text(column: ParsedColumn, schema: ColumnSchema) -> pd.api.extensions.ExtensionArray:
    cells = column.trimmed
    if Pattern(NumberStyle.MARK) in column.groups and schema.literal_marks != "all":
        is_missing = cells.str.contains(MISSING_IN_TEXT).fill_null(False)
        cells = cells.set(is_missing & cells.ne_missing("NA") if schema.literal_marks == "NA" else is_missing, None)
    is_ascii = pc.all(pc.string_is_ascii(cells.to_arrow()), min_count=0).as_py()
    if not is_ascii:  # an accent can be typed as one character or as two
        cells = cells.str.normalize("NFC")
    if not schema.levels:
        return to_pandas_text(cells)
    if schema.level_codes:  # new rows can give a level by its code
        level_by_code = {f"{code:.12g}": level for level, code in schema.code_by_level.items()}
        cells = cells.replace({code: level for code, level in level_by_code.items() if code not in schema.levels})
    undeclared = sorted(set(cells.drop_nulls().unique()) - {"", *schema.levels})
    return pd.Categorical(to_pandas_text(cells), categories=[*schema.levels, *undeclared])
