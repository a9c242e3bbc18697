"""From a data frame and a column name to an array of numbers, days or level codes."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
lazy import narwhals.stable.v2 as narwhals

from linreg_core.arrays import Indices, Values, Vector
from linreg_core.data.answers import Answers
from linreg_core.data.attributes import get_level_codes
from linreg_core.data.lookup import find_name
from linreg_core.data.reader.formats.stored import widen_float32
from linreg_core.errors import ModelError
from linreg_core.formatting import format_date, quote_text

type Frame = Any  # a pandas DataFrame, or any frame that narwhals supports, such as that of polars or pyarrow

_NUMERIC_OBJECT_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01", "us")


@dataclass(frozen=True)
class CodedColumn:
    """`codes` has each row's index in `levels`, or -1 for a missing value. A yes/no column has `answers`."""

    codes: Indices
    levels: pd.Index
    answers: Answers | None = None


def to_pandas_frame(frame: Frame) -> pd.DataFrame | None:
    """Return `frame` as a pandas DataFrame, or None if it is no data frame. A pandas one is returned as it is."""
    if isinstance(frame, pd.DataFrame):
        return frame
    wrapped = narwhals.from_native(frame, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if not isinstance(wrapped, narwhals.DataFrame):
        return None
    table = wrapped.to_arrow()
    decoded = pa.table(list(map(_decode_dictionary, table.columns)), names=table.column_names)
    result: pd.DataFrame = decoded.to_pandas(date_as_object=False, split_blocks=True)
    return result


def require_frame(frame: Frame) -> pd.DataFrame:
    if (result := to_pandas_frame(frame)) is None:
        raise ModelError(
            f"The data must be a pandas DataFrame, such as table.frame, or a polars or Arrow one, "
            f"not {type(frame).__name__}."
        )
    return result


def resolve_column_name(frame: pd.DataFrame, name: str) -> str:
    """Return the frame's spelling of `name`, which may differ in letter case and spacing."""
    return find_name(name, frame.columns, ModelError)


def get_column(frame: pd.DataFrame, name: str) -> pd.Series:
    try:
        column: pd.Series | pd.DataFrame = frame[name]
    except KeyError:
        column = frame[resolve_column_name(frame, name)]
    if isinstance(column, pd.DataFrame):
        raise ModelError(f"{column.shape[1]} columns are named {quote_text(name)}. Give each its own name.")
    if isinstance(dtype := column.dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        values = _decode_dictionary(pa.chunked_array(pa.array(column)))  # pandas supports few operations on this type
        return pd.Series(values.to_pandas(date_as_object=False).array, column.index, name=column.name)
    return column


def is_numeric(column: pd.Series) -> bool:
    dtype = column.dtype
    if dtype.kind in "fiub":
        return True
    if types.is_object_dtype(dtype):
        return types.infer_dtype(column) in _NUMERIC_OBJECT_TYPES
    return dtype.kind != "c" and types.is_numeric_dtype(dtype)


def is_datetime(column: pd.Series) -> bool:
    if (kind := column.dtype.kind) != "O":
        return kind == "M"
    return types.is_object_dtype(column.dtype) and types.infer_dtype(column) in ("date", "datetime")


def require_numbers(column: pd.Series, role: str) -> Values:
    """Return the column's numbers, or the stored codes of a labelled SPSS or Stata column.

    `role` completes the error message "... so it cannot be".
    """
    if is_numeric(column):
        return to_numbers(column)
    if (codes := get_level_codes(column)) is not None:
        return codes
    raise ModelError(
        f"{quote_text(column.name)} holds {describe_content(column)}, so it cannot be {role}. "
        "Choose a column of numbers."
    )


def to_numbers(column: pd.Series) -> Values:
    """Return a numeric column with NaN for each missing value. A NumPy column is not copied."""
    if isinstance(dtype := column.dtype, np.dtype) and dtype.kind != "O":
        return np.asarray(column.values)
    return column.to_numpy(np.float64, na_value=np.nan)


def to_days(column: pd.Series) -> Vector:
    """Return dates, or text in ISO order, as days since 1970-01-01, as R does."""
    try:
        if is_numeric(column) and column.notna().any():
            raise ValueError(column.name)
        dates = pd.to_datetime(column, utc=True, format="ISO8601").dt.tz_localize(None)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{quote_text(column.name)} must hold dates, such as 2024-01-31.") from error
    return np.asarray((dates.dt.as_unit("us").to_numpy() - _EPOCH) / _DAY)


def to_times(column: pd.Series) -> Values:
    """Return the sort keys of a time column, which holds dates or numbers."""
    return to_days(column) if is_datetime(column) else require_numbers(column, "the time, which takes dates too")


def to_dates(days: Values) -> Values:
    """Invert `to_days`, to the millisecond."""
    return np.asarray(_EPOCH + np.rint(days * 86_400_000).astype("timedelta64[ms]"))


def encode_levels(column: pd.Series) -> CodedColumn:
    if column.dtype.kind in "mc" or isinstance(column.dtype, pd.PeriodDtype):
        raise ModelError(
            f"{quote_text(column.name)} has the type {column.dtype}. Convert it to numbers, dates or text."
        )
    codes, levels = pd.factorize(column.astype("str") if column.dtype == object and not is_numeric(column) else column)
    return CodedColumn(codes, pd.Index(widen_float32(np.asarray(levels)) if levels.dtype == np.float32 else levels))


def encode_clusters(column: pd.Series) -> CodedColumn:
    """Return what `encode_levels` does. Integers in a narrow range skip the hashing, so a level may have no row."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(values := column.to_numpy()):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values):
            return CodedColumn(np.subtract(values, low, dtype=np.intp), pd.RangeIndex(low, high + 1))
    return encode_levels(column)


def format_level(level: Hashable) -> str:
    """Return a level's name. It is the same for 2020 and 2020.0, so that levels match across column types."""
    if isinstance(level, float | np.floating):
        return repr(float(level)).removesuffix(".0")
    if isinstance(level, date):
        return format_date(level) if isinstance(level, datetime) else level.isoformat()
    return str(level)


def describe_content(column: pd.Series) -> str:
    """Return "dates", or "text" with up to three example cells, preferring those that are not numbers."""
    if is_datetime(column):
        return "dates"
    cells = column.dropna().drop_duplicates().astype(str)
    words = cells[pd.to_numeric(cells, errors="coerce").isna()]
    examples = ", ".join(quote_text(cell) for cell in (cells if words.empty else words).head(3))
    return f"text ({examples})"


def _decode_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return an unordered dictionary, such as a polars Categorical, as its values: its level order is arbitrary."""
    is_unordered = pa.types.is_dictionary(column.type) and not column.type.ordered
    return column.cast(column.type.value_type) if is_unordered else column
