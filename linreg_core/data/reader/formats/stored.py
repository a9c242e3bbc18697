"""What the formats that store each column's type have in common: Parquet, SPSS and Stata."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linreg_core.arrays import Vector
from linreg_core.data.reader.tokens import PADDING
from linreg_core.errors import ReadError

_EXPONENT_COUNT = 256
# By the exponent bits of a float32, the largest power of ten whose reciprocal exceeds the spacing of such floats.
_DECIMAL_SCALES = 10.0 ** np.floor((150 - np.arange(_EXPONENT_COUNT)) * np.log10(2)).clip(0, 22)
_BLOCK_ROWS = 32_768  # which stay in the cache


def normalize_numbers(column: pl.Series) -> pl.Series:
    """Return a numeric column as Int64 or Float64, or as String if it has integers that neither can hold."""
    if column.dtype == pl.Float32:
        return pl.Series(column.name, widen_float32(column.to_numpy()), nan_to_null=True)
    if isinstance(column.dtype, pl.Decimal):
        text = column.cast(pl.String)
        return text.cast(pl.Float64) if column.dtype.scale else text
    if column.dtype.is_integer():
        integers = column.cast(pl.Int64, strict=False)
        return integers if integers.null_count() == column.null_count() else column.cast(pl.String)
    return column.cast(pl.Float64)


def widen_float32(values: np.typing.NDArray[np.float32]) -> Vector:
    """Return float32 `values` as float64, each as the short decimal that it stores if it stores one: 0.3 as 0.3."""
    result = values.astype(np.float64)
    for start in range(0, len(values), _BLOCK_ROWS):
        narrow, wide = values[start : start + _BLOCK_ROWS], result[start : start + _BLOCK_ROWS]
        scales = _DECIMAL_SCALES[(narrow.view(np.uint32) >> 23) & 0xFF]
        with np.errstate(all="ignore"):
            rounded = np.rint(wide * scales) / scales
            np.copyto(wide, rounded, where=rounded.astype(np.float32) == narrow)
    return result


def to_declared_levels(labels: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Return a String column as an Enum with the order of `levels`."""
    ordered = pl.Series(levels, dtype=pl.String).str.strip_chars(PADDING).str.normalize("NFC").drop_nulls()
    dtype = pl.Enum(ordered.filter(ordered != "").unique(maintain_order=True))
    return labels.str.strip_chars(PADDING).str.normalize("NFC").replace("", None).cast(dtype)


def check_has_rows(columns: Sequence[pl.Series]) -> None:
    if not columns or not len(columns[0]):
        raise ReadError("The file has no rows of data. Choose another.")
