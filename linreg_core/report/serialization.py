"""Encodes full-precision results as JSON, and as CSV that a spreadsheet opens without running formulas."""

import codecs
import io
import json
import math
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

_FORMULA_PREFIX = r"^(\s*[=+\-@])"
# A signed number with any currency or unit, or a run of dashes. Neither can call a spreadsheet function.
_SIGNED_NUMBER = r"^ *[-+](?:[$€£]?[.,]?[0-9][0-9.,' ]*(?:[eE][-+]?[0-9]+)? ?[\pL%°$€£]{0,5}|-*) *$"


def format_json(document: Any) -> str:
    """Return indented JSON, with null for NaN and infinity."""
    return json.dumps(_replace_non_finite(document), indent=2, allow_nan=False) + "\n"


def encode_csv(frame: pd.DataFrame, decimal_comma: bool = False) -> bytes:
    """Return UTF-8 CSV in which an apostrophe precedes any name or text that would be read as a formula.

    `decimal_comma` also makes the separator a semicolon. polars writes a million rows twenty times as fast as pandas.
    """
    names = _escape_formulas(pl.Series([str(name) for name in frame.columns]))
    columns = {str(index): _convert_column(column) for index, (_, column) in enumerate(frame.items())}
    options: dict[str, Any] = {
        "include_header": False,
        "line_terminator": "\r\n",
        "separator": ";" if decimal_comma else ",",
    }
    buffer = io.BytesIO()
    pl.DataFrame([names.to_list()], orient="row").write_csv(buffer, **options)
    pl.DataFrame(columns).write_csv(buffer, **options, decimal_comma=decimal_comma)
    content = buffer.getvalue()
    return content if content.isascii() else codecs.BOM_UTF8 + content  # Excel needs the BOM to detect UTF-8


def _replace_non_finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _convert_column(column: pd.Series) -> pl.Series:
    if column.dtype.kind in "fiu":
        return pl.Series(pl.from_pandas(column))
    if column.dtype == bool:
        return pl.Series(["False", "True"]).gather(column.to_numpy(np.uint32))
    return _escape_formulas(pl.Series(pl.from_pandas(column.astype("str"))).cast(pl.String).replace("", None))


def _escape_formulas(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(_FORMULA_PREFIX).any():
        return cells
    is_harmless = cells.str.contains(_SIGNED_NUMBER).fill_null(True)
    return cells.zip_with(is_harmless, cells.str.replace(_FORMULA_PREFIX, "'$1"))
